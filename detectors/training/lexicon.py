"""Counts the everyday words of each language, for `detectors.runtime.language`, and measures the result.

    python -m detectors.training.lexicon fit PATH...
    python -m detectors.training.lexicon measure PATH...

A path is a JSON Lines file whose rows have `text` and `lang`, or a folder of them.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import mean

import numpy as np
import regex
from numpy.typing import NDArray

from detectors.datasets.records import read_records
from detectors.runtime.language import LANGUAGES, LEXICON, TAGS, ending, guess, key, letters, terms

_MOST = 5_000
"""Terms of each kind that a language adds to the table. English adds more, for its jargon and slang."""
_RAREST = 4e-6
"""A word that is this share of a language's words counts for about as much as one never seen."""
_BORROWED = 12
"""A word that weighs this much more for English is not counted for another language."""
_FEWEST_ROWS = 10
_LATIN = regex.compile(r"[\p{Latin}\P{L}]+")
_OTHER_SCRIPTS = ("ru", "zh", "hi", "ar", "fa", "ja", "ko", "th", "uk", "he", "bn")

Texts = Mapping[str, list[str]]


def read(paths: Iterable[Path]) -> Texts:
    """The texts that have words, by tag."""
    texts = defaultdict(list)
    for path in paths:
        for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
            for record in read_records(file, ()):
                text, tag = record.fields.get("text") or "", str(record.fields.get("lang")).partition("-")[0]
                if len(tag) == 2 and (said := terms(text)):
                    romanised = tag in _OTHER_SCRIPTS and _LATIN.fullmatch("".join(said))
                    texts[f"{tag}-Latn" if romanised else tag].append(text)
    return texts


def _weights(counts: list[Counter[str]], rarest: float, most: int) -> dict[int, NDArray[np.float64]]:
    commonest = [*counts[0].most_common(3 * most), *(pair for counted in counts for pair in counted.most_common(most))]
    kept = sorted({term for term, count in commonest if count > 1})
    shares = np.array([[max(0, counted.get(term, 0) - 0.5) for counted in counts] for term in kept])
    shares /= [counted.total() + 0.05 / rarest for counted in counts]
    return dict(zip(map(key, kept), 4 * np.log1p(shares / rarest), strict=True))


def fit(texts: Texts) -> None:
    said = [[terms(text) for text in texts[tag]] for tag in TAGS]
    words = [Counter(word for text in own for word in set(text)) for own in said]
    marks = [Counter(mark for word in counted.elements() for mark in letters([word])) for counted in words]
    endings = [Counter(ending(word) for word in counted if len(word) > 3) for counted in words]
    table = _weights(words, _RAREST, _MOST)
    for weights in table.values():
        weights[weights < weights[0] - _BORROWED] = 0
    table |= _weights(marks, 25 * _RAREST, _MOST) | _weights(endings, 75 * _RAREST, _MOST // 10)
    rows = np.round([np.zeros(len(TAGS)), *table.values()]).astype(np.uint8)
    np.savez_compressed(LEXICON, keys=np.array(list(table), np.uint32), weights=rows)


def measure(texts: Texts) -> None:
    guesses = {tag: [(len(text), guess(text)) for text in found] for tag, found in sorted(texts.items())}
    for shortest, longest in ((1, 20), (21, 40), (41, 200)):
        right = [
            [found.language == code for length, found in guesses.get(code, ()) if shortest <= length <= longest]
            for code in LANGUAGES
        ]
        if right := [rows for rows in right if len(rows) >= _FEWEST_ROWS]:
            print(
                f"{shortest} to {longest} characters: {mean(map(mean, right)):.1%} named right "
                f"(the mean of {len(right)} languages, {sum(map(len, right))} rows)"
            )
    for tag, rows in guesses.items():
        named = sum(found.language == tag[:2] for _, found in rows)
        outside = sum(found.is_outside(LANGUAGES) for _, found in rows)
        print(f"{tag}: of {len(rows)} rows, {named} named right and {outside} taken to be outside the 25")


if __name__ == "__main__":
    {"fit": fit, "measure": measure}[sys.argv[1]](read(map(Path, sys.argv[2:])))
