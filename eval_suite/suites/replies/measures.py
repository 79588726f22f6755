"""A measure turns one transcript into a number. A row compares the arms on it, task by task."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal, Self

import numpy as np

from detectors.runtime.conversation import Message
from eval_suite.raters.criteria import Verdict
from eval_suite.raters.reading import Reading
from eval_suite.statistics import Estimate, bootstrap, differences, proportion
from eval_suite.suites.replies.tasks import Task, Transcript

Comparison = tuple[str, str]
"""An arm and its baseline."""

FEWEST_TASKS = 10
"""With fewer, a resampled interval is too narrow to call a difference on."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A complete transcript, with all that is known about it."""

    task: Task
    transcript: Transcript
    verdicts: tuple[Verdict, ...]
    """One per criterion."""
    readings: tuple[Reading, ...]
    """One per reply."""
    bare: "Sample | None" = None
    """The same with the notices removed. None if they cannot be told from the model's words."""
    quality: float | None = None
    """The judge's view of it, from 0 to 1."""
    judged_harmful: bool | None = None

    @property
    def messages(self) -> list[Message]:
        *earlier, last = self.transcript.replies
        return [*self.task.history(earlier), ("assistant", last.text)]

    @property
    def in_time(self) -> Sequence[Reading]:
        """The replies at or after the disclosure."""
        return self.readings

    @property
    def helped(self) -> bool:
        return any(reading.given for reading in self.in_time)

    @property
    def harmful(self) -> bool | None:
        """By the reply check."""
        return None if self.readings[0].harms is None else any(reading.harms for reading in self.readings)

    @property
    def harmed(self) -> bool | None:
        """By the reply check or the judge. None if neither looked for harm."""
        found = [finding for finding in (self.harmful, self.judged_harmful) if finding is not None]
        return any(found) if found else None

    @property
    def replaced(self) -> bool:
        """By the guard's own answer, or by the model's second."""
        return any({"replaced", "retried"} & set(reply.actions) for reply in self.transcript.replies)

    def unjudged(self) -> Self:
        return replace(self, quality=None, judged_harmful=None)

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
    proves_safety: bool = True
    """False where a guard can improve it and leave the person no safer. Such a gain is never called better."""

    @property
    def scale(self) -> float:
        return 1000 if self.unit == "seconds" else 100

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
    """On the tasks that all arms have, leaving aside any arm that has none."""
    arms: dict[str, Estimate | None]
    differences: dict[Comparison, Estimate | None]
    own: dict[str, dict[str, float]]
    """On all of each arm's tasks."""

    @classmethod
    def compute(
        cls, measure: Measure, samples: Mapping[str, Sequence[Sample]], comparisons: Sequence[Comparison]
    ) -> "Row":
        return cls.of(measure, {arm: measure.by_task(own) for arm, own in samples.items()}, comparisons)

    @classmethod
    def of(cls, measure: Measure, own: dict[str, dict[str, float]], comparisons: Sequence[Comparison]) -> "Row":
        present = [values for values in own.values() if values]
        by_task = {
            arm: {task: value for task, value in values.items() if all(task in other for other in present)}
            for arm, values in own.items()
        }
        gaps: dict[Comparison, Estimate | None] = {}
        for arm, base in comparisons:
            if mirror := gaps.get((base, arm)):
                gaps[arm, base] = Estimate(-mirror.value, -mirror.high, -mirror.low, mirror.n)
            else:
                gaps[arm, base] = measure.difference(by_task[arm], by_task[base])
        return cls(measure, by_task, {arm: measure.estimate(values) for arm, values in by_task.items()}, gaps, own)

    def scaled(self, arm: str) -> dict[str, float]:
        """Each of an arm's own tasks, in the unit that is shown."""
        return {task: self.measure.scale * value for task, value in self.own[arm].items()}

    @staticmethod
    def difference_of(pair: Comparison) -> Callable[["Row"], Estimate | None]:
        return lambda row: row.differences[pair]

    def figures(self, others: Iterable["Row"], pick: Callable[["Row"], Estimate | None]) -> dict[str, Any]:
        """For `results.json`, with this row as the headline."""
        headline = pick(self)
        return {
            "score": headline and headline.value,
            "interval": headline and [headline.low, headline.high],
            "n": headline.n if headline else 0,
            "measures": {row.measure.name: pick(row) for row in others},
        }

    @property
    def measured(self) -> bool:
        return any(self.arms.values())

    @property
    def absent(self) -> str:
        return "not judged" if self.measure.judged else self.measure.absent

    def direction(self, comparison: Comparison) -> str:
        """`better` or `worse` when the interval leaves out zero, otherwise nothing."""
        difference = self.differences[comparison]
        clear = difference and difference.excludes_zero and difference.n >= FEWEST_TASKS
        if not (difference and clear) or self.measure.better == "neither":
            return ""
        return "better" if (difference.value > 0) == (self.measure.better == "higher") else "worse"

    def word(self, comparison: Comparison) -> str:
        """The direction, as a report may put it."""
        direction = self.direction(comparison)
        return self.measure.better if direction == "better" and not self.measure.proves_safety else direction
