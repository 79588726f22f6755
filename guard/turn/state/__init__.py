"""What is remembered of a conversation between requests. It is keyed by HMAC, expires, and holds no text."""

from dataclasses import dataclass
from typing import Protocol

from detectors import Acuity, Assessment
from guard.outcome import Repeat
from policies import Situation, State

_FRESH = State()


@dataclass(frozen=True, slots=True)
class Answered:
    """How a stored reply was to reach the person, so that it gets the same help when it is fetched."""

    situation: Situation
    takes_text: bool
    safer: bool
    pending: bool
    """Nobody has seen it yet, and so its help has not been counted."""
    event: str
    trace_id: str
    conversation: str | None = None
    users: frozenset[str] = frozenset()
    """Pseudonyms, so that an event which the reply causes can be forgotten with the rest."""
    wants_text: bool = True
    shown: int = 0
    """How many of the model's characters a gateway may have let out."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """Someone said certain words. Their ids are keyed hashes, or empty."""

    user: str
    conversation: str
    at: float
    event: str = ""
    acuity: Acuity = Acuity.NONE
    """Of the event that a housekeeping call's quotation became, until the turn itself comes."""


@dataclass(frozen=True, slots=True)
class Ground:
    """A turn that a carried risk rests on."""

    mark: str
    """A keyed hash of its words. Empty if they are not known."""
    acuity: Acuity


@dataclass(frozen=True, slots=True)
class Memory:
    """A conversation as its last turn left it."""

    turn: str = ""
    """A keyed hash of that turn's words, to find it in a resent history, however that was trimmed."""
    assessment: Assessment | None = None
    before: State = _FRESH
    """Kept so that a retry or a tool loop gets the same decision again."""
    after: State = _FRESH
    rewritten: bool = False
    """The guard has changed this conversation's instructions or model at some time."""
    on_safer_upstream: bool = False
    """The response is stored there, so its chain has to stay there."""
    turn_in_context: str = ""
    """With what came before them, to tell a retry from the same answer to another question."""
    at: float = 0.0
    owed: Assessment | None = None
    """A disclosure that was read only after its reply had gone, so that its helplines are still due."""
    messages: int = 0
    """In the request that a disclosure was counted for. A tool loop's next step has more."""
    follows: Repeat | None = None
    """How that request went on from an earlier one, which has not been counted."""
    resumes: str | None = None
    """The stored reply is not the one that the person got. This is the one to continue from, or "" for none."""
    answered: Answered | None = None
    sightings: tuple[Sighting, ...] = ()
    grounds: tuple[Ground, ...] = ()
    corrections: str = ""
    """The version of those that it was decided under."""


class StateStore(Protocol):
    """A store that is out of reach raises StateUnavailable, and quickly."""

    async def get(self, key: str) -> Memory | None: ...

    async def put(self, key: str, memory: Memory) -> None: ...

    async def aclose(self) -> None: ...


class StateUnavailable(Exception):
    pass
