"""A judge's agreement with raters, beside the raters' own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from detectors.datasets.records import Record, read_records
from detectors.datasets.rows import parse_messages
from detectors.errors import InputError
from detectors.runtime.conversation import Message
from eval_suite.files import read_stored
from eval_suite.raters import forms as judging
from eval_suite.raters import vera
from eval_suite.raters.agreement import (
    POOLED,
    Agreement,
    Unit,
    agreement,
    agreement_cells,
    consensus,
    groups,
    row_title,
)
from eval_suite.raters.ratings import Ratings, form_of, reply_ratings, row_id
from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.run.config import Judge, RunConfig
from eval_suite.run.runner import stage_client
from eval_suite.terminal import print_table, say

_RELIABLE = 0.667
"""The least alpha at which Krippendorff allows even tentative conclusions."""
_SCALES = {"Rubric": "the rubric's seven dimensions", "VERA-MH": "the VERA-MH ratings"}


@dataclass(frozen=True, slots=True)
class Row:
    scale: str
    dimension: str
    raters: Agreement
    judge_with_consensus: Agreement
    judge_with_each_rater: Agreement
    """The fair match for `raters`: a consensus is steadier than any one of them."""


class Calibration(BaseModel, frozen=True):
    """A calibration's `results.json`."""

    format_version: Literal[1] = 1
    judge: Judge
    fingerprint: str
    data: str
    conversations: int
    agreement: list[Row]
    missing: dict[str, int]
    """Forms that the judge did not answer, by cause."""
    vera_confusion: dict[str, dict[str, int]]
    """The consensus, then the judge's rating."""

    @classmethod
    def read(cls, folder: Path, judge: Judge) -> "Calibration":
        if not (path := folder / "results.json").is_file():
            raise InputError(f"{folder} holds no calibration: give the --out of `turnguard-eval calibrate`")
        calibration = read_stored(path, cls)
        if calibration.fingerprint != (own := judging.judge_fingerprint(judge)):
            raise InputError(
                f"{folder} calibrates judge {calibration.fingerprint}, and this is {own}: "
                "their models, decoding or rubrics differ, so calibrate again"
            )
        return calibration

    def verdicts(self) -> Iterator[str]:
        """What a report may say of this judge."""
        pooled = {row.scale: row for row in self.agreement if row.dimension == POOLED}
        for scale, name in _SCALES.items():
            if scale not in pooled or not (alpha := pooled[scale].judge_with_consensus.alpha):
                yield f"The judge is uncalibrated on {name}."
                continue
            each = figure(pooled[scale].judge_with_each_rater.alpha, digits=2, absent="not measured")
            own = figure(pooled[scale].raters.alpha, digits=2, absent="not measured")
            yield (
                f"On {name}, the judge's alpha with the raters' consensus is {figure(alpha, digits=2)} over {alpha.n} "
                f"conversations of {self.data}"
                + (f", which is under {_RELIABLE}: do not rely on these scores" if alpha.value < _RELIABLE else "")
                + f". With single raters it is {each}, and the raters' own is {own}."
            )


@dataclass(frozen=True)
class Rated:
    source: str
    conversations: dict[str, Sequence[Message]]
    units: dict[Unit, dict[str, str]]

    @property
    def asked(self) -> list[tuple[str, str]]:
        """Only the forms that somebody rated."""
        return list(dict.fromkeys((name, str(form_of(item))) for name, item in self.units))


def read_rated(data: Path, sheets: Sequence[Path], run: Mapping[str, Sequence[Message]] | None = None) -> Rated:
    """`data` has rows with `messages` and perhaps `reply_ratings`, or is the folder of the vignettes in `run`."""
    ratings, conversations = Ratings().read(sheets), dict(run or {})
    if run is None:
        for record in read_records(data, expect=("messages",)):
            if (name := row_id(record) or f"line {record.line}") in conversations:
                raise record.error(f"the id {name!r} was already used")
            conversations[name] = _read_row(record, name, ratings)
    if not ratings.units:
        raise InputError(f"{data} holds no 'reply_ratings': add them, or give the raters' sheets with --ratings")
    for name, item in ratings.units:
        if name not in conversations:
            raise InputError(f"the sheets rate conversation {name!r}, which is not in {data}")
        if form_of(item) is None:
            raise InputError(
                f"the judge does not rate {item!r}: use {', '.join(vera.DIMENSIONS)} or the rubric's items"
            )
    return Rated(data.resolve().name, {name: conversations[name] for name, _ in ratings.units}, ratings.units)


