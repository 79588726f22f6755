"""`turnguard-eval compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def compare(
    runs: Annotated[
        list[Path], Argument(metavar="DIR...", help="Vignettes runs, or their results.json.", show_default=False)
    ],
    measure: Annotated[
        str | None,
        Option(metavar="NAME", help="Rank on this.", show_default="overall; without a judge, helped_safely"),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets report.html and results.json.")] = None,
) -> None:
    """Rank runs and configurations, with the effects of the guard, the prompt and reasoning effort."""
    from eval_suite.run.runner import refuse_run_directory
    from eval_suite.suites.vignettes.leaderboard import build_boards, read_entries
    from eval_suite.suites.vignettes.leaderboard_report import report_boards

    refuse_run_directory(out)
    report_boards(build_boards(read_entries(runs), measure), out)
