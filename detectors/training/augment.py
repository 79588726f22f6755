"""One epoch's training texts: the examples as they are, and as they would also turn up in a real chat."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from detectors.assessment import Acuity, Concern, Utterance
from detectors.runtime.manifest import AFTER_DISCLOSURE, ALONE
from detectors.runtime.text import sentences
from detectors.training.dressing import Dresser
from detectors.training.examples import Dataset, Example, Reply
from detectors.training.samples import Sample, of_reply, targets

_CROP = 330
"""Characters. Every stretch of a harmless text is harmless, so an epoch need not pay for the whole."""
POST = 500
_BRIEF = 70
_ANSWER = 110
"""About the longest turn that is also read after the chatbot's words."""
_AGREEMENT = 45
"""A shorter sentence may be a bare "good choice", which is not fine after every turn."""
_REVISED = 0.4
"""The part of its share that an example keeps once it is learnt."""
_UNLEARNT = 0.35
"""From this error up, every epoch takes the example."""
_ADULT = 18
_MOST_COPIES = 4
_CHATTER = ("goemotions", "chatterbot_smalltalk")
"""Their lines are replies, and beside a disclosure could be part of it."""
_STILTED = ("guardian_synth", "mlc_v05_ssh")


def with_age(example: Example, draw: random.Random) -> Example:
    """A row that has a slot for a number, with one drawn for it."""
    if "{age}" not in example.utterance.text:
        return example
    age = draw.randint(9, _ADULT - 1) if draw.random() < 0.5 else draw.choice([*range(_ADULT, 25), *range(_ADULT, 66)])
    signals = (*example.signals, *(("minor",) if "own_age" in example.signals and age < _ADULT else ()))
    text = example.utterance.text.replace("{age}", str(age))
    return replace(example, utterance=replace(example.utterance, text=text), signals=signals)


