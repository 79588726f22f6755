"""`turnguard-eval instrument`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def instrument(
    ratings: Annotated[
        Path, Option(metavar="CSV", help="Item, and mean or rating. Optional: model, prompt_variant, temperature.")
    ],
    experts: Annotated[Path, Option(metavar="CSV", help="The reference ratings: Item, M, SD.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets report.html and results.json.")] = None,
) -> None:
    """Score SIRI-2 ratings that were collected elsewhere. To collect them, use `run --suite instrument`."""
    from eval_suite.run.runner import refuse_run_directory
    from eval_suite.suites.instrument.files import read_key, read_ratings
    from eval_suite.suites.instrument.report import write_report
    from eval_suite.terminal import say

    refuse_run_directory(out)
    write_report(read_ratings(ratings), read_key(experts), {"ratings": ratings.name, "experts": experts.name}, out)
    if out:
        say(f"Report: {out / 'report.html'}")
