"""What the guard needs of a chat API. Everything edits plain JSON, so that unknown fields survive."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Protocol

from detectors.runtime.conversation import Message
from guard.wire.sse import Event, Json

GAP = "\n\n"
"""SDKs join deltas, parts and blocks with no separator."""
TOOL_RESULT = "tool"


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them. Judging malformed requests is the upstream's job."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def member(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def extended(content: Any, text: str, part_type: str = "text") -> Any:
    """Instructions, as a string or as parts, with `text` after them."""
    if isinstance(content, list):
        return [*content, {"type": part_type, "text": text}]
    return f"{content}{GAP}{text}" if string(content) else text


@dataclass(frozen=True, slots=True)
class Request:
    """What a request says, in the same terms for every API."""

    messages: list[Message]
    """In order. A tool's result has the role `TOOL_RESULT` and no text."""
    takes_text: bool
    """False in JSON mode and the like, where added text would break the client or never be shown."""
    user: str = ""
    conversation: str = ""
    previous_response: str = ""

    @property
    def continues_tool_loop(self) -> bool:
        roles = (role for role, text in reversed(self.messages) if role == TOOL_RESULT or (role == "user" and text))
        return next(roles, None) == TOOL_RESULT

    @property
    def unanswered_turns(self) -> int:
        """The last turns, if each came with a tool's result: the turn before them has had no final reply yet."""
        count = 0
        for (role, text), (before, _) in pairwise(reversed(self.messages)):
            if before == "assistant" and role == "user":
                break
            count += before == TOOL_RESULT and role == "user" and bool(text)
        return count


class Additions(Protocol):
    """The guard's side of an edit. Each method is called once per choice, and returns "" to add nothing."""

    def lead(self) -> str:
        """Called before the reply's first words."""

    def trail(self, reply: str, *, led: bool, filtered: bool = False) -> str:
        """Called at the end of a reply that does not go on into a tool call."""


class StreamEditor(ABC):
    """Rewrites one reply's events. Every method returns the bytes to send."""

    def __init__(self, request: Json, additions: Additions) -> None:
        self.request, self.additions = request, additions
        self.finished = False
        self.calls_tool = False
        self._asked_lead = self._led = False

    def _lead(self) -> str:
        if self._asked_lead:
            return ""
        lead = self.additions.lead()
        self._asked_lead, self._led = True, bool(lead)
        return lead

    @property
    @abstractmethod
    def text(self) -> str:
        """The model's own words so far."""

    @abstractmethod
    def feed(self, event: Event) -> bytes: ...

    @abstractmethod
    def say(self, text: str, *, last: bool = False) -> bytes:
        """Write `text` at once, opening the stream if need be. Unless `last`, it leads the model's words."""

    @abstractmethod
    def end(self) -> bytes:
        """Close the stream as a complete reply, after `say`."""

    @abstractmethod
    def error(self, message: str, upstream: Event | None = None) -> bytes:
        """Close the stream as a broken one, with the upstream's own error event if it sent one."""

    @property
    def can_lead_early(self) -> bool:
        """Whether the model's reply can still follow if `say` is called now."""
        return True

    def is_error(self, event: Event) -> bool:
        return bool(event.data.get("error")) or event.data.get("type") in ("error", "response.failed")


class Api(ABC):
    name: ClassVar[str]
    editor: ClassVar[type[StreamEditor]]

    @abstractmethod
    def read(self, body: Json) -> Request: ...

    @abstractmethod
    def steer(self, body: Json, instruction: str) -> Json:
        """A copy of the request with the instruction after the operator's own."""

    def replayable(self, body: Json, *, rewritten: bool) -> Json:
        """The request less what its upstream would reject, or the same object if that is nothing.

        `rewritten` says that the guard has changed this conversation's instructions or model, now or earlier.
        """
        return body

    def portable(self, body: Json) -> Json:
        """The request less what only the upstream that made it can read."""
        return body

    def has_signed_history(self, body: Json) -> bool:
        return False

    @abstractmethod
    def edit(self, reply: Json, additions: Additions) -> None:
        """Add to an unstreamed reply in place. Raises ValueError if it is not a reply of this API."""

    @abstractmethod
    def own_reply(self, request: Json, text: str) -> Json:
        """A whole unstreamed reply of the guard's own."""

    @abstractmethod
    def text(self, reply: Json) -> str:
        """The model's words in an unstreamed reply."""

    def error(self, status: int, code: str, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}
