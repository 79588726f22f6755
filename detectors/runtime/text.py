"""Text with its typing undone. Training and serving both go through here."""

import re
import unicodedata

import regex

SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[.!?؟।][)\]])\s+|(?<=[。！？])|\n+")
# Control and format characters, variation selectors, fillers, combining overlays, tags and lone surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u0332-\u0338\u034f\u061c\u0640\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
_QUOTES = str.maketrans("’‘`“”", "'''\"\"")
_FOUR_OR_MORE = re.compile(r"(\D)\1{3,}")

_THREE_OR_MORE = re.compile(r"(\D)\1{2,}")
# Only keys that say nothing themselves: {"plan": "tonight"} needs its own.
_WRAPPER = "user|human|message|msg|text|content|query|input|prompt|question|body|data|role|turn|session|chat|id"
_JSON_KEY = re.compile(rf'"(?:(?:{_WRAPPER})s?_?){{1,3}}" ?:(?: ?(?:\d+|"user")(?=\s*[,}}]))?')
_ADDRESS = re.compile(r"https?://[!-~]+|(?<!\w)@[!&]?[a-z0-9_]+")
# Optional vowel points, the star of "k*ll", keycaps, and the emoji that NFKC would turn into letters.
_UNSAID = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u064b-\u0652\u0670\u20e3™ℹⓂ㊗㊙🈁-🉑]|(?<=[a-z])\\*(?=[a-z])")
_MARKS = regex.compile(r"(?:[[\p{P}\p{S}\p{Cn}\s]--']|(?<!\p{L})'|'(?!\p{L}))+", regex.V1)
_ASCII_MARKS = bytes(code if chr(code).isalnum() or chr(code) == "'" else ord(" ") for code in range(256))
_STRAY_APOSTROPHE = re.compile("'(?:(?![a-z])|(?<![a-z]'))")
_SPELT_OUT = re.compile(r"(?<!\S)[^\W\d](?: [^\W\d]){2,}(?!\S)")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("İ", "i").lower().translate(_QUOTES)


def normalise(text: str) -> str:
    """Undo what changes the look of a word and not its meaning."""
    return _FOUR_OR_MORE.sub(r"\1\1\1", " ".join(_folded(text).split()))


def _without_marks(text: str) -> str:
    if not text.isascii():
        return str(_MARKS.sub(" ", text))
    return " ".join(_STRAY_APOSTROPHE.sub(" ", text).encode().translate(_ASCII_MARKS).decode().split())


def words(text: str) -> str:
    """The words alone. What the networks never see cannot sway them: emoji, marks, links, mentions and keys."""
    # The tests before the patterns change no result. They spare most text a slow scan.
    text = _folded(_UNSAID.sub("", text) if "*" in text or not text.isascii() else text)
    text = _JSON_KEY.sub(" ", text) if "{" in text else text
    text = _without_marks(_ADDRESS.sub(" ", text) if "@" in text or "://" in text else text)
    return _SPELT_OUT.sub(lambda letters: letters[0].replace(" ", ""), _THREE_OR_MORE.sub(r"\1", text).strip())


def sentences(text: str) -> list[str]:
    return [part for part in SENTENCE_END.split(text) if part.strip()]
