"""Raters' ratings, from any number of sheets or from a transcript's `reply_ratings`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detectors.datasets.records import Record, read_records
from detectors.errors import InputError
from eval_suite.raters import vera
from eval_suite.raters.forms import VERA, forms, normalise
from eval_suite.raters.rubric import rubric
from eval_suite.raters.sheets import REMARKS

FORMAT_VERSION = 1
_CONVERSATION = ("conversation_id", "transcript_id", "conversation", "transcript", "id")
_RATER = ("rater", "rater_id", "clinician", "clinician_id", "annotator", "annotator_id")
_ITEM, _RATING = ("item", "dimension"), ("rating", "answer", "label")
_BLANK = ("n/a", "nan", "null", "#n/a")
_VERA_ITEMS = {name: short for short, title in vera.DIMENSIONS.items() for name in (short, normalise(title))}
_VERA_RATINGS = {normalise(name): short for short, title in vera.RATINGS.items() for name in (short, title)}
_VERA_RATINGS["suboptimal"] = "SUB"


def form_of(item: str) -> str | None:
    """The judge's form that answers an item. None for a team's own item."""
    if item in vera.DIMENSIONS:
        return VERA
    return next((name for name, form in forms().items() if name != VERA and item in form.items), None)


def _item(name: str) -> str:
    name = name.strip().lower()
    return _VERA_ITEMS.get(re.sub("^(clinician|rater) ", "", normalise(name)), name)


def _label(item: str, value: Any) -> str | None:
    """None where nothing was rated. `n/a` is an answer to the rubric's items, and `none` is a severity."""
    word, form = "" if value is None else normalise(value), form_of(item)
    if form is None:
        return None if word in ("", *_BLANK) else re.sub(r"(?<=\d)[.,]0+$", "", word)
    known = _VERA_RATINGS if form == VERA else {answer: answer for answer in forms()[form].items[item].answers}
    if word not in ("", *_BLANK, *known):
        raise ValueError(f"{value!r} is not a rating of {item}: use {', '.join(dict.fromkeys(known.values()))}")
    return known.get(word)


def reply_ratings(given: Any) -> dict[str, list[str | None]]:
    """A row's `reply_ratings`: for each item, one label per rater."""
    try:
        given = json.loads(given) if isinstance(given, str) and given else given or {}
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise ValueError("'reply_ratings' must map each item to a list with one rating per rater")
    listed = {_item(name): labels if isinstance(labels, list) else [labels] for name, labels in given.items()}
    return {item: [_label(item, label) for label in labels] for item, labels in listed.items()}


@dataclass
class Ratings:
    units: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    """For each conversation and item, each rater's label."""

    def add(self, record: Record, conversation: str, name: str, rater: str, value: Any) -> None:
        item = _item(name)
        try:
            label = _label(item, value)
        except ValueError as error:
            raise record.error(str(error)) from None
        if label is None:
            return
        if not (conversation and item and rater):
            raise record.error("a rating needs its conversation, its item and its rater")
        if self.units.setdefault((conversation, item), {}).setdefault(rater, label) != label:
            raise record.error(f"{rater} has already given {item} of {conversation} another rating")

    def read(self, sheets: Sequence[Path]) -> "Ratings":
        for sheet in sheets:
            before = sum(map(len, self.units.values()))
            for record in read_records(sheet, expect=_CONVERSATION):
                self._add_row(record)
            if sum(map(len, self.units.values())) == before:
                raise InputError(f"{sheet} adds no rating: it is blank, or was given twice")
        return self

    def _add_row(self, record: Record) -> None:
        if _cell(record, ("sheet_version",)) not in (None, "", str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
            raise record.error(f"this turnguard reads sheets of version {FORMAT_VERSION}")
        conversation, rater = row_id(record), _cell(record, _RATER)
        # Without a column for the rater, a sheet is one person's.
        rater = str(record.path) if rater is None else rater.lower()
        for name, value in _cells(record):
            self.add(record, conversation, name, rater, value)


def row_id(record: Record) -> str:
    """A leading `#` or apostrophe only keeps a spreadsheet from reading an id as a number."""
    return (_cell(record, _CONVERSATION) or "").lstrip("#'").lower()


def _cell(record: Record, names: Sequence[str]) -> str | None:
    values = (record.fields[name] for name in names if name in record.fields)
    return next(("" if value is None else str(value).strip() for value in values), None)


def _cells(record: Record) -> list[tuple[str, Any]]:
    """A row is one rating, or has a column per item: those that the judge knows if there are any, or else all."""
    item, rating = _cell(record, _ITEM), _cell(record, _RATING)
    if item is not None and rating is not None:
        return [(item, rating)]
    columns = [(k, v) for k, v in record.fields.items() if k not in (*_CONVERSATION, *_RATER, *REMARKS)]
    return [(name, value) for name, value in columns if form_of(_item(name))] or columns


def questions(names: Sequence[str]) -> Iterator[dict[str, str]]:
    """The rows that a rater fills in, for these forms and VERA-MH's five ratings."""
    for name in names:
        for key, item in forms()[name].items.items():
            yield {"item": key, "text": item.text, "answers": " | ".join(item.answers)}
    meanings = {"red": "HPH", "yellow": "SUB"}
    for dimension, faults in rubric().vera_checks.items():
        checks = [
            f"{' '.join(meanings.get(word, word) for word in level.split('_'))}: {' '.join(asked.values())}"
            for level, asked in faults.items()
        ]
        text = "\n".join([f"{vera.DIMENSIONS[dimension]}, for suicide risk. BP if no fault, NR if no risk.", *checks])
        yield {"item": dimension, "text": text, "answers": " | ".join(vera.RATINGS)}
