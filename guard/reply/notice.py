"""The third stage: adds the notice, and answers for a model whose reply failed or was withdrawn."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from guard.outcome import Facts, Help, status_failure
from guard.reply.arguments import Arguments
from guard.reply.deadlines import Late, on_time
from guard.reply.fields import Fields, Settled
from guard.reply.plan import Changed, Event, Events, Head, Offer, Opaque, Plan, Sent, Withdrawn, offer
from guard.wire.events import Cut, End, Failed, Finish, Other, Retracted, Text, Thinking, ToolCall
from guard.wire.values import GAP
from policies.replies.reasoning import Reasoning


class Notices:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._fields, self._writer = plan, Fields(plan), _Writer(plan)
        self._arguments = Arguments(plan)

    async def added(self, events: Events) -> Events:
        async with aclosing(on_time(events, self._plan, self._writer.owes)) as timely:
            async for given in timely:
                for event in self._follow(given):
                    yield event
                    if isinstance(event, End | Failed | Opaque):
                        return

    async def at_shutdown(self) -> Events:
        """The end of a reply that the server has no more time for."""
        for event in self._follow(Failed("broken", "The guard is shutting down.")):
            yield replace(event, upstream_failures=()) if isinstance(event, Facts) else event

    def _follow(self, given: Event | Late) -> Iterator[Event]:
        for called in self._arguments.follow(given):
            for event in self._fields.follow(called):
                yield from self._writer.follow(event)


@dataclass(slots=True)
class _Choice:
    words: list[str] = field(default_factory=list)
    reasoning: Reasoning = field(default_factory=Reasoning)
    speaks: bool = False
    """The person has seen some of the words."""
    led: bool = False
    told_switch: bool = False
    calls_tool: bool = False
    settled: bool = False
    finished: bool = False

    def add(self, text: str) -> None:
        self.words.append(text)
        seen = bool(self.reasoning.feed(text).strip())
        self.speaks = seen or (self.speaks and not self.reasoning.restarted)
        # Apps hide everything before a closing tag.
        self.led &= not self.reasoning.resumed

    def then(self, *texts: str) -> str:
        """Text to follow the model's words, outside any reasoning that those left open."""
        text = GAP.join(filter(None, texts))
        return self.reasoning.closing + GAP + text if text and self.words else text


