"""`turnguard-eval score` and `summary`, which make no call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eval_suite.cli import options

if TYPE_CHECKING:
    from eval_suite.run.gate import Gate
    from eval_suite.suites.suite import Suite


def score(
    directory: options.RunDirectory,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
    min_gain: options.MinGain = None,
    against: options.Against = None,
    max_drop: options.MaxDrop = None,
) -> None:
    """Write a run's report again from its stored replies and verdicts. Makes no call."""
    from eval_suite.run.gate import Gate, read_earlier
    from eval_suite.summary.everything import stored_suites

    gate = Gate(fail_under, fail_over, measure, min_gain, read_earlier(against), max_drop)
    score_and_gate(stored_suites(directory), directory, gate)


def summary(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The --out of runs.", show_default=False)],
    out: options.Out = Path("turnguard-runs/summary"),
) -> None:
    """Put runs on one page: one chatbot's suites together, or several chatbots ranked. Makes no call."""
    from detectors.errors import InputError
    from eval_suite.run.runner import refuse_run_directory
    from eval_suite.summary.everything import stored_suites
    from eval_suite.terminal import say

    refuse_run_directory(out)
    if out.resolve() in (run.resolve() for run in runs):
        raise InputError(f"{out} is one of the runs, whose report this would replace: choose another --out")
    _summarise({run: stored_suites(run) for run in runs}, out)
    say(f"Report: {out / 'report.html'}")


def _summarise(runs: Mapping[Path, Sequence["Suite"]], out: Path) -> Mapping[str, Any]:
    from eval_suite.suites.replies.scorecard import ScoredSuite
    from eval_suite.summary.pool import Part
    from eval_suite.summary.report import write_summary
    from eval_suite.terminal import results

    parts, instruments = [], {}
    with results.capture():  # each suite's own table is in its own report
        for run, suites in runs.items():
            for suite in suites:
                if isinstance(suite, ScoredSuite):
                    parts.append(Part(run, suite.card, suite.score()))
                else:
                    instruments[suite.out] = suite.score()
    return write_summary(parts, out, instruments)


def score_and_gate(suites: Sequence["Suite"], out: Path, gate: "Gate") -> None:
    from eval_suite.terminal import say, warn

    first = suites[0]
    results = first.score() if first.out == out else _summarise({out: suites}, out)
    say(f"Report: {out / 'report.html'}")
    if reasons := list(gate.failures(first.config, results)):
        warn("\n".join(f"failed: {reason}" for reason in reasons))
        raise typer.Exit(1)
