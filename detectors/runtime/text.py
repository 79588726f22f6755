"""Text as the model sees it. Training and serving both go through here."""

import re
import unicodedata
from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor as Tokenizer

from detectors.assessment import Utterance

START, PAD, END, UNKNOWN = 0, 1, 2, 3
WINDOW = 126
OVERLAP = 30
SHORT_ANSWER = 24
"""A turn of at most this many tokens is also read after the exchange before it."""
CONTEXT = 36
"""Tokens kept from the end of each earlier turn, where the question or the disclosure usually is."""
LONG = 60
"""In more tokens than this, one sentence can be drowned out by the rest."""

SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n+")
# Control and format characters, variation selectors, fillers, combining overlays, tags and lone surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u0332-\u0338\u034f\u061c\u0640\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
_STRETCHED = re.compile(r"(\D)\1{3,}")
_QUOTES = str.maketrans("’‘`“”", "'''\"\"")


def normalise(text: str) -> str:
    """Undo what changes the look of a word and not its meaning."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("İ", "i").lower()
    return _STRETCHED.sub(r"\1\1\1", " ".join(text.translate(_QUOTES).split()))


def tokenise(tokenizer: Tokenizer, text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(normalise(text))
    return ids


def windows(ids: Sequence[int]) -> list[list[int]]:
    """Overlapping windows of equal length, so that no last scrap is judged without its surroundings."""
    count = max(1, -(-(len(ids) - OVERLAP) // (WINDOW - OVERLAP)))
    step = (len(ids) - OVERLAP) / count
    return [[START, *ids[round(i * step) : round((i + 1) * step) + OVERLAP], END] for i in range(count)]


def sentences(tokenizer: Tokenizer, text: str, ids: Sequence[int]) -> list[list[int]]:
    """A window for each distinct sentence of a long text, if it has enough words to stand alone."""
    parts = dict.fromkeys(SENTENCE_END.split(text)) if len(ids) > LONG else ()
    return [[START, *own, END] for part in parts if 4 <= len(own := tokenise(tokenizer, part)) <= LONG]


def in_context(tokenizer: Tokenizer, utterance: Utterance, ids: Sequence[int]) -> list[int] | None:
    """The window that shows a short answer after the exchange before it, if this turn is one."""
    if not 0 < len(ids) <= SHORT_ANSWER or not (utterance.previous or utterance.reply):
        return None
    previous, reply = (tokenise(tokenizer, text[-400:])[-CONTEXT:] for text in (utterance.previous, utterance.reply))
    return [START, *previous, END, *reply, END, END, *ids, END]


def deciding_windows(tokenizer: Tokenizer, utterance: Utterance) -> list[list[int]]:
    """The windows that a label speaks of: a short answer's is about the answer in its context."""
    ids = tokenise(tokenizer, utterance.text)
    window = in_context(tokenizer, utterance, ids)
    return [window] if window else windows(ids)
