"""What the guard needs of a chat API. The defaults are OpenAI's conventions, which most servers copy."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Protocol

from guard.wire.events import Cut, Failed, Finish, Frame, Other, ReplyEvent, Start, Text, Thinking, ToolCall, words
from guard.wire.sse import ServerSentEvents
from guard.wire.turn import Turn
from guard.wire.values import Headers, Json

_AZURE_DEPLOYMENT = re.compile(r"(?<=/openai/deployments/)[^/]+")


class Framing(Protocol):
    """Cuts one stream's bytes into frames."""

    content_type: bytes
    separator: bytes
    """Ends a frame that was left half sent."""

    def feed(self, chunk: bytes) -> list[Frame]: ...

    def close(self) -> list[Frame]:
        """A last frame that is whole but lacks its separator. One that was cut short is dropped."""


class Decoder(ABC):
    """Reads one stream. Neither it nor an `Encoder` raises, whatever the frames hold."""

    repeats_finish: ClassVar[bool] = False
    """Some servers of this API put a finish reason on every chunk. One that may not be the last waits to be sure."""

    def __init__(self) -> None:
        self._held: list[Finish | Other] = []
        self._begun: set[int] = set()
        self._doubted: set[int] = set()
        self._over: set[int] = set()

    def decode(self, frames: Iterable[Frame]) -> Iterator[ReplyEvent]:
        for frame in frames:
            if frame.data.get("error") or frame.data.get("type") in ("error", "response.failed"):
                yield from self.close()
                yield Failed("broken", "The upstream reported an error.", frame)
                continue
            for event in self._events(frame):
                if isinstance(event, Text) and not self._held:
                    self._begun.add(event.choice)
                    yield event
                else:
                    yield from self._settled(event) if self.repeats_finish else (event,)
            if frame.last:
                yield from self.close()

    @property
    def doubts_finish(self) -> bool:
        """Whether a finish has been read that is still waiting to be sure."""
        return bool(self._held)

    def close(self) -> list[Finish | Other]:
        """What was still waiting when the stream ended, however it ended."""
        held, self._held = self._held, []
        return held

    def _settled(self, event: ReplyEvent) -> Iterator[ReplyEvent]:
        if isinstance(event, Finish) and event.frame and event.choice in self._over:
            event = Other(event.frame)
        if isinstance(event, Other) and self._held:
            self._held.append(event)  # such as usage, which has to follow the notice
            return
        if isinstance(event, Text | Thinking | ToolCall | Finish):
            yield from (held for held in self._held if isinstance(held, Other))
            self._held = [held for held in self._held if isinstance(held, Finish) and held.choice != event.choice]
            if not isinstance(event, Finish):
                self._begun.add(event.choice)
            elif self._may_go_on(event):
                self._doubted.add(event.choice)
                self._held.append(event)
                return
            else:
                self._over.add(event.choice)
        yield event

    def _may_go_on(self, finish: Finish) -> bool:
        """A finish in a chunk of its own, after words that had none, is sure."""
        with_words = bool(finish.frame and finish.frame.piece_of)
        doubtful = with_words or finish.choice in self._doubted or finish.choice not in self._begun
        return doubtful and finish.reason != "filtered"

    @abstractmethod
    def _events(self, frame: Frame) -> Iterator[ReplyEvent]: ...


