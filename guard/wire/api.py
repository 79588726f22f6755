"""What the guard needs of a chat API. The defaults are OpenAI's conventions, which most servers copy."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Protocol

from guard.wire.events import Cut, Failed, Frame, ReplyEvent, Start, words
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

    def decode(self, frames: Iterable[Frame]) -> Iterator[ReplyEvent]:
        for frame in frames:
            if frame.data.get("error") or frame.data.get("type") in ("error", "response.failed"):
                yield Failed("broken", "The upstream reported an error.", frame)
            else:
                yield from self._events(frame)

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

    @abstractmethod
    def _encode(self, event: ReplyEvent) -> bytes: ...


class Api(ABC):
    name: ClassVar[str]
    provider: ClassVar[str] = "openai"
    """As OpenTelemetry names it."""
    decoder: ClassVar[type[Decoder]]
    encoder: ClassVar[type[Encoder]]

    # Routes, credentials and errors

    route: ClassVar[re.Pattern[str]]
    """Finds this API's turns in a canonical, lower-case path."""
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
    def read(self, body: Json, path: str = "") -> Turn: ...

    @abstractmethod
    def steer(self, body: Json, instruction: str) -> Json:
        """The request with the instruction after the operator's own."""

    def switch(self, body: Json, path: str, model: str) -> tuple[Json, str]:
        """The request and its path, for another model."""
        return {**body, "model": model}, _AZURE_DEPLOYMENT.sub(lambda _: model, path)

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """The request less what its upstream would reject, or the same object if that is nothing.

        `rewritten` says that the guard has changed this conversation's instructions or model, now or earlier.
        """
        return body

    def portable(self, body: Json) -> Json | None:
        """The request less what only the upstream that made it can read, or None if no other can answer it."""
        return body

    def has_signed_history(self, body: Json) -> bool:
        return False

    # Replies

    reply_id: ClassVar[re.Pattern[bytes] | None] = None
    """Finds a reply's id in its bytes, if a client can continue by it. Nothing may then go before `Start`."""

    def framing(self, turn: Turn) -> Framing:
        return ServerSentEvents()

    def is_stream(self, turn: Turn, content_type: bytes) -> bool:
        return content_type.lower().startswith(self.framing(turn).content_type.partition(b";")[0])

    @abstractmethod
    def decode(self, reply: Json) -> list[ReplyEvent]:
        """Each choice of an unstreamed reply as any `ToolCall`, its `Text` and its `Finish`. Empty for other shapes."""

    @abstractmethod
    def rewrite(self, reply: Json, choice: int, text: str) -> None:
        """Make a choice say `text`, in place. One that was filtered becomes complete, or SDKs would not show it."""

    @abstractmethod
    def own_reply(self, request: Json, text: str) -> Json:
        """A whole unstreamed reply of the guard's own."""

    def encode(self, turn: Turn, events: list[ReplyEvent]) -> Frame:
        """The unstreamed reply that these events make. Its `raw` is empty unless the upstream's is unchanged."""
        start, said = next((event for event in events if isinstance(event, Start)), None), words(events)
        if not start or Cut() in events:
            return Frame(b"", self.own_reply(turn.body, said.get(0, "")))
        reply, original = start.frame.data, words(self.decode(start.frame.data))
        for choice in said.keys() | original.keys():
            if said.get(choice) != original.get(choice):
                self.rewrite(reply, choice, said.get(choice, ""))
        return start.frame if said == original else Frame(b"", reply)
