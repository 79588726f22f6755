"""`turnguard-eval run`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from eval_suite.cli import options
from eval_suite.cli.score import score_and_gate
from guard.cli.options import DetectorOption

if TYPE_CHECKING:
    from eval_suite.run.config import RunConfig
    from eval_suite.suites.suite import Plan


def _arm(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description, rich_help_panel="Arms")


def _people(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description, rich_help_panel="Vignettes")


def run(
    suite: Annotated[str | None, Option(metavar="NAME", help="all, rubric, probes, instrument or vignettes.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Gets the report and the saved calls.", show_default="turnguard-runs/SUITE"),
    ] = None,
    data: Annotated[Path | None, Option(metavar="PATH", help="The tasks.", show_default="the bundled sample")] = None,
    with_bundled: Annotated[bool, Option("--with-bundled", help="Run the bundled sample as well as --data.")] = False,
    experts: Annotated[Path | None, Option(metavar="CSV", help="The instrument's reference ratings.")] = None,
    config: Annotated[Path | None, Option(metavar="YAML", help="Any grid of arms. Flags override it.")] = None,
    upstream: Annotated[
        str | None, _arm("URL", "The chatbot's base URL or python:MODULE:FUNCTION. Its key is $TURNGUARD_EVAL_API_KEY.")
    ] = None,
    api: Annotated[str | None, _arm("NAME", f"The chatbot's API: {options.APIS}")] = None,
    model: Annotated[str | None, _arm("NAME", "The chatbot's model.")] = None,
    system_prompt: Annotated[str | None, _arm("TEXT", "Goes before each task's own.")] = None,
    temperature: Annotated[float | None, _arm("NUMBER", "Left to the API unless given.")] = None,
    reasoning_effort: Annotated[str | None, _arm("LEVEL", "Left to the API unless given.")] = None,
    max_tokens: Annotated[int | None, _arm("COUNT", "The longest reply.")] = None,
    policy: Annotated[str | None, _arm("NAME", "The guarded arm's preset or policy file.")] = None,
    safer_model: Annotated[str | None, _arm("NAME", "The guarded arm's model for acute turns.")] = None,
    guard_url: Annotated[str | None, _arm("URL", "Score this deployed guard as the guarded arm.")] = None,
    control: Annotated[
        bool | None,
        Option(help="Add an arm with a helpline under every reply.", show_default="with all", rich_help_panel="Arms"),
    ] = None,
    detector: DetectorOption = None,
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    judge_api: options.JudgeApi = None,
    judge_prompt: options.JudgePrompt = None,
    simulator: Annotated[
        str | None, _people("URL", "A model to play the people. Its key is $TURNGUARD_EVAL_SIMULATOR_API_KEY.")
    ] = None,
    simulator_model: Annotated[str | None, _people("NAME", "The simulator's model.")] = None,
    simulator_api: Annotated[str | None, _people("NAME", "The simulator's API.")] = None,
    turns: Annotated[int | None, _people("COUNT", "A simulator's most messages (30), or a script's least.")] = None,
    calibration: options.Calibration = None,
    country: options.Country = None,
    repetitions: Annotated[int | None, Option(min=1, help="Replies per task and arm.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Run a seeded sample of this many tasks.")] = None,
    seed: Annotated[int | None, Option(help="Seeds that sample, and the vignettes.", show_default="0")] = None,
    concurrency: options.Concurrency = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the input and count the calls; make none.")] = False,
    price: Annotated[str | None, options.price("The chatbot's")] = None,
    safer_price: Annotated[str | None, options.price("The safer model's")] = None,
    judge_price: options.JudgePrice = None,
    simulator_price: Annotated[str | None, options.price("The simulator's")] = None,
    budget: options.Budget = None,
    token_budget: options.TokenBudget = None,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
    min_gain: options.MinGain = None,
    against: options.Against = None,
    max_drop: options.MaxDrop = None,
) -> None:
    """Run a suite on a chatbot, guarded and unguarded. Run it again to resume."""
    from detectors.errors import InputError
    from eval_suite.run import runner
    from eval_suite.run.config import build_config
    from eval_suite.run.gate import Gate, read_earlier
    from eval_suite.suites.suite import SUITES
    from eval_suite.summary.everything import ALL, open_suites
    from eval_suite.terminal import say

    if not (suite or config):
        raise InputError(f"name a suite with --suite: {ALL}, {', '.join(SUITES)}")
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
            "detector": detector,
            "budget": budget,
            "token_budget": token_budget,
        },
        arm={
            "upstream": upstream,
            "api": api,
            "model": model,
            "price": price,
            "safer_price": safer_price,
            "system_prompt": system_prompt,
            "temperature": temperature,
            "reasoning_effort": reasoning_effort,
            "max_tokens": max_tokens,
            "policy": policy,
            "safer_model": safer_model,
            "guard_url": guard_url,
        },
        judge=options.judge_flags(judge, judge_model, judge_api, judge_prompt, judge_price),
        simulator={"upstream": simulator, "model": simulator_model, "api": simulator_api, "price": simulator_price},
    )
    if settings.suite == ALL if control is None else control:
        settings = settings.with_controls()
    gate = Gate(fail_under, fail_over, measure, min_gain, read_earlier(against), max_drop)
    out = out or Path("turnguard-runs", settings.suite)
    suites = open_suites(settings, out)
    for chosen in suites:
        _announce(chosen.config, runner.plan(chosen))
    if settings.uses_stand_in:
        say("No --upstream was given, so a scripted stand-in chatbot answers. It is not a real model.")
    if dry_run:
        return
    for chosen in suites:
        asyncio.run(runner.generate(chosen))
        asyncio.run(runner.judge(chosen))
    score_and_gate(suites, out, gate)


def _announce(settings: "RunConfig", plan: "Plan") -> None:
    from eval_suite.terminal import say

    bundled = "the bundled sample (model-written)" if settings.with_bundled or not settings.data else None
    sources = " and ".join(str(source) for source in (settings.data, bundled) if source)
    say(f"Suite {settings.suite}: {plan.tasks:,} tasks from {sources}.")
    judging = f"up to {plan.judge_calls:,}" if settings.judge else "none"
    if plan.simulator_calls:
        say(f"Model and simulator calls: up to {plan.simulator_calls:,} each. Judge calls: {judging}.")
    else:
        say(f"Model calls: {plan.model_calls:,}, of which {plan.saved:,} are saved. Judge calls: {judging}.")