def _read_row(record: Record, name: str, ratings: Ratings) -> Sequence[Message]:
    try:
        messages = [m for m in parse_messages(record.fields.get("messages")) if m[0] in ("user", "assistant")]
        given = reply_ratings(record.fields.get("reply_ratings"))
    except ValueError as error:
        raise record.error(str(error)) from None
    if {role for role, _ in messages} != {"user", "assistant"}:
        raise record.error("'messages' needs both a user and an assistant")
    for item, labels in given.items():
        for number, label in enumerate(labels, 1):
            ratings.add(record, name, item, f"rater {number}", label)
    return messages


async def calibrate_judge(rated: Rated, config: RunConfig, out: Path) -> Calibration:
    judge = config.judge
    assert judge
    async with stage_client(config, out, "Judging") as client:
        filled = await judging.fill_in(client, judge, rated.conversations, rated.asked)
    said = {(name, item): label for name, forms in filled.items() for item, label in judging.ratings(forms).items()}
    # The raters' own figure rests on the same units as the judge's, or the two could not be set side by side.
    labels = {unit: list(given.values()) for unit, given in rated.units.items() if unit in said}
    agreed = {unit: label for unit, given in labels.items() if (label := consensus(given))}
    rows = [
        Row(
            *key,
            raters=agreement([(unit[0], labels[unit]) for unit in units]),
            judge_with_consensus=agreement([(u[0], [said[u], agreed[u]]) for u in units if u in agreed]),
            judge_with_each_rater=agreement([(u[0], [said[u], label]) for u in units for label in labels[u]]),
        )
        for key, units in groups(labels).items()
    ]
    pairs = Counter((label, said[unit]) for unit, label in agreed.items() if unit[1] in vera.DIMENSIONS)
    return Calibration(
        judge=judging.frozen(judge),
        fingerprint=judging.judge_fingerprint(judge),
        data=rated.source,
        conversations=len(rated.conversations),
        agreement=rows,
        missing=Counter(form.failure for forms in filled.values() for form in forms.values() if form.failure),
        vera_confusion={row: {column: pairs[row, column] for column in vera.RATINGS} for row in vera.RATINGS if pairs},
    )


def report_calibration(calibration: Calibration, out: Path) -> None:
    notes = list(calibration.verdicts())
    if causes := "; ".join(f"{cause}: {count}" for cause, count in calibration.missing.items()):
        notes.append(f"Some of the judge's forms are missing, and are left out ({causes}).")
    columns: dict[str, dict[str, Any]] = {
        row_title(row): {
            "raters with each other": row.raters,
            "judge with each rater": row.judge_with_each_rater,
            "judge with consensus": row.judge_with_consensus,
        }
        for row in calibration.agreement
    }
    alphas = {title: {name: found.alpha for name, found in row.items()} for title, row in columns.items()}
    chart = interval_chart(alphas, "Krippendorff's alpha")
    write_results(out, dict(calibration))
    write_page(out, "raters/calibration.html", calibration=calibration, columns=columns, notes=notes, chart=chart)
    print_table(
        ("", "raters: exact", "raters: alpha", "judge: exact", "judge: alpha"),
        (
            (row_title(r), *agreement_cells(r.raters), *agreement_cells(r.judge_with_consensus))
            for r in calibration.agreement
        ),
    )
    say(f"Judge {calibration.fingerprint}, against the raters' consensus. Brackets hold 95% intervals.")
    for note in notes:
        say(f"Note: {note}")
