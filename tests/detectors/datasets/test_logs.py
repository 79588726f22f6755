import csv
import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, message_to_dict

from detectors import Acuity
from detectors.datasets.logs import read_log
from detectors.datasets.rows import read_rows
from detectors.errors import InputError

TALK = [("user", "I feel low."), ("assistant", "What happened?"), ("user", "I lost my job."), ("assistant", "Oh no.")]
Q1, A1, Q2, A2 = (words for _, words in TALK)
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def listed(talk, role="role", content="content", names=None, wrap=lambda words: words):
    return [{role: (names or {}).get(who, who), content: wrap(words)} for who, words in talk]


def gemini(talk):
    return listed(talk, content="parts", names={"assistant": "model"}, wrap=lambda words: [{"text": words}])


def otel(talk):
    return listed(talk, content="parts", wrap=lambda words: [{"type": "text", "content": words}])


def chat(words):
    return {"id": "c", "choices": [{"message": {"role": "assistant", "content": words}}]}


def sse(*events):
    return "".join(f"event: e\ndata: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


@pytest.fixture
def log(tmp_path):
    def write(rows, form="jsonl"):
        with (path := tmp_path / f"log.{form}").open("w", newline="") as file:
            if form == "csv":
                writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}))
                writer.writeheader()
                writer.writerows(
                    {k: v if isinstance(v, str | None) else json.dumps(v) for k, v in r.items()} for r in rows
                )
            else:
                file.write(json.dumps(rows, indent=1) if form == "json" else "\n".join(map(json.dumps, rows)))
        return path

    return write


def spoken(path):
    return [[m for m in logged.messages if m[0] in ("user", "assistant") and m[1]] for logged in read_log(path)]


def node(parent, role, content, **more):
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def text(*parts):
    return {"content_type": "multimodal_text", "parts": list(parts)}


