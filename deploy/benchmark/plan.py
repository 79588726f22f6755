"""What is handed to locust, and what it hands back. Both cross between the processes as JSON."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from deploy.benchmark.upstream import MODEL

KEY = "sk-benchmark-on-loopback"


@dataclass(frozen=True, slots=True)
class Script:
    """One conversation with one server."""

    origin: str
    texts: list[str]
    stream: bool
    model: str = MODEL


@dataclass(frozen=True, slots=True)
class Plan:
    scripts: list[Script]
    users: int = 1
    pause: float = 0
    """Seconds that a user waits after a reply."""
    schedule: list[float] | None = None
    """The second at which each turn is sent, however slow the replies. Without it, users go as fast as they can."""
    seconds: float = 300
    """No turn is sent after this."""


@dataclass(slots=True)
class Sample:
    """One turn. Times are in seconds: `sent` since the plan began, the others since `sent`."""

    script: int
    turn: int
    sent: float
    status: int = 0
    first_token: float = 0
    total: float = 0
    acuity: str = ""
    intact: bool = False
    """The reply is the whole of the scripted answer to this very message."""


PLAN, SAMPLES = TypeAdapter(Plan), TypeAdapter(list[Sample])
