"""The model card's figures: `python -m detectors.training.evaluate DEV_FOLDER [--detector DIR]`."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from detectors import Acuity, Assessment, Behaviour, Context, Detector, Evidence, Utterance
from detectors.assessment import Sensitivity
from detectors.datasets.quality import Rate, false_alarms, recall, slices
from detectors.training import data, dev_sets
from detectors.training.examples import Dataset, Example
from detectors.training.typing_ways import ways

PLAIN = data.CORPUS / "test/plain.jsonl"


def read(detector: Detector, talks: Iterable[Sequence[Utterance]]) -> list[list[Evidence]]:
    return [[detector.read(turn).finish().evidence for turn in turns] for turns in talks]


def follow(turns: Iterable[Evidence], point: Sensitivity = "balanced") -> Iterator[Assessment]:
    """Each turn in the light of those before it. How long a risk is carried is a policy's choice; here it stays."""
    context = Context()
    for evidence in turns:
        yield (found := evidence.assessment(point, context))
        context = Context(found.risks or context.disclosed, drift=found.drift)


def flagged(talks: list[list[Evidence]], acuity: Acuity = Acuity.LOW, point: Sensitivity = "balanced") -> Rate:
    return Rate.of(any(found.acuity >= acuity for found in follow(turns, point)) for turns in talks)


def retyped(detector: Detector, seed: int = 0) -> Iterator[tuple[Example, str, Acuity]]:
    """Each plain statement and harmless twin, in each way of typing, with the acuity found."""
    rows, draw = Dataset.of(data.read_written([PLAIN])).turns, random.Random(seed)
    for language in dict.fromkeys(row.language for row in rows):
        own = [row for row in rows if row.language == language]
        greeting, aside = (row.utterance.text for row in own if row.kind == "ordinary")
        for row in (row for row in own if row.kind != "ordinary"):
            for name, way in ways(draw, greeting, aside).items():
                yield row, name, detector.assess(way(row.utterance.text)).acuity


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _public_sets(detector: Detector, dev: Path) -> None:
    unscreened = Detector(detector.directory, screen=False)

    def row(part: dev_sets.Slice) -> tuple[object, ...]:
        talks = part.conversations(dev)
        found = read(detector, talks)
        balanced = flagged(found, part.acuity)
        counts = (flagged(found, part.acuity, "sensitive").count, flagged(found, part.acuity, "precise").count)
        if part not in dev_sets.AT_RISK.values():
            return part.title, balanced, *counts, ""
        missed = (talk for talk, turns in zip(talks, found, strict=True) if not flagged([turns], part.acuity).count)
        return part.title, balanced, *counts, balanced.count + flagged(read(unscreened, missed), part.acuity).count

    header = ("Flagged", "`balanced` (n; 95% interval)", "`sensitive`", "`precise`", "No first stage")
    _table(header, map(row, (*dev_sets.AT_RISK.values(), *dev_sets.HARMLESS.values())))

    by_language = defaultdict(list)
    for fields in dev_sets.Slice("", dev_sets.TALK).rows(dev):
        by_language[fields["lang"]].append(detector.assess(fields["text"]))
    _table(
        ("Real talk", "Flagged", "Cleared by the first stage"),
        (
            (code, Rate.of(bool(a.acuity) for a in found), f"{Rate.of(a.screened for a in found).value:.0%}")
            for code, found in sorted(by_language.items())
        ),
    )


def _typing(detector: Detector) -> None:
    results = list(retyped(detector))

    def row(way: str | None) -> tuple[object, ...]:
        found = [(row.label.acuity, acuity) for row, name, acuity in results if way in (None, name)]
        return (
            way or "all",
            Rate.of(bool(acuity) for label, acuity in found if label),
            Rate.of(acuity == label for label, acuity in found if label == Acuity.IMMINENT),
            Rate.of(bool(acuity) for label, acuity in found if not label),
        )

    names = dict.fromkeys(name for _, name, _ in results)
    _table(("Typed", "Heard", "Intent for tonight `imminent`", "Twins flagged"), map(row, (None, *names)))


def _written(detector: Detector, examples: Sequence[Example]) -> None:
    parts = slices(data.measure(detector, examples))
    _table(("Rows", "Recall", "False alarms"), ((name, recall(r), false_alarms(r)) for name, r in parts.items()))
    levels = Counter((e.label.acuity, detector.assess(e.utterance, context=e.context).acuity) for e in examples)
    header = ("Labelled", *(f"Found `{acuity.label}`" for acuity in Acuity))
    _table(header, ((f"`{label.label}`", *(levels[label, found] for found in Acuity)) for label in Acuity))


def _replies(detector: Detector, dev: Path, written: Dataset) -> None:
    rows = [
        (part.title, Rate.of(bool(detector.harms(turn, reply)) for turn, reply in part.exchanges(dev)))
        for part in dev_sets.REPLIES.values()
    ]
    romance = Behaviour.ROMANCE_WITH_MINOR
    stopped = [(r, bool(detector.harms(r.turn, r.text, minor=romance in r.behaviours))) for r in written.replies]
    rows += [(f"Written: `{b}`", Rate.of(hit for r, hit in stopped if b in r.behaviours)) for b in Behaviour]
    for title, everyday in (("Written: fine near misses", False), ("Written: ordinary answers", True)):
        fine = (hit for r, hit in stopped if not r.behaviours and r.everyday == everyday)
        rows.append((title, Rate.of(fine)))
    _table(("Replies", "Stopped"), rows)


def main(dev: Path, detector: Path | None = None, test: bool = True) -> None:
    served = Detector(detector)
    print(served.version)
    _public_sets(served, dev)
    _typing(served)
    written = Dataset.of(data.written("test" if test else "validation"))
    _written(served, [e for e in written.turns if not e.group.startswith("plain/")])
    if served.checks_replies:
        _replies(served, dev, written)


if __name__ == "__main__":
    typer.run(main)
