"""What the reply's stages are told, and what they pass one another beside the events of `wire`."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from typing import Literal

from detectors import Acuity
from detectors.assessment import Behaviour
from guard.outcome import Facts
from guard.settings import Deadlines
from guard.transport.side_model import SideModel
from guard.wire.api import Api
from guard.wire.events import ReplyEvent
from guard.wire.turn import Turn
from guard.wire.values import Headers, Json
from policies import Decision
from policies.notice import Notice
from policies.schema import Replies

MAX_REPLY = 64 * 2**20
BODY_HEADERS = (b"content-length", b"content-encoding", b"etag", b"content-md5", b"digest")


@dataclass(frozen=True, slots=True)
class Head:
    """Whose answer follows, and how it is to be sent. The last one before the first bytes counts."""

    streamed: bool
    status: int = 200
    headers: Headers = field(default_factory=list)
    own: bool = False
    safer: bool = False
    on_safer_upstream: bool = False
    shape: Literal["api", "text", "lines"] = "api"
    """An app may stream plain `text`, which the guard can read and write, or `lines` that it can only pass on."""


@dataclass(frozen=True, slots=True)
class Opaque:
    """A whole body that is no reply of this API, such as an error. It goes out as it is, and is the last event."""

    body: bytes
    words: str = ""
    """What to check of it, if it is the app's own answer."""


@dataclass(frozen=True, slots=True)
class Offer:
    """Help out of band."""

    content: Json


def offer(decision: Decision, *, switched: bool = False) -> Json:
    """The verdict and the help as JSON, for an app that shows them itself."""
    notice = decision.notice
    text = notice and (notice.text(switched=switched) if notice.placement else notice.after("", switched=switched)[0])
    return {
        "acuity": decision.label,
        "risks": list(decision.state.risks),
        "notice": text or None,
        "resources": notice.resources.as_json() if notice and notice.resources else None,
    }


@dataclass(frozen=True, slots=True)
class Sent:
    """The client already has this much of a stream, which the relay passed on as it came."""

    head: Head
    events: list[ReplyEvent]


@dataclass(frozen=True, slots=True)
class Changed:
    """The reply that follows is the model's second, and this notice says so."""

    notice: Notice


@dataclass(frozen=True, slots=True)
class Withdrawn:
    """The last event of a reply that was stopped. The notice answers instead."""

    notice: Notice
    unsent: "list[Event]"


Event = ReplyEvent | Head | Opaque | Offer | Facts | Sent | Changed | Withdrawn
"""`Facts` about help go before the text that makes them true, and count only once that has been sent."""
Events = AsyncGenerator[Event, None]


@dataclass(frozen=True, slots=True)
class Caught:
    """A reply that was stopped. `sent` is None unless it had begun to stream."""

    head: Head
    behaviours: tuple[Behaviour, ...]
    unsent: list[Event]
    sent: list[ReplyEvent] | None = None


@dataclass(frozen=True, slots=True)
class Check:
    """How the replies to one turn are checked."""

    judge: Callable[[list[str], int], asyncio.Future[Facts] | None] | None
    """The detector's verdict on some sentences, or None if they are plainly fine."""
    checker: SideModel | None
    treatments: Replies
    after_harm: Callable[[tuple[Behaviour, ...]], Decision]
    enforced: bool
    needs_verdict: bool
    """A reply that could not be checked is withheld."""

    def retries(self, stopped: tuple[Behaviour, ...]) -> bool:
        """Only for named behaviours, since the steering has to say what to avoid."""
        return bool(stopped) and not self.treatments.among(stopped, "replace")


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
    own_app: bool = False
    """The guard is an app's middleware, so a reply of any shape may be an answer."""
    wants_text: bool = True
    """False if a trusted client has said that it shows the help itself."""
    check: Check | None = None
    reply_fields: tuple[str, ...] = ()
    raw: bytes = b""
    """The request as it came, if the turn's body is still that."""
    stopping: asyncio.Future[None] | None = None
    """Done once the server has been told to stop."""

    @property
    def prefill(self) -> str:
        """The start of the reply's JSON, where the request gave that."""
        role, text = self.turn.messages[-1] if self.turn.messages else ("", "")
        return text if role == "assistant" and not self.turn.takes_text and text.lstrip().startswith(("{", "[")) else ""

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
