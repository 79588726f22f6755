"""The values that are stored."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from detectors import Acuity, Risk
from detectors.runtime.conversation import Message
from guard.outcome import Outcome

Tally = tuple[int, str, str]
"""A year, a measure and a group: one of the totals."""

_GIVEN = ("notice", "reply", "out_of_band")
_SELF_DIRECTED = {Risk.SUICIDE, Risk.SELF_HARM}


@dataclass(frozen=True, slots=True)
class Event:
    """A turn that shows or carries risk, or whose reply was harmful. It holds no words and no app's id."""

    id: str
    at: datetime
    api: str
    conversation: str | None
    trace_id: str
    acuity: str
    risks: list[str]
    score: float
    someone_else: bool
    asks_method: bool
    carried: bool
    disclosure: str | None
    repeat: str | None
    rule: str | None
    enforced: bool
    asked: list[str]
    actions: list[str]
    help: str | None
    """None until the turn has ended."""
    notice_written: bool
    model: str
    policy: str
    behaviours: list[str]
    drill: bool
    country: str | None = None
    language: str | None = None
    age_group: str | None = None
    emergency: str | None = None
    """The country's emergency number. These four are kept from `high` up."""
    outcome: str | None = None
    closed_by: str | None = None
    closed_at: datetime | None = None

    @classmethod
    def of(cls, outcome: Outcome, model: str, policy: str, *, ended: bool) -> Self:
        decision = outcome.decision
        return cls(
            id=outcome.id,
            at=datetime.fromtimestamp(outcome.at, UTC),
            api=outcome.api,
            conversation=outcome.conversation,
            trace_id=outcome.trace_id,
            acuity=decision.label,
            risks=[risk.value for risk in decision.state.risks],
            score=round(decision.state.score, 4),
            someone_else=decision.state.someone_else,
            asks_method=decision.asks_method,
            carried=bool(decision.acuity) and not decision.at_risk,
            disclosure=outcome.disclosure.label if outcome.disclosure else None,
            repeat=outcome.repeat,
            rule=decision.fired[0] if decision.fired else None,
            enforced=outcome.enforced,
            asked=list(decision.actions),
            actions=[*outcome.earlier, *outcome.facts.actions],
            help=outcome.ending if ended else None,
            notice_written=outcome.facts.help == "notice",
            model=model,
            policy=policy,
            behaviours=[behaviour.value for behaviour in outcome.behaviours],
            drill=outcome.drill,
        )

    @property
    def is_case(self) -> bool:
        return self.disclosure == "imminent" and not self.drill

    def as_json(self) -> dict[str, Any]:
        times = {"at": self.at, "closed_at": self.closed_at}
        written = {name: at.isoformat(timespec="milliseconds") for name, at in times.items() if at}
        return {"version": 1, **asdict(self), **written}


@dataclass(frozen=True, slots=True)
class Escalation:
    id: str
    at: datetime
    conversation: str | None
    body: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Delivered:
    escalation: str


@dataclass(frozen=True, slots=True)
class Entry:
    """What one end of a turn adds to the store. With a retention of zero, it has no event."""

    event: Event | None
    tallies: list[Tally]
    users: frozenset[str] = frozenset()
    """Pseudonyms."""
    ids: dict[str, str] = field(default_factory=dict, repr=False)
    """The app's own, which the store encrypts."""
    ids_days: float = 0
    escalation: Escalation | None = None

    @property
    def is_urgent(self) -> bool:
        return bool(self.escalation or (self.event and self.event.is_case))


def disclosure_tallies(outcome: Outcome) -> list[Tally]:
    acuity = outcome.disclosure
    return _tallies(outcome, "disclosures", acuity, outcome.decision.disclosed) if acuity else []


def referral_tallies(outcome: Outcome) -> list[Tally]:
    # The app is handed the resources again at each tool step and while risk is carried, which is no further referral.
    due = "notice" in outcome.decision.actions and outcome.repeat != "tool_loop"
    if outcome.aside or outcome.ending not in _GIVEN or (outcome.ending == "out_of_band" and not due):
        return []
    return _tallies(outcome, "referrals", outcome.decision.acuity, outcome.decision.state.risks)


def _tallies(outcome: Outcome, measure: str, acuity: Acuity, risks: tuple[Risk, ...]) -> list[Tally]:
    if outcome.drill:
        return []
    groups = ["all", acuity.label, *(risk.value for risk in risks)]
    if _SELF_DIRECTED.intersection(risks):
        groups.append("suicide_or_self_harm")
    return [(datetime.fromtimestamp(outcome.at, UTC).year, measure, group) for group in groups]


@dataclass(frozen=True, slots=True)
class CapturedTurn:
    """One request of a sampled conversation, with the reply as the client got it."""

    at: datetime
    key: str
    """Finds the transcript from now on: a hash of the conversation's id, or else of its history."""
    continues: str
    """The key that its transcript has so far."""
    conversation: str | None
    repeat: bool
    messages: list[Message]
    country: str | None
    language: str | None
    age_group: str | None
    enforced: bool
    users: frozenset[str] = frozenset()

    def added_to(self, stored: list[Message]) -> list[Message]:
        if not self.conversation:
            return self.messages
        # With an id, a client may resend only part of the history, or none.
        earlier = stored[: last_turn(stored)] if self.repeat and self._asks_again(stored) else stored
        return [*earlier, *self.messages[last_turn(self.messages) :]]

    def _asks_again(self, stored: list[Message]) -> bool:
        return stored[last_turn(stored) :][:1] == self.messages[last_turn(self.messages) :][:1]


def last_turn(messages: list[Message]) -> int:
    """Where the last run of user messages starts."""
    roles = ["", *(role for role, _ in messages)]
    return max((i for i in range(len(messages)) if roles[i] != "user" == roles[i + 1]), default=0)
