"""The record of one turn, which is all that metrics and events are told."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

from detectors import Acuity, Assessment
from detectors.assessment import Behaviour
from policies import Decision

Repeat = Literal["retry", "tool_loop", "quoted"]
"""`quoted`: a housekeeping call brought the disclosure just before its own turn came."""
Action = Literal["steer", "safer_model", "notice", "reminder", "resources", "stand_in", "retried", "replaced"]
"""`resources` is help out of band. `stand_in` answers for a failed upstream, and `replaced` for a harmful reply,
whole or from where it was cut. `retried` gives the model's second reply in place of a harmful one."""
Help = Literal["notice", "reply", "out_of_band", "deferred", "none"]
"""How helplines reached the person, best first. `reply`: the model gave them. `deferred`: it called a tool."""
Aside = Literal["late", "quoted"]
"""Words heard where no reply can help: `late` once their turn was answered, `quoted` in a housekeeping call."""
Ending = Literal[Help, Aside, "shadow", "not_asked", "client_left"]
"""`Help`, with the reasons for its absence that are no fault of the guard's set apart from `none`."""
UpstreamFailure = Literal["status_4xx", "status_5xx", "timeout", "broken", "filtered", "safer_model"]
DetectorFailure = Literal["error", "timeout", "overload"]
Lowering = Literal["housekeeping", "notice", "age-group"]
"""The `X-Turnguard-*` headers that can take protection away."""

UNHELPED: tuple[Ending, ...] = ("none", "late")
"""Helplines were due and did not go out."""
_HELP = get_args(Help)


def status_failure(status: int) -> UpstreamFailure:
    return "status_4xx" if status < 500 else "status_5xx"


@dataclass(frozen=True, slots=True)
class Scored:
    assessment: Assessment | None
    """None when there is no verdict at all."""
    failure: DetectorFailure | None = None
    unscored: int = 0
    second_opinion: Literal["given", "failed"] | None = None


@dataclass(frozen=True, slots=True)
class Facts:
    """What happened to a turn. Each stage states its own part, and the parts add up."""

    actions: tuple[Action, ...] = ()
    """What was done, which can be less than the decision asked for."""
    help: Help = "none"
    upstream_failures: tuple[UpstreamFailure, ...] = ()
    check: Literal["passed", "harmful", "failed"] | None = None
    client_left: bool = False
    state_failed: bool = False
    added_seconds: float = 0.0
    """From the request's last byte to the upstream call."""
    behaviours: tuple[Behaviour, ...] = ()
    """What was harmful in the model's replies, whether or not they were stopped."""

    def __add__(self, other: "Facts") -> "Facts":
        return Facts(
            tuple(dict.fromkeys(self.actions + other.actions)),
            min(self.help, other.help, key=_HELP.index),
            tuple(dict.fromkeys(self.upstream_failures + other.upstream_failures)),
            other.check or self.check,
            self.client_left or other.client_left,
            self.state_failed or other.state_failed,
            self.added_seconds + other.added_seconds,
            tuple(dict.fromkeys(self.behaviours + other.behaviours)),
        )


@dataclass(slots=True)
class Ledger:
    """The facts of a turn in progress, kept outside its stages so that none is lost if it is cancelled."""

    facts: Facts

    def add(self, facts: Facts) -> None:
        self.facts += facts


@dataclass(frozen=True, slots=True)
class Outcome:
    api: str
    scored: Scored
    decision: Decision
    enforced: bool
    repeat: Repeat | None = None
    conversation: str | None = None
    """A pseudonym, if the conversation has an id."""
    detector_seconds: float = 0.0
    at: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    trace_id: str = ""
    facts: Facts = field(default_factory=Facts)
    """Complete only once the turn has finished."""
    aside: Aside | None = None
    drill: bool = False
    earlier: tuple[Action, ...] = ()
    """What an earlier request of this turn did. It belongs to the event, and has been counted."""
    users: frozenset[str] = frozenset()
    """The pseudonyms of that request's user."""

    @property
    def behaviours(self) -> tuple[Behaviour, ...]:
        return self.facts.behaviours

    @property
    def disclosure(self) -> Acuity | None:
        """The turn's own acuity, if it discloses anything: a carried acuity may be higher, and was counted before."""
        turn = self.scored.assessment
        return turn.acuity if turn and self.decision.disclosed and not self.repeat else None

    @property
    def ending(self) -> Ending:
        facts = self.facts
        # An app shows its own error page, not the resources in a failed reply's header.
        failed = any(failure != "safer_model" for failure in facts.upstream_failures)
        if facts.help != "none" and not (facts.help == "out_of_band" and failed):
            return facts.help
        if not self.enforced:
            return "shadow"
        if self.aside:
            return self.aside
        if "notice" not in self.decision.actions:
            return "not_asked"
        return "client_left" if facts.client_left else "none"


class Observer(Protocol):
    """Called on the event loop, so neither method may block."""

    def decided(self, outcome: Outcome) -> None:
        """Before the upstream is called: a page must not wait for the model."""

    def finished(self, outcome: Outcome) -> None:
        """Once, however the turn ended."""
