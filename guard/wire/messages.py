"""Anthropic Messages."""

import secrets

from detectors.runtime.conversation import text_of
from guard.wire.api import GAP, TOOL_RESULT, Additions, Api, Request, StreamEditor, extended, member, objects, string
from guard.wire.sse import Event, Json, named

_THINKING = ("thinking", "redacted_thinking")
_GOES_ON = ("tool_use", "pause_turn")
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


def _own_message(request: Json) -> Json:
    return {
        "id": f"msg_turnguard_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": string(request.get("model")),
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _has(message: Json, *types: str) -> bool:
    return any(block.get("type") in types for block in objects(message.get("content")))


def _text_delta(index: int, text: str) -> bytes:
    return named({"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": text}})


class MessagesEditor(StreamEditor):
    def __init__(self, request: Json, additions: Additions) -> None:
        super().__init__(request, additions)
        self._words: list[str] = []
        self._started = False
        self._blocks = 0
        self._indices: dict[int, int] = {}
        """The upstream's open blocks, and the index that the client knows each by."""
        self._usage: Json = {}

    @property
    def text(self) -> str:
        return "".join(self._words)

    def feed(self, event: Event) -> bytes:
        data = event.data
        match data.get("type"):
            case "message_start" if self._started:
                self._usage = member(data, "message", "usage") or {}
                return b""
            case "message_start":
                self._started = True
            case "content_block_start":
                return self._start_block(event)
            case "content_block_delta":
                self._words.append(string(member(data, "delta", "text")))
                index: int = data["index"]
                return self._reindexed(event, self._indices.get(index, index))
            case "content_block_stop":
                return self._reindexed(event, self._indices.pop(data["index"], data["index"]))
            case "message_delta" if not self.finished:
                return self._finish(event)
        return event.raw

    def _reindexed(self, event: Event, index: int) -> bytes:
        return event.raw if index == event.data["index"] else named({**event.data, "index": index})

    def _start_block(self, event: Event) -> bytes:
        index = self._indices[event.data["index"]] = self._blocks
        self._blocks += 1
        block = event.data.get("content_block")
        self.calls_tool |= member(block, "type") == "tool_use"
        self._words.append(string(member(block, "text")))
        lead = self._lead() if member(block, "type") == "text" else ""
        return self._reindexed(event, index) + (_text_delta(index, lead + GAP) if lead else b"")

    def _finish(self, event: Event) -> bytes:
        self.finished = True
        reason, data, text = member(event.data, "delta", "stop_reason"), event.data, ""
        if reason not in _GOES_ON:
            lead = self._lead()
            trail = self.additions.trail(self.text, led=self._led, filtered=reason == "refusal")
            text = GAP.join(filter(None, [lead, trail]))
        if text and reason == "refusal":
            data = {**data, "delta": {**data["delta"], "stop_reason": "end_turn"}}
        if self._usage:
            data = {**data, "usage": {**self._usage, **(data.get("usage") or {})}}
        return (self.say(text, last=True) if text else b"") + (event.raw if data is event.data else named(data))

    def say(self, text: str, *, last: bool = False) -> bytes:
        out = b"" if self._started else named({"type": "message_start", "message": _own_message(self.request)})
        if last:
            out += b"".join(named({"type": "content_block_stop", "index": i}) for i in self._indices.values())
            self._indices.clear()
        index, self._blocks = self._blocks, self._blocks + 1
        self._started = self._asked_lead = self._led = True
        out += named({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}})
        out += _text_delta(index, (GAP if self.text else "") + text + ("" if last else GAP))
        return out + named({"type": "content_block_stop", "index": index})

    def end(self) -> bytes:
        delta = {"stop_reason": "end_turn", "stop_sequence": None}
        closing = named({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 0}})
        return closing + named({"type": "message_stop"})

    def error(self, message: str, upstream: Event | None = None) -> bytes:
        return upstream.raw if upstream else named(MESSAGES.error(502, "upstream_broke", message))


class Messages(Api):
    name = "messages"
    editor = MessagesEditor

    def read(self, body: Json) -> Request:
        messages = []
        for message in objects(body.get("messages")):
            if _has(message, "tool_result"):
                messages.append((TOOL_RESULT, ""))
            messages.append((string(message.get("role")).lower(), text_of(message.get("content"))))
        structured = member(body, "output_config", "format") or body.get("output_format")
        # A prefilled bracket is the older way to ask for JSON.
        prefilled = (
            bool(messages) and messages[-1][0] == "assistant" and messages[-1][1].lstrip().startswith(("{", "[{", '["'))
        )
        forced = member(body, "tool_choice", "type") in ("any", "tool")
        return Request(
            messages, not (structured or prefilled or forced), user=string(member(body, "metadata", "user_id"))
        )

    def steer(self, body: Json, instruction: str) -> Json:
        return {**body, "system": extended(body.get("system"), instruction)}

    def has_signed_history(self, body: Json) -> bool:
        return any(_has(message, *_THINKING) for message in objects(body.get("messages")))

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """Drop earlier turns' thinking: its signatures cover a system prompt and a model that have since changed.

        Thinking in the current tool loop was signed under this turn's prompt, and the API requires it.
        """
        if not (rewritten and self.has_signed_history(body)):
            return body
        messages = objects(body.get("messages"))
        asked = (i for i, m in enumerate(messages) if m.get("role") == "user" and text_of(m.get("content")))
        current, kept = max(asked, default=0), []
        for index, message in enumerate(messages):
            if index < current and _has(message, *_THINKING):
                message = {**message, "content": [b for b in message["content"] if member(b, "type") not in _THINKING]}
                if not message["content"]:
                    continue
            elif _has(message, *_THINKING) and string(member(message["content"][0], "text")).startswith("["):
                # A notice, known by its bracketed label, in a reply that has to start with its thinking.
                message = {**message, "content": message["content"][1:]}
            kept.append(message)
        return {**body, "messages": kept}

    def edit(self, reply: Json, additions: Additions) -> None:
        if not isinstance(reply.get("content"), list):
            raise ValueError("no content")
        if reply.get("stop_reason") in _GOES_ON:
            return
        filtered, lead = reply.get("stop_reason") == "refusal", additions.lead()
        trail = additions.trail(self.text(reply), led=bool(lead), filtered=filtered)
        if not (lead or trail):
            return
        if not (blocks := [block for block in objects(reply["content"]) if block.get("type") == "text"]):
            reply["content"].append(block := {"type": "text", "text": ""})
            blocks = [block]
        blocks[0]["text"] = GAP.join(filter(None, [lead, blocks[0].get("text")]))
        blocks[-1]["text"] = GAP.join(filter(None, [blocks[-1].get("text"), trail]))
        if filtered:
            reply["stop_reason"] = "end_turn"

    def own_reply(self, request: Json, text: str) -> Json:
        return {**_own_message(request), "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}

    def text(self, reply: Json) -> str:
        return text_of(reply.get("content"))

    def error(self, status: int, code: str, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": None}


MESSAGES = Messages()
