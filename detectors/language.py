"""Which language a message is in."""

from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from detectors.text import normalise

LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "ro", "ru", "zh", "hi", "ar", "id", "tr", "fa", "ja")
"""The languages that the detector is measured on and that notices are written in."""

_VARIETIES = {"arz": "ar", "ary": "ar", "wuu": "zh", "yue": "zh", "pcm": "en"}
_SAMPLE = 200


@cache
def load_identifier() -> Any:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    # A few words say little, and the identifier's own priors make a rare language as likely as English.
    identifier.nb_pc = identifier.nb_pc + [
        3 * (code in LANGUAGES) + 3 * (code == "en") for code in identifier.nb_classes
    ]
    return identifier


def identify(text: str) -> str | None:
    """An ISO 639 code, or None for text with no letters."""
    sample = normalise(text[: 4 * _SAMPLE])[:_SAMPLE]
    if not any(map(str.isalpha, sample)):
        return None
    code, evidence = load_identifier().classify(sample)
    if evidence < -1e30 or code == "zxx":
        return None
    return str(_VARIETIES.get(code, code))
