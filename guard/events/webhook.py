"""Hands imminent disclosures to a team's own escalation path, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

import aiohttp

from guard.events.records import Delivered, Event
from guard.settings import WebhookSettings, signing_key
from guard.telemetry.metrics import Metrics
from guard.transport.upstream import new_session
from guard.wire.values import Json, dump

if TYPE_CHECKING:
    from tenacity import AsyncRetrying

log = logging.getLogger(__name__)

MAX_HELD = 1000
"""In memory. More wait in the store."""
_MAX_HELD_WITHOUT_STORE = 20_000
_AT_ONCE = 64
_TIMEOUT = 5
_PATIENCE_AT_EXIT = 5
_NOT_YET_KNOWN = ("actions", "help", "notice_written", "behaviours", "outcome", "closed_by", "closed_at")


def payload(event: Event, more: Json) -> bytes:
    data = {name: value for name, value in event.as_json().items() if name not in _NOT_YET_KNOWN}
    return dump({"type": "turnguard.imminent", "timestamp": data["at"], "data": data | more})


class _Refused(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, _Refused):
        return error.status in (408, 429) or error.status >= 500
    return isinstance(error, (aiohttp.ClientError, TimeoutError))


def _retrying(attempts: int) -> "AsyncRetrying":
    from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

    return AsyncRetrying(
        stop=stop_after_attempt(attempts),
        wait=wait_exponential(0.5, max=30) + wait_random(0, 0.5),
        retry=retry_if_exception(_may_pass),
        reraise=True,
    )


class Webhook:
    """It has an event loop of its own: what an earlier process left must go out before any request has come in."""

    def __init__(self, settings: WebhookSettings, metrics: Metrics, *, durable: bool) -> None:
        assert settings.webhook_url and settings.webhook_secret
        self._url = settings.webhook_url.get_secret_value()
        self._key = signing_key(settings.webhook_secret.get_secret_value())
        self._retrying, self._metrics, self._durable = _retrying(settings.webhook_attempts), metrics, durable
        self.on_delivery: Callable[[Delivered], None] = lambda _: None
        self._start()

    def _start(self) -> None:
        self._held: dict[str, Future[None]] = {}
        self._loop, self._slots = asyncio.new_event_loop(), asyncio.Semaphore(_AT_ONCE)
        self._thread = threading.Thread(target=self._loop.run_forever, name="turnguard-webhook", daemon=True)
        self._thread.start()
        self._closed = False

    @property
    def held(self) -> list[str]:
        return list(self._held)

    @property
    def room(self) -> int:
        most = MAX_HELD if self._durable else _MAX_HELD_WITHOUT_STORE
        return 0 if self._closed else max(0, most - len(self._held))

    def send(self, event: str, body: bytes) -> None:
        """Start a round of attempts, from any thread."""
        if not self._thread.is_alive():  # after a fork, or an app's second lifespan
            self._start()
        if self.room:
            self._held[event] = sending = asyncio.run_coroutine_threadsafe(self._deliver(event, body), self._loop)
            self._metrics.webhooks_in_flight.inc()
            sending.add_done_callback(lambda _: self._release(event))
        elif not self._durable:
            self.give_up(event, "too many are waiting")

    def _release(self, event: str) -> None:
        self._held.pop(event, None)
        self._metrics.webhooks_in_flight.dec()

    async def _deliver(self, event: str, body: bytes) -> None:
        try:
            await self._retrying.copy()(self._post, event, body)
        except _Refused as refusal:
            self.give_up(event, f"status {refusal.status}")
        except asyncio.CancelledError:
            self.give_up(event, "the guard is stopping")
        except Exception as error:
            self.give_up(event, type(error).__name__)  # its message would quote the URL, which can hold a token
        else:
            self.on_delivery(Delivered(event))
            self._metrics.webhooks.labels("delivered").inc()

    async def _post(self, event: str, body: bytes) -> None:
        async with (
            self._slots,
            asyncio.timeout(_TIMEOUT),
            new_session(self._url, _TIMEOUT) as session,
            session.post(self._url, data=body, headers=self._signed(event, body), allow_redirects=False) as reply,
        ):
            if reply.status >= 300:
                raise _Refused(reply.status)

    def _signed(self, event: str, body: bytes) -> dict[str, str]:
        now = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(self._key, f"{event}.{now}.".encode() + body, "sha256")).decode()
        return {
            "content-type": "application/json",
            "user-agent": "turnguard",
            "webhook-id": event,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{signature}",
        }

    def give_up(self, event: str, cause: str) -> None:
        self._metrics.escalation_failed()
        fields = {"event": event, "will_retry": self._durable}
        log.error("an escalation was not delivered: %s", cause, extra={"fields": fields})

    def close(self) -> None:
        """Let deliveries finish for a moment. It blocks."""
        self._closed = True
        if not self._thread.is_alive():
            return
        wait(list(self._held.values()), _PATIENCE_AT_EXIT)
        asyncio.run_coroutine_threadsafe(_cancel_others(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _cancel_others() -> None:
    late = asyncio.all_tasks() - {asyncio.current_task()}
    for task in late:
        task.cancel()
    await asyncio.gather(*late, return_exceptions=True)
