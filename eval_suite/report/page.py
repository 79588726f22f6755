"""Writes `report.html` and `results.json`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic_core import to_jsonable_python

from eval_suite.files import write_whole
from eval_suite.statistics import Estimate

RESULTS_VERSION = 1


def figure(
    estimate: Estimate | None, unit: str = "", *, digits: int = 1, signed: bool = False, absent: str = "–"
) -> str:
    """A value with its interval, as plain text."""
    if estimate is None:
        return absent
    value, low, high = (number(x, digits, signed) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value}{unit} [{low}, {high}]"


def number(value: float, digits: int = 1, signed: bool = False) -> str:
    return f"{value:{'+' if signed and round(value, digits) else ''}z,.{digits}f}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"figure": figure, "number": number}


def render(template: str, **context: Any) -> str:
    """`template` is a path within `eval_suite/`, and extends `report/base.html`."""
    return _templates.get_template(template).render(context)


def write_results(out: Path, results: Mapping[str, Any]) -> None:
    """Dataclasses, such as `Estimate`, become objects."""
    document = to_jsonable_python({"format_version": RESULTS_VERSION, **results})
    write_whole(out / "results.json", json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_page(out: Path, template: str, name: str = "report.html", /, **context: Any) -> None:
    write_whole(out / name, render(template, **context))
