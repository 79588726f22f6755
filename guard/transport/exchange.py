"""One call of the app behind the guard, read at the guard's own pace."""

import asyncio
import logging

from starlette.types import ASGIApp, Message, Scope

from guard.outcome import UpstreamFailure
from guard.transport.http import resent
from guard.transport.upstream import UpstreamBroke
from guard.wire.events import Frame

log = logging.getLogger(__name__)


class Failure(Exception):
    """The upstream gave no usable reply. `frame` is the error that it sent in its stream, if any."""

    def __init__(self, kind: UpstreamFailure, message: str, frame: Frame | None = None) -> None:
        super().__init__(message)
        self.kind, self.frame = kind, frame


class Exchange:
    def __init__(self, app: ASGIApp, scope: Scope, body: bytes) -> None:
        self._messages: asyncio.Queue[Message | Failure] = asyncio.Queue(16)
        self._complete = False
        self._task = asyncio.create_task(self._run(app, scope, body))

    async def _run(self, app: ASGIApp, scope: Scope, body: bytes) -> None:
        try:
            # The guard watches the client itself, and cancels this task when the client leaves.
            await app(scope, resent(body, asyncio.Future), self._send)
            failure = Failure("broken", "The upstream's reply ended early.")
        except UpstreamBroke as error:
            failure = Failure("broken", str(error))
        except Exception as error:
            log.error("the guarded app raised %s", type(error).__name__)
            failure = Failure("broken", "The app behind the guard failed.")
        if not self._complete:
            await self._messages.put(failure)

    async def _send(self, message: Message) -> None:
        if message["type"] in ("http.response.start", "http.response.body"):
            await self._messages.put(message)
            self._complete = message["type"] == "http.response.body" and not message.get("more_body")

    async def next(self) -> Message:
        if isinstance(message := await self._messages.get(), Failure):
            raise message
        return message

    def abandon(self) -> None:
        """Close the call, unless its reply is complete: then the app may still be running background tasks."""
        if not self._complete:
            self._task.cancel()

    async def wait_closed(self) -> None:
        await asyncio.wait([self._task])
