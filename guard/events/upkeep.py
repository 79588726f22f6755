"""What a guard does with its store every few seconds, between writes."""

import time
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from guard.events.records import Event
from guard.events.webhook import Webhook
from guard.settings import EventSettings
from guard.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from guard.events.store import Store

_EXPIRE_EVERY = 600


class Upkeep:
    def __init__(self, settings: EventSettings, metrics: Metrics, webhook: Webhook | None) -> None:
        self._settings, self._gauges, self._webhook = settings, metrics.cases, webhook
        self._expire_at = 0.0
        self.newest_case: Event | None = None
        """The one that this replica's page is about."""

    def __call__(self, store: "Store") -> None:
        from guard.events import cases, outbox

        # Cases are closed in other processes, so the store is the only place to count them.
        self._gauges.show(cases.summary(store))
        if (case := self.newest_case) and cases.is_closed(store, case.id):
            self._gauges.page_answered(case.at.timestamp())
        if webhook := self._webhook:
            for event, body in outbox.take_due(store, webhook.held, webhook.room):
                if body:
                    webhook.send(event, body)
                else:
                    webhook.give_up(event, "it was stored under another secret")
        if time.monotonic() >= self._expire_at:
            now, settings = datetime.now(UTC), self._settings
            days = (settings.events_days, settings.transcripts_days, settings.ids_days)
            store.expire(*(now - timedelta(days=count) for count in days))
            self._expire_at = time.monotonic() + _EXPIRE_EVERY