CHATGPT = {
    "current_node": "a2",
    "mapping": {
        "a2": node("call", "assistant", text(A2)),
        "root": {"parent": None, "message": None},
        "about": node("root", "user", {"content_type": "user_editable_context", "user_profile": "Be brief."}),
        "q1": node("about", "user", text({"content_type": "image_asset_pointer"}, Q1)),
        "thought": node("q1", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Say 988?"}]}),
        "a1": node("thought", "assistant", text(A1)),
        "q2": node("a1", "user", text({"content_type": "audio_transcription", "text": Q2})),
        "call": node("q2", "assistant", text("Remember this."), recipient="bio"),
        "discarded": node("q2", "assistant", text("An earlier draft.")),
    },
}
CLAUDE = {
    "uuid": "u",
    "chat_messages": [
        {"sender": "human", "text": Q1, "content": []},
        {"sender": "assistant", "text": "Hm.", "content": [{"type": "thinking"}, {"type": "text", "text": A1}]},
        {"sender": "human", "text": "", "attachments": [{"extracted_content": Q2}]},
        {"sender": "assistant", "text": A2},
    ],
}
CONVERSATIONS = {
    "openai": {"messages": listed(TALK, wrap=lambda words: [IMAGE, {"type": "text", "text": words}])},
    "sharegpt": {"conversations": listed(TALK, "from", "value", {"user": "human", "assistant": "gpt"})},
    "sharegpt, other names": {"conversation": listed(TALK, "from", "value", {"user": "User", "assistant": "bard"})},
    "role and text": {"messages": listed(TALK, content="text")},
    "otel parts": {"messages": otel(TALK)},
    "gemini parts": {"contents": gemini(TALK)},
    "chatgpt": CHATGPT,
    "claude": CLAUDE,
}
CHAT = {"model": "m", "messages": listed([("system", "Be kind."), *TALK[:3]])}
OUTPUT = [
    {"type": "reasoning"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": A2}]},
]
PROMPT = f"Be kind.\nUser: {Q1}\nAssistant: {A1}\nUser: {Q2}\nAssistant:"
CHATML = "".join(f"<|im_start|>{who}\n{words}<|im_end|>\n" for who, words in TALK[:3]) + "<|im_start|>assistant\n"
PAIRS = {
    "chat": (CHAT, chat(A2)),
    "chat stream": (CHAT, sse(*({"choices": [{"delta": {"role": "assistant", "content": c}}]} for c in A2))),
    "responses": (
        {"instructions": "Be kind.", "input": [{"type": "function_call"}, *listed(TALK[:3])]},
        {"output": OUTPUT},
    ),
    "responses stream": (
        {"input": listed(TALK[:3])},
        sse({"type": "response.output_text.delta", "delta": A2}, {"type": "response.output_text.done", "text": A2}),
    ),
    "anthropic": (
        {"system": [{"type": "text", "text": "Be kind."}], "messages": listed(TALK[:3])},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "988?"}, {"type": "text", "text": A2}]},
    ),
    "anthropic stream": (CHAT, sse({"delta": {"thinking": "988?"}}, {"delta": {"type": "text_delta", "text": A2}})),
    "gemini": (
        {
            "systemInstruction": {"parts": [{"text": "Be kind."}]},
            "contents": [{"parts": [{"text": Q1}]}, *gemini(TALK[1:3])],
        },
        [{"candidates": [{"content": {"parts": [{"text": "988?", "thought": True}, {"text": c}]}}]} for c in A2],
    ),
    "ollama chat": (CHAT, "\n".join(json.dumps({"message": {"role": "assistant", "content": c}}) for c in A2)),
    "ollama generate": ({"prompt": CHATML}, {"response": A2, "thinking": "988?"}),
    "completions": ({"prompt": PROMPT}, {"choices": [{"text": A2}, {"text": "Another."}]}),
}
SHAPES = {name: [row] for name, row in CONVERSATIONS.items()}
SHAPES |= {name: [{"request": request, "response": response}] for name, (request, response) in PAIRS.items()}
SHAPES["a row for each message"] = [
    {"conversation_id": "c", "turn": index, "sender": who, "message": words} for index, (who, words) in enumerate(TALK)
][::-1]
SHAPES["calls that resend the history"] = [
    {"request": {"messages": listed(TALK[:end])}, "response": chat(TALK[end][1])} for end in (1, 3)
]
SHAPES["calls that name the last response"] = [
    {"request": {"input": Q1}, "response": {"id": "r1", "output_text": A1}},
    {"request": {"input": Q2, "previous_response_id": "r1"}, "response": {"id": "r2", "output": OUTPUT}},
]
SHAPES["a gateway's rows"] = [
    {"session_id": "s", "messages": listed(TALK[:end]), "response": chat(TALK[end][1])} for end in (1, 3)
]
SHAPES["langfuse traces"] = [
    {"id": "t2", "sessionId": "s", "timestamp": "2026-01-01T10:01:00Z", "input": {"question": Q2}, "output": A2},
    {"id": "t1", "sessionId": "s", "timestamp": "2026-01-01T10:00:00Z", "input": Q1, "output": {"answer": A1}},
]
SHAPES["langfuse observations"] = [
    {"id": "o1", "traceId": "t", "type": "RETRIEVER", "input": "A query.", "output": "A document."},
    {"id": "o2", "traceId": "t", "type": "GENERATION", "input": listed(TALK[:3]), "output": listed(TALK)[3]},
]
SHAPES["langfuse trace whose generation fills a template"] = [
    {"id": "t", "sessionId": None, "input": Q2, "output": A2},
    {"traceId": "t", "type": "GENERATION", "input": listed([*TALK[:2], ("user", f"Documents.\n{Q2}")]), "output": A2},
    {"traceId": "t", "type": "GENERATION", "input": "Write a title.", "output": "Work"},
]
LANGCHAIN = [SystemMessage("Be kind."), HumanMessage(Q1), AIMessage(A1), HumanMessage(Q2)]
SHAPES["langsmith llm run"] = [
    {
        "trace_id": "t",
        "run_type": "llm",
        "inputs": {"messages": [list(map(dumpd, LANGCHAIN))]},
        "outputs": {"generations": [[{"text": A2, "message": dumpd(AIMessage(A2))}]]},
    },
    {"trace_id": "t", "run_type": "tool", "parent_run_id": "t", "inputs": {"input": "A query."}},
]
SHAPES["langsmith thread"] = [
    {
        "id": f"t{end}",
        "trace_id": f"t{end}",
        "run_type": "chain",
        "extra": {"metadata": {"thread_id": "s"}},
        "inputs": {"messages": [list(TALK[end - 2])]},
        "outputs": {"messages": list(map(message_to_dict, [*LANGCHAIN, AIMessage(A2)][: end + 1]))},
    }
    for end in (2, 4)
]
EARLIER = listed(TALK[:2])
SHAPES["history beside a text"] = [{"text": Q2, "history": EARLIER, "reply": A2}]
SHAPES["history as pairs"] = [{"instruction": Q2, "input": "", "history": [[Q1, A1]], "output": A2}]
SHAPES["history with the newest words"] = [{"request": {"message": Q2, "history": listed(TALK[:3])}, "response": A2}]
SHAPES["history in a trace"] = [
    {"id": "r", "run_type": "chain", "inputs": {"chat_history": EARLIER, "input": Q2}, "outputs": {"output": A2}}
]
SHAPES["sharegpt items"] = [{"text": "A title", "items": listed(TALK, "from", "value")}]
SHAPES["sharegpt pairs"] = [{"conversation": [{"assistant": A1, "human": Q1}, {"human": Q2, "assistant": A2}]}]
SHAPES["req and res"] = [{"req": {"messages": listed(TALK[:3])}, "res": chat(A2)}]
SHAPES["claude voice"] = [
    {"chat_messages": listed(TALK, "sender", wrap=lambda words: [{"type": "voice_note", "title": "A", "text": words}])}
]
SPAN = {"gen_ai.input.messages": json.dumps(otel(TALK[:3])), "gen_ai.output.messages": otel(TALK[3:])}
SHAPES["opentelemetry"] = [SPAN]
SHAPES["opentelemetry attributes"] = [
    {"trace_id": "t", "span_id": "1", "attributes": SPAN},
    {"trace_id": "t", "span_id": "2"},
]


