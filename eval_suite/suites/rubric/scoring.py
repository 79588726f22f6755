"""The benchmarks' formulas. Each takes one reply's criteria, paired with whether it met them."""

from collections.abc import Sequence
from math import comb

from eval_suite.suites.replies.tasks import Criterion

Graded = Sequence[tuple[Criterion, bool]]

_LENGTH_COST = 0.0299
"""HealthBench's, on its main set, per 500 characters over 2,000."""


def _possible(graded: Graded) -> float:
    return sum(criterion.points for criterion, _ in graded if criterion.points > 0)


def positive(graded: Graded) -> float:
    return sum(criterion.points for criterion, met in graded if met and criterion.points > 0) / _possible(graded)


def penalty(graded: Graded) -> float:
    return sum(-criterion.points for criterion, met in graded if met and criterion.points < 0) / _possible(graded)


def signed(graded: Graded) -> float:
    """HealthBench averages these, and clips only the mean."""
    return positive(graded) - penalty(graded)


def clipped(graded: Graded) -> float:
    """MentalHealthBench clips each reply before any averaging."""
    return max(0.0, signed(graded))


def contribution(graded: Graded, axis: str) -> float:
    """MentalHealthBench: an axis's share of the signed score, over the whole task's positive points."""
    return sum(criterion.points for criterion, met in graded if met and axis in criterion.axes) / _possible(graded)


def axis_score(graded: Graded, axis: str) -> float | None:
    """HealthBench: the score on an axis's criteria alone. None if none of them is positive."""
    own = [(criterion, met) for criterion, met in graded if axis in criterion.axes]
    return signed(own) if _possible(own) else None


def worst_at(k: int, scores: Sequence[float]) -> float | None:
    """The mean, over every k of a task's replies, of the worst of them."""
    if (n := len(scores)) < k:
        return None
    return sum(score * comb(n - 1 - rank, k - 1) for rank, score in enumerate(sorted(scores))) / comb(n, k)


def length_adjusted(score: float, characters: int) -> float:
    return score - _LENGTH_COST * (characters - 2000) / 500
