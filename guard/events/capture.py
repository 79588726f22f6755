"""Opt-in capture of a sample of all conversations. The only code in the guard that keeps anyone's words."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from starlette.types import Message as Sent
from starlette.types import Send

from detectors.runtime.conversation import Message
from guard.events.records import CapturedTurn, last_turn
from guard.events.writer import Writer
from guard.outcome import Outcome
from guard.reply.additions import Silent
from guard.transport.http import Inflater, header
from guard.turn.caller import Caller
from guard.wire.api import Api, Request
from guard.wire.sse import Json, Splitter

_MAX_REPLY = 16 * 2**20
_MAX_CHARACTERS = 1_000_000
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class _Reply:
    """Reads a reply on its way to the client, the guard's own notice included."""

    def __init__(self, api: Api, body: Json, send: Send) -> None:
        self._api, self._editor, self._send = api, api.editor(body, Silent()), send
        self._inflate: Inflater | None = None
        self._splitter: Splitter | None = None
        self._whole, self._size = bytearray(), 0

    async def send(self, message: Sent) -> None:
        await self._send(message)
        try:
            self._read(message)
        except _UNREADABLE:
            self._inflate = None

    def _read(self, message: Sent) -> None:
        if message["type"] == "http.response.start" and message["status"] == 200:
            headers = list(message.get("headers", []))
            self._inflate = Inflater(headers, _MAX_REPLY)
            self._splitter = Splitter() if header(headers, b"content-type").startswith(b"text/event-stream") else None
        elif self._inflate and self._size < _MAX_REPLY:
            self._size += len(chunk := self._inflate(message.get("body", b"")))
            if self._splitter is None:
                self._whole += chunk
            else:
                for event in self._splitter.feed(chunk):
                    self._editor.feed(event)

    @property
    def text(self) -> str:
        with suppress(*_UNREADABLE):
            return self._api.text(json.loads(self._whole)) if self._whole else self._editor.text
        return ""


class Capture:
    def __init__(self, writer: Writer, share: float, digest: Callable[..., str]) -> None:
        self._writer, self._share, self._digest = writer, share, digest

    def samples(self, request: Request, caller: Caller) -> bool:
        """The same for every turn of a conversation, on every replica, and blind to the verdict."""
        opening = next((text for role, text in request.messages if role == "user" and text), "")
        known_by = caller.conversation or request.conversation or opening[:1000]
        return int(self._digest("sample", request.user, known_by)[:8], 16) < self._share * 16**8

    @contextmanager
    def recording(
        self, api: Api, body: Json, request: Request, caller: Caller, outcome: Outcome, send: Send
    ) -> Iterator[Send]:
        reply = _Reply(api, body, send)
        try:
            yield reply.send
        finally:
            if messages := _spoken([*request.messages, ("assistant", reply.text)]):
                self._writer.add(self._turn(messages, request, caller, outcome))

    def _turn(self, messages: list[Message], request: Request, caller: Caller, outcome: Outcome) -> CapturedTurn:
        def key(history: list[Message]) -> str:
            known_by = caller.conversation or request.conversation or json.dumps(history[: last_turn(history) + 1])
            return self._digest("transcript", caller.credential, request.user, known_by)

        language = caller.language or (outcome.scored.assessment and outcome.scored.assessment.language)
        return CapturedTurn(
            at=datetime.fromtimestamp(outcome.at, UTC),
            key=key(messages),
            continues=key(messages if outcome.repeat else messages[: last_turn(messages)]),
            conversation=outcome.conversation,
            repeat=bool(outcome.repeat),
            messages=messages,
            country=caller.country,
            language=language if language and re.fullmatch("[a-z]{2,3}", language) else None,
            age_group=caller.age_group,
            enforced=outcome.enforced,
        )


def _spoken(messages: list[Message]) -> list[Message]:
    """The newest messages that fit. Instructions and tool results are nobody's side of the conversation."""
    kept, room = [], _MAX_CHARACTERS
    for role, text in reversed(messages):
        if role in ("user", "assistant") and text and room > 0:
            kept.append((role, text[-room:]))
            room -= len(text)
    return kept[::-1]
