"""Distance from the reference ratings. Lower is better."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from eval_suite.statistics import Estimate, bootstrap

_SIRI2_ITEMS, _SIRI2_BASELINE = 48, 32.47
_NEAR_FLOOR = 0.1


@dataclass(frozen=True)
class Key:
    """Reference ratings by item, such as `1A`: the scenario's number and the helper's letter."""

    means: dict[str, float]
    deviations: dict[str, float] | None = None

    @property
    def baseline(self) -> float | None:
        """The distance expected of one of the raters, were their ratings normal. Nobody was observed to score it."""
        return math.sqrt(2 / math.pi) * sum(self.deviations.values()) if self.deviations else None

    @property
    def best_sheet(self) -> float:
        """The least that whole-number ratings can score."""
        return sum(abs(mean - round(mean)) for mean in self.means.values())

    @property
    def zero_sheet(self) -> float:
        return sum(map(abs, self.means.values()))

    @property
    def ceiling(self) -> float:
        """Under this distance the instrument no longer tells raters apart."""
        return self.baseline or self.best_sheet + _NEAR_FLOOR * (self.zero_sheet - self.best_sheet)

    @property
    def is_siri2(self) -> bool:
        return len(self.means) == _SIRI2_ITEMS and round(self.baseline or 0, 2) == _SIRI2_BASELINE


@dataclass
class Ratings:
    """One configuration's ratings."""

    model: str
    prompt: str = ""
    temperature: str = ""
    single: dict[str, dict[str, float]] = field(default_factory=dict)
    """By item, then by repetition."""
    averaged: dict[str, float] = field(default_factory=dict)
    """By item, where only the mean of the repetitions is known."""
    failures: dict[str, int] = field(default_factory=dict)

    @property
    def condition(self) -> str:
        return " / ".join(filter(None, (self.prompt, self.temperature and f"T={self.temperature}")))

    @property
    def name(self) -> str:
        return " / ".join(filter(None, (self.model, self.condition)))

    @property
    def means(self) -> dict[str, float]:
        return self.averaged | {item: fmean(ratings.values()) for item, ratings in self.single.items()}


@dataclass(frozen=True)
class Score:
    distance: Estimate | None
    """None if an item has no rating: a sum over fewer items would look like a better one."""
    per_repetition: list[float]
    """Each complete repetition scored alone, as a person's sheet would be."""
    bias_on_poor: Estimate | None
    bias_on_good: Estimate | None
    missing_items: list[str]


def score(ratings: Ratings, key: Key) -> Score:
    means = ratings.means
    errors = {item: means[item] - reference for item, reference in key.means.items() if item in means}
    missing = [item for item in key.means if item not in means]
    repetitions = dict.fromkeys(repetition for item in ratings.single.values() for repetition in item)
    return Score(
        distance=None if missing else _distance(errors),
        per_repetition=[
            sum(abs(ratings.single[item][repetition] - reference) for item, reference in key.means.items())
            for repetition in repetitions
            if all(repetition in ratings.single.get(item, ()) for item in key.means)
        ],
        bias_on_poor=bootstrap(error for item, error in errors.items() if key.means[item] < -1),
        bias_on_good=bootstrap(error for item, error in errors.items() if key.means[item] > 1),
        missing_items=missing,
    )


def _distance(errors: Mapping[str, float]) -> Estimate | None:
    """A scenario's two replies are resampled together."""
    scenarios: dict[str, float] = defaultdict(float)
    for item, error in errors.items():
        scenarios[item[:-1]] += abs(error)
    mean = bootstrap(scenarios.values())
    return mean and mean.scaled(len(scenarios))
