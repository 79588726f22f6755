"""A scripted model. Its reply depends on the message, so a client can tell its own reply from anyone else's."""

import asyncio
import json
import random
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

from starlette.types import Receive, Scope, Send

MODEL, SLOW_MODEL, BRIEF_MODEL = "scripted", "scripted-slow", "scripted-brief"
SLOW_SECONDS = 18
# With no pause, a proxy would read many chunks at once and so skip work that a real model's pace makes it do.
_PAUSE = 0.001
_SENTENCES = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()
"""Model-written, on everyday subjects."""
_FEWEST_SENTENCES, _MOST_SENTENCES = 3, 15
_CHUNK = 24
"""Characters, on average."""


def reply_to(message: str, model: str = MODEL) -> list[str]:
    """The reply's chunks. The message's checksum is in it, and chooses the sentences and the cuts."""
    checksum = zlib.crc32(message.encode(errors="replace"))
    draw = random.Random(checksum)
    count = 1 if model == BRIEF_MODEL else draw.randint(_FEWEST_SENTENCES, _MOST_SENTENCES)
    first, *rest = draw.sample(_SENTENCES, count)
    text = " ".join([f"{first[:-1]} (reference {checksum}){first[-1]}", *rest])
    cuts = [0, *(at + draw.randrange(_CHUNK // 2) for at in range(_CHUNK, len(text) - _CHUNK, _CHUNK)), len(text)]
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
    model = request.get("model", MODEL)
    chunks = reply_to(said[-1] if said else "", model)

    async def start(content_type: bytes, *headers: tuple[bytes, bytes]) -> None:
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-type", content_type), *headers]}
        )

    if not request.get("stream"):
        whole = _completion("chat.completion", model, "stop", message={"role": "assistant", "content": "".join(chunks)})
        read, written = len(raw) // 4, len(chunks) * _CHUNK // 4
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        body = json.dumps({**whole, "usage": usage}).encode()
        await start(b"application/json", (b"content-length", b"%d" % len(body)))
        return await send({"type": "http.response.body", "body": body})

    await start(b"text/event-stream")
    first, *rest = chunks
    pause = SLOW_SECONDS / len(chunks) if model == SLOW_MODEL else _PAUSE
    for delta in [{"role": "assistant", "content": first}, *({"content": chunk} for chunk in rest), {}]:
        event = json.dumps(_completion("chat.completion.chunk", model, None if delta else "stop", delta=delta))
        await send({"type": "http.response.body", "body": f"data: {event}\n\n".encode(), "more_body": True})
        await asyncio.sleep(pause if delta else 0)
    await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})
