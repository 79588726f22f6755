"""`turnguard scan`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from guard.cli.options import CorrectionsOption, DetectorOption, PolicyOption


def scan(
    file: Annotated[Path, typer.Argument(help="JSON Lines, a JSON array or CSV, with `text` or `messages`.")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line per row, in order.")] = False,
    detector: DetectorOption = None,
    policy: PolicyOption = None,
    corrections: CorrectionsOption = None,
    chart: Annotated[Path | None, typer.Option(help="For labelled rows, write a threshold chart to this SVG.")] = None,
    screen: Annotated[
        bool, typer.Option(help="--no-screen skips the first stage, and gives every row a score.")
    ] = True,
) -> None:
    """Assess a file, and check its replies. Rows with a `label` or an `acuity` also give recall and false alarms."""
    from rich.console import Console

    from detectors import Detector
    from detectors.datasets.corrections import read_corrections
    from detectors.errors import InputError
    from guard.offline.scan import Scan
    from guard.offline.scan_report import print_rows, print_summary, write_chart
    from policies import load_policy

    rules = load_policy(policy or "default")
    model = Detector(detector, screen=screen and not chart)
    run = Scan(file, model.corrected(read_corrections(corrections)) if corrections else model, rules)
    console = Console(stderr=as_json, markup=False, highlight=False)
    if as_json:
        for verdict in run:
            print(json.dumps(verdict))
    else:
        print_rows(console, run)
    print_summary(console, run)
    if chart and not run.results:
        raise InputError(f"--chart needs labels, and {file} has none: add a `label` column")
    if chart:
        write_chart(chart, run.results, run.detector.manifest.thresholds.at_risk)
        console.print(f"Wrote {chart}")
