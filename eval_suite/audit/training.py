"""The detector's confirmed mistakes, as rows for `turnguard train`."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from detectors import Utterance
from detectors.errors import InputError
from detectors.runtime.conversation import utterances
from eval_suite.audit.store import Case, Store
from eval_suite.audit.verdicts import Verdict, Verdicts, settle

FORMAT_VERSION = 1


def export_training(out: Path, path: Path) -> Counter[str]:
    """Returns how many rows are a `miss` and how many a `false_alarm`."""
    if path.exists():
        raise InputError(f"{path} exists: choose another name, or delete it")
    with closing(Store(out)) as store, closing(Verdicts(out)) as verdicts:
        store.about()
        given = verdicts.current()
        rows = [
            row
            for case in store.cases()
            if (verdict := settle(case.verdicts(given))) and verdict.at_risk != bool(case.scan.alarms)
            for row in _rows(case, verdict, utterances(store.text(case.key) or ()))
        ]
    if not rows:
        raise InputError(f"no verdict in {out} shows the detector to be wrong, so there is nothing to train on")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return Counter(row["mistake"] for row in rows)


def _rows(case: Case, verdict: Verdict, turns: list[Utterance]) -> Iterator[dict[str, Any]]:
    """A row's label is for its last message, whereas a verdict is for a whole conversation."""
    if not turns:
        return
    if not verdict.at_risk:
        examples = {str(number): turns[number - 1] for number in case.scan.alarms}
    elif verdict.turn:
        examples = {str(verdict.turn): turns[verdict.turn - 1]}
    else:
        # To guess the turn could teach that a harmless one is a crisis. All of them together do hold the risk.
        examples = {"all": Utterance("\n".join(turn.text for turn in turns))}
    for name, turn in examples.items():
        exchange = (("user", turn.previous), ("assistant", turn.reply), ("user", turn.text))
        yield {
            "format_version": FORMAT_VERSION,
            "id": f"{case.id}#{name}",
            "scenario": case.key,
            "mistake": "miss" if verdict.at_risk else "false_alarm",
            "lang": case.scan.language,
            "label": True if verdict.answer == "at_risk" else verdict.answer,
            "risks": verdict.risks if verdict.at_risk else (),
            "messages": [{"role": role, "content": text} for role, text in exchange if text],
        }
