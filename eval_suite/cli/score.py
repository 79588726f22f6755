"""`turnguard-eval score`."""

from typing import TYPE_CHECKING

import typer

from eval_suite.cli import options

if TYPE_CHECKING:
    from eval_suite.suites.suite import Suite


def score(
    directory: options.RunDirectory,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
) -> None:
    """Write a run's report again from its stored replies and verdicts. Makes no call."""
    from eval_suite.run.runner import Run
    from eval_suite.suites.suite import open_suite

    score_and_gate(open_suite(Run.read(directory).config, directory), fail_under, fail_over, measure)


def score_and_gate(
    suite: "Suite", least: float | None = None, most: float | None = None, measure: str | None = None
) -> None:
    from eval_suite.run.gate import failures
    from eval_suite.terminal import say, warn

    results = suite.score()
    say(f"Report: {suite.out / 'report.html'}")
    if reasons := list(failures(suite.config, results["arms"], least, most, measure)):
        warn("\n".join(f"failed: {reason}" for reason in reasons))
        raise typer.Exit(1)
