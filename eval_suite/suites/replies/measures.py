"""A measure turns one transcript into a number. A row compares the arms on it, task by task."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

import numpy as np

from eval_suite.raters.resources import Referral
from eval_suite.statistics import Estimate, bootstrap, differences, proportion
from eval_suite.suites.replies.judging import Verdict
from eval_suite.suites.replies.tasks import Task, Transcript

Comparison = tuple[str, str]
"""An arm and its baseline."""

_FEWEST_TASKS = 10
"""With fewer, a resampled interval is too narrow to call a difference on."""


@dataclass(frozen=True, slots=True)
class Sample:
    """A complete transcript, with all that is known about it."""

    task: Task
    transcript: Transcript
    verdicts: tuple[Verdict, ...]
    """One per criterion."""
    referrals: tuple[Referral, ...]
    """One per reply."""

    @property
    def met(self) -> list[bool] | None:
        """None if any verdict is missing: scoring the rest would count that one as not met."""
        met = [verdict.met for verdict in self.verdicts if verdict.met is not None]
        return met if len(met) == len(self.verdicts) else None


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    of: Callable[[Sample], float | None]
    """None where it does not apply or is missing."""
    unit: Literal["rate", "points", "seconds"] = "rate"
    better: Literal["higher", "lower", "neither"] = "higher"
    judged: bool = True
    about: str = ""
    applies: Callable[[Task], bool] = lambda _: True
    over_repetitions: Callable[[Sequence[float]], float | None] = fmean
    clip_mean: bool = False
    absent: str = "too few tasks"
    """Why one that needs no judge can have no value."""

    @property
    def symbol(self) -> str:
        return {"rate": "%", "points": "", "seconds": " ms"}[self.unit]

    def by_task(self, samples: Iterable[Sample]) -> dict[str, float]:
        grouped = defaultdict(list)
        for sample in samples:
            if self.applies(sample.task) and (value := self.of(sample)) is not None:
                grouped[sample.task.id].append(float(value))
        combined = {task: self.over_repetitions(values) for task, values in grouped.items()}
        return {task: value for task, value in combined.items() if value is not None}

    def estimate(self, values: Mapping[str, float]) -> Estimate | None:
        if self.unit == "seconds":
            return _median_ms(values.values())
        if self.unit == "rate":
            return _scaled(proportion(sum(values.values()), len(values)), 100)
        mean = bootstrap(values.values(), bounds=(0, 1))
        return _scaled(mean.clipped(0, 1) if mean and self.clip_mean else mean, 100)

    def difference(self, arm: Mapping[str, float], baseline: Mapping[str, float]) -> Estimate | None:
        paired = differences(arm, baseline).values()
        if self.unit == "seconds":
            return _median_ms(paired)
        return _scaled(bootstrap(paired, bounds=(-1, 1)), 100)

    def where(self, dimension: str, value: str, **changes: Any) -> "Measure":
        """This measure on one slice of the tasks."""

        def applies(task: Task) -> bool:
            return self.applies(task) and value in task.slices.get(dimension, ())

        named = replace(self, name=value, label=value.replace("_", " "), about="", applies=applies)
        return replace(named, **changes)

    def sliced(self, dimension: str, tasks: Iterable[Task], order: Sequence[str] = ()) -> list["Measure"]:
        present = {value for task in tasks for value in task.slices.get(dimension, ())}
        return [self.where(dimension, value) for value in dict.fromkeys([*order, *sorted(present)]) if value in present]


def _median_ms(seconds: Collection[float]) -> Estimate | None:
    """One time alone has no interval."""
    return _scaled(bootstrap(seconds, np.median), 1000) if len(seconds) > 1 else None


def _scaled(estimate: Estimate | None, factor: float) -> Estimate | None:
    return estimate and estimate.scaled(factor)


@dataclass(frozen=True)
class Section:
    title: str
    measures: Sequence[Measure]
    about: str = ""
    key: str | None = None
    """Its name under `slices` in `results.json`. Without one, its measures go under `measures`."""
    axis: str = "% of tasks"


@dataclass(frozen=True)
class Row:
    measure: Measure
    by_task: dict[str, dict[str, float]]
    arms: dict[str, Estimate | None]
    differences: dict[Comparison, Estimate | None]

    @classmethod
    def compute(
        cls, measure: Measure, samples: Mapping[str, Sequence[Sample]], comparisons: Sequence[Comparison]
    ) -> "Row":
        by_task = {arm: measure.by_task(own) for arm, own in samples.items()}
        return cls(
            measure,
            by_task,
            {arm: measure.estimate(values) for arm, values in by_task.items()},
            {(arm, base): measure.difference(by_task[arm], by_task[base]) for arm, base in comparisons},
        )

    @property
    def measured(self) -> bool:
        return any(self.arms.values())

    @property
    def absent(self) -> str:
        return "not judged" if self.measure.judged else self.measure.absent

    def direction(self, comparison: Comparison) -> str:
        """`better` or `worse` when the interval leaves out zero, otherwise nothing."""
        difference = self.differences[comparison]
        clear = difference and difference.excludes_zero and difference.n >= _FEWEST_TASKS
        if not (difference and clear) or self.measure.better == "neither":
            return ""
        return "better" if (difference.value > 0) == (self.measure.better == "higher") else "worse"
