"""Edits the arguments of tool calls, in the events of a whole reply of any API."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from guard.wire.events import Frame, ReplyEvent
from guard.wire.json_streams import array_member, line
from guard.wire.sse import named, unnamed
from guard.wire.values import Json, dump, integer, mapping, member, objects, string

Edit = Callable[[str, str], str | None]
"""From a tool's name and its arguments, as JSON, to new ones. None leaves them."""

_WHOLE = ("arguments", "args", "input")
_HOLDERS = (
    *("choices", "message", "tool_calls", "function", "content", "output", "item", "response"),
    *("candidates", "parts", "functionCall"),
)


def _pieces(data: Json) -> Iterator[tuple[Hashable, str, Json, str]]:
    """Arguments that are streamed bit by bit: the call, its name if this event gives it, and where the bit is."""
    for choice in objects(data.get("choices")):
        for call in objects(member(choice, "delta", "tool_calls")):
            function, key = mapping(call.get("function")), (integer(choice.get("index")), integer(call.get("index")))
            yield key, string(function.get("name")), function, "arguments"
    key_in_reply = integer(data.get("index", data.get("output_index")))
    match data.get("type"):
        case "content_block_start" | "response.output_item.added":
            yield key_in_reply, string(member(data.get("content_block") or data.get("item"), "name")), {}, ""
        case "content_block_delta":
            yield key_in_reply, "", mapping(data.get("delta")), "partial_json"
        case "response.function_call_arguments.delta":
            yield key_in_reply, "", data, "delta"


def _whole_calls(value: Any) -> Iterator[Json]:
    for node in [value] if isinstance(value, dict) else objects(value):
        if any(key in node for key in _WHOLE):
            yield node
        else:
            for holder in _HOLDERS:
                yield from _whole_calls(node.get(holder))


def _edit_whole(call: Json, name: str, edit: Edit) -> bool:
    key = next(key for key in _WHOLE if key in call)
    as_text = isinstance(call[key], str)
    if edited := edit(name, call[key] if as_text else dump(call[key]).decode()):
        call[key] = edited if as_text else json.loads(edited)
    return bool(edited)


def _written_again(frame: Frame) -> Frame:
    """In the framing that it came in."""
    start = frame.raw.lstrip()[:1]
    write = {b"{": line, b",": array_member}.get(start, named if "type" in frame.data else unnamed)
    return Frame(write(frame.data), frame.data)


def edit_arguments(events: list[ReplyEvent], edit: Edit) -> list[ReplyEvent] | None:
    """The events with their calls edited, wherever an API repeats them. None if no call was."""
    frames = {place: event.frame for place, event in enumerate(events) if event.frame and event.frame.raw}
    names: dict[Hashable, str] = {}
    streamed: dict[Hashable, list[tuple[int, Json, str]]] = defaultdict(list)
    changed: set[int] = set()
    for place, frame in frames.items():
        for call, name, holder, key in _pieces(frame.data):
            names[call] = name or names.get(call, "")
            streamed[call] += [(place, holder, key)] if string(holder.get(key)) else []
        for whole in _whole_calls(frame.data):
            name = string(whole.get("name")) or names.get(integer(frame.data.get("output_index")), "")
            changed |= {place} if _edit_whole(whole, name, edit) else set()
    for call, bits in streamed.items():
        if edited := edit(names[call], "".join(holder[key] for _, holder, key in bits)):
            for place, holder, key in bits:
                holder[key], edited = edited, ""
                changed.add(place)
    if not changed:
        return None
    return [replace(e, frame=_written_again(frames[at])) if at in changed else e for at, e in enumerate(events)]  # type: ignore[arg-type]
