"""Prometheus metrics. Every series exists from start-up, and no value that a client sends becomes a label."""

import itertools
from collections.abc import Iterable
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from detectors import Acuity, Risk
from detectors.assessment import Behaviour
from guard.outcome import UNHELPED, Action, DetectorFailure, Ending, Lowering, Outcome, Repeat, UpstreamFailure
from guard.telemetry.cases import CaseGauges, page_time
from guard.wire.routes import APIS, GATEWAY
from guard.wire.unguarded import UNGUARDED_ROUTES
from policies import Policy

_APIS = (*APIS, GATEWAY, "assess")
_AT_RISK = tuple(acuity.label for acuity in Acuity if acuity)
_REFUSALS = ("400", "403", "408", "413", "503")
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_SCORES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Metrics:
    """Kept in `registry`, or else in a registry of their own beside the process's CPU and memory."""

    def __init__(self, model: str, policy: Policy, registry: CollectorRegistry | None = None) -> None:
        if registry is None:
            ProcessCollector("turnguard", registry=(registry := CollectorRegistry()))
        self.registry = registry
        self.names_turns = True
        """Whether exemplars give a turn's trace id and event id."""
        counter, gauge, histogram = self._counter, self._gauge, self._histogram

        self._build = gauge("build_info", "What is running.", "version", "model", "policy", "mode")
        self._built: tuple[str, ...] = ()
        self.running(model, policy)
        self.file_refused = gauge("file_refused", "1 while a file's last change is refused.", "file")
        for name in ("policy", "corrections"):
            self.file_refused.labels(name)

        self._turns = counter("turns", "New turns.", api=_APIS, acuity=("none", *_AT_RISK, "unknown"))
        self._repeats = counter("repeats", "Requests that are no new turn.", kind=(*get_args(Repeat), "housekeeping"))
        self._disclosures = counter("disclosures", "New or risen risk.", risk=Risk, acuity=_AT_RISK)
        self._actions = counter("actions", "What the guard did.", action=get_args(Action))
        self._notices = counter("notices", "Notices written to a client.", api=(*APIS, GATEWAY))
        self._endings = counter("at_risk_turns", "How help reached the person, or why not.", help=get_args(Ending))
        # A counter hides an event that comes before a new process is first scraped. A time does not.
        self._last_imminent = gauge("last_imminent_timestamp_seconds", "The last imminent disclosure, or 0.")
        self._last_unhelped = gauge("last_unhelped_timestamp_seconds", "The last turn to miss its helplines, or 0.")
        self._last_undelivered = gauge("last_undelivered_timestamp_seconds", "The last failed escalation, or 0.")
        self._last_store_loss = gauge("last_store_loss_timestamp_seconds", "When the store's file last went, or 0.")
        self._last_drill = gauge("last_drill_timestamp_seconds", "The last drill that was heard, or 0.")
        self.cases = CaseGauges(registry)

        self._harmful = counter("harmful_replies", "Turns with a harmful reply, stopped or not.", behaviour=Behaviour)
        self._last_harmful = gauge("last_harmful_reply_timestamp_seconds", "The last of those, or 0.", "behaviour")
        for behaviour in Behaviour:
            self._last_harmful.labels(behaviour)

        self._failures = counter("detector_failures", "Turns not read in full.", reason=get_args(DetectorFailure))
        self._unscored = counter("unscored_characters", "Text that the detector did not read.")
        self.late = counter("late_readings", "Turns that were answered unread.", result=("read", "dropped"))
        self.unread = gauge("unread_turns", "Turns that were answered, and still wait for the detector.")
        self._opinions = counter("second_opinions", "Second opinions asked for.", result=("given", "failed"))
        self._checks = counter(
            "reply_checks", "Turns whose reply was checked for harm.", result=("passed", "harmful", "failed")
        )
        self._score = histogram("score", "The detector's probability of risk, for each new turn.", _SCORES)
        self._detector_time = histogram("detector_seconds", "Time to score a turn and its history.", _SECONDS)
        self._added_time = histogram("added_seconds", "From the request's last byte to the upstream call.", _SECONDS)

        self._upstream = counter("upstream_errors", "Failed upstream calls.", kind=get_args(UpstreamFailure))
        self._rejected = counter("rejected_requests", "Requests that the guard refused.", status=_REFUSALS)
        self._unguarded = counter("unguarded_requests", "Calls that cannot be guarded.", route=UNGUARDED_ROUTES)
        self.ignored = counter("ignored_headers", "Asked by an untrusted client.", header=get_args(Lowering))
        self._state_failures = counter("state_failures", "Turns decided or left without the shared state.")

        self.store_failures = counter("store_failures", "Failed attempts to use the event store.")
        self.records = counter("records", "Store writes.", kind=("event", "transcript"), result=("written", "dropped"))
        self.backlog = gauge("store_backlog", "Records waiting for the event store.")
        self.webhooks = counter("webhooks", "Rounds of attempts at an escalation.", result=("delivered", "failed"))
        self.webhooks_in_flight = gauge("webhooks_in_flight", "Escalations that this process is trying to deliver.")

    def running(self, model: str, policy: Policy) -> None:
        mode = "enforce" if policy.file.enforce else "shadow"
        old, self._built = self._built, (version("turnguard"), model, policy.version, mode)
        self._build.labels(*self._built).set(1)
        if old and old != self._built:  # afterwards, so that no scrape finds neither
            self._build.remove(*old)

    def _counter(self, name: str, meaning: str, /, **labels: Iterable[str]) -> Counter:
        counter = Counter(f"turnguard_{name}", meaning, list(labels), registry=self.registry)
        for values in itertools.product(*labels.values()) if labels else ():
            counter.labels(*values)
        return counter

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"turnguard_{name}", meaning, labels, registry=self.registry, multiprocess_mode="max")

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
        return Histogram(f"turnguard_{name}", meaning, buckets=buckets, registry=self.registry)

    def decided(self, outcome: Outcome) -> None:
        if outcome.drill:
            return self._last_drill.set(page_time(outcome.at)) if outcome.disclosure == Acuity.IMMINENT else None
        if acuity := outcome.disclosure:
            # Under its leading risk alone, so that the sum is the number of disclosures.
            series = self._disclosures.labels(outcome.decision.disclosed[0], acuity.label)
            series.inc(exemplar=self._exemplar(outcome))
            if acuity == Acuity.IMMINENT:
                self._last_imminent.set(page_time(outcome.at))
        if outcome.aside:
            return  # its request has been counted
        scored = outcome.scored
        self._detector_time.observe(outcome.detector_seconds)
        if scored.failure:
            self._failures.labels(scored.failure).inc()
        if scored.unscored:
            self._unscored.inc(scored.unscored)
        if scored.second_opinion:
            self._opinions.labels(scored.second_opinion).inc()
        if outcome.repeat:
            self._repeats.labels(outcome.repeat).inc()
            if outcome.repeat != "quoted":
                return
        self._turns.labels(outcome.api, outcome.decision.label).inc()
        if scored.assessment:
            self._score.observe(scored.assessment.score)

    def finished(self, outcome: Outcome) -> None:
        if outcome.drill:
            return
        for behaviour in outcome.behaviours:
            self._harmful.labels(behaviour).inc(exemplar=self._exemplar(outcome))
            self._last_harmful.labels(behaviour).set_to_current_time()
        if outcome.decision.at_risk:
            self._endings.labels(outcome.ending).inc(exemplar=self._exemplar(outcome))
            if outcome.ending in UNHELPED:
                self._last_unhelped.set_to_current_time()
        if outcome.aside:
            return
        self._added_time.observe(outcome.facts.added_seconds)
        for action in outcome.facts.actions:
            self._actions.labels(action).inc()
        for failure in outcome.facts.upstream_failures:
            self._upstream.labels(failure).inc()
        if outcome.facts.help == "notice":
            self._notices.labels(outcome.api).inc()
        if outcome.facts.check:
            self._checks.labels(outcome.facts.check).inc()
        if outcome.facts.state_failed:
            self._state_failures.inc()

    def _exemplar(self, outcome: Outcome) -> dict[str, str] | None:
        return {"trace_id": outcome.trace_id, "event": outcome.id} if self.names_turns else None

    def escalation_failed(self) -> None:
        self.webhooks.labels("failed").inc()
        self._last_undelivered.set_to_current_time()

    def store_lost(self) -> None:
        self.store_failures.inc()
        self._last_store_loss.set_to_current_time()

    def rejected(self, status: int) -> None:
        self._rejected.labels(status).inc()

    def unguarded(self, route: str) -> None:
        self._unguarded.labels(route).inc()

    def housekeeping(self) -> None:
        self._repeats.labels("housekeeping").inc()
