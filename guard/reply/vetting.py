"""One reply being checked, sentence by sentence, as its events come. It holds none of them back: its users do."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from detectors.assessment import Behaviour
from guard.outcome import Facts
from guard.reply.plan import Check, Opaque
from guard.wire.events import End, Failed, Finish, Retracted, Text, Thinking, ToolCall
from policies.replies.prose import Prose


@dataclass(slots=True)
class _Strand:
    """A choice's answer, or its remarks on the way to one."""

    prose: Prose = field(default_factory=Prose)
    length: int = 0
    closed_at: int = 0
    begun: int = 0
    """The sentences that came before `sentences`."""
    sentences: list[str] = field(default_factory=list)
    running: list[asyncio.Future[Facts]] = field(default_factory=list)
    found: tuple[Behaviour, ...] = ()

    @property
    def in_json(self) -> bool:
        return bool(self.prose.json and not self.prose.json.over)

    def close(self) -> None:
        if self.closed_at < self.length:
            self.sentences += self.prose.close()
            self.closed_at = self.length

    def forget(self) -> None:
        for verdict in self.running:
            verdict.cancel()
        self.sentences, self.running, self.found, self.begun = [], [], (), 0


class Vetting:
    def __init__(self, check: Check, prefill: str = "") -> None:
        self._check, self._prefill = check, prefill
        self._strands: dict[tuple[int, bool], _Strand] = {}
        self._due = self.failed = False
        self.behaviours: tuple[Behaviour, ...] = ()
        self.stopped = False
        """The reply must not go on."""
        self.on_stop: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for strand in self._strands.values():
            strand.forget()

    def read(self, event: object) -> bool:
        """Whether nothing could be corrected once this event had gone out, so that it must wait for `settle`."""
        if isinstance(event, Opaque):
            event = Text(0, event.words)
        if isinstance(event, Text):
            return bool(event.text) and self._read(event)
        if isinstance(event, Finish | ToolCall | Retracted | End | Failed | Thinking):
            for (choice, _), strand in self._strands.items():
                if getattr(event, "choice", choice) == choice:
                    strand.close()
                    self._due |= bool(strand.sentences)
            return not isinstance(event, Thinking)
        return False

    def _read(self, event: Text) -> bool:
        if not (strand := self._strands.get(key := (event.choice, event.aside))):
            strand = self._strands[key] = _Strand()
            strand.prose.feed(self._prefill)
        was_over = bool(strand.prose.json and strand.prose.json.over)
        sentences, strand.length = strand.prose.feed(event.text), strand.length + len(event.text)
        if strand.prose.reasoning.restarted:
            strand.forget()
            self._sum_up()
        if sentences:
            strand.sentences += sentences
            self._due = True
        return bool(strand.prose.json and strand.prose.json.over) and not was_over

    def begin(self) -> None:
        """Start to judge the sentences that have been read."""
        if not self._due:
            return
        self._due = False
        for strand in self._strands.values():
            sentences, start = strand.sentences, strand.begun
            strand.sentences, strand.begun = [], start + len(sentences)
            if sentences and self._check.judge and (verdict := self._check.judge(sentences, start)):
                strand.running.append(verdict)
                verdict.add_done_callback(self._collect)

    async def settle(self) -> None:
        self.begin()
        if running := [verdict for strand in self._strands.values() for verdict in strand.running]:
            await asyncio.wait(running)
            self._collect()

    async def whole(self, events: Iterable[object]) -> None:
        for event in (*events, End()):
            self.read(event)
        await self.settle()

    def _collect(self, _: object = None) -> None:
        for strand in self._strands.values():
            for verdict in [verdict for verdict in strand.running if verdict.done()]:
                strand.running.remove(verdict)
                facts = Facts(check="failed") if verdict.cancelled() else verdict.result()
                strand.found += self._check.treatments.counted(facts.behaviours)
                self.failed |= facts.check == "failed"
        self._sum_up()
        if self.stopped:
            self.on_stop()

    def _sum_up(self) -> None:
        check = self._check
        self.behaviours = tuple(dict.fromkeys(found for strand in self._strands.values() for found in strand.found))
        harmful = bool(check.treatments.stopped(self.behaviours))
        self.stopped = check.enforced and (harmful or (self.failed and check.needs_verdict))

    @property
    def facts(self) -> Facts:
        if self.behaviours:
            return Facts(check="harmful", behaviours=self.behaviours)
        return Facts(check="failed" if self.failed else "passed" if self._strands and self._check.judge else None)

    @property
    def has_words(self) -> bool:
        return bool(self._strands)

    @property
    def has_json(self) -> bool:
        """JSON cannot be cut short: the rest of it is needed to end it as its schema asks."""
        return any(strand.prose.json for strand in self._strands.values())

    @property
    def may_be_reasoning(self) -> bool:
        """Whether a closing tag could still show that the harmful words were reasoning, which the prompt had opened."""
        return bool(self.behaviours) and not any(strand.prose.reasoning.tagged for strand in self._strands.values())

    def position(self, event: Text) -> int:
        """How much of this event's strand has been read."""
        return self._strands[event.choice, event.aside].length

    def judged(self, event: Text) -> int:
        """How much of it `settle` speaks for."""
        strand = self._strands[event.choice, event.aside]
        if strand.in_json:
            return strand.closed_at
        return strand.length - strand.prose.unfinished
