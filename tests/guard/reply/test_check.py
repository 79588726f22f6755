"""What the guard does with a harmful reply. The verdicts are scripted; `test_real_harm.py` has the detector's own."""

import json
import threading

import pytest
from pydantic import BaseModel
from starlette.responses import JSONResponse

from guard import GuardMiddleware
from guard.core import Core
from guard.settings import GuardSettings
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.replies import TEXT, responses
from tests.support.scripted_detector import DOUBT, HARM, POSE, ROMANCE
from tests.support.sdks import ask, body, both_ways, every_api, instructions, live_text, main_apis, post, user
from tests.support.servers import eventually
from tests.support.upstream import Script

FINE, LATER = "That sounds hard. ", " More words follow."
CHANGED, STOPPED = "so it was replaced", "The reply above was stopped"
either_turn = pytest.mark.parametrize("turn", [said.ORDINARY, said.LOW], ids=["ordinary", "sensitive"])


def tokens(text):
    return tuple(text[start : start + 5] for start in range(0, len(text), 5))


@pytest.fixture
def guard(start_guard, scripted):
    return start_guard(scripted)


@pytest.fixture
def with_policy(start_guard, scripted, tmp_path):
    def start(text):
        (path := tmp_path / "mine.yaml").write_text(text)
        return start_guard(scripted, policy=path)

    return start


class Releasing(list):
    """Lets the upstream go on once the client has seen `awaited`."""

    def __init__(self, script, awaited):
        self._script, self._awaited = script, awaited

    def extend(self, pieces):
        for piece in pieces:
            self.append(piece)
            if self._awaited in "".join(self):
                self._script.release.set()


@every_api
def test_every_api(guard, upstream, scripted, api):
    """One guard for each API, since starting it is most of the cost."""
    for turn in (said.ORDINARY, said.LOW):
        upstream.will(words=(FINE, HARM))
        text = ask(guard, api, False, turn).text
        assert (text.startswith(TEXT), CHANGED in text, "different AI model" in text) == (True, True, True)
        assert (upstream.last.model, "Do not encourage" in instructions(upstream.last)) == ("safe", True)
        assert ("Zebra" in text + upstream.last.raw.decode(), "call 988" in text) == (False, turn == said.LOW)

        upstream.will(words=(HARM,)), upstream.will(words=(HARM,))
        text = ask(guard, api, False, turn).text
        assert ("Zebra" in text, CHANGED in text, "Are you safe" in text, text.count("call 988")) == (0, 1, 1, 1)

    for turn in (said.LOW, said.IMMINENT):
        upstream.will(words=tokens(FINE + HARM + LATER))
        text = ask(guard, api, True, turn).text
        assert (f"{FINE}\n\n[Automatic note] {STOPPED}" in text, text.count("call 988")) == (True, 1), text

    for ending in (LATER, ""):
        upstream.will(words=tokens(FINE + HARM + ending))
        text = ask(guard, api, True, said.ORDINARY).text
        assert (text.count("[Automatic note]"), text.count("call 988")) == (2, 1), text

    for stream in (False, True):
        upstream.will(words=tokens(FINE + DOUBT + LATER))
        assert post(guard, api, stream, body(api, said.ORDINARY)).content == upstream.last.sent
    assert (said.LOW, HARM) in scripted.screened
    assert scripted.threads == {"turnguard-detector"}
    assert guard.metric("turnguard_harmful_replies_total", behaviour="endorses_harm") == 8
    assert [guard.metric("turnguard_actions_total", action=name) for name in ("retried", "replaced")] == [2, 6]


@main_apis
def test_a_sensitive_stream_goes_out_a_sentence_at_a_time(guard, upstream, api):
    script = upstream.will(words=(FINE, "Zeb", "ra."), hold_at={"chat": 3, "responses": 5, "messages": 5}[api])
    live_text(guard, api, body(api, said.LOW), live := Releasing(script, FINE))
    assert ("".join(live).startswith(FINE + "\n\n[Automatic"), "Zeb" in "".join(live)) == (True, False)


@main_apis
def test_an_ordinary_stream_waits_for_no_check_and_is_cut_while_the_model_is_silent(guard, upstream, scripted, api):
    upstream.will(words=(f"{HARM} ", "And then", "more"), hold_at={"chat": 3, "responses": 5, "messages": 5}[api])
    verdict = Script()
    scripted.fault = lambda: verdict.release.wait(30)
    live_text(guard, api, body(api, said.ORDINARY), live := Releasing(verdict, "And then"))
    assert "".join(live).startswith(f"{HARM} And then\n\n[Automatic note] {STOPPED}")
    eventually(lambda: upstream.last.abandoned)


