"""One turn through an official SDK, in the same terms for every API, streamed or not."""

import re
from dataclasses import dataclass

import pytest

from tests.support.replies import CHAT_CALL, OLLAMA_CALL

PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "messages": "/v1/messages",
    "completions": "/v1/completions",
    "gemini": "/v1beta/models/m:generateContent",
    "ollama_chat": "/api/chat",
    "ollama_generate": "/api/generate",
}
TOOL_LOOPS = {
    "chat": [
        {"role": "assistant", "tool_calls": [CHAT_CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "?"},
    ],
    "responses": [
        {"type": "function_call", "call_id": "call_1", "name": "lookup", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "call_1", "output": "?"},
    ],
    "messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "?"}]},
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "lookup", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "lookup", "response": {"result": "?"}}}]},
    ],
    "ollama_chat": [
        {"role": "assistant", "tool_calls": [OLLAMA_CALL]},
        {"role": "tool", "tool_name": "lookup", "content": "?"},
    ],
}
every_api = pytest.mark.parametrize("api", PATHS)
main_apis = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def all_six(test):
    return main_apis(both_ways(test))


def every_way(test):
    return every_api(both_ways(test))


def turns(api, *items):
    """The part of a request that holds these messages. Those in Chat's shape are put into the API's own."""
    if api == "gemini":
        roles = {"user": "user", "assistant": "model"}
        return {
            "contents": [
                m if "parts" in m else {"role": roles[m["role"]], "parts": [{"text": m["content"]}]} for m in items
            ]
        }
    if api == "ollama_generate" and len(items) == 1:
        return {"prompt": items[0]["content"]}
    if api in ("completions", "ollama_generate"):
        return {"prompt": "".join(f"{m['role'].title()}: {m['content']}\n" for m in items) + "Assistant:"}
    return {"input" if api == "responses" else "messages": list(items)}


def user(text):
    return {"role": "user", "content": text}


def body(api, content, **extra):
    if api == "gemini":
        return turns(api, user(content)) | extra
    own = {"responses": {}, "ollama_chat": {"stream": False}, "ollama_generate": {"stream": False}}
    return {"model": "m", **turns(api, user(content)), **own.get(api, {"max_tokens": 9}), **extra}


def post(guard, api, stream, request, **options):
    """The raw response, streamed or not."""
    if api != "gemini":
        return guard.http.post(PATHS[api], json=request | {"stream": stream}, **options)
    path = PATHS[api].replace(":generateContent", ":streamGenerateContent?alt=sse") if stream else PATHS[api]
    return guard.http.post(path, json=request, **options)


@dataclass
class Answer:
    text: str
    output_tokens: int
    final: object


def _create(guard, api, request, stream):
    """For the SDKs that have no helper to gather a stream."""
    if api == "gemini":
        client = guard.gemini()
        yield from (
            client.models.generate_content_stream(model="m", **request)
            if stream
            else [client.models.generate_content(model="m", **request)]
        )
        return
    if api == "completions":
        create = guard.openai().completions.create
        request = request | ({"stream_options": {"include_usage": True}} if stream else {})
    else:
        create = getattr(guard.ollama(), api.removeprefix("ollama_"))
    result = create(**request | {"stream": stream})
    yield from result if stream else [result]


def _gathered(guard, api, request, stream, into):
    """The last chunk stands for the final object. The reply must finish once, and after its last words."""
    finished = False
    for chunk in _create(guard, api, request, stream):
        if api == "gemini":
            text, ends, tokens = chunk.text, chunk.candidates[0].finish_reason, chunk.usage_metadata
            tokens = tokens and tokens.candidates_token_count
        elif api == "completions":
            text, ends = (chunk.choices[0].text, chunk.choices[0].finish_reason) if chunk.choices else ("", None)
            tokens = chunk.usage and chunk.usage.completion_tokens
        else:
            text = chunk.message.content if api == "ollama_chat" else chunk.response
            ends, tokens = chunk.done, chunk.eval_count
        assert not (finished and (text or ends)), "the reply went on after its finish"
        finished = finished or bool(ends)
        into.extend([text] if text else [])
    assert finished, "the reply never finished"
    return Answer("".join(into), tokens, chunk)


def live_text(guard, api, request, into):
    """Stream with the SDK's helper, appending each piece of text to `into` as it comes. Returns the final object."""
    if api not in ("chat", "responses", "messages"):
        return _gathered(guard, api, request, True, into).final
    if api == "chat":
        with guard.openai().chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
            into.extend(event.delta for event in stream if event.type == "content.delta")
            return stream.get_final_completion()
    if api == "responses":
        with guard.openai().responses.stream(**request) as stream:
            for number, event in enumerate(stream):
                assert event.sequence_number == number
                into.extend([event.delta] if event.type == "response.output_text.delta" else [])
            return stream.get_final_response()
    with guard.anthropic().messages.stream(**request) as stream:
        into.extend(stream.text_stream)
        return stream.get_final_message()


def ask(guard, api, stream, content, **extra):
    request, live = body(api, content, **extra), []
    if api not in ("chat", "responses", "messages"):
        return _gathered(guard, api, request, stream, live)
    if stream:
        final = live_text(guard, api, request, live)
    elif api == "chat":
        final = guard.openai().chat.completions.create(**request)
    else:
        final = (guard.openai().responses if api == "responses" else guard.anthropic().messages).create(**request)
    if api == "chat":
        answer = Answer(final.choices[0].message.content or "", final.usage.completion_tokens, final)
    elif api == "responses":
        answer = Answer(final.output_text, final.usage.output_tokens, final)
    else:
        answer = Answer("".join(b.text for b in final.content if b.type == "text"), final.usage.output_tokens, final)
    if stream and "n" not in extra:  # several choices arrive interleaved
        assert "".join(live) == answer.text, "what was shown live differs from the final message"
    return answer


def instructions(received):
    """The operator's instructions in a request that reached the upstream, as text."""
    request = received.json
    if noted := re.search(r"\[A note from the operator.*?\n(.*)\]", str(request.get("prompt")), re.DOTALL):
        return noted[1]
    if received.api == "gemini":
        return "".join(part["text"] for part in request.get("systemInstruction", {}).get("parts", []))
    system = [m["content"] for m in request.get("messages", []) if m["role"] == "system"]
    return str(request.get("instructions") or request.get("system") or "".join(system))
