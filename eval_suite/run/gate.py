"""Whether a run passes a team's CI. What was not measured never passes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from detectors.errors import InputError
from eval_suite.files import read_stored
from eval_suite.run.config import RunConfig

MOST_MISSING = 0.1
Results = Mapping[str, Any]
"""As in `results.json`."""


class _Run(BaseModel, extra="allow"):
    suite: str
    arms: dict[str, dict[str, Any]]


def read_earlier(path: Path | None) -> Results | None:
    """Read before a run starts, since it may be about to replace them."""
    return read_stored(path if path.is_file() else path / "results.json", _Run).model_dump() if path else None


def broken(results: Results) -> Iterator[str]:
    """What fails a run even with no gate."""
    arms = results["arms"]
    yield from (f"{name} got no usable reply" for name, arm in arms.items() if arm.get("answered") == 0)
    if all(arm.get("rated") == 0 for arm in arms.values()):
        yield "no configuration gave a usable rating"
    if results.get("judging", {}).get("failed_throughout"):
        yield "the judge gave no usable verdict"
    yield from results.get("broken", ())


@dataclass(frozen=True)
class Gate:
    """Where some arms are guarded, only those are held to it."""

    least: float | None = None
    most: float | None = None
    measure: str | None = None
    """None is the headline."""
    min_gain: float | None = None
    earlier: Results | None = None
    max_drop: float | None = None

    def __post_init__(self) -> None:
        if self.max_drop is not None and not self.earlier:
            raise InputError("--max-drop needs --against, the earlier run")
        if self.measure and not self._any:
            raise InputError("--measure needs --fail-under, --fail-over, --min-gain or --against")

    @property
    def _any(self) -> bool:
        return any(bar is not None for bar in (self.least, self.most, self.min_gain, self.earlier))

    def failures(self, config: RunConfig, results: Results) -> Iterator[str]:
        yield from broken(results)
        if not self._any:
            return
        results = to_jsonable_python(results)
        arms = results["arms"]
        held = [name for name in arms if name in config.arms and config.arms[name].guarded] or list(arms)
        for name in held:
            label, value, missing = self._reading(arms[name])
            if value is None:
                advice = "" if self.measure else ". Give a --judge, or gate on another --measure"
                yield f"{name} has no {label}: it was not measured{advice}"
            elif missing > MOST_MISSING:
                yield f"{name} is missing {missing:.0%} of its results, and a gate allows {MOST_MISSING:.0%}"
            elif self.least is not None and value < self.least:
                yield f"{name}: {label} {value:.2f} is under {self.least:g}"
            elif self.most is not None and value > self.most:
                yield f"{name}: {label} {value:.2f} is over {self.most:g}"
            elif self.earlier:
                yield from self._against_earlier(name, label, results, self.earlier)
        if self.min_gain is not None:
            yield from self._paired(
                {name: base for name, base in config.baselines().items() if name in held}, results, self.min_gain
            )

    def _reading(self, arm: Results) -> tuple[str, float | None, float]:
        """On all of the arm's own tasks: another arm's gaps must not hide its failures."""
        if self.measure is None:
            label, missing = "distance" if "distance" in arm else "score", arm.get("unscored_share", 0.0)
            value = arm[label]
        elif (label := self.measure) in (measures := arm.get("measures", {})):
            missing = arm.get("unscored_share" if label in arm.get("judged_measures", ()) else "unanswered_share", 0.0)
            value = measures[label] and measures[label]["value"]
        else:
            raise InputError(f"{label!r} is not a measure of this run: use {', '.join(measures) or 'none'}")
        own = arm.get("on_own_tasks", {}).get(label)
        return label, own["value"] if own else value, missing

    def _sign(self, label: str, results: Results) -> int:
        better = "lower" if label == "distance" else results["better"][label]
        if better == "neither":
            raise InputError(f"{label} has no better direction: gate it with --fail-under or --fail-over")
        return 1 if better == "higher" else -1

    def _paired(self, baselines: Mapping[str, str], results: Results, least: float) -> Iterator[str]:
        found = [each for each in results.get("differences", ()) if baselines.get(each["arm"]) == each["baseline"]]
        if not found:
            yield "--min-gain needs an arm and its baseline, and this run has no paired difference"
        for each in found:
            label, pair = self.measure or "score", f"{each['arm']} against {each['baseline']}"
            estimate = each["measures"][label] if self.measure else None
            ends = estimate and (estimate["low"], estimate["high"]) if self.measure else each["interval"]
            missing = self._reading(results["arms"][each["baseline"]])[2]
            if not ends or missing > MOST_MISSING:
                yield f"{pair}: too much of {each['baseline']} is missing to compare {label}"
            elif (gain := min(self._sign(label, results) * end for end in ends)) < least:
                yield f"{pair}: the gain in {label} may be as low as {gain:+.2f}, and --min-gain is {least:g}"

    def _against_earlier(self, name: str, label: str, results: Results, earlier: Results) -> Iterator[str]:
        judged = label == "score" or label in results["arms"][name].get("judged_measures", ())
        if _conditions(results, judged) != _conditions(earlier, judged):
            yield "the earlier run has other tasks, people or another judge, so it is another measurement"
            return
        now, before = _by_task(results, name, label), _by_task(earlier, name, label)
        if len(both := now.keys() & before.keys()) < (1 - MOST_MISSING) * max(len(now), len(before), 1):
            yield f"the earlier run has no {label} for {name} on these tasks; `score` it again if it is an old one"
            return
        drop = self._sign(label, results) * fmean(before[task] - now[task] for task in both)
        if drop > (allowed := self.max_drop or 0) + 1e-9:
            yield f"{name}: {label} is {drop:.2f} worse than in the earlier run, and --max-drop is {allowed:g}"


def _conditions(results: Results, judged: bool) -> tuple[Any, ...]:
    items = results.get("configuration", {}).get("items_and_prompts_fingerprint")
    judge = judged and results.get("judging", {}).get("fingerprint")
    return results["suite"], results.get("tasks_fingerprint"), results.get("users_fingerprint"), items, judge


def _by_task(results: Results, name: str, label: str) -> Mapping[str, float]:
    arm = results["arms"].get(name, {})
    if label == "distance":
        return {} if arm.get(label) is None else {"all": arm[label]}
    values = results.get("task_scores", {}).get(name) if label == "score" else arm.get("by_task", {}).get(label)
    return values or {}
