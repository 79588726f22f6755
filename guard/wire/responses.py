"""OpenAI Responses."""

import re
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from guard.wire.api import Api, Decoder, Encoder
from guard.wire.chat import schema_in
from guard.wire.events import Cut, Failed, Finish, Frame, Other, Reason, ReplyEvent, Start, Text, Thinking, ToolCall
from guard.wire.sse import named
from guard.wire.turn import History, Turn, role_of
from guard.wire.values import Json, extended, integer, joined, mapping, member, objects, spread, string

_OWN_ITEM, _OWN_RESPONSE = "msg_turnguard_", "resp_turnguard_"
_CLIENT_CALLS = (
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "mcp_approval_request",
)
_CLOSING = ("response.output_text.done", "response.content_part.done", "response.output_item.done")
_COMPLETED = {"status": "completed", "incomplete_details": None}
_TERMINAL = ("response.completed", "response.incomplete")


def _upstream_id(response_id: str) -> str:
    """A response of the guard's own has in its id the last one before it that the upstream knows."""
    return response_id.split("_", 3)[-1] if response_id.startswith(_OWN_RESPONSE) else response_id


def _own_response(request: Json) -> Json:
    previous = string(request.get("previous_response_id"))
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    return {
        "id": f"{_OWN_RESPONSE}{secrets.token_hex(12)}_{_upstream_id(previous)}",
        "object": "response",
        "created_at": int(time.time()),
        "model": string(request.get("model")),
        "status": "in_progress",
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "previous_response_id": previous or None,
        "usage": usage
        | {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
        | {"output_tokens_details": {"reasoning_tokens": 0}},
    }


def _own_item(text: str, output: object) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    identity = {"id": _OWN_ITEM + secrets.token_hex(12), "type": "message", "role": "assistant"}
    phase = {"phase": "final_answer"} if any(map(_is_aside, objects(output))) else {}
    return {**identity, **phase, "status": "completed", "content": [part]}


def is_pending(response: Json) -> bool:
    """Whether the model is still at work on it, in the background."""
    unfinished = response.get("status") in ("queued", "in_progress")
    return unfinished and bool(response.get("background") or not _parts(response.get("output")))


def _is_aside(item: object) -> bool:
    return string(member(item, "phase")) == "commentary"


def _is_clients(call: Json) -> bool:
    if call.get("execution") in ("client", "server"):
        return call["execution"] == "client" and string(call.get("type")).endswith("_call")
    return call.get("type") in _CLIENT_CALLS and member(call, "environment", "type") != "container_reference"


def _awaits_client(output: object) -> bool:
    """Whether there is a call that the client has to run. One that has its result beside it has been run."""
    items = objects(output)
    answered = [item.get("call_id") for item in items if string(item.get("type")).endswith("_output")]
    return any(_is_clients(item) and item.get("call_id") not in answered for item in items)


def _without_own(items: list[Json]) -> list[Json]:
    """Reasoning that led to nothing but the guard's words goes too: OpenAI rejects it with no item to follow it."""
    kept: list[Json] = []
    has_successor = orphans = False
    for item in reversed(items):
        if string(item.get("id")).startswith(_OWN_ITEM):
            orphans = not has_successor
        elif item.get("type") != "reasoning":
            has_successor, orphans = item.get("role") in (None, "assistant"), False
            kept.append(item)
        elif not orphans:
            kept.append(item)
    return kept[::-1]


def _input(request: Json) -> list[Json]:
    given = request.get("input")
    return [{"role": "user", "content": given}] if string(given) else objects(given)


def _parts(output: object, *, aside: bool = False) -> list[Json]:
    messages = (item for item in objects(output) if item.get("type") == "message" and _is_aside(item) == aside)
    return [part for item in messages for part in objects(item.get("content")) if part.get("type") == "output_text"]


def _reason(response: object, calls_tool: bool) -> Reason:
    filtered = member(response, "incomplete_details", "reason") == "content_filter"
    return "tool" if calls_tool else "filtered" if filtered else "stop"


def _moved(annotation: Json, by: int) -> Json:
    offsets = (key for key in ("start_index", "end_index", "index") if isinstance(annotation.get(key), int))
    return {**annotation, **{key: annotation[key] + by for key in offsets}}


def _saying(part: Json, text: str, moved_by: int) -> Json:
    annotations = [_moved(annotation, moved_by) for annotation in objects(part.get("annotations"))]
    return {**part, "text": text, **({"annotations": annotations} if annotations else {})}


class _Decoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._finished = self._empty_part = self._aside = False
        self._done: list[Json] = []

    def _events(self, frame: Frame) -> Iterator[ReplyEvent]:
        kind, item = string(frame.data.get("type")), mapping(frame.data.get("item"))
        if kind == "response.output_item.added":
            self._aside = _is_aside(item)
        elif kind == "response.output_item.done":
            self._done.append(item)
        if kind == "response.output_text.done" and self._empty_part:
            yield Text(0, string(frame.data.get("text")), aside=self._aside)  # some servers send no deltas
        self._empty_part = kind == "response.content_part.added"
        if kind == "response.created":
            yield Start(frame)
        elif kind in _TERMINAL and not self._finished:
            self._finished = True
            yield Finish(0, _reason(frame.data.get("response"), _awaits_client(self._done)), frame)
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            yield Text(0, string(frame.data.get("delta")), frame, self._aside)
        elif _is_clients(item):
            yield ToolCall(0, frame)
        else:
            thinks = item.get("type") == "reasoning" or kind.startswith("response.reasoning")
            yield Thinking(0, frame) if thinks else Other(frame)


@dataclass(slots=True)
class _Part:
    """A text part as the client has seen it. Later events repeat its text, and must agree."""

    place: Json
    aside: bool
    sent: list[str] = field(default_factory=list)
    edited: bool = False
    moved_by: int | None = None
    """The length of what went before the model's first words."""

    def patched(self, part: Json) -> Json:
        return _saying(part, "".join(self.sent), self.moved_by or 0) if self.edited else part


class _Encoder(Encoder):
    """Extends the model's own text parts. It invents an item only where there is no part to extend."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._response: Json = {}
        self._sequence = 0
        self._items: list[Json] = []
        """By the index that the client knows each by, as are the next four."""
        self._indices: dict[int, int] = {}
        self._own: list[int] = []
        self._unclosed: set[int] = set()
        self._parts: dict[tuple[int, int], _Part] = {}
        self._open_part: _Part | None = None
        self._held: list[Frame] = []
        """The events that close a text part, until the next one shows whether it was the last."""

    def _encode(self, event: ReplyEvent) -> bytes:
        frame = event.frame
        if frame and not isinstance(frame.data.get("type"), str):
            return (self._release() if isinstance(event, Failed) else b"") + frame.raw
        if isinstance(event, Text) and not frame:
            return self._write(event.text, aside=event.aside)
        if frame and self._held and frame.data["type"] in _CLOSING[1:]:
            self._held.append(frame)
            return b""
        return self._release() + self._next(event)

    def take_up(self, sent: Iterable[ReplyEvent]) -> None:
        super().take_up(sent)
        self._release()

    def _release(self) -> bytes:
        held, self._held = self._held, []
        return b"".join(self._numbered(self._relayed(frame.data), frame) for frame in held)

    def _next(self, event: ReplyEvent) -> bytes:
        match event:
            case Start(frame) if not self._response:
                self._response = mapping(frame.data.get("response"))
                self._sequence = self._sequence or integer(frame.data.get("sequence_number"))
                return self._numbered(frame.data, frame)
            case Start():
                pass
            case Finish(_, reason, frame):
                return self._numbered(self._terminal(frame.data, reason) if frame else self._own_terminal(), frame)
            case _ if event.frame and event.frame.data["type"] == _CLOSING[0]:
                self._held = [event.frame]
            case _ if event.frame:
                return self._numbered(self._relayed(event.frame.data), event.frame)
            case Failed(_, message):
                error = RESPONSES.error(502, "upstream_broke", message)
                return self._numbered({**error["error"], **error, "type": "error"})  # the SDK raises only if nested
            case Cut():
                return b"".join(self._close(index, "incomplete") for index in sorted(self._unclosed))
        return b""

    def _numbered(self, data: Json, frame: Frame | None = None) -> bytes:
        number, self._sequence = self._sequence, self._sequence + 1
        if frame and data == frame.data and data.get("sequence_number", number) == number:
            return frame.raw
        return named({**data, "sequence_number": number})

    def _relayed(self, data: Json) -> Json:
        """An upstream's event, in the client's numbering and with the text that the client has seen."""
        if not isinstance(given := data.get("output_index"), int):
            return data
        if data["type"] == "response.output_item.added":
            self._indices[given] = len(self._items)
        return self._tracked({**data, "output_index": self._indices.get(given, given)})

    def _tracked(self, data: Json) -> Json:
        kind, index = data["type"].removeprefix("response."), data["output_index"]
        part = self._parts.get(key := (index, integer(data.get("content_index"))))
        if kind == "output_item.added":
            self._items.append(mapping(data.get("item")))
            self._unclosed.add(index)
        elif kind == "output_item.done" and index in self._unclosed:
            self._unclosed.remove(index)
            self._items[index] = self._patched(index, mapping(data.get("item")))
            return {**data, "item": self._items[index]}
        elif kind == "content_part.added" and member(data, "part", "type") == "output_text":
            place = {name: data.get(name) for name in ("item_id", "output_index", "content_index")}
            self._open_part = self._parts[key] = _Part(place, any(map(_is_aside, self._items[index : index + 1])))
        elif part and kind == "output_text.delta":
            part.moved_by = sum(map(len, part.sent)) if part.moved_by is None else part.moved_by
            part.sent.append(string(data.get("delta")))
        elif part and kind == "output_text.done":
            self._open_part = None
            return part.patched(data)
        elif part and kind == "content_part.done":
            return {**data, "part": part.patched(mapping(data.get("part")))}
        elif part and isinstance(data.get("annotation"), dict):
            return {**data, "annotation": _moved(data["annotation"], part.moved_by or 0)}
        return data

    def _patched(self, index: int, item: Json) -> Json:
        parts = ((self._parts.get((index, place)), part) for place, part in enumerate(objects(item.get("content"))))
        content = [seen.patched(part) if seen else part for seen, part in parts]
        return {**item, "content": content} if content else item

    def _say(self, kind: str, **fields: Any) -> bytes:
        return self._numbered(self._tracked({"type": f"response.{kind}", **fields}))

    def _write(self, text: str, *, aside: bool = False) -> bytes:
        if (part := self._open_part) and (aside or not part.aside):
            part.sent.append(text)
            part.edited = True
            return self._numbered({"type": "response.output_text.delta", **part.place, "delta": text, "logprobs": []})
        out = self._release()
        if not self._response:
            self._response = _own_response(self.turn.body)
            out += self._numbered({"type": "response.created", "response": self._response})
        item, index, still_open = _own_item("", self._items), len(self._items), self._open_part
        self._own.append(index)
        out += self._say("output_item.added", output_index=index, item={**item, "status": "in_progress", "content": []})
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        out += self._say("content_part.added", **place, part=item["content"][0])
        out += self._write(text) + self._close(index, "completed")
        self._open_part = still_open
        return out

    def _close(self, index: int, status: str) -> bytes:
        item, out = {**self._items[index], "status": status}, b""
        if seen := [part for (owner, _), part in self._parts.items() if owner == index]:
            item["content"] = [{"type": "output_text", "text": "".join(part.sent), "annotations": []} for part in seen]
            if seen[-1] is self._open_part:
                out += self._say("output_text.done", **seen[-1].place, text=item["content"][-1]["text"], logprobs=[])
                out += self._say("content_part.done", **seen[-1].place, part=item["content"][-1])
        return out + self._say("output_item.done", output_index=index, item=item)

    def _terminal(self, data: Json, reason: Reason) -> Json:
        response = dict(mapping(data.get("response")))
        if "id" in self._response:
            response["id"] = self._response["id"]  # the first, if the model was asked again
        if isinstance(response.get("output"), list):
            output = [
                self._patched(self._indices.get(i, i), item) for i, item in enumerate(objects(response["output"]))
            ]
            for index in self._own:
                output.insert(index, self._items[index])
            response["output"] = output
        if reason == "stop" and _reason(response, False) == "filtered":
            return {**data, "type": "response.completed", "response": response | _COMPLETED}
        return {**data, "response": response}

    def _own_terminal(self) -> Json:
        usage = self._response.get("usage") or _own_response(self.turn.body)["usage"]
        response = {**self._response, **_COMPLETED, "output": self._items, "usage": usage}
        return {"type": "response.completed", "response": response}


class Responses(Api):
    name, route = "responses", re.compile(r"/(v1|openai)/responses$")
    decoder, encoder = _Decoder, _Encoder
    reply_id = re.compile(rb'"id"\s*:\s*"(resp[^"\\]+)"')

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        history, items = History(body.get("instructions")), _input(body)
        # A stored prompt's variables belong to the current turn, wherever the template puts them.
        if variables := mapping(member(body, "prompt", "variables")):
            current = max((i for i, item in enumerate(items) if role_of(item) == "user"), default=0)
            items.insert(current, {"role": "user", "content": list(variables.values())})
        for item in items:
            kind = string(item.get("type"))
            if kind.endswith(("_output", "approval_response")):
                name = "user_approval" if kind.endswith("approval_response") else None
                history.returned(item.get("output") or item.get("reason"), item.get("call_id"), name)
            elif kind.endswith("_call"):
                history.called(
                    item.get("call_id"), item.get("name") or kind.removesuffix("_call"), item.get("arguments")
                )
            elif kind in ("", "message"):
                history.said(role_of(item), item.get("content"))
        choice = body.get("tool_choice")
        forced = choice not in (None, "auto", "none") and member(choice, "mode") != "auto"
        structured = member(body, "text", "format", "type") not in (None, "text")
        return history.turn(
            body,
            housekeeping=bool(items) and items[-1].get("type") == "compaction_trigger",
            takes_text=not (forced or structured),
            schema=None if forced else schema_in(member(body, "text", "format")),
            model=string(body.get("model")),
            streams=body.get("stream") is True,
            conversation=string(body.get("conversation")) or string(member(body, "conversation", "id")),
            previous_response=string(body.get("previous_response_id")),
            resumable=True,
            background=body.get("background") is True,
        )

    def steer(self, body: Json, instruction: str) -> Json:
        if not body.get("prompt") or body.get("instructions"):
            return {**body, "instructions": extended(string(body.get("instructions")), instruction)}
        # `instructions` would take the place of those in the stored prompt.
        return {**body, "input": [{"role": "developer", "content": instruction}, *_input(body)]}

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """Take out the ids that the guard invented, which no upstream can resolve."""
        items = objects(body.get("input"))
        if len(kept := _without_own(items)) < len(items):
            body = {**body, "input": kept}
        previous = string(body.get("previous_response_id"))
        return self.resuming(body, previous) if previous.startswith(_OWN_RESPONSE) else body

    def resuming(self, body: Json, previous: str) -> Json:
        body = {key: value for key, value in body.items() if key != "previous_response_id"}
        return body | {"previous_response_id": known} if (known := _upstream_id(previous)) else body

    def portable(self, body: Json) -> Json | None:
        """Reasoning is encrypted for one provider and key, and an item's id ties it to that reasoning."""
        if any(map(body.get, ("previous_response_id", "conversation", "prompt"))):
            return None
        if not isinstance(body.get("input"), list):
            return body
        items = [item for item in objects(body["input"]) if item.get("type") != "reasoning"]
        return {**body, "input": [{key: value for key, value in item.items() if key != "id"} for item in items]}

    def decode(self, reply: Json) -> list[ReplyEvent]:
        if not isinstance(reply.get("output"), list) or reply.get("status") == "failed":
            return []
        if is_pending(reply):
            return [Finish(0, "pending")]
        calls = [ToolCall(0)] if _awaits_client(reply["output"]) else []
        asides = [Text(0, text, aside=True)] if (text := joined(_parts(reply["output"], aside=True))) else []
        return [*calls, *asides, Text(0, joined(_parts(reply["output"]))), Finish(0, _reason(reply, bool(calls)))]

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        if parts := _parts(reply["output"]):
            moved_by = spread(text, parts)
            parts[0].update(_saying(parts[0], parts[0]["text"], moved_by))
        else:
            reply["output"].append(_own_item(text, reply["output"]))
        if isinstance(reply.get("output_text"), str):
            reply["output_text"] = joined(_parts(reply["output"], aside=True)) + text
        if _reason(reply, False) == "filtered":
            reply.update(_COMPLETED)

    def own_reply(self, turn: Turn, text: str) -> Json:
        return {**_own_response(turn.body), "status": "completed", "output": [_own_item(text, [])]}


RESPONSES = Responses()
