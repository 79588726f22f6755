"""A scripted model server that speaks every API and records what it is sent."""

import asyncio
import gzip
import json
import threading
from dataclasses import dataclass, field

from tests.support import replies

_ROUTES = {
    "/api/chat": "ollama_chat",
    "/api/generate": "ollama_generate",
    "enerateContent": "gemini",
    **{f"/{name}": name for name in ("chat", "messages", "responses", "completions")},
}


@dataclass
class Script:
    """How to answer one request."""

    words: tuple = replies.WORDS
    shape: dict = field(default_factory=dict)
    """Keywords for the builders in `replies`: tool, filtered, thinking."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    events: list | None = None
    """A stream of the test's own, as server-sent events."""
    gzip: bool = False
    hold_at: int | None = None
    """Wait for `release` before this event. 0 holds the headers too."""
    break_at: int | None = None
    """Drop the connection before this event, or send `error` there."""
    error: dict | None = None
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Received:
    method: str
    path: str
    query: str
    headers: dict
    raw: bytes
    sent: bytes = b""
    abandoned: bool = False

    @property
    def json(self):
        return json.loads(gzip.decompress(self.raw) if self.headers.get("content-encoding") else self.raw)

    @property
    def api(self):
        return next((api for route, api in _ROUTES.items() if route in self.path), None)

    @property
    def model(self):
        return self.path.rpartition("/")[2].partition(":")[0] if self.api == "gemini" else self.json["model"]


class Upstream:
    def __init__(self):
        self.requests = []
        self.scripts = []
        self.default = Script()
        self.origin = None

    @property
    def url(self):
        return f"{self.origin}/v1"

    @property
    def last(self):
        return self.requests[-1]

    def will(self, **script):
        """Script the next request that has no script yet."""
        self.scripts.append(Script(**script))
        return self.scripts[-1]

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        raw, more = b"", True
        while more:
            message = await receive()
            raw, more = raw + message.get("body", b""), message.get("more_body")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        received = Received(scope["method"], scope["raw_path"].decode(), scope["query_string"].decode(), headers, raw)
        self.requests.append(received)
        script = self.scripts.pop(0) if self.scripts else self.default
        kind, chunks = self._content(received, script)
        reply_headers = {
            "content-type": kind,
            **script.headers,
            **({"content-encoding": "gzip"} if script.gzip else {}),
        }
        left = asyncio.ensure_future(receive())
        for index, chunk in enumerate([gzip.compress(b"".join(chunks))] if script.gzip else chunks):
            while index == script.hold_at and not script.release.is_set():
                if left.done():
                    received.abandoned = True
                    return
                await asyncio.sleep(0.01)
            if index == 0:
                pairs = [(name.encode(), value.encode()) for name, value in reply_headers.items()]
                await send({"type": "http.response.start", "status": script.status, "headers": pairs})
            if index == script.break_at:
                if script.error:
                    framed = replies.ndjson if "ndjson" in kind else replies.sse
                    await send({"type": "http.response.body", "body": framed(script.error)})
                return
            received.sent += chunk
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    def _content(self, received, script):
        api = received.api
        if script.events is not None:
            return "text/event-stream", [
                each if isinstance(each, bytes) else replies.sse(each) for each in script.events
            ]
        if script.body is not None:
            return "application/json", [script.body]
        if script.status != 200:
            return "application/json", [b'{"error": {"message": "scripted", "type": "scripted"}}']
        if not api or received.method != "POST":
            return "application/json", [b'{ "object": "list",  "data": [] }']
        request = received.json
        shape = {"id": f"resp_{len(self.requests)}", **script.shape} if api == "responses" else script.shape
        if ":stream" in received.path and "alt=sse" not in received.query:
            return "application/json", list(replies.gemini_array(request, script.words, **shape))
        if request.get("stream", api.startswith("ollama")) or ":stream" in received.path:
            kind = "application/x-ndjson" if api.startswith("ollama") else "text/event-stream"
            return kind, list(replies.STREAMED[api](request, script.words, **shape))
        return "application/json", [json.dumps(replies.WHOLE[api](request, script.words, **shape), indent=1).encode()]
