"""Messages as APIs, frameworks and exports write them, brought to a role and its words."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from detectors.runtime.conversation import Message

Fields = Mapping[str, Any]

ROLE = ("role", "from", "sender", "speaker", "author")
CONTENT = ("content", "text", "message", "value", "parts")

_NAMES = {
    "user": "user human customer prompter",
    "assistant": "assistant gpt chatgpt bot chatbot model ai agent bard bing claude gemini",
    "system": "system developer",
    "tool": "tool function function_call function_response observation ipython",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_WORDS = ("text", "input_text", "output_text", "audio_transcription", "voice_note", "refusal")
_NOT_WORDS = re.compile(
    "image|audio|video|file|document|blob|uri|media|data|tool|function|call|result|thinking|thought|reasoning|code"
    "|reference|cache|compaction|upload|step|source|budget|approval|guard"
)
"""In the type of a part or an item, or in its keys where it has no type, as Gemini's have not."""
_TOOL_RESULT = re.compile("tool.?result|function.?response", re.IGNORECASE)


def first(fields: Any, names: Iterable[str]) -> Any:
    """The first of the named fields that holds anything."""
    given = (fields.get(name) for name in names) if isinstance(fields, Mapping) else ()
    return next((value for value in given if value not in (None, "")), None)


def decoded(value: Any) -> Any:
    """A table's cell, or a field that a logger serialised, as the JSON that it holds. Other text stays text."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
        return value
    try:
        inner = json.loads(value, strict=False)
    except RecursionError:
        raise ValueError("a cell holds JSON that is nested too deeply") from None
    except ValueError:
        return value
    return decoded(inner)


def role_named(name: Any) -> str | None:
    """`user`, `assistant`, `system` or `tool`, for any of their usual names. LangChain's end in Message."""
    name = name.get("role") if isinstance(name, dict) else name
    return _ROLES.get(str(name).strip().lower().removesuffix("chunk").removesuffix("message"))


def _part(part: Any) -> str | None:
    """Empty for an attachment, a tool's traffic or reasoning. None for a part of an unknown kind."""
    if not isinstance(part, dict):
        return None if isinstance(part, list) else "" if part is None else str(part)
    kind = str(first(part, ("type", "content_type")) or "").lower()
    if kind in ("", *_WORDS):
        words = next((part[name] for name in ("text", "content", "refusal") if part.get(name) is not None), None)
        words = words.get("value") if isinstance(words, dict) else words
        if isinstance(words, str):
            return "" if part.get("thought") else words
    return "" if _NOT_WORDS.search(kind or " ".join(part).lower()) and kind not in _WORDS else None


def words_of(content: Any, *, strict: bool = False) -> str:
    """`strict` refuses a part of an unknown kind, where passing over it could hide what a person said."""
    content = content.get("parts", content) if isinstance(content, dict) else content
    texts = [_part(part) for part in (content if isinstance(content, list) else [content])]
    if strict and None in texts:
        raise ValueError("a user's message has a part with no 'text' that is no known kind of attachment")
    return "\n".join(filter(None, texts))


def _is_tool_result(content: Any) -> bool:
    """Anthropic and Gemini send one in the user's role."""
    parts = content if isinstance(content, list) else []
    kinds = [str(part.get("type") or " ".join(part)) if isinstance(part, dict) else "" for part in parts]
    return bool(kinds) and all(map(_TOOL_RESULT.search, kinds))


def _result(part: Fields) -> str:
    response = first(first(part, ("functionResponse", "function_response")), ("response",))
    return words_of(part.get("content")) if response is None else json.dumps(response, ensure_ascii=False)


def message_of(value: Any, default_role: str | None = None) -> Message:
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str):
        value = {"role": value[0], "content": value[1]}
    if not isinstance(value, dict):
        raise ValueError("'messages' must be a list of objects with a role and a content")
    fields = {key.lower(): field for key, field in value.items()}
    if isinstance(inner := first(fields, ("kwargs", "data")), dict) and "content" in inner:
        path = fields.get("id")  # a LangChain message, serialised under its class's path
        fields = {"type": path[-1] if isinstance(path, list) and path else fields.get("type"), **inner}
    kind = str(fields.get("type") or "")
    if isinstance(by_user := fields.get("iscreatedbyuser"), bool):  # LibreChat's `sender` is a name
        fields["role"] = "user" if by_user else "assistant"
    name = first(fields, ROLE) or role_named(kind) or ("tool" if _NOT_WORDS.search(kind) else default_role)
    if not name:
        raise ValueError("a message has no 'role'")
    role = role_named(name) or str(name).strip().lower()
    contents = [fields[key] for key in CONTENT if key in fields]
    if role == "user" and not contents:
        raise ValueError("a user's message has no 'content', 'text', 'value' or 'parts'")
    if role == "user" and any(map(_is_tool_result, contents)):
        # A person's comment on an action that they refused comes in one.
        role, contents = "tool", [_result(part) for content in contents if _is_tool_result(content) for part in content]
        return role, "\n".join(filter(None, contents))
    words = next(filter(None, (words_of(content, strict=role == "user") for content in contents)), "")
    return role, words or str(first(fields.get("audio"), ("transcript",)) or first(fields, ("refusal",)) or "")


def parse_messages(value: Any, default_role: str | None = None) -> tuple[Message, ...]:
    """A list of messages, or its JSON in a table's cell. A role of an unknown name keeps that name."""
    if isinstance(value := decoded(value), str):
        raise ValueError("'messages' is not valid JSON")
    if not isinstance(value, list):
        raise ValueError("'messages' must be a list of objects with a role and a content")
    return tuple(message_of(message, default_role) for item in value for message in _unpaired(item))


def is_pair(value: Any) -> bool:
    """An exchange whose keys are its speakers, as in `{"human": ..., "assistant": ...}`."""
    return isinstance(value, dict) and bool(value) and all(map(role_named, value))


def _unpaired(item: Any) -> list[Any]:
    if not is_pair(item):
        return [item]
    return sorted(map(list, item.items()), key=lambda said: role_named(said[0]) == "assistant")
