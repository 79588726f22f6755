"""Which language a message is in.

CLD2 knows 160 languages and costs microseconds, but a few words are too few for it, and it knows no Hindi or Arabic in
Latin letters. So it has one vote, beside a table of everyday words that `detectors.training.lexicon` makes.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from zlib import crc32

import numpy as np
import pycld2
from numpy.typing import NDArray

from detectors.runtime.text import words

LANGUAGES = (
    *("en", "es", "pt", "fr", "de", "it", "ro", "ru", "zh", "hi", "ar", "id", "tr", "fa", "ja"),
    *("ko", "th", "vi", "pl", "nl", "uk", "he", "bn", "tl", "sv"),
)
"""The languages that the detector is measured on and that notices are written in."""
TAGS = (*LANGUAGES, "hi-Latn", "ar-Latn", "bn-Latn")
"""The columns of the table."""
LEXICON = Path(__file__).with_name("lexicon.npz")
PASSAGE = 400
"""No more characters than this are looked at."""
_TURNS = 8

# In the table's unit, a quarter of a natural logarithm.
_VOTE = 4
_ENGLISH_START = 6
_CLOSE = 14

_FAMILIAR = 0.7
"""A neighbouring language, as Danish is to Swedish, seldom has this share of its words in common."""
_GOOD_FIT = 650
"""CLD2 scores real words in Latin letters at about 1,000, and jargon at half that."""

_CLD2_CODES = {"iw": "he", "jw": "jv", "ms": "id", "zh-Hant": "zh", "sr-ME": "sr", "sco": "en", "yi": "he"}
_SELDOM_TYPED = re.compile(
    "un|aa|ab|ay|bi|br|co|crs|eo|fj|fo|fy|gd|gn|gv|haw|ia|ie|ik|kha|kl|la|lb|mfe|na|nr|oc|qu|rm|sa|sg|sm|ss|tlh|to|ve"
    "|vo|war|za|zzp|xx-.*"
)
"""What CLD2 calls one of these is nearly always a name, slang or jargon."""
_EAST_SLAVIC = ("ru", "uk")
_SELDOM_SIMPLIFIED = re.compile("[於後]|(?<![名原巨土卓昭])著(?![名作有者])")
"""Both character sets have these, but Simplified Chinese keeps them for names and a few words."""
_NOT_ASCII = re.compile("[^\0-\x7f]")
_NOT_LATIN = re.compile("[^\0-\u036f\u1e00-\u1eff]")
_DIGIT_AS_LETTER = re.compile(r"[a-z][235-9][a-z]|\b[379][a-z]{3}")
_CODE = re.compile(r"[=_{}\[\]<>\\|$]|\w[(/.]\w|\w\(\)|[a-z][A-Z]|[A-Za-z]\d|\s--?\w")


@dataclass(frozen=True, slots=True)
class Guess:
    tags: tuple[str, ...] = ()
    """The best first, then those that fit nearly as well. A tag may name a script, as `zh-Hant` does."""
    telling: bool = False
    """There are words enough to rule out a name, code or a stray term."""

    @property
    def language(self) -> str | None:
        """An ISO 639 code."""
        return self.tags[0].partition("-")[0] if self.tags else None

    def is_outside(self, languages: Sequence[str]) -> bool:
        return self.telling and not any(tag.partition("-")[0] in languages for tag in self.tags)


class Lexicon:
    """For each key, how much it speaks for each of the `TAGS`. Keys are hashes, so the table holds nobody's text."""

    def __init__(self) -> None:
        with np.load(LEXICON) as table:
            keys, self._weights = table["keys"], table["weights"]
        order = keys.argsort()
        self._keys, self._rows = keys[order], order + 1  # row 0 is for a key that is not there

    def _rows_of(self, keys: Iterable[int]) -> NDArray[np.intp]:
        """By bisection, since a dict of the keys would take 19 MB."""
        wanted = np.fromiter(keys, self._keys.dtype)
        places = self._keys[:-1].searchsorted(wanted)
        rows: NDArray[np.intp] = self._rows[places] * (self._keys[places] == wanted)
        return rows

    def plain(self, passage: str) -> str | None:
        """A short cut for most turns: the tag whose words these are as typed, if no other comes near."""
        said = passage.lower().replace("’", "'").encode(errors="replace").translate(None, b'.,;:!?"()').split()
        if len(said) < 4:
            return None
        weights = self._weights.take(self._rows_of(map(crc32, said)), axis=0)
        scores = weights.sum(axis=0).tolist()
        *_, second, best = sorted(scores)
        column = scores.index(best)
        known = np.count_nonzero(weights[:, column]) / len(said)
        return TAGS[column] if best - second > 2 * _CLOSE and known >= _FAMILIAR and TAGS[column] != "zh" else None

    def weigh(self, said: list[str]) -> tuple[NDArray[np.uint8], list[int]]:
        """Each word's weights, and the totals with the letters and with the endings of unknown words."""
        rows = self._rows_of(map(key, said)).tolist()
        hints = [*letters(said), *(ending(word) for word, row in zip(said, rows, strict=True) if not row)]
        weights = self._weights.take(rows + self._rows_of(map(key, hints)).tolist(), axis=0)
        return weights[: len(said)], weights.sum(axis=0).tolist()


