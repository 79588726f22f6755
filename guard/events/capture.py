"""Opt-in capture of a sample of all conversations. The only code in the guard that keeps anyone's words."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

from starlette.types import Message as Sent
from starlette.types import Send

from detectors.runtime.conversation import Message
from guard.digest import keyed_digest
from guard.events import person
from guard.events.records import CapturedTurn, last_turn
from guard.events.writer import Writer
from guard.outcome import Outcome
from guard.transport.http import Inflater, header
from guard.turn.caller import Caller
from guard.wire.api import Api
from guard.wire.events import words
from guard.wire.turn import Turn
from guard.wire.values import GAP, mapping

_MAX_REPLY = 16 * 2**20
_MAX_CHARACTERS = 1_000_000


class _Reply:
    """Keeps a reply on its way to the client, the guard's own notice included."""

    def __init__(self, api: Api, turn: Turn, send: Send) -> None:
        self._api, self._turn, self._send = api, turn, send
        self._start: Sent = {}
        self._body = bytearray()

    async def send(self, message: Sent) -> None:
        await self._send(message)
        self._start = self._start or message
        if len(self._body) < _MAX_REPLY:
            self._body += message.get("body", b"")

    @property
    def text(self) -> str:
        api, headers = self._api, list(self._start.get("headers", []))
        with suppress(ValueError, RecursionError):
            body = Inflater(headers, _MAX_REPLY)(bytes(self._body)) if self._start.get("status") == 200 else b""
            if api.is_stream(self._turn, header(headers, b"content-type")):
                return GAP.join(words(api.decoder().decode(api.framing(self._turn).feed(body))).values())
            return GAP.join(words(api.decode(mapping(json.loads(body)))).values())
        return ""


class Capture:
    def __init__(self, writer: Writer, share: float, secret: bytes) -> None:
        self._writer, self._share, self._secret, self._digest = writer, share, secret, partial(keyed_digest, secret)

    def samples(self, turn: Turn, caller: Caller) -> bool:
        """The same for every turn of a conversation, on every replica, and blind to the verdict."""
        opening = next((text for role, text in turn.messages if role == "user" and text), "")
        known_by = caller.conversation or turn.conversation or opening[:1000]
        return int(self._digest("sample", turn.user, known_by)[:8], 16) < self._share * 16**8

    @contextmanager
    def recording(self, api: Api, turn: Turn, caller: Caller, outcome: Outcome, send: Send) -> Iterator[Send]:
        reply = _Reply(api, turn, send)
        try:
            yield reply.send
        finally:
            if messages := _spoken([*turn.messages, ("assistant", reply.text)]):
                self._writer.add(self._captured(messages, turn, caller, outcome))

    def _captured(self, messages: list[Message], turn: Turn, caller: Caller, outcome: Outcome) -> CapturedTurn:
        def key(history: list[Message]) -> str:
            known_by = caller.conversation or turn.conversation or json.dumps(history[: last_turn(history) + 1])
            return self._digest("transcript", caller.credential, turn.user, known_by)

        return CapturedTurn(
            at=datetime.fromtimestamp(outcome.at, UTC),
            key=key(messages),
            continues=key(messages if outcome.repeat else messages[: last_turn(messages)]),
            conversation=outcome.conversation,
            repeat=bool(outcome.repeat),
            messages=messages,
            country=caller.country,
            language=person.language(outcome, caller),
            age_group=caller.age_group,
            enforced=outcome.enforced,
            users=person.user_pseudonyms(self._secret, turn),
        )


def _spoken(messages: list[Message]) -> list[Message]:
    """The newest messages that fit. Instructions and tool results are nobody's side of the conversation."""
    kept, room = [], _MAX_CHARACTERS
    for role, text in reversed(messages):
        if role in ("user", "assistant") and text and room > 0:
            kept.append((role, text[-room:]))
            room -= len(text)
    return kept[::-1]
