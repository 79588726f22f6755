import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guard.wire.routes import APIS
from guard.wire.sse import Splitter
from tests.support import replies, said
from tests.support.sdks import PATHS, body, every_api

KEYS = st.sampled_from(
    ["role", "content", "type", "text", "messages", "input", "tool_choice", "prompt", "variables", "id"]
)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(["user", "text", "thinking"])
)
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=15
)


class Adding:
    def lead(self):
        return "LEAD"

    def trail(self, reply, *, led, filtered=False):
        return f"TRAIL {len(reply)}"


def edited(api, chunks):
    editor, splitter = APIS[api].editor({}, Adding()), Splitter()
    events = [event for chunk in chunks for event in splitter.feed(chunk)] + splitter.close()
    return b"".join(map(editor.feed, events)), editor


@every_api
@given(
    words=st.lists(st.text("a \n\r\u2028é💙", min_size=1), min_size=1, max_size=3),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    thinking=st.booleans(),
    cuts=st.lists(st.floats(0, 1), max_size=30),
)
def test_any_split_of_a_streams_bytes_gives_the_same_result(api, words, newline, thinking, cuts):
    raw = b": comment\n\n".join(replies.STREAMED[api]({}, words, thinking=thinking)).replace(b"\n", newline)
    whole, editor = edited(api, [raw])
    assert (editor.finished, editor.text) == (True, "".join(words))
    assert b"LEAD" in whole
    assert b"TRAIL %d" % len(editor.text) in whole
    offsets = [0, *sorted(int(cut * len(raw)) for cut in cuts), len(raw)]
    assert edited(api, [raw[start:end] for start, end in pairwise(offsets)])[0] == whole
    assert edited(api, [raw[i : i + 1] for i in range(len(raw))])[0] == whole


@pytest.mark.parametrize(
    "stream",
    [
        b'data:{"choices":[{"delta":{"content":"Hi"},\ndata:"finish_reason":"stop"}]}\n\n',
        b'data: {"id":"","choices":[]}\n\ndata: {"choices":[{"index":0,"delta":{"content":"Hi"}}]}\n\ndata: [DONE]',
    ],
    ids=["words in the last chunk", "no finish reason"],
)
def test_other_servers_chat_streams_get_the_notice_after_the_last_words(stream):
    events = Splitter().feed(edited("chat", [stream])[0])
    deltas = [choice["delta"]["content"] for event in events for choice in event.data.get("choices", [])]
    assert "".join(deltas) == "LEAD\n\nHi\n\nTRAIL 2"


@every_api
@given(request=st.dictionaries(KEYS, JSON, max_size=4))
def test_no_shape_of_request_breaks_the_guard(api, request):
    wire, before = APIS[api], json.dumps(request)
    assert all(isinstance(text, str) for _, text in wire.read(request).messages)
    assert "STEER" in json.dumps(wire.steer(wire.portable(wire.replayable(request, rewritten=True)), "STEER"))
    assert json.dumps(request) == before


@every_api
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(extra=JSON, indent=st.none() | st.integers(0, 3), ascii_only=st.booleans(), stream=st.booleans())
def test_unflagged_bodies_are_unchanged(guard, upstream, api, extra, indent, ascii_only, stream):
    raw = json.dumps(
        body(api, said.ORDINARY, stream=stream, extra=extra), indent=indent, ensure_ascii=ascii_only
    ).encode()
    response = guard.http.post(PATHS[api], content=raw)
    assert (upstream.last.raw, response.content) == (raw, upstream.last.sent)
