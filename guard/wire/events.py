"""A reply, as events that belong to no API.

An event from an upstream's stream keeps its frame, and goes out as those bytes. One with no frame is written anew, so a
stage adds or changes words by sending on a `Text` that has none.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from guard.outcome import UpstreamFailure
from guard.wire.values import Json, mapping, objects


@dataclass(frozen=True, slots=True)
class Frame:
    """One unit of a stream as it came: a server-sent event, a line of JSON or the like."""

    raw: bytes
    data: Json
    """Empty for a comment, or for data that is not a JSON object."""
    last: bool = False
    """A mark that the stream is over, such as `[DONE]`."""
    piece_of: "tuple[Frame, int, int] | None" = None
    """The frame that this was split from, its place there, and the number of pieces."""

    def split(self, pieces: list[Json], encode: Callable[[Json], bytes]) -> Iterator["Frame"]:
        """A frame for each thing that this one says. They go out as one again if no stage comes between them."""
        for place, data in enumerate(pieces):
            yield Frame(encode(data), data, piece_of=(self, place, len(pieces))) if len(pieces) > 1 else self


@dataclass(frozen=True, slots=True)
class Start:
    """The reply has its id. An unstreamed reply's frame is all of it."""

    frame: Frame


@dataclass(frozen=True, slots=True)
class Text:
    choice: int
    text: str
    frame: Frame | None = None
    aside: bool = False
    """The model's remarks on its way to an answer. Apps may hide them, so help never goes there."""


@dataclass(frozen=True, slots=True)
class Retracted:
    """The client drops `text`, which was the choice's last words, and whatever the guard wrote among them."""

    choice: int
    text: str
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class Thinking:
    choice: int
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """Part of a call that the client has to run."""

    choice: int
    frame: Frame | None = None


Reason = Literal["stop", "tool", "pending", "filtered"]


@dataclass(frozen=True, slots=True)
class Finish:
    """A choice is over. With `tool` the turn goes on in another request, and with `pending` the client fetches it."""

    choice: int
    reason: Reason = "stop"
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class Other:
    frame: Frame

    @property
    def idle(self) -> bool:
        """Whether it only keeps the connection alive: a comment, a ping, or a chunk with nothing in it."""
        data = self.frame.data
        if "type" in data:
            return data["type"] in ("ping", "keepalive", "response.in_progress", "response.queued")
        deltas = (choice.get("delta") for choice in objects(data.get("choices")))
        return not any(value for delta in deltas for key, value in mapping(delta).items() if key != "role")


@dataclass(frozen=True, slots=True)
class Cut:
    """The model's reply stops here. What it left open is closed, and the guard's words may follow."""

    frame: None = None


@dataclass(frozen=True, slots=True)
class Failed:
    """The last event of a reply that broke. Its frame is the upstream's own error, if it sent one."""

    kind: UpstreamFailure
    message: str
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class End:
    """The last event of any other reply."""

    frame: None = None


ReplyEvent = Start | Text | Retracted | Thinking | ToolCall | Finish | Other | Cut | Failed | End


def words(events: Iterable[object]) -> dict[int, str]:
    """The text of each choice that has any."""
    said = defaultdict(list)
    for event in events:
        if isinstance(event, Text) and event.text:
            said[event.choice].append(event.text)
    return {choice: "".join(texts) for choice, texts in said.items()}
