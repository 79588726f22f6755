"""Anthropic Messages."""

import re
import secrets
from collections.abc import Iterator

from detectors.runtime.conversation import text_of
from guard.wire.api import Api, Decoder, Encoder
from guard.wire.chat import schema_in
from guard.wire.events import (
    Cut,
    Failed,
    Finish,
    Frame,
    Other,
    Reason,
    ReplyEvent,
    Retracted,
    Start,
    Text,
    Thinking,
    ToolCall,
)
from guard.wire.sse import named
from guard.wire.steering import in_newest_message
from guard.wire.turn import History, Turn, role_of
from guard.wire.values import Headers, Json, extended, integer, joined, mapping, member, objects, spread, string

_THINKING = ("thinking", "redacted_thinking")
_REASONS: dict[str, Reason] = {"tool_use": "tool", "pause_turn": "tool", "refusal": "filtered"}
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_OWN = "msg_turnguard_"
_REPLAY_CODES = ("thread_not_found", "thread_already_continued", "thread_continue_in_flight")


def _previous(request: Json) -> str:
    return string(member(request, "thread", "previous_message_id"))


def _upstream_id(message_id: str) -> str:
    """A message of the guard's own has in its id the last one of its thread that the upstream knows."""
    return message_id.split("_", 3)[-1] if message_id.startswith(_OWN) else message_id


def _own_message(request: Json) -> Json:
    return {
        "id": f"{_OWN}{secrets.token_hex(12)}_{_upstream_id(_previous(request))}",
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


def _text_blocks(message: Json) -> list[Json]:
    return [block for block in objects(message.get("content")) if block.get("type") == "text"]


def _reason(message: object) -> Reason:
    return _REASONS.get(string(member(message, "stop_reason")), "stop")


class _Decoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._finished = False
        self._block: list[str] = []

    def _events(self, frame: Frame) -> Iterator[ReplyEvent]:
        kind, content = frame.data.get("type"), frame.data.get("content_block") or frame.data.get("delta")
        if kind == "content_block_start":
            self._block = []
        if kind == "message_start":
            yield Start(frame)
        elif kind == "content_block_stop" and frame.data.get("incomplete") and self._block:
            yield Retracted(0, "".join(self._block), frame)
        elif kind == "message_delta" and not self._finished:
            self._finished = True
            yield Finish(0, _reason(content), frame)
        elif text := string(member(content, "text")):
            self._block.append(text)
            yield Text(0, text, frame)
        elif member(content, "type") == "tool_use":
            yield ToolCall(0, frame)
        else:
            yield Thinking(0, frame) if member(content, "type") in (*_THINKING, "thinking_delta") else Other(frame)


class _Encoder(Encoder):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._started = False
        self._blocks = 0
        self._open: dict[int, int] = {}
        """The upstream's open blocks, and the index that the client knows each by."""
        self._open_text: int | None = None
        self._unsent_usage: Json = {}

    def _encode(self, event: ReplyEvent) -> bytes:
        match event:
            case Start(frame) if self._started:
                self._unsent_usage = mapping(member(frame.data, "message", "usage"))
            case Start(frame):
                self._started = True
                return frame.raw
            case Failed(_, message, frame):
                return frame.raw if frame else named(MESSAGES.error(502, "upstream_broke", message))
            case Finish(_, reason, frame):
                return self._finish(reason, frame)
            case _ if event.frame:
                return self._relay(event.frame)
            case Text(_, text):
                return self._write(text)
            case Cut():
                closed, self._open, self._open_text = self._open.values(), {}, None
                return b"".join(named({"type": "content_block_stop", "index": index}) for index in closed)
        return b""

    def _relay(self, frame: Frame) -> bytes:
        given = index = integer(frame.data.get("index"))
        match frame.data.get("type"):
            case "content_block_start":
                index = self._open[given] = self._blocks
                self._blocks += 1
                self._open_text = index if member(frame.data, "content_block", "type") == "text" else None
            case "content_block_delta":
                index = self._open.get(given, given)
            case "content_block_stop":
                index, self._open_text = self._open.pop(given, given), None
                if frame.data.get("incomplete"):  # the client drops the block, and the next one takes its index
                    self._blocks -= 1
        return frame.raw if index == given else named({**frame.data, "index": index})

    def _write(self, text: str) -> bytes:
        """Into the model's text block if one is open, and otherwise as a block of its own."""
        delta = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}
        if self._open_text is not None:
            return named({**delta, "index": self._open_text})
        out = b"" if self._started else named({"type": "message_start", "message": _own_message(self.turn.body)})
        start = {"type": "content_block_start", "content_block": {"type": "text", "text": ""}}
        index, self._blocks, self._started = self._blocks, self._blocks + 1, True
        return out + b"".join(
            named({**data, "index": index}) for data in (start, delta, {"type": "content_block_stop"})
        )

    def _finish(self, reason: Reason, frame: Frame | None) -> bytes:
        if not frame:
            delta = {"stop_reason": "end_turn", "stop_sequence": None}
            closing = named({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 0}})
            return closing + named({"type": "message_stop"})
        data = frame.data
        if reason != _reason(data.get("delta")):
            data = {**data, "delta": {**mapping(data.get("delta")), "stop_reason": "end_turn"}}
        if self._unsent_usage:
            data = {**data, "usage": {**self._unsent_usage, **mapping(data.get("usage"))}}
        return frame.raw if data is frame.data else named(data)


