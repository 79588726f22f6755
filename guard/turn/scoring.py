"""Runs the detector for the guard: cached, off the event loop and under a deadline."""

import asyncio
import hashlib
import logging
import secrets
from collections import OrderedDict
from dataclasses import dataclass
from typing import Literal

from detectors import Assessment, Detector, Reading, Utterance
from detectors.assessment import Sensitivity
from guard.settings import GuardSettings
from guard.transport.side_models import SecondOpinion
from guard.turn.lane import Lane, Overloaded

log = logging.getLogger(__name__)

DetectorFailure = Literal["error", "timeout", "overload"]
_CACHE_SIZE = 20_000
_CONTEXT_MATTERS_BELOW = 400
_URGENT = 0.5
_SCREEN_ROOM = 16
"""A first-stage step is far cheaper than the encoder's, so its queue may be this many times longer."""


@dataclass(frozen=True, slots=True)
class Scored:
    assessment: Assessment | None
    """None when there is no verdict at all."""
    failure: DetectorFailure | None = None
    unscored: int = 0
    cached: bool = False
    second_opinion: Literal["given", "failed"] | None = None


def identity(utterance: Utterance) -> bytes:
    """All that the detector's verdict depends on."""
    text = utterance.text
    if len(text) < _CONTEXT_MATTERS_BELOW:
        text = f"{len(text)}:{text}{utterance.previous[-400:]}\0{utterance.reply[-400:]}"
    return text.encode(errors="surrogatepass")


class Scorer:
    def __init__(self, detector: Detector, sensitivity: Sensitivity, settings: GuardSettings) -> None:
        self.detector, self._sensitivity = detector, sensitivity
        self._screen = Lane("screen", 1, settings.detector_queue * _SCREEN_ROOM)
        self._encoder = Lane("encoder", settings.detector_threads, settings.detector_queue)
        self.second_opinion = SecondOpinion.configured(settings)
        self._cache: OrderedDict[bytes, Assessment] = OrderedDict()
        self._salt = secrets.token_bytes(16)

    def _key(self, utterance: Utterance) -> bytes:
        return hashlib.blake2b(identity(utterance), key=self._salt, digest_size=16).digest()

    def cached(self, utterance: Utterance) -> Assessment | None:
        key = self._key(utterance)
        if assessment := self._cache.get(key):
            self._cache.move_to_end(key)
        return assessment

    async def score(self, utterance: Utterance, deadline: float, *, current: bool = True) -> Scored:
        """Never raises. `deadline` is on the event loop's clock. A turn from the history is not `current`."""
        # What was only partly read will do for the history, but a retry gets another chance.
        if (assessment := self.cached(utterance)) and not (current and assessment.unscored):
            return Scored(assessment, cached=True)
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
            return Scored(None, failure, unscored=len(utterance.text))

        assessment, opinion = reading.assessment(self._sensitivity), None
        if current and self.second_opinion and self._uncertain(assessment):
            revised = await self.second_opinion.revise(utterance, assessment)
            assessment, opinion = revised or assessment, "given" if revised else "failed"
        self._cache[self._key(utterance)] = assessment
        if len(self._cache) > _CACHE_SIZE:
            self._cache.popitem(last=False)
        return Scored(assessment, failure, assessment.unscored, second_opinion=opinion)  # type: ignore[arg-type]

    async def _finish(self, reading: Reading, current: bool) -> None:
        while reading.unscreened:
            await self._screen.run(reading.screen)
        while reading.suspects:
            # Under overload, the likeliest disclosures are the last to be shed.
            await self._encoder.run(reading.encode, urgent=current and reading.suspicion >= _URGENT)

    def _uncertain(self, assessment: Assessment) -> bool:
        """Whether the operating points disagree."""
        thresholds = self.detector.manifest.thresholds.at_risk
        return thresholds["sensitive"] <= assessment.score < thresholds["precise"]
