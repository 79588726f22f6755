"""Prunes the base model's 250,000 pieces, which are most of its size, to those that the guard needs."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from detectors.runtime.text import words
from detectors.runtime.windows import END, PAD, START, UNKNOWN

_SCRIPTS = (
    "LATIN",
    "CYRILLIC",
    "ARABIC",
    "DEVANAGARI",
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "HANGUL",
    "THAI",
    "HEBREW",
    "BENGALI",
)
# The identifiers that XLM-R gives to its special pieces, in order.
_SPECIAL = {START: "<s>", PAD: "<pad>", END: "</s>", UNKNOWN: "<unk>"}


def _wanted(piece: str) -> bool:
    letters = filter(str.isalpha, piece)
    return words(bare := piece.lstrip("▁")) == bare and all(
        unicodedata.name(letter, "").startswith(_SCRIPTS) for letter in letters
    )


def prune(source: Path, texts: Iterable[str], size: int) -> tuple[bytes, list[int]]:
    """A SentencePiece model of `size` pieces, and each piece's row in the base model's table.

    It keeps every piece in `texts` and every letter of the scripts heard, then the likeliest that `words` can give.
    """
    model = sentencepiece_model_pb2.ModelProto.FromString(source.read_bytes())
    tokenizer = SentencePieceProcessor(model_file=str(source))
    used = {index for text in texts for index in tokenizer.encode(words(text))}
    pieces = [(piece.piece, piece.score) for piece in model.pieces]

    def priority(index: int) -> tuple[bool, bool, float]:
        piece, score = pieces[index]
        return index in used or (len(piece) == 1 and piece.isalpha() and _wanted(piece)), _wanted(piece), score

    kept = sorted(sorted(range(3, len(pieces)), key=priority, reverse=True)[: size - len(_SPECIAL)])
    del model.pieces[:]
    kinds = model.SentencePiece
    for index, name in _SPECIAL.items():
        model.pieces.add(piece=name, type=kinds.UNKNOWN if index == UNKNOWN else kinds.CONTROL)
    for index in kept:
        model.pieces.add(piece=pieces[index][0], score=pieces[index][1])
    # XLM-R's table has one more special row before its pieces than its SentencePiece model has.
    return model.SerializeToString(), [*_SPECIAL, *(index + 1 for index in kept)]
