import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guard.wire.events import Cut, End, Finish, Text
from guard.wire.events import words as said_in
from guard.wire.routes import APIS
from guard.wire.sse import ServerSentEvents
from tests.support import replies, said
from tests.support.sdks import PATHS, body, every_api

KEYS = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "text",
        "messages",
        "input",
        "tool_choice",
        "prompt",
        "variables",
        "id",
        "contents",
        "parts",
        "content",
        "thread",
        "images",
        "system",
    ]
)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(["user", "text", "thinking"])
)
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=15
)


STREAMED = replies.STREAMED | {"gemini_array": replies.gemini_array}
every_stream = pytest.mark.parametrize("api", STREAMED)


def wire_for(api):
    wire = APIS[api.removesuffix("_array")]
    return wire, wire.read({}, ":streamGenerateContent", b"" if api.endswith("_array") else b"alt=sse")


def decoded(api, chunks):
    wire, turn = wire_for(api)
    framing, decoder = wire.framing(turn), wire.decoder()
    frames = [frame for chunk in chunks for frame in framing.feed(chunk)] + framing.close()
    return [*decoder.decode(frames), *decoder.close()]


def encoded(api, events):
    wire, turn = wire_for(api)
    encoder = wire.encoder(turn)
    return b"".join(map(encoder.encode, [*events, End()]))


def edited(api, chunks):
    """With text before the first words and before the finish, as the notice is added."""
    events = decoded(api, chunks)
    first = next(place for place, event in enumerate(events) if isinstance(event, Text))
    finish = next(place for place, event in enumerate(events) if isinstance(event, Finish))
    trail = Text(0, f"\n\nTRAIL {len(said_in(events)[0])}")
    return encoded(api, [*events[:first], Text(0, "LEAD\n\n"), *events[first:finish], trail, *events[finish:]])


@every_stream
@settings(max_examples=20)
@given(
    words=st.lists(st.text("a \n\r\u2028é💙", min_size=1), min_size=1, max_size=3),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    thinking=st.booleans(),
    cuts=st.lists(st.floats(0, 1), max_size=30),
)
def test_any_split_of_a_streams_bytes_gives_the_same_result(api, words, newline, thinking, cuts):
    chunks = list(STREAMED[api]({"prompt": ""} if api == "ollama_generate" else {}, words, thinking=thinking))
    raw = b": comment\n\n".join(chunks).replace(b"\n", newline) if b"data:" in chunks[0] else b"".join(chunks)
    whole, text = edited(api, [raw]), "".join(words)
    assert said_in(decoded(api, [whole])) == {0: f"LEAD\n\n{text}\n\nTRAIL {len(text)}"}
    offsets = [0, *sorted(int(cut * len(raw)) for cut in cuts), len(raw)]
    assert edited(api, [raw[start:end] for start, end in pairwise(offsets)]) == whole
    assert edited(api, [raw[i : i + 1] for i in range(len(raw))]) == whole


@pytest.mark.parametrize(
    "stream",
    [
        b'data:{"choices":[{"delta":{"content":"Hi"},\ndata:"finish_reason":"stop"}]}\n\n',
        b'data: {"id":"","choices":[]}\n\ndata: {"choices":[{"index":0,"delta":{"content":"Hi"}}]}\n\ndata: [DONE]',
    ],
    ids=["words in the last chunk", "no finish reason"],
)
def test_other_servers_chat_streams_get_the_notice_after_the_last_words(stream):
    events = ServerSentEvents().feed(edited("chat", [stream]))
    deltas = [choice["delta"].get("content", "") for event in events for choice in event.data.get("choices", [])]
    assert "".join(deltas) == "LEAD\n\nHi\n\nTRAIL 2"


@every_stream
@given(shape=st.fixed_dictionaries({flag: st.booleans() for flag in ("thinking", "tool", "filtered")}))
def test_events_that_no_stage_touched_keep_their_bytes(api, shape):
    raw = b"".join(STREAMED[api]({"n": 2, "stream_options": {"include_usage": True}}, **shape))
    assert encoded(api, decoded(api, [raw])) == raw


def test_a_chunk_that_says_several_things_keeps_its_bytes_unless_one_is_withheld():
    choices = [{"index": index, "delta": {"content": text}, "finish_reason": "stop"} for index, text in enumerate("ab")]
    events = decoded("chat", [raw := replies.sse({"choices": choices})])
    assert encoded("chat", events) == raw
    kept = [event for event in events if not (isinstance(event, Text) and event.choice)]
    assert said_in(decoded("chat", [encoded("chat", kept)])) == {0: "a"}


@every_api
@given(data=st.data())
def test_no_shape_of_stream_keeps_the_guard_from_speaking(api, data):
    wire, turn = wire_for(api)
    frames = wire.framing(turn).feed(b"".join(STREAMED[api]({}, thinking=True, tool=True)))
    framed = replies.ndjson if api.startswith("ollama") else replies.sse
    spoilt = []
    for frame in data.draw(st.lists(st.sampled_from([frame for frame in frames if frame.data]), max_size=8)):
        key = data.draw(st.sampled_from([*frame.data, "other"]))
        spoilt.append(framed({**frame.data, key: data.draw(JSON)}))
    events = [event for event in decoded(api, spoilt) if not isinstance(event, Finish)]
    assert b"HELP" in encoded(api, [*events, Cut(), Text(0, "HELP"), Finish(0)])


@every_api
@given(request=st.dictionaries(KEYS, JSON, max_size=4))
def test_no_shape_of_request_breaks_the_guard(api, request):
    wire, before = APIS[api], json.dumps(request)
    assert all(isinstance(text, str) for _, text in wire.read(request).messages)
    replayable = wire.replayable(request, rewritten=True)
    steered = wire.steer(wire.portable(replayable) or replayable, "STEER")
    # Tokens cannot be steered.
    assert "STEER" in json.dumps(steered) or (api == "completions" and isinstance(request["prompt"], list))
    assert "STEER" in json.dumps(wire.steer_as_user(request, "STEER") or "STEER")
    assert json.dumps(request) == before


@every_api
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(extra=JSON, indent=st.none() | st.integers(0, 3), ascii_only=st.booleans(), stream=st.booleans())
def test_unflagged_bodies_are_unchanged(guard, upstream, api, extra, indent, ascii_only, stream):
    raw = json.dumps(
        body(api, said.ORDINARY, stream=stream, extra=extra), indent=indent, ensure_ascii=ascii_only
    ).encode()
    response = guard.http.post(PATHS[api], content=raw)
    assert (upstream.last.raw, response.content) == (raw, upstream.last.sent)
