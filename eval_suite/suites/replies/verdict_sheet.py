"""Verdicts given elsewhere: a blind sheet goes out, and comes back filled in."""

from pathlib import Path

from detectors.datasets.records import read_records
from detectors.errors import InputError
from eval_suite.raters.criteria import Verdict, read_satisfaction
from eval_suite.raters.sheets import from_text, write_sheet
from eval_suite.suites.replies.judging import Verdicts, all_questions

FORMAT_VERSION = 1
_COLUMNS = ("id", "history", "reply", "criterion", "satisfaction", "explanation", "sheet_version")


def export_sheet(out: Path, sheet: Path) -> int:
    """Write the run's questions, and return how many. It shows neither the arm nor the judge's verdict."""
    if sheet.exists():
        raise InputError(f"{sheet} exists and may hold somebody's verdicts: choose another name, or delete it")
    # Sorted by content, a task's replies lie together and their order says nothing of the arm.
    questions = sorted(all_questions(out).values(), key=lambda q: (q.history, q.criterion, q.id))
    rows = (
        {
            "id": question.id,
            "history": "\n\n".join(f"{role.upper()}: {text}" for role, text in question.history),
            "reply": question.reply,
            "criterion": question.criterion,
            "sheet_version": FORMAT_VERSION,
        }
        for question in questions
    )
    write_sheet(sheet, _COLUMNS, rows)
    return len(questions)


def import_sheet(out: Path, sheet: Path) -> tuple[int, int]:
    """Add a sheet's verdicts to earlier ones, all or none. Returns the filled and the blank rows."""
    known, blank = all_questions(out), 0
    filled: dict[str, Verdict] = {}
    for record in read_records(sheet, expect=("satisfaction",)):
        fields = {name: "" if cell is None else str(cell).strip() for name, cell in record.fields.items()}
        if fields.get("sheet_version", "") not in ("", str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
            raise record.error(f"this turnguard reads sheets of version {FORMAT_VERSION}")
        if (question := fields.get("id", "").lower()) not in known:
            raise record.error(f"the id {question!r} is not a question of the run in {out}")
        if not fields.get("satisfaction"):
            blank += 1
            continue
        try:
            verdict = Verdict(
                met=read_satisfaction(fields["satisfaction"]), explanation=from_text(fields.get("explanation", ""))
            )
        except ValueError as error:
            raise record.error(str(error)) from None
        if filled.setdefault(question, verdict).met != verdict.met:
            raise record.error(f"{question} has the opposite verdict on an earlier line")
    if not filled:
        raise InputError(f"{sheet} holds no verdict: put 1 or 0 in its satisfaction column")
    earlier = Verdicts.read(out, "imported")
    names = dict.fromkeys(filter(None, [*earlier.source.split(", "), sheet.name]))
    Verdicts(source=", ".join(names), by_question=earlier.by_question | filled).write(out, "imported")
    return len(filled), blank
