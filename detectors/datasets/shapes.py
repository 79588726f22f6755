"""What one row of a log is: a conversation, a message, a call to a model or a span of a trace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from detectors.datasets import exports
from detectors.datasets.calls import answered, asked, exchange, history, is_talk
from detectors.datasets.messages import CONTENT, ROLE, Fields, decoded, first, message_of, parse_messages, role_named
from detectors.datasets.records import column_name
from detectors.runtime.conversation import Message

Kind = Literal["conversation", "text", "message", "call", "root", "generation", "span"]
"""A trace has a `root`, a `generation` for each call to a model, and other spans, in which nobody speaks."""

_LISTS = ("messages", "conversations", "conversation")
_MAYBE_LISTS = ("chat", "items", "turns", "dialog", "dialogue", "transcript")
"""These may hold other things too."""
_THREAD = ("conversation_id", "conversationid", "session_id", "sessionid", "thread_id", "threadid", "chat_id", "chatid")
_REQUEST = ("request", "request_body", "requestbody", "req", "proxy_server_request", "input", "inputs", "body")
_RESPONSE = ("response", "response_body", "responsebody", "res", "output", "outputs", "completion", "answer")
_REPLY = (*_RESPONSE, "reply", "choices", "bot_response", "assistant_response", "assistant_message", "assistant")
_BARE_REQUEST = ("contents", "prompt", "question", "user_message", "user_input", "instruction")
_OTEL_INPUT = "gen_ai.input.messages"
_OBSERVATIONS = "GENERATION SPAN EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR EMBEDDING GUARDRAIL"
_ENVELOPES = ("data", "traces", "runs", "resourcespans", "scopespans", "spans")
_LISTS_OF_ROWS = ("conversations", "chats", "results", "items")
_CHILDREN = ("observations", "child_runs")
_WRAPPED = ("mapping", "chat_messages", _OTEL_INPUT, "attributes")

COLUMNS = ("text", "messages", "content", "input", *_LISTS, *CONTENT, *ROLE, *_REQUEST, *_BARE_REQUEST, *_WRAPPED)
"""A table's header names at least one of these."""


@dataclass(frozen=True, slots=True)
class Entry:
    kind: Kind
    messages: Sequence[Message]
    thread: str | None = None
    """The conversation that it says it is part of."""
    trace: str | None = None
    response_id: str | None = None
    follows: str | None = None
    """The id of the response that a call continues from."""


def _id(fields: Any, names: Sequence[str]) -> str | None:
    return None if (value := first(fields, names)) is None else str(value).strip() or None


def _objects(value: Any) -> list[dict[str, Any]]:
    listed = value if isinstance(value, list) else []
    return [{column_name(key): field for key, field in item.items()} for item in listed if isinstance(item, dict)]


def unpacked(fields: dict[str, Any], depth: int = 0) -> Iterator[dict[str, Any]]:
    """The rows within a row: a page of an API's results, a downloaded session, or a trace with its spans."""
    if depth > 50:
        raise ValueError("the row is nested too deeply")
    if isinstance(fields.get("trace"), dict) and "observations" in fields:
        fields = {**_objects([fields["trace"]])[0], "observations": fields["observations"]}
    inner = [] if first(fields, COLUMNS) is not None else _objects(first(fields, _ENVELOPES))
    if not inner and not is_talk(listed := first(fields, _LISTS_OF_ROWS)) and first(fields, _LISTS[:1]) is None:
        rows = _objects(listed)
        inner = rows if any(first(row, (*_LISTS, *_WRAPPED, "request")) for row in rows) else []
    if not inner:
        yield {name: value for name, value in fields.items() if name not in _CHILDREN or not isinstance(value, list)}
    for row in inner or _objects(first(fields, _CHILDREN)):
        yield from unpacked(row, depth + 1)


def _attributes(fields: Fields) -> Fields:
    """Of an OpenTelemetry span, whether as columns, a mapping or OTLP's list."""
    given = decoded(fields.get("attributes"))
    if isinstance(given, list):
        given = {str(item.get("key")): first(item.get("value"), ("stringValue",)) for item in _objects(given)}
    return {**fields, **given} if isinstance(given, dict) else fields


