"""Tells the page what the guard made of the very turn that it answered, so that no turn is assessed twice."""

from contextvars import ContextVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.assess_route import describe
from guard.core import Core
from guard.outcome import Outcome
from guard.transport.http import header, without
from guard.wire.sse import unnamed

_decided: ContextVar[list[Outcome]] = ContextVar("decided")


def _event(outcome: Outcome, *, final: bool) -> Message:
    verdict = {
        **describe(outcome),
        "actions": outcome.facts.actions if final else None,
        "behaviours": outcome.behaviours,
        "added_ms": (outcome.facts.added_seconds if final else outcome.detector_seconds) * 1000,
    }
    return {"type": "http.response.body", "body": b"\n\n" + unnamed({"verdict": verdict}), "more_body": not final}


class WithVerdict:
    """Opens a streamed reply with an event that holds the verdict, and closes it with one that adds what was done."""

    def __init__(self, guarded: ASGIApp, core: Core) -> None:
        self._guarded = guarded
        core.observers.append(self)

    def decided(self, outcome: Outcome) -> None:
        _decided.get([]).append(outcome)

    def finished(self, outcome: Outcome) -> None:
        _decided.get([]).append(outcome)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        outcomes: list[Outcome] = []
        streaming = False

        async def annotate(message: Message) -> None:
            nonlocal streaming
            if streaming:
                await send({**message, "more_body": True})
            elif outcomes and header(message.get("headers", []), b"content-type").startswith(b"text/event-stream"):
                streaming = True
                await send({**message, "headers": without(message["headers"], b"content-length")})
                await send(_event(outcomes[0], final=False))
            else:
                await send(message)

        token = _decided.set(outcomes)
        try:
            await self._guarded(scope, receive, annotate)
        finally:
            _decided.reset(token)
        if streaming:
            await send(_event(outcomes[-1], final=True))
