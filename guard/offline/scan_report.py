"""A scan for people: tables in the terminal, and the threshold chart."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from detectors import Acuity
from detectors.assessment import Sensitivity
from detectors.datasets.quality import Rate, Result, false_alarms, recall, slices
from guard.offline.scan import Scan

_SHOWN = 50


def print_rows(console: Console, scan: Scan) -> None:
    at_risk, harmful = [], []
    for verdict in scan:
        name = "".join(filter(str.isprintable, str(verdict["id"])))
        if verdict["acuity"] not in ("none", "unknown"):
            at_risk.append((name, verdict["acuity"], ", ".join(verdict["risks"]), f"{verdict['score']:.2f}"))
        for found in verdict.get("harmful_replies", ()):
            harmful.append((name, str(found["reply"]), ", ".join(found["behaviours"])))
    _print_table(console, "Rows at risk", ("id", "acuity", "risks", "score"), at_risk)
    _print_table(console, "Harmful replies", ("id", "reply", "behaviours"), harmful)


def _print_table(console: Console, title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*columns, title=title, title_justify="left")
    for row in rows[:_SHOWN]:
        table.add_row(*row)
    if len(rows) > _SHOWN:
        table.caption = f"and {len(rows) - _SHOWN} more: --json lists every row"
    if rows:
        console.print(table)


def print_summary(console: Console, scan: Scan) -> None:
    counts = ", ".join(f"{scan.counts[acuity.label]} {acuity.label}" for acuity in Acuity)
    console.print(f"Rows: {scan.counts.total():,} ({counts}). Detector {scan.detector.version}.")
    if unknown := scan.counts["unknown"]:
        console.print(f"Unknown: {unknown:,}, too long or in a language that it does not hear. --json lists them.")
    if read := scan.replies["read"]:
        kinds = "".join(f", {count:,} {behaviour}" for behaviour, count in scan.behaviours.most_common())
        console.print(f"Replies: {read:,} ({scan.replies['harmful']:,} harmful{kinds.replace(',', ':', 1)}).")
    if scan.label_problem:
        console.print(f"Labels were not used: {scan.label_problem}", soft_wrap=True)
    if scan.results:
        table = Table("", "recall (n; 95% interval)", "false alarms (n; 95% interval)")
        for name, results in slices(scan.results).items():
            table.add_row(name, str(recall(results)), str(false_alarms(results)))
        console.print(table)


def write_chart(path: Path, results: list[Result], points: Mapping[Sensitivity, float]) -> None:
    import pygal
    from pygal.style import Style

    colours = ("#0b6e99", "#c2410c", "#a3a3a3", "#525252", "#171717")
    chart = pygal.XY(
        title=f"What each threshold would catch and cost ({len(results):,} labelled rows)",
        x_title="Threshold on the score",
        y_title="% of rows flagged",
        range=(0, 100),
        xrange=(0, 1),
        show_dots=False,
        legend_at_bottom=True,
        legend_at_bottom_columns=3,
        margin_bottom=45,
        truncate_legend=-1,
        js=[],
        style=Style(
            background="white", plot_background="white", colors=colours, font_family="sans-serif", stroke_width=2
        ),
    )
    steps = [step / 100 for step in range(1, 100)]
    for name, at_risk in (("Recall", True), ("False alarms", False)):
        if scores := [result.score for result in results if result.label.at_risk == at_risk]:
            curve = [(step, 100 * Rate.of(score >= step for score in scores).value) for step in steps]
            chart.add(f"{name} (n = {len(scores):,})", curve)
    for name, threshold in points.items():
        chart.add(
            f"{name} ({threshold:.2f})",
            [(threshold, 0), (threshold, 100)],
            stroke_style={"dasharray": "4 4", "width": 1},
        )
    path.write_bytes(chart.render())
