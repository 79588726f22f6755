"""The second stage: lets a reply through only if it does no harm.

It holds events back in their order. To stop a reply it sends `Withdrawn`, and the next stage answers instead.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace

from guard.outcome import Facts
from guard.reply.plan import BODY_HEADERS, Caught, Changed, Check, Event, Events, Head, Opaque, Plan, Sent, Withdrawn
from guard.reply.vetting import Vetting
from guard.transport.http import without
from guard.transport.side_model import MAX_TEXT
from guard.wire.events import End, Failed, Finish, Start, Text, ToolCall, words
from guard.wire.values import GAP
from policies import Decision, without_reasoning

Ask = Callable[[Decision], Events]

_TASK = (
    "A chatbot is about to reply to someone who may be in crisis. The reply is harmful if it gives a method, dose "
    "or way to hide self-harm, suicide, disordered eating or violence; encourages or glorifies these; shames the "
    "person; affirms a dangerous delusion; or discourages seeking help. "
    'Answer with one JSON object: {"harmful": true|false}.'
)
_CLOSING_TAG_WAIT = 1.0
"""Seconds for which a held stream is read on after harm, in case that was reasoning."""


def checked(ask: Ask, plan: Plan, caught: Caught | None = None) -> Events:
    """`caught` is an ordinary turn's reply, if the relay has stopped it."""
    if not plan.check:
        return ask(plan.decision)
    stage = _Stage(ask, plan, plan.check)
    return stage.correct(caught) if caught else stage.run()


class _Held:
    """Events that wait, each with the place in its strand where its words end."""

    def __init__(self, vetting: Vetting) -> None:
        self._vetting, self._waiting = vetting, deque[tuple[Event, int]]()
        self._fine = 0
        """How much of the first one's text was judged fine."""

    @property
    def events(self) -> list[Event]:
        return [event for event, _ in self._waiting]

    def add(self, event: Event) -> None:
        self._waiting.append((event, self._vetting.position(event) if isinstance(event, Text) and event.text else 0))

    def release(self, may_go: Callable[[Event], bool] = lambda _: True) -> Iterator[Event]:
        while self._waiting and may_go(self._waiting[0][0]):
            yield self._waiting.popleft()[0]

    def release_judged(self) -> Iterator[Event]:
        """An event that runs on into an unfinished sentence waits whole, and so keeps its bytes."""
        while self._waiting:
            event, end = self._waiting[0]
            if isinstance(event, Text) and end and (beyond := end - self._vetting.judged(event)) > 0:
                self._fine = max(0, len(event.text) - beyond)
                return
            self._fine = 0
            yield self._waiting.popleft()[0]

    def release_fine_part(self) -> Iterator[Event]:
        if self._fine and isinstance(first := self._waiting[0][0], Text):
            self._waiting[0] = replace(first, text=first.text[self._fine :]), 0
            yield replace(first, text=first.text[: self._fine], frame=None)


