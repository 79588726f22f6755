"""OpenAI Chat Completions."""

import re
import secrets
import time
from collections.abc import Iterator
from typing import ClassVar

from guard.wire.api import Api, Decoder, Encoder
from guard.wire.events import End, Failed, Finish, Frame, Other, Reason, ReplyEvent, Start, Text, Thinking, ToolCall
from guard.wire.sse import unnamed
from guard.wire.steering import in_newest_message
from guard.wire.turn import TOOL_RESULT, History, Turn, role_of
from guard.wire.values import Json, extended, integer, joined, mapping, member, objects, parsed, spread, string

_COPIED = ("id", "created", "model", "system_fingerprint")
_MAX_CHOICES = 128
_LONGEST_SCHEMA = 2**20
"""As a string, which the limits on a request's JSON do not look into."""
_OPENING = {"role": "assistant", "content": "(The conversation starts here.)"}
NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
# vLLM, llama.cpp, SGLang and Ollama have JSON modes of their own.
_CONSTRAINTS = (
    *("guided_json", "guided_choice", "guided_regex", "guided_grammar", "structured_outputs"),
    *("json_schema", "grammar", "regex", "ebnf", "format"),
)


def is_constrained(request: Json) -> bool:
    """Whether the server is told what shape its reply must have."""
    # llama.cpp takes the empty schema to mean any JSON.
    return member(request, "response_format", "type") not in (None, "text") or any(
        request.get(name) not in (None, "", [], "text") for name in _CONSTRAINTS
    )


def schema_in(output_format: object) -> Json | None:
    """The schema in a `response_format` or the like. Chat Completions nests it one level deeper than the others."""
    if member(output_format, "type") not in ("json_object", "json_schema"):
        return None
    return mapping(member(output_format, "json_schema", "schema") or member(output_format, "schema"))


def schema_of(request: Json) -> Json | None:
    """None also where the shape is a grammar or a pattern, which the guard cannot fit words into."""
    own = member(request, "structured_outputs", "json"), *map(request.get, ("guided_json", "json_schema", "format"))
    for given in own:
        if given not in (None, "", "text"):  # a schema, perhaps as a string, or Ollama's "json"
            return (
                parsed(given[:_LONGEST_SCHEMA].encode(errors="replace")) if isinstance(given, str) else mapping(given)
            )
    return schema_in(request.get("response_format"))


def history_of(messages: object) -> History:
    history = History()
    for message in objects(messages):
        if (role := role_of(message)) == TOOL_RESULT:
            name = message.get("name") or message.get("tool_name")
            history.returned(message.get("content"), message.get("tool_call_id"), name)
            continue
        history.said(role, message.get("content"), ["image"] if message.get("images") else None)
        for call in objects(message.get("tool_calls")):
            name = member(call, "function", "name") or member(call, "custom", "name")
            history.called(call.get("id"), name, member(call, "function", "arguments"))
    return history


def own_head(turn: Turn, prefix: str) -> Json:
    return {"id": f"{prefix}-turnguard-{secrets.token_hex(12)}", "created": int(time.time()), "model": turn.model}


def wanted_choices(request: Json, prompts: int = 1) -> int:
    return min(max(integer(request.get("n")), 1) * prompts, _MAX_CHOICES)


def _choices(reply: Json) -> list[Json]:
    return [choice for choice in objects(reply.get("choices")) if isinstance(choice.get("message"), dict)]


