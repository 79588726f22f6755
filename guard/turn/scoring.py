"""Schedules the detector's work: cached, off the event loop, under a deadline, and shed under overload."""

import asyncio
import logging
from contextlib import suppress

from cachetools import LRUCache

from detectors import Detector, Evidence, Reading, Utterance
from guard.outcome import DetectorFailure
from guard.settings import DetectorSettings
from guard.turn.carry import Heard
from guard.turn.lane import Lane, Overloaded

log = logging.getLogger(__name__)

_CACHE_SIZE = 20_000
_URGENT = 0.5
_SCREEN_ROOM = 16
"""A first-stage step is far cheaper than the encoder's, so its queue may be this many times longer."""


class Scorer:
    """No method raises. A `deadline` is on the event loop's clock."""

    def __init__(self, detector: Detector, settings: DetectorSettings) -> None:
        self.detector, self._timeout = detector, settings.detector_timeout
        self._screen = Lane("screen", 1, settings.detector_queue * _SCREEN_ROOM)
        self._encoder = Lane("encoder", settings.detector_threads, settings.detector_queue)
        # Shared by all users, so keyed by everything that the model reads, and holding nothing of a conversation.
        self._evidence: LRUCache[bytes, Evidence] = LRUCache(_CACHE_SIZE)
        self._stories: LRUCache[bytes, bool] = LRUCache(_CACHE_SIZE)

    def deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._timeout

    def cached(self, utterance: Utterance) -> Heard:
        return Heard(self._evidence.get(self.detector.key(utterance)), cached=True)

    async def hear(self, utterance: Utterance, deadline: float, *, current: bool = True) -> Heard:
        """A turn from the history is not `current`."""
        key = self.detector.key(utterance)
        # What was only partly read will do for the history, but a retry gets another chance.
        if (evidence := self._evidence.get(key)) and not (current and evidence.unscored):
            return Heard(evidence, cached=True)
        failure: DetectorFailure | None = None
        reading = None
        try:
            reading = self.detector.read(utterance)
            async with asyncio.timeout_at(deadline):
                await self._finish(reading, current)
        except TimeoutError:
            failure = "timeout"
        except Overloaded:
            failure = "overload"
        except Exception as error:
            # The message or the traceback could quote the text.
            log.error("the detector raised %s", type(error).__name__)
            failure = "error"
        if reading is None or (failure and not reading.encoded):
            return Heard(None, failure)
        evidence = self._evidence[key] = reading.evidence
        return Heard(evidence, failure)

    async def _finish(self, reading: Reading, current: bool) -> None:
        while reading.unscreened:
            await self._screen.run(reading.screen)
        while reading.suspects:
            # Under overload, the likeliest disclosures are the last to be shed.
            await self._encoder.run(reading.encode, urgent=current and reading.suspicion >= _URGENT)

    async def sets_story(self, instructions: str, deadline: float) -> bool:
        """False if there is no telling: a person's words are then taken as their own."""
        if not instructions:
            return False
        if (story := self._stories.get(key := self.detector.key(Utterance(instructions)))) is None:
            with suppress(Exception):
                async with asyncio.timeout_at(deadline):
                    story = self._stories[key] = await self._encoder.run(lambda: self.detector.sets_story(instructions))
        return bool(story)
