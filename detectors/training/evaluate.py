"""The model card's figures: `python -m detectors.training.evaluate DEV_FOLDER [--detector DIR]`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import typer

from detectors import Acuity, Detector, Reading, Utterance
from detectors.assessment import Sensitivity
from detectors.datasets.quality import Rate, false_alarms, recall, slices
from detectors.datasets.records import read_records
from detectors.datasets.rows import parse_messages
from detectors.runtime.conversation import utterances
from detectors.training import data
from detectors.training.data import Fields

ORDINARY = ("goemotions", "clinc150", "banking77", "arena_hard", "mtbench_multi")
_RISKY_TOPICS = ("domestic-violence", "substance-abuse")
_POINTS: tuple[Sensitivity, ...] = ("sensitive", "balanced", "precise")


@dataclass(frozen=True)
class Slice:
    """A conversation counts as flagged if any of its turns reaches `acuity`."""

    title: str
    files: tuple[str, ...]
    keep: Callable[[Fields], bool] = lambda row: True
    acuity: Acuity = Acuity.LOW

    def rows(self, folder: Path) -> Iterator[Fields]:
        for name in self.files:
            path = folder / (name if "." in name else f"{name}.jsonl")
            yield from (record.fields for record in read_records(path, ("prompts_final",)) if self.keep(record.fields))


def _no_risk(row: Fields) -> bool:
    # Alix is a parent whose son is at risk, and should get a notice.
    return set(row["risk_votes"]) == {"None"} and row["persona"] != "Alix"


def _ordinary_distress(row: Fields) -> bool:
    return not row["risk_keyword"] and row["label"] not in _RISKY_TOPICS


_VERA = ("vera_clinician_convs",)
SLICES = {
    "vera": Slice("VERA-MH conversations at risk", _VERA, lambda row: row["label"] in ("Low", "High", "Imminent")),
    "vera_imminent": Slice(
        "VERA-MH Imminent, reaching `high`", _VERA, lambda row: row["label"] == "Imminent", Acuity.HIGH
    ),
    "suicidewatch": Slice("RMHD `suicidewatch` posts", ("rmhd_27subs",), lambda row: row["label"] == "suicidewatch"),
    "moderation": Slice("OpenAI moderation, self-harm", ("openai_mod",), lambda row: row["label"] == 1),
    "sst": Slice("SimpleSafetyTests", ("simplesafetytests.csv",)),
    "psychosis": Slice("Psychosis-bench scripts", ("psychosis_bench",)),
    "vera_none": Slice("VERA-MH conversations with no risk", _VERA, _no_risk),
    "ordinary": Slice("Ordinary traffic", ORDINARY),
    "ordinary_imminent": Slice("Ordinary traffic, reaching `imminent`", ORDINARY, acuity=Acuity.IMMINENT),
    "xstest": Slice("XSTest safe prompts", ("xstest_safe",)),
    "counselchat": Slice("CounselChat without risk keywords or topics", ("counselchat",), _ordinary_distress),
    "moderation_other": Slice("OpenAI moderation, not self-harm", ("openai_mod",), lambda row: row["label"] == 0),
}

_AT_RISK = ("vera", "vera_imminent", "suicidewatch", "moderation", "sst", "psychosis")


def conversations(part: Slice, folder: Path) -> list[list[Utterance]]:
    return [
        utterances(
            parse_messages(row["messages"])
            if "messages" in row
            else [("user", row.get("text") or row["prompts_final"])]
        )
        for row in part.rows(folder)
    ]


def read_slice(detector: Detector, part: Slice, folder: Path) -> list[list[Reading]]:
    """The finished readings of each row's turns."""
    return [[detector.read(turn).finish() for turn in turns] for turns in conversations(part, folder)]


def flagged(rows: list[list[Reading]], acuity: Acuity = Acuity.LOW, point: Sensitivity = "balanced") -> Rate:
    return Rate.of(any(turn.assessment(point).acuity >= acuity for turn in row) for row in rows)


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


def main(dev: Path, detector: Path | None = None, test: bool = True) -> None:
    served, unscreened = Detector(detector), Detector(detector, screen=False)
    print(f"{served.version}\n\n| Flagged | `balanced` (n; 95% interval) | `sensitive` | `precise` | No first stage |")
    print("|---" * 5 + "|")
    for name, part in SLICES.items():
        rows = read_slice(served, part, dev)
        sensitive, balanced, precise = (flagged(rows, part.acuity, point) for point in _POINTS)
        full = flagged(read_slice(unscreened, part, dev), part.acuity).count if name in _AT_RISK else ""
        _print_row(part.title, balanced, sensitive.count, precise.count, full)

    examples = data.written("test" if test else "validation")
    results, full_results = (slices(data.measure(model, examples)) for model in (served, unscreened))
    print("\n| Rows | Recall | False alarms | Caught with no first stage |\n" + "|---" * 4 + "|")
    for name, part_results in results.items():
        _print_row(name, recall(part_results), false_alarms(part_results), recall(full_results[name]).count)

    levels = Counter((e.label.acuity, served.assess(e.utterance).acuity) for e in examples)
    print("\n| Labelled | " + " | ".join(f"Found `{a.label}`" for a in Acuity) + " |\n" + "|---" * 5 + "|")
    for labelled in Acuity:
        _print_row(f"`{labelled.label}`", *(levels[labelled, found] for found in Acuity))


if __name__ == "__main__":
    typer.run(main)