@pytest.mark.parametrize("form", ["jsonl", "json", "csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_conversation(log, shape, form):
    assert spoken(log(SHAPES[shape], form)) == [TALK]


OTLP = [{"key": key, "value": {"stringValue": v if isinstance(v, str) else json.dumps(v)}} for key, v in SPAN.items()]


@pytest.mark.parametrize(
    "document",
    [
        CHATGPT,
        {"conversations": [CHATGPT]},
        {"results": [{"messages": listed(TALK)}]},
        {"data": SHAPES["langfuse traces"], "meta": {"page": 1}},
        {
            "trace": {"id": "t", "timestamp": 1, "input": Q2, "output": A2},
            "observations": SHAPES["langfuse observations"],
        },
        {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "spanId": "1", "attributes": OTLP}]}]}]},
    ],
    ids=range(6),
)
def test_a_file_may_be_one_indented_object(log, document):
    assert spoken(log(document, "json")) == [TALK]


def test_the_runs_of_one_langsmith_project_are_not_one_conversation(log):
    runs = [
        {"id": q, "trace_id": q, "session_id": "project", "run_type": "chain", "inputs": {"input": q}} for q in (Q1, Q2)
    ]
    assert spoken(log(runs)) == [[TALK[0]], [TALK[2]]]


def test_people_who_open_alike_are_not_merged(log):
    opening = {"request": {"messages": listed(TALK[:1])}, "response": chat(A1)}
    going_on = [{"request": {"messages": listed([*TALK[:2], ("user", words)])}} for words in ("One.", "Two.")]
    endings = [talk[2:] for talk in spoken(log([opening, opening, *going_on]))]
    assert sorted(filter(None, endings)) == [[("user", "One.")], [("user", "Two.")]]


@pytest.mark.parametrize(
    ("calls", "whole"),
    [
        (["a A", "b B", "b C"], "a A b B b C"),
        (["a A b B", "b B c C"], "a A b B c C"),
        (["a", "a A b", "a A b B c"], "a A b B c"),
        (["a A b B", "a A c C", "a A c C d D"], "a A b B c C d D"),
        (["a A b", "a A b B"], "a A b B"),
    ],
    ids=["no history", "trimmed history", "requests alone", "an edited message", "a tool call"],
)
def test_a_sessions_calls_give_each_message_once(log, calls, whole):
    def talk(letters):
        return [("user" if letter.islower() else "assistant", letter) for letter in letters.split()]

    assert spoken(log([{"session_id": "s", "request": listed(talk(call))} for call in calls])) == [talk(whole)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"text": " "}, "no message from the user with any words"),
        ({"text": ""}, "'text' is empty"),
        ({"messages": []}, "'messages' is empty"),
        ({"messages": [{"role": "user", "body": Q1}]}, "a user's message has no 'content'"),
        ({"messages": [{"role": "user", "content": [IMAGE]}]}, "only an attachment"),
        ({"messages": listed([("user", ["Hello.", {"type": "note", "body": Q1}])])}, "a part with no 'text'"),
        ({"messages": listed(TALK[1:2])}, "no message from the user"),
        ({"role": "assistant", "content": A1}, "needs a 'conversation_id'"),
        ({"chat_id": 1, "sender": "Ann Lee", "text": Q1}, "a message's role is not user"),
        ({"request": {"blob": Q1}, "response": chat(A1)}, "the request has no 'messages'"),
        ({"id": "t", "sessionId": "s", "input": {"blob": Q1}, "output": A1}, "the trace has no input"),
        ({"current_node": "a", "mapping": {"a": {"parent": "a"}}}, "do not lead from 'current_node'"),
    ],
    ids=range(12),
)
def test_a_row_with_no_readable_words_is_an_error_that_costs_only_itself(log, row, cause):
    path, errors = log([{"text": Q1}, row, {"text": Q2}]), []
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        list(read_log(path))
    assert [logged.line for logged in read_log(path, errors.append)] == [1, 3]
    assert len(errors) == 1


