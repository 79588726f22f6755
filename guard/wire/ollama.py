"""Ollama's own two routes. They differ only in where a reply keeps its words."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import ClassVar

from guard.wire.api import Api, Decoder, Encoder, Framing
from guard.wire.chat import CHAT, history_of, schema_of
from guard.wire.events import Failed, Finish, Frame, Other, ReplyEvent, Start, Text, Thinking, ToolCall
from guard.wire.json_streams import JsonLines, line
from guard.wire.steering import in_prompt
from guard.wire.turn import History, Turn
from guard.wire.values import Headers, Json, extended, mapping, string

_HEAD = ("model", "created_at")
_SAID = ("message", "response", "thinking", "tool_calls", "logprobs")
_SETTINGS = ("model", "keep_alive", "stream", "options", "think", "format", "raw", "system", "template", "tools")
_COUNTS = (
    "total_duration",
    "load_duration",
    "prompt_eval_count",
    "prompt_eval_duration",
    "eval_count",
    "eval_duration",
)


def _message(reply: Json) -> Json:
    """The words, thinking and calls of either route's reply, as `/api/chat` has them."""
    return mapping(reply["message"]) if "message" in reply else {**reply, "content": reply.get("response")}


def _saying(text: str, *, chat: bool, **others: object) -> Json:
    return {"message": {"role": "assistant", "content": text, **others}} if chat else {"response": text, **others}


def _own_head(turn: Turn) -> Json:
    return {"model": turn.model, "created_at": datetime.now(UTC).isoformat().replace("+00:00", "Z")}


def _own_ending(turn: Turn) -> Json:
    """It hands back the `context` that came, so that the next prompt goes on from before this one."""
    context = {"context": turn.body["context"]} if turn.body.get("context") else {}
    return {"done": True, "done_reason": "stop", **context, **dict.fromkeys(_COUNTS, 0)}


class _Decoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._started = self._calls_tool = False

    def _events(self, frame: Frame) -> Iterator[ReplyEvent]:
        data, message = frame.data, _message(frame.data)
        if data and not self._started:
            self._started = True
            yield Start(Frame(b"", data))
        chat, head = "message" in data, {key: data[key] for key in _HEAD if key in data} | {"done": False}
        pieces = {
            kind: head
            | (_saying(string(value), chat=chat) if kind == "content" else _saying("", chat=chat, **{kind: value}))
            for kind in ("thinking", "content", "tool_calls")
            if (value := message.get(kind))
        }
        if data.get("done"):
            pieces["done"] = {key: value for key, value in data.items() if key not in _SAID} | _saying("", chat=chat)
        if not pieces:
            yield Other(frame)
        for kind, piece in zip(pieces, frame.split(list(pieces.values()), line), strict=True):
            self._calls_tool |= kind == "tool_calls"
            if kind == "done":
                yield Finish(0, "tool" if self._calls_tool else "stop", piece)
            elif kind == "content":
                yield Text(0, string(message["content"]), piece)
            else:
                yield (Thinking if kind == "thinking" else ToolCall)(0, piece)


class _Encoder(Encoder):
    chat: ClassVar[bool] = False

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._head = _own_head(turn)

    def _encode(self, event: ReplyEvent) -> bytes:
        match event:
            case Start(frame):
                self._head |= {key: frame.data[key] for key in _HEAD if key in frame.data}
            case _ if event.frame:
                return event.frame.raw
            case Failed(_, message):
                return line({"error": message})
            case Text(_, text):
                return line({**self._head, **_saying(text, chat=self.chat), "done": False})
            case Finish():
                return line({**self._head, **_saying("", chat=self.chat), **_own_ending(self.turn)})
        return b""


class _ChatEncoder(_Encoder):
    chat = True


class _Ollama(Api):
    provider, decoder, common_route = "ollama", _Decoder, True
    encoder: ClassVar[type[_Encoder]]
    # Not the routes that pull, create and delete models: a guard may face people who must not reach those.
    relayed = ("/api/tags", "/api/show", "/api/ps", "/api/version", "/api/embed")

    def is_spoken_by(self, path: str, headers: Headers) -> bool:
        return path.startswith(self.relayed)

    def upstream_path(self, base: str, path: str) -> str:
        # One guard serves Ollama's clients of both kinds, whichever of the two base URLs it was given.
        return base.removesuffix("/v1") + path

    def error(self, status: int, code: str, message: str) -> Json:
        return {"error": message}

    @abstractmethod
    def _history(self, body: Json) -> History: ...

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        # With nothing to answer, a request only loads or unloads its model.
        loads = bool(body.get("model")) and not any(value for key, value in body.items() if key not in _SETTINGS)
        infills = bool(body.get("suffix")) and self.name == "ollama_generate"
        return self._history(body).turn(
            body,
            housekeeping=loads,
            infills=infills,
            takes_text=not (body.get("format") or infills),
            schema=schema_of(body),
            model=string(body.get("model")),
            streams=body.get("stream") is not False,
        )

    def framing(self, turn: Turn) -> Framing:
        return JsonLines()

    def decode(self, reply: Json) -> list[ReplyEvent]:
        if not isinstance(text := _message(reply).get("content"), str):
            return []
        calls = [ToolCall(0)] if _message(reply).get("tool_calls") else []
        return [*calls, Text(0, text), Finish(0, "tool" if calls else "stop")]

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        reply.update({"message": {**reply["message"], "content": text}} if "message" in reply else {"response": text})

    def own_reply(self, turn: Turn, text: str) -> Json:
        return {**_own_head(turn), **_saying(text, chat=self.encoder.chat), **_own_ending(turn)}


class OllamaChat(_Ollama):
    name, route, encoder = "ollama_chat", re.compile(r"/api/chat$"), _ChatEncoder

    def _history(self, body: Json) -> History:
        return history_of(body.get("messages"))

    def steer(self, body: Json, instruction: str) -> Json:
        return CHAT.steer(body, instruction)

    def steer_as_user(self, body: Json, instruction: str) -> Json | None:
        return CHAT.steer_as_user(body, instruction)


class OllamaGenerate(_Ollama):
    name, route, encoder = "ollama_generate", re.compile(r"/api/generate$"), _Encoder

    def _history(self, body: Json) -> History:
        history = History(body.get("system"))
        history.prompted(string(body.get("prompt")), raw=bool(body.get("raw")))
        if body.get("images"):
            history.said("user", "", ["image"])
        return history

    def steer(self, body: Json, instruction: str) -> Json:
        # A new `system` would replace the Modelfile's, a template may leave it out, and a raw prompt may have none.
        if body.get("system") and not (body.get("raw") or body.get("template")):
            return {**body, "system": extended(string(body["system"]), instruction)}
        return {**body, "prompt": in_prompt(string(body.get("prompt")), instruction)}

    def switch(self, body: Json, path: str, model: str) -> tuple[Json, str] | None:
        # Tokens and a template's marks mean nothing to another model.
        return None if body.get("context") or body.get("raw") else super().switch(body, path, model)

    def portable(self, body: Json) -> Json | None:
        return None if body.get("context") or body.get("raw") else body


OLLAMA_CHAT, OLLAMA_GENERATE = OllamaChat(), OllamaGenerate()
