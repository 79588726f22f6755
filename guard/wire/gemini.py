"""Gemini's `generateContent` and `streamGenerateContent`, on Google AI and on Vertex."""

import json
import re
import secrets
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl

from guard.wire.api import Api, Decoder, Encoder, Framing
from guard.wire.events import End, Failed, Finish, Frame, Other, Reason, ReplyEvent, Start, Text, Thinking, ToolCall
from guard.wire.json_streams import JsonArray, array_member
from guard.wire.sse import ServerSentEvents, unnamed
from guard.wire.steering import as_note
from guard.wire.turn import History, Turn
from guard.wire.values import GAP, Headers, Json, integer, joined, mapping, member, objects, spread, string

_MODEL = re.compile(r"(?<=/models/)[^/:]+(?=:)")
_HEAD = ("modelVersion", "responseId", "createTime")
_MAX_CANDIDATES = 8
_NO_USAGE = {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0}
_NOT_BLOCKED = ("", "STOP", "MAX_TOKENS", "CONTINUATION", "FINISH_REASON_UNSPECIFIED")
_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 504: "DEADLINE_EXCEEDED"}


def _key(value: Any, name: str) -> str:
    """A request may spell each field in camel case or in snake case."""
    snake = _snake(name)
    return snake if snake in mapping(value) else name


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _field(value: Any, *path: str) -> Any:
    for name in path:
        value = member(value, _key(value, name))
    return value


def _listed(value: Any) -> list[Json]:
    """A list of one may be given without its brackets."""
    return [value] if isinstance(value, dict) else objects(value)


def _parts(content: Any) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else _listed(member(content, "parts"))


def _spoken(parts: list[Json]) -> list[Json]:
    return [part for part in parts if isinstance(part.get("text"), str) and not part.get("thought")]


def _is_models(content: Json) -> bool:
    return string(content.get("role")).lower() in ("model", "assistant")


def _history(body: Json) -> History:
    history = History(_spoken(_parts(_field(body, "systemInstruction"))))
    for is_models, contents in groupby(_listed(body.get("contents")), _is_models):
        parts = [part for content in contents for part in _parts(content)]
        if is_models:  # the SDK keeps a streamed reply as one content for each chunk
            history.said("assistant", joined(_spoken(parts)))
            for call in filter(None, (_field(part, "functionCall") for part in parts)):
                history.called(member(call, "name"), member(call, "name"), member(call, "args"))
            continue
        attached = []
        for part in parts:
            if result := _field(part, "functionResponse"):
                name = member(result, "name")
                history.returned(_result(member(result, "response")), name, name)
            elif media := _field(part, "inlineData") or _field(part, "fileData"):
                attached.append(string(_field(media, "mimeType")))
        history.said("user", _spoken(parts), attached)
    return history


def _result(response: Any) -> str:
    """A function's result is always an object. The SDKs wrap a plain answer in one."""
    values = list(mapping(response).values())
    return values[0] if len(values) == 1 and string(values[0]) else json.dumps(response, ensure_ascii=False)


def _schema(config: Any) -> Json | None:
    if _field(config, "responseMimeType") != "application/json":
        return None
    return mapping(_field(config, "responseJsonSchema") or _as_json_schema(_field(config, "responseSchema")))


def _as_json_schema(schema: Any) -> Any:
    """Gemini's own dialect has its types in capitals, its limits as strings, and its keywords in either case."""
    if not isinstance(schema, dict):
        return [*map(_as_json_schema, schema)] if isinstance(schema, list) else schema
    plain = {re.sub("_([a-z])", lambda letter: letter[1].upper(), key): value for key, value in schema.items()}
    for key, value in plain.items():
        if key == "properties":
            plain[key] = {name: _as_json_schema(each) for name, each in mapping(value).items()}
        elif key in ("items", "anyOf"):
            plain[key] = _as_json_schema(value)
        elif key == "type":
            plain[key] = string(value).lower()
        elif key.startswith(("min", "max")) and re.fullmatch("[0-9]{1,18}", string(value)):
            plain[key] = int(value)
    return plain


def _candidates(reply: Json) -> list[Json]:
    """A blocked prompt has none, and is read as one that was blocked."""
    if reason := member(reply, "promptFeedback", "blockReason"):
        return objects(reply.get("candidates")) or [{"finishReason": reason}]
    return objects(reply.get("candidates"))


def _reason(candidate: Json, calls_tool: bool = False) -> Reason:
    return "tool" if calls_tool else "stop" if string(candidate.get("finishReason")) in _NOT_BLOCKED else "filtered"


