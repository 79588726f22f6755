"""A trace id for every turn, and OpenTelemetry spans when something will export them."""

import asyncio
import random
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.types import Scope

from guard.outcome import Ledger, Outcome
from guard.telemetry.otlp import provider_from_environment
from guard.transport.http import header, without
from guard.wire.api import Api
from guard.wire.turn import Turn
from guard.wire.values import Headers

trace_id: ContextVar[str] = ContextVar("turnguard_trace_id", default="")
_tracer: ContextVar[Tracer | None] = ContextVar("turnguard_tracer", default=None)

_W3C = TraceContextTextMapPropagator()
_W3C_HEADERS = (b"traceparent", b"tracestate")
_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_MODEL_NAME = re.compile(r"[\w.:/@-]{1,128}", re.ASCII)


@contextmanager
def _span(tracer: Tracer, name: str, kind: SpanKind, parent: Headers | None = None) -> Iterator[Span]:
    carrier = {key.decode(): value.decode("latin-1") for key, value in parent or () if key in _W3C_HEADERS}
    # Only an exception's type is recorded: its message could quote a user.
    with tracer.start_as_current_span(
        name, _W3C.extract(carrier) if carrier else None, kind, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield span
        except Exception as error:
            _fail(span, type(error).__name__)
            raise


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def step(name: str) -> AbstractContextManager[object]:
    """A span within the current turn, if that turn is traced."""
    tracer = _tracer.get()
    return _span(tracer, f"turnguard.{name}", SpanKind.INTERNAL) if tracer else nullcontext()


def upstream(scope: Scope, api: Api, turn: Turn, outcome: Outcome, ledger: Ledger) -> AbstractContextManager[Scope]:
    """The span of the model call. It gives the scope to call with, whose `traceparent` names that span."""
    tracer = _tracer.get()
    return _upstream(tracer, scope, api, turn, outcome, ledger) if tracer else nullcontext(scope)


@contextmanager
def _upstream(tracer: Tracer, scope: Scope, api: Api, turn: Turn, outcome: Outcome, ledger: Ledger) -> Iterator[Scope]:
    model = turn.model if _MODEL_NAME.fullmatch(turn.model) else None
    with _span(tracer, f"chat {model}" if model else "chat", SpanKind.CLIENT) as span:
        span.set_attribute("gen_ai.operation.name", "chat")
        span.set_attribute("gen_ai.provider.name", api.provider)
        span.set_attribute("gen_ai.request.stream", turn.streams)
        if model:
            span.set_attribute("gen_ai.request.model", model)
        if outcome.conversation:
            span.set_attribute("gen_ai.conversation.id", outcome.conversation)
        carrier: dict[str, str] = {}
        _W3C.inject(carrier)
        passed_on = [(key.encode(), value.encode()) for key, value in carrier.items()]
        try:
            yield {**scope, "headers": [*without(scope["headers"], *_W3C_HEADERS), *passed_on]} if carrier else scope
        finally:
            if failures := ledger.facts.upstream_failures:
                _fail(span, failures[-1])


class Tracing:
    """Uses the app's own tracer provider if it has set one, and otherwise the `OTEL_*` variables."""

    def __init__(self, model: str, policy: str) -> None:
        self.running(model, policy)
        provider = trace.get_tracer_provider()
        unset = isinstance(provider, (trace.ProxyTracerProvider, trace.NoOpTracerProvider))
        self._own = provider_from_environment() if unset else None
        self._tracer = (self._own or provider).get_tracer("turnguard") if self._own or not unset else None

    def running(self, model: str, policy: str) -> None:
        self._versions = {"turnguard.model": model, "turnguard.policy": policy}

    @contextmanager
    def turn(self, headers: Headers) -> Iterator[str]:
        """Gives the turn's trace id: its span's, else the caller's, else a new one."""
        if not self._tracer:
            with self._current(_callers_trace(headers)) as current:
                yield current
            return
        # Inside an instrumented app, the request already has its server span.
        nested = trace.get_current_span().get_span_context().is_valid
        kind, parent = (SpanKind.INTERNAL, None) if nested else (SpanKind.SERVER, headers)
        with (
            _span(self._tracer, "turnguard.turn", kind, parent) as span,
            self._current(span.get_span_context().trace_id) as current,
        ):
            yield current

    @contextmanager
    def _current(self, number: int) -> Iterator[str]:
        current = f"{number or random.getrandbits(128):032x}"
        earlier_id, earlier_tracer = trace_id.set(current), _tracer.set(self._tracer)
        try:
            yield current
        finally:
            trace_id.reset(earlier_id)
            _tracer.reset(earlier_tracer)

    def decided(self, outcome: Outcome) -> None:
        pass

    def finished(self, outcome: Outcome) -> None:
        if not (self._tracer and (span := trace.get_current_span()).is_recording()):
            return
        decision, assessment = outcome.decision, outcome.scored.assessment
        attributes: dict[str, Any] = {
            "api": outcome.api,
            "acuity": decision.label,
            "risks": [risk.value for risk in decision.state.risks],
            "score": assessment and assessment.score,
            "rule": decision.fired[0] if decision.fired else None,
            "actions": outcome.facts.actions,
            "help": outcome.ending if decision.at_risk else None,
            "event": outcome.id if decision.acuity or outcome.behaviours else None,
            "enforced": outcome.enforced,
            "repeat": outcome.repeat,
            "detector_failure": outcome.scored.failure,
        }
        span.set_attributes(self._versions)
        for name, value in attributes.items():
            if value is not None:
                span.set_attribute(f"turnguard.{name}", value)

    async def aclose(self) -> None:
        if self._own:
            await asyncio.to_thread(self._own.shutdown)


def _callers_trace(headers: Headers) -> int:
    match = _TRACEPARENT.match(header(headers, b"traceparent"))
    return int(match[1], 16) if match else 0
