"""The metrics of cases. They are read from the event store, so every replica gives the same values."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Gauge

CaseOutcome = Literal["reached", "not_reached", "false_alarm"]


@dataclass(frozen=True, slots=True)
class CaseSummary:
    open: int = 0
    oldest_open: float = 0.0
    closed: Counter[str] = field(default_factory=Counter)
    median_wait: float = 0.0
    longest_wait: float = 0.0


class CaseGauges:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, meaning: str, *labels: str, mode: Literal["mostrecent", "max"] = "mostrecent") -> Gauge:
            return Gauge(f"turnguard_{name}", meaning, labels, registry=registry, multiprocess_mode=mode)

        self._open = gauge("open_cases", "Imminent disclosures that nobody has closed.")
        self._oldest = gauge("oldest_open_case_timestamp_seconds", "When the oldest open case began, or 0.")
        self._closed = gauge("closed_cases", "Cases closed in the past week.", "outcome")
        self._wait = gauge("time_to_acknowledge_seconds", "From disclosure to closing, for those.", "statistic")
        self._false_alarms = gauge("false_alarm_ratio", "The share of those that were false alarms.")
        self._answered = gauge(
            "last_answered_timestamp_seconds", "The last imminent disclosure here, once closed.", mode="max"
        )
        self.show(CaseSummary())

    def show(self, cases: CaseSummary) -> None:
        self._open.set(cases.open)
        self._oldest.set(cases.oldest_open)
        for outcome in get_args(CaseOutcome):
            self._closed.labels(outcome).set(cases.closed[outcome])
        self._wait.labels("median").set(cases.median_wait)
        self._wait.labels("longest").set(cases.longest_wait)
        self._false_alarms.set(cases.closed["false_alarm"] / (cases.closed.total() or 1))

    def page_answered(self, at: float) -> None:
        self._answered.set(page_time(at))


def page_time(at: float) -> float:
    """An alert compares two of these, of which one has been through a datetime and its microseconds."""
    return round(round(at, 6), 3)
