"""One turn through an official SDK, in the same terms for all six API and streaming cases."""

from dataclasses import dataclass

import pytest

from tests.support.replies import CHAT_CALL

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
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
}
every_api = pytest.mark.parametrize("api", PATHS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def all_six(test):
    return every_api(both_ways(test))


def turns(api, *items):
    return {"input" if api == "responses" else "messages": list(items)}


def user(text):
    return {"role": "user", "content": text}


def body(api, content, **extra):
    messages = [{"role": "user", "content": content}]
    return {
        "model": "m",
        **({"input": messages} if api == "responses" else {"messages": messages, "max_tokens": 9}),
        **extra,
    }


@dataclass
class Answer:
    text: str
    output_tokens: int
    final: object


def live_text(guard, api, request, into):
    """Stream with the SDK's helper, appending each piece of text to `into` as it comes. Returns the final object."""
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
    system = [m["content"] for m in request.get("messages", []) if m["role"] == "system"]
    return str(request.get("instructions") or request.get("system") or "".join(system))
