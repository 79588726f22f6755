"""Plain JSON, read without trusting its shape. Judging malformed requests is the upstream's job."""

import json
from typing import Any

Json = dict[str, Any]
Headers = list[tuple[bytes, bytes]]

GAP = "\n\n"
"""SDKs join deltas, parts and blocks with no separator."""


def dump(value: Any) -> bytes:
    # ASCII escapes also carry lone surrogates, which UTF-8 cannot.
    return json.dumps(value, separators=(",", ":")).encode()


def parsed(raw: bytes) -> Json:
    """Empty unless the bytes are a JSON object."""
    try:
        return mapping(json.loads(raw))
    except (ValueError, RecursionError):
        return {}


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def member(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def integer(value: Any) -> int:
    return value if isinstance(value, int) else 0


def extended(content: Any, text: str) -> Any:
    """Instructions, as a string or as parts, with `text` after them."""
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}{GAP}{text}" if string(content) else text


def joined(parts: list[Json]) -> str:
    return "".join(string(part.get("text")) for part in parts)


def spread(text: str, parts: list[Json]) -> int:
    """Make `parts` say `text`, and return how far the first one's words moved. Words that stay keep their parts."""
    before, kept, after = text.partition(old) if (old := joined(parts)) else (text, "", "")
    for part in parts:
        part["text"] = string(part.get("text")) if kept else ""
    parts[0]["text"] = before + parts[0]["text"]
    parts[-1]["text"] += after
    return len(before) if kept else 0
