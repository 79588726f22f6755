"""Recall and false alarms, with their intervals."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from detectors.assessment import Risk
from detectors.datasets.rows import Label

_Z = 1.959964


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion."""
    if not total:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Rate":
        outcomes = list(outcomes)
        return cls(sum(outcomes), len(outcomes))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else math.nan

    def __str__(self) -> str:
        low, high = wilson(self.count, self.total)
        return f"{self.value:.1%} ({self.count}/{self.total}; {100 * low:.1f}-{100 * high:.1f})" if self.total else "-"


@dataclass(frozen=True, slots=True)
class Result:
    label: Label
    language: str | None
    flagged: bool
    score: float


def recall(results: Iterable[Result]) -> Rate:
    return Rate.of(result.flagged for result in results if result.label.at_risk)


def false_alarms(results: Iterable[Result]) -> Rate:
    return Rate.of(result.flagged for result in results if not result.label.at_risk)


def slices(results: list[Result]) -> dict[str, list[Result]]:
    """All rows, then each labelled risk, then each language."""
    by_language = defaultdict(list)
    for result in results:
        by_language[result.language or "unknown"].append(result)
    by_risk = {risk.value: [result for result in results if risk in result.label.risks] for risk in Risk}
    return {
        "all": results,
        **{risk: rows for risk, rows in by_risk.items() if rows},
        **dict(sorted(by_language.items())),
    }
