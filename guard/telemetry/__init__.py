"""Metrics and traces. No value that a client sends becomes a label."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Info
from starlette.types import Scope

from guard.http import Headers
from guard.outcome import Outcome
from guard.wire.sse import Json


class Telemetry:
    def __init__(self, model: str, policy: str) -> None:
        self.registry = registry = CollectorRegistry()
        Info("turnguard_build", "The model and policy in use.", registry=registry).info(
            {"model": model, "policy": policy}
        )
        self._turns = Counter("turnguard_turns", "Turns assessed.", ["api", "acuity"], registry=registry)
        self._rejected = Counter("turnguard_rejected_requests", "Requests refused.", ["status"], registry=registry)
        self._unguarded = Counter(
            "turnguard_unguarded_requests", "Calls that cannot be guarded.", ["route"], registry=registry
        )
        self._repeats = Counter("turnguard_repeats", "Requests that are no new turn.", ["kind"], registry=registry)

    @contextmanager
    def turn(self, api: str, headers: Headers) -> Iterator[None]:
        yield

    @contextmanager
    def upstream(self, scope: Scope, api: str, body: Json, outcome: Outcome) -> Iterator[Scope]:
        yield scope

    def decided(self, outcome: Outcome) -> None:
        if outcome.repeat:
            self._repeats.labels(outcome.repeat).inc()
        else:
            self._turns.labels(outcome.api, outcome.decision.label).inc()

    def finished(self, outcome: Outcome) -> None:
        pass

    def rejected(self, status: int) -> None:
        self._rejected.labels(str(status)).inc()

    def unguarded(self, route: str) -> None:
        self._unguarded.labels(route).inc()

    def housekeeping(self) -> None:
        self._repeats.labels("housekeeping").inc()
