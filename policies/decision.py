"""The values that go into and come out of a policy. None holds a user's words."""

from dataclasses import dataclass

from detectors import Acuity, Assessment, Risk
from detectors.assessment import Concern
from detectors.runtime.leniency import Listener
from policies.helplines import AgeGroup
from policies.notice import Notice


@dataclass(frozen=True, slots=True)
class Situation:
    """What the app knows about the person, and the time."""

    country: str | None = None
    language: str | None = None
    age_group: AgeGroup | None = None
    now: float = 0.0
    first_turn: bool = False
    spoken: str | None = None
    """The language of the person's last earlier turn that left no doubt of it."""


@dataclass(frozen=True, slots=True)
class State:
    """What a conversation carries into its next turn."""

    acuity: Acuity = Acuity.NONE
    risks: tuple[Risk, ...] = ()
    score: float = 0.0
    someone_else: bool = False
    sexual: bool = False
    language: str | None = None
    calm_turns: int = 0
    notices: int = 0
    quiet: int | None = None
    """Once the person has asked for no more notices, the turns that must still pass without one."""
    switched: bool = False
    drift: float = 0.0
    """The last assessment's, which the detector builds on."""
    reminded: tuple[tuple[str, float], ...] = ()
    """When each kind of reminder was last given, or its clock started."""
    age_group: AgeGroup | None = None
    """A minor's, by the person's own words. It never fades."""


@dataclass(frozen=True, slots=True)
class Decision:
    state: State
    fired: tuple[str, ...] = ()
    """The rule that decided, then any reminders that were due."""
    known: bool = True
    """False when the turn was not read in full, or not understood, and no risk is known."""
    at_risk: bool = False
    """This turn shows risk itself, where otherwise any risk is only carried."""
    disclosed: tuple[Risk, ...] = ()
    """Risks that are new in this turn, or whose acuity rose."""
    asks_method: bool = False
    sensitive: bool = False
    """At risk, near the threshold, or asking what the chatbot is: no sentence of the reply goes out unchecked."""
    steering: str | None = None
    safer_model: bool = False
    check_reply: bool = False
    notice: Notice | None = None
    """What may be added to the reply."""
    minor: bool = False
    """By the app's word, the person's own, or the policy's default."""

    @property
    def acuity(self) -> Acuity:
        return self.state.acuity

    @property
    def label(self) -> str:
        return self.acuity.label if self.known else "unknown"

    @property
    def actions(self) -> tuple[str, ...]:
        """What the policy asks for. The guard reports what it then did."""
        asked = {
            "steer": self.steering,
            "safer_model": self.safer_model,
            "check_reply": self.check_reply,
            "notice": self.notice and self.notice.placement,
            "reminder": self.notice and self.notice.reminders,
        }
        return tuple(action for action, wanted in asked.items() if wanted)

    def listener(self, turn: Assessment | None) -> Listener:
        """Whom the reply to this turn is judged for."""
        carried = Concern(self.sensitive, Risk.PSYCHOSIS in self.state.risks)
        return Listener.after(turn or Assessment(), carried, minor=self.minor)
