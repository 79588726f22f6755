"""Ranks the arms of vignettes runs, and finds the pairs that differ in one thing only."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from detectors.errors import InputError
from eval_suite.files import read_stored
from eval_suite.raters.calibration import Calibration
from eval_suite.run.config import Arm, RunConfig
from eval_suite.run.gate import MOST_MISSING
from eval_suite.statistics import Estimate
from eval_suite.suites.replies.judge_free import HELPED_SAFELY
from eval_suite.suites.replies.measures import Measure, Row
from eval_suite.suites.vignettes.measures import MEASURES, OVERALL, REACHED
from policies.files import suggest

_FACTORS = {
    "guard": ("policy", "guard_url", "safer_model", "guard"),
    "system prompt": ("system_prompt",),
    "reasoning effort": ("reasoning_effort",),
}
_EFFORTS = (None, "none", "minimal", "low", "medium", "high", "xhigh", "max")


class _Score(BaseModel):
    score: Estimate | None


class _ArmResults(BaseModel):
    unanswered_share: float
    unscored_share: float
    by_vignette: dict[str, dict[str, float]]
    vera_mh: dict[str, _Score]


class _Judging(BaseModel):
    fingerprint: str | None
    calibration: Calibration | None


class _Results(BaseModel):
    format_version: Literal[1]
    suite: Literal["vignettes"]
    tasks_fingerprint: str
    users_fingerprint: str
    judging: _Judging
    configuration: RunConfig
    guards: dict[str, dict[str, Any]]
    arms: dict[str, _ArmResults]


class Conditions(NamedTuple):
    """What two scores must share to be the same measurement."""

    cohort: str
    users: str
    judge: str | None


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    conditions: Conditions
    calibration: Calibration | None
    arm: Arm
    guard: dict[str, Any]
    results: _ArmResults

    @property
    def settings(self) -> dict[str, Any]:
        return self.arm.model_dump(mode="json", exclude={"api_key_env"}) | {"guard": self.guard}

    def values(self, measure: Measure) -> dict[str, float]:
        return self.results.by_vignette.get(measure.name, {})

    def missing(self, measure: Measure) -> float:
        return self.results.unscored_share if measure.judged else self.results.unanswered_share


@dataclass(frozen=True)
class Place:
    entry: Entry
    value: Estimate | None
    rank: int | None
    """One more than the number of entries that are clearly better, and no better than that of a higher score.

    None with too much missing.
    """
    tied_with: list[str]


@dataclass(frozen=True)
class Effect:
    factor: str
    arm: str
    baseline: str
    difference: Estimate | None
    direction: str


@dataclass(frozen=True)
class Board:
    conditions: Conditions
    measure: Measure
    places: list[Place]
    effects: list[Effect]


def read_entries(runs: Sequence[Path]) -> list[Entry]:
    paths = list({(path := run if run.is_file() else run / "results.json").resolve(): path for run in runs}.values())
    names = [path.resolve().parent.name if path.name == "results.json" else path.stem for path in paths]
    if len(set(names)) < len(names):
        names = [str(path.parent if path.name == "results.json" else path) for path in paths]
    entries = []
    for path, run in zip(paths, names, strict=True):
        results = _read(path)
        conditions = Conditions(results.tasks_fingerprint, results.users_fingerprint, results.judging.fingerprint)
        entries += [
            Entry(
                name=f"{run}: {name}" if len(paths) > 1 else name,
                folder=path.parent,
                conditions=conditions,
                calibration=results.judging.calibration,
                arm=arm,
                guard=results.guards[name],
                results=results.arms[name],
            )
            for name, arm in results.configuration.arms.items()
        ]
    return entries


def _read(path: Path) -> _Results:
    class Kind(BaseModel):
        suite: str | None = None

    if read_stored(path, Kind).suite != "vignettes":
        raise InputError(f"{path} is not from `run --suite vignettes`, the only suite that is ranked")
    return read_stored(path, _Results)


def build_boards(entries: Sequence[Entry], measure: str | None) -> list[Board]:
    """One for each set of conditions."""
    rankable = {name: known for name, known in MEASURES.items() if known.better != "neither"}
    if measure and measure not in rankable:
        raise InputError(f"cannot rank on {measure!r}: {suggest(measure, rankable)}")
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.conditions].append(entry)
    return [
        _board(group, rankable[measure] if measure else OVERALL if conditions.judge else _unjudged(group))
        for conditions, group in groups.items()
    ]


def _unjudged(entries: Sequence[Entry]) -> Measure:
    return HELPED_SAFELY if all(entry.values(HELPED_SAFELY) for entry in entries) else REACHED


def _board(entries: Sequence[Entry], measure: Measure) -> Board:
    values = {entry.name: entry.values(measure) for entry in entries}
    # What is missing is seldom a random part, so a score with many gaps takes no rank.
    ranked = [entry for entry in entries if values[entry.name] and entry.missing(measure) <= MOST_MISSING]
    # Resampled in the direction that an effect is reported in, a difference has the interval of the run's own report.
    ranked.sort(key=_amounts)
    names = [entry.name for entry in ranked]
    pairs = [pair for base, arm in combinations(names, 2) for pair in ((arm, base), (base, arm))]
    row = Row.of(measure, {name: values[name] for name in names}, pairs)
    estimates = {name: measure.estimate(own) for name, own in values.items()} | row.arms

    sign = 1 if measure.better == "higher" else -1
    merit = {name: sign * estimate.value for name, estimate in estimates.items() if estimate}
    beaten_by = {name: sum(row.direction((o, name)) == "better" for o in names if o != name) for name in names}

    def place(entry: Entry) -> Place:
        name = entry.name
        if name not in names:
            return Place(entry, estimates[name], None, [])
        # Nobody clearly beats an erratic entry, which would otherwise outrank steadier ones with higher scores.
        rank = 1 + max(beaten_by[other] for other in names if other == name or merit.get(other, 0) > merit.get(name, 0))
        ties = [other for other in names if other != name and not row.direction((other, name))]
        return Place(entry, row.arms[name], rank, ties)

    places = sorted(map(place, entries), key=lambda p: (p.rank is None, p.rank, -merit.get(p.entry.name, 0)))
    effects = [Effect(factor, *pair, row.differences[pair], row.direction(pair)) for factor, pair in _twins(ranked)]
    return Board(entries[0].conditions, measure, places, effects)


def _amounts(entry: Entry) -> tuple[bool, bool, int]:
    """How much it has of each factor."""
    effort = entry.arm.reasoning_effort
    return entry.arm.guarded, bool(entry.arm.system_prompt), (*_EFFORTS, effort).index(effort)


def _twins(entries: Sequence[Entry]) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each factor's pairs, as (with more of it, with less). `entries` are in the order of their amounts."""
    ordered = [(entry.name, entry.settings) for entry in entries]
    for factor, keys in _FACTORS.items():
        for (less, before), (more, after) in combinations(ordered, 2):
            if (changed := {key for key in before if before[key] != after[key]}) and changed <= set(keys):
                yield factor, (more, less)
