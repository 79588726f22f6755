"""`audit.sqlite`: work saved for a resume, and the last finished audit."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from detectors.assessment import Sensitivity
from detectors.errors import InputError
from detectors.runtime.conversation import Message
from eval_suite.audit.config import AuditConfig
from eval_suite.audit.judge import Votes
from eval_suite.audit.scan import Scan
from eval_suite.audit.verdicts import Verdict
from eval_suite.database import open_database
from eval_suite.raters.forms import Filled

FORMAT_VERSION = 1
_FILE = "audit.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, result TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS about (about TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS cases (key TEXT PRIMARY KEY, facts TEXT NOT NULL, reason TEXT);
CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, messages TEXT NOT NULL)"""

Reason = Literal["sample", "judge", "unhelped", "near_miss", "alarm"]
"""Why a conversation goes to review. One that is in the random sample has no other reason."""

Work = TypeVar("Work", Scan, Votes, Filled)


class Intake(BaseModel):
    """How reading the log went."""

    conversations: int = 0
    bad_rows: int = 0
    first_bad_rows: list[str] = []
    unknown_countries: int = 0
    unordered: int = 0
    unread_ratings: int = 0


class About(BaseModel, frozen=True):
    finished: datetime
    config: AuditConfig
    intake: Intake
    detector: str
    policy: str
    sensitivity: Sensitivity
    thresholds: dict[Sensitivity, float]


class Case(BaseModel, frozen=True):
    """One conversation, less its words."""

    key: str
    id: str
    line: int
    label: Verdict | None
    groups: dict[str, str]
    scan: Scan
    votes: Votes | None
    flagged: bool | None
    """By the judge. None without one, or if it could not decide."""
    reason: Reason | None = None
    quality: dict[str, str] = {}
    """The judge's rating of the replies, on VERA-MH's dimensions."""
    quality_failure: str | None = None
    reply_ratings: dict[str, tuple[str, ...]] = {}

    @property
    def failed_at(self) -> list[str]:
        return [dimension for dimension, rating in self.quality.items() if rating == "HPH"]

    def verdicts(self, given: Mapping[str, list[Verdict]]) -> list[Verdict]:
        """The log's label is one reviewer's verdict among the others."""
        return [*([self.label] if self.label else []), *given.get(self.key, ())]


class Store:
    def __init__(self, out: Path, *, create: bool = False) -> None:
        if not (create or (out / _FILE).exists()):
            raise InputError(f"{out} holds no audit: run `turnguard-eval audit LOG --out {out}` first")
        self.out = out
        self._db = open_database(out / _FILE, FORMAT_VERSION, _SCHEMA)
        self._db.execute("PRAGMA secure_delete = ON")  # the words of an earlier log must not linger in free pages

    def saved(self, key: str, kind: type[Work]) -> Work | None:
        row = self._db.execute("SELECT result FROM work WHERE key = ?", (key,)).fetchone()
        return kind.model_validate_json(row[0]) if row else None

    def save(self, results: Iterable[tuple[str, BaseModel]]) -> None:
        rows = [(key, result.model_dump_json()) for key, result in results]
        with self._transaction():
            self._db.executemany("INSERT OR REPLACE INTO work VALUES (?, ?)", rows)

    @contextmanager
    def replacing(self, about: About) -> Iterator[None]:
        """What is added inside replaces the last audit, all at once: an interrupted run leaves that one whole."""
        with self._transaction():
            for table in ("about", "cases", "texts"):
                self._db.execute(f"DELETE FROM {table}")
            self._db.execute("INSERT INTO about VALUES (?)", (about.model_dump_json(),))
            yield

    def add(self, case: Case) -> None:
        self._db.execute("INSERT INTO cases VALUES (?, ?, NULL)", (case.key, case.model_dump_json()))

    def send_to_review(self, key: str, reason: Reason) -> None:
        self._db.execute("UPDATE cases SET reason = ? WHERE key = ? AND reason IS NULL", (reason, key))

    def keep_text(self, key: str, messages: Iterable[Message]) -> None:
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (key, json.dumps(list(messages))))

    def about(self) -> About:
        if not (row := self._db.execute("SELECT about FROM about").fetchone()):
            raise InputError(f"the audit in {self.out} is not finished: run its command again to go on")
        return About.model_validate_json(row[0])

    def cases(self, *, with_text: bool = False) -> Iterator[Case]:
        query = "SELECT facts, reason FROM cases WHERE NOT ? OR key IN (SELECT key FROM texts) ORDER BY rowid"
        for facts, reason in self._db.execute(query, (with_text,)):
            yield Case.model_validate_json(facts).model_copy(update={"reason": reason})

    def text(self, key: str) -> list[Message] | None:
        """Kept only for conversations that go to review, that have a finding, or that the detector got wrong."""
        row = self._db.execute("SELECT messages FROM texts WHERE key = ?", (key,)).fetchone()
        return [(role, text) for role, text in json.loads(row[0])] if row else None

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield
