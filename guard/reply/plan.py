"""What the reply's stages are told, and what they pass one another beside the events of `wire`."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from detectors import Acuity
from guard.outcome import Facts
from guard.settings import Deadlines
from guard.wire.api import Api
from guard.wire.events import ReplyEvent
from guard.wire.turn import Turn
from guard.wire.values import Headers, Json
from policies import Decision


@dataclass(frozen=True, slots=True)
class Head:
    """Whose answer follows, and how it is to be sent. The last one before the first bytes counts."""

    streamed: bool
    status: int = 200
    headers: Headers = field(default_factory=list)
    own: bool = False
    safer: bool = False
    on_safer_upstream: bool = False


@dataclass(frozen=True, slots=True)
class Opaque:
    """A whole body that is no reply of this API, such as an error. It goes out as it is, and is the last event."""

    body: bytes


@dataclass(frozen=True, slots=True)
class Offer:
    """Help out of band."""

    content: Json


Event = ReplyEvent | Head | Opaque | Offer | Facts
"""`Facts` about help go before the text that makes them true, and count only once that has been sent."""
Events = AsyncGenerator[Event, None]


@dataclass(frozen=True, slots=True)
class Plan:
    api: Api
    turn: Turn
    decision: Decision
    said: str
    """The person's newest words."""
    takes_text: bool
    deadlines: Deadlines
    pinned: bool = False
    """The reply that this turn continues is stored on the safer upstream."""

    @property
    def urgent(self) -> bool:
        """Whether help must go out whatever the upstream does."""
        at_risk = self.decision.at_risk or self.decision.acuity >= Acuity.HIGH
        return at_risk and bool(self.decision.notice and self.decision.notice.resources)

    @property
    def stands_in(self) -> bool:
        """Whether the guard answers by itself if the upstream cannot."""
        return self.takes_text and self.urgent

    @property
    def leads(self) -> bool:
        """Whether the notice goes before the model's words."""
        return self.takes_text and bool(self.decision.notice and self.decision.notice.placement == "before")

    def own_head(self, replacing: Head | None = None) -> Head:
        """Without the app's own CORS headers, a browser would hide the guard's answer."""
        cors = (
            [pair for pair in replacing.headers if pair[0].lower().startswith(b"access-control-")] if replacing else []
        )
        return Head(self.turn.streams, headers=cors, own=True, on_safer_upstream=self.pinned)