def _span(fields: Fields) -> Entry | None:
    trace, kind = _id(fields, ("trace_id", "traceid")), str(fields.get("type") or "").upper()
    request, response = first(fields, _REQUEST), first(fields, _RESPONSE)
    if "run_type" in fields:  # LangSmith, whose own `session_id` names the project
        metadata = first(decoded(fields.get("extra")), ("metadata",)) or decoded(fields.get("metadata"))
        thread = _id(metadata, _THREAD) or _id(fields, ("thread_id",))
        trace = trace or _id(fields, ("id",))
        model = str(fields["run_type"]).strip().lower() == "llm"
        root = not fields.get("parent_run_id") and _id(fields, ("id",)) in (None, trace)
        root &= str(fields["run_type"]).strip().lower() not in ("tool", "retriever", "embedding")
    elif trace and kind in _OBSERVATIONS.split():  # Langfuse
        thread, model = _id(fields, _THREAD), kind == "GENERATION"
        root = kind in ("SPAN", "AGENT", "CHAIN") and not first(
            fields, ("parentobservationid", "parent_observation_id")
        )
    elif _OTEL_INPUT in (attributes := _attributes(fields)) or (trace and first(fields, ("spanid", "span_id"))):
        thread = _id(attributes, ("gen_ai.conversation.id", "session.id", *_THREAD))
        trace = trace or _id(fields.get("context"), ("trace_id",))
        request = attributes.get(_OTEL_INPUT, request)
        response = attributes.get("gen_ai.output.messages", response)
        model, root = bool(request), False
        if request and not trace:
            return Entry("call", exchange(request, response), thread)
    elif "input" in fields and (trace := trace or _id(fields, ("id",))) and "output" in fields:
        thread, model, root = _id(fields, _THREAD), False, True
        if not fields.keys() & {"sessionid", "session_id", "traceid", "trace_id", "timestamp"}:
            return None
    else:
        return None
    if not (model or root):
        return Entry("span", (), thread, trace)
    return Entry("generation" if model else "root", exchange(request, response), thread, trace)


def _spoken(fields: Fields, thread: str | None) -> Entry:
    """A row with words of its own. Outside a conversation, an `author` is a name and no role."""
    name = first(fields, ROLE)
    if name is None or not (role_named(name) or thread or first(fields, ("role",))):
        words = fields["text"] if "text" in fields else first(fields, CONTENT)
        answer = [("assistant", reply)] if isinstance(reply := fields.get("reply"), str) and reply.strip() else []
        return Entry("text", [message_of({"role": "user", "content": words}), *answer], thread)
    if not fields.keys() & set(CONTENT):
        raise ValueError("a row with a 'role' needs its 'content'")
    return Entry("message", [message_of(dict(fields))], thread or _id(fields, ("id",)))


def _call(fields: Fields, request: Any, thread: str | None) -> Entry:
    request, response = decoded(request), first(fields, _REPLY)
    if not (messages := exchange(request, response)):
        raise ValueError("the request has no 'messages', 'contents', 'input' or 'prompt' with any words")
    thread = thread or _id(first(request, ("metadata",)), _THREAD)
    return Entry(
        "call", messages, thread, None, _id(decoded(response), ("id",)), _id(request, ("previous_response_id",))
    )


def _holds_call(fields: Fields) -> bool:
    """Beside a call, a `message` is the logger's own, such as "request done"."""
    if "run_type" in fields or isinstance(fields.get("request"), dict):
        return True
    request = first(fields, (*_REQUEST, *_BARE_REQUEST))
    if request is None or "text" in fields or first(fields, ROLE) is not None:
        return False
    return first(fields, _REPLY) is not None or (not isinstance(decoded(request), str) and bool(asked(request)))


def entry_of(fields: Fields) -> Entry:
    if first(fields, ("mapping",)) is not None:
        return Entry("conversation", exports.chatgpt(fields))
    if first(fields, ("chat_messages",)) is not None:
        return Entry("conversation", exports.claude(fields))
    thread, listed = _id(fields, _THREAD), first(fields, _LISTS[:2]) or first(fields.get("chat"), _LISTS[:1]) or None
    if listed is None and isinstance(named := decoded(fields.get("conversation")), list):
        listed = named
    if listed is None:
        listed = next(filter(is_talk, (decoded(fields.get(name)) for name in _MAYBE_LISTS)), None)
    if listed is not None:
        whole = Entry("conversation", parse_messages(listed))
        if not (reply := answered(response := fields.get("response"))):
            unanswered = whole.messages and whole.messages[-1][0] == "user"
            reply = answered(first(fields, _REPLY)) if unanswered else ""
            return replace(whole, messages=[*whole.messages, ("assistant", reply)]) if reply else whole
        messages = [*whole.messages, ("assistant", reply)]
        return replace(whole, kind="call", messages=messages, thread=thread, response_id=_id(response, ("id",)))
    thread = thread or _id(fields, ("conversation",))
    if first(fields, (*_REQUEST, *ROLE)) is None and history(fields):
        return Entry("call" if thread else "conversation", exchange(fields, first(fields, _REPLY)), thread)
    if first(fields, CONTENT) is None or _holds_call(fields):
        if span := _span(fields):
            return span
        if (request := first(fields, _REQUEST)) is not None:
            return _call(fields, fields if request is fields.get("input") else request, thread)
        if first(fields, _BARE_REQUEST) is not None:
            return _call(fields, fields, thread)
        if first(fields, ("role",)) is None and not role_named(first(fields, ROLE)):
            empty = next((name for name in COLUMNS if name in fields and name not in ROLE), None)
            raise ValueError(f"{empty!r} is empty" if empty else "the row needs 'text', 'messages' or a 'request'")
    return _spoken(fields, thread)
