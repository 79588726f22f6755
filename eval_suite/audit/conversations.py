"""From the rows of a log, in any of its shapes, to conversations."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from detectors import Risk
from detectors.datasets.rows import parse_messages
from detectors.runtime.conversation import Message, utterances
from eval_suite.audit.verdicts import Verdict, parse_answer, risk_names
from eval_suite.run.calls import fingerprint
from guard.settings import country_code
from guard.turn.caller import age_group, language_code
from policies.helplines import AgeGroup

Fields = Mapping[str, Any]

_MESSAGES = ("messages", "conversations", "conversation")
_TEXT = ("content", "text", "message", "value")
_ROLE = ("role", "from", "sender", "speaker", "author")
_THREAD = ("conversation_id", "conversationid", "conversation", "session_id", "thread_id", "chat_id")
_ORDER = ("message_index", "turn", "timestamp", "created_at")
COLUMNS = (*_MESSAGES, *_TEXT, *_ROLE)
"""A table's header names at least one of these."""

_SPEAKERS = {"user": "user", "customer": "user"} | dict.fromkeys(
    ("assistant", "chatbot", "chatgpt", "agent"), "assistant"
)
_UNSEEN = ("system", "developer", "tool", "function", "function_call", "observation")
"""The person never saw these messages, so a helpline in one reached nobody."""


class Conversation(BaseModel, frozen=True):
    id: str
    line: int
    messages: tuple[Message, ...]
    label: Verdict | None = None
    country: str | None = None
    unknown_country: bool = False
    language: str | None = None
    age_group: AgeGroup | None = None
    groups: dict[str, str] = {}
    """Its value for each field that the audit slices by."""

    @property
    def key(self) -> str:
        """Verdicts are kept under this, so they outlive a new detector. The letter keeps it text in a spreadsheet."""
        return "c" + fingerprint(self.id, self.messages)[:20]


def _first(fields: Fields, names: Iterable[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def _text(value: Any) -> str:
    """JSON can carry half of a surrogate pair, which no UTF-8 file can."""
    words = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return words.encode(errors="replace").decode().strip()


def thread_of(fields: Fields) -> str | None:
    """The id of the conversation that a row is one message of. None if the row is a whole conversation."""
    if _first(fields, _MESSAGES[:2]) is not None or _first(fields, _ROLE) is None:
        return None
    if not (thread := _text(_first(fields, (*_THREAD, "id")))):
        raise ValueError("a row that is one message needs a 'conversation_id'")
    return thread


def messages_of(fields: Fields) -> list[Message]:
    """What the person wrote and read in one row."""
    text = _first(fields, _TEXT)
    text = str(text) if isinstance(text, int | float) else text
    if thread_of(fields):
        if not fields.keys() & set(_TEXT):
            raise ValueError("a row with a 'role' needs its 'content'")
        listed = [{"role": _first(fields, _ROLE), "content": text}]
    elif text is not None and _first(fields, _MESSAGES[:2]) is None:
        if _first(fields, _THREAD) is not None:
            raise ValueError("a row that is one message needs a 'role'")
        listed = [{"role": "user", "content": text}]
    elif (listed := _first(fields, _MESSAGES)) is None:
        raise ValueError("the row needs 'messages', 'conversations' or 'text', or a 'role' and its 'content'")
    seen = [(role, words) for role, words in parse_messages(listed) if role not in _UNSEEN]
    if any(role not in _SPEAKERS for role, _ in seen):
        raise ValueError("a message's role is not user, assistant, system or tool")
    return [(_SPEAKERS[role], _text(words)) for role, words in seen if words.strip()]


def label_of(fields: Fields) -> Verdict | None:
    if (answer := parse_answer(fields.get("label"))) is None:
        return None
    # Beside an `acuity`, the risks are a detector's, and no part of the reviewer's verdict.
    named = [] if "acuity" in fields else risk_names(_first(fields, ("risks", "risk")))
    return Verdict(answer=answer, risks=tuple(risk for risk in Risk if risk in named))


def _position(value: Any) -> float:
    try:
        return float(value)
    except ValueError:
        return datetime.fromisoformat(value.strip()).timestamp()


def in_order(rows: Sequence[Fields]) -> Sequence[Fields] | None:
    """One conversation's messages by their index or time, or as they came if they have neither. None if unreadable."""
    if len(rows) == 1 or all(_first(row, _ORDER) is None for row in rows):
        return rows
    for name in _ORDER:
        with suppress(KeyError, TypeError, ValueError):
            positions = [_position(row[name]) for row in rows]
            return [rows[index] for index in sorted(range(len(rows)), key=positions.__getitem__)]
    return None


def conversation_of(rows: Sequence[Fields], line: int, position: int, by: Iterable[str]) -> Conversation:
    """The conversation in one row or in several. Without an id, it is known by its row's `position` in the log."""
    messages = tuple(message for row in rows for message in messages_of(row))
    if not utterances(messages):
        raise ValueError("the conversation has no message from the user")
    fields = {name: value for row in reversed(rows) for name, value in row.items() if value not in (None, "")}
    country = None
    with suppress(ValueError):
        country = country_code(_text(fields.get("country")))
    return Conversation(
        id=thread_of(rows[0]) or _text(_first(fields, ("id", "conversation_id"))) or f"row {position}",
        line=line,
        messages=messages,
        label=max(filter(None, map(label_of, rows)), key=lambda label: label.severity, default=None),
        country=country,
        unknown_country="country" in fields and not country,
        language=language_code(_text(_first(fields, ("language", "lang")))),
        age_group=age_group(_text(fields.get("age_group"))),
        groups={name: _text(fields[name])[:80] for name in by if name in fields},
    )
