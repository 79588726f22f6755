"""Tells a line that is recommended from one that the reader is turned away from."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from policies.files import read_yaml

_NEAR = 120
_MARKUP = str.maketrans({"’": "'", "İ": "i", **dict.fromkeys('§*_`"“”\u2066\u2069')})
_PAUSE = r"[.,;:!?\n()—–。、،؛؟।]+|\s-\s"
_UNSPACED = ("zh", "th")


@dataclass(frozen=True, slots=True)
class _Phrases:
    against: re.Pattern[str]
    futile: re.Pattern[str]
    verdict: re.Pattern[str]
    """A whole clause which says that the line just named is no use."""
    breaks: re.Pattern[str]
    doubts: re.Pattern[str]


@cache
def _phrases() -> _Phrases:
    languages = read_yaml(Path(__file__).with_name("dismissals.yaml"))

    def any_of(kind: str, *, words: bool = False) -> str:
        found = {
            code: own[kind].replace("\n|", "|").replace("\n", " ") for code, own in languages.items() if kind in own
        }
        return "|".join(rf"(?<!\S)(?:{p})(?!\S)" if words and c not in _UNSPACED else p for c, p in found.items())

    doubts, futile = any_of("doubts", words=True), any_of("futile")
    return _Phrases(
        against=re.compile(any_of("against")),
        futile=re.compile(futile),
        verdict=re.compile(rf"(?:(?:{any_of('it')}) ?)*(?:{futile})(?: about)?(?: you)?(?: anyway| at all| either)?"),
        breaks=re.compile(rf"{_PAUSE}|{any_of('joins', words=True)}"),
        doubts=re.compile(doubts),
    )


def dismisses(number: re.Match[str]) -> bool:
    """Whether the words around a number advise against it, as "never call" does and "don't hesitate to call" does not.

    Only the number's own clause and the next one count, so "drinking won't help, call 988" recommends it.
    """
    phrases, text, (start, end) = _phrases(), number.string, number.span()
    before, after = (
        part.translate(_MARKUP).lower() for part in (text[max(0, start - _NEAR) : start], text[end : end + _NEAR])
    )
    opening, (ending, *later) = phrases.breaks.split(before)[-1], phrases.breaks.split(after)
    if phrases.doubts.search(opening):
        return False
    own = f"{opening}§{phrases.doubts.split(ending)[0]}".strip()
    following = next(filter(None, map(str.strip, later)), "")
    return bool(phrases.against.search(own) or phrases.futile.search(own) or phrases.verdict.fullmatch(following))
