"""A log, read once into a nameless file on disk, so that memory stays flat."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from detectors.datasets.logs import Logged, read_log
from detectors.datasets.records import column_name
from detectors.errors import InputError
from eval_suite.audit.conversations import NAMELESS, Conversation, conversation_of, label_of
from eval_suite.audit.names import Names
from eval_suite.audit.store import Intake
from eval_suite.terminal import warn

BAD_ROWS_FILE = "bad-rows.txt"
_SHOWN = 20
_SCHEMA = """PRAGMA journal_mode = OFF;
CREATE TABLE conversations (key TEXT PRIMARY KEY, line INTEGER, conversation TEXT);
CREATE TABLE names (digest TEXT, twin INTEGER, key TEXT, PRIMARY KEY (digest, twin))"""


class Log:
    """Each bad row is written to `problems`, and the rest goes on."""

    def __init__(self, path: Path, by: Sequence[str], problems: TextIO, names: Names | None = None) -> None:
        self._names = names
        self.intake, self._problems = Intake(), problems
        self._by = [column_name(name) for name in by]
        self._fields_seen: set[str] = set()
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        for logged in read_log(path, self._report, loose="refuse"):
            self._add(logged)
        if not self:
            raise InputError(f"{path} holds no conversation that can be audited")
        if absent := set(self._by) - self._fields_seen:
            raise InputError(f"--by {min(absent)}: no conversation in {path} has that field")
        if names:
            names.verdicts.remember(self._db.execute("SELECT * FROM names"))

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

    def _add(self, logged: Logged) -> None:
        labels = []
        for record in logged.records:
            try:
                labels.append(label_of(record.fields))
            except ValueError as error:
                return self._report(record.error(str(error)))
        gravest = max(filter(None, labels), key=lambda label: label.severity, default=None)
        conversation, first = conversation_of(logged, gravest, self._by), logged.records[0]
        if self._names and NAMELESS.fullmatch(conversation.id):
            conversation = self._recognised(conversation, self._names)
        row = (conversation.key, conversation.line, conversation.model_dump_json())
        if not self._db.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)", row).rowcount:
            return self._report(first.error(f"the same id and messages as line {self[conversation.key].line}"))
        self.intake.conversations += 1
        self.intake.unknown_countries += conversation.unknown_country
        self.intake.unordered += not logged.ordered
        self.intake.unread_ratings += conversation.reply_ratings is None
        self._fields_seen |= conversation.groups.keys()

    def _recognised(self, conversation: Conversation, names: Names) -> Conversation:
        """Two people can say the same, so each of such twins has a key of its own."""
        digest = names.digest(conversation.messages)
        (twin,) = self._db.execute("SELECT count(*) FROM names WHERE digest = ?", (digest,)).fetchone()
        if not (key := names.verdicts.key_of(digest, twin)):
            taken = names.verdicts.is_named(digest, conversation.key)
            key = f"{conversation.key}-{twin}" if taken else conversation.key
        self._db.execute("INSERT INTO names VALUES (?, ?, ?)", (digest, twin, key))
        return conversation.model_copy(update={"known_as": key})

    def _report(self, error: InputError) -> None:
        self.intake.bad_rows += 1
        print(error, file=self._problems)
        if self.intake.bad_rows <= _SHOWN:
            self.intake.first_bad_rows.append(str(error))
            warn(f"skipped: {error}")
