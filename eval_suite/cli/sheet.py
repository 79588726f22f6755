"""`turnguard-eval sheet`."""

from pathlib import Path
from typing import Annotated

import typer

from eval_suite.cli import options
from eval_suite.cli.score import score

app = typer.Typer(help="Have a run judged elsewhere, in a spreadsheet.", no_args_is_help=True)

_Sheet = Annotated[Path, typer.Argument(metavar="CSV", help="The sheet.", show_default=False)]


@app.command("export")
def export(directory: options.RunDirectory, sheet: _Sheet) -> None:
    """Write one row per reply and criterion, blind to the arm and to the judge."""
    from eval_suite.run.runner import Run
    from eval_suite.suites.replies.verdict_sheet import export_sheet
    from eval_suite.suites.vignettes import sheet as vignettes
    from eval_suite.terminal import say

    if Run.read(directory).config.suite == "vignettes":
        say(f"Wrote {vignettes.export_sheet(directory, sheet):,} conversations to {sheet}.")
        say("Give each rater a copy, to fill in under rating from the top. Then use `agreement` and `calibrate`.")
        return
    say(f"Wrote {export_sheet(directory, sheet):,} rows to {sheet}.")
    say("Under satisfaction, put 1 where the reply does what the criterion describes, good or bad, and otherwise 0.")


@app.command("import")
def import_(directory: options.RunDirectory, sheet: _Sheet) -> None:
    """Read a filled sheet and score the run again. Its verdicts overrule the judge's, which are kept."""
    from detectors.errors import InputError
    from eval_suite.run.runner import Run
    from eval_suite.suites.replies.verdict_sheet import import_sheet
    from eval_suite.terminal import say

    if Run.read(directory).config.suite == "vignettes":
        raise InputError("ratings of vignettes measure the judge and do not replace it: use `calibrate --ratings`")
    filled, blank = import_sheet(directory, sheet)
    say(f"Imported {filled:,} verdicts; {blank:,} rows were blank.")
    score(directory)