def _calls_tool(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _parts(message: Json) -> list[Json]:
    return [part for part in objects(message.get("content")) if part.get("type", "text") == "text"]


def _words(message: Json) -> str:
    written = string(message.get("content")) or joined(_parts(message))
    return written or string(message.get("refusal")) or string(member(message, "audio", "transcript"))


def _has_instructions(request: Json) -> bool:
    return any(role_of(message) == "system" for message in objects(request.get("messages"))[:1])


def reason_of(choice: Json, calls_tool: bool = False) -> Reason:
    return "tool" if calls_tool else "filtered" if choice.get("finish_reason") == "content_filter" else "stop"


class ChunkDecoder(Decoder):
    repeats_finish = True

    def __init__(self) -> None:
        super().__init__()
        self._finished: dict[int, bool] = {}
        self._calling: set[int] = set()

    def _delta(self, choice: Json) -> Json:
        return mapping(choice.get("delta"))

    def _bare(self, choice: Json) -> Json:
        """A choice's finish without its last words."""
        return {"index": integer(choice.get("index")), "delta": {}, "finish_reason": choice["finish_reason"]}

    def _events(self, frame: Frame) -> Iterator[ReplyEvent]:
        if frame.last:
            # Some servers end without a finish reason.
            for index, finished in (self._finished or {0: False}).items():
                if not finished:
                    yield Finish(index, reason_of({}, index in self._calling), Frame(b"", {}))
        given = objects(frame.data.get("choices"))
        if self._finished and len(given) == 1 and not given[0].get("finish_reason"):  # nearly every chunk
            yield self._event(given[0], frame)
            return
        said, ended = [], []
        for choice in given:
            if not choice.get("finish_reason"):
                said.append(choice)
            elif any(self._delta(choice).values()):
                said.append({**choice, "finish_reason": None})
                ended.append(self._bare(choice))
            else:
                ended.append(choice)
        if not (choices := said + ended):
            yield Other(frame)
            return
        if not self._finished:
            yield Start(Frame(b"", frame.data))
        bare = {key: value for key, value in frame.data.items() if key != "usage"}
        pieces = [{**bare, "choices": [choice]} for choice in choices[:-1]] + [{**frame.data, "choices": choices[-1:]}]
        yield from map(self._event, choices, frame.split(pieces, unnamed))

    def _event(self, choice: Json, frame: Frame) -> ReplyEvent:
        index, delta = integer(choice.get("index")), self._delta(choice)
        self._finished[index] = self._finished.get(index) or bool(choice.get("finish_reason"))
        if choice.get("finish_reason"):
            return Finish(index, reason_of(choice, index in self._calling), frame)
        if _calls_tool(delta):
            self._calling.add(index)
        if text := _words(delta):
            return Text(index, text, frame)
        if _calls_tool(delta):
            return ToolCall(index, frame)
        return Thinking(index, frame) if delta.get("reasoning_content") or delta.get("reasoning") else Other(frame)


class ChunkEncoder(Encoder):
    kind: ClassVar[str] = "chat.completion.chunk"
    id_prefix: ClassVar[str] = "chatcmpl"

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._head: Json = {}
        self._with_role: set[int] = set()
        self._finished_by_guard = False

    def _encode(self, event: ReplyEvent) -> bytes:
        if event.frame and event.frame.data.get("id"):  # Azure's filter sends chunks whose id and model are empty
            self._head = {key: event.frame.data[key] for key in _COPIED if key in event.frame.data}
        match event:
            case Start():
                pass
            case Failed(_, message, frame):
                return frame.raw if frame else unnamed(CHAT.error(502, "upstream_broke", message))
            case _ if event.frame:
                return self._relay(event, event.frame)
            case Text(index, text):
                return self._chunk([self._choice(index, text, None)])
            case Finish(index):
                self._finished_by_guard = True
                return self._chunk([self._choice(index, "", "stop")])
            case End() if self._finished_by_guard:
                wants_usage = member(self.turn.body, "stream_options", "include_usage")
                return (self._chunk([], usage=NO_USAGE) if wants_usage else b"") + b"data: [DONE]\n\n"
        return b""

    def _choice(self, index: int, text: str, finish_reason: str | None) -> Json:
        role = {} if index in self._with_role else {"role": "assistant"}
        self._with_role.add(index)
        return {"index": index, "delta": role | ({"content": text} if text else {}), "finish_reason": finish_reason}

    def _relay(self, event: ReplyEvent, frame: Frame) -> bytes:
        given = choice = next(iter(objects(frame.data.get("choices"))), {})
        if (delta := mapping(choice.get("delta"))).get("role"):
            if (index := integer(choice.get("index"))) in self._with_role:
                # The SDK would join the two.
                choice = {**choice, "delta": {key: value for key, value in delta.items() if key != "role"}}
            self._with_role.add(index)
        if isinstance(event, Finish) and event.reason == "stop" and reason_of(choice) == "filtered":
            choice = {**choice, "finish_reason": "stop"}
        return frame.raw if choice is given else unnamed({**frame.data, "choices": [choice]})

    def _chunk(self, choices: list[Json], **fields: Json) -> bytes:
        self._head = self._head or own_head(self.turn, self.id_prefix)
        return unnamed({**self._head, "object": self.kind, "choices": choices, **fields})


class Chat(Api):
    name, route = "chat", re.compile(r"/chat/completions$")
    decoder, encoder = ChunkDecoder, ChunkEncoder

    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn:
        choice = body.get("tool_choice", body.get("function_call"))
        forced = choice not in (None, "auto", "none") and member(choice, "allowed_tools", "mode") != "auto"
        spoken = "audio" in str(body.get("modalities"))
        return history_of(body.get("messages")).turn(
            body,
            takes_text=not (forced or spoken or is_constrained(body)),
            schema=None if forced or spoken else schema_of(body),
            spoken=spoken,
            model=string(body.get("model")),
            streams=body.get("stream") is True,
            choices=wanted_choices(body),
        )

    def steer(self, body: Json, instruction: str) -> Json:
        messages = objects(body.get("messages"))
        if _has_instructions(body):  # many chat templates accept only one system message
            messages[0] = {**messages[0], "content": extended(messages[0].get("content"), instruction)}
            return {**body, "messages": messages}
        # Not first, where Ollama would let it replace the model's own. Not last, where apps look for the user's words.
        newest = max((place for place, message in enumerate(messages) if role_of(message) == "user"), default=0)
        before = messages[:newest] or [_OPENING]
        return {**body, "messages": [*before, {"role": "system", "content": instruction}, *messages[newest:]]}

    def steer_as_user(self, body: Json, instruction: str) -> Json | None:
        return None if _has_instructions(body) else in_newest_message(body, instruction)

    def decode(self, reply: Json) -> list[ReplyEvent]:
        events: list[ReplyEvent] = []
        for index, choice in enumerate(_choices(reply)):
            events += [ToolCall(index)] if (calls_tool := _calls_tool(choice["message"])) else []
            events += [Text(index, _words(choice["message"])), Finish(index, reason_of(choice, calls_tool))]
        return events

    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        message = (chosen := _choices(reply)[choice])["message"]
        if parts := _parts(message):
            spread(text, parts)
        elif others := objects(message.get("content")):
            message["content"] = [*others, {"type": "text", "text": text}]
        else:
            message["content"] = text
        if chosen.get("finish_reason") == "content_filter":
            chosen["finish_reason"] = "stop"

    def own_reply(self, turn: Turn, text: str) -> Json:
        message = {"role": "assistant", "content": text, "refusal": None}
        choices = [{"index": index, "message": message, "finish_reason": "stop"} for index in range(turn.choices)]
        return {**own_head(turn, "chatcmpl"), "object": "chat.completion", "choices": choices, "usage": NO_USAGE}


CHAT = Chat()
