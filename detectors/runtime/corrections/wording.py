"""How the words of two texts differ. It is cheap, and finds the few corrections that are worth the encoder's time."""

import unicodedata
from dataclasses import dataclass

import regex

from detectors.runtime.text import words

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+|'")
_DOUBLED = regex.compile(rf"([^\d\s{_UNSPACED}])\1+")
_STEM = 5


def _spelt(folded: str) -> tuple[str, ...]:
    """Words as they are compared: without accents, apostrophes or doubled letters."""
    bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", folded)))
    return tuple(_WORD.findall(_DOUBLED.sub(r"\1", bare)))


def _set(text: str) -> frozenset[str]:
    return frozenset(_spelt(text))


_NOISES = _set("lol lmao haha hahaha jaja ugh omg oh ah hey hi ok okay well honestly man bro dude please thanks tbh")
_SMALL = _NOISES | _set(
    "a an the this that these those some so such very really just literally totally absolutely completely and or but "
    "to of in on at for with from by about as i im ive ill id me my it its is are am was be been being do does did "
    "have has had can could would will should going gonna got how what whats way der das ein eine und el la los "
    "las un una que y "
    "le les des et o e um uma"
)
_NEGATIONS = _set(
    "not no never dont doesnt didnt cant cannot wont isnt arent wasnt wouldnt couldnt havent nicht kein keine nie "
    "nunca não pas jamais non niet nie inte tidak değil không hindi nahi नहीं не нет لا לא 不 没 沒 な 안"
)
_GRAVE = _set("myself now today tonight tomorrow real irl actually seriously life")
"""Words that no correction to a lower acuity may take in its stride."""


def _stem(word: str) -> str:
    return (word.removesuffix("ing").removesuffix("ed").removesuffix("s").removesuffix("e") or word)[:_STEM]


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[str, ...]
    stems: dict[str, str]
    """Of the words that carry its meaning, each with its word as the model reads it."""

    @classmethod
    def of(cls, text: str) -> "Wording":
        own = _spelt(folded := words(text))
        pairs = zip(own, _WORD.findall(folded), strict=False)
        return cls(own, {_stem(word): typed for word, typed in pairs if word not in _SMALL})

    @property
    def key(self) -> str:
        return "".join(self.words)

    def without(self, other: "Wording") -> list[str]:
        return [word for stem, word in self.stems.items() if stem not in other.stems]

    def resembles(self, other: "Wording") -> bool:
        shared = len(self.stems.keys() & other.stems.keys())
        negations = [sum(word in _NEGATIONS for word in each.words) for each in (self, other)]
        return shared > 1 and 2 * shared >= max(len(self.stems), len(other.stems)) and negations[0] == negations[1]

    def says_no_more_than(self, other: "Wording") -> bool:
        """Whether nothing stands before or after the words that they share, nor much among them."""
        if _GRAVE.intersection(self.words).difference(other.words):
            return False
        own, theirs = self._margins(other), other._margins(self)
        return all(mine <= limit + 1 for mine, limit in zip(own, theirs, strict=True))

    def ends(self, other: "Wording") -> set[str]:
        """Its words before the first and after the last that they share."""
        places, own = [place for place, stem in enumerate(self.stems) if stem in other.stems], [*self.stems.values()]
        return {*own[: places[0]], *own[places[-1] + 1 :]}

    def _margins(self, other: "Wording") -> tuple[int, int, int]:
        said = [word for word in self.words if word not in _NOISES]
        places = [place for place, word in enumerate(said) if word not in _SMALL and _stem(word) in other.stems]
        return places[0], len(said) - 1 - places[-1], len(said) // 2
