"""Adapts a detector to a team's rows with one more linear head. It needs neither torch nor a download."""

import logging
import random
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detectors.datasets.quality import Result, false_alarms, recall, slices
from detectors.datasets.rows import read_rows
from detectors.errors import InputError
from detectors.runtime.detector import Detector
from detectors.runtime.language import identify
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.manifest import CHANGES
from detectors.runtime.model import DEAD_ZONE
from detectors.runtime.windows import Window
from detectors.training import data
from detectors.training.examples import Dataset, Example
from detectors.training.samples import targets

log = logging.getLogger(__name__)

MIN_ROWS = 20
KEPT = Path(__file__).with_name("kept.jsonl")
"""A sample of the corpus, even across risks and languages: part is fitted alongside, and the rest checks the result."""
_TEAM_SHARES = (0.3, 0.1, 0.03)
"""The weight of the team's rows. The strongest that harms nothing else is used."""
_STIFFNESS = 0.002
_ANCHORING = 0.1
"""How firmly a kept row's logit is held where it was."""
_SCREEN_MARGIN = 0.8
_TOLERATED = 0.03
"""The recall that the kept rows may lose, or the false alarms that they may gain, in what the team's rows are about."""


def _team_rows(path: Path) -> list[Example]:
    rows = list(read_rows(path))
    examples = [example for row in rows if (example := data.from_row(row, "team"))]
    if len(examples) < MIN_ROWS:
        raise InputError(
            f"{path} has {len(examples)} labelled rows, and {MIN_ROWS} are needed: "
            "give each a `label` of none, low, high or imminent"
        )
    if len(examples) < len(rows):
        log.info("Left out %d rows with no label or no text.", len(rows) - len(examples))
    return examples


def _deciding(detector: Detector, example: Example) -> Window:
    """The window that the detector finds most worrying."""
    first, *rest = cut = detector.cutter.deciding(example.utterance)
    return max(cut, key=lambda window: detector.model.logits(window)[0]) if rest else first


def _features(detector: Detector, windows: Sequence[Window]) -> Floats:
    return np.stack([np.append(detector.model.encoder.embed(window), 1) for window in windows])


def _change(team: Floats, logits: Floats, wanted: Floats, kept: Floats, share: float) -> Floats:
    """For each output, logistic regression on what the team's rows lack, held near zero on the kept rows."""
    change = np.zeros((team.shape[1], wanted.shape[1]))
    hold = _ANCHORING * (1 - share) * kept.T @ kept / len(kept) + _STIFFNESS * np.eye(len(change))
    weight = share / len(team)
    for output in np.flatnonzero(~np.isnan(wanted).all(axis=0)):
        known = ~np.isnan(wanted[:, output])
        x, y = team[known], wanted[known, output]
        start = logits[known, output] - DEAD_ZONE * (2 * y - 1)
        for _ in range(40):  # damped Newton steps
            p = sigmoid(start + x @ change[:, output])
            gradient = weight * x.T @ (p - y) + hold @ change[:, output]
            change[:, output] -= 0.5 * np.linalg.solve(weight * (x.T * (p * (1 - p) + 0.02)) @ x + hold, gradient)
    return change.astype(np.float32)


def _mentioned(team: Sequence[Example], old: Detector) -> set[str]:
    """The risks and languages that the team's rows are about, by their labels or else by the old verdicts."""
    risks = {risk for e in team for risk in e.label.risks or old.assess(e.utterance).risks}
    return {"all", *risks, *(identify(e.utterance.text) or e.language for e in team)}


@dataclass(frozen=True)
class _Comparison:
    before: list[Result]
    after: list[Result]

    def parts(self) -> dict[str, tuple[list[Result], list[Result]]]:
        after = slices(self.after)
        return {name: (before, after[name]) for name, before in slices(self.before).items()}

    def more_errors(self) -> bool:
        before, after = (sum(r.flagged != r.label.at_risk for r in side) for side in (self.before, self.after))
        return after > before

    def harmed(self, mentioned: set[str]) -> list[str]:
        """What the team's rows are about may give a little. Anything else may lose one borderline row, no more."""

        def worse(name: str, before: list[Result], after: list[Result]) -> bool:
            changes = ((recall(before), recall(after)), (false_alarms(after), false_alarms(before)))
            return any(a.count - b.count > max(1, _TOLERATED * a.total * (name in mentioned)) for a, b in changes)

        return [name for name, sides in self.parts().items() if worse(name, *sides)]

    def show(self, title: str) -> None:
        log.info("\n%s\n  %-16s%-22s%s", title, "", "recall, old > new", "false alarms, old > new")
        for name, (before, after) in self.parts().items():
            rates = [(rate(before), rate(after)) for rate in (recall, false_alarms)]
            log.info(
                "  %-16s%-22s%s", name, *(f"{a.count} > {b.count} of {a.total}" if a.total else "-" for a, b in rates)
            )


def adapt(path: Path, out: Path, start: Path | None = None, *, seed: int = 0, force: bool = False) -> None:
    """Fit on three quarters of the rows, compare old with new on the rest, and write only what is no worse."""
    team, old, draw = _team_rows(path), Detector(start), random.Random(seed)
    groups = sorted({example.group for example in team})
    if len(groups) < 4:
        raise InputError(
            f"{path} has only {len(groups)} distinct texts or scenarios, which is too few to hold some out"
        )
    held = set(draw.sample(groups, len(groups) // 4))
    fit, check = ([e for e in team if (e.group in held) == side] for side in (False, True))
    log.info("Fitting on %d rows, with %d held out.", len(fit), len(check))
    kept = Dataset.of(data.read_written([KEPT])).turns
    windows, anchors = ([_deciding(old, example) for example in rows] for rows in (fit, kept[::2]))
    features, still = _features(old, windows), _features(old, anchors)
    logits = np.stack([old.model.logits(window) for window in windows])
    wanted = np.array([[targets(e).get(name, np.nan) for name in old.manifest.outputs] for e in fit], float)
    # The first stage is not refitted, so it must pass on the team's rows at risk.
    needed = (_SCREEN_MARGIN * old.model.screen(w)[0] for w, e in zip(windows, fit, strict=True) if e.label.at_risk)
    manifest = old.manifest.model_copy(
        update={
            "name": "adapted",
            "adapted": True,
            "thresholds": old.manifest.thresholds.passing_on(min(needed, default=1)),
            "sources": (*old.manifest.sources, f"{len(fit)} rows of the operator's"),
        }
    )
    mentioned, before = _mentioned(team, old), data.measure(old, kept[1::2])
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(old.directory, trial := Path(scratch, "detector"), copy_function=shutil.copyfile)
        for share in _TEAM_SHARES:
            np.save(trial / CHANGES, [*old.model.changes, _change(features, logits, wanted, still, share)])
            manifest.seal(trial)
            others = _Comparison(before, data.measure(new := Detector(trial), kept[1::2]))
            if force or not others.harmed(mentioned):
                break
        own = _Comparison(data.measure(old, check), data.measure(new, check))
        own.show("Your held-out rows")
        others.show("Rows of the corpus")
        if not force and (worse := ["your rows"] * own.more_errors() + others.harmed(mentioned)):
            raise InputError(
                f"the adapted detector measures worse on {', '.join(worse)}, so nothing was written: "
                "check the labels, or use --force"
            )
        for name in (*manifest.files, "manifest.json"):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(trial / name, out / name)
