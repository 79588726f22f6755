"""`turnguard-eval judge`."""

import asyncio

from eval_suite.cli import options
from eval_suite.cli.score import score_and_gate


def judge(
    directory: options.RunDirectory,
    judge: options.Judge = None,
    judge_model: options.JudgeModel = None,
    calibration: options.Calibration = None,
    concurrency: options.Concurrency = None,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    measure: options.Measure = None,
) -> None:
    """Judge a run's stored replies, for the first time or with another judge. The chatbot is not called."""
    from detectors.errors import InputError
    from eval_suite.run import runner
    from eval_suite.run.config import revise
    from eval_suite.suites.suite import open_suite

    config = runner.Run.read(directory).config
    if not (judge or config.judge):
        raise InputError("this run has no judge yet: give its base URL with --judge")
    if judge or judge_model:
        config = config.model_copy(update={"calibration": None})  # it was another judge's
    flags = {"concurrency": concurrency, "calibration": calibration}
    config = revise(config, flags, judge={"upstream": judge, "model": judge_model})
    suite = open_suite(config, directory)
    asyncio.run(runner.judge(suite))
    score_and_gate(suite, fail_under, fail_over, measure)
