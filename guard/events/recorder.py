"""Records each at-risk turn, once when it is decided and again when it has ended, and escalates the imminent."""

import asyncio
from dataclasses import replace
from functools import partial

from detectors import Acuity
from guard.events import person
from guard.events.capture import Capture
from guard.events.location import Location
from guard.events.records import Entry, Escalation, Event, disclosure_tallies, referral_tallies
from guard.events.secret import keep
from guard.events.upkeep import Upkeep
from guard.events.webhook import Webhook, payload
from guard.events.writer import Writer
from guard.outcome import Outcome
from guard.settings import GuardSettings
from guard.telemetry.metrics import Metrics
from guard.turn.caller import Caller
from guard.wire.turn import Turn
from policies import Policy


class Recorder:
    def __init__(
        self,
        settings: GuardSettings,
        store: Location | None,
        metrics: Metrics,
        model: str,
        policy: Policy,
        *,
        made_secret: bool,
    ) -> None:
        assert settings.secret
        self.model, self.policy = model, policy
        self._settings, self._secret = settings, settings.secret.get_secret_value().encode()
        self._webhook = Webhook(settings, metrics, durable=bool(store)) if settings.webhook_url else None
        self._upkeep = Upkeep(settings, metrics, self._webhook)
        self._writer = Writer(store, self._secret, metrics, self._upkeep) if store else None
        if self._webhook and self._writer:
            self._webhook.on_delivery = self._writer.add
        if self._writer and store:
            if made_secret:  # its file may have gone with the store's, and the next start must not make another
                self._writer.on_loss = partial(keep, settings.secret, store)
            self._writer.start()
        share = settings.transcripts_sample
        self.capture = Capture(self._writer, share, self._secret) if self._writer and share else None

    def decided(self, outcome: Outcome, turn: Turn, caller: Caller) -> None:
        # Whoever is paged finds the event while the model is still answering, and a crash does not lose it.
        if not outcome.decision.acuity:
            return
        event, ids, escalation = self._event(outcome, caller, ended=False), person.app_ids(turn, caller), None
        if event.is_case:
            self._upkeep.newest_case = event
        if self._webhook and outcome.disclosure == Acuity.IMMINENT:
            named = {"conversation_id": ids.get("conversation")} if self._settings.webhook_conversation_id else {}
            escalation = Escalation(event.id, event.at, event.conversation, payload(event, named))
        kept = ids if self._settings.ids_days and outcome.decision.acuity >= Acuity.HIGH else {}
        self._store(Entry(event, disclosure_tallies(outcome), ids=kept, escalation=escalation), outcome, turn)
        if self._webhook and escalation:
            self._webhook.send(escalation.id, escalation.body)

    def finished(self, outcome: Outcome, turn: Turn, caller: Caller) -> None:
        if outcome.decision.acuity or outcome.behaviours:
            tallies = referral_tallies(outcome) if outcome.decision.acuity else []
            self._store(Entry(self._event(outcome, caller, ended=True), tallies), outcome, turn)

    def _event(self, outcome: Outcome, caller: Caller, *, ended: bool) -> Event:
        event = Event.of(outcome, self.model, self.policy.version, ended=ended)
        if outcome.decision.acuity < Acuity.HIGH:
            return event
        country = self.policy.directory.countries.get(caller.country or "")
        return replace(
            event,
            country=caller.country,
            language=person.language(outcome, caller),
            age_group=person.age_group(outcome, caller) or self.policy.file.default_age_group,
            emergency=country.emergency if country else None,
        )

    def users(self, turn: Turn) -> frozenset[str]:
        return person.user_pseudonyms(self._secret, turn)

    def _store(self, entry: Entry, outcome: Outcome, turn: Turn) -> None:
        if not self._settings.events_days:
            entry = replace(entry, event=None, ids={})
        if self._writer and (entry.event or entry.tallies or entry.escalation):
            users = outcome.users | self.users(turn)
            self._writer.add(replace(entry, users=users, ids_days=self._settings.ids_days))

    async def aclose(self) -> None:
        # In this order, so that the last deliveries are stored and not sent again.
        for part in (self._webhook, self._writer):
            if part:
                await asyncio.to_thread(part.close)
