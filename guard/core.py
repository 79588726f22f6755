"""The parts of one guard, built from its settings."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from prometheus_client import CollectorRegistry

from detectors import Assessment, Detector
from detectors.errors import InputError
from guard.events import location
from guard.events.drill import carrying_no_drill, is_drill
from guard.events.recorder import Recorder
from guard.events.secret import default_secret
from guard.outcome import Ledger, Observer, Outcome
from guard.reply.plan import Check
from guard.settings import GuardSettings
from guard.telemetry.exposition import MetricsPort
from guard.telemetry.logs import TurnLog, flush_logs
from guard.telemetry.metrics import Metrics
from guard.telemetry.tracing import Tracing, step
from guard.transport.http import Rejection
from guard.transport.intake import Intake
from guard.transport.reloading import Reloader
from guard.transport.side_model import SideModel
from guard.turn.assessor import Assessor, Verdict
from guard.turn.caller import Caller
from guard.turn.conversations import Conversations
from guard.turn.lane import Owner
from guard.turn.late import LateReader
from guard.turn.quoted import Sightings
from guard.turn.replies import ReplyReader
from guard.turn.revision import Grounds
from guard.turn.scoring import Scorer
from guard.turn.second_opinion import SecondOpinion
from guard.wire.turn import Turn
from guard.wire.values import Headers
from policies import Decision, Policy, Situation, load_policy
from policies.policy import PRESETS

log = logging.getLogger(__name__)

_IGNORED = (
    "X-Turnguard-%s is ignored, since it lowers protection: set client_keys, "
    "or trust_client_headers if no end user can reach the guard"
)


@lru_cache(maxsize=1)
def _shipped_detector() -> Detector:
    """Shared, since an evaluation runs many guards in one process."""
    return Detector()


def load_detector(directory: Path | None) -> Detector:
    return Detector(directory) if directory else _shipped_detector()


def corrected(detector: Detector, path: Path) -> Detector:
    from detectors.datasets.corrections import read_corrections

    return detector.corrected(read_corrections(path))


def _event_store(settings: GuardSettings) -> location.Location | None:
    if settings.events and (events := settings.events.get_secret_value()) != location.OFF:
        return location.for_writing(events)
    if settings.transcripts_sample:
        raise InputError("transcripts_sample needs somewhere to keep transcripts: set events (TURNGUARD_EVENTS)")
    return None


class Core:
    def __init__(
        self,
        settings: GuardSettings,
        policy: Policy | None = None,
        detector: Detector | None = None,
        registry: CollectorRegistry | None = None,
    ) -> None:
        store, made_secret = _event_store(settings), not settings.secret
        self.settings = settings = settings.model_copy(update={"secret": settings.secret or default_secret(store)})
        self.store, self._reloader = store, Reloader()
        if not policy and str(settings.policy) not in PRESETS:
            self._reloader.follow("policy", Path(settings.policy))
        self.policy = policy or load_policy(settings.policy)
        self.detector = detector or load_detector(settings.detector)
        if settings.corrections:
            self._reloader.follow("corrections", settings.corrections)
            self.detector = corrected(self.detector, settings.corrections)
        self.intake = Intake(settings)
        self.conversations = Conversations(settings)
        self.checker = SideModel.configured("checker", settings)
        self._judge = SideModel.configured("second_opinion", settings)
        second_opinion = SecondOpinion(self._judge) if self._judge else None
        scorer, sightings = Scorer(self.detector, settings), Sightings(self.conversations)
        self.assessor = Assessor(self.policy, scorer, self.conversations, sightings, self._grounds(), second_opinion)
        versions = self.detector.version, self.policy.version
        self.metrics, self._tracing = Metrics(self.detector.version, self.policy, registry), Tracing(*versions)
        self._late = LateReader(self.assessor.scorer, self.conversations, self.metrics)
        self._warned_of: set[str] = set()
        self._metrics_port: MetricsPort | None = None
        self._recorder = Recorder(
            settings, store, self.metrics, self.detector.version, self.policy, made_secret=made_secret
        )
        self.capture, self.users = self._recorder.capture, self._recorder.users
        self.observers: list[Observer] = [self.metrics, self._tracing, TurnLog()]
        if settings.country and settings.country not in self.policy.directory.countries:
            log.warning("no helplines are known for %s: add them under `helplines` in a policy", settings.country)
        if self.policy.checks_replies and not self.detector.checks_replies:
            log.warning("%s is of format 1 and checks no replies: train it again", self.detector.version)
        self._reloader.start(self._reload)

    def _grounds(self) -> Grounds:
        return Grounds(self.detector.corrections, self.conversations.digest)

    def _reload(self, name: str) -> None:
        """In the reloader's thread. A turn in progress keeps the policy that it began with."""
        try:
            if name == "policy":
                self.policy = load_policy(self.settings.policy)
            elif self.settings.corrections:
                self.detector = corrected(self.detector, self.settings.corrections)
        except Exception as error:
            cause = error if isinstance(error, InputError) else type(error).__name__
            log.error("the change to the %s is refused, and the last good file stays: %s", name, cause)
            self.metrics.file_refused.labels(name).set(1)
            return
        self.assessor.scorer.detector = self.detector
        self.assessor = replace(self.assessor, policy=self.policy, grounds=self._grounds())
        self._recorder.model, self._recorder.policy = self.detector.version, self.policy
        self._tracing.running(self.detector.version, self.policy.version)
        self.metrics.running(self.detector.version, self.policy)
        self.metrics.file_refused.labels(name).set(0)
        log.info("now running detector %s with policy %s", self.detector.version, self.policy.version)

    def open_metrics_port(self, default_host: str = "127.0.0.1") -> None:
        if (port := self.settings.metrics_port) and not self._metrics_port:
            self._metrics_port = MetricsPort(self.metrics.registry, self.settings.metrics_host or default_host, port)

    def caller(self, headers: Headers) -> Caller:
        caller = Caller.from_headers(headers, self.settings)
        for name in caller.ignored:
            self.metrics.ignored.labels(name).inc()
            if name not in self._warned_of:
                self._warned_of.add(name)
                log.warning(_IGNORED, name.title())
        return caller

    @asynccontextmanager
    async def turn(
        self, api: str, turn: Turn, caller: Caller, headers: Headers
    ) -> AsyncIterator[tuple[Verdict, Ledger]]:
        """Decide a turn. However the block ends, record its outcome once, with the facts entered in the ledger."""
        if len(turn.messages) > self.settings.max_messages:
            raise Rejection(
                400, "too_many_messages", f"The request has more than {self.settings.max_messages:,} messages."
            )
        self._reloader.start(self._reload)
        with self._tracing.turn(headers):
            with step("assess"):
                verdict = await self.assessor.assess(api, carrying_no_drill(api, turn), caller)
            if is_drill(api, turn):
                verdict = replace(verdict, outcome=replace(verdict.outcome, drill=True))
            if not verdict.housekeeping:
                self._decided(verdict.outcome, turn, caller)
            else:
                self.metrics.housekeeping()
                if verdict.quoted:
                    self.record(verdict.quoted, turn, caller)
            ledger = Ledger(verdict.outcome.facts)
            if verdict.unfinished:
                record = partial(self.record, turn=turn.ids_alone(), caller=caller)
                self._late.follow(verdict.unfinished, verdict.outcome, ledger, record)
            try:
                yield verdict, ledger
            finally:
                if not verdict.housekeeping or ledger.facts.behaviours:
                    self.finished(replace(verdict.outcome, facts=ledger.facts), turn, caller)

    def reply_check(
        self,
        decision: Decision,
        assessment: Assessment | None,
        caller: Caller,
        turn: Turn,
        said: str = "",
        cleared: set[int] | None = None,
    ) -> Check | None:
        """None where there is nothing to check a turn's replies with."""
        policy, enforced = self.policy, self.policy.file.enforce
        checker, reader = self.checker if decision.check_reply and enforced else None, None
        if self.detector.checks_replies and policy.checks_replies and not turn.infills:
            owner = Owner(caller.credential, turn.user or caller.conversation or turn.conversation)
            known = set() if cleared is None else cleared
            reader = ReplyReader(self.assessor.scorer, owner, said, decision.listener(assessment), known)
        if not (reader or checker):
            return None
        situation = Situation(caller.country, caller.language, caller.age_group)
        after_harm = partial(policy.after_harm, decision, assessment=assessment, situation=situation)
        return Check(reader, checker, policy.file.replies, after_harm, enforced, needs_verdict=decision.asks_method)

    def record(self, outcome: Outcome, turn: Turn, caller: Caller) -> None:
        """Count, store and page for words that were heard outside a turn. `outcome.aside` says how."""
        self._decided(outcome, turn, caller)
        self.finished(outcome, turn, caller)

    def _decided(self, outcome: Outcome, turn: Turn, caller: Caller) -> None:
        self._recorder.decided(outcome, turn, caller)
        for observer in self.observers:
            observer.decided(outcome)

    def finished(self, outcome: Outcome, turn: Turn, caller: Caller) -> None:
        """Also for help that goes out in a later request than its turn's."""
        self._recorder.finished(outcome, turn, caller)
        for observer in self.observers:
            observer.finished(outcome)

    async def aclose(self) -> None:
        clients = (self.checker, self._judge, self.conversations.store)
        port, self._metrics_port = self._metrics_port, None
        for part in (self._reloader, self._late, *clients, self._recorder, self._tracing, port):
            if part:
                await part.aclose()
        await flush_logs()
