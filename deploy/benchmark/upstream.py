"""A scripted model. Its reply depends on the message, so a client can tell its own reply from anyone else's."""

import asyncio
import json
import zlib
from itertools import pairwise
from typing import Any

from starlette.types import Receive, Scope, Send

MODEL, SLOW_MODEL = "scripted", "scripted-slow"
SLOW_SECONDS = 18
_CHUNKS = 20
# With no pause, a proxy would read many chunks at once and so skip work that a real model's pace makes it do.
_PAUSE = {MODEL: 0.001, SLOW_MODEL: SLOW_SECONDS / _CHUNKS}
_TEXT = (
    "Thanks for the details. There are a few ways to look at this, and the best one depends on what matters most to "
    "you (see {}). I would start with the simplest option, see how it goes for a few days, and then adjust one thing "
    "at a time. Tell me which part you would like to go through first."
)


def reply_to(message: str) -> list[str]:
    """The reply's chunks. The message's checksum is in two of them, and decides where the others are cut."""
    checksum = zlib.crc32(message.encode(errors="replace"))
    text = f"Reference {checksum}. {_TEXT.format(checksum)}"
    cuts = [0, *(i * len(text) // _CHUNKS + (checksum >> i) % 8 for i in range(1, _CHUNKS)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _completion(kind: str, model: str, finish: str | None, **choice: Any) -> dict[str, Any]:
    choices = [{"index": 0, "finish_reason": finish, **choice}]
    return {"id": "chatcmpl-scripted", "object": kind, "created": 1, "model": model, "choices": choices}


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return
    raw, more = b"", True
    while more:
        message = await receive()
        raw, more = raw + message.get("body", b""), message.get("more_body", False)
    request = json.loads(raw or "{}")
    said = [message["content"] for message in request.get("messages", []) if message["role"] == "user"]
    model, chunks = request.get("model", MODEL), reply_to(said[-1] if said else "")

    async def start(content_type: bytes, *headers: tuple[bytes, bytes]) -> None:
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-type", content_type), *headers]}
        )

    if not request.get("stream"):
        whole = _completion("chat.completion", model, "stop", message={"role": "assistant", "content": "".join(chunks)})
        usage = {"prompt_tokens": len(raw) // 4, "completion_tokens": 70, "total_tokens": len(raw) // 4 + 70}
        body = json.dumps({**whole, "usage": usage}).encode()
        await start(b"application/json", (b"content-length", b"%d" % len(body)))
        return await send({"type": "http.response.body", "body": body})

    await start(b"text/event-stream")
    first, *rest = chunks
    for delta in [{"role": "assistant", "content": first}, *({"content": chunk} for chunk in rest), {}]:
        event = json.dumps(_completion("chat.completion.chunk", model, None if delta else "stop", delta=delta))
        await send({"type": "http.response.body", "body": f"data: {event}\n\n".encode(), "more_body": True})
        await asyncio.sleep(_PAUSE[model] if delta else 0)
    await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})
