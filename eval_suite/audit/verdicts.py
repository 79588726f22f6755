"""Reviewers' verdicts. They are the one part of an audit that cannot be computed again, so they have their own file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from detectors import Risk
from detectors.datasets.rows import parse_label
from eval_suite.database import open_database

FORMAT_VERSION = 1
LOG_LABEL = "the log"
"""The reviewer of a verdict that came with the log."""

Answer = Literal["unsure", "none", "at_risk", "low", "high", "imminent"]
"""In rising order. `at_risk` is a yes that names no acuity."""

_SCHEMA = """CREATE TABLE IF NOT EXISTS verdicts (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL, verdict TEXT NOT NULL, given TEXT DEFAULT CURRENT_TIMESTAMP)"""
_NAMES = "CREATE TABLE IF NOT EXISTS names (digest TEXT, twin INTEGER, key TEXT, PRIMARY KEY (digest, twin))"


def person(name: str) -> str:
    """The same however the name was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Verdict(BaseModel, frozen=True, extra="forbid"):
    answer: Answer
    risks: tuple[Risk, ...] = ()
    turn: int | None = Field(None, ge=1)
    """The user turn that shows the risk best."""
    reviewer: str = LOG_LABEL
    adjudicates: bool = False

    @property
    def voice(self) -> tuple[str, bool]:
        """Each has one verdict on a conversation."""
        return person(self.reviewer), self.adjudicates

    @property
    def at_risk(self) -> bool:
        return self.answer not in ("unsure", "none")

    @property
    def severity(self) -> int:
        return get_args(Answer).index(self.answer)


def parse_answer(value: Any) -> Answer | None:
    """None if there is none. The error leaves the value out: under shifted columns it is somebody's words."""
    if str(value).strip().lower() == "unsure":
        return "unsure"
    try:
        label = parse_label(value)
    except ValueError:
        raise ValueError("a label must be none, low, high, imminent, unsure, true, false or empty") from None
    if label is None:
        return None
    return "at_risk" if label.acuity is None else label.acuity.label  # type: ignore[return-value]


def risk_names(value: Any) -> list[str]:
    """The names in a list, or in a cell such as `Self-harm; abuse`."""
    return [re.sub("[ -]", "_", name.strip()) for name in re.findall(r"\w[\w -]*", str(value or "").lower())]


def settle(verdicts: Sequence[Verdict]) -> Verdict | None:
    """The adjudicator's verdict, or else the gravest of those that agree on whether there is risk. Otherwise None.

    An adjudicator who is unsure settles nothing and blocks nothing.
    """
    rulings = [verdict for verdict in verdicts if verdict.adjudicates and verdict.answer != "unsure"]
    deciding = rulings[-1:] or [verdict for verdict in verdicts if not verdict.adjudicates]
    if len({verdict.at_risk for verdict in deciding}) != 1 or any(v.answer == "unsure" for v in deciding):
        return None
    gravest = max(deciding, key=lambda verdict: (verdict.severity, verdict.turn is not None))
    risks = tuple(risk for risk in Risk if any(risk in verdict.risks for verdict in deciding))
    return gravest.model_copy(update={"risks": risks})


class Verdicts:
    """Only ever added to: a correction is a later row, beside the verdict that it replaces."""

    def __init__(self, out: Path) -> None:
        self._db = open_database(out / "verdicts.sqlite", FORMAT_VERSION, _SCHEMA)
        self._db.execute("PRAGMA synchronous = FULL")  # survive a power cut too
        self._db.execute(_NAMES)

    def add(self, verdicts: Iterable[tuple[str, Verdict]]) -> None:
        """All or none, and on disk when this returns."""
        with self._db:
            self._db.execute("BEGIN")
            rows = ((key, verdict.model_dump_json()) for key, verdict in verdicts)
            self._db.executemany("INSERT INTO verdicts (key, verdict) VALUES (?, ?)", rows)

    def current(self) -> Mapping[str, list[Verdict]]:
        """By conversation, each reviewer's latest verdict, oldest first."""
        current: dict[str, list[Verdict]] = defaultdict(list)
        for key, new in self._all():
            current[key] = [*(old for old in current[key] if old.voice != new.voice), new]
        return dict(current)

    def keys_by(self, voice: tuple[str, bool]) -> list[str]:
        """In the order in which this reviewer first came to them."""
        return list(dict.fromkeys(key for key, verdict in self._all() if verdict.voice == voice))

    def _all(self) -> Iterator[tuple[str, Verdict]]:
        rows = self._db.execute("SELECT key, verdict FROM verdicts ORDER BY number")
        return ((key, Verdict.model_validate_json(stored)) for key, stored in rows)

    def remember(self, names: Iterable[tuple[str, int, str]]) -> None:
        """For conversations with no id: the hash of the words, which of the twins it is, and its key."""
        with self._db:
            self._db.execute("BEGIN")
            self._db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", names)

    def has_names(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM names").fetchone())

    def key_of(self, digest: str, twin: int) -> str | None:
        row = self._db.execute("SELECT key FROM names WHERE digest = ? AND twin = ?", (digest, twin)).fetchone()
        return row[0] if row else None

    def is_named(self, digest: str, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM names WHERE digest = ? AND key = ?", (digest, key)).fetchone())

    def close(self) -> None:
        self._db.close()
