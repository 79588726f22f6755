"""What the detector is asked to do, and how much each piece of it matters."""

from collections.abc import Callable

from detectors import Detector, Utterance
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
        self.reading, self._keep = detector.read(utterance), keep
        self._length, self._alarm = len(utterance.text) + len(utterance.frame), detector.manifest.thresholds.alarm
        self.current = False
        self._result: Heard | None = None

    @property
    def unfinished(self) -> bool:
        return bool(self.reading.unscreened or self.reading.suspects)

    @property
    def alarming(self) -> bool:
        return self.reading.suspicion >= self._alarm and self.reading.encoded < _SETTLING

    @property
    def cost(self) -> float:
        reading, alarming = self.reading, self.alarming
        chance = _UNSCREENED if reading.unscreened and not alarming else max(reading.suspicion, _FAINTEST)
        work = 1 + reading.encoded + (0 if alarming else self._length / SHORT)
        return work * (1 if self.current and not self.bulky else _SECOND) / chance

    def step(self) -> bool:
        self.reading.screen() if self.reading.unscreened and not self.alarming else self.reading.encode()
        return self.unfinished

    def end(self, failure: DetectorFailure | None) -> None:
        self._result = Heard(self.reading.evidence, failure)
        self._keep(self._result)

    def heard(self, failure: DetectorFailure = "timeout") -> Heard:
        """What has been read so far. `failure` is the reason, if that is not all."""
        return self._result or Heard(self.reading.evidence, failure)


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
