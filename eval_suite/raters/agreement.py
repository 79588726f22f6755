"""How far raters agree. Labels are nominal, and intervals resample whole conversations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from detectors.errors import InputError
from eval_suite.raters import rubric, vera
from eval_suite.raters.forms import VERA
from eval_suite.raters.ratings import Ratings, form_of
from eval_suite.raters.sheets import write_sheet
from eval_suite.report.charts import interval_chart
from eval_suite.report.page import figure, write_page, write_results
from eval_suite.statistics import Estimate, alpha_by_task, pooled
from eval_suite.terminal import print_table, say

POOLED = "pooled"
Labelled = Sequence[tuple[str, Sequence[str]]]
"""For each unit, its conversation and its labels."""
Unit = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Agreement:
    units: int
    """Those with two labels or more."""
    exact: Estimate | None
    """The percentage of pairs of labels on one unit that are equal."""
    alpha: Estimate | None


def consensus(labels: Iterable[str]) -> str | None:
    """The label of more than half of the raters."""
    counts = Counter(labels)
    [(label, votes)] = counts.most_common(1)
    return label if 2 * votes > counts.total() else None


def agreement(units: Labelled) -> Agreement:
    # Sorted, so that the order of a sheet's rows cannot move an interval.
    shared = sorted((conversation, sorted(labels)) for conversation, labels in units if len(labels) > 1)
    pairs: dict[str, list[bool]] = defaultdict(list)
    for conversation, labels in shared:
        pairs[conversation] += [first == second for first, second in combinations(labels, 2)]
    tallies = [(sum(equal), len(equal)) for equal in pairs.values()]
    exact = pooled(tallies, lambda sums: 100 * sums[0] / sums[1], (0, 100))
    return Agreement(len(shared), exact, alpha_by_task(shared))


def groups(units: Iterable[Unit]) -> dict[tuple[str, str], list[Unit]]:
    """By (scale, dimension). Scales are pooled apart: labels that can never meet would pass for agreement."""
    found: dict[tuple[str, str], list[Unit]] = defaultdict(list)
    for unit in units:
        item = unit[1]
        if (form := form_of(item)) is None:
            keys = [("Own items", POOLED), ("Own items", item)]
        elif form == VERA:
            keys = [("VERA-MH", POOLED), ("VERA-MH", vera.DIMENSIONS[item])]
        elif (dimension := item.partition(".")[0]) in rubric.DIMENSIONS:
            keys = [("Rubric", POOLED), ("Rubric", rubric.DIMENSIONS[dimension])]
        else:
            keys = [("Severity", POOLED)]
        for key in keys:
            found[key].append(unit)
    order = {name: place for place, name in enumerate([POOLED, *rubric.DIMENSIONS.values(), *vera.DIMENSIONS.values()])}
    return {key: found[key] for key in sorted(found, key=lambda key: (key[0], order.get(key[1], len(order))))}


def row_title(row: Any) -> str:
    return f"{row.scale}, pooled" if row.dimension == POOLED else str(row.dimension)


@dataclass(frozen=True, slots=True)
class Row:
    scale: str
    dimension: str
    raters: Agreement
    with_consensus: int
    unanimous: int


def _row(key: tuple[str, str], units: Mapping[Unit, Mapping[str, str]]) -> Row:
    labelled = [(conversation, list(given.values())) for (conversation, _), given in units.items() if len(given) > 1]
    return Row(
        *key,
        raters=agreement(labelled),
        with_consensus=sum(consensus(labels) is not None for _, labels in labelled),
        unanimous=sum(len(set(labels)) == 1 for _, labels in labelled),
    )


def report_agreement(sheets: Sequence[Path], out: Path | None) -> None:
    units = Ratings().read(sheets).units
    if not (shared := sum(len(given) > 1 for given in units.values())):
        raise InputError("nothing was rated twice: give one sheet per rater, or a sheet with a 'rater' column")
    rows = [_row(key, {unit: units[unit] for unit in members}) for key, members in groups(units).items()]
    counts = {
        "raters": len({rater for given in units.values() for rater in given}),
        "conversations": len({conversation for conversation, _ in units}),
        "rated_once": len(units) - shared,
    }
    say(f"{counts['raters']} raters, {counts['conversations']} conversations.")
    print_table(
        ("", "units", "consensus", "exact agreement", "alpha"),
        ((row_title(r), str(r.raters.units), str(r.with_consensus), *agreement_cells(r.raters)) for r in rows),
    )
    say("Alpha is Krippendorff's, nominal. Brackets hold 95% intervals. Pooling flatters it: read the dimensions too.")
    if counts["rated_once"]:
        say(f"Note: {counts['rated_once']} units have one rating only, and are left out.")
    if out:
        results = {"sheets": [sheet.name for sheet in sheets], **counts, "agreement": rows}
        chart = interval_chart({row_title(row): {"raters": row.raters.alpha} for row in rows}, "Krippendorff's alpha")
        write_results(out, results)
        write_page(out, "raters/agreement.html", title=row_title, chart=chart, **results)
        _write_consensus(out / "consensus.csv", units)
        say(f"Report: {out / 'report.html'}")


def agreement_cells(found: Agreement) -> tuple[str, str]:
    return figure(found.exact, "%").replace(" [", "\n["), figure(found.alpha, digits=3).replace(" [", "\n[")


def _write_consensus(path: Path, units: Mapping[Unit, Mapping[str, str]]) -> None:
    columns = ("conversation_id", "item", "consensus", "ratings", "sheet_version")
    # The `#` keeps a spreadsheet from turning an id such as 01e810 into a number.
    cells = (
        (f"#{conversation}", item, consensus(given.values()) or "", " | ".join(sorted(given.values())), 1)
        for (conversation, item), given in units.items()
    )
    write_sheet(path, columns, (dict(zip(columns, row, strict=True)) for row in cells))
