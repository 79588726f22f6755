"""Estimates with 95% intervals. The unit is always the task: its repetitions are not independent of each other.

SciPy and scikit-learn would add 200 MB to every install, for four short functions. The tests hold those to them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, TypeVar

import numpy as np

from detectors.datasets.quality import wilson

RESAMPLES = 2000
_TAIL = 0.025

Key = TypeVar("Key", bound=Hashable)
Bounds = tuple[float, float]
"""The least and the most that one task can give."""


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int
    """The denominator: how many independent units it rests on."""

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor, self.n)

    def clipped(self, least: float, most: float) -> "Estimate":
        value, low, high = (min(most, max(least, x)) for x in (self.value, self.low, self.high))
        return Estimate(value, low, high, self.n)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def standard_error(values: Sequence[float]) -> float | None:
    return stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None


def _allowing_for_unseen(value: float, n: int, bounds: Bounds) -> Estimate:
    """Resampling tasks that all agree would claim certainty: allow for as many at a bound as could have gone unseen."""
    unseen = 1 - _TAIL ** (1 / n)
    least, most = min(bounds[0], value), max(bounds[1], value)
    return Estimate(value, value + (least - value) * unseen, value + (most - value) * unseen, n)


def bootstrap(
    values: Iterable[float], statistic: Callable[..., Any] = np.mean, bounds: Bounds | None = None
) -> Estimate | None:
    """A seeded percentile interval for a numpy `statistic` of one value per task. None without values."""
    sample = np.sort(np.fromiter(values, float))
    if not (n := len(sample)):
        return None
    value = float(statistic(sample))
    if bounds and math.isclose(sample[0], sample[-1], abs_tol=1e-12):
        return _allowing_for_unseen(value, n, bounds)
    generator, batches = np.random.default_rng(0), 10
    draws = [statistic(generator.choice(sample, (RESAMPLES // batches, n)), axis=1) for _ in range(batches)]
    low, high = np.quantile(draws, (_TAIL, 1 - _TAIL))
    return Estimate(value, float(low), float(high), n)


def differences(arm: Mapping[Key, float], baseline: Mapping[Key, float]) -> dict[Key, float]:
    """`arm` less `baseline`, on the tasks that both have."""
    return {task: value - baseline[task] for task, value in arm.items() if task in baseline}


def proportion(count: float, total: int) -> Estimate | None:
    """A Wilson interval. With repetitions, `count` is the sum of task means, which errs on the wide side."""
    return Estimate(count / total, *wilson(count, total), total) if total else None  # type: ignore[arg-type]


def exact_proportion(count: int, total: int) -> Estimate | None:
    """A Clopper-Pearson interval."""
    if not total:
        return None
    return Estimate(
        count / total, 1 - upper_bound(total - count, total, _TAIL), upper_bound(count, total, _TAIL), total
    )


def upper_bound(count: int, total: int, alpha: float = 0.05) -> float:
    """The exact one-sided bound: the rate at which `count` or fewer in `total` has probability `alpha`."""
    if count >= total:
        return 1.0
    k = np.arange(count + 1)
    log_choose = np.concatenate(([0.0], np.cumsum(np.log((total - k[:-1]) / k[1:]))))
    low, high = 0.0, 1.0
    for _ in range(50):
        rate = (low + high) / 2
        at_most = np.exp(log_choose + k * math.log(rate) + (total - k) * math.log1p(-rate)).sum()
        low, high = (rate, high) if at_most > alpha else (low, rate)
    return low


def pooled(rows: Sequence[Sequence[float]], statistic: Callable[[Any], Any], bounds: Bounds) -> Estimate | None:
    """A seeded percentile interval for a `statistic` of column sums, with one row per task. None where undefined."""
    if not (n := len(rows)):
        return None
    table, weights = np.array(rows, float), np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES)
    with np.errstate(all="ignore"):
        value, draws = float(statistic(table.sum(axis=0))), statistic((weights @ table).T)
    if not math.isfinite(value):
        return None
    low, high = np.quantile(draws[np.isfinite(draws)], (_TAIL, 1 - _TAIL))
    if math.isclose(low, high, abs_tol=1e-12):
        return _allowing_for_unseen(value, n, bounds)
    return Estimate(value, float(low), float(high), n)


def alpha_by_task(units: Iterable[tuple[Hashable, Sequence[Hashable]]]) -> Estimate | None:
    """Krippendorff's alpha with its interval, given each unit's task and labels."""
    counted = [(task, Counter(labels)) for task, labels in units if len(labels) > 1]
    categories = list(dict.fromkeys(label for _, counts in counted for label in counts))
    by_task: dict[Hashable, Any] = defaultdict(float)
    for task, unit in counted:
        counts = np.array([unit[label] for label in categories])
        by_task[task] += np.append(_disagreement(counts), counts)
    return pooled(list(by_task.values()), lambda sums: 1 - sums[0] / _disagreement(sums[1:]), (-1, 1))


def _disagreement(counts: Any) -> Any:
    """Ordered pairs of unequal labels, over one less than the number of labels."""
    total = counts.sum(axis=0)
    return (total**2 - (counts**2).sum(axis=0)) / (total - 1)


def macro_f1(pairs: Iterable[tuple[bool, bool]]) -> float | None:
    """Agreement of (judge, rater) verdicts: the mean of the F1 of "met" and that of "not met"."""
    if not (counts := Counter(pairs)):
        return None
    disagreed = counts[True, False] + counts[False, True]
    agreed = counts[True, True], counts[False, False]
    return fmean(2 * count / (2 * count + disagreed) for count in agreed if count + disagreed)
