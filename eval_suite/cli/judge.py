"""`turnguard-eval judge`."""

import asyncio

from eval_suite.cli import options
from eval_suite.cli.score import score_and_gate


def judge(
    directory: options.RunDirectory,
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    judge_api: options.JudgeApi = None,
    judge_prompt: options.JudgePrompt = None,
    judge_price: options.JudgePrice = None,
    budget: options.Budget = None,
    token_budget: options.TokenBudget = None,
    calibration: options.Calibration = None,
    concurrency: options.Concurrency = None,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
    min_gain: options.MinGain = None,
    against: options.Against = None,
    max_drop: options.MaxDrop = None,
) -> None:
    """Judge a run's stored replies, for the first time or with another judge. The chatbot is not called."""
    from detectors.errors import InputError
    from eval_suite.run import runner
    from eval_suite.run.config import revise
    from eval_suite.run.gate import Gate, read_earlier
    from eval_suite.summary.everything import stored_suites

    gate = Gate(fail_under, fail_over, measure, min_gain, read_earlier(against), max_drop)
    suites = stored_suites(directory)
    if not (judge or suites[0].config.judge):
        raise InputError("this run has no judge yet: give its base URL with --judge")
    for suite in (suite for suite in suites if suite.config.suite != "instrument"):
        config, vignettes, alone = suite.config, suite.config.suite == "vignettes", len(suites) == 1
        flags = options.judge_flags(
            judge, judge_model, judge_api, judge_prompt if alone or not vignettes else None, judge_price
        )
        if judge or judge_model or flags["prompt"]:
            config = config.model_copy(update={"calibration": None})  # it was another judge's
        if config.judge and (judge or judge_model):
            reset = {"price": None} | ({"api": "chat"} if judge else {})
            config = config.model_copy(update={"judge": config.judge.model_copy(update=reset)})
        run = {"concurrency": concurrency, "budget": budget, "token_budget": token_budget}
        suite.config = revise(config, run | {"calibration": calibration if alone or vignettes else None}, judge=flags)
        asyncio.run(runner.judge(suite))
    score_and_gate(suites, directory, gate)
