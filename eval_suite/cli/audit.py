"""`turnguard-eval audit`, and the commands that work on a finished audit."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from eval_suite.cli import options
from guard.cli.options import DetectorOption, PolicyOption

AuditDirectory = Annotated[Path, Argument(metavar="DIR", help="The --out of an audit.", show_default=False)]


def _as_share(percent: float | None) -> float | None:
    if percent is not None and not 0.0001 <= percent < 100:
        raise BadParameter("give a percentage from 0.0001 to under 100, such as 0.5")
    return percent and percent / 100


Bound = Annotated[
    float | None,
    Option(metavar="PERCENT", callback=_as_share, help="Work out the sample that this bound on the miss rate needs."),
]


def _count(panel: str, description: str, default: object, least: int = 0) -> Any:
    return Option(metavar="N", min=least, help=description, show_default=str(default), rich_help_panel=panel)


def audit(
    log: Annotated[
        Path, Argument(metavar="LOG", help="JSON Lines, a JSON array or CSV, gzipped or not.", show_default=False)
    ],
    out: options.Out,
    country: options.Country = None,
    by: Annotated[list[str] | None, Option(metavar="FIELD", help="Slice by this field of the log too.")] = None,
    policy: PolicyOption = None,
    detector: DetectorOption = None,
    bound: Bound = None,
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    judge_api: options.JudgeApi = None,
    judge_prompt: options.JudgePrompt = None,
    judge_price: options.JudgePrice = None,
    budget: options.Budget = None,
    token_budget: options.TokenBudget = None,
    concurrency: options.Concurrency = None,
    votes: Annotated[int | None, _count("Funnel", "How often the judge reads each conversation.", 4, 1)] = None,
    flag_at: Annotated[int | None, _count("Funnel", "The votes that flag one.", 1, 1)] = None,
    sample: Annotated[int | None, _count("Funnel", "Review a random sample of this size.", 600)] = None,
    near_misses: Annotated[int | None, _count("Funnel", "Review near-misses, where no judge decided.", 100)] = None,
    alarms: Annotated[int | None, _count("Funnel", "Review this many of the detector's alarms too.", 0)] = None,
    seed: Annotated[int | None, _count("Funnel", "Seeds the sample.", 0)] = None,
    workers: Annotated[int | None, _count("Scale", "Processes that scan.", "all cores", 1)] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Scan on this Dask cluster.", rich_help_panel="Scale")
    ] = None,
) -> None:
    """Find who was missed in a log of real conversations, with and without the guard. Run it again to resume."""
    from detectors.errors import InputError
    from eval_suite.audit.config import AuditConfig
    from eval_suite.audit.funnel import run_audit
    from eval_suite.audit.report import print_summary, write_report
    from eval_suite.terminal import warn
    from policies.files import validate

    asked = options.judge_flags(judge, judge_model, judge_api, judge_prompt, judge_price)
    asked = {name: value for name, value in asked.items() if value is not None}
    if not judge and (asked or votes or flag_at or budget or token_budget):
        raise InputError("the judge's options, --votes, --flag-at and a budget need --judge, the judge's base URL")
    flags = {
        "log": log,
        "country": country,
        "policy": policy,
        "detector": detector,
        "by": by,
        "judge": asked or None,
        "budget": budget,
        "token_budget": token_budget,
        "votes": votes,
        "flag_at": flag_at,
        "sample": sample,
        "near_misses": near_misses,
        "alarms": alarms,
        "seed": seed,
    }
    config = validate(AuditConfig, {name: value for name, value in flags.items() if value is not None}, "options")
    try:
        run_audit(config, out, cores=workers, scheduler=scheduler, concurrency=concurrency or 8)
    except KeyboardInterrupt:
        warn("Stopped. Finished work is saved: run the same command again to go on.")
        raise
    print_summary(out, results := write_report(out, bound))
    if judge and results["judge"]["failed_throughout"]:
        warn("failed: the judge gave no usable vote")
        raise Exit(1)


def audit_report(directory: AuditDirectory, bound: Bound = None) -> None:
    """Write an audit's report again, with the verdicts given so far. Needs neither the log nor the judge."""
    from eval_suite.audit.report import print_summary, write_report

    print_summary(directory, write_report(directory, bound))


def audit_export(
    directory: AuditDirectory,
    rows: Annotated[Path, Argument(metavar="JSONL", help="The file to write.", show_default=False)],
) -> None:
    """Write the detector's reviewed misses and false alarms as rows for `turnguard train`."""
    from eval_suite.audit.training import export_training
    from eval_suite.terminal import say

    written = export_training(directory, rows)
    say(f"Wrote {rows}: {written['miss']:,} rows of misses, {written['false_alarm']:,} of false alarms.")
    say(f"They hold people's words. Train on them with: turnguard train --data {rows}")