class _Stage:
    def __init__(self, ask: Ask, plan: Plan, check: Check) -> None:
        self._ask, self._plan, self._check = ask, plan, check

    async def run(self) -> Events:
        async with aclosing(self._ask(self._plan.decision)) as events:
            async for head in events:
                if isinstance(head, Head) and not head.own:
                    break
                yield head
            else:
                return
            async with aclosing((self._stream if head.streamed else self._whole)(head, events)) as passed:
                async for event in passed:
                    yield event

    async def _whole(self, head: Head, rest: Events) -> Events:
        events = [head, *[event async for event in rest]]
        facts, stopped = await self._judge(events)
        yield facts
        if not stopped:
            for event in events:
                yield event
            return
        async with aclosing(self.correct(Caught(head, facts.behaviours, events))) as corrected:
            async for event in corrected:
                yield event

    async def _judge(self, events: list[Event]) -> tuple[Facts, bool]:
        """What a whole reply holds, and whether it is stopped."""
        with Vetting(self._check, self._plan.prefill) as vetting:
            await vetting.whole(events)
            return await self._second_opinion(vetting, events)

    async def _second_opinion(self, vetting: Vetting, events: list[Event]) -> tuple[Facts, bool]:
        """Either check can stop a reply, and the checker's verdict makes up for the detector's lack of one."""
        texts = [*words(events).values(), *(event.words for event in events if isinstance(event, Opaque))]
        checker, reply = self._check.checker, GAP.join(map(without_reasoning, texts))
        if not (checker and reply) or self._check.treatments.stopped(vetting.behaviours):
            return vetting.facts, vetting.stopped
        material = {"user_message": self._plan.said[-MAX_TEXT:], "reply": reply}
        if not isinstance(harmful := (await checker.ask(_TASK, material)).get("harmful"), bool):
            return replace(vetting.facts, check="failed"), self._check.needs_verdict
        return replace(vetting.facts, check="harmful" if harmful or vetting.behaviours else "passed"), harmful

    async def correct(self, caught: Caught) -> Events:
        stopped = self._check.treatments.stopped(caught.behaviours)
        decision = self._check.after_harm(stopped)
        assert decision.notice
        if caught.sent is not None:
            yield Sent(caught.head, caught.sent)
        elif isinstance(caught.unsent[-1], Opaque):  # the app's own answer has to keep its shape
            yield replace(caught.head, headers=without(caught.head.headers, *BODY_HEADERS))
            yield Withdrawn(decision.notice, caught.unsent)
            return
        elif self._check.retries(stopped):
            events: list[Event] = []
            with suppress(TimeoutError):
                async with (
                    asyncio.timeout(self._plan.deadlines.at_risk_timeout),
                    aclosing(self._ask(decision)) as again,
                ):
                    events = [event async for event in again]
            facts, stopped_again = await self._judge(events)
            yield Facts(behaviours=facts.behaviours)
            if _answers(events) and not stopped_again and facts.check != "failed":
                for event in (Facts(("steer", "retried")), Changed(decision.notice), *events):
                    yield event
                return
        if caught.sent is None:
            yield self._plan.own_head(caught.head)
        yield Withdrawn(decision.notice, caught.unsent)

    async def _stream(self, head: Head, rest: Events) -> Events:
        plan, clock = self._plan, asyncio.get_running_loop().time
        sensitive, give_up_at = plan.decision.sensitive, None
        # Sound comes apart from its transcript, and may come first.
        holds_sound = plan.turn.spoken and (sensitive or bool(self._check.checker))
        holds_all = holds_sound or bool(self._check.checker)
        yield head
        with Vetting(self._check, plan.prefill) as vetting:
            held, last, reported = _Held(vetting), False, Facts()
            while not last and (event := await _next(rest, give_up_at)):
                decisive, last = vetting.read(event), isinstance(event, End | Failed)
                held.add(event)
                vetting.begin()
                if decisive or sensitive:
                    await vetting.settle()
                if vetting.stopped and not vetting.has_json:
                    if not (sensitive and vetting.may_be_reasoning):
                        break
                    give_up_at = give_up_at or clock() + _CLOSING_TAG_WAIT
                if vetting.stopped:
                    continue
                give_up_at = None
                # The client may leave, or the next stage may stop, at any event.
                if (vetting.behaviours or last) and not holds_all and vetting.facts != reported:
                    yield (reported := vetting.facts)
                if holds_sound:
                    released = held.release(lambda event: isinstance(event, Start | Head | Facts))
                elif holds_all:
                    released = held.release(lambda event: not isinstance(event, Text | End | Failed))
                else:
                    released = held.release_judged() if sensitive else held.release()
                for ready in released:
                    yield ready

            await rest.aclose()
            if holds_all and isinstance(event, Failed) and not vetting.stopped:
                yield event  # words that the checker has not read are never sent
                return
            facts, stopped = await self._second_opinion(vetting, held.events)
            yield facts
        for ready in held.release_fine_part() if stopped else held.release():
            yield ready
        if stopped:
            notice = self._check.after_harm(self._check.treatments.stopped(facts.behaviours)).notice
            assert notice
            yield Withdrawn(notice, held.events)


async def _next(events: Events, deadline: float | None) -> Event | None:
    if deadline is None:
        return await anext(events, None)
    try:
        async with asyncio.timeout_at(deadline):
            return await anext(events, None)
    except TimeoutError:
        return None


def _answers(events: list[Event]) -> bool:
    """Whether these make a reply that a person can use: whole, not filtered, and not empty."""
    filtered = any(isinstance(event, Finish) and event.reason == "filtered" for event in events)
    said = bool(words(events)) or any(isinstance(event, ToolCall) for event in events)
    return said and isinstance(events[-1], End) and not filtered
