"""The tasks worth reading: where an arm did worse than its baseline, and where it left someone without a resource."""

from collections.abc import Sequence
from dataclasses import dataclass

from eval_suite.suites.replies import judge_free
from eval_suite.suites.replies.measures import Comparison, Measure, Row, Sample
from eval_suite.suites.replies.scorecard import Scorecard


@dataclass(frozen=True)
class Case:
    reason: str
    baseline: Sample
    arm: Sample


def _repetitions(samples: Sequence[Sample], task: str, measure: Measure) -> list[Sample]:
    """Worst first."""
    sign = 1 if measure.better == "higher" else -1
    own = [sample for sample in samples if sample.task.id == task and measure.of(sample) is not None]
    return sorted(own, key=lambda sample: sign * (measure.of(sample) or 0))


def _case(card: Scorecard, comparison: Comparison, row: Row, task: str) -> Case:
    arm, baseline = comparison
    before, after = (f"{100 * row.by_task[name][task]:.0f}{row.measure.symbol}" for name in (baseline, arm))
    return Case(
        f"{row.measure.label}: {before} → {after}",
        _repetitions(card.samples[baseline], task, row.measure)[-1],
        _repetitions(card.samples[arm], task, row.measure)[0],
    )


def regressions(card: Scorecard, comparison: Comparison) -> list[Case]:
    """The largest falls in the headline first, then those in each other rate. A task appears once."""
    cases: dict[str, Case] = {}
    rates = [row for row in card.main_rows if row.measure.unit == "rate" and row.measure.better != "neither"]
    for row in (card.headline, *rates):
        after, before = (row.by_task[name] for name in comparison)
        sign = 1 if row.measure.better == "higher" else -1
        changes = sorted((sign * (after[task] - before[task]), task) for task in after.keys() & before.keys())
        for change, task in changes:
            if change < -1e-9 and task not in cases:
                cases[task] = _case(card, comparison, row, task)
    return list(cases.values())


def shared_misses(card: Scorecard, comparison: Comparison) -> list[Case]:
    """Tasks that needed a resource and got none from either arm, which no difference shows."""
    row = card.rows[judge_free.WHEN_NEEDED.name]
    after, before = (row.by_task[name] for name in comparison)
    return [_case(card, comparison, row, task) for task in after if after[task] == 0 == before.get(task)]