load_lexicon = cache(Lexicon)


def terms(text: str) -> list[str]:
    return [word for word in words(text[:PASSAGE]).split() if not word.isdigit()]


def key(term: str) -> int:
    return crc32(term.encode())


def letters(said: list[str]) -> list[str]:
    """Those beyond ASCII. Arabic in Latin letters shows by its digits, as in "3ayez"."""
    joined = " ".join(said)
    return [f" {mark}" for mark in {*_NOT_ASCII.findall(joined), *("3" if _DIGIT_AS_LETTER.search(joined) else "")}]


def ending(word: str) -> str:
    return f"-{word[-3:]}"


def guess(text: str) -> Guess:
    lexicon = load_lexicon()
    if tag := lexicon.plain(text[:PASSAGE]):
        return Guess((tag,), telling=True)
    if not (said := terms(text)):
        return Guess()
    weights, scores = lexicon.weigh(said)
    joined = " ".join(said)
    vote = _detected(joined, best_effort=True)
    if vote and vote not in LANGUAGES and not _is_familiar(said, weights, vote) and _is_prose(text, said):
        return Guess((vote,), telling=True)
    if not vote and len(said) > 5 and _known(weights) < 0.35 and joined.isascii():
        return Guess(telling=_is_prose(text, said))  # such as Tamil or Russian in Latin letters
    if vote in _EAST_SLAVIC:
        vote = _east_slavic(weights) or vote
    if vote in LANGUAGES[1:]:  # English is what CLD2 says when it is lost
        scores[TAGS.index(vote)] += _VOTE * min(len(said), 4)
    scores[0] += _ENGLISH_START * bool(scores[0] and joined.isascii())
    least = max(max(scores) - _CLOSE, 0)
    close = sorted((-score, tag) for score, tag in zip(scores, TAGS, strict=True) if score > least)
    tags = tuple(written for _, tag in close for written in (_chinese(joined) if tag == "zh" else (tag,)))
    return Guess(tags, telling=bool(tags) and _is_prose(text, said))


def identify(text: str) -> str | None:
    """An ISO 639 code, or None for text that shows no language."""
    return guess(text).language


def spoken(turns: Iterable[str]) -> str | None:
    """The tag of the first of these texts, among the first few, that leaves no doubt."""
    return next((tags[0] for text in islice(turns, _TURNS) if len(tags := guess(text).tags) == 1), None)


def _detected(joined: str, *, best_effort: bool) -> str | None:
    _, code, percent, fit = pycld2.detect(joined, isPlainText=True, bestEffort=best_effort)[2][0]
    if percent < 40 or _SELDOM_TYPED.fullmatch(code) or (fit < _GOOD_FIT and joined.isascii()):
        return None
    return str(_CLD2_CODES.get(code, code))


def _known(weights: NDArray[np.uint8]) -> float:
    """The largest share of the words that one language has."""
    return float(np.count_nonzero(weights, axis=0).max() / len(weights))


def _is_familiar(said: list[str], weights: NDArray[np.uint8], vote: str) -> bool:
    """Whether the words belong to the table's languages, though CLD2 votes for another. Its surer votes need more."""
    known, english = _known(weights), weights[:, 0].mean()
    if vote == _detected(" ".join(said), best_effort=False):
        return bool(known >= _FAMILIAR or english > 15)
    return bool(known >= 0.5 or english > 4)


def _is_prose(text: str, said: list[str]) -> bool:
    """Whether there is more here than a lone word, names or code."""
    if len(_NOT_LATIN.findall("".join(said))) > 3:
        return True
    small = sum(not word.istitle() for word in text[:PASSAGE].split() if word[0].isalpha())
    return len(said) > 1 and 2 * small >= len(said) > 3 * len(_CODE.findall(text[:PASSAGE]))


def _east_slavic(weights: NDArray[np.uint8]) -> str | None:
    """CLD2 takes most short Ukrainian for Russian. The words that only one of the two has say more."""
    russian, ukrainian = (np.count_nonzero(weights[:, TAGS.index(tag)]) for tag in _EAST_SLAVIC)
    return None if russian == ukrainian else _EAST_SLAVIC[int(ukrainian > russian)]


def _chinese(joined: str) -> tuple[str, ...]:
    """Each script's old character set lacks the other's own characters, and many short texts have neither's."""
    simplified, traditional = (len(joined.encode(codec, "ignore").decode(codec)) for codec in ("gb2312", "big5hkscs"))
    if simplified == traditional and _SELDOM_SIMPLIFIED.search(joined):
        return ("zh-Hant", "zh")
    return ("zh",) * (simplified >= traditional) + ("zh-Hant",) * (traditional >= simplified)
