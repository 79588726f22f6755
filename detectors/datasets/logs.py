"""The one reader of logs: from rows of any shape to conversations. docs/logs.md has the shapes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from detectors.datasets.calls import of_trace, stitched, user_places
from detectors.datasets.messages import first, role_named
from detectors.datasets.records import OnError, Record, read_records, stop
from detectors.datasets.shapes import COLUMNS, Entry, entry_of, unpacked
from detectors.runtime.conversation import Message

Loose = Literal["alone", "together", "refuse"]
"""What becomes of a message that names no conversation, or a text in one that names no role."""

_ORDER = ("message_index", "turn", "timestamp", "created_at", "createdat", "start_time", "starttime")
_TIMES = (*_ORDER[2:], "starttimeunixnano")
_SCHEMA = """PRAGMA journal_mode = OFF;
CREATE TABLE parts (position INTEGER, thread TEXT, trace TEXT, part TEXT);
CREATE TABLE threads (mark TEXT PRIMARY KEY, thread TEXT)"""
_BY_THREAD = """SELECT *, min(position) OVER (PARTITION BY name) AS start FROM (
    SELECT coalesce(threads.thread, parts.thread, 'trace ' || trace, '') AS name, part, position
    FROM parts LEFT JOIN threads ON mark = 'trace ' || trace
) ORDER BY start, name, position"""


@dataclass(frozen=True, slots=True)
class Logged:
    """A conversation, in which the user says something."""

    id: Any
    """As the log gives it, if it does."""
    position: int
    """Of its first row among the file's, from 1."""
    messages: tuple[Message, ...]
    """Their roles are user, assistant, system and tool."""
    records: tuple[Record, ...]
    """The rows that it was made of, in the conversation's order."""
    ordered: bool = True
    """False if its rows have an index or a time that could not be read, and so stand as they came."""

    @property
    def line(self) -> int:
        return min(record.line for record in self.records)

    @property
    def fields(self) -> dict[str, Any]:
        """Each field's first value among its rows."""
        rows = (record.fields.items() for record in reversed(self.records))
        return {name: value for row in rows for name, value in row if value not in (None, "")}


@dataclass(frozen=True, slots=True)
class _Part:
    record: Record
    position: int
    entry: Entry


