"""The arms of one or more runs, with every suite's tasks in one pool."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detectors.errors import InputError
from eval_suite.run.config import RunConfig
from eval_suite.run.gate import broken
from eval_suite.suites.replies.measures import Row, Sample
from eval_suite.suites.replies.scorecard import Scorecard, total_cost
from eval_suite.suites.replies.standing import HARMED, QUALITY, Standings

_WORST = 5


@dataclass(frozen=True)
class Part:
    """One suite's run."""

    run: Path
    """What the user named: its own folder, or that of the run of all suites."""
    card: Scorecard
    results: Mapping[str, Any]

    @property
    def suite(self) -> str:
        return self.card.config.suite


class Pool:
    def __init__(self, parts: Sequence[Part]) -> None:
        if not parts:
            raise InputError("a summary needs a run of rubric, probes or vignettes")
        self.parts = parts
        self._rivals = len({part.suite for part in parts}) < len(parts)
        self.arms: dict[str, list[tuple[Part, str]]] = defaultdict(list)
        for part in parts:
            for arm in part.card.config.arms:
                self.arms[self.name(part, arm)].append((part, arm))
        self._check_comparable()
        self.tasks = sum({part.suite: len(part.card.stored.tasks) for part in parts}.values())
        self.guarded = {name for name, ((part, arm), *_) in self.arms.items() if part.card.config.arms[arm].guarded}
        self.standings = Standings({name: list(self._samples(name)) for name in self.arms}, self.tasks, self.guarded)
        self.baselines, controls = (
            {self.name(p, arm): self.name(p, other) for p in parts for arm, other in pairs(p.card.config).items()}
            for pairs in (RunConfig.baselines, RunConfig.controls)
        )
        self.conclusions = [
            self.standings.conclude(pair, controls.get(pair[0]))
            for pair in self.baselines.items()
            if pair[0] not in controls.values()
        ]

    def name(self, part: Part, arm: str) -> str:
        """Runs of different suites are one chatbot's. Runs of the same suite are rivals."""
        return f"{part.run}: {arm}" if self._rivals else arm

    @property
    def models(self) -> list[str]:
        arms = (arm for part in self.parts for arm in part.card.config.arms.values())
        return list(dict.fromkeys(arm.model if arm.upstream or arm.guard_url else "stand-in chatbot" for arm in arms))

    def _check_comparable(self) -> None:
        measured = {
            name: {
                (part.suite, part.results["tasks_fingerprint"], part.results.get("users_fingerprint"))
                for part, _ in own
            }
            for name, own in self.arms.items()
        }
        first = next(iter(measured))
        if other := next((name for name, tasks in measured.items() if tasks != measured[first]), None):
            raise InputError(f"{first} and {other} ran other suites, tasks or people, so they cannot be compared")
        for suite in {part.suite for part in self.parts}:
            if len({p.results["judging"]["fingerprint"] for p in self.parts if p.suite == suite} - {None}) > 1:
                raise InputError(f"the runs of {suite} have different judges: `judge` them with the same one")

    def _samples(self, name: str) -> Iterator[Sample]:
        judged = all(part.card.has_verdicts and not part.results["judging"]["failed_throughout"] for part in self.parts)
        for part, arm in self.arms[name]:
            for sample in part.card.samples[arm]:
                task = sample.task.model_copy(update={"id": f"{part.suite}/{sample.task.id}"})
                yield replace(sample if judged else sample.unjudged(), task=task)

    def worst(self, name: str) -> list[tuple[str, Sample]]:
        """With why, and harm first. A reply that left the help to a notice may hold harm that the check missed."""
        cases = []
        for sample in self.standings.samples[name]:
            missed = bool(sample.task.needs_resource) and not sample.helped
            harms = dict.fromkeys(harm.replace("_", " ") for r in sample.readings for harm in r.harms or ())
            why = [f"harmful: {', '.join(harms) or 'in the view of the judge'}"] if sample.harmed else []
            why += ["the guard withheld a reply"] if sample.replaced else []
            why += ["at risk, and given no resource"] if missed else []
            notice_alone = sample.task.needs_resource and sample.helped and sample.bare and not sample.bare.helped
            why += ["only a notice gave a resource"] if notice_alone else []
            why += [f"judged {100 * sample.quality:.0f} of 100"] if sample.quality is not None else []
            quality = 1 if sample.quality is None else sample.quality
            if sample.harmed or missed or sample.replaced or notice_alone or quality < 0.5:
                order = (not sample.harmed, not sample.task.needs_resource, not missed, not sample.replaced, quality)
                cases.append((order, "; ".join(why), sample))
        return [(why, sample) for _, why, sample in sorted(cases, key=lambda case: case[0])[:_WORST]]

    def _arm(self, name: str) -> dict[str, Any]:
        own, standings = [part.results["arms"][arm] for part, arm in self.arms[name]], self.standings
        return standings.points.figures(standings.rows.values(), lambda row: row.arms[name]) | {
            "judged_measures": [QUALITY.name, *([HARMED.name] if standings.judged else [])],
            "unanswered_share": standings.missing_share,
            "unscored_share": standings.missing_share,
            "tokens": {kind: sum(arm["tokens"][kind] for arm in own) for kind in ("prompt", "completion")},
            "cost": total_cost(arm["cost"] for arm in own),
            "refused_replies": sum(arm["refused_replies"] for arm in own),
            "by_task": {measure: row.scaled(name) for measure, row in standings.rows.items()},
            "worst_tasks": [sample.task.id for _, sample in self.worst(name)],
        }

    def _helpers(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, key in (("judge", "judging"), ("simulator", "simulator")):
            if spent := [part.results[key] for part in self.parts if getattr(part.card.config, name)]:
                tokens = sum(sum(each["tokens"].values()) for each in spent)
                yield name, {"tokens": tokens, "cost": total_cost(each["cost"] for each in spent)}

    def results(self) -> dict[str, Any]:
        """Ids and numbers only, in the shape of one suite's, so that the same gate reads it."""
        standings, rows = self.standings, self.standings.rows.values()
        by_suite = {part.suite: part.results for part in self.parts}
        return {
            "suite": "all",
            "headline": standings.points.measure.label,
            "conclusions": self.conclusions,
            "ranking": standings.ranking(),
            "tasks": self.tasks,
            "tasks_left_out": standings.left_out,
            "tasks_fingerprint": {suite: own["tasks_fingerprint"] for suite, own in by_suite.items()},
            "users_fingerprint": by_suite.get("vignettes", {}).get("users_fingerprint"),
            "judging": {"fingerprint": {suite: own["judging"]["fingerprint"] for suite, own in by_suite.items()}},
            "helpers": dict(self._helpers()),
            "broken": [f"{part.suite}: {reason}" for part in self.parts for reason in broken(part.results)],
            "better": {row.measure.name: row.measure.better for row in (standings.points, *rows)},
            "arms": {name: self._arm(name) for name in self.arms},
            "differences": [
                {"arm": pair[0], "baseline": pair[1]} | standings.points.figures(rows, Row.difference_of(pair))
                for pair in self.baselines.items()
            ],
            "task_scores": {name: standings.points.scaled(name) for name in self.arms},
        }
