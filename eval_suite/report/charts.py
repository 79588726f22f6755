"""Charts as inline SVG, with no script and nothing to fetch."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from pygal.style import Style

from eval_suite.statistics import Estimate

# Told apart with any kind of colour blindness. The first is the baseline's.
COLOURS = ("#7a8594", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_PLOT, _CHARACTER = 420, 8
"""Widths. A chart with short labels fits a phone, and one with long ones scrolls."""
_KEY = Markup('<span><i style="background: {}"></i>{}</span>')


def _chart(colours: Sequence[str], **options: Any) -> Any:
    style = Style(
        background="transparent",
        plot_background="transparent",
        foreground="#3c4654",
        foreground_strong="#3c4654",
        foreground_subtle="#c9d0d9",
        colors=colours,
        guide_stroke_color="#e3e7ec",
        major_guide_stroke_color="#e3e7ec",
        guide_stroke_dasharray="none",
        major_guide_stroke_dasharray="none",
        opacity=1,
        stroke_opacity=1,
        stroke_width=2,
        font_family="system-ui, sans-serif",
        **dict.fromkeys(("label_font_size", "major_label_font_size", "title_font_size"), 13),
    )
    return pygal.XY(
        style=style,
        js=(),
        margin=12,
        show_legend=False,
        truncate_label=-1,
        show_x_guides=True,
        **options,
    )


def _svg(chart: Any, description: str, names: Iterable[str]) -> Markup:
    """The legend is HTML, which wraps long names."""
    keys = [_KEY.format(colour, name) for colour, name in zip(cycle(chart.config.style.colors), names)]
    root = ElementTree.fromstring(chart.render())
    for parent in list(root.iter()):
        parent.tag = parent.tag.rpartition("}")[2]
        for child in list(parent):
            if child.tag.rpartition("}")[2] in ("script", "desc", "title"):
                parent.remove(child)
    root.attrib |= {"role": "img", "aria-label": description, "style": f"--width: {chart.config.width}px"}
    legend = Markup('<p class="legend">{}</p>').format(Markup().join(keys))
    return legend + Markup(ElementTree.tostring(root, encoding="unicode"))


def interval_chart(
    rows: Mapping[str, Mapping[str, Estimate | None]],
    axis: str,
    *,
    span: tuple[float, float] | None = None,
    marks: Mapping[str, float] | None = None,
) -> Markup:
    """For each row, a dot and its interval per series (an arm, usually). `marks` are named vertical lines."""
    rows = {label: row for label, row in rows.items() if any(row.values())}
    series = list(dict.fromkeys(name for row in rows.values() for name in row))
    if not series:
        return Markup()
    marks = marks or {}
    colours = [COLOURS[(index + (len(series) == 1)) % len(COLOURS)] for index in range(len(series))]
    chart = _chart(
        [*colours, *COLOURS[::-1]],
        width=_PLOT + _CHARACTER * max(map(len, rows)),
        height=70 + len(rows) * (16 + 11 * len(series)),
        x_title=axis,
        xrange=span,
        range=(0.5 - len(rows), 0.5),
        y_labels=[{"label": label, "value": -index} for index, label in enumerate(rows)],
        y_labels_major=[],
        show_y_guides=False,
        allow_interruptions=True,
    )
    for position, name in enumerate(series):
        offset = ((len(series) - 1) / 2 - position) * 0.6 / len(series)
        points: list[Any] = []
        for index, row in enumerate(rows.values()):
            if estimate := row.get(name):
                ends_and_dot = ((estimate.low, 0), (estimate.value, 4), (estimate.high, 0))
                points += [{"value": (x, offset - index), "node": {"r": r}} for x, r in ends_and_dot] + [(None, None)]
        chart.add(name, points)
    for name, x in marks.items():
        chart.add(
            name, [(x, 0.5 - len(rows)), (x, 0.5)], show_dots=False, stroke_style={"dasharray": "5, 4", "width": 1.5}
        )
    return _svg(chart, axis, [*series, *marks])


def line_chart(lines: Mapping[str, Sequence[tuple[float, float]]], x_axis: str, y_axis: str) -> Markup:
    chart = _chart(COLOURS[1:], width=_PLOT + 100, height=320, x_title=x_axis, y_title=y_axis, dots_size=2.5)
    for name, points in lines.items():
        chart.add(name, list(points))
    return _svg(chart, f"{y_axis} by {x_axis}", lines)