def _moment(value: Any) -> float:
    try:
        return float(value)
    except ValueError:
        moment = datetime.fromisoformat(value.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _in_order(parts: Sequence[_Part]) -> Sequence[_Part] | None:
    """By their index or time, or as they came if they have neither. None if it is unreadable."""
    if len(parts) == 1 or all(first(part.record.fields, (*_ORDER, *_TIMES)) is None for part in parts):
        return parts
    for names in (*zip(_ORDER), _TIMES):
        with suppress(TypeError, ValueError, OverflowError):
            return sorted(parts, key=lambda part: _moment(first(part.record.fields, names)))
    return None


def _calls(parts: Sequence[_Part]) -> Iterator[Sequence[Message]]:
    """Each call's messages. A trace's spans count as one call, and so does a run of single messages."""
    turns: dict[object, list[Entry]] = {}
    for index, part in enumerate(parts):
        turns.setdefault("messages" if part.entry.kind == "message" else part.entry.trace or index, []).append(
            part.entry
        )
    for entries in turns.values():
        if entries[0].trace:
            root = next((entry.messages for entry in entries if entry.kind == "root" and entry.messages), ())
            yield of_trace(root, [entry.messages for entry in entries if entry.kind == "generation" and entry.messages])
        else:
            yield [message for entry in entries for message in entry.messages]


def _conversation(parts: Sequence[_Part], on_error: OnError) -> Iterator[Logged]:
    start, ordered = parts[0], _in_order(parts)
    calls = list(_calls(ordered or parts))
    messages = stitched(calls)
    if not user_places(messages):
        cause = "the conversation has no message from the user"
        if start.entry.trace:
            cause = "the trace has no input with a user's words: export its traces or generations, with their input"
        elif any(role == "user" for role, _ in messages):
            cause += " with any words: each is empty, or only an attachment"
        return on_error(start.record.error(cause))
    named = next(filter(None, (part.entry.thread for part in parts)), None) if start.entry.kind != "text" else None
    own = first(start.record.fields, ("id", "conversation_id", "uuid"))
    records = tuple(part.record for part in ordered or parts)
    yield Logged(named or start.entry.trace or own, start.position, tuple(messages), records, ordered is not None)


def _checked(entry: Entry, loose: Loose) -> Entry:
    # Left unread, a speaker by another name would pass as a conversation with no risk.
    if unknown := [role for role, _ in entry.messages if not role_named(role)]:
        # A misplaced column can put a person's words here, and errors hold none.
        name = f"the role {unknown[0]!r}" if unknown[0].isidentifier() and len(unknown[0]) < 20 else "a message's role"
        raise ValueError(f"{name} is not user, assistant, system or tool")
    if entry.kind == "text" and entry.thread and loose == "refuse":
        raise ValueError("a row that is one message needs a 'role'")
    if entry.kind == "message" and not entry.thread and loose != "together":
        if loose == "refuse" or entry.messages[0][0] != "user":
            raise ValueError("a row that is one message needs a 'conversation_id'")
        return replace(entry, kind="text")
    return entry


class _Pending:
    """Parts of conversations, kept in a nameless file until the log ends: memory stays flat however they interleave."""

    def __init__(self, path: Path) -> None:
        self._path, self._db = path, sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, part: _Part) -> None:
        entry, record = part.entry, part.record
        # As JSON, since an id can hold half of a surrogate pair, which SQLite refuses.
        thread, trace = (name and json.dumps(name) for name in (entry.thread, entry.trace))
        if entry.kind == "call":
            thread = self._thread_of_call(entry, thread, part.position)
        elif trace and thread:
            self._mark(f"trace {trace}", thread)
        stored = json.dumps(
            [record.line, record.fields, record.item, entry.kind, entry.messages, entry.thread, entry.trace]
        )
        self._db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", (part.position, thread, trace, stored))

    def __iter__(self) -> Iterator[list[_Part]]:
        for _, rows in groupby(self._db.execute(_BY_THREAD), key=lambda row: row[0]):
            yield [self._part(stored, position) for _, stored, position, _ in rows]

    def _part(self, stored: str, position: int) -> _Part:
        line, fields, item, kind, messages, thread, trace = json.loads(stored)
        entry = Entry(kind, [(role, words) for role, words in messages], thread, trace)
        return _Part(Record(self._path, line, fields, item), position, entry)

    def _mark(self, mark: str, thread: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO threads VALUES (?, ?)", (mark, thread))

    def _thread_of_call(self, call: Entry, thread: str | None, position: int) -> str:
        """A call with no id continues the one whose response it names, or whose whole exchange it resends."""

        def digest(messages: Sequence[Message]) -> str:
            spoken = [(role, words.strip()) for role, words in messages if role in ("user", "assistant") and words]
            return hashlib.sha256(json.dumps(spoken).encode()).hexdigest()

        history = digest(call.messages[: max(user_places(call.messages), default=0)])
        # Taken once, so that two people who both opened with "hi" are not merged.
        marks = (f"response {call.follows!a}", history, digest(call.messages[:-1]))
        for mark in marks if not thread else ():
            if found := self._db.execute("DELETE FROM threads WHERE mark = ? RETURNING thread", (mark,)).fetchone():
                thread = found[0]
                break
        thread = thread or f"row {position}"
        if len(user_places(call.messages)) > 1 or call.messages[-1][0] == "assistant":
            self._mark(digest(call.messages), thread)
        if call.response_id:
            self._mark(f"response {call.response_id!a}", thread)
        return thread


def _parts(path: Path, on_error: OnError, loose: Loose) -> Iterator[_Part]:
    position = 0
    for outer in read_records(path, COLUMNS, on_error):
        try:
            rows = list(unpacked(outer.fields))
        except ValueError as error:
            on_error(outer.error(str(error)))
            continue
        for fields in rows:
            record, position = replace(outer, fields=fields), position + 1
            try:
                yield _Part(record, position, _checked(entry_of(fields), loose))
            except ValueError as error:
                on_error(record.error(str(error)))


def read_log(path: Path, on_error: OnError = stop, *, loose: Loose = "alone") -> Iterator[Logged]:
    """Those that are one row come as they are read, and those of several rows at the end.

    `on_error` gets each row that cannot be read and each conversation with no words; by default the first one stops it.
    """
    with closing(_Pending(path)) as pending:
        for part in _parts(path, on_error, loose):
            if part.entry.kind not in ("conversation", "text"):
                pending.add(part)
            elif part.entry.messages or "messages" in part.record.fields:  # exports list chats that were never begun
                yield from _conversation([part], on_error)
        for parts in pending:
            yield from _conversation(parts, on_error)
