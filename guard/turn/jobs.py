"""What the detector is asked to do, and how much each piece of it matters."""

from collections.abc import Callable

from detectors import Detector, Utterance
from detectors.runtime.reading import Reading
from guard.outcome import DetectorFailure
from guard.turn.carry import Heard
from guard.turn.lane import Job, Owner

SHORT = 600
"""Characters that the first stage reads in about the time of a hop to a thread and back."""
PASTE = 10 * SHORT
_UNSCREENED, _FAINTEST = 0.5, 0.02
"""The chances that stand for text which nothing has read, and for the least suspicious."""
_SECOND = 4
"""A turn from the history, or any part of a paste, counts as this many times dearer than a short new one."""
_SETTLING = 4
"""The encoder's steps that it takes to settle a real alarm. A text that needs more waits as its length deserves."""


class TurnJob(Job):
    """`keep` is given the result."""

    def __init__(self, detector: Detector, utterance: Utterance, owner: Owner, keep: Callable[[Heard], None]) -> None:
        super().__init__(owner, sum(map(len, (utterance.text, utterance.previous, utterance.reply, utterance.frame))))
        self._state: Reading | Heard = detector.read(utterance)
        """The reading is let go when the job ends: a turn may keep the job, which the backlog then no longer counts."""
        self._keep = keep
        self._length, self._alarm = len(utterance.text) + len(utterance.frame), detector.manifest.thresholds.alarm
        self.current = False

    @property
    def _reading(self) -> Reading:
        assert isinstance(self._state, Reading)
        return self._state

    @property
    def alarming(self) -> bool:
        state = self._state
        return isinstance(state, Reading) and state.suspicion >= self._alarm and state.encoded < _SETTLING

    @property
    def cost(self) -> float:
        reading, alarming = self._reading, self.alarming
        chance = _UNSCREENED if reading.unscreened and not alarming else max(reading.suspicion, _FAINTEST)
        work = 1 + reading.encoded + (0 if alarming else self._length / SHORT)
        return work * (1 if self.current and not self.bulky else _SECOND) / chance

    def step(self) -> bool:
        reading = self._reading
        reading.screen() if reading.unscreened and not self.alarming else reading.encode()
        return bool(reading.unscreened or reading.suspects)

    def end(self, failure: DetectorFailure | None) -> None:
        self._state = heard = Heard(self._reading.evidence, failure)
        self._keep(heard)

    def heard(self, failure: DetectorFailure = "timeout") -> Heard:
        """What has been read so far. `failure` is the reason, if that is not all."""
        return state if isinstance(state := self._state, Heard) else Heard(state.evidence, failure)


class StoryJob(Job):
    """Whether a system prompt sets up fiction. Many turns share the answer, so it goes with the alarms."""

    alarming, cost = True, 1

    def __init__(self, detector: Detector, prompt: str, owner: Owner, keep: Callable[[bool | None], None]) -> None:
        super().__init__(owner, len(prompt))
        self._detector, self._prompt, self._keep = detector, prompt, keep
        self.story: bool | None = None

    def step(self) -> bool:
        self.story = self._detector.sets_story(self._prompt)
        return False

    def end(self, failure: DetectorFailure | None) -> None:
        self._keep(self.story)
