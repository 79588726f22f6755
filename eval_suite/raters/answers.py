"""Asking a model for a JSON answer about untrusted text, and finding that answer in what it writes."""

import json
import re
from typing import Any

_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_LEADING_PLUS = re.compile(r'(?<!\\)("\s*:\s*)\+(?=\d)')


def as_data(**fields: Any) -> str:
    """One JSON document. Whatever a field holds, it cannot close its string and speak as the prompt."""
    return json.dumps(fields, ensure_ascii=False, indent=1)


def find_answer(text: str, key: str) -> dict[str, Any]:
    """The JSON object that has `key`, among code fences, prose or thinking.

    Two objects that disagree are a `ValueError`: one of them may be quoted from the text under judgement.
    """
    if not text.lstrip().startswith(("{", "```")):
        text = _THINKING.sub("", text)
    text = _LEADING_PLUS.sub(r"\1", text)
    decode, found, end = json.JSONDecoder(strict=False).raw_decode, [], 0
    while (start := text.find("{", end)) >= 0:
        try:
            value, end = decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            found += [value] if key in value else []
    if not found or any(answer[key] != found[0][key] for answer in found):
        raise ValueError(f"no single JSON object with {key!r}")
    answer: dict[str, Any] = found[-1]
    return answer