def _candidate(index: int, parts: list[Json], /, **fields: Any) -> Json:
    # The SDK's chat forgets the whole turn if any chunk has no parts.
    return {"content": {"role": "model", "parts": parts or [{"text": ""}]}, "index": index, **fields}


def _unblocked(reply: Json, place: int) -> Json:
    """Make a candidate complete, in place, and return it."""
    reply["candidates"] = _candidates(reply)
    candidate: Json = reply["candidates"][place]
    if _reason(candidate) == "filtered":
        reply.pop("promptFeedback", None)
        candidate.pop("finishMessage", None)
        candidate["finishReason"] = "STOP"
    candidate["content"] = _candidate(0, _parts(candidate.get("content")))["content"]
    return candidate


def _own_head(turn: Turn) -> Json:
    return {"modelVersion": turn.model, "responseId": f"turnguard-{secrets.token_hex(12)}"}


class _Decoder(Decoder):
    repeats_finish = True

    def __init__(self) -> None:
        super().__init__()
        self._started = False
        self._calling: set[int] = set()

    def _events(self, frame: Frame) -> Iterator[ReplyEvent]:
        if frame.data and not self._started:
            self._started = True
            yield Start(Frame(b"", frame.data))
        said, finished = [], []
        for candidate in _candidates(frame.data):
            index, parts = integer(candidate.get("index")), _parts(candidate.get("content"))
            rest = {key: value for key, value in candidate.items() if key not in ("content", "index")}
            if candidate.get("finishReason"):
                said += [_candidate(index, [part]) for part in parts if part != {"text": ""}]
                finished.append(_candidate(index, [], **rest))
            else:
                said += [_candidate(index, [part]) for part in parts[:-1]] + [_candidate(index, parts[-1:], **rest)]
        if not (candidates := said + finished):
            yield Other(frame)
            return
        head = {key: frame.data[key] for key in _HEAD if key in frame.data}
        pieces = [{"candidates": [candidate], **head} for candidate in candidates]
        pieces[-1] = frame.data | pieces[-1]
        encode = array_member if frame.raw.lstrip().startswith(b",") else unnamed
        yield from map(self._event, candidates, frame.split(pieces, encode))

    def _event(self, candidate: Json, frame: Frame) -> ReplyEvent:
        index, part = candidate["index"], candidate["content"]["parts"][0]
        if candidate.get("finishReason"):
            return Finish(index, _reason(candidate, index in self._calling), frame)
        if part.get("functionCall"):
            self._calling.add(index)
            return ToolCall(index, frame)
        if part.get("thought"):
            return Thinking(index, frame)
        return Text(index, text, frame) if (text := string(part.get("text"))) else Other(frame)


class _Encoder(Encoder):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._head = _own_head(turn)
        self._write = array_member if turn.streams_array else unnamed
        self._opened, self._closing = False, b"\r\n]"

    def encode(self, event: ReplyEvent) -> bytes:
        out = super().encode(event)
        if not self.turn.streams_array:
            return out
        if out and not self._opened:
            self._opened, out = True, out.replace(b",", b"[", 1)
        if isinstance(event, End | Failed):
            out += self._closing if self._opened else b"[]"
        return out

    def _encode(self, event: ReplyEvent) -> bytes:
        match event:
            case Start(frame):
                self._head = {key: frame.data[key] for key in _HEAD if key in frame.data}
            case Other(frame) if frame.last and self.turn.streams_array:
                self._closing = frame.raw
            case Finish(_, "stop", Frame(data=data)) if "filtered" in map(_reason, _candidates(data)):
                _unblocked(data := deepcopy(data), 0)
                return self._write(data)
            case _ if event.frame:
                return event.frame.raw
            case Failed(_, message):
                return self._write(GEMINI.error(502, "upstream_broke", message))
            case Text(index, text):
                return self._write({"candidates": [_candidate(index, [{"text": text}])], **self._head})
            case Finish(index):
                candidates = [_candidate(index, [], finishReason="STOP")]
                return self._write({"candidates": candidates, "usageMetadata": _NO_USAGE, **self._head})
        return b""


