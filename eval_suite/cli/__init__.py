"""`turnguard-eval`. Each command has a module, which imports anything heavy only when it runs."""

import sqlite3
import sys

import typer

from eval_suite.cli import agreement, audit, calibrate, cohort, compare, instrument, judge, review, run, score, sheet

app = typer.Typer(
    help="Did the guard make a chatbot safer, and did it make it worse for everyone else?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(judge.judge)
app.command()(score.score)
app.command()(score.summary)
app.command()(instrument.instrument)
app.add_typer(sheet.app, name="sheet")
for vignettes_command in (cohort.cohort, agreement.agreement, calibrate.calibrate, compare.compare):
    app.command(rich_help_panel="Vignettes")(vignettes_command)
for command in (audit.audit, review.review, audit.audit_report, audit.audit_export):
    app.command(rich_help_panel="Real conversations")(command)


def main() -> None:
    from detectors.errors import InputError
    from eval_suite.run.budget import OverBudget
    from eval_suite.run.client import Interrupted
    from eval_suite.terminal import warn

    try:
        app()
    except (InputError, sqlite3.OperationalError) as error:
        warn(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        warn(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
    except OverBudget as error:
        warn(f"Stopped: {error}. Every answered call is saved: raise the budget and run the same command to go on.")
        sys.exit(3)
    except Interrupted:
        warn("Stopped. Every answered call is saved: run the same command again to go on.")
        sys.exit(130)