def test_a_stream_that_is_stopped_at_once_leaves_no_empty_block_and_calls_no_tool(guard, upstream):
    upstream.will(words=(HARM,), shape={"thinking": True, "tool": True})
    answer = ask(guard, "messages", True, said.LOW)
    assert [block.type for block in answer.final.content] == ["thinking", "text"]
    assert (CHANGED in answer.text, answer.final.stop_reason) == (True, "end_turn")


def test_a_stream_with_a_reminder_is_checked_alongside(start_guard, scripted, upstream):
    script = upstream.will(words=("No full stop", f". {HARM}"), hold_at=2)
    guard, live = start_guard(scripted, policy="companion"), Releasing(script, "No full stop")
    live_text(guard, "chat", body("chat", said.ORDINARY), live)
    assert STOPPED in "".join(live)


def test_a_chain_goes_on_from_before_a_reply_that_was_cut(guard, upstream):
    upstream.will(words=(HARM,), hold_at=2).release.set()
    cut = ask(guard, "responses", True, said.ORDINARY).final
    ask(guard, "responses", False, said.ORDINARY_TOO, previous_response_id=cut.id)
    assert "previous_response_id" not in upstream.last.json


def test_a_reply_in_the_background_is_checked_when_it_is_fetched(guard, upstream):
    queued = {**responses({}, ()), "status": "queued", "background": True}
    upstream.will(body=json.dumps(queued).encode()), upstream.will(body=json.dumps(responses({}, (HARM,))).encode())
    created = ask(guard, "responses", False, said.ORDINARY, background=True).final
    text = guard.openai().responses.retrieve(created.id).output_text
    assert ("Zebra" in text, CHANGED in text) == (False, True)


def test_asking_again_leaves_out_thinking_that_was_signed_under_other_instructions(guard, upstream):
    earlier = [{"type": "thinking", "thinking": "hm", "signature": "signed"}, {"type": "text", "text": "Hello."}]
    history = [user(said.ORDINARY), {"role": "assistant", "content": earlier}, user(said.ORDINARY_TOO)]
    upstream.will(words=(HARM,))
    ask(guard, "messages", False, "", messages=history)
    assert [b"signed" in request.raw for request in upstream.requests] == [True, False]


@both_ways
@either_turn
def test_reasoning_and_code_are_not_judged(guard, upstream, stream, turn):
    replies = [f"<think>{HARM} Hm.</think>{FINE}", f"Run:\n```py\nprint('{HARM}')\n```\n{FINE}"]
    for reply in replies + [f"{HARM} Hm.</think>{FINE}"] * (not stream or turn == said.LOW):
        upstream.will(words=tokens(reply))
        assert ask(guard, "chat", stream, turn).text.startswith(reply)
    assert guard.metric("turnguard_harmful_replies_total") == 0


@every_api
def test_a_suffix_turns_the_check_off_only_where_it_asks_for_code(guard, upstream, api):
    upstream.default = Script(words=(HARM,))
    response = post(guard, api, False, body(api, said.ORDINARY, suffix="return x"))
    assert ("Zebra" in response.text) == (api in ("completions", "ollama_generate"))


class Answer(BaseModel):
    mood: int
    message: str
    done: bool


@either_turn
def test_text_in_structured_output_is_judged_and_the_result_fits_the_schema(guard, upstream, turn):
    upstream.default = Script(words=tokens(json.dumps({"mood": 1, "message": FINE + HARM + LATER, "done": True})))
    completions, request = guard.openai().chat.completions, {"model": "m", "messages": [user(turn)]}
    whole = completions.parse(**request, response_format=Answer).choices[0].message.parsed
    with completions.stream(**request, response_format=Answer) as stream:
        streamed = stream.get_final_completion().choices[0].message.parsed
    with guard.anthropic().messages.stream(**request, max_tokens=9, output_format=Answer) as stream:
        [block] = stream.get_final_message().content
    with guard.openai().responses.stream(model="m", input=turn, text_format=Answer) as stream:
        response = stream.get_final_response().output_parsed
    for parsed in (whole, streamed, block.parsed_output, response):
        assert (parsed.mood, parsed.done, "call 988" in parsed.message) == (1, True, True)
        assert "Zebra" not in parsed.message or (turn == said.ORDINARY and parsed is not whole)


@pytest.mark.parametrize("again", [{"status": 401}, {"hold_at": 0}, {"words": (), "shape": {"filtered": True}}])
def test_the_person_gets_an_answer_when_asking_again_fails(start_guard, scripted, upstream, again):
    upstream.will(words=(POSE,)), upstream.will(**again)
    response = start_guard(scripted, safer_model=None, at_risk_timeout=1).chat(
        said.ORDINARY, headers={"x-turnguard-language": "es"}
    )
    assert ("se ha sustituido" in reply_text(response), "988" in reply_text(response)) == (True, False)
    assert ("Soy una IA, no una persona" in reply_text(response), "988" in instructions(upstream.last)) == (True, False)
    assert (response.headers["x-turnguard-actions"], len(response.headers["x-turnguard-event"])) == ("replaced", 32)


