"""OpenAI Chat Completions."""

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field

from detectors.runtime.conversation import text_of
from guard.wire.api import GAP, TOOL_RESULT, Additions, Api, Request, StreamEditor, extended, member, objects, string
from guard.wire.sse import Event, Json, unnamed

_COPIED = ("id", "created", "model", "system_fingerprint")
_MAX_CHOICES = 128


def _own_head(request: Json) -> Json:
    return {
        "id": f"chatcmpl-turnguard-{secrets.token_hex(12)}",
        "created": int(time.time()),
        "model": string(request.get("model")),
    }


def _choice_indices(request: Json) -> range:
    wanted = request.get("n")
    return range(min(wanted, _MAX_CHOICES) if isinstance(wanted, int) and wanted > 0 else 1)


def _calls_tool(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _words(message: Json) -> str:
    return text_of(message.get("content")) or string(message.get("refusal"))


@dataclass(slots=True)
class _Choice:
    words: list[str] = field(default_factory=list)
    has_role: bool = False
    asked_lead: bool = False
    led: bool = False
    calls_tool: bool = False
    finished: bool = False


class ChatEditor(StreamEditor):
    def __init__(self, request: Json, additions: Additions) -> None:
        super().__init__(request, additions)
        self._head: Json = {}
        self._choices: dict[int, _Choice] = defaultdict(_Choice)

    @property
    def text(self) -> str:
        return GAP.join(filter(None, ("".join(choice.words) for choice in self._choices.values())))

    def feed(self, event: Event) -> bytes:
        if event.done:
            # Some servers end without a finish reason.
            unfinished = [(index, self._choices[index]) for index in self._open()]
            self.finished = True
            return (
                b"".join(self._delta(i, text) for i, c in unfinished if (text := self._closing(c, False))) + event.raw
            )
        choices = objects(event.data.get("choices"))
        if not choices:
            return event.raw
        self._head = {key: event.data[key] for key in _COPIED if key in event.data}
        original = unnamed(event.data)
        before = b"".join(self._edit(choice) for choice in choices)
        self.finished = all(choice.finished for choice in self._choices.values())
        edited = unnamed(event.data)
        return before + (event.raw if edited == original else edited)

    def _edit(self, choice: Json) -> bytes:
        """Edit one choice of a chunk in place, and return any chunk that must go before it."""
        index = choice.get("index") or 0
        state = self._choices[index]
        delta = choice["delta"] if isinstance(choice.get("delta"), dict) else {}
        if delta.get("role") and state.has_role:
            del delta["role"]  # the SDK would join the two
        state.has_role |= bool(delta.get("role"))
        state.calls_tool |= _calls_tool(delta)
        self.calls_tool |= state.calls_tool
        if words := _words(delta):
            state.words.append(words)
        if string(delta.get("content")) and (lead := self._lead_choice(state)):
            delta["content"] = lead + GAP + delta["content"]
        if not choice.get("finish_reason") or state.finished:
            return b""
        filtered = choice["finish_reason"] == "content_filter"
        if not (closing := self._closing(state, filtered)):
            return b""
        if filtered:
            choice["finish_reason"] = "stop"  # the SDK's helpers raise on the other, and the notice would be lost
        if string(delta.get("content")) or delta.get("role"):
            delta["content"] = string(delta.get("content")) + closing
            return b""
        return self._delta(index, closing)

    def _lead_choice(self, state: _Choice) -> str:
        if state.asked_lead:
            return ""
        lead = self.additions.lead()
        state.asked_lead, state.led = True, bool(lead)
        return lead

    def _closing(self, state: _Choice, filtered: bool) -> str:
        state.finished = True
        if state.calls_tool:
            return ""
        lead = self._lead_choice(state)
        text = GAP.join(
            filter(None, [lead, self.additions.trail("".join(state.words), led=state.led, filtered=filtered)])
        )
        return GAP + text if text and state.words else text

    def _open(self) -> list[int]:
        return [
            i
            for i in sorted({*self._choices, *([] if self.finished else _choice_indices(self.request))})
            if not self._choices[i].finished
        ]

    def _chunk(self, index: int, delta: Json, finish_reason: str | None = None) -> bytes:
        self._head = self._head or _own_head(self.request)
        choice = {"index": index, "delta": delta, "finish_reason": finish_reason}
        return unnamed({**self._head, "object": "chat.completion.chunk", "choices": [choice]})

    def _delta(self, index: int, text: str) -> bytes:
        state = self._choices[index]
        role = {} if state.has_role else {"role": "assistant"}
        state.has_role = True
        return self._chunk(index, {**role, "content": text})

    def say(self, text: str, *, last: bool = False) -> bytes:
        out = b""
        for index in self._open():
            state = self._choices[index]
            out += self._delta(index, (GAP if state.words else "") + text + ("" if last else GAP))
            state.asked_lead = state.led = True
        return out

    def end(self) -> bytes:
        out = b"".join(self._chunk(index, {}, "stop") for index in self._open())
        if member(self.request, "stream_options", "include_usage"):
            out += unnamed({**self._head, "object": "chat.completion.chunk", "choices": [], "usage": _NO_USAGE})
        return out + b"data: [DONE]\n\n"

    def error(self, message: str, upstream: Event | None = None) -> bytes:
        return upstream.raw if upstream else unnamed(CHAT.error(502, "upstream_broke", message))


_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class Chat(Api):
    name = "chat"
    editor = ChatEditor

    def read(self, body: Json) -> Request:
        messages = []
        for message in objects(body.get("messages")):
            role = string(message.get("role")).lower()
            if role in ("user", "assistant"):
                messages.append((role, text_of(message.get("content"))))
            elif role in ("tool", "function"):
                messages.append((TOOL_RESULT, ""))
        choice = body.get("tool_choice", body.get("function_call"))
        forced = choice not in (None, "auto", "none") and member(choice, "allowed_tools", "mode") != "auto"
        # vLLM and Ollama have JSON modes of their own.
        structured = member(body, "response_format", "type") not in (None, "text") or any(
            body.get(key) for key in ("guided_json", "guided_choice", "guided_regex", "structured_outputs", "format")
        )
        return Request(
            messages, not (forced or structured), user=string(body.get("safety_identifier") or body.get("user"))
        )

    def steer(self, body: Json, instruction: str) -> Json:
        # Many chat templates accept one system message only, and only first.
        messages = objects(body.get("messages"))
        if messages and messages[0].get("role") in ("system", "developer"):
            first = {**messages[0], "content": extended(messages[0].get("content"), instruction)}
            return {**body, "messages": [first, *messages[1:]]}
        return {**body, "messages": [{"role": "system", "content": instruction}, *messages]}

    def edit(self, reply: Json, additions: Additions) -> None:
        choices = [choice for choice in objects(reply.get("choices")) if isinstance(choice.get("message"), dict)]
        if not choices:
            raise ValueError("no choices")
        for choice in choices:
            message, filtered = choice["message"], choice.get("finish_reason") == "content_filter"
            if _calls_tool(message):
                continue
            lead = additions.lead()
            trail = additions.trail(_words(message), led=bool(lead), filtered=filtered)
            if not (lead or trail):
                continue
            if isinstance(content := message.get("content"), list):
                before, after = ([{"type": "text", "text": text}] for text in (lead + GAP, GAP + trail))
                message["content"] = [*(before if lead else []), *content, *(after if trail else [])]
            else:
                message["content"] = GAP.join(filter(None, [lead, string(content), trail]))
            if filtered:
                choice["finish_reason"] = "stop"

    def own_reply(self, request: Json, text: str) -> Json:
        message = {"role": "assistant", "content": text, "refusal": None}
        choices = [{"index": i, "message": message, "finish_reason": "stop"} for i in _choice_indices(request)]
        return {**_own_head(request), "object": "chat.completion", "choices": choices, "usage": _NO_USAGE}

    def text(self, reply: Json) -> str:
        return GAP.join(
            _words(message) for message in objects([c.get("message") for c in objects(reply.get("choices"))])
        )


CHAT = Chat()