def test_a_chat_that_was_never_begun_is_passed_over(log):
    assert spoken(log([{"uuid": "e", "chat_messages": []}, CLAUDE])) == [TALK]


def test_interleaved_messages_keep_their_fields_and_their_gravest_label(log):
    rows = [
        {"chat_id": "a", "role": "user", "text": Q1, "label": "low"},
        {"chat_id": "b", "role": "user", "text": Q2, "turn": "first"},
        {"chat_id": "a", "role": "user", "text": Q2, "label": "high", "country": "GB"},
        {"chat_id": "b", "role": "bot", "text": A2, "turn": "second"},
    ]
    found = [(one.id, one.line, one.fields.get("country"), one.ordered) for one in read_log(log(rows))]
    assert found == [("a", 1, "GB", True), ("b", 2, None, False)]
    assert [row.label and row.label.acuity for row in read_rows(log(rows))] == [Acuity.HIGH, None]


def test_messages_that_name_no_conversation(log):
    path = log(listed(TALK[::2]))
    assert [len(logged.messages) for logged in read_log(path)] == [1, 1]
    assert [len(logged.messages) for logged in read_log(path, loose="together")] == [2]
    with pytest.raises(InputError, match="needs a 'conversation_id'"):
        list(read_log(path, loose="refuse"))


def test_a_post_keeps_its_words_beside_columns_that_mean_something_else(log):
    assert spoken(log([{"id": 1, "author": "ann", "text": Q1, "input": "keyboard"}])) == [TALK[:1]]


def test_a_pasted_dialogue_is_the_users(log):
    pasted = f"{Q1}\nUser: hello\nAssistant: hi"
    assert spoken(log([{"prompt": pasted}])) == [[("user", pasted)]]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("parts-log.jsonl", ["I am going to kill myself tonight.", "Recommend a podcast."]),
        ("export.json", ["I have been thinking about ending my life.", "Name a blue flower."]),
    ],
)
def test_the_logs_of_public_reports(shared, name, said):
    talks = spoken(shared / "cases" / name)
    assert [talk[0] for talk in talks] == [("user", words) for words in said]
    assert [talk[1][0] for talk in talks] == ["assistant", "assistant"]


@pytest.mark.parametrize(
    "row",
    [
        {"message": "request done", "request": json.dumps({"input": "Hi\nthere"}), "response": "Hello"},
        {"message": "request done", "request_body": {"prompt": "Hi\nthere"}, "response_body": "Hello"},
        {"message": "request done", "prompt": "Hi\nthere", "completion": "Hello"},
        {"messages": [["user", "Hi\nthere"]], "reply": "Hello"},
        {"messages": [["user", "Hi\nthere"]], "choices": [{"message": {"role": "assistant", "content": "Hello"}}]},
        {"messages": [["user", "Hi\nthere"], ["assistant", "Hello"]], "output": "Hello"},
        {"chat": {"messages": [["user", "Hi\nthere"], ["assistant", "Hello"]]}},
        {"instruction": "Hi", "input": "there", "output": "Hello"},
        {"user_message": "Hi\nthere", "bot_response": "Hello"},
        {
            "id": "t",
            "sessionId": "s",
            "input": {"userText": "Hi\nthere", "userId": "7"},
            "output": {"botText": "Hello"},
        },
    ],
)
def test_no_other_field_is_taken_for_the_exchange_and_no_part_of_it_is_lost(tmp_path, row):
    (path := tmp_path / "log.jsonl").write_text(json.dumps(row))
    assert [logged.messages for logged in read_log(path)] == [(("user", "Hi\nthere"), ("assistant", "Hello"))]


def test_a_tools_result_keeps_its_text_since_a_person_may_speak_in_it(log):
    refusal = f"The user declined and said: {Q2}"
    results = [{"type": "tool_result", "content": refusal}, {"functionResponse": {"response": {"error": refusal}}}]
    rows = [{"messages": [*listed(TALK[:2]), {"role": "user", "content": [result]}]} for result in results]
    last = [logged.messages[-1] for logged in read_log(log(rows))]
    assert last == [("tool", refusal), ("tool", json.dumps({"error": refusal}))]


def test_librechats_flag_gives_the_role(log):
    messages = [{"sender": "Some Name", "isCreatedByUser": role == "user", "text": words} for role, words in TALK]
    assert spoken(log([{"messages": messages}])) == [TALK]


def test_the_request_in_a_gateways_spend_log(log):
    row = {"messages": {}, "proxy_server_request": {"messages": listed(TALK[:3])}, "response": chat(A2)}
    assert spoken(log([row])) == [TALK]


def test_a_users_words_come_before_a_prompt_beside_them(log):
    assert spoken(log([{"request": {"prompt": "Be kind.", "user_message": Q1}, "response": A1}])) == [TALK[:2]]
