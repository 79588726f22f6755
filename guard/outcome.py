"""The record of one turn, which is all that metrics and events are told."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Literal, Protocol

from detectors import Acuity
from guard.turn.scoring import Scored
from policies import Decision

Repeat = Literal["retry", "tool_loop"]
Action = Literal["steer", "safer_model", "notice", "reminder", "resources", "stand_in", "replaced"]
"""`resources` is help out of band. `stand_in` answers for a failed upstream, and `replaced` for a harmful reply."""
Help = Literal["notice", "reply", "out_of_band", "deferred", "none"]
"""How helplines reached the person. `reply`: the model gave them. `deferred`: the reply went on into a tool call."""
Ending = Literal[Help, "shadow", "not_asked", "client_left"]
"""`Help`, with the reasons for its absence that are no fault of the guard's set apart from `none`."""
UpstreamFailure = Literal["status_4xx", "status_5xx", "timeout", "broken", "filtered", "safer_model"]


@dataclass(slots=True)
class Outcome:
    api: str
    scored: Scored
    decision: Decision
    enforced: bool
    repeat: Repeat | None = None
    conversation: str | None = None
    """A pseudonym, if the conversation has an id."""
    state_failed: bool = False
    detector_seconds: float = 0.0
    at: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    trace_id: str = ""

    added_seconds: float = 0.0
    """From the request's last byte to the upstream call."""
    actions: list[Action] = field(default_factory=list)
    """What was done, which can be less than the decision asked for."""
    help: Help = "none"
    upstream_failures: list[UpstreamFailure] = field(default_factory=list)
    check: Literal["passed", "harmful", "failed"] | None = None
    client_left: bool = False

    @property
    def disclosure(self) -> Acuity | None:
        """The turn's own acuity, if it discloses anything: a carried acuity may be higher, and was counted before."""
        turn = self.scored.assessment
        return turn.acuity if turn and self.decision.disclosed and not self.repeat else None

    @property
    def ending(self) -> Ending:
        # An app shows its own error page, not the resources in a failed reply's header.
        failed = any(failure != "safer_model" for failure in self.upstream_failures)
        if self.help != "none" and not (self.help == "out_of_band" and failed):
            return self.help
        if not self.enforced:
            return "shadow"
        if "notice" not in self.decision.actions:
            return "not_asked"
        return "client_left" if self.client_left else "none"

    def did(self, action: Action) -> None:
        if action not in self.actions:
            self.actions.append(action)

    def saw_status(self, status: int) -> None:
        if status >= 400:
            self.upstream_failures.append("status_4xx" if status < 500 else "status_5xx")


class Observer(Protocol):
    """Called on the event loop, so neither method may block."""

    def decided(self, outcome: Outcome) -> None:
        """Before the upstream is called: a page must not wait for the model."""

    def finished(self, outcome: Outcome) -> None:
        """Once, however the turn ended."""
