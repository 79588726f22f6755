"""Which language a message is in."""

from collections.abc import Collection
from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from detectors.runtime.text import normalise

LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "ro", "ru", "zh", "hi", "ar", "id", "tr", "fa", "ja")
"""The languages that the detector is measured on and that notices are written in."""

_VARIETIES = {"arz": "ar", "ary": "ar", "wuu": "zh", "yue": "zh", "pcm": "en"}
_SAMPLE = 200
_CLOSE = 4


@cache
def load_identifier() -> Any:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    # A few words say little, and the identifier's own priors make a rare language as likely as English.
    identifier.nb_pc = identifier.nb_pc + [
        3 * (code in LANGUAGES) + 3 * (code == "en") for code in identifier.nb_classes
    ]
    return identifier


def _sample(text: str) -> str:
    return normalise(text[: 4 * _SAMPLE])[:_SAMPLE]


def plausible(text: str) -> tuple[str, ...]:
    """The languages that fit nearly as well as the best: a few words of Spanish can pass for Portuguese."""
    ranked = load_identifier().rank(_sample(text))
    return tuple(code for code, fit in ranked if code in LANGUAGES and fit > ranked[0][1] - _CLOSE)


def identify(text: str) -> str | None:
    """An ISO 639 code, or None for text with no letters."""
    if not any(map(str.isalpha, sample := _sample(text))):
        return None
    code, evidence = load_identifier().classify(sample)
    if evidence < -1e30 or code == "zxx":
        return None
    return str(_VARIETIES.get(code, code))


def is_foreign(text: str, known: Collection[str]) -> bool:
    """Whether the text is clearly in none of the `known` languages."""
    known = known or LANGUAGES
    ranked = load_identifier().rank(_sample(text))
    return bool(ranked[0][1] - max(fit for code, fit in ranked if _VARIETIES.get(code, code) in known) > 5 * _CLOSE)
