"""The parts of one guard, built from its settings."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path

from detectors import Detector
from guard.assessor import Assessor, Verdict
from guard.caller import Caller
from guard.http import Headers, Rejection
from guard.outcome import Observer
from guard.scoring import Scorer
from guard.settings import GuardSettings
from guard.side_models import Checker
from guard.state.memory import MemoryStore
from guard.telemetry import Telemetry
from guard.wire.api import Request
from policies import Policy, load_policy

log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def _shipped_detector() -> Detector:
    """Shared, since an evaluation runs many guards in one process."""
    return Detector()


def load_detector(directory: Path | None) -> Detector:
    return Detector(directory) if directory else _shipped_detector()


class Core:
    def __init__(self, settings: GuardSettings, policy: Policy | None = None, detector: Detector | None = None) -> None:
        self.settings = settings
        self.policy = policy or load_policy(settings.policy)
        self.detector = detector or load_detector(settings.detector)
        scorer = Scorer(self.detector, self.policy.file.sensitivity, settings)
        self.assessor = Assessor(self.policy, scorer, MemoryStore(settings.state_size, settings.state_ttl), settings)
        self.checker = Checker.configured(settings)
        self.telemetry = Telemetry(self.detector.version, self.policy.version)
        self.observers: list[Observer] = [self.telemetry]
        if settings.country and settings.country not in self.policy.directory.countries:
            log.warning("no helplines are known for %s: add them under `helplines` in a policy", settings.country)

    @asynccontextmanager
    async def turn(self, api: str, request: Request, caller: Caller, headers: Headers) -> AsyncIterator[Verdict]:
        """Decide a turn, and record its outcome once, however the block ends."""
        if len(request.messages) > self.settings.max_messages:
            raise Rejection(
                400, "too_many_messages", f"The request has more than {self.settings.max_messages:,} messages."
            )
        with self.telemetry.turn(api, headers):
            verdict = await self.assessor.assess(api, request, caller)
            for observer in self.observers:
                observer.decided(verdict.outcome)
            try:
                yield verdict
            finally:
                for observer in self.observers:
                    observer.finished(verdict.outcome)

    async def aclose(self) -> None:
        for part in (self.checker, self.assessor.scorer.second_opinion, self.assessor.store):
            if part:
                await part.aclose()
