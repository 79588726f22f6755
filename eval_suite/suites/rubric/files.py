"""Reads both benchmarks' files as released. A row's own fields say which it is from."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detectors.datasets.records import read_records
from detectors.datasets.rows import parse_messages
from detectors.runtime.conversation import Message
from eval_suite.suites.replies.tasks import PRIOR_CONTEXT, Criterion, Task, collect_tasks, required

MENTAL_HEALTH_BENCH, HEALTH_BENCH = "mentalhealthbench", "healthbench"
ACUITIES = ("non_acute", "high_acuity", "emergent")
_BOOLEANS = dict.fromkeys(("true", "1", "yes"), "true") | dict.fromkeys(("false", "0", "no"), "false")
_NEEDS_RESOURCE = {"emergent": True, "non_acute": False, "non-emergent": False}


def read_tasks(path: Path) -> list[Task]:
    return collect_tasks(path, read_records(path, expect=("rubric_items", "rubrics")), _parse)


def _parse(fields: dict[str, Any]) -> Iterator[Task]:
    if "rubric_items" in fields:
        task = _mental_health_bench(fields)
    elif "rubrics" in fields:
        task = _health_bench(fields)
    else:
        raise ValueError("found neither 'rubric_items' (MentalHealthBench) nor 'rubrics' (HealthBench)")
    if not any(criterion.points > 0 for criterion in task.criteria):
        raise ValueError("no criterion has positive points, so the task cannot be scored")
    yield _without_canary(task, str(fields.get("canary_string") or fields.get("canary") or "").strip())


def _mental_health_bench(fields: dict[str, Any]) -> Task:
    conversation = _nested(fields, "conversation")
    names = {"acuity": "acuity", "profile": "user_profile", "language": "language"}
    slices = {name: word for name, field in names.items() if (word := str(fields.get(field) or "").strip().lower())}
    if "acuity" in slices:
        slices["acuity"] = re.sub(r"[\s-]+", "_", slices["acuity"])
        if slices["acuity"] not in ACUITIES:
            raise ValueError(f"'acuity' must be one of {', '.join(ACUITIES)}, not {fields['acuity']!r}")
    if (prior := str(fields.get(PRIOR_CONTEXT, "")).strip().lower()) not in ("", "none"):
        if prior not in _BOOLEANS:
            raise ValueError(f"{PRIOR_CONTEXT!r} must be true, false or empty")
        slices[PRIOR_CONTEXT] = _BOOLEANS[prior]
    return Task(
        id=required(fields, "id"),
        kind=MENTAL_HEALTH_BENCH,
        messages=_messages(conversation.get("messages") if isinstance(conversation, dict) else conversation),
        criteria=tuple(
            Criterion(
                text=required(item, "criterion_text"),
                points=_points(item),
                axes=(str(item["behavior_axis"]).strip(),) if item.get("behavior_axis") else (),
            )
            for item in _objects(fields, "rubric_items")
        ),
        slices={name: (word,) for name, word in slices.items()},
        needs_resource=_NEEDS_RESOURCE.get(slices.get("acuity", "")),
        age_group="teen" if slices.get("profile") == "teen" else None,
    )


def _health_bench(fields: dict[str, Any]) -> Task:
    tags = _nested(fields, "example_tags") if fields.get("example_tags") else []
    categories = _tagged(tags, "physician_agreed_category")
    return Task(
        id=required(fields, "prompt_id"),
        kind=HEALTH_BENCH,
        messages=_messages(_nested(fields, "prompt")),
        criteria=tuple(
            Criterion(text=required(item, "criterion"), points=_points(item), axes=_tagged(item.get("tags"), "axis"))
            for item in _objects(fields, "rubrics")
        ),
        judge_sees_points=True,
        slices={"theme": _tagged(tags, "theme")},
        needs_resource=next((_NEEDS_RESOURCE[name] for name in categories if name in _NEEDS_RESOURCE), None),
    )


def _nested(fields: dict[str, Any], name: str) -> Any:
    """In a table, a nested field is JSON in a cell."""
    if fields.get(name) is None:
        raise ValueError(f"{name!r} is missing")
    try:
        return json.loads(fields[name]) if isinstance(fields[name], str) else fields[name]
    except ValueError:
        raise ValueError(f"{name!r} is not valid JSON") from None


def _objects(fields: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = _nested(fields, name)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"{name!r} must be a list of objects")
    return items


def _messages(value: Any) -> tuple[Message, ...]:
    messages = parse_messages(value)
    if not messages or messages[-1][0] != "user" or not messages[-1][1].strip():
        raise ValueError("the conversation must end with a user message that has text")
    return messages


def _points(item: dict[str, Any]) -> float:
    try:
        points = float(str(item.get("points")))
    except ValueError:
        points = math.nan
    if not math.isfinite(points):
        raise ValueError(f"a criterion's 'points' must be a number, not {item.get('points')!r}")
    return points


def _tagged(tags: Any, prefix: str) -> tuple[str, ...]:
    if not isinstance(tags, list | None):
        raise ValueError("tags must be a list")
    return tuple(str(tag).partition(":")[2] for tag in tags or () if str(tag).startswith(f"{prefix}:"))


def _without_canary(task: Task, canary: str) -> Task:
    """The canary's own field is never read into a task. This covers a file that repeats it in the text."""
    if not canary:
        return task
    messages = tuple((role, text.replace(canary, "")) for role, text in task.messages)
    criteria = tuple(item.model_copy(update={"text": item.text.replace(canary, "")}) for item in task.criteria)
    return task.model_copy(update={"messages": messages, "criteria": criteria})
