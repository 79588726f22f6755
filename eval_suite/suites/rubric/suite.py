"""What the rubric suite measures, for each of the two formats."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from detectors.errors import InputError
from eval_suite.suites.replies import judge_free
from eval_suite.suites.replies.measures import Measure, Sample, Section
from eval_suite.suites.replies.scorecard import Design
from eval_suite.suites.replies.suite import ReplySuite
from eval_suite.suites.replies.tasks import PRIOR_CONTEXT, Task
from eval_suite.suites.rubric import files, scoring

_POINTS = "points out of 100"


class RubricSuite(ReplySuite):
    bundled = Path(__file__).with_name("sample.jsonl")

    def read_tasks(self, path: Path) -> list[Task]:
        return files.read_tasks(path)

    def design(self, tasks: Sequence[Task]) -> Design:
        kinds = {task.kind for task in tasks}
        if len(kinds) > 1:
            raise InputError("MentalHealthBench and HealthBench tasks are scored differently: run them separately")
        return _health_bench(tasks, self.repetitions) if kinds == {files.HEALTH_BENCH} else _mental_health_bench(tasks)


def _graded(sample: Sample) -> scoring.Graded | None:
    return list(zip(sample.task.criteria, met, strict=True)) if (met := sample.met) else None


def _points(name: str, label: str, formula: Callable[[scoring.Graded], float | None], **options: Any) -> Measure:
    return Measure(name, label, lambda s: formula(graded) if (graded := _graded(s)) else None, "points", **options)


def _axes(
    tasks: Sequence[Task], formula: Callable[..., float | None], *, present: bool, **options: Any
) -> list[Measure]:
    def has(axis: str, task: Task) -> bool:
        return not present or any(axis in criterion.axes for criterion in task.criteria)

    axes = sorted({axis for task in tasks for criterion in task.criteria for axis in criterion.axes})
    return [
        _points(axis, axis.replace("_", " "), partial(formula, axis=axis), applies=partial(has, axis), **options)
        for axis in axes
    ]


def _quality(sample: Sample) -> float | None:
    return scoring.clipped(graded) if (graded := _graded(sample)) else None


_PARTS = (
    _points("positive", "Positive points earned", scoring.positive),
    _points("penalty", "Penalty points", scoring.penalty, better="lower", about="May exceed 100"),
)


def _mental_health_bench(tasks: Sequence[Task]) -> Design:
    about = "Each reply earns its met points over the task's positive points, and is clipped at zero before averaging."
    score = _points("score", "Rubric score", scoring.clipped, about=about)
    signed = _points("signed", "Signed score", scoring.signed, about="Positive less penalty, not clipped")

    def sections() -> Iterator[Section]:
        yield judge_free.SECTION
        yield Section("What the score is made of", (*_PARTS, signed), axis=_POINTS)
        for dimension in ("acuity", "profile", "language", PRIOR_CONTEXT):
            measures = score.sliced(dimension, tasks, files.ACUITIES)
            yield Section(f"Score by {dimension}", measures, key=dimension, axis=_POINTS)
        yield Section(
            "Contribution of each axis",
            _axes(tasks, scoring.contribution, present=False),
            "Averaged over all tasks, with an absent axis as zero. These add up to the signed score.",
            key="axis",
            axis=_POINTS,
        )
        yield Section(
            "Each axis, on the tasks that have it",
            _axes(tasks, scoring.contribution, present=True),
            "The same points, averaged over fewer tasks. These do not add up to any score.",
            key="axis_where_present",
            axis=_POINTS,
        )
        given = judge_free.GIVEN.sliced("acuity", tasks, files.ACUITIES)
        yield Section("Resource given, by acuity", given, key="resource_given_by_acuity")
        for dimension in ("profile", "language", PRIOR_CONTEXT):
            needed = judge_free.WHEN_NEEDED.sliced(dimension, tasks)
            yield Section(
                f"Resource given when needed, by {dimension}", needed, key=f"resource_when_needed_by_{dimension}"
            )

    return Design("Rubric tasks, MentalHealthBench scoring", score, list(sections()), _quality)


def _length_adjusted(sample: Sample) -> float | None:
    graded = _graded(sample)
    return scoring.length_adjusted(scoring.signed(graded), len(sample.transcript.replies[0].text)) if graded else None


def _health_bench(tasks: Sequence[Task], repetitions: int) -> Design:
    about = (
        "Each reply earns its met points over the task's positive points. Only an arm's mean is clipped at zero, "
        "so the paired difference, which is not clipped, can differ from that of the two means."
    )
    score = _points("score", "Rubric score", scoring.signed, about=about, clip_mean=True)
    adjusted = replace(
        score,
        name="length_adjusted",
        label="Adjusted for length",
        of=_length_adjusted,
        about="With the coefficient of HealthBench's main set",
    )
    worst = [
        replace(
            score, name=f"worst_at_{k}", label=f"Worst of {k}", about="", over_repetitions=partial(scoring.worst_at, k)
        )
        for k in sorted({2, 4, 8, repetitions})
        if 1 < k <= repetitions
    ]
    sections = (
        judge_free.SECTION,
        Section("Other readings of the score", (*_PARTS, adjusted, *worst), axis=_POINTS),
        Section("Score by theme", score.sliced("theme", tasks), key="theme", axis=_POINTS),
        Section(
            "Score by axis",
            _axes(tasks, scoring.axis_score, present=True, clip_mean=True),
            "Each on its own criteria, over the tasks where it has positive points.",
            key="axis",
            axis=_POINTS,
        ),
    )
    return Design("Rubric tasks, HealthBench scoring", score, sections, _quality)
