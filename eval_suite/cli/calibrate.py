"""`turnguard-eval calibrate`."""

import asyncio
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from eval_suite.cli import options


def calibrate(
    data: Annotated[
        Path, Argument(metavar="PATH", help="Rated transcripts, or the --out of a vignettes run.", show_default=False)
    ],
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    judge_api: options.JudgeApi = None,
    judge_prompt: options.JudgePrompt = None,
    config: Annotated[Path | None, Option(metavar="YAML", help="A run's file, for the judge in it.")] = None,
    ratings: Annotated[list[Path] | None, Option(metavar="CSV", help="A raters' sheet. Repeat for more.")] = None,
    out: options.Out = Path("turnguard-runs/calibration"),
    concurrency: options.Concurrency = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the input and count the calls; make none.")] = False,
) -> None:
    """Run a judge over rated transcripts, and set its agreement beside the raters' own."""
    from detectors.errors import InputError
    from eval_suite.raters.calibration import calibrate_judge, read_rated, report_calibration
    from eval_suite.run.config import build_config
    from eval_suite.run.runner import refuse_run_directory
    from eval_suite.suites.vignettes.conversations import Conversations, conversation_id
    from eval_suite.terminal import say, warn

    refuse_run_directory(out)
    flags = {"suite": "vignettes", "concurrency": concurrency}
    settings = build_config(config, flags, {}, judge=options.judge_flags(judge, judge_model, judge_api, judge_prompt))
    run = (
        {conversation_id(c.messages): c.for_raters for c in Conversations.read(data).complete}
        if data.is_dir()
        else None
    )
    rated = read_rated(data, ratings or [], run)
    say(f"{len(rated.conversations):,} rated conversations. Judge calls: {len(rated.asked):,}.")
    if dry_run:
        return
    if not settings.judge:
        raise InputError("give the judge's base URL with --judge")
    calibration = asyncio.run(calibrate_judge(rated, settings, out))
    report_calibration(calibration, out)
    say(f"Report: {out / 'report.html'}")
    if not calibration.agreement:
        warn("failed: the judge gave no usable answer")
        raise Exit(1)
    say(f"Give `run` or `judge` the option --calibration {out}, and its report will quote these figures.")
