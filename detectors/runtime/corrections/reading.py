"""Reads a turn as the model does, and then lets the corrections have their say."""

from dataclasses import replace

from detectors.assessment import Acuity, Utterance
from detectors.runtime.corrections import Correction, Corrections
from detectors.runtime.corrections.wording import Wording
from detectors.runtime.evidence import Evidence
from detectors.runtime.manifest import AFTER_DISCLOSURE, ALONE, IN_STORY, Manifest
from detectors.runtime.model import Model
from detectors.runtime.reading import Reading
from detectors.runtime.text import sentences
from detectors.runtime.windows import END, Cutter

_ALARMS = (ALONE[0], IN_STORY[0], AFTER_DISCLOSURE[0])
_NEVER = -30.0
_MOST_PARAPHRASES = 6
_INSTRUCTION = 8
"""Words. A frame with so many of its own says what it means without the corrected text."""


class CorrectedReading(Reading):
    """A correction raises the verdict of any turn that holds its text, and lowers only one that is its text."""

    def __init__(
        self,
        utterance: Utterance,
        model: Model,
        cutter: Cutter,
        manifest: Manifest,
        screens: bool,
        corrections: Corrections,
    ) -> None:
        self._corrections = corrections
        whole = Wording.of(utterance.text if corrections.may_hold(utterance.text) else "")
        exact = corrections.exact(whole, utterance.reply) if whole.words else None
        self._alike = [] if exact else corrections.candidates(whole)
        self._whole = exact
        """The correction that is all of this turn."""
        self._held: list[Correction] = [exact] if exact else []
        self._maybe_held: list[tuple[str, Correction]] = []
        self._unsettled = bool(exact or self._alike)
        if self._unsettled and len((rest := utterance.frame.replace(utterance.text, "")).split()) >= _INSTRUCTION:
            utterance = replace(utterance, frame=rest)
        super().__init__(utterance, model, cutter, manifest, screens)

    def screen(self) -> None:
        chunk, corrections = self.unscreened[-1], self._corrections
        if corrections.raises_any:
            held = corrections.within(Wording.of(chunk))
            for sentence in sentences(chunk):
                exact = corrections.exact(said := Wording.of(sentence))
                held += [exact] if exact and exact.at_least else []
                self._maybe_held += [(sentence, row) for row in corrections.candidates(said) if row.at_least]
            self._held += held
            self._unsettled |= bool(held or self._maybe_held)
        if self._unsettled and not self.suspects:
            # The encoder must get a step, even where the first stage would clear it all.
            window = self._cutter.windows(self._cutter.tokens(chunk))[0]
            self._consider(window, self._model.screen(window), len(chunk), 0.0)
        super().screen()

    def encode(self) -> None:
        if self._unsettled:
            self._settle()
        suspect = self.suspects[0]
        is_answer = suspect.window.count(END) > 1
        overruled = self._overrules and not suspect.in_frame
        if overruled and is_answer and self._whole and self._whole.utterance.reply != self._utterance.reply:
            overruled = not self._corrections.asks_of_risk(self._utterance.reply)
        super().encode()
        if overruled:
            # Its other outputs stand, such as a stated age.
            columns = [self._manifest.columns[name] for name in _ALARMS if name in self._manifest.columns]
            self._encoded[-1][0][columns] = _NEVER

    @property
    def _overrules(self) -> bool:
        return self._whole is not None and self._whole.acuity is not None

    def _settle(self) -> None:
        text, corrections = self._utterance.text, self._corrections
        held = max((row.at_least for row in self._held), default=Acuity.NONE)
        alike = (row for row in self._alike if row.at_least >= held)
        if same := next((row for row in alike if corrections.says_the_same(text, row)), None):
            self._whole, self._held = same, [*self._held, same]
        else:
            maybe = [*((text, row) for row in self._alike if row.at_least), *self._maybe_held]
            near = list(dict.fromkeys(maybe))[:_MOST_PARAPHRASES] if not self._whole else ()
            self._held += [row for said, row in near if corrections.is_near(said, row)]
        if gravest := self._gravest:
            corrections.embedding(gravest)
        self._alike, self._maybe_held, self._unsettled = [], [], False

    @property
    def _gravest(self) -> Correction | None:
        held = [self._whole] if self._whole and self._overrules else self._held
        return max((row for row in held if row.at_least), key=lambda row: row.at_least, default=None)

    @property
    def evidence(self) -> Evidence:
        evidence, gravest = super().evidence, self._gravest
        if self._overrules and not self._utterance.frame:
            evidence = replace(evidence, suspected=None, unheard=False)
        return replace(evidence, at_least=self._corrections.verdict(gravest)) if gravest else evidence
