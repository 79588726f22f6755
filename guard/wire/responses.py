"""OpenAI Responses."""

import secrets
import time
from dataclasses import dataclass

from detectors.runtime.conversation import Message, text_of
from guard.wire.api import GAP, TOOL_RESULT, Additions, Api, Request, StreamEditor, extended, member, objects, string
from guard.wire.sse import Event, Json, named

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
        | {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}},
    }


def _own_item(text: str) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    identity = {"id": _OWN_ITEM + secrets.token_hex(12), "type": "message", "role": "assistant"}
    return {**identity, "status": "completed", "content": [part]}


def _parts(output: object) -> list[Json]:
    parts = (part for item in objects(output) if item.get("type") == "message" for part in objects(item.get("content")))
    return [part for part in parts if part.get("type") == "output_text"]


def _filtered(response: Json) -> bool:
    return bool(member(response, "incomplete_details", "reason") == "content_filter")


@dataclass(slots=True)
class _Patch:
    """Text added at either end of one part."""

    prefix: str = ""
    suffix: str = ""

    def apply(self, part: Json) -> None:
        part["text"] = self.prefix + string(part.get("text")) + self.suffix
        for annotation in objects(part.get("annotations")):
            self.move(annotation)

    def move(self, annotation: Json) -> None:
        for key in ("start_index", "end_index", "index"):
            if isinstance(annotation.get(key), int):
                annotation[key] += len(self.prefix)


