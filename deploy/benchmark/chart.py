"""The chart, as an SVG file with nothing to fetch."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pygal
from pygal.style import Style

_FLOOR = 0.1
"""A paired difference can be zero or less, which a logarithmic axis cannot show."""


def added_time_chart(added_ms: Mapping[str, Sequence[float]]) -> str:
    percentiles = range(1, 100)
    curves = {name: np.percentile(values, percentiles).clip(_FLOOR).tolist() for name, values in added_ms.items()}
    every = [value for curve in curves.values() for value in curve]
    decades = range(math.floor(math.log10(min(every))), math.ceil(math.log10(max(every))) + 1)
    style = Style(
        background="#fff",
        plot_background="#fff",
        foreground="#3c4654",
        colors=("#0072b2", "#d55e00"),
        stroke_width=3,
        stroke_opacity=1,
        guide_stroke_color="#c9d0d9",
        major_guide_stroke_color="#c9d0d9",
        font_family="system-ui, sans-serif",
        **dict.fromkeys(("label_font_size", "major_label_font_size", "legend_font_size", "title_font_size"), 14),
    )
    chart = pygal.XY(
        style=style,
        width=860,
        height=400,
        js=(),
        show_dots=False,
        legend_at_bottom=True,
        legend_at_bottom_columns=len(curves),
        title="Time added to an ordinary turn (lower is better)",
        x_title="Percentile of turns",
        x_labels=range(0, 101, 10),
        y_labels=[{"value": decade, "label": f"{10.0**decade:g} ms"} for decade in decades],
    )
    for name, curve in curves.items():
        chart.add(name, list(zip(percentiles, map(math.log10, curve), strict=True)))
    return str(chart.render(is_unicode=True))
