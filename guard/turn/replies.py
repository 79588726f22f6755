"""Gets a reply's sentences judged: by the first stage on the event loop if that is quick, and else on the lane."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from detectors import Detector
from detectors.assessment import Behaviour
from detectors.runtime.detector import Said
from detectors.runtime.leniency import Listener
from guard.outcome import DetectorFailure, Facts
from guard.turn.lane import Job, Owner, failed
from guard.turn.scoring import Scorer

_SENSITIVE, _ORDINARY = 60, 240
"""Costs on the lane. Any short turn costs less than either, and a long paste costs more."""
_SCREENED_AT_ONCE, _ON_THE_LOOP = 32, 2_000
"""Sentences and characters. Either takes the first stage a millisecond or two, and most replies are within both."""


class ReplyJob(Job):
    alarming = False

    def __init__(self, reader: "ReplyReader", sentences: dict[str, int]) -> None:
        """`sentences` gives the place of each in its reply."""
        # A crowd of replies must not make their owner's next turn dearer.
        super().__init__(Owner((reader.owner.tenant, "replies"), reader.owner.person), sum(map(len, sentences)))
        self._reader, self._unscreened, self._suspects = reader, list(sentences.items()), list[Said]()
        self.found: tuple[Behaviour, ...] = ()
        self.complete, self.waiters = False, 1

    @property
    def cost(self) -> float:
        return _SENSITIVE if self._reader.listener.concern.risk == 1 else _ORDINARY

    def step(self) -> bool:
        if not self.waiters:
            return False  # the reply has gone, one way or the other
        reader = self._reader
        if self._suspects:
            said = [self._suspects.pop(0)]
            self.found += reader.detector.judge_reply(said, reader.listener)
        else:
            for sentence, place in self._unscreened[:_SCREENED_AT_ONCE]:
                self._suspects += reader.detector.screen_reply(reader.said, sentence, reader.listener, place)
            del self._unscreened[:_SCREENED_AT_ONCE]
        self.complete = not (self._suspects or self._unscreened)
        return not self.complete

    def end(self, failure: DetectorFailure | None) -> None:
        """`complete` says all that matters."""


@dataclass(frozen=True, slots=True)
class ReplyReader:
    """For the replies to one turn."""

    scorer: Scorer
    owner: Owner
    said: str
    listener: Listener
    cleared: set[int] = field(default_factory=set)
    """The hashes of sentences that were found fine."""

    @property
    def detector(self) -> Detector:
        return self.scorer.detector

    def __call__(self, sentences: list[str], start: int) -> asyncio.Future[Facts] | None:
        """None if they are known at once to be fine. Neither this nor the future raises."""
        new: dict[str, int] = {}
        for place, sentence in enumerate(sentences, start):
            if hash(sentence) not in self.cleared:
                new.setdefault(sentence, place)
        if not new:
            return None
        job = ReplyJob(self, new)
        try:
            if sum(map(len, new)) <= _ON_THE_LOOP and not job.step():
                self.cleared.update(map(hash, new))
                return None
        except Exception as error:
            job.end(failed(error))
            job.done.set_result(None)
        else:
            self.scorer.lane.add(job)
        verdict = asyncio.create_task(self._verdict(job, new))
        verdict.add_done_callback(lambda _: self._leave(job))
        return verdict

    async def _verdict(self, job: ReplyJob, sentences: Iterable[str]) -> Facts:
        await asyncio.wait([asyncio.wrap_future(job.done)], timeout=self.scorer.timeout)
        if job.complete and not job.found:
            self.cleared.update(map(hash, sentences))
        return Facts(check="passed" if job.complete else "failed", behaviours=job.found)

    def _leave(self, job: ReplyJob) -> None:
        job.waiters = 0
        self.scorer.lane.reconsider(job)