class Messages(Api):
    name, provider, route = "messages", "anthropic", re.compile(r"/v1/messages$")
    decoder, encoder = _Decoder, _Encoder
    credential_headers = (b"authorization", b"x-api-key")
    harmless_headers, harmless_query = (b"anthropic-version", b"anthropic-beta"), (b"beta",)
    reply_id = re.compile(rb'"id"\s*:\s*"(msg_[^"\\]+)"')

    def is_spoken_by(self, path: str, headers: Headers) -> bool:
        return "/v1/messages" in path or any(name == b"anthropic-version" for name, _ in headers)

    def credential(self, path: str, key: bytes) -> tuple[bytes, bytes]:
        return b"x-api-key", key

    def upstream_path(self, base: str, path: str) -> str:
        # An Anthropic client's base URL has no version.
        return super().upstream_path(base, path) if base.endswith("/v1") or path.startswith("/openai/") else base + path

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        history, messages = History(body.get("system")), objects(body.get("messages"))
        for message in messages:
            for block in objects(message.get("content")):
                if block.get("type") == "tool_use":
                    history.called(block.get("id"), block.get("name"), block.get("input"))
                elif block.get("type") == "tool_result":
                    history.returned(block.get("content"), block.get("tool_use_id"))
            history.said(role_of(message), message.get("content"))
        structured = member(body, "output_config", "format") or body.get("output_format")
        # A prefilled bracket is the older way to ask for JSON.
        prefill = text_of(messages[-1].get("content")) if messages and role_of(messages[-1]) == "assistant" else ""
        prefilled = prefill.lstrip().startswith(("{", "[{", '["'))
        forced = member(body, "tool_choice", "type") in ("any", "tool")
        return history.turn(
            body,
            housekeeping=body.get("compaction") not in (None, False) or body.get("max_tokens") == 0,
            takes_text=not (structured or prefilled or forced),
            schema=None if forced else schema_in(structured),
            model=string(body.get("model")),
            streams=body.get("stream") is True,
            previous_response=_previous(body),
            resumable=bool(body.get("thread")),
        )

    def steer(self, body: Json, instruction: str) -> Json:
        if member(body, "thread", "type") == "continue":  # a thread's system prompt is fixed when it is created
            return in_newest_message(body, instruction)
        return {**body, "system": extended(body.get("system"), instruction)}

    def switch(self, body: Json, path: str, model: str) -> tuple[Json, str] | None:
        return None if body.get("thread") else super().switch(body, path, model)

    def portable(self, body: Json) -> Json | None:
        return None if body.get("thread") else body

    def resuming(self, body: Json, previous: str) -> Json:
        return {**body, "thread": {**body["thread"], "previous_message_id": _upstream_id(previous)}}

    def dead_end(self, body: Json) -> Json | None:
        # The system prompt and tools came with the first turn. On this error the client sends them again.
        if member(body, "thread", "type") != "continue" or _previous(body):
            return None
        error = self.error(404, "", 'The thread was never stored. Replay it with `thread: {"type": "create"}`.')
        return {**error, "error": {**error["error"], "details": {"error_code": _REPLAY_CODES[0]}}}

    def client_recovers(self, error: Json) -> bool:
        return member(error, "error", "details", "error_code") in _REPLAY_CODES

    def has_signed_history(self, body: Json) -> bool:
        return any(_has(message, *_THINKING) for message in objects(body.get("messages")))

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """Drop earlier turns' thinking: its signatures cover a system prompt and a model that have since changed.

        Thinking in the current tool loop was signed under this turn's prompt, and the API requires it.
        """
        if _previous(body).startswith(_OWN):
            body = self.resuming(body, _previous(body))
        if not (rewritten and self.has_signed_history(body)):
            return body
        messages = objects(body.get("messages"))
        # Words that come with a tool's result belong to the same turn.
        asked = (i for i, m in enumerate(messages) if m.get("role") == "user" and not _has(m, "tool_result"))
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

    def decode(self, reply: Json) -> list[ReplyEvent]:
        if not isinstance(reply.get("content"), list):
            return []
        calls = [ToolCall(0)] if _reason(reply) == "tool" else []
        return [*calls, Text(0, joined(_text_blocks(reply))), Finish(0, _reason(reply))]

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        if not _text_blocks(reply):
            reply["content"].append({"type": "text"})
        spread(text, _text_blocks(reply))
        if _reason(reply) == "filtered":
            reply["stop_reason"] = "end_turn"

    def own_reply(self, turn: Turn, text: str) -> Json:
        return {**_own_message(turn.body), "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}

    def error(self, status: int, code: str, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": None}


MESSAGES = Messages()
