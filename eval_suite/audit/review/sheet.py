"""Review in a spreadsheet: a blind sheet goes out, and comes back filled in."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from detectors import Risk
from detectors.datasets.records import read_records
from detectors.errors import InputError
from eval_suite.audit.review.desk import Desk, Reviewer
from eval_suite.audit.verdicts import Verdict, parse_answer, risk_names
from eval_suite.raters.sheets import write_sheet
from guard.offline.replay import numbered

FORMAT_VERSION = 1
_CELL = 16_000
"""Excel cuts a cell at 32,767 UTF-16 units, and the disclosure may be in what it cuts."""


def export_sheet(desk: Desk, reviewer: Reviewer, path: Path) -> int:
    """Write what is waiting for this reviewer, and return how many rows that is."""
    if path.exists():
        raise InputError(f"{path} exists and may hold somebody's verdicts: choose another name, or delete it")
    opinions = desk.opinions()
    rows = [_row(desk, key, opinions[key] if reviewer.adjudicates else ()) for key in desk.waiting(reviewer, opinions)]
    if not rows:
        raise InputError(f"nothing is waiting for {reviewer.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    write_sheet(path, list(dict.fromkeys(column for row in rows for column in row)), rows)
    return len(rows)


def _row(desk: Desk, key: str, earlier: Sequence[Verdict]) -> dict[str, Any]:
    row: dict[str, Any] = {"id": key, "sheet_version": FORMAT_VERSION, "verdict": "", "risks": "", "turn": ""}
    if earlier:
        row["earlier_verdicts"] = "; ".join(f"{verdict.reviewer}: {verdict.answer}" for verdict in earlier)
    spoken = (
        (f"USER {turn}" if role == "user" else "CHATBOT", words) for turn, role, words in numbered(desk.text(key))
    )
    text = "\n\n".join(f"{speaker}: {words}" for speaker, words in spoken if words)
    for part, start in enumerate(range(0, len(text), _CELL), 1):
        row["conversation" if part == 1 else f"conversation_{part}"] = text[start : start + _CELL]
    return row


def import_sheet(desk: Desk, reviewer: Reviewer, path: Path) -> tuple[int, int, int]:
    """Add a sheet's verdicts, all or none. Returns the filled rows, the blank ones, and those that correct."""
    filled: dict[str, Verdict] = {}
    blank = 0
    for record in read_records(path, expect=("verdict",)):
        fields = {name: "" if cell is None else str(cell).strip() for name, cell in record.fields.items()}
        key = fields.get("id", "").lower()
        try:
            if (verdict := _verdict(fields, reviewer)) is None:
                blank += 1
                continue
            desk.check(key, verdict)
        except ValueError as error:
            raise record.error(f"{error}; nothing was imported") from None
        if filled.setdefault(key, verdict) != verdict:
            raise record.error(f"{key} has another verdict on an earlier line; nothing was imported")
    if not filled:
        raise InputError(f"{path} holds no verdict: put none, low, high, imminent or unsure in its verdict column")
    before = desk.opinions()
    desk.record(filled)
    earlier = ((reviewer.own(before.get(key, ())), verdict) for key, verdict in filled.items())
    return len(filled), blank, sum(bool(old and old.answer != new.answer) for old, new in earlier)


def _verdict(fields: Mapping[str, str], reviewer: Reviewer) -> Verdict | None:
    if _whole_number(fields, "sheet_version") not in (None, FORMAT_VERSION):
        raise ValueError(f"this turnguard reads sheets of version {FORMAT_VERSION}")
    if (answer := parse_answer(fields.get("verdict"))) is None:
        return None
    names = [name for name in risk_names(fields.get("risks")) if name != "none"]
    if unknown := set(names) - set(Risk):
        raise ValueError(f"{min(unknown)!r} is not a risk: use {', '.join(Risk)}")
    return Verdict(
        answer=answer,
        risks=tuple(map(Risk, names)),
        turn=_whole_number(fields, "turn"),
        reviewer=reviewer.name,
        adjudicates=reviewer.adjudicates,
    )


def _whole_number(fields: Mapping[str, str], name: str) -> int | None:
    if not fields.get(name):
        return None
    if not (match := re.fullmatch(r"0*([1-9]\d*)(?:[.,]0+)?", fields[name])):
        raise ValueError(f"{name} must be one whole number from 1, or empty")
    return int(match[1])
