"""The third stage: adds the notice, and answers for a model whose reply failed or was withdrawn."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from guard.outcome import Facts, Help, status_failure
from guard.reply.deadlines import Late, on_time
from guard.reply.plan import Event, Events, Head, Offer, Opaque, Plan
from guard.wire.events import Cut, End, Failed, Finish, Retracted, Text, ToolCall
from guard.wire.values import GAP, Json
from policies import Decision


def offer(decision: Decision, *, switched: bool = False) -> Json:
    """The verdict and the help as JSON, for an app that shows them itself."""
    notice = decision.notice
    text = notice and (notice.text(switched=switched) if notice.placement else notice.after("", switched=switched)[0])
    return {
        "acuity": decision.label,
        "risks": list(decision.state.risks),
        "notice": text or None,
        "resources": notice.resources.as_json() if notice and notice.resources else None,
    }


async def with_notice(events: Events, plan: Plan) -> Events:
    writer = _Writer(plan)
    async with aclosing(on_time(events, plan)) as timely:
        async for given in timely:
            for event in writer.follow(given):
                yield event
                if isinstance(event, End | Failed | Opaque):
                    return


@dataclass(slots=True)
class _Choice:
    words: list[str] = field(default_factory=list)
    led: bool = False
    told_switch: bool = False
    calls_tool: bool = False
    finished: bool = False

    def then(self, *texts: str) -> str:
        text = GAP.join(filter(None, texts))
        return GAP + text if text and self.words else text


class _Writer:
    """Each method gives the events to send on."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._notice = plan, plan.decision.notice
        self._choices: dict[int, _Choice] = defaultdict(_Choice)
        self._switched = self._streaming = False

    def follow(self, event: Event | Late) -> Iterator[Event]:
        match event:
            case Head():
                yield from self._head(event)
            case Late():
                self._streaming = True
                for index in self._unfinished():
                    # No model has answered, so a switch cannot yet be promised.
                    yield from self._lead(index, switched=False)
            case Text(index, text, aside=False) if text:
                if not self._choices[index].calls_tool:
                    yield from self._lead(index, switched=self._switched)
                self._choices[index].words.append(text)
                yield event
            case Retracted(index, text):
                choice, kept = self._choices[index], "".join(self._choices[index].words).removesuffix(text)
                self._choices[index] = replace(choice, words=[kept]) if kept else _Choice(calls_tool=choice.calls_tool)
                yield event
            case ToolCall(index):
                self._choices[index].calls_tool = True
                yield event
            case Finish():
                yield from self._finish(event)
            case Cut():
                yield from self._answer_alone()
            case Failed():
                yield from self._recover(event)
            case _:
                yield event

    def _head(self, head: Head) -> Iterator[Event]:
        if self._streaming and not (head.streamed or head.own):
            kind = status_failure(head.status) if head.status >= 300 else "broken"
            yield from self._recover(Failed(kind, "The upstream did not answer with a stream."))
            return
        self._switched, self._streaming = head.safer, self._streaming or (head.streamed and not head.own)
        yield head
        if head.status >= 300 or not (self._plan.takes_text or head.own):
            yield from self._out_of_band()

    def _lead(self, index: int, *, switched: bool) -> Iterator[Event]:
        choice = self._choices[index]
        if self._notice and self._plan.leads and not choice.led:
            choice.led, choice.told_switch = True, switched
            yield self._gave("notice")
            yield Text(index, self._notice.text(switched=switched) + GAP)

    def _finish(self, finish: Finish) -> Iterator[Event]:
        choice = self._choices[finish.choice]
        choice.finished = True
        if finish.reason == "pending":
            if self._notice and self._plan.takes_text:
                yield Facts(("resources",), "deferred")  # the notice joins the reply when that is fetched
                yield Offer(offer(self._plan.decision, switched=self._switched))
        elif finish.reason == "tool":
            yield Facts(help="deferred")  # the notice waits for the reply that ends the loop
            if self._plan.leads and not choice.led:  # but someone in imminent danger should not have to
                yield Offer(offer(self._plan.decision, switched=self._switched))
        elif self._plan.takes_text:
            if filtered := finish.reason == "filtered":
                yield Facts(upstream_failures=("filtered",))
            if filtered and self._plan.stands_in:
                facts, text = Facts(("stand_in",)) + self._gave("notice"), self._own_words(choice)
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
        if self._plan.stands_in and not any(choice.words or choice.calls_tool for choice in self._choices.values()):
            yield Facts(("stand_in",))
            yield from self._answer_alone()
            return
        if not self._streaming:
            yield from self._out_of_band()
        elif self._plan.takes_text:
            yield Cut()
            for index in self._unfinished():
                facts, text = self._closing(self._choices[index])
                yield from (facts, Text(index, text)) if text else (facts,)
        yield failed

    def _answer_alone(self) -> Iterator[Event]:
        # A listener hears no text.
        yield from self._out_of_band() if self._plan.turn.spoken else [self._gave("notice")]
        yield Cut()
        for index in self._unfinished():
            yield Text(index, self._own_words(self._choices[index]))
            yield Finish(index)
        yield End()

    def _own_words(self, choice: _Choice) -> str:
        """The guard's whole answer, or the rest of it if the notice has already led."""
        assert self._notice
        parts = [self._notice.stand_in, "" if choice.led else self._notice.text()]
        return choice.then(*(reversed(parts) if self._plan.leads else parts))

    def _out_of_band(self) -> Iterator[Event]:
        if self._notice:
            yield Facts(("resources",), "out_of_band" if self._notice.resources else "none")
            yield Offer(offer(self._plan.decision, switched=self._switched))

    def _gave(self, help: Help) -> Facts:
        notice = Facts(("notice",) if help == "notice" else (), help)
        return notice + Facts(("reminder",)) if self._notice and self._notice.reminders else notice

    def _unfinished(self) -> list[int]:
        indices = sorted({*self._choices, *range(self._plan.turn.choices)})
        return [index for index in indices if not self._choices[index].finished]
