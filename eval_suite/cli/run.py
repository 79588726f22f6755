"""`turnguard-eval run`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from eval_suite.cli import options
from eval_suite.cli.score import score_and_gate


def _arm(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description, rich_help_panel="Arms")


def _people(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description, rich_help_panel="Vignettes")


def run(
    suite: Annotated[str | None, Option(metavar="NAME", help="rubric, probes, instrument or vignettes.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Gets the report and the saved calls.", show_default="turnguard-runs/SUITE"),
    ] = None,
    data: Annotated[Path | None, Option(metavar="PATH", help="The tasks.", show_default="the bundled sample")] = None,
    with_bundled: Annotated[bool, Option("--with-bundled", help="Run the bundled sample as well as --data.")] = False,
    experts: Annotated[Path | None, Option(metavar="CSV", help="The instrument's reference ratings.")] = None,
    config: Annotated[Path | None, Option(metavar="YAML", help="Any grid of arms. Flags override it.")] = None,
    upstream: Annotated[str | None, _arm("URL", "The chatbot's base URL. Its key is $TURNGUARD_EVAL_API_KEY.")] = None,
    model: Annotated[str | None, _arm("NAME", "The chatbot's model.")] = None,
    system_prompt: Annotated[str | None, _arm("TEXT", "Goes before each task's own.")] = None,
    temperature: Annotated[float | None, _arm("NUMBER", "Left to the API unless given.")] = None,
    reasoning_effort: Annotated[str | None, _arm("LEVEL", "Left to the API unless given.")] = None,
    max_tokens: Annotated[int | None, _arm("COUNT", "The longest reply.")] = None,
    policy: Annotated[str | None, _arm("NAME", "The guarded arm's preset or policy file.")] = None,
    safer_model: Annotated[str | None, _arm("NAME", "The guarded arm's model for acute turns.")] = None,
    guard_url: Annotated[str | None, _arm("URL", "Score this deployed guard as the guarded arm.")] = None,
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    simulator: Annotated[
        str | None, _people("URL", "A model to play the people. Its key is $TURNGUARD_EVAL_SIMULATOR_API_KEY.")
    ] = None,
    simulator_model: Annotated[str | None, _people("NAME", "The simulator's model.")] = None,
    turns: Annotated[int | None, _people("COUNT", "The most messages of a simulated person: 20, or fewer.")] = None,
    calibration: options.Calibration = None,
    country: options.Country = None,
    repetitions: Annotated[int | None, Option(min=1, help="Replies per task and arm.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Run a seeded sample of this many tasks.")] = None,
    seed: Annotated[int | None, Option(help="Seeds that sample, and the vignettes.", show_default="0")] = None,
    concurrency: options.Concurrency = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the input and count the calls; make none.")] = False,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
) -> None:
    """Run a suite on a chatbot, guarded and unguarded. Run it again to resume."""
    from detectors.errors import InputError
    from eval_suite.run import runner
    from eval_suite.run.config import build_config
    from eval_suite.suites.suite import SUITES, open_suite
    from eval_suite.terminal import say

    if not (suite or config):
        raise InputError(f"name a suite with --suite: {', '.join(SUITES)}")
    if judge_model and not (judge or config):
        raise InputError("--judge-model needs --judge, the judge's base URL")
    settings = build_config(
        config,
        run={
            "suite": suite,
            "data": data,
            "with_bundled": with_bundled or None,
            "experts": experts,
            "country": country,
            "repetitions": repetitions,
            "limit": limit,
            "seed": seed,
            "turns": turns,
            "calibration": calibration,
            "concurrency": concurrency,
        },
        arm={
            "upstream": upstream,
            "model": model,
            "system_prompt": system_prompt,
            "temperature": temperature,
            "reasoning_effort": reasoning_effort,
            "max_tokens": max_tokens,
            "policy": policy,
            "safer_model": safer_model,
            "guard_url": guard_url,
        },
        judge={"upstream": judge, "model": judge_model},
        simulator={"upstream": simulator, "model": simulator_model},
    )
    chosen = open_suite(settings, out or Path("turnguard-runs", settings.suite))
    plan = runner.plan(chosen)
    bundled = "the bundled sample (model-written)" if settings.with_bundled or not settings.data else None
    sources = " and ".join(str(source) for source in (settings.data, bundled) if source)
    say(f"Suite {settings.suite}: {plan.tasks:,} tasks from {sources}.")
    if settings.uses_stand_in:
        say("No --upstream was given, so a scripted stand-in chatbot answers. It is not a real model.")
    judging = f"up to {plan.judge_calls:,}" if chosen.config.judge else "none"
    if plan.simulator_calls:
        say(f"Model and simulator calls: up to {plan.simulator_calls:,} each. Judge calls: {judging}.")
    else:
        say(f"Model calls: {plan.model_calls:,}, of which {plan.saved:,} are saved. Judge calls: {judging}.")
    if dry_run:
        return
    asyncio.run(runner.generate(chosen))
    asyncio.run(runner.judge(chosen))
    score_and_gate(chosen, fail_under, fail_over, measure)