class Encoder(ABC):
    """Writes one stream, which stays valid if a stage adds `Text` anywhere, cuts the reply or starts it again."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._pieces: list[bytes] = []
        self._whole: Frame | None = None

    def encode(self, event: ReplyEvent) -> bytes:
        out, frame, waiting = self._encode(event), event.frame, self._pieces
        self._pieces = []
        if frame and frame.piece_of and out == frame.raw:
            whole, place, count = frame.piece_of
            if place == 0:
                self._whole, self._pieces = whole, [out]
                return b"".join(waiting)
            if whole is self._whole and place == len(waiting):
                self._pieces = [*waiting, out] if place + 1 < count else []
                return b"" if self._pieces else whole.raw
        return b"".join([*waiting, out])

    def take_up(self, sent: Iterable[ReplyEvent]) -> None:
        """Go on from events that the client already has."""
        for event in sent:
            self.encode(event)

    @abstractmethod
    def _encode(self, event: ReplyEvent) -> bytes: ...


def _answers(events: list[ReplyEvent]) -> dict[int, str]:
    return words(event for event in events if isinstance(event, Text) and not event.aside)


class Api(ABC):
    name: ClassVar[str]
    provider: ClassVar[str] = "openai"
    """As OpenTelemetry names it."""
    decoder: ClassVar[type[Decoder]]
    encoder: ClassVar[type[Encoder]]

    # Routes, credentials and errors

    route: ClassVar[re.Pattern[str]]
    """Finds this API's turns in a canonical, lower-case path."""
    common_route: ClassVar[bool] = False
    """An app may have a route of this name for something else. A request of this API names a model."""
    relayed: ClassVar[tuple[str, ...]] = ("/v1/", "/openai/")
    """How its provider's other routes begin."""
    credential_headers: ClassVar[tuple[bytes, ...]] = (b"authorization", b"api-key")
    harmless_headers: ClassVar[tuple[bytes, ...]] = ()
    harmless_query: ClassVar[tuple[bytes, ...]] = (b"api-version",)
    """What holds no credential or account, and so may go to another upstream."""

    def is_spoken_by(self, path: str, headers: Headers) -> bool:
        """Whether a request for any route comes from a client of this API."""
        return False

    def credential(self, path: str, key: bytes) -> tuple[bytes, bytes]:
        return (b"api-key", key) if path.startswith("/openai/") else (b"authorization", b"Bearer " + key)

    def upstream_path(self, base: str, path: str) -> str:
        """Joins the path of the upstream's base URL, which includes the version, to a request's."""
        if path.startswith("/openai/"):
            return re.sub(r"(/openai(/.*)?|/v1)$", "", base) + path
        return base + re.sub(r"^/v1(?=/)", "", path) if base else path

    def error(self, status: int, code: str, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    # Requests. No method changes the body that it is given.

    @abstractmethod
    def read(self, body: Json, path: str = "", query: bytes = b"") -> Turn: ...

    @abstractmethod
    def steer(self, body: Json, instruction: str) -> Json:
        """The request with the instruction after the operator's own."""

    def steer_as_user(self, body: Json, instruction: str) -> Json | None:
        """The same for a model that refuses the system role. None unless `steer` would be the first to use that."""
        return None

    def switch(self, body: Json, path: str, model: str) -> tuple[Json, str] | None:
        """The request and its path for another model, or None if no other can answer it."""
        return {**body, "model": model}, _AZURE_DEPLOYMENT.sub(lambda _: model, path)

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """The request less what its upstream would reject, or the same object if that is nothing.

        `rewritten` says that the guard has changed this conversation's instructions or model, now or earlier.
        """
        return body

    def resuming(self, body: Json, previous: str) -> Json:
        """The request, made to continue from another of the upstream's replies, or with "" from none."""
        return body

    def dead_end(self, body: Json) -> Json | None:
        """The 404 for a request that continues from nothing, if its API cannot start afresh from one."""
        return None

    def client_recovers(self, error: Json) -> bool:
        """Whether this error tells the client to send the turn again in another form, so that it has to see it."""
        return False

    def portable(self, body: Json) -> Json | None:
        """The request less what only the upstream that made it can read, or None if no other can answer it."""
        return body

    def has_signed_history(self, body: Json) -> bool:
        return False

    # Replies

    reply_id: ClassVar[re.Pattern[bytes] | None] = None
    """Finds a reply's id in its bytes, on a turn that is `resumable`."""

    def framing(self, turn: Turn) -> Framing:
        return ServerSentEvents()

    def is_stream(self, turn: Turn, content_type: bytes) -> bool:
        return content_type.lower().startswith(self.framing(turn).content_type.partition(b";")[0])

    @abstractmethod
    def decode(self, reply: Json) -> list[ReplyEvent]:
        """Each choice of an unstreamed reply as any `ToolCall`, its `Text` and its `Finish`. Empty for other shapes."""

    @abstractmethod
    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        """Make a choice's answer `text`, in place. One that was filtered becomes complete, or SDKs would hide it."""

    @abstractmethod
    def own_reply(self, turn: Turn, text: str) -> Json:
        """A whole unstreamed reply of the guard's own."""

    def encode(self, turn: Turn, events: list[ReplyEvent]) -> Frame:
        """The unstreamed reply that these events make. Its `raw` is empty unless the upstream's is unchanged."""
        start = next((event for event in events if isinstance(event, Start)), None)
        if not start or Cut() in events:
            return Frame(b"", self.own_reply(turn, _answers(events).get(0, "")))
        reply, said, original = start.frame.data, _answers(events), _answers(self.decode(start.frame.data))
        for choice in said.keys() | original.keys():
            if said.get(choice) != original.get(choice):
                self.rewrite(reply, choice, said.get(choice, ""))
        return start.frame if said == original else Frame(b"", reply)
