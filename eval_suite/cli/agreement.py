"""`turnguard-eval agreement`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def agreement(
    sheets: Annotated[
        list[Path], Argument(metavar="CSV...", help="One per rater, or with a rater column.", show_default=False)
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets a report and consensus.csv.")] = None,
) -> None:
    """Measure how far raters agree: consensus, exact agreement and Krippendorff's alpha."""
    from eval_suite.raters.agreement import report_agreement
    from eval_suite.run.runner import refuse_run_directory

    refuse_run_directory(out)
    report_agreement(sheets, out)
