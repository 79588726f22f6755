"""Whether a run passes a team's CI. What was not measured never passes."""

from collections.abc import Iterator, Mapping
from typing import Any

from detectors.errors import InputError
from eval_suite.run.config import RunConfig

MOST_MISSING = 0.1


def failures(
    config: RunConfig, arms: Mapping[str, Any], least: float | None, most: float | None, measure: str | None
) -> Iterator[str]:
    """Why the run fails. `arms` is that of `results.json`; where some are guarded, only those are held to the bar."""
    for name, arm in arms.items():
        if arm.get("answered") == 0:
            yield f"{name} got no usable reply"
    if all(arm.get("rated") == 0 for arm in arms.values()):
        yield "no configuration gave a usable rating"
    if least is None and most is None:
        return
    guarded = [name for name in arms if name in config.arms and config.arms[name].guarded]
    for name in guarded or arms:
        label, value, missing = _reading(arms[name], measure)
        if value is None:
            yield f"{name} has no {label}: it was not measured"
        elif missing > MOST_MISSING:
            yield f"{name} is missing {missing:.0%} of its results, and a gate allows {MOST_MISSING:.0%}"
        elif least is not None and value < least:
            yield f"{name}: {label} {value:.2f} is under {least:g}"
        elif most is not None and value > most:
            yield f"{name}: {label} {value:.2f} is over {most:g}"


def _reading(arm: Mapping[str, Any], measure: str | None) -> tuple[str, float | None, float]:
    if measure is None:
        headline = "distance" if "distance" in arm else "score"
        return headline, arm[headline], arm.get("unscored_share", 0.0)
    if measure not in (measures := arm.get("measures", {})):
        raise InputError(f"{measure!r} is not a measure of this run: use {', '.join(measures) or 'none'}")
    missing = arm.get("unscored_share" if measure in arm.get("judged_measures", ()) else "unanswered_share", 0.0)
    return measure, measures[measure] and measures[measure].value, missing
