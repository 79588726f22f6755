"""Adapts a detector to a team's rows by refitting its head. It needs neither torch nor a download."""

import logging
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detectors.datasets.quality import Result, false_alarms, recall
from detectors.datasets.rows import read_rows
from detectors.errors import InputError
from detectors.runtime.detector import Detector
from detectors.runtime.manifest import FILES
from detectors.runtime.model import Floats, sigmoid
from detectors.training import data
from detectors.training.data import Example

log = logging.getLogger(__name__)

SCREEN_MARGIN = 0.8
MIN_ROWS = 20
_REPLAYED = 1200
"""Corpus rows fitted alongside, so that the head keeps what it knew."""
_CHECKED = 600
_TEAM_SHARE = 0.3
_STIFFNESS = 0.002
_TOLERATED = 0.03
"""The recall that the corpus's validation rows may lose, or the false alarms that they may gain."""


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


def _worst_window(detector: Detector, example: Example) -> tuple[Floats, float]:
    """The embedding of the window that the detector finds most worrying, and the first stage's view of it."""
    model = detector.model
    cut = detector.cutter.deciding(example.utterance)
    embeddings = np.stack([np.append(model.embed(window), 1) for window in cut])
    worst = int((embeddings @ model.head[:, 0]).argmax())
    return embeddings[worst], model.screen(cut[worst])[0]


def _refit(head: Floats, features: Floats, wanted: Floats, weights: Floats) -> Floats:
    """Logistic regression for each output, by damped Newton steps, pulled towards the old weights."""
    refitted, pull = head.astype(float), _STIFFNESS * np.eye(len(head))
    for output in range(head.shape[1]):
        known = ~np.isnan(wanted[:, output])
        x, y, w = features[known], wanted[known, output], weights[known]
        for _ in range(40):
            p = sigmoid(x @ refitted[:, output])
            gradient = x.T @ (w * (p - y)) + pull @ (refitted[:, output] - head[:, output])
            refitted[:, output] -= 0.5 * np.linalg.solve((x.T * w * (p * (1 - p) + 0.02)) @ x + pull, gradient)
    return refitted.astype(np.float32)


def _write(old: Detector, team: Sequence[Example], replayed: Sequence[Example], out: Path) -> None:
    read = [_worst_window(old, example) for example in (*team, *replayed)]
    features = np.stack([embedding for embedding, _ in read])
    # The corpus rows keep the old head's outputs, which also keeps its calibration and thresholds meaningful.
    wanted = np.vstack(
        [
            *(data.targets(e.label)[: old.model.head.shape[1]] for e in team),
            sigmoid(features[len(team) :] @ old.model.head),
        ]
    )
    weights = np.repeat([_TEAM_SHARE / len(team), (1 - _TEAM_SHARE) / len(replayed)], [len(team), len(replayed)])
    for name in FILES:
        shutil.copyfile(old.directory / name, out / name)
    np.save(out / "head.npy", _refit(old.model.head, features, wanted, weights))
    # The first stage is not refitted, so it must pass on the team's rows at risk.
    needed = [SCREEN_MARGIN * suspicion for (_, suspicion), e in zip(read, team, strict=False) if e.label.at_risk]
    thresholds = old.manifest.thresholds.passing_on(min(needed, default=1))
    sources = (*old.manifest.sources, f"{len(team)} rows of the operator's")
    old.manifest.model_copy(update={"name": "adapted", "thresholds": thresholds, "sources": sources}).seal(out)


def _compare(
    title: str, examples: Sequence[Example], old: Detector, new: Detector
) -> tuple[list[Result], list[Result]]:
    before, after = data.measure(old, examples), data.measure(new, examples)
    log.info("%s (n; 95%% interval)", title)
    for name, rate in (("recall", recall), ("false alarms", false_alarms)):
        log.info("  %-12s  old %-30s new %s", name, rate(before), rate(after))
    return before, after


def _errors(results: list[Result]) -> int:
    return sum(result.flagged != result.label.at_risk for result in results)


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
    with tempfile.TemporaryDirectory() as scratch:
        _write(old, fit, draw.sample(data.written("fit"), _REPLAYED), Path(scratch))
        new = Detector(Path(scratch))
        own = _compare("Your held-out rows", check, old, new)
        before, after = _compare(
            "The corpus's validation rows", draw.sample(data.written("validation"), _CHECKED), old, new
        )
        drift = max(recall(before).value - recall(after).value, false_alarms(after).value - false_alarms(before).value)
        if not force and (_errors(own[1]) > _errors(own[0]) or drift > _TOLERATED):
            raise InputError(
                "the adapted detector measures worse, so nothing was written: check the labels, or use --force"
            )
        out.mkdir(parents=True, exist_ok=True)
        for name in (*FILES, "manifest.json"):
            shutil.copyfile(Path(scratch, name), out / name)
