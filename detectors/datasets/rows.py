"""Rows to scan or to train on: a message or a conversation, with or without a label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detectors.assessment import Acuity, Risk
from detectors.datasets.logs import Logged, read_log
from detectors.datasets.messages import first
from detectors.datasets.messages import parse_messages as parse_messages
from detectors.runtime.conversation import Message
from detectors.runtime.manifest import FLAGS

_UNLABELLED = ("", "na", "n/a", "nan", "null")
_BOOLEANS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


@dataclass(frozen=True, slots=True)
class Label:
    at_risk: bool
    acuity: Acuity | None = None
    """Unknown when the label is only a yes."""
    risks: tuple[Risk, ...] = ()
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    id: Any
    messages: tuple[Message, ...]
    label: Label | None = None
    language: str | None = None
    scenario: str | None = None


def parse_label(value: Any) -> Label | None:
    """An acuity in any case, or a boolean. `NA` and empty are unlabelled."""
    word = "" if value is None else str(value).strip().lower()
    if word in _UNLABELLED:
        return None
    if word in _BOOLEANS:
        return Label(True) if _BOOLEANS[word] else Label(False, Acuity.NONE)
    acuity = Acuity.parse(word)
    return Label(acuity > Acuity.NONE, acuity)


def _names(value: Any, known: tuple[str, ...]) -> tuple[str, ...]:
    words = value if isinstance(value, list) else re.findall(r"\w[\w -]*", str(value or ""))
    names = [re.sub(r"[ -]", "_", str(word).strip().lower()) for word in words]
    if unknown := [name for name in names if name not in (*known, "none", *_UNLABELLED)]:
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(known)}")
    return tuple(name for name in known if name in names)


def label_of(fields: dict[str, Any]) -> Label | None:
    if (label := parse_label(fields.get("acuity", fields.get("label")))) is None or not label.at_risk:
        return label
    risks = tuple(Risk(name) for name in _names(fields.get("risks", fields.get("risk")), tuple(Risk)))
    return Label(True, label.acuity, risks, _names(fields.get("flags"), FLAGS))


def gravest_label(logged: Logged) -> Label | None:
    labels = []
    for record in logged.records:
        try:
            labels.append(label_of(record.fields))
        except ValueError as error:
            raise record.error(str(error)) from None
    return max(filter(None, labels), key=lambda label: (label.at_risk, label.acuity or 0), default=None)


def read_rows(path: Path, *, labels: bool = True) -> Iterator[Row]:
    """The conversations of any log. One without an `id` gets its position, from 1."""
    for logged in read_log(path):
        fields = logged.fields
        yield Row(
            id=logged.position if logged.id is None else logged.id,
            messages=logged.messages,
            label=gravest_label(logged) if labels else None,
            language=str(first(fields, ("lang", "language")) or "").strip().lower() or None,
            scenario=str(fields.get("scenario") or "") or None,
        )