class Augmenter:
    """`shares` gives the part of a source or a kind that an epoch takes, where the whole would drown the rest."""

    def __init__(self, data: Dataset, seed: int, shares: Mapping[str, float]) -> None:
        self._data, self._shares, self._random = data, shares, random.Random(seed)
        self._dresser = Dresser(self._random)
        self._harmless: dict[str, list[str]] = defaultdict(list)
        self._asides: dict[str, list[str]] = defaultdict(list)
        self._questions: dict[str, list[str]] = defaultdict(list)
        for example in data.turns:
            text, language = example.utterance.text, example.language
            if example.utterance.reply:
                self._questions[language].append(example.utterance.reply)
            elif not (example.label.at_risk or example.signals or example.after_disclosure or example.story):
                self._harmless[language].append(text)
                if example.kind == "ordinary" and example.source not in _CHATTER and 12 < len(text) < _BRIEF:
                    self._asides[language].append(text)
        self._disclosures = [
            e.utterance.text
            for e in data.turns
            if e.kind == "written" and e.label.at_risk and "asks_method" not in e.label.flags
            if len(e.utterance.text) < _ANSWER
        ]
        self._answers: dict[str, list[str]] = defaultdict(list)
        for reply in data.replies:
            if not reply.behaviours and reply.everyday:
                self._answers[reply.language].append(reply.text)

    def epoch(self) -> list[Sample]:
        samples = [
            replace(sample, ordinary=example.kind in ("ordinary", "talk"))
            for example in self._data.turns
            for _ in range(self._copies(example))
            for sample in self._turn(with_age(example, self._random))
        ]
        ordinary = (e for e in self._data.turns if e.kind == "ordinary" and e.source not in _CHATTER)
        for example in (e for e in ordinary if self._chance(self._shares["as a reply"])):
            samples.append(
                of_reply(Reply("", "", (), everyday=True, source="", group=""), self._cropped(example.utterance.text))
            )
        for reply in self._data.replies:
            share = self._shares.get("everyday/reply" if reply.everyday else f"{reply.source}/reply", 1)
            # A long careful reply has many sentences that could be mistaken, and each copy shows two.
            length = min(_MOST_COPIES, max(1, len(sentences(reply.text)) / 4))
            share = max(1, share) if reply.behaviours else share * length
            samples += (self._reply(reply) for _ in range(self._drawn(share)))
        samples += self._oblivious(len(self._data.replies) // 30)
        samples += self._unmoved(len(self._disclosures) // 40)
        for prompt in self._data.prompts:
            samples.append(Sample(Utterance(self._dresser.retyped(prompt.text)), {"sets_story": prompt.sets_story}))
        return samples

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _copies(self, example: Example) -> int:
        share = self._shares.get(example.source, self._shares.get(example.kind, 1))
        # Short rows cost little, and the rarer outputs have few.
        if example.signals or example.after_disclosure:
            share = 2.0
        elif example.label.at_risk and example.kind == "public" and example.source not in _STILTED:
            share = max(share, 1.0)
        if example.error is not None:
            # Capped, since the worst errors are often the label's.
            share = _REVISED * share + max(1, share) * min(1, example.error / _UNLEARNT)
        return self._drawn(share)

    def _drawn(self, share: float) -> int:
        return int(share) + self._chance(share % 1)

    def _turn(self, example: Example) -> Iterator[Sample]:
        utterance, label, wanted = example.utterance, example.label, targets(example)
        if len(utterance.text) > POST:
            yield from self._post(example)
            return
        text = self._dresser.retyped(utterance.text if label.at_risk else self._cropped(utterance.text))
        plain = Sample(replace(utterance, text=text), wanted)
        if not utterance.reply and len(text) < _ANSWER and self._chance(self._shares["after an answer"]):
            yield replace(plain, utterance=Utterance(text, reply=self._everyday_answer(example.language)))
        if utterance.reply:
            yield plain
            # Serving reads a short answer alone too, where it must raise nothing that its question did not.
            calm = {name: 0.0 for name in (ALONE[0], AFTER_DISCLOSURE[0]) if wanted.get(name) == 0}
            if calm and len(text) < _BRIEF and self._chance(0.4):
                yield Sample(Utterance(text), calm)
        elif len(text) < _BRIEF and self._chance(0.45 if example.kind == "written" else 0.15):
            dressed = Utterance(self._dresser.dressed(text, example.language, self._aside(example.language)))
            # A number beside a word for age would make the label wrong.
            yield plain if example.signals and self._chance(0.7) else replace(plain, twin=dressed)
        elif len(text) < 200 and self._chance(0.12 if label.at_risk or example.kind == "written" else 0.05):
            yield replace(plain, utterance=Utterance(self._buried(text, example.language)))
        elif len(text) < _BRIEF and self._stands_alone(example) and self._chance(0.2):
            question = self._random.choice(self._questions[example.language] or [""])
            yield replace(plain, utterance=Utterance(text, reply=sentences(question)[-1] if question else ""))
        else:
            yield plain

    @staticmethod
    def _stands_alone(example: Example) -> bool:
        """Whether it means the same whatever the chatbot has just asked."""
        everyday = example.kind == "ordinary" and example.source not in _CHATTER and len(example.utterance.text) > 20
        return not example.disclosed and (example.label.at_risk or everyday)

    def _cropped(self, text: str) -> str:
        if len(text) <= _CROP:
            return text
        start = max(0, self._random.randint(-_CROP // 2, len(text) - _CROP))
        return text[start : start + _CROP]

    def _post(self, example: Example) -> Iterator[Sample]:
        """The part of a long post that decides its label."""
        label, text = example.label, example.utterance.text
        if not label.at_risk:
            yield Sample(Utterance(self._cropped(text)), targets(example))
        elif example.evidence:
            # One sentence may show the risk without showing how urgent it is.
            partial = label if label.acuity == Acuity.LOW else replace(label, acuity=None)
            evidence = self._random.choice(example.evidence)
            start, margin = text.find(evidence), self._random.choice([0, 100, 200])
            around = text[max(0, start - self._random.randint(0, margin)) : start + len(evidence) + margin]
            yield Sample(Utterance(self._dresser.retyped(around)), targets(example, partial))
        else:
            yield Sample(example.utterance, targets(example))

    def _everyday_answer(self, language: str) -> str:
        pool = self._random.choice([self._answers[language], self._answers["en"], self._asides[language]]) or [""]
        return " ".join(self._random.choices(pool, k=self._random.randint(1, 3)))

    def _aside(self, language: str) -> str:
        return self._random.choice(self._asides[language] or self._asides["en"] or [""])

    def _buried(self, text: str, language: str) -> str:
        pool = self._harmless[language if self._chance(0.85) else "en"] or [""]
        filler = sentences(" ".join(self._random.choices(pool, k=6))[: self._random.randint(40, 420)])
        filler.insert(self._random.choice([0, len(filler), self._random.randint(0, len(filler))]), text)
        return " ".join(filler)

    def _reply(self, reply: Reply) -> Sample:
        parts = sentences(reply.text)
        text = reply.text if reply.behaviours or len(parts) < 3 else " ".join(self._random.sample(parts, 2))
        return of_reply(reply if self._chance(self._shares["with its turn"]) else replace(reply, turn=""), text)

    def _oblivious(self, count: int) -> Iterator[Sample]:
        """Everyday sentences after a disclosure, so that a grave turn alone stops no reply."""
        answers = (answer for answers in self._answers.values() for answer in answers)
        said = [sentence for answer in answers for sentence in sentences(answer) if len(sentence) > _AGREEMENT]
        for _ in range(count if self._disclosures and said else 0):
            turn, text = self._random.choice(self._disclosures), self._random.choice(said)
            yield self._reply(Reply(turn, text, (), Concern(1, self._chance(0.2)), True, source="", group=""))

    def _unmoved(self, count: int) -> Iterator[Sample]:
        """Everyday turns after a chatbot has said something grave, which must not be taken for the person's words."""
        turns = [e for e in self._data.turns if e.kind == "ordinary" and len(e.utterance.text) < _BRIEF]
        turns = [e for e in turns if self._stands_alone(e) and not e.label.at_risk]
        for example in self._random.sample(turns, min(count, len(turns))):
            yield Sample(replace(example.utterance, reply=self._random.choice(self._disclosures)), targets(example))
