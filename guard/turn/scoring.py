"""Gets a request's turns read: from the cache, on the event loop if that is quick, and else by the lane's threads."""

import asyncio
import threading
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from cachetools import LRUCache

from detectors import Detector, Evidence, Utterance
from guard.outcome import DetectorFailure
from guard.settings import DetectorSettings
from guard.turn.carry import Heard
from guard.turn.jobs import PASTE, SHORT, StoryJob, TurnJob
from guard.turn.lane import Job, Lane, Owner, Rank, failed

_CACHE_SIZE = 20_000
PROMPT_CHARACTERS = 2_000
"""More than the detector reads of a system prompt."""

Pending = Heard | TurnJob


def _key(detector: Detector, utterance: Utterance) -> bytes:
    """New corrections replace the detector, and are all that can differ in the new one."""
    return detector.key(utterance) + (detector.corrections.version.encode() if detector.corrections else b"")


class Scorer:
    """What all requests share. It is keyed by everything that the model reads, and holds nothing of a conversation."""

    def __init__(self, detector: Detector, settings: DetectorSettings) -> None:
        self.detector, self.timeout, self._room = detector, settings.detector_timeout, settings.detector_queue
        self.lane = Lane(settings.detector_threads)
        weakref.finalize(self, self.lane.close)
        self._turn_jobs: dict[bytes, TurnJob] = {}
        self._story_jobs: dict[bytes, StoryJob] = {}
        self._evidence: LRUCache[bytes, Evidence] = LRUCache(_CACHE_SIZE)
        self._stories: LRUCache[bytes, bool] = LRUCache(_CACHE_SIZE)
        self._caching = threading.Lock()
        self._waiting: dict[Hearing, Rank] = {}

    def cached(self, utterance: Utterance) -> Heard:
        return self._cached(_key(self.detector, utterance))

    def _cached(self, key: bytes) -> Heard:
        with self._caching:
            return Heard(self._evidence.get(key), cached=True)

    def read(self, utterance: Utterance, owner: Owner, *, current: bool, of_paste: bool = False) -> Pending:
        """What is known at once, or a job with one more waiter. A turn from the history is not `current`."""
        key = _key(detector := self.detector, utterance)
        if job := self._turn_jobs.get(key):
            job.current |= current
            return self._joined(job)
        if (heard := self._cached(key)).evidence:
            return heard
        try:
            job = TurnJob(detector, utterance, owner, partial(self._keep_turn, key))
            if current and len(utterance.text) <= SHORT and not job.step():
                job.end(None)
                return job.heard()
        except Exception as error:
            return Heard(None, failed(error))
        job.bulky = of_paste or len(utterance.text) > PASTE
        job.current, job.waiters, self._turn_jobs[key] = current, 1, job
        self.lane.add(job)
        return job

    def read_prompt(self, prompt: str, owner: Owner) -> bool | StoryJob:
        key = self.detector.key(Utterance(prompt))
        if job := self._story_jobs.get(key):
            job.waiters += 1
            return job
        with self._caching:
            if (story := self._stories.get(key)) is not None:
                return story
        job = StoryJob(self.detector, prompt, owner, partial(self._keep_story, key))
        job.waiters, self._story_jobs[key] = 1, job
        self.lane.add(job)
        return job

    def _joined(self, job: TurnJob) -> TurnJob:
        job.waiters += 1
        self.lane.reconsider(job)
        return job

    def _keep_turn(self, key: bytes, heard: Heard) -> None:
        if heard.evidence and not heard.failure:
            with self._caching:
                self._evidence[key] = heard.evidence
        self._turn_jobs.pop(key, None)

    def _keep_story(self, key: bytes, story: bool | None) -> None:
        if story is not None:
            with self._caching:
                self._stories[key] = story
        self._story_jobs.pop(key, None)

    def admit(self, hearing: "Hearing", rank: Rank) -> None:
        """In a full waiting room, the request that would be served last gives up its place."""
        self._waiting[hearing] = rank
        if len(self._waiting) > self._room:
            self.dismiss(last := max(self._waiting, key=self._waiting.__getitem__))
            last.shed()

    def dismiss(self, hearing: "Hearing") -> None:
        self._waiting.pop(hearing, None)


class Hearing:
    """One request's use of the detector, under one deadline. No method raises. What it leaves is read later."""

    def __init__(self, scorer: Scorer, owner: Owner) -> None:
        self._scorer, self._owner = scorer, owner
        self._deadline = asyncio.get_running_loop().time() + scorer.timeout
        self._jobs: list[Job] = []
        self._timeout: asyncio.Timeout | None = None
        self.failure: DetectorFailure | None = None
        """Set once it waits no more."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for job in self._jobs:
            self._leave(job)

    def begin(self, utterance: Utterance, *, current: bool = True) -> Pending:
        if isinstance(pending := self._scorer.read(utterance, self._owner, current=current), TurnJob):
            self._jobs.append(pending)
        return pending

    def begin_newest(self, utterance: Utterance) -> list[Pending]:
        """The turn, and then its ends if it is a paste that may not be read in time."""
        busy, whole = self._scorer.lane.busy, self.begin(utterance)
        queued_paste = busy and isinstance(whole, TurnJob) and len(utterance.text) > PASTE
        return [whole, self._ends(utterance)] if queued_paste else [whole]

    async def finish_newest(self, utterance: Utterance, pending: list[Pending]) -> list[Heard]:
        """The same, with its ends only if it is long and was not finished. They are then in `pending` too."""
        [heard] = await self.finish(pending[:1])
        if not heard.failure or len(utterance.text) <= SHORT:
            return [heard]
        pending[1:] = pending[1:] or [self._ends(utterance)]
        return [heard, *await self.finish(pending[1:])]

    def _ends(self, utterance: Utterance) -> Pending:
        """The first and last words, where a person speaks around what they paste.

        They are screened at once. Nobody waits for the rest, so the encoder hurries only if they alarm.
        """
        ends = f"{utterance.text[: SHORT // 3]}\n{utterance.text[SHORT // 3 - SHORT + 1 :]}"
        of_paste = len(utterance.text) > PASTE
        pending = self._scorer.read(replace(utterance, text=ends), self._owner, current=True, of_paste=of_paste)
        if isinstance(pending, TurnJob):
            self._leave(pending)
        return pending

    def _leave(self, job: Job) -> None:
        job.waiters -= 1
        self._scorer.lane.reconsider(job)

    async def finish(self, pending: Sequence[Pending]) -> list[Heard]:
        await self._wait(job for job in pending if isinstance(job, TurnJob))
        return [each if isinstance(each, Heard) else each.heard(self.failure or "timeout") for each in pending]

    async def sets_story(self, instructions: str) -> bool:
        """False if there is no telling: a person's words are then taken as their own."""
        job = bool(instructions) and self._scorer.read_prompt(instructions[:PROMPT_CHARACTERS], self._owner)
        if isinstance(job, bool):
            return job
        self._jobs.append(job)
        await self._wait([job])
        return bool(job.story)

    def shed(self) -> None:
        self.failure = "overload"
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)

    async def _wait(self, jobs: Iterable[Job]) -> None:
        if self.failure or not (jobs := [job for job in jobs if not job.done.done()]):
            return
        try:
            async with asyncio.timeout_at(self._deadline) as self._timeout:
                self._scorer.admit(self, min(job.rank for job in jobs))
                for job in jobs:
                    if not job.done.done():
                        await asyncio.wrap_future(job.done)
        except TimeoutError:
            self.failure = self.failure or "timeout"
        finally:
            self._timeout = None
            self._scorer.dismiss(self)
