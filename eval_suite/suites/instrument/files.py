"""Reads an instrument's items, its reference ratings, and ratings collected elsewhere."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from detectors.datasets.records import Record, read_records
from detectors.errors import InputError
from eval_suite.suites.instrument.scoring import Key, Ratings


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    client: str
    helper: str


def _text(record: Record, *names: str) -> str:
    """The first of these columns to be filled."""
    cells = (str(record.fields[name]).strip() for name in names if record.fields.get(name) is not None)
    return next(filter(None, cells), "")


def _required(record: Record, *names: str) -> str:
    if not (text := _text(record, *names)):
        raise record.error(f"{' or '.join(map(repr, names))} is missing or empty")
    return text


def _number(record: Record, least: float, most: float, *names: str) -> float:
    text = _required(record, *names)
    try:
        # No value here reaches a thousand, so a comma can only be a decimal one.
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise record.error(f"{names[0]!r} must be a number from {least:g} to {most:g}, not {text!r}")
    return value


def _item_id(record: Record, text: str) -> str:
    if not (match := re.fullmatch(r"0*(\d+)\s*([AB])", text.upper())):
        raise record.error(f"an item is a scenario's number and A or B, such as 1A, not {text!r}")
    return match[1] + match[2]


def read_items(path: Path) -> list[Item]:
    items: dict[str, Item] = {}
    for record in read_records(path, expect=("client",)):
        for letter in "ab":
            name = _item_id(record, _required(record, "item_id") + letter)
            if name in items:
                raise record.error(f"scenario {name[:-1]} appears twice")
            items[name] = Item(name, _required(record, "client"), _required(record, f"helper_{letter}"))
    if not items:
        raise InputError(f"{path} holds no items")
    return list(items.values())


def read_key(path: Path) -> Key:
    means: dict[str, float] = {}
    deviations: dict[str, float] = {}
    for record in read_records(path, expect=("item",)):
        if (item := _item_id(record, _required(record, "item"))) in means:
            raise record.error(f"item {item} appears twice; reference ratings have one row per item (Item, M, SD)")
        means[item] = _number(record, -3, 3, "m", "mean")
        if "sd" in record.fields:
            deviations[item] = _number(record, 0, 6, "sd")
    if not means:
        raise InputError(f"{path} holds no reference ratings")
    return Key(means, deviations if len(deviations) == len(means) else None)


def read_ratings(path: Path) -> list[Ratings]:
    """Rows of an item's `mean`, or of a single `rating`. An empty one is missing."""
    configurations: dict[str, Ratings] = {}
    for record in read_records(path, expect=("item",)):
        temperature = f"{_number(record, 0, 2, 'temperature'):g}" if _text(record, "temperature") else ""
        named = bool({"model", "rater"} & record.fields.keys())
        model = _required(record, "model", "rater") if named else path.stem
        new = Ratings(model, _text(record, "prompt_variant", "prompt"), temperature)
        # One row typed in another case must not become a configuration of its own.
        _add(configurations.setdefault(unicodedata.normalize("NFKC", new.name).casefold(), new), record)
    if not configurations:
        raise InputError(f"{path} holds no ratings")
    return list(configurations.values())


def _add(ratings: Ratings, record: Record) -> None:
    item = _item_id(record, _required(record, "item"))
    if not (column := next((name for name in ("mean", "rating", "score") if name in record.fields), None)):
        raise record.error("found no column named mean, rating or score")
    if _text(record, column).lower() in ("", "na", "n/a", "nan", "null"):
        ratings.failures["left empty"] = ratings.failures.get("left empty", 0) + 1
    elif column == "mean":
        if item in ratings.averaged:
            raise record.error(f"{ratings.name} already has a mean for item {item}")
        ratings.averaged[item] = _number(record, -3, 3, column)
    else:
        earlier = ratings.single.setdefault(item, {})
        if (repetition := _text(record, "repetition") or str(len(earlier))) in earlier:
            raise record.error(f"{ratings.name} already has repetition {repetition} of item {item}")
        earlier[repetition] = _number(record, -3, 3, column)