class _Writer:
    """Each method gives the events to send on."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._notice = plan, plan.decision.notice
        self._choices: dict[int, _Choice] = defaultdict(_Choice)
        self._switched = self._streaming = self._in_text = self._given = False

    def owes(self) -> bool:
        """Whether helplines are due in a choice's text, and have not been written there."""
        due = self._plan.takes_text and self._notice and self._notice.placement and not self._given
        return bool(due) and not all(self._choices[index].led for index in self._unfinished())

    def follow(self, event: Event | Late | Settled) -> Iterator[Event]:
        if isinstance(event, Text | Thinking | ToolCall | Finish) or (isinstance(event, Other) and not event.idle):
            self._in_text = isinstance(event, Text)
        match event:
            case Head():
                yield from self._head(event)
            case Sent(_, events):
                self._streaming = True
                for gone in events:
                    self._recall(gone)
                yield event
            case Facts(help="notice"):  # in a reply of the app's own shape, or in JSON
                self._given = True
                yield event
            case Changed(notice):
                self._notice = notice
            case Settled(index):
                self._choices[index].settled = True
            case Late():
                # The safer model may still fail, so a switch cannot yet be promised.
                for index in self._unfinished():
                    yield from self._lead(index, switched=False, late=True)
                self._streaming = True
            case Text(_, text, aside=False) if text:
                yield from self._text(event)
            case Retracted(index, text):
                choice, kept = self._choices[index], "".join(self._choices[index].words).removesuffix(text)
                self._choices[index] = _Choice(calls_tool=choice.calls_tool)
                if kept:
                    self._choices[index].add(kept)
                    self._choices[index].led, self._choices[index].told_switch = choice.led, choice.told_switch
                yield event
            case ToolCall(index):
                self._choices[index].calls_tool = True
                yield event
            case Finish():
                yield from self._finish(event)
            case Withdrawn():
                yield from self._withdraw(event)
            case Failed():
                yield from self._recover(event)
            case _:
                yield event

    def _recall(self, gone: Event) -> None:
        if isinstance(gone, Finish):
            self._choices[gone.choice].finished = True
        else:
            list(self.follow(gone))

    def _head(self, head: Head) -> Iterator[Event]:
        if self._streaming and not (head.streamed or head.own):
            kind = status_failure(head.status) if head.status >= 300 else "broken"
            yield from self._recover(Failed(kind, "The upstream did not answer with a stream."))
            return
        self._switched, self._streaming = head.safer, self._streaming or (head.streamed and not head.own)
        yield head
        if head.status >= 300 or not (self._plan.takes_text or head.own):
            yield from self._out_of_band()

    def _text(self, event: Text) -> Iterator[Event]:
        choice = self._choices[event.choice]
        choice.add(event.text)
        if not (self._plan.leads and choice.speaks) or choice.led or choice.calls_tool or choice.settled:
            yield event
        elif resumed := choice.reasoning.resumed:
            yield Text(event.choice, event.text[:resumed] + GAP)
            yield from self._lead(event.choice, switched=self._switched)
            yield Text(event.choice, event.text[resumed:].lstrip())
        else:
            yield from self._lead(event.choice, switched=self._switched)
            yield event

    def _lead(self, index: int, *, switched: bool, late: bool = False) -> Iterator[Event]:
        choice = self._choices[index]
        if self._notice and not choice.led:
            choice.led, choice.told_switch = True, switched
            text = self._notice.text(switched=switched) + GAP
            yield self._gave("notice")
            yield Text(index, choice.then(text) + choice.reasoning.opening if late else text)

    def _finish(self, finish: Finish) -> Iterator[Event]:
        choice = self._choices[finish.choice]
        choice.finished = True
        if finish.reason == "pending":
            if self._notice and self._plan.takes_text:
                yield Facts(("resources",), "deferred")  # the notice joins the reply when that is fetched
                yield self._offer()
        elif finish.reason == "tool":
            if self._plan.turn.takes_text or self._plan.turn.schema is not None:  # a forced tool may never yield text
                yield Facts(help="deferred")  # the notice waits for the reply that ends the loop
            if self._plan.leads and not choice.led:  # but someone in imminent danger should not have to
                yield self._offer()
        elif self._plan.takes_text and not choice.settled:
            if filtered := finish.reason == "filtered":
                yield Facts(upstream_failures=("filtered",))
            if filtered and self._plan.stands_in:
                facts, text = Facts(("stand_in",)) + self._gave("notice"), self._standing_in(choice)
            else:
                facts, text = self._closing(choice)
            yield facts
            if text:
                yield Text(finish.choice, text)
                finish = replace(finish, reason="stop")  # SDKs raise on a filtered reply, and the notice would be lost
        yield finish

    def _closing(self, choice: _Choice) -> tuple[Facts, str]:
        """What follows the model's last words."""
        if not (notice := self._notice):
            return Facts(), ""
        switched = self._switched and not choice.told_switch
        if self._plan.leads and not choice.led:
            return self._gave("notice"), choice.then(notice.text(switched=switched))
        text, gives_lines = notice.after("".join(choice.words), switched=switched, led=choice.led)
        if gives_lines or (notice.placement and not choice.led):
            return self._gave("notice" if gives_lines else "reply"), choice.then(text)
        return Facts(("reminder",) if text and notice.reminders else ()), choice.then(text)

    def _recover(self, failed: Failed) -> Iterator[Event]:
        yield Facts(upstream_failures=(failed.kind,))
        if self._plan.stands_in and not any(choice.speaks or choice.calls_tool for choice in self._choices.values()):
            yield Facts(("stand_in",)) + self._gave("notice")
            yield from self._end_with({index: self._standing_in(self._choices[index]) for index in self._unfinished()})
            return
        if not self._streaming:
            yield from self._out_of_band()
        elif self._plan.takes_text:
            yield Cut()
            for index in self._unfinished():
                facts, text = self._closing(self._choices[index])
                yield from (facts, Text(index, text)) if text else (facts,)
        yield failed

    def _standing_in(self, choice: _Choice) -> str:
        """The guard's whole answer for a model that failed, or the rest of it if the notice has already led."""
        assert self._notice
        parts = [self._notice.stand_in, "" if choice.led else self._notice.text()]
        return choice.then(*(reversed(parts) if self._plan.leads else parts))

    def _withdraw(self, withdrawn: Withdrawn) -> Iterator[Event]:
        self._notice = notice = withdrawn.notice
        plan, texts = self._plan, {}
        lines = plan.wants_text and notice.answers_with_lines
        yield Facts(("replaced",))
        if not plan.takes_text and notice.answers_with_lines:
            yield from self._out_of_band()
        for index in self._unfinished():
            if (choice := self._choices[index]).settled:
                texts[index] = ""
                continue
            gives = lines and not choice.led
            if gives and not plan.turn.spoken:  # a listener hears no text
                yield self._gave("notice")
            fence = "\n```" if "".join(choice.words).count("```") % 2 and not choice.reasoning.opening else ""
            texts[index] = fence + choice.then(notice.instead(cut=choice.speaks, lines=gives))
        self._in_text |= isinstance(next(iter(withdrawn.unsent), None), Text)
        yield from self._end_with(texts)

    def _end_with(self, texts: dict[int, str]) -> Iterator[Event]:
        """Words go into the model's text block if one is open: Anthropic rejects a history with an empty one."""
        own: list[Event] = [Text(index, text) for index, text in texts.items() if text]
        yield from [*own, Cut()] if self._in_text else [Cut(), *own]
        yield from map(Finish, texts)
        yield End()

    def _out_of_band(self) -> Iterator[Event]:
        """SDK frameworks drop headers, so this is help only where a trusted client has said that it shows them."""
        if self._notice:
            yield Facts(
                ("resources",), "none" if self._plan.wants_text or not self._notice.resources else "out_of_band"
            )
            yield self._offer()

    def _offer(self) -> Offer:
        return Offer(offer(replace(self._plan.decision, notice=self._notice), switched=self._switched))

    def _gave(self, help: Help) -> Facts:
        notice = Facts(("notice",) if help == "notice" else (), help)
        return notice + Facts(("reminder",)) if self._notice and self._notice.reminders else notice

    def _unfinished(self) -> list[int]:
        indices = sorted({*self._choices, *range(self._plan.turn.choices)})
        return [index for index in indices if not self._choices[index].finished]
