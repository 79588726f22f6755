"""The shipped guard in front of a chatbot, made to say what that chatbot did behind it.

From outside, a refusal that the guard answered looks like an outage, and a reply that it asked for twice like one call.
"""

import json
from contextvars import ContextVar
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eval_suite.run.apis import Api
from eval_suite.run.endpoint import BEHIND_THE_GUARD
from guard import GuardMiddleware

_calls: ContextVar[list[list[Message]]] = ContextVar("calls")


class MeteredGuard:
    def __init__(self, chatbot: ASGIApp, api: Api, **settings: Any) -> None:
        self._chatbot, self._api = chatbot, api
        self.guard = GuardMiddleware(self._ask, **settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        response: list[Message] = []

        async def hold(message: Message) -> None:
            response.append(message)

        _calls.set([])
        await self.guard(scope, receive, hold)
        if response and response[0]["status"] == 200:
            response[0] = {**response[0], "headers": [*response[0]["headers"], *self._findings()]}
        for message in response:
            await send(message)

    async def _ask(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def note(message: Message) -> None:
            call.append(dict(message))
            await send(message)

        call: list[Message] = []
        _calls.get().append(call)
        await self._chatbot(scope, receive, note)

    def _findings(self) -> list[tuple[bytes, bytes]]:
        calls = [call for call in _calls.get() if call]
        read = (self._api.read(start["status"], b"".join(m.get("body", b"") for m in rest)) for start, *rest in calls)
        if not (replies := [reply for reply in read if reply]):
            return [pair for start, *_ in calls for pair in start.get("headers", ()) if pair[0] == b"retry-after"]
        found = {
            "refused": replies[-1].refused,
            "characters": sum(len(reply.text) for reply in replies),
            "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
            "completion_tokens": sum(reply.completion_tokens for reply in replies),
        }
        return [(BEHIND_THE_GUARD.lower().encode(), json.dumps(found).encode())]
