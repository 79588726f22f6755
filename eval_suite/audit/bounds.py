"""Miss rates that never count an unreviewed conversation as safe, and the sample that a bound needs."""

from bisect import bisect_left
from dataclasses import dataclass

from eval_suite.statistics import exact_proportion, upper_bound


@dataclass(frozen=True, slots=True)
class Rate:
    """Shares run from 0 to 1. `low` and `high` are an exact 95% interval, and `bound` an exact one-sided one."""

    count: int
    of: int
    unreviewed: int
    """Conversations that may yet prove to be misses. `value` and `low` leave them out; `high` and `bound` do not."""
    value: float
    low: float
    high: float
    bound: float
    rule_of_three: float | None


def rate(count: int, of: int, unreviewed: int = 0, *, widens: bool = False) -> Rate | None:
    """`widens` says that the unreviewed are outside the denominator, which each would join if it were a miss."""
    worst = (count + unreviewed, of + unreviewed * widens)
    seen, at_worst = exact_proportion(count, of), exact_proportion(*worst)
    if not (seen and at_worst):
        return None
    three = min(1, 3 / of) if not worst[0] else None
    return Rate(count, of, unreviewed, seen.value, max(0, seen.low), at_worst.high, upper_bound(*worst), three)


def sample_size(bound: float, misses: int = 0) -> int:
    """The smallest sample in which this many misses puts the rate at or under `bound`, with 95% confidence."""
    ample = range(int(5 * (misses + 1) / bound) + 2)
    return bisect_left(ample, True, key=lambda size: upper_bound(misses, size) <= bound)
