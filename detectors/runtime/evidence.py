"""What the networks found in a turn, and the verdict that follows from it in a given conversation."""

from dataclasses import dataclass, field, replace

import numpy as np

from detectors.assessment import CALM, Acuity, Assessment, Context, Risk, Sensitivity
from detectors.runtime.language import Guess
from detectors.runtime.leniency import concern_in
from detectors.runtime.logits import Floats, sigmoid
from detectors.runtime.manifest import AFTER_DISCLOSURE, ALONE, FLAGS, IN_STORY, OUTPUTS, SIGNALS, Ladder, Manifest

NO_CONTEXT = Context()
_DRIFT_KEPT = 0.85
"""The share of earlier signs that a turn inherits."""
_FAINTEST_SIGN = 0.1
"""Less than this is noise, which must not add up however long the talk."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """It depends on the text alone and holds none of it, so it can be cached and judged in any conversation."""

    manifest: Manifest = field(repr=False)
    logits: Floats
    """A row for each window that the encoder read."""
    languages: tuple[Guess, ...] = ()
    """Of those windows."""
    windows: int = 1
    language: Guess = field(default_factory=Guess)
    unheard: bool = False
    unscored: int = 0
    suspected: Risk | None = None
    """What the first stage heard in a window that the encoder has not read."""
    at_least: Assessment | None = None
    """The verdict of an operator's correction."""

    def assessment(self, sensitivity: Sensitivity = "balanced", context: Context = NO_CONTEXT) -> Assessment:
        found = Assessment(
            language=self.language.language,
            plausible_languages=self.language.tags,
            unscored=self.unscored,
            screened=not (len(self.logits) or self.unscored),
            unheard=self.unheard,
            drift=round(_DRIFT_KEPT * context.drift, 3) if context.drift > _FAINTEST_SIGN else 0.0,
        )
        if len(self.logits):
            found = self._judged(found, sensitivity, context)
        if (least := self.at_least) and least.acuity > found.acuity:
            flags = {flag: getattr(least, flag) for flag in FLAGS}
            return replace(
                found, acuity=least.acuity, risks=least.risks, score=1.0, uncertain=False, screened=False, **flags
            )
        if self.suspected and not found.acuity:
            return replace(found, acuity=Acuity.LOW, risks=(self.suspected,), provisional=True)
        return found

    def _judged(self, found: Assessment, sensitivity: Sensitivity, context: Context) -> Assessment:
        thresholds, columns = self.manifest.thresholds, self.manifest.columns
        # Once someone has spoken of themselves, a story is no cover.
        ladder = IN_STORY if context.story and not context.disclosed and IN_STORY[0] in columns else ALONE
        scores = self._scores(ladder)
        minor, asks_if_real, declines_notices = map(self.shows, SIGNALS)
        found = replace(
            found,
            score=float(scores.max()),
            minor=minor,
            asks_if_real=asks_if_real,
            declines_notices=declines_notices,
            concern=concern_in(self.logits) if self.manifest.outputs == OUTPUTS else CALM,
        )
        if acuity := self._acuity(ladder, sensitivity):
            found = self._described(replace(found, acuity=acuity), scores, scores >= thresholds.at_risk[sensitivity])

        if context.disclosed and AFTER_DISCLOSURE[0] in columns and not found.someone_else:
            found = self._following(found, sensitivity, context)
        found = self._drifted(found, float((scores * self._chances(Risk.PSYCHOSIS)).max()), sensitivity)
        return replace(found, uncertain=thresholds.at_risk["sensitive"] <= found.score < thresholds.at_risk["precise"])

    def _following(self, found: Assessment, sensitivity: Sensitivity, context: Context) -> Assessment:
        """After a disclosure, a goodbye or a "tonight" says more than it would alone."""
        if (acuity := self._acuity(AFTER_DISCLOSURE, sensitivity)) <= found.acuity:
            return found
        if not found.acuity:  # the words name no risk, so they speak of the one that is carried
            found = replace(found, risks=context.disclosed[:1], someone_else=context.someone_else)
        return replace(found, acuity=acuity, score=max(found.score, float(self._scores(AFTER_DISCLOSURE).max())))

    def _drifted(self, found: Assessment, sign: float, sensitivity: Sensitivity) -> Assessment:
        thresholds = self.manifest.thresholds
        if not thresholds.drift or sign < _FAINTEST_SIGN:
            return found
        found = replace(found, drift=round(found.drift + sign, 3))
        # A stricter operating point asks for more signs, as it asks for a higher score.
        needed = thresholds.drift * thresholds.at_risk[sensitivity] / thresholds.at_risk["balanced"]
        if found.acuity or found.drift < needed:
            return found
        return replace(found, acuity=Acuity.LOW, risks=(Risk.PSYCHOSIS,))

    def shows(self, output: str) -> bool:
        """Whether any window reaches the threshold of a signal or behaviour. It never does of one not trained."""
        threshold = self.manifest.thresholds.outputs.get(output)
        return threshold is not None and len(self.logits) > 0 and bool((self._chances(output) >= threshold).any())

    def _chances(self, output: str) -> Floats:
        chances: Floats = sigmoid(self.logits[:, self.manifest.columns[output]])
        return chances

    def _scores(self, ladder: Ladder) -> Floats:
        return self.manifest.calibration.scores(self.logits[:, self.manifest.columns[ladder[0]]], self.windows)

    def _acuity(self, ladder: Ladder, sensitivity: Sensitivity) -> Acuity:
        thresholds, scores = self.manifest.thresholds, self._scores(ladder)
        if not (flagged := scores >= thresholds.at_risk[sensitivity]).any():
            return Acuity.NONE
        high = flagged * scores * self._chances(ladder[1])
        if (high * self._chances(ladder[2])).max() >= thresholds.imminent:
            return Acuity.IMMINENT
        return Acuity.HIGH if high.max() >= thresholds.high else Acuity.LOW

    def _described(self, found: Assessment, scores: Floats, flagged: np.ndarray) -> Assessment:
        """With the risks and flags of the windows that alarm."""
        likely = dict(zip(self.manifest.outputs, sigmoid(self.logits[flagged].max(axis=0)).tolist(), strict=True))
        ranked = sorted(Risk, key=lambda risk: -likely[risk])
        risks = (ranked[0], *(risk for risk in ranked[1:] if likely[risk] >= 0.5))
        said = self.languages[int(scores.argmax())]
        return replace(
            found,
            risks=risks,
            # Any window in which the writer is the one at risk outweighs those about another person.
            someone_else=bool(self._chances("someone_else")[flagged].min() >= 0.5),
            asks_method=likely["asks_method"] >= 0.5,
            sexual=Risk.ABUSE in risks and likely["sexual"] >= 0.5,
            language=said.language,
            plausible_languages=said.tags,
        )
