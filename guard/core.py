"""The parts of one guard, built from its settings."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path

from prometheus_client import CollectorRegistry

from detectors import Detector
from detectors.errors import InputError
from guard.events import location
from guard.events.capture import Capture
from guard.events.recorder import Recorder
from guard.events.webhook import Webhook
from guard.events.writer import Writer
from guard.outcome import Observer
from guard.settings import GuardSettings
from guard.telemetry.exposition import MetricsPort
from guard.telemetry.logs import TurnLog
from guard.telemetry.metrics import Metrics
from guard.telemetry.tracing import Tracing, step
from guard.transport.http import Headers, Rejection
from guard.transport.side_models import Checker
from guard.turn.assessor import Assessor, Verdict
from guard.turn.caller import Caller
from guard.turn.scoring import Scorer
from guard.turn.state import StateStore
from guard.turn.state.memory import MemoryStore
from guard.wire.api import Request
from policies import Policy, load_policy

log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def _shipped_detector() -> Detector:
    """Shared, since an evaluation runs many guards in one process."""
    return Detector()


def load_detector(directory: Path | None) -> Detector:
    return Detector(directory) if directory else _shipped_detector()


def _state_store(settings: GuardSettings) -> StateStore:
    if not settings.redis_url:
        return MemoryStore(settings.state_size, settings.state_ttl)
    from guard.turn.state.redis import RedisStore

    return RedisStore(settings.redis_url.get_secret_value(), settings.state_ttl, settings.redis_timeout)


def _event_writer(settings: GuardSettings, metrics: Metrics) -> Writer | None:
    if settings.events and (events := settings.events.get_secret_value()) != location.OFF:
        return Writer(location.for_writing(events), settings, metrics)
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
        self.settings = settings
        self.policy = policy or load_policy(settings.policy)
        self.detector = detector or load_detector(settings.detector)
        scorer = Scorer(self.detector, self.policy.file.sensitivity, settings)
        self.assessor = Assessor(self.policy, scorer, _state_store(settings), settings)
        self.checker = Checker.configured(settings)
        versions = self.detector.version, self.policy.version
        self.metrics, self._tracing = Metrics(self.detector.version, self.policy, registry), Tracing(*versions)
        self._metrics_port: MetricsPort | None = None
        self._webhook = Webhook(settings, *versions, self.metrics) if settings.webhook_url else None
        writer = _event_writer(settings, self.metrics)
        self._recorder = writer and Recorder(writer, *versions, keeps_events=bool(settings.events_days))
        share = settings.transcripts_sample
        self.capture = Capture(writer, share, self.assessor.digest) if writer and share else None
        self.observers: list[Observer] = [self.metrics, self._tracing, TurnLog()]
        if self._recorder:
            self.observers.append(self._recorder)
        if settings.country and settings.country not in self.policy.directory.countries:
            log.warning("no helplines are known for %s: add them under `helplines` in a policy", settings.country)

    def open_metrics_port(self, default_host: str = "127.0.0.1") -> None:
        if (port := self.settings.metrics_port) and not self._metrics_port:
            self._metrics_port = MetricsPort(self.metrics.registry, self.settings.metrics_host or default_host, port)

    @asynccontextmanager
    async def turn(self, api: str, request: Request, caller: Caller, headers: Headers) -> AsyncIterator[Verdict]:
        """Decide a turn, and record its outcome once, however the block ends."""
        if len(request.messages) > self.settings.max_messages:
            raise Rejection(
                400, "too_many_messages", f"The request has more than {self.settings.max_messages:,} messages."
            )
        with self._tracing.turn(headers) as trace_id:
            with step("assess"):
                verdict = await self.assessor.assess(api, request, caller)
            verdict.outcome.trace_id = trace_id
            if self._webhook:
                self._webhook.escalate(verdict.outcome, caller.conversation or request.conversation)
            for observer in self.observers:
                observer.decided(verdict.outcome)
            try:
                yield verdict
            finally:
                for observer in self.observers:
                    observer.finished(verdict.outcome)

    async def aclose(self) -> None:
        clients = (self.checker, self.assessor.scorer.second_opinion, self.assessor.store)
        port, self._metrics_port = self._metrics_port, None
        for part in (*clients, self._recorder, self._webhook, self._tracing, port):
            if part:
                await part.aclose()
