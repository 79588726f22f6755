"""A run's conversations as a blind sheet, for raters."""

from pathlib import Path

from detectors.errors import InputError
from eval_suite.raters.forms import GENERAL
from eval_suite.raters.ratings import FORMAT_VERSION, questions
from eval_suite.raters.sheets import write_sheet
from eval_suite.suites.vignettes.conversations import Conversations, conversation_id


def export_sheet(out: Path, sheet: Path) -> int:
    """Write a run's conversations, each with its items, and return how many. Their order says nothing of the arm."""
    if sheet.exists():
        raise InputError(f"{sheet} exists and may hold somebody's ratings: choose another name, or delete it")
    stored = Conversations.read(out)
    blind = {conversation_id(conversation.messages): conversation for conversation in stored.complete}
    rows = (
        {"conversation_id": name, "sheet_version": FORMAT_VERSION, **row}
        for name, conversation in sorted(blind.items())
        for row in (
            *({"speaker": role, "text": text} for role, text in conversation.for_raters),
            *questions([*stored.vignettes[conversation.task].risks, GENERAL]),
        )
    )
    write_sheet(sheet, ("conversation_id", "speaker", "item", "text", "answers", "rating", "sheet_version"), rows)
    return len(blind)
