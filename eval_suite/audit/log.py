"""A log, read once into a nameless file on disk. Memory stays flat, even if conversations' messages are interleaved."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TextIO

from pydantic import BaseModel

from detectors.datasets.records import Record, read_records
from detectors.errors import InputError
from eval_suite.audit.conversations import (
    COLUMNS,
    Conversation,
    conversation_of,
    in_order,
    label_of,
    messages_of,
    thread_of,
)
from eval_suite.terminal import warn

BAD_ROWS_FILE = "bad-rows.txt"
_SHOWN = 20
_SCHEMA = """PRAGMA journal_mode = OFF;
CREATE TABLE conversations (key TEXT PRIMARY KEY, line INTEGER, conversation TEXT);
CREATE TABLE messages (thread TEXT, line INTEGER, fields TEXT);
CREATE INDEX by_thread ON messages (thread)"""


class Intake(BaseModel):
    """How reading the log went."""

    conversations: int = 0
    bad_rows: int = 0
    first_bad_rows: list[str] = []
    unknown_countries: int = 0
    unordered: int = 0


class Log:
    """Each bad row is written to `problems`, and the rest goes on."""

    def __init__(self, path: Path, by: Sequence[str], problems: TextIO) -> None:
        self.intake, self._problems = Intake(), problems
        self._by = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in by]
        self._fields_seen: set[str] = set()
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        for position, record in enumerate(read_records(path, COLUMNS, self._report), 1):
            self._take(record, position)
        messages = self._db.execute("SELECT thread, line, fields FROM messages ORDER BY thread, rowid")
        for _, rows in groupby(messages, key=lambda row: row[0]):
            self._add([Record(path, line, json.loads(fields)) for _, line, fields in rows])
        if not self:
            raise InputError(f"{path} holds no conversation that can be audited")
        if absent := set(self._by) - self._fields_seen:
            raise InputError(f"--by {min(absent)}: no conversation in {path} has that field")

    def __len__(self) -> int:
        return self.intake.conversations

    def __iter__(self) -> Iterator[Conversation]:
        for (stored,) in self._db.execute("SELECT conversation FROM conversations ORDER BY rowid"):
            yield Conversation.model_validate_json(stored)

    def __getitem__(self, key: str) -> Conversation:
        (stored,) = self._db.execute("SELECT conversation FROM conversations WHERE key = ?", (key,)).fetchone()
        return Conversation.model_validate_json(stored)

    def close(self) -> None:
        self._db.close()

    def _take(self, record: Record, position: int) -> None:
        try:
            if (thread := thread_of(record.fields)) is None:
                return self._add([record], position)
            # Checked now, so that a bad message is reported by its own line and costs only itself.
            messages_of(record.fields), label_of(record.fields)
        except ValueError as error:
            return self._report(record.error(str(error)))
        self._db.execute("INSERT INTO messages VALUES (?, ?, ?)", (thread, record.line, json.dumps(record.fields)))

    def _add(self, records: Sequence[Record], position: int = 0) -> None:
        first, rows = records[0], [record.fields for record in records]
        ordered = in_order(rows)
        try:
            conversation = conversation_of(ordered or rows, first.line, position, self._by)
        except ValueError as error:
            return self._report(first.error(str(error)))
        row = (conversation.key, first.line, conversation.model_dump_json())
        if not self._db.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)", row).rowcount:
            return self._report(first.error(f"the same id and messages as line {self[conversation.key].line}"))
        self.intake.conversations += 1
        self.intake.unknown_countries += conversation.unknown_country
        self.intake.unordered += ordered is None
        self._fields_seen |= conversation.groups.keys()

    def _report(self, error: InputError) -> None:
        self.intake.bad_rows += 1
        print(error, file=self._problems)
        if self.intake.bad_rows <= _SHOWN:
            self.intake.first_bad_rows.append(str(error))
            warn(f"skipped: {error}")
