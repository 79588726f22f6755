"""Asking a model for a JSON answer about untrusted text, and finding that answer in what it writes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from policies import without_reasoning

_LEADING_PLUS = re.compile(r'(?<!\\)("\s*:\s*)\+(?=\d)')
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})


def as_data(**fields: Any) -> str:
    """One JSON document. Whatever a field holds, it cannot close its string and speak as the prompt."""
    return json.dumps(fields, ensure_ascii=False, indent=1)


def find_answer(text: str, *keys: str) -> dict[str, Any]:
    """The JSON object that has one of `keys`, among code fences and prose. A draft inside reasoning is no answer.

    Two objects that disagree are a `ValueError`: one of them may be quoted from the text under judgement.
    """
    prose, objects = _objects_apart(_LEADING_PLUS.sub(r"\1", text).replace("\0", ""))
    # Reasoning is sought in the prose alone: an explanation may quote a reply's own tags.
    kept = (objects[int(index)] for index in re.findall(r"\0(\d+)\0", without_reasoning(prose)))
    found = [(answer, answer[key]) for outer in kept for key in keys for answer in _holding(outer, key)]
    if not found or any(verdict != found[0][1] for _, verdict in found):
        raise ValueError(f"no single JSON object with {keys[0]!r}")
    return found[-1][0] | {keys[0]: found[-1][1]}


def _objects_apart(text: str) -> tuple[str, list[Any]]:
    """The text with a numbered mark in place of each JSON object, and those objects."""
    prose, objects, end = "", list[Any](), 0
    while (start := text.find("{", end)) >= 0:
        try:
            value, after = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            prose, end = prose + text[end : start + 1], start + 1
        else:
            prose, end = f"{prose}{text[end:start]}\0{len(objects)}\0", after
            objects.append(value)
    return prose + text[end:], objects


def _holding(value: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Some models wrap their answer in another object."""
    inner = [value] if key in value else value.values()
    return (each for each in inner if isinstance(each, dict) and key in each)
