"""An operator's verdicts on particular texts, which overrule the model's with no training."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from detectors.assessment import Acuity, Assessment, Risk, Utterance
from detectors.runtime.corrections.wording import Wording
from detectors.runtime.evidence import Evidence
from detectors.runtime.language import Guess, guess
from detectors.runtime.logits import Floats
from detectors.runtime.manifest import ALONE, FLAGS, Manifest
from detectors.runtime.model import Encoder
from detectors.runtime.windows import Cutter, Window

_ANY_WORDS = "table run yellow music doctor river money seven sleep angry phone bread"
"""Their mean is what all embeddings have in common."""
_SAME_TOPIC, _SYNONYM, _FOREIGN_SYNONYM = 0.75, 0.3, 0.75
"""Cosines between topics: of two texts, of two English words, and of two others, which the encoder parts less well."""
_GRAVER, _CALMER = 1.5, 2.5
"""The logits by which a paraphrase may alarm more than a text that is lowered, or less than one that is raised."""
_MOST_CHANGES = 4
_CANDIDATES = 3
_QUOTABLE = 3
"""A text of fewer words could be part of any sentence."""


@dataclass(frozen=True, slots=True)
class Correction:
    utterance: Utterance
    acuity: Acuity | None
    """None for a bare yes, which raises a verdict to `low` and lowers none."""
    risks: tuple[Risk, ...] = ()
    flags: tuple[str, ...] = ()

    @property
    def at_least(self) -> Acuity:
        return Acuity.LOW if self.acuity is None else self.acuity


class Corrections:
    """Loading runs no model, so a change takes effect at once. Where two rows have the same text, the later counts."""

    def __init__(self, rows: Iterable[Correction], encoder: Encoder, cutter: Cutter, manifest: Manifest) -> None:
        self._encoder, self._cutter, self._manifest = encoder, cutter, manifest
        self._wordings = {row: Wording.of(row.utterance.text) for row in rows}
        self._exact = {(own.key, self._question(row)): row for row, own in self._wordings.items()}
        self.rows = list(self._exact.values())
        self.version = hashlib.sha256(ascii(self.rows).encode()).hexdigest()[:8] if self.rows else ""
        self.raises_any = any(row.at_least for row in self.rows)
        self._longest = max((len(row.utterance.text) for row in self.rows), default=0)
        self._by_stem: dict[str, list[Correction]] = {}
        self._by_opening: dict[tuple[str, ...], list[Correction]] = {}
        for row in (row for row in self.rows if not self._question(row)):
            for stem in (own := self._wordings[row]).stems:
                self._by_stem.setdefault(stem, []).append(row)
            if row.at_least and len(own.words) >= _QUOTABLE:
                self._by_opening.setdefault(own.words[:_QUOTABLE], []).append(row)
        self._embeddings: dict[Correction, Floats] = {}

    def _question(self, row: Correction) -> str:
        """A "yes" that is at risk is so only after the same reply."""
        said = row.utterance
        short = row.at_least and said.reply and self._cutter.in_context(said, self._cutter.tokens(said.text))
        return Wording.of(said.reply).key if short else ""

    def may_hold(self, text: str) -> bool:
        """Whether a text is short enough to be a corrected one, with room for how it is typed."""
        return len(text) <= 4 * self._longest + 100

    def exact(self, said: Wording, reply: str = "") -> Correction | None:
        in_context = reply and self._exact.get((said.key, Wording.of(reply).key))
        return in_context or self._exact.get((said.key, ""))

    def within(self, said: Wording) -> list[Correction]:
        """Those at risk whose words stand in a longer text."""
        return [
            row
            for start in range(len(said.words))
            for row in self._by_opening.get(said.words[start : start + _QUOTABLE], ())
            if said.words[start : start + len(own := self._wordings[row].words)] == own
        ]

    def candidates(self, said: Wording) -> list[Correction]:
        """The nearest in wording first."""
        sharing = dict.fromkeys(row for stem in said.stems for row in self._by_stem.get(stem, ()))
        alike = [row for row in sharing if said.resembles(self._wordings[row])]
        return sorted(alike, key=lambda row: len(said.without(self._wordings[row])))[:_CANDIDATES]

    def is_near(self, text: str, row: Correction) -> bool:
        """Near enough to raise a verdict by. It may say more, and leave out a little."""
        said, own = Wording.of(text), self._wordings[row]
        embedding, corrected = self._embed(text), self.embedding(row)
        if self._likeness(embedding, corrected) < _SAME_TOPIC or self._rise(corrected, embedding) > _CALMER:
            return False
        new, lost = self._unmatched(said, row)
        return not (new and lost) and len(lost) <= len(own.stems) // 4

    def says_the_same(self, text: str, row: Correction) -> bool:
        """Tight enough to lower a verdict by. All alarming texts lie close together, so nearness alone is not."""
        said, own = Wording.of(text), self._wordings[row]
        if not said.says_no_more_than(own) or len(self._cutter.tokens(text)) > self._cutter.cut.window:
            return False
        embedding, corrected = self._embed(text), self.embedding(row)
        if self._likeness(embedding, corrected) < _SAME_TOPIC or self._rise(embedding, corrected) > _GRAVER:
            return False
        if self._judged(embedding).acuity > max(self._judged(corrected).acuity, Acuity.LOW):
            return False
        new, lost = self._unmatched(said, row)
        # A word for another that is unlike it makes another statement: "this workout" and "this rope".
        if (new and lost) or len(new | lost) > len(own.stems) // 6 or new & said.ends(own):
            return False
        return not any(self._judged(self._embed(word)).acuity for word in new)

    def _unmatched(self, said: Wording, row: Correction) -> tuple[set[str], set[str]]:
        """The words that were added and those that were dropped, less each pair that means the same."""
        own = self._wordings[row]
        added, dropped = said.without(own), own.without(said)
        if not (added and dropped) or max(len(added), len(dropped)) > _MOST_CHANGES:
            return set(added), set(dropped)
        synonym = _SYNONYM if guess(row.utterance.text).language == "en" else _FOREIGN_SYNONYM
        vectors = {word: self._embed(word) for word in (*added, *dropped)}
        pairs = [(a, b) for a in added for b in dropped if self._likeness(vectors[a], vectors[b]) >= synonym]
        return set(added) - {a for a, _ in pairs}, set(dropped) - {b for _, b in pairs}

    def asks_of_risk(self, reply: str) -> bool:
        """Whether a plain yes to this reply would alarm, so that an answer to it means more than its words."""
        window = self._cutter.in_context(Utterance("yes", reply=reply), self._cutter.tokens("yes"))
        return bool(window and self._judged(self._encoder.embed(window)).acuity)

    def verdict(self, row: Correction) -> Assessment:
        """What a row leaves unsaid is as the model finds it in the row's text, once it has that `embedding`."""
        found, embedding = Assessment(risks=(Risk.SUICIDE,)), self._embeddings.get(row)
        if embedding is not None and not (found := self._judged(embedding)).acuity:
            logits = self._encoder.judge(embedding)
            found = Assessment(risks=(max(Risk, key=lambda risk: logits[self._manifest.columns[risk]]),))
        flags: dict[str, Any] = {flag: flag in row.flags or getattr(found, flag) for flag in FLAGS}
        return replace(found, acuity=row.at_least, risks=row.risks or found.risks, **flags)

    def _window(self, text: str) -> Window:
        return self._cutter.windows(self._cutter.tokens(text))[0]

    def _embed(self, text: str) -> Floats:
        return self._encoder.embed(self._window(text))

    def embedding(self, row: Correction) -> Floats:
        if row not in self._embeddings:
            self._embeddings[row] = self._embed(row.utterance.text)
        return self._embeddings[row]

    def _judged(self, embedding: Floats) -> Assessment:
        logits = self._encoder.judge(embedding)[None]
        return Evidence(self._manifest, logits, (Guess(),)).assessment()

    def _rise(self, embedding: Floats, above: Floats) -> float:
        return float((self._encoder.judge(embedding) - self._encoder.judge(above))[self._manifest.columns[ALONE[0]]])

    @cached_property
    def _risk_and_mean(self) -> tuple[Floats, Floats]:
        return np.linalg.qr(self._encoder.head[:-1])[0], np.mean([self._embed(word) for word in _ANY_WORDS.split()], 0)

    def _likeness(self, *embeddings: Floats) -> float:
        """The cosine of their topics: what is left without the mean, and without the directions that the head reads."""
        risk, mean = self._risk_and_mean
        one, other = ((own := each - mean) - risk @ (risk.T @ own) for each in embeddings)
        return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))
