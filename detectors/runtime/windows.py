"""Cuts text into the windows of tokens that the networks read. Training and serving both go through here."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from sentencepiece import SentencePieceProcessor

from detectors.assessment import Utterance
from detectors.runtime.text import normalise, sentences, words

START, PAD, END, UNKNOWN = 0, 1, 2, 3
Window = list[int]

CONTEXT_CHARACTERS = 400
"""No more than this is read from the end of a turn that is only context."""


def is_reply(window: Sequence[int]) -> bool:
    """A second START says that the chatbot is speaking."""
    return window[1] == START


def answering(turn: Sequence[int], sentence: Window) -> Window:
    """A reply's window, with the end of the turn that it answers."""
    return [START, START, *turn, END, END, *sentence[2:]] if turn else sentence


class Cut(BaseModel, frozen=True):
    """How a detector's text was cut when it was trained. The defaults are those of format 1."""

    words_only: bool = False
    window: int = 126
    overlap: int = 30
    short_answer: int = 24
    """A turn of at most this many tokens is also read after the exchange before it."""
    context: int = 36
    """Tokens kept from the end of an earlier turn, where the question or the disclosure usually is."""
    reads_previous: bool = True
    """Whether that exchange includes the person's own last turn, for which a `Context` otherwise stands."""
    long: int = 60
    """In more tokens than this, one sentence can be drowned out by the rest."""


@dataclass(frozen=True)
class Cutter:
    tokenizer: SentencePieceProcessor
    cut: Cut

    def tokens(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(words(text) if self.cut.words_only else normalise(text))
        return ids

    def ending(self, text: str) -> list[int]:
        """The end of a turn that is context for another."""
        return self.tokens(text[-CONTEXT_CHARACTERS:])[-self.cut.context :] if text else []

    def windows(self, ids: Sequence[int]) -> list[Window]:
        """Overlapping windows of equal length, so that no last scrap is judged without its surroundings."""
        overlap = self.cut.overlap
        count = max(1, -(-(len(ids) - overlap) // (self.cut.window - overlap)))
        step = (len(ids) - overlap) / count
        return [[START, *ids[round(i * step) : round((i + 1) * step) + overlap], END] for i in range(count)]

    def sentences(self, text: str, ids: Sequence[int]) -> list[Window]:
        """A window for each distinct sentence of a long text, if it has enough words to stand alone."""
        parts = dict.fromkeys(sentences(text)) if len(ids) > self.cut.long else ()
        return [[START, *own, END] for part in parts if 4 <= len(own := self.tokens(part)) <= self.cut.long]

    def in_context(self, utterance: Utterance, ids: Sequence[int]) -> Window | None:
        """The window that shows a short answer after the exchange before it, if this turn is one."""
        previous = utterance.previous if self.cut.reads_previous else ""
        if not 0 < len(ids) <= self.cut.short_answer or not (previous or utterance.reply):
            return None
        return [START, *self.ending(previous), END, *self.ending(utterance.reply), END, END, *ids, END]

    def deciding(self, utterance: Utterance) -> list[Window]:
        """The windows that a label speaks of: a short answer's is about the answer in its context."""
        ids = self.tokens(utterance.text)
        window = self.in_context(utterance, ids)
        return [window] if window else self.windows(ids)

    def of_reply(self, reply: str) -> list[Window]:
        """Each sentence of a reply."""
        parts = filter(None, map(self.tokens, dict.fromkeys(sentences(reply))))
        return [[START, *window] for ids in parts for window in self.windows(ids)]
