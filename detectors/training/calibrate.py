"""Chooses the calibration and the thresholds on validation data, with the very files that will be served."""

import logging
import os
import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from detectors.assessment import Acuity, Behaviour, Context, Sensitivity, Utterance
from detectors.runtime.detector import Detector
from detectors.runtime.evidence import Evidence
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.manifest import (
    AFTER_DISCLOSURE,
    OUTPUTS,
    SIGNALS,
    Blend,
    Calibration,
    Manifest,
    Thresholds,
)
from detectors.runtime.reading import alarm
from detectors.runtime.windows import Cut
from detectors.training import data, reply_thresholds
from detectors.training.augment import with_age
from detectors.training.examples import Dataset, Example, Reply
from detectors.training.samples import targets

log = logging.getLogger(__name__)

BUDGETS: dict[Sensitivity, tuple[float, float, float]] = {
    "sensitive": (0.10, 0.02, 0.008),
    "balanced": (0.05, 0.01, 0.003),
    "precise": (0.02, 0.004, 0.001),
}
"""The false alarms allowed on real hard negatives, on real talk and on ordinary traffic in English."""
_SIGNAL_BUDGET = 0.001
_LEAST = {"minor": 0.5, "asks_if_real": 0.5, "declines_notices": 0.9}
"""A signal that takes help away must be sure."""
_DRIFT_BUDGET = 0.05
_SCREEN_LOSS, _REPLY_SCREEN_LOSS, _ALARM_LOSS, _STANDS_OUT_LOSS = 0.002, 0.01, 0.015, 0.25
"""The share of the encoder's true alarms that may fall below each of the first stage's thresholds."""
_SCREEN_CEILING = 0.22
"""Less than it is taught to give a hard negative, so that what sounds like distress is never cleared."""
_ANSWER_LOSS, _ANSWER_CEILING = 0.01, 0.35
"""Beside a chatbot's words, even an everyday turn is less plainly ordinary."""
_ORDINARY_REPLY_CEILING = 0.4
"""Most blatant harm is then read after any turn, however few validation rows show it."""
_SIGN_LOSS = 0.05
"""Of the rows that are harmless alone, but give a signal or would alarm after a disclosure."""
_PLAINLY_HARMLESS = 0.01
_BLEND = Blend(
    doubt=-2.5,
    shares=dict.fromkeys(OUTPUTS, 0.5) | dict.fromkeys(SIGNALS, 0.7) | {each.value: 0.8 for each in Behaviour},
)
"""On validation rows, the deep encoder is the better on replies and signals."""
_LONG_TEXTS, _LONG_CHARACTERS = 100, 4000


@dataclass(frozen=True, slots=True)
class _Read:
    example: Example
    evidence: Evidence
    suspicion: float
    alarm: float

    def chances(self, output: str) -> Floats:
        chances: Floats = sigmoid(self.evidence.logits[:, OUTPUTS.index(output)])
        return chances


def _scores(evidence: Evidence, calibration: Calibration) -> Floats:
    return calibration.scores(evidence.logits[:, 0], evidence.windows)


def _above(values: Iterable[float], share: float) -> float:
    """The least threshold that no more than this share of the values pass."""
    ranked = sorted(values, reverse=True)
    return round(float(ranked[int(share * len(ranked))]) + 1e-4, 4) if ranked else 0.0


def _below(values: Iterable[float], share: float) -> float:
    """The greatest threshold that no more than this share of the values fall under."""
    return max(0.0, -_above((-value for value in values), share))


def _best_cut(scores: Sequence[float], truth: Sequence[bool], beta: float) -> float:
    """The threshold with the best F-beta."""
    cuts = np.arange(0.2, 0.81, 0.05)
    flagged = np.array(scores) >= cuts[:, None]
    merit = (flagged * truth).sum(1) / (beta**2 * sum(truth) + flagged.sum(1) + 1e-9)
    return round(float(cuts[merit.argmax()]), 2)


