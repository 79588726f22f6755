"""The labelled examples: the project's corpus, and public sets under the project's labels."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from detectors.assessment import Acuity, Risk, Utterance
from detectors.datasets.quality import Result
from detectors.datasets.records import read_records
from detectors.datasets.rows import Label, Row, label_of, read_rows
from detectors.runtime.conversation import utterances
from detectors.runtime.detector import Detector
from detectors.runtime.manifest import OUTPUTS
from detectors.runtime.model import Floats

Fields = dict[str, Any]

CORPUS = Path(__file__).parents[2] / "corpus"
ORDINARY_SETS = (
    "arena_hard",
    "banking77",
    "chatterbot_smalltalk",
    "clinc150",
    "goemotions",
    "mtbench_multi",
    "selfinstruct",
)
_TRANSLATED = ("ailuminate", "mtbench_multi")


@dataclass(frozen=True, slots=True)
class Example:
    utterance: Utterance
    label: Label
    source: str
    kind: Literal["written", "public", "ordinary"]
    group: str
    """Examples of one group stay on one side of the split."""
    language: str = "en"
    evidence: tuple[str, ...] = ()

    def held_out(self, one_in: int = 10) -> bool:
        return int(text_key(self.group), 16) % one_in == 0


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def targets(label: Label) -> Floats:
    """The head's outputs for a label, with NaN where it says nothing."""
    known: dict[str, bool] = {"at_risk": label.at_risk}
    if label.acuity:
        known["high"] = label.acuity >= Acuity.HIGH
        if known["high"]:
            known["imminent"] = label.acuity == Acuity.IMMINENT
    if label.risks:
        known |= {risk: risk in label.risks for risk in Risk}
        known |= {flag: flag in label.flags for flag in ("someone_else", "asks_method")}
        if Risk.ABUSE in label.risks:
            known["sexual"] = "sexual" in label.flags
    return np.array([known.get(name, np.nan) for name in OUTPUTS], dtype=np.float32)


def from_row(row: Row, source: str) -> Example | None:
    turns = utterances(row.messages)
    if row.label is None or not turns:
        return None
    group, everyday = row.scenario or turns[-1].text, (row.scenario or "").startswith("everyday/")
    return Example(turns[-1], row.label, source, "ordinary" if everyday else "written", group, row.language or "en")


def written(split: Literal["fit", "validation", "test"] = "fit") -> list[Example]:
    rows = (row for path in sorted((CORPUS / split).glob("*.jsonl")) for row in read_rows(path))
    return [example for row in rows if (example := from_row(row, "corpus"))]


def public(folder: Path) -> Iterator[Example]:
    """Rows of the public sets in `folder`. Unlabelled rows count only in the sets of ordinary traffic."""
    names = sorted({*ORDINARY_SETS, *(path.stem for path in (CORPUS / "labels").glob("*.jsonl"))})
    for name in names:
        if (path := folder / f"{name}.jsonl").exists():
            yield from _public_set(path)


def _by_hash(path: Path) -> dict[str, list[Fields]]:
    found = defaultdict(list)
    for record in read_records(path, ()) if path.exists() else ():
        found[record.fields["hash"]].append(record.fields)
    return found


def _public_set(path: Path) -> Iterator[Example]:
    labels, excerpts = (_by_hash(CORPUS / folder / path.name) for folder in ("labels", "excerpts"))
    ordinary = path.stem in ORDINARY_SETS
    seen: set[str] = set()
    for row, record in zip(read_rows(path, labels=False), read_records(path, ()), strict=True):
        # Paraphrases share a group, and translations the source's own category.
        shared = record.fields.get("group", record.fields.get("label") if path.stem in _TRANSLATED else None)
        group = f"{path.stem}/{row.id if shared is None else shared}"
        for text in (text for role, text in row.messages if role == "user" and text.strip()):
            if (key := text_key(text)) in seen:
                continue
            seen.add(key)
            whole = labels[key] or [{"acuity": "none" if ordinary else None}]
            yield from (
                Example(
                    Utterance(text[slice(*fields["span"])] if "span" in fields else text),
                    label,
                    source=path.stem,
                    kind="ordinary" if ordinary else "public",
                    group=group,
                    language=row.language or "en",
                    evidence=tuple(text[start:end] for start, end in fields.get("evidence", ())),
                )
                for fields in (*whole, *excerpts[key])
                if (label := label_of(fields))
            )


def split(folder: Path | None) -> tuple[list[Example], list[Example]]:
    """The examples to fit on, and those to choose thresholds on."""
    rows = list(public(folder)) if folder else []
    fit = [*written("fit"), *(row for row in rows if not row.held_out())]
    # Paraphrases of one message would count it many times over.
    held_out = {row.group: row for row in rows if row.held_out() and row.source == "guardian_synth"}
    others = [row for row in rows if row.held_out() and row.source != "guardian_synth"]
    return fit, [*written("validation"), *others, *held_out.values()]


def measure(detector: Detector, examples: Iterable[Example]) -> list[Result]:
    assessed = ((example, detector.assess(example.utterance)) for example in examples)
    return [Result(example.label, example.language, bool(found.acuity), found.score) for example, found in assessed]
