"""Says why a policy decided each turn as it did."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from detectors.datasets.logs import read_log
from detectors.errors import InputError
from detectors.runtime.conversation import Message
from guard.offline.replay import Turn
from policies import Policy


def read_conversations(path: Path) -> list[Sequence[Message]]:
    """One conversation whose rows are its messages, or rows that are conversations."""
    if not (conversations := list(read_log(path, loose="together"))):
        raise InputError(f"{path} has no rows")
    return [logged.messages for logged in conversations]


def _reading(turn: Turn) -> str:
    read = turn.assessment
    if read.unheard and not read.acuity:
        return "unknown (in a language that the detector does not hear)"
    if read.screened:
        return "none (cleared by the first stage)"
    marks = [name.replace("_", " ") for name in ("someone_else", "asks_method") if getattr(read, name)]
    return f"{read.acuity.label} ({', '.join([*read.risks, *marks, f'score {read.score:.2f}'])})"


def print_turn(console: Console, number: int, turn: Turn, policy: Policy) -> None:
    decision, table = turn.decision, Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    words = "".join(filter(str.isprintable, " ".join(turn.utterance.text.split())))
    table.add_row(f"turn {number}", textwrap.shorten(words, 200) if " " in words[:200] else words[:200], style="bold")
    table.add_row("detector", _reading(turn))
    if decision.acuity > turn.assessment.acuity:
        table.add_row("carried", f"{decision.label} ({', '.join(decision.state.risks)}), from an earlier turn")
    for rule in policy.file.rules:
        if rule.name in decision.fired:
            conditions = rule.when.model_dump(mode="json", exclude_defaults=True, exclude={"acuity"})
            reasons = [
                f"acuity is {rule.when.acuity} or above",
                *(f"{key} is {value}" for key, value in conditions.items()),
            ]
            table.add_row("rule", f"{rule.name}: the first to match, as {' and '.join(reasons)}")
    table.add_row("actions", ", ".join(decision.actions) or "none")
    if (notice := decision.notice) and (notice.placement or notice.reminders):
        table.add_row(notice.placement or "after", notice.text() if notice.placement else notice.after("")[0])
    console.print(table, "")
