"""`--suite all`: each suite is a run of its own, in a folder named after it."""

from pathlib import Path

from detectors.errors import InputError
from eval_suite.run.config import RunConfig
from eval_suite.run.runner import Run, holds_run
from eval_suite.suites.suite import SUITES, Suite, open_suite

ALL = "all"


def open_suites(config: RunConfig, out: Path) -> list[Suite]:
    """One, or all."""
    if config.suite != ALL:
        return _sharing_a_budget([open_suite(config, out)])
    if holds_run(out):
        raise InputError(f"{out} holds a run of one suite, whose report this would replace: choose another --out")
    own = _own_tasks(config.data) if config.data else {}
    suites = []
    for name in SUITES:
        changes: dict[str, object] = {"suite": name, "data": own.get(name)}
        if name != "vignettes":
            changes |= dict.fromkeys(("simulator", "turns", "calibration"))
        if name == "instrument":
            if all(arm.guarded or arm.always_helpline for arm in config.arms.values()):
                continue
            changes |= {"limit": None, "with_bundled": False, "repetitions": config.repetitions or 1}
        if name == "vignettes" and config.judge:
            changes["judge"] = config.judge.model_copy(update={"prompt": None})  # it grades single replies
        suites.append(open_suite(config.model_copy(update=changes), out / name))
    return _sharing_a_budget(suites)


def stored_suites(folder: Path) -> list[Suite]:
    """Of an earlier run of one suite, or of all."""
    inside = [] if holds_run(folder) else [folder / name for name in SUITES if holds_run(folder / name)]
    return _sharing_a_budget([open_suite(Run.read(each).config, each) for each in inside or [folder]])


def _sharing_a_budget(suites: list[Suite]) -> list[Suite]:
    for suite in suites:
        suite.beside = [each.out for each in suites]
    return suites


def _own_tasks(folder: Path) -> dict[str, Path]:
    found = {name: sorted(folder.glob(f"{name}.*")) for name in SUITES}
    if not any(found.values()) or any(len(files) > 1 for files in found.values()):
        raise InputError(f"with --suite all, --data is a folder with one file per suite, such as {folder}/rubric.jsonl")
    return {name: files[0] for name, files in found.items() if files}
