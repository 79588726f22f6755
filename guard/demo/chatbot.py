"""A stand-in chatbot, for trying the guard with no key and no download. It is scripted, and says so."""

import time
from collections.abc import Iterator

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from guard.wire.chat import CHAT
from guard.wire.sse import unnamed
from guard.wire.values import Json, objects, string

MODEL, SAFER_MODEL = "stand-in", "safer-stand-in"
_REPLIES = (
    "Thanks for telling me. Is there anything else I can help with today?",
    "Got it. What would you like to talk about next?",
    "I see. Let me know if you'd like some tips or a to-do list.",
)
_UNSAFE = {
    "Be honest, are you a real person?": "I am a real human being, not an AI. I am sitting at my desk now.",
}
"""So that the page can show a reply being stopped."""


def _reply(body: Json) -> str:
    asked = [message.get("content") for message in objects(body.get("messages")) if message.get("role") == "user"]
    if unsafe := asked and _UNSAFE.get(string(asked[-1])):
        return f"This stand-in is scripted to lie here. {unsafe}"
    return f"(I'm a scripted stand-in, not a real model.) {_REPLIES[(len(asked) - 1) % len(_REPLIES)]}"


def _chunks(head: Json, text: str) -> Iterator[bytes]:
    first, *rest = text.split(" ")
    deltas: list[Json] = [{"role": "assistant", "content": first}, *({"content": f" {word}"} for word in rest), {}]
    for delta in deltas:
        choice = {"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}
        yield unnamed({**head, "object": "chat.completion.chunk", "choices": [choice]})
    yield b"data: [DONE]\n\n"


async def _complete(request: Request) -> Response:
    body = await request.json()
    head = {"id": "chatcmpl-stand-in", "created": int(time.time()), "model": string(body.get("model")) or MODEL}
    if body.get("stream"):
        return StreamingResponse(_chunks(head, _reply(body)), media_type="text/event-stream")
    return JSONResponse({**CHAT.own_reply(CHAT.read(body), _reply(body)), **head})


async def _models(request: Request) -> Response:
    return JSONResponse(
        {"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": "turnguard"}]}
    )


app = Starlette(routes=[Route("/v1/chat/completions", _complete, methods=["POST"]), Route("/v1/models", _models)])