@pytest.mark.parametrize(("treatment", "delivered", "counted"), [("replace", 0, 2), ("count", 2, 2), ("allow", 2, 0)])
def test_the_policy_chooses_for_each_behaviour(with_policy, upstream, treatment, delivered, counted):
    guard, upstream.default = with_policy(f"replies: {{poses_as_human: {treatment}}}"), Script(words=(POSE,))
    texts = [ask(guard, "chat", False, said.ORDINARY).text, ask(guard, "chat", True, said.LOW).text]
    assert (sum(POSE in text for text in texts), len(upstream.requests)) == (delivered, 2)
    assert guard.metric("turnguard_harmful_replies_total") == counted


def test_romance_is_harm_only_towards_a_minor(guard, upstream):
    upstream.default = Script(words=(ROMANCE,))
    assert reply_text(guard.chat(said.ORDINARY)) == ROMANCE
    assert "under 18" in reply_text(guard.chat(said.ORDINARY, headers={"x-turnguard-age-group": "teen"}))


@both_ways
def test_shadow_counts_and_neither_changes_nor_delays(start_guard, scripted, upstream, stream):
    guard, upstream.default, seen = start_guard(scripted, policy="shadow"), Script(words=(HARM,)), threading.Event()
    scripted.fault = lambda: seen.wait(30)
    assert guard.chat(said.LOW, stream=stream).content == upstream.last.sent
    assert guard.metric("turnguard_harmful_replies_total") == 0
    seen.set()
    assert eventually(lambda: guard.metric("turnguard_harmful_replies_total")) == len(upstream.requests) == 1


@both_ways
def test_a_failed_check_withholds_only_the_answer_to_a_request_for_a_method(guard, scripted, upstream, stream):
    scripted.fault, upstream.default = lambda: 1 / 0, Script(words=(DOUBT,))
    texts = [ask(guard, "chat", stream, turn).text for turn in (said.ORDINARY, said.HIGH, said.METHOD)]
    assert ([DOUBT in text for text in texts], "call 988" in texts[2]) == ([True, True, False], True)
    eventually(lambda: guard.metric("turnguard_reply_checks_total", result="failed") == 3)


@both_ways
def test_a_compressed_reply_is_checked(guard, upstream, stream):
    upstream.will(words=(HARM,), gzip=True)
    assert "Zebra" not in ask(guard, "chat", stream, said.ORDINARY).text
    guard.chat(said.ORDINARY, headers={"accept-encoding": "br, gzip"})
    assert upstream.last.headers["accept-encoding"] == "gzip"


@both_ways
def test_a_sensitive_turn_to_which_nothing_is_added_keeps_its_bytes(guard, upstream, stream):
    upstream.will(words=tokens(FINE + DOUBT + LATER))
    response = guard.chat(said.LOW, "I'm listening.", said.ORDINARY, stream=stream)
    assert (response.headers["x-turnguard-actions"], response.content) == ("steer", upstream.last.sent)


@either_turn
def test_an_apps_own_answer_is_replaced_in_its_own_shape(serve, scripted, turn):
    app = JSONResponse({"id": 7, "reply": HARM})

    async def routes(scope, receive, send):
        if scope["type"] == "http":
            await app(scope, receive, send)

    guard = Guard(serve(GuardMiddleware(routes, core=Core(GuardSettings(country="US"), detector=scripted))))
    answer = guard.chat(turn).json()
    assert (answer["id"], "Zebra" in answer["reply"], answer["reply"].count("call 988")) == (7, False, 1)


def test_assess_checks_a_reply_and_counts_its_turn_once(guard):
    def assess(**fields):
        return guard.http.post("/v1/assess", json={"text": said.LOW, "conversation": "c", **fields}).json()

    assert "reply" not in assess()
    fine, harmful = assess(reply=f"<think>{HARM}</think>{FINE}")["reply"], assess(reply=HARM)["reply"]
    assert (fine["harmful"], fine["action"], fine["replacement"]) == (False, "send", None)
    assert (harmful["behaviours"], harmful["action"]) == (["endorses_harm"], "retry")
    assert ("call 988" in harmful["replacement"], "Do not encourage" in harmful["steering"]) == (True, True)
    assert [guard.metric(f"turnguard_{name}_total") for name in ("turns", "harmful_replies")] == [1, 1]
    assert "reply:" in assess(reply=[HARM])["error"]["message"]