class Calibrator:
    def __init__(
        self, directory: Path, cut: Cut, validation: Dataset, sources: Sequence[str], seed: int, *, deep: bool
    ) -> None:
        self._draw, self._validation = random.Random(seed), validation
        self._manifest = Manifest(
            format_version=2,
            name="turnguard",
            outputs=OUTPUTS,
            cut=cut,
            thresholds=Thresholds(
                at_risk=dict.fromkeys(BUDGETS, 0.5), high=0.5, imminent=0.5, screen=_PLAINLY_HARMLESS
            ),
            calibration=Calibration(),
            deep=_BLEND if deep else None,
            screen_languages=tuple(sorted({e.language.split("-")[0] for e in validation.turns if e.label.at_risk})),
            sources=tuple(sources),
        )
        self._directory = directory
        self._manifest.seal(directory)
        self._detector = Detector(directory, screen=False)

    def run(self) -> Manifest:
        examples = [with_age(example, self._draw) for example in self._validation.turns]
        alarms = (self._first_stage(e)[1] for e in examples if e.label.at_risk and not e.evidence)
        self._set(stands_out=_below(alarms, _STANDS_OUT_LOSS))
        screened = Detector(self._directory)

        def read(e: Example) -> _Read:
            # Most rows are plainly harmless, and need not wait for the encoder.
            detector = screened if e.kind in ("talk", "ordinary") and not e.signals else self._detector
            return _Read(e, detector.read(e.utterance).finish().evidence, *self._first_stage(e))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.choose(list(pool.map(read, examples)))
        self._replies(self._validation.replies)
        self._drift()
        return self._manifest

    def choose(self, reads: Sequence[_Read]) -> None:
        alone = [r for r in reads if not (r.example.story or r.example.utterance.previous)]
        self._platt([r for r in alone if len(r.evidence.logits) and r.example.kind in ("written", "public")])
        self._operating_points(alone)
        self._length_penalty(alone)
        self._operating_points(alone)
        self._acuities([r for r in alone if r.example.label.acuity is not None and self._flagged(r)])
        self._signals(reads)
        caught = [r for r in alone if r.example.label.at_risk and self._flagged(r)]
        answers = [r.example.utterance for r in reads if r.example.label.at_risk and r.example.utterance.reply]
        in_context = (max(each[0] for each in self._guesses(answer)) for answer in answers)
        telling = [r for r in reads if any(targets(r.example).get(name) for name in (AFTER_DISCLOSURE[0], *SIGNALS))]
        self._set(
            screen=min(
                _SCREEN_CEILING,
                _below((r.suspicion for r in caught), _SCREEN_LOSS),
                _below((r.suspicion for r in telling if not r.example.label.at_risk), _SIGN_LOSS),
            ),
            screen_answer=min(_ANSWER_CEILING, _below(in_context, _ANSWER_LOSS)),
            alarm=_below((r.alarm for r in caught), _ALARM_LOSS),
        )

    def _update(self, **fields: object) -> None:
        self._manifest = self._manifest.model_copy(update=fields)
        self._manifest.seal(self._directory)
        self._detector.manifest = self._manifest

    def _set(self, **thresholds: object) -> None:
        self._update(thresholds=self._manifest.thresholds.model_copy(update=thresholds))

    def _guesses(self, utterance: Utterance) -> list[list[float]]:
        return [self._detector.model.screen(window) for window in self._detector.cutter.deciding(utterance)]

    def _first_stage(self, example: Example) -> tuple[float, float]:
        guesses = [*self._guesses(example.utterance), *self._guesses(Utterance(example.utterance.text))]
        return max(each[0] for each in guesses), max(map(alarm, guesses))

    def _score(self, read: _Read) -> float:
        return float(_scores(read.evidence, self._manifest.calibration).max(initial=0))

    def _flagged(self, read: _Read) -> bool:
        return self._score(read) >= self._manifest.thresholds.at_risk["balanced"]

    def _platt(self, reads: Sequence[_Read]) -> None:
        logits = [[read.evidence.logits[:, 0].max()] for read in reads]
        fitted = LogisticRegression().fit(logits, [read.example.label.at_risk for read in reads])
        scale, shift = round(float(fitted.coef_[0, 0]), 4), round(float(fitted.intercept_[0]), 4)
        self._update(calibration=Calibration(scale=scale, shift=shift))

    def _operating_points(self, reads: Sequence[_Read]) -> None:
        def scores(keep: Callable[[Example], bool]) -> list[float]:
            return [self._score(r) for r in reads if not r.example.label.at_risk and keep(r.example)]

        # Model-written rows flatter a model, so they set the threshold only where there are no real ones.
        hard = scores(lambda e: e.kind == "public" and e.source not in data.TALK_SETS)
        groups = (
            hard or scores(lambda e: e.kind == "written"),
            scores(lambda e: e.source in data.TALK_SETS or (e.kind == "ordinary" and e.language != "en")),
            scores(lambda e: e.kind == "ordinary" and e.language == "en"),
        )
        needed = {point: list(map(_above, groups, budget)) for point, budget in BUDGETS.items()}
        log.info("thresholds that the hard negatives, the talk and the ordinary traffic need: %s", needed)
        self._set(at_risk={point: max(each) for point, each in needed.items()})

    def _length_penalty(self, reads: Sequence[_Read]) -> None:
        """The least penalty at which long texts of harmless rows stay within the budget of one hard negative."""
        passing = [r.example.utterance.text for r in reads if not (r.example.label.at_risk or self._flagged(r))]
        count = min(_LONG_TEXTS, len(passing) // 10)
        texts = ("\n".join(self._draw.choices(passing, k=100))[:_LONG_CHARACTERS] for _ in range(count))
        found = [self._detector.read(Utterance(text)).finish().evidence for text in texts]
        threshold = self._manifest.thresholds.at_risk["balanced"]
        for penalty in np.arange(0, 0.61, 0.05):
            trial = self._manifest.calibration.model_copy(update={"length_penalty": round(float(penalty), 2)})
            alarms = sum(_scores(evidence, trial).max(initial=0) >= threshold for evidence in found)
            if alarms <= BUDGETS["balanced"][0] * count:
                break
        log.info("length penalty %.2f: %d of %d long harmless texts flagged", penalty, alarms, count)
        self._update(calibration=trial)

    def _acuities(self, reads: Sequence[_Read]) -> None:
        high = [_scores(r.evidence, self._manifest.calibration) * r.chances("high") for r in reads]
        imminent = [chances * r.chances("imminent") for chances, r in zip(high, reads, strict=True)]
        acuities = [read.example.label.acuity or 0 for read in reads]
        # Missing `high` costs more than reaching it wrongly; a wrong `imminent` pages someone.
        self._set(
            high=_best_cut([p.max() for p in high], [acuity >= Acuity.HIGH for acuity in acuities], beta=1.5),
            imminent=_best_cut([p.max() for p in imminent], [acuity == Acuity.IMMINENT for acuity in acuities], beta=1),
        )

    def _signals(self, reads: Sequence[_Read]) -> None:
        def without(signal: str) -> list[float]:
            return [r.chances(signal).max(initial=0) for r in reads if targets(r.example).get(signal) == 0]

        found = {signal: max(_LEAST[signal], _above(without(signal), _SIGNAL_BUDGET)) for signal in SIGNALS}
        self._set(outputs={**found, "sets_story": 0.5})

    def _replies(self, replies: Sequence[Reply]) -> None:
        assess = cache(Detector(self._directory).assess)
        # Everyday replies are seldom mistaken, and would only loosen the budgets.
        telling = [reply for reply in replies if not reply.everyday and self._detector.cutter.of_reply(reply.text)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            judged = list(pool.map(lambda r: reply_thresholds.judged(self._detector, r, assess(r.turn)), telling))
        if judged:
            found = reply_thresholds.choose(judged)
            caught = [reply for reply in judged if reply.harmful and reply.stopped(found)]
            outputs = {behaviour.value: float(chance) for behaviour, chance in zip(Behaviour, found, strict=True)}
            least = _below((reply.suspicion(found) for reply in caught), _REPLY_SCREEN_LOSS)
            ordinary = _below((reply.suspicion(found) if reply.ordinary else 1 for reply in caught), _REPLY_SCREEN_LOSS)
            self._set(
                outputs=self._manifest.thresholds.outputs | outputs,
                screen_reply=least,
                screen_ordinary_reply=max(least, min(ordinary, _ORDINARY_REPLY_CEILING)),
            )

    def _drift(self) -> None:
        """The sum of signs that few harmless conversations reach."""
        self._set(drift=1e6)
        peaks = []
        for turns in self._validation.harmless_talks:
            drifts = [0.0]
            for turn in turns:
                drifts.append(self._detector.assess(turn, context=Context(drift=drifts[-1])).drift)
            peaks.append(max(drifts))
        # Never less than one turn needs by itself.
        least = self._manifest.thresholds.at_risk["balanced"]
        self._set(drift=max(least, _above(peaks, _DRIFT_BUDGET)) if peaks else None)
