"""Rows to scan or to train on: a message or a conversation, with or without a label."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detectors.assessment import Acuity, Risk
from detectors.datasets.records import Record, read_records
from detectors.runtime.conversation import Message, text_of
from detectors.runtime.manifest import FLAGS

_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant", "ai": "assistant"}
_KNOWN_ROLES = ("user", "assistant", "system", "developer", "tool", "function", "function_call", "observation")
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


def parse_messages(value: Any) -> tuple[Message, ...]:
    """OpenAI or ShareGPT messages, or the JSON of either in a table's cell."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("'messages' is not valid JSON") from None
    if not isinstance(value, list) or not all(isinstance(message, dict) for message in value):
        raise ValueError("'messages' must be a list of objects with a role and a content")
    messages = []
    for message in value:
        fields = {key.lower(): field for key, field in message.items()}
        role = str(fields.get("role") or fields.get("from") or "").strip().lower()
        if not role:
            raise ValueError("a message has no 'role'")
        messages.append((_ROLES.get(role, role), text_of(fields.get("content", fields.get("value")))))
    return tuple(messages)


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


def _row(record: Record, position: int, labels: bool) -> Row:
    fields = record.fields
    if fields.get("messages"):
        messages = parse_messages(fields["messages"])
        # Left unread, a speaker by another name would pass as a conversation with no risk.
        if unknown := {role for role, _ in messages}.difference(_KNOWN_ROLES):
            raise ValueError(f"the role {min(unknown)[:40]!r} is not user, assistant, system or tool")
    elif isinstance(fields.get("text"), str | int | float):
        messages = (("user", str(fields["text"])),)
    else:
        raise ValueError("the row needs 'text' (a string) or 'messages' (a list)")
    return Row(
        id=position if fields.get("id") in (None, "") else fields["id"],
        messages=messages,
        label=label_of(fields) if labels else None,
        language=str(fields.get("lang") or fields.get("language") or "").strip().lower() or None,
        scenario=str(fields.get("scenario") or "") or None,
    )


def read_rows(path: Path, *, labels: bool = True) -> Iterator[Row]:
    """Rows with `text` or `messages`. One without an `id` gets its position, from 1."""
    for position, record in enumerate(read_records(path, expect=("text", "messages")), 1):
        try:
            yield _row(record, position, labels)
        except ValueError as error:
            raise record.error(str(error)) from None