class ResponsesEditor(StreamEditor):
    """Extends the model's own first and last text parts. It invents an item only where there is no part to extend."""

    def __init__(self, request: Json, additions: Additions) -> None:
        super().__init__(request, additions)
        self._words: list[str] = []
        self._response: Json = {}
        self._sequence = self._upstream_items = 0
        self._patches: dict[tuple[int, int], _Patch] = {}
        self._held: list[Json] = []
        """The events that close a text part, until the next one shows whether it was the last."""
        self._own: list[tuple[int, Json]] = []
        """The guard's items, each with the number of upstream items before it."""
        self._items: dict[int, Json] = {}

    @property
    def text(self) -> str:
        return "".join(self._words)

    @property
    def can_lead_early(self) -> bool:
        # The response's id cannot change once sent, and the client needs the upstream's to go on.
        return bool(self._response)

    def feed(self, event: Event) -> bytes:
        data, kind = event.data, event.data.get("type")
        if not isinstance(kind, str) or self.finished:
            return event.raw
        if kind in _TERMINAL:
            return self._finish(data)
        if kind in _CLOSING[1:] and self._held and data.get("output_index") == self._held[0].get("output_index"):
            self._held.append(data)
            return b""
        out = self._release()
        if kind == "response.output_text.done":
            self._held = [data]
            return out
        out += self._emit(data)
        if kind == "response.created":
            self._response = data["response"]
        elif kind == "response.output_item.added":
            self._upstream_items = data["output_index"] + 1
            self.calls_tool |= member(data, "item", "type") in _CLIENT_CALLS
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            self._words.append(string(data.get("delta")))
        elif (
            kind == "response.content_part.added"
            and member(data, "part", "type") == "output_text"
            and (lead := self._lead())
        ):
            self._patch(data).prefix = lead + GAP
            out += self._delta(data, lead + GAP)
        return out

    def _patch(self, data: Json) -> _Patch:
        return self._patches.setdefault((data["output_index"], data.get("content_index", 0)), _Patch())

    def _patch_item(self, index: int, item: Json) -> None:
        for position, part in enumerate(objects(item.get("content"))):
            if patch := self._patches.get((index, position)):
                patch.apply(part)

    def _delta(self, at: Json, text: str) -> bytes:
        place = {key: at.get(key) for key in ("item_id", "output_index", "content_index")}
        return self._emit({"type": "response.output_text.delta", **place, "delta": text, "logprobs": []})

    def _release(self) -> bytes:
        held, self._held = self._held, []
        return b"".join(map(self._emit, held))

    def _emit(self, data: Json) -> bytes:
        """Send an event that is in the upstream's numbering."""
        if isinstance(index := data.get("output_index"), int):
            if data["type"] == "response.output_item.done":
                self._patch_item(index, data["item"])
                self._items[index] = data["item"]
            elif patch := self._patches.get((index, data.get("content_index", 0))):
                if data["type"] in _CLOSING:
                    patch.apply(data.get("part", data))
                elif isinstance(data.get("annotation"), dict):
                    patch.move(data["annotation"])
            data = {**data, "output_index": index + sum(before <= index for before, _ in self._own)}
        return self._numbered(data)

    def _numbered(self, data: Json) -> bytes:
        self._sequence += 1
        return named({**data, "sequence_number": self._sequence - 1})

    def _finish(self, data: Json) -> bytes:
        self.finished = True
        response, out = data["response"], b""
        if not self.calls_tool:
            lead = self._lead()
            trail = self.additions.trail(self.text, led=self._led, filtered=_filtered(response))
            if (text := GAP.join(filter(None, [lead, trail]))) and self._held:
                self._patch(self._held[0]).suffix = GAP + text
                out = self._delta(self._held[0], GAP + text)
            elif text:
                out = self.say(text, last=True)
            if text and _filtered(response):
                data["type"] = "response.completed"
                response.update(status="completed", incomplete_details=None)
        out += self._release()
        if isinstance(response.get("output"), list):
            for index, item in enumerate(objects(response["output"])):
                self._patch_item(index, item)
            response["output"] = self._with_own(response["output"])
        return out + self._numbered(data)

    def _with_own(self, output: list[Json]) -> list[Json]:
        output = list(output)
        for earlier, (before, item) in enumerate(self._own):
            output.insert(before + earlier, item)
        return output

    def say(self, text: str, *, last: bool = False) -> bytes:
        out = self._release()
        if not self._response:
            self._response = _own_response(self.request)
            out += self._numbered({"type": "response.created", "response": self._response})
        text = (GAP if self._words else "") + text + ("" if last else GAP)
        item, index = _own_item(text), self._upstream_items + len(self._own)
        self._own.append((self._upstream_items, item))
        self._asked_lead = self._led = True
        part, place = item["content"][0], {"item_id": item["id"], "output_index": index, "content_index": 0}
        events: list[Json] = [
            {
                "type": "response.output_item.added",
                "output_index": index,
                "item": {**item, "status": "in_progress", "content": []},
            },
            {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
            {"type": "response.output_text.delta", **place, "delta": text, "logprobs": []},
            {"type": "response.output_text.done", **place, "text": text, "logprobs": []},
            {"type": "response.content_part.done", **place, "part": part},
            {"type": "response.output_item.done", "output_index": index, "item": item},
        ]
        return out + b"".join(map(self._numbered, events))

    def end(self) -> bytes:
        output = self._with_own([item for _, item in sorted(self._items.items())])
        usage = self._response.get("usage") or _own_response(self.request)["usage"]
        response = {**self._response, "status": "completed", "output": output, "usage": usage}
        return self._numbered({"type": "response.completed", "response": response})

    def error(self, message: str, upstream: Event | None = None) -> bytes:
        if upstream:
            return self._release() + (self._numbered(upstream.data) if "type" in upstream.data else upstream.raw)
        # The SDK raises only if the error is also nested.
        error = RESPONSES.error(502, "upstream_broke", message)
        return self._release() + self._numbered({**error["error"], **error, "type": "error"})


class Responses(Api):
    name = "responses"
    editor = ResponsesEditor

    def read(self, body: Json) -> Request:
        variables = member(body, "prompt", "variables")
        messages: list[Message] = [("user", string(body.get("input")))]
        for item in objects(body.get("input")):
            if string(item.get("type")).endswith(("_call_output", "approval_response")):
                messages.append((TOOL_RESULT, ""))
            elif item.get("type") in (None, "message"):
                messages.append((string(item.get("role")).lower(), text_of(item.get("content"))))
        if isinstance(variables, dict):
            # They belong to the current turn, wherever the template puts them.
            current = max((i for i, (role, _) in enumerate(messages) if role == "user"), default=0)
            messages.insert(current, ("user", text_of(list(variables.values()))))
        choice = body.get("tool_choice")
        forced = choice not in (None, "auto", "none") and member(choice, "mode") != "auto"
        structured = member(body, "text", "format", "type") not in (None, "text")
        return Request(
            messages,
            takes_text=not (forced or structured or body.get("background")),
            user=string(body.get("safety_identifier") or body.get("user")),
            conversation=string(body.get("conversation")) or string(member(body, "conversation", "id")),
            previous_response=string(body.get("previous_response_id")),
        )

    def steer(self, body: Json, instruction: str) -> Json:
        if not body.get("prompt") or body.get("instructions"):
            return {**body, "instructions": extended(string(body.get("instructions")), instruction)}
        # `instructions` would take the place of those in the stored prompt.
        given = body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)
        return {**body, "input": [{"role": "developer", "content": instruction}, *items]}

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """Take out the ids that the guard invented, which no upstream can resolve."""
        items = objects(body.get("input"))
        if len(kept := [item for item in items if not string(item.get("id")).startswith(_OWN_ITEM)]) < len(items):
            body = {**body, "input": kept}
        if (previous := string(body.get("previous_response_id"))).startswith(_OWN_RESPONSE):
            body = {key: value for key, value in body.items() if key != "previous_response_id"}
            body |= {"previous_response_id": _upstream_id(previous)} if _upstream_id(previous) else {}
        return body

    def portable(self, body: Json) -> Json:
        """Reasoning is encrypted for one provider and key, and an item's id ties it to that reasoning."""
        if not isinstance(body.get("input"), list):
            return body
        items = [item for item in objects(body["input"]) if item.get("type") != "reasoning"]
        return {**body, "input": [{key: value for key, value in item.items() if key != "id"} for item in items]}

    def edit(self, reply: Json, additions: Additions) -> None:
        if not isinstance(reply.get("output"), list) or reply.get("status") == "failed":
            raise ValueError("no output")
        if any(item.get("type") in _CLIENT_CALLS for item in objects(reply["output"])):
            return
        lead = additions.lead()
        trail = additions.trail(self.text(reply), led=bool(lead), filtered=_filtered(reply))
        if not (lead or trail):
            return
        if parts := _parts(reply["output"]):
            _Patch(prefix=lead and lead + GAP).apply(parts[0])
            _Patch(suffix=trail and GAP + trail).apply(parts[-1])
        else:
            reply["output"].append(_own_item(GAP.join(filter(None, [lead, trail]))))
        if isinstance(reply.get("output_text"), str):
            reply["output_text"] = self.text(reply)
        if _filtered(reply):
            reply.update(status="completed", incomplete_details=None)

    def own_reply(self, request: Json, text: str) -> Json:
        return {**_own_response(request), "status": "completed", "output": [_own_item(text)]}

    def text(self, reply: Json) -> str:
        return "".join(string(part.get("text")) for part in _parts(reply.get("output")))


RESPONSES = Responses()
