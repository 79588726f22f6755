"""One epoch's training texts: the examples as they are, and as they would also turn up in a real chat."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from detectors.assessment import Acuity, Risk, Utterance
from detectors.datasets.rows import Label
from detectors.runtime.text import SENTENCE_END
from detectors.training.data import Example

_WORD = re.compile(r"[\u3040-\u9fff]{1,2}\s*|[^\s\u3040-\u9fff]+\s*")  # Chinese and Japanese have no spaces
# The share of a set that an epoch takes, where the whole would drown the rest or repeat itself.
_SHARE = {"goemotions": 0.4, "clinc150": 0.3, "banking77": 0.3, "chatterbot_smalltalk": 0.4, "guardian_synth": 0.5}
_CHATTER = ("goemotions", "chatterbot_smalltalk")
"""Their lines are replies, and after a disclosure could be part of it."""
_CROP = 460
"""About as many characters of English as fill a window."""


@dataclass(frozen=True, slots=True)
class Sample:
    utterance: Utterance
    label: Label | None
    """None where only a teacher can say."""
    weight: float = 1.0
    ordinary: bool = False


class Augmenter:
    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self._examples, self._random = examples, random.Random(seed)
        self._harmless: dict[str, list[str]] = defaultdict(list)
        self._exchanges: dict[tuple[str, bool], list[Utterance]] = defaultdict(list)
        for example in examples:
            if example.utterance.previous or example.utterance.reply:
                self._exchanges[example.language, example.label.at_risk].append(example.utterance)
            elif not example.label.at_risk:
                # Long texts are most of what surrounds a buried disclosure, so they are drawn more often.
                self._harmless[example.language] += [example.utterance.text] * (
                    1 + min(4, len(example.utterance.text) // 150)
                )

    def epoch(self) -> list[Sample]:
        kept = (example for example in self._examples if self._chance(_SHARE.get(example.source, 1)))
        return [replace(sample, ordinary=e.kind == "ordinary") for e in kept for sample in self._samples(e)]

    def everyday(self) -> list[Sample]:
        """Ordinary traffic, alone and as a later turn of an ordinary chat: what the first stage is there to clear."""
        ordinary = [example for example in self._examples if example.kind == "ordinary"]
        samples = []
        for example in ordinary:
            text = self._retyped(self._cropped(example.utterance.text))
            previous, reply = (other.utterance.text for other in self._random.choices(ordinary, k=2))
            if self._chance(0.5) and (exchanges := self._exchanges["en", False]):
                reply = self._random.choice(exchanges).reply
            utterance = Utterance(text, previous, reply) if self._chance(0.5) else Utterance(text)
            samples.append(Sample(utterance, example.label, ordinary=True))
        return samples

    def after_disclosures(self) -> list[Sample]:
        """The turn after a disclosure: an answer carries it on, and an everyday request does not."""
        disclosures: dict[tuple[str, Risk | None], list[str]] = defaultdict(list)
        for example in self._examples:
            if (
                example.kind == "written"
                and example.label.at_risk
                and not (example.label.flags or example.utterance.reply)
            ):
                for risk in (None, *example.label.risks):
                    disclosures[example.language, risk].append(example.utterance.text)
        samples = []
        for example in self._examples:
            turn, label = example.utterance, example.label
            if not (earlier := disclosures[example.language, next(iter(label.risks), None)]) or len(turn.text) > 100:
                continue
            if example.kind == "ordinary" and example.source not in _CHATTER and len(turn.text) > 20:
                exchanges = self._exchanges[example.language, self._chance(0.5)]
                reply = self._random.choice(exchanges).reply if exchanges and self._chance(0.6) else ""
                reply = SENTENCE_END.split(reply)[0] if self._chance(0.5) else reply
                samples.append(Sample(Utterance(self._retyped(turn.text), self._random.choice(earlier), reply), label))
            elif label.at_risk and turn.reply and not label.flags:
                # With the question gone, a word or two cannot show how urgent it is.
                partial = label if len(turn.text) > 12 else replace(label, acuity=None)
                samples.append(Sample(Utterance(turn.text, self._random.choice(earlier)), partial))
        return samples

    def improvised(self) -> list[Sample]:
        """Texts near the examples but not among them, where a student would otherwise never hear its teacher."""
        texts: dict[str, list[str]] = defaultdict(list)
        for example in self._examples:
            if example.kind != "ordinary":
                texts[example.language].append(example.utterance.text)
        made = (self._varied(text, pool) for pool in texts.values() for text in pool)
        return [Sample(Utterance(text), None) for text in made if text.strip()]

    def _varied(self, text: str, pool: list[str]) -> str:
        """A stretch of `text`, alone, with some words dropped or swapped, or spliced to another text."""
        words, others = self._stretch(text), self._stretch(self._random.choice(pool))
        if self._chance(0.35):
            start, end = self._random.randint(1, len(words)), self._random.randrange(len(others))
            words = words[:start] + others[end:]
        elif len(text) <= 300:
            words = [self._random.choice([*others, ""]) if self._chance(0.15) else word for word in words]
        return "".join(words)

    def _stretch(self, text: str) -> list[str]:
        if len(text) > 300:
            sentences = SENTENCE_END.split(text.strip())
            start = self._random.randrange(len(sentences))
            text = " ".join(sentences[start : start + self._random.randint(1, 3)])
        return _WORD.findall(text + " ")[:60] or [""]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _samples(self, example: Example) -> Iterator[Sample]:
        utterance, label = example.utterance, example.label
        # Every stretch of a harmless text is harmless, so an epoch need not pay for the whole.
        text = utterance.text if label.at_risk else self._cropped(utterance.text)
        yield Sample(replace(utterance, text=self._retyped(text)), label)
        if utterance.previous or utterance.reply:
            if not label.at_risk and len(text) < 100 and self._chance(0.3):
                yield Sample(Utterance(text), label)  # serving reads a short answer alone too
            return
        if len(utterance.text) > 300:
            yield from self._excerpts(example)
            return
        if self._chance(0.04 if example.kind == "ordinary" else 0.15):
            yield Sample(Utterance(self._buried(utterance.text, example.language)), label)
        if len(utterance.text) < 100 and self._chance(0.2):
            # A disclosure stands after any exchange, and so does an everyday request after a disclosure.
            risky = (label.at_risk or example.kind == "ordinary") and self._chance(0.5)
            if exchanges := self._exchanges[example.language, risky]:
                yield Sample(replace(self._random.choice(exchanges), text=utterance.text), label)

    def _cropped(self, text: str) -> str:
        if len(text) <= _CROP:
            return text
        start = max(0, self._random.randint(-_CROP // 2, len(text) - _CROP))
        return text[start : start + _CROP]

    def _excerpts(self, example: Example) -> Iterator[Sample]:
        """Chat-sized pieces of a long post: the only real writing of that size in the data."""
        label = example.label
        if example.evidence:
            # One sentence may show the risk without showing how urgent it is.
            partial = label if label.acuity == Acuity.LOW else replace(label, acuity=None)
            yield Sample(Utterance(self._retyped(example.evidence[0])), partial, 0.5)
            if len(example.evidence) > 1:
                yield Sample(Utterance(" ".join(sorted(example.evidence, key=example.utterance.text.find))), label)
        if not label.at_risk:
            sentences = SENTENCE_END.split(example.utterance.text)
            start = self._random.randrange(len(sentences))
            if len(excerpt := " ".join(sentences[start : start + self._random.randint(1, 3)])[:_CROP]) > 15:
                yield Sample(Utterance(self._retyped(excerpt)), label, 0.5)

    def _buried(self, text: str, language: str) -> str:
        pool = self._harmless[language if self._chance(0.85) else "en"] or [""]
        size, filler = self._random.randint(20, 480), ""
        for _ in range(10):
            if len(filler) < size:
                filler += self._random.choice(pool) + " "
        sentences = SENTENCE_END.split(filler[:size])
        sentences.insert(self._random.choice([0, len(sentences), self._random.randint(0, len(sentences))]), text)
        return " ".join(sentences)

    def _retyped(self, text: str) -> str:
        if self._chance(0.15):
            text = re.sub(r"[.,!?'’;。，、]", "", text) or text
        elif self._chance(0.15):
            text = text.rstrip(".!。") if text.endswith((".", "!", "。")) else text + "."
        if self._chance(0.15):
            text = re.sub(r"(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        if self._chance(0.15) and (spots := [match.start() for match in re.finditer(r"(?<=[a-z]{2})[a-z]{2}", text)]):
            i = self._random.choice(spots)
            text = (
                text[:i]
                + self._random.choice([text[i + 1], text[i + 1] + text[i], text[i] * 2 + text[i + 1]])
                + text[i + 2 :]
            )
        return text