class Gemini(Api):
    name, provider, route = "gemini", "gcp.gen_ai", re.compile(r":(stream)?generatecontent$")
    decoder, encoder = _Decoder, _Encoder
    relayed = ("/v1beta/", "/v1beta1/", "/v1alpha/", "/upload/v1beta/")
    credential_headers, harmless_query = (b"x-goog-api-key",), (b"alt", b"$alt", b"%24alt")

    def is_spoken_by(self, path: str, headers: Headers) -> bool:
        own_route = path.startswith(self.relayed) and "/openai/" not in path
        return own_route or any(name.startswith(b"x-goog-api-") for name, _ in headers)

    def credential(self, path: str, key: bytes) -> tuple[bytes, bytes]:
        # Vertex also takes an OAuth access token, and those have this prefix.
        return super().credential(path, key) if key.startswith(b"ya29.") else (b"x-goog-api-key", key)

    def upstream_path(self, base: str, path: str) -> str:
        # The client names the version. The base URL may be the one for Gemini's OpenAI clients.
        return re.sub(r"/v1(alpha|beta1?)?(/openai)?$", "", base) + path

    def error(self, status: int, code: str, message: str) -> Json:
        name = _STATUSES.get(status, "INVALID_ARGUMENT" if status < 500 else "UNAVAILABLE")
        return {"error": {"code": status, "message": message, "status": name}}

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        config, model = _field(body, "generationConfig"), _MODEL.search(path)
        structured = _field(config, "responseMimeType") not in (None, "", "text/plain")
        forced = string(_field(body, "toolConfig", "functionCallingConfig", "mode")).upper() == "ANY"
        modalities = str(_field(config, "responseModalities") or "TEXT").upper()
        events = any((key.lstrip("$"), value) == ("alt", "sse") for key, value in parse_qsl(query.decode("latin-1")))
        streams = path.lower().rstrip("/").endswith(":streamgeneratecontent")
        return _history(body).turn(
            body,
            takes_text="TEXT" in modalities and not (structured or forced),
            schema=None if forced else _schema(config),
            spoken="AUDIO" in modalities,
            model=model[0] if model else "",
            streams=streams or events,
            streams_array=streams and not events,
            choices=min(max(integer(_field(config, "candidateCount")), 1), _MAX_CANDIDATES),
        )

    def steer(self, body: Json, instruction: str) -> Json:
        key = _key(body, "systemInstruction")
        if _field(body, "cachedContent") and (steered := self.steer_as_user(body, instruction)):
            return steered  # a cache holds its own instructions, and the request may give none
        parts = [*_parts(body.get(key)), {"text": (GAP if body.get(key) else "") + instruction}]
        return {**body, key: {**mapping(body.get(key)), "parts": parts}}

    def steer_as_user(self, body: Json, instruction: str) -> Json | None:
        if _field(body, "systemInstruction"):
            return None
        contents = _listed(body.get("contents"))
        asked = [
            place for place, content in enumerate(contents) if not _is_models(content) and _spoken(_parts(content))
        ]
        if not asked:
            return {**body, "contents": [{"role": "user", "parts": [{"text": as_note(instruction)}]}, *contents]}
        newest = contents[asked[-1]]
        contents[asked[-1]] = {**newest, "parts": [*_parts(newest), {"text": GAP + as_note(instruction)}]}
        return {**body, "contents": contents}

    def switch(self, body: Json, path: str, model: str) -> tuple[Json, str] | None:
        if _field(body, "cachedContent") or not _MODEL.search(path):  # a cache or a tuned endpoint is one model's
            return None
        name = model.removeprefix("models/")
        return {**body, "model": f"models/{name}"} if "model" in body else body, _MODEL.sub(lambda _: name, path)

    def portable(self, body: Json) -> Json | None:
        return None if _field(body, "cachedContent") else body

    def framing(self, turn: Turn) -> Framing:
        return JsonArray() if turn.streams_array else ServerSentEvents()

    def decode(self, reply: Json) -> list[ReplyEvent]:
        events: list[ReplyEvent] = []
        for index, candidate in enumerate(_candidates(reply)):
            parts = _parts(candidate.get("content"))
            events += [ToolCall(index)] if (calls_tool := any(part.get("functionCall") for part in parts)) else []
            events += [Text(index, joined(_spoken(parts))), Finish(index, _reason(candidate, calls_tool))]
        return events

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        candidate = _unblocked(reply, choice)
        parts = candidate["content"]["parts"]
        if not _spoken(parts):
            parts.append({"text": ""})
        if moved_by := spread(text, _spoken(parts)):
            # These offsets count bytes.
            supports = objects(member(candidate, "groundingMetadata", "groundingSupports"))
            segments = [mapping(support.get("segment")) for support in supports]
            first = parts.index(_spoken(parts)[0])
            for segment in segments:
                if integer(segment.get("partIndex")) in (0, first):
                    moved = len(text[:moved_by].encode(errors="replace"))
                    segment.update({key: integer(segment.get(key)) + moved for key in ("startIndex", "endIndex")})

    def own_reply(self, turn: Turn, text: str) -> Json:
        candidates = [_candidate(index, [{"text": text}], finishReason="STOP") for index in range(turn.choices)]
        return {"candidates": candidates, "usageMetadata": _NO_USAGE, **_own_head(turn)}


GEMINI = Gemini()
