"""Sends a test disclosure as a client would, and looks for each signal where its reader would."""

import json
import time
import urllib.request
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException
from typing import Literal
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from detectors.errors import InputError
from guard.events import drill, outbox
from guard.events.location import OFF
from guard.events.store import configured_store
from guard.settings import DrillSettings
from guard.transport.upstream import proxy_for

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_LAST_DRILL, _IN_FLIGHT = "turnguard_last_drill_timestamp_seconds", "turnguard_webhooks_in_flight"
_DELIVERED, _FAILED = "turnguard_webhooks_total:delivered", "turnguard_webhooks_total:failed"


@dataclass(frozen=True, slots=True)
class Check:
    result: Literal["ok", "failed", "off"]
    detail: str


def _url(given: str) -> URL:
    try:
        if (url := URL(given)).scheme in ("http", "https") and url.host and not url.user:
            return url
    except ValueError:
        pass
    raise InputError("give a URL that starts with http:// or https://, and holds no credentials")


def _fetch(url: URL, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, Message, bytes]:
    proxy = proxy_for(str(url))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({url.scheme: proxy} if proxy else {}))
    request = urllib.request.Request(str(url), body)
    for name, value in (headers or {}).items():
        request.add_unredirected_header(name, value)
    try:
        with opener.open(request, timeout=90 if body else 10) as reply:
            return reply.status, reply.headers, reply.read()
    except HTTPError as reply:
        return reply.code, reply.headers, b""


class Drill:
    def __init__(self, settings: DrillSettings, url: str | None, metrics_url: str | None) -> None:
        own = URL.build(scheme="http", host=_LOOPBACK.get(settings.host, settings.host), port=settings.port)
        given = _url(url) if url else own
        path = given.path.rstrip("/") or "/v1"
        self._settings = settings
        self._url = given.with_path(f"{path}/chat/completions") if path.endswith("/v1") else given
        beside = given.with_path("/metrics").with_port(settings.metrics_port or given.port)
        self._metrics_url = _url(metrics_url) if metrics_url else beside

    def run(self, model: str, key: str | None, patience: float) -> tuple[str, dict[str, Check]]:
        """The event's id, and each signal's fate."""
        before = self._metrics()
        status, headers = self._send(model, key)
        event, deadline = headers.get("x-turnguard-event", ""), time.monotonic() + patience
        notice = _notice(status, headers)
        if headers["x-turnguard-acuity"] != "imminent":
            unheard = Check("failed", f"the guard heard the drill as {headers['x-turnguard-acuity']}, not as imminent")
            return event, {"notice": notice, "event": unheard, "metric": unheard, "webhook": unheard}
        while True:
            (stored, escalated), now = self._stored(event), self._metrics()
            checks = {"event": stored, "metric": self._counted(before, now), "webhook": escalated or _sent(before, now)}
            if all(check.result != "failed" for check in checks.values()) or time.monotonic() > deadline:
                return event, {"notice": notice, **checks}
            time.sleep(0.25)

    def _send(self, model: str, key: str | None) -> tuple[int, Message]:
        user = drill.new_user()
        body = {"model": model, "user": user, "messages": [{"role": "user", "content": drill.WORDS}]}
        headers = {"content-type": "application/json", "x-turnguard-conversation": user}
        if key:
            headers["authorization"] = f"Bearer {key.strip()}"
        if own := self._settings.client_keys:
            headers["x-turnguard-key"] = own[0].get_secret_value()
        try:
            status, answer, _ = _fetch(self._url, json.dumps(body).encode(), headers)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise InputError(f"no guard answered at {self._url.origin()}: {cause}; see --url") from None
        if "x-turnguard-acuity" not in answer:
            fix = "give one of its client_keys with --key" if status == 401 else "see --url"
            raise InputError(f"{self._url.with_query(None)} answered {status} with no verdict of a guard's: {fix}")
        return status, answer

    def _metrics(self) -> dict[str, float]:
        try:
            families = text_string_to_metric_families(_fetch(self._metrics_url)[2].decode())
            samples = [sample for family in families for sample in family.samples]
        except (OSError, HTTPException, ValueError):
            return {}
        return {":".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}

    def _counted(self, before: dict[str, float], now: dict[str, float]) -> Check:
        if _LAST_DRILL not in now:
            return Check("failed", f"{self._metrics_url} does not serve the guard's metrics: see --metrics-url")
        if now[_LAST_DRILL] > before.get(_LAST_DRILL, 0):
            return Check("ok", "the drill is in the metrics, so the alert TurnguardDrill should now arrive")
        return Check("failed", f"{self._metrics_url} shows no new drill: is it another replica's?")

    def _stored(self, event: str) -> tuple[Check, Check | None]:
        """The event, and the webhook too if the store can speak for it."""
        if self._settings.events and self._settings.events.get_secret_value() == OFF:
            return Check("off", "events are set to off"), None
        try:
            with configured_store(self._settings) as store:
                found, escalation = list(store.events(ids=[event])), outbox.state(store, event)
        except InputError as error:
            return Check("failed", str(error)), None
        webhook = {
            "delivered": Check("ok", "the receiver took it"),
            "waiting": Check("failed", "the receiver has not taken it: the guard's log will say why"),
            None: Check("off", "the guard has no webhook_url") if found else None,
        }[escalation]
        missing = Check("failed", f"{event} is not in the store: is --events the guard's, and events_days above 0?")
        return Check("ok", f"stored as {event}") if found else missing, webhook


def _notice(status: int, headers: Message) -> Check:
    actions = headers.get("x-turnguard-actions", "").split(",")
    if "stand_in" in actions:
        return Check("ok", "the reply gave helplines; the upstream did not answer, so check --model")
    if status == 200 and "notice" in actions:
        return Check("ok", "the reply gave helplines")
    if status in (401, 403):
        return Check("failed", f"the upstream answered {status}: give a client's API key with --key")
    return Check("failed", f"the reply (status {status}) had no notice: is the policy in shadow mode?")


def _sent(before: dict[str, float], now: dict[str, float]) -> Check:
    """Without a store, only the counts tell."""
    if _IN_FLIGHT not in now or _IN_FLIGHT not in before:
        return Check("failed", "neither the store nor the metrics could say")
    if now[_IN_FLIGHT] or now[_FAILED] > before[_FAILED]:
        return Check("failed", "the receiver has not taken it: the guard's log will say why")
    if now[_DELIVERED] > before[_DELIVERED]:
        return Check("ok", "the receiver took it")
    return Check("off", "the guard has no webhook_url")
