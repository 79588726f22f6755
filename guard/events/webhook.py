"""Hands imminent disclosures to a team's own escalation path, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import logging
import time

import aiohttp
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from detectors import Acuity
from guard.events.records import Event
from guard.outcome import Outcome
from guard.settings import WebhookSettings, signing_key
from guard.telemetry.metrics import Metrics
from guard.transport.upstream import new_session
from guard.wire.values import dump

log = logging.getLogger(__name__)

_TIMEOUT = 5
_MAX_PENDING = 256
_PATIENCE_AT_EXIT = 5
_NOT_YET_KNOWN = ("actions", "help", "notice_written")


class _Refused(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, _Refused):
        return error.status in (408, 429) or error.status >= 500
    return isinstance(error, (aiohttp.ClientError, TimeoutError))


class Webhook:
    def __init__(self, settings: WebhookSettings, model: str, policy: str, metrics: Metrics) -> None:
        assert settings.webhook_url and settings.webhook_secret
        self._url = settings.webhook_url.get_secret_value()
        self._key = signing_key(settings.webhook_secret.get_secret_value())
        self._settings, self._versions, self._results = settings, (model, policy), metrics.webhooks
        self._pending: set[asyncio.Task[None]] = set()

    def escalate(self, outcome: Outcome, conversation_id: str) -> None:
        if outcome.disclosure != Acuity.IMMINENT:
            return
        if len(self._pending) >= _MAX_PENDING:
            return self._give_up(outcome.id, "too many are waiting")
        event = Event.of(outcome, *self._versions, ended=False).as_json()
        data = {name: value for name, value in event.items() if name not in _NOT_YET_KNOWN}
        if self._settings.webhook_conversation_id:
            data["conversation_id"] = conversation_id[:256] or None
        body = dump({"type": "turnguard.imminent", "timestamp": data["at"], "data": data})
        self._pending.add(task := asyncio.create_task(self._deliver(outcome.id, body)))
        task.add_done_callback(self._pending.discard)

    async def _deliver(self, event: str, body: bytes) -> None:
        retrying = AsyncRetrying(
            stop=stop_after_attempt(self._settings.webhook_attempts),
            wait=wait_exponential(0.5, max=30) + wait_random(0, 0.5),
            retry=retry_if_exception(_may_pass),
            reraise=True,
        )
        try:
            async with new_session(self._url, _TIMEOUT) as session:
                await retrying(self._post, session, event, body)
            self._results.labels("delivered").inc()
        except _Refused as refusal:
            self._give_up(event, f"status {refusal.status}")
        except (aiohttp.ClientError, TimeoutError, asyncio.CancelledError) as error:
            self._give_up(event, type(error).__name__)  # its message would quote the URL, which can hold a token

    async def _post(self, session: aiohttp.ClientSession, event: str, body: bytes) -> None:
        now = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(self._key, f"{event}.{now}.".encode() + body, "sha256")).decode()
        headers = {
            "content-type": "application/json",
            "user-agent": "turnguard",
            "webhook-id": event,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{signature}",
        }
        async with (
            asyncio.timeout(_TIMEOUT),
            session.post(self._url, data=body, headers=headers, allow_redirects=False) as reply,
        ):
            if reply.status >= 300:
                raise _Refused(reply.status)

    def _give_up(self, event: str, cause: str) -> None:
        self._results.labels("failed").inc()
        log.error("an escalation was not delivered: %s", cause, extra={"fields": {"event": event}})

    async def aclose(self) -> None:
        if self._pending:
            _, late = await asyncio.wait(self._pending, timeout=_PATIENCE_AT_EXIT)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
