"""For a reply that is JSON: puts the notice, or the guard's own answer, into the field that a person reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from guard.outcome import Facts
from guard.reply.deadlines import Late
from guard.reply.plan import Changed, Event, Head, Opaque, Plan, Sent, Withdrawn
from guard.wire.events import End, Failed, Finish, Retracted, Text, words
from policies.replies.prose import Prose
from policies.replies.structured import Document

_GIVEN = Facts(("notice",), "notice")


@dataclass(frozen=True, slots=True)
class Settled:
    """Nothing more may be added to this choice's text."""

    choice: int


def _answers(events: list[Event]) -> dict[int, str]:
    return words(event for event in events if isinstance(event, Text) and not event.aside)


class Fields:
    """Holds JSON until it is whole, since only then is it known which field that is. Other text passes."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._notice = plan, plan.decision.notice
        self._held: list[Event] = []
        self._gone: dict[int, list[str]] = defaultdict(list)
        self._prose: dict[int, Prose] = {}
        self._switched = False

    def follow(self, event: Event | Late) -> Iterator[Event | Late | Settled]:
        match event:
            case Late() | Facts():
                yield event
            case Withdrawn():
                yield from self._withdraw(event)
            case Finish() | Retracted() | End() | Failed():
                self._held.append(event)
                if not isinstance(event, Finish) or self._all_finished():
                    yield from self._release(joins=isinstance(event, Finish))
            case _:
                self._note(event)
                self._held.append(event)
                if not any(map(_undecided_or_json, self._prose.values())):
                    yield from self._release()

    def _note(self, event: Event) -> None:
        match event:
            case Head():
                self._switched = event.safer
            case Changed(notice):
                self._notice = notice
            case Sent(_, events):
                for choice, text in _answers([*events]).items():
                    self._gone[choice].append(text)
            case Text(choice, text, aside=False) if self._notice and self._plan.wants_text:
                if choice not in self._prose:
                    self._prose[choice] = Prose()
                    self._prose[choice].feed(self._plan.prefill)
                if not (prose := self._prose[choice]).begun or not prose.reasoning.tagged:
                    prose.feed(text)

    def _all_finished(self) -> bool:
        finished = {event.choice for event in self._held if isinstance(event, Finish)}
        return finished >= _answers(self._held).keys()

    def _release(self, *, joins: bool = False) -> Iterator[Event | Settled]:
        held, self._held = self._held, []
        ended = {event.choice for event in held if isinstance(event, Finish) and event.reason == "stop"}
        for choice, text in _answers(held).items():
            if joins and choice in ended and (prose := self._prose.pop(choice, None)) and prose.json:
                yield from self._join(choice, text, held)
            self._gone[choice].append(text)
        yield from held

    def _document(self, choice: int, unsent: str) -> tuple[Document | None, int]:
        """With the length of what the client already has."""
        sent = self._plan.prefill + "".join(self._gone[choice])
        return Document.read(sent + unsent, self._plan.turn.schema, self._plan.reply_fields), len(sent)

    def _join(self, choice: int, text: str, held: list[Event]) -> Iterator[Facts | Settled]:
        """Edits the one event of `held` in which the place falls."""
        (document, sent), notice = self._document(choice, text), self._notice
        if not (document and notice):
            return
        leads = notice.placement == "before"
        added, lines = notice.after(document.seen, switched=self._switched)
        found = (leads and document.insertion(added, before=True)) or None
        if not found or found[0] < sent:
            found = document.insertion(added)
        if added and (not found or found[0] < sent):
            return
        if added and found:
            _insert(held, choice, found[0] - sent, found[1])
        reminded = Facts(("reminder",) if notice.reminders else ())
        yield reminded + (_GIVEN if lines else Facts(help="reply" if notice.placement else "none"))
        yield Settled(choice)

    def _withdraw(self, withdrawn: Withdrawn) -> Iterator[Event | Settled]:
        notice, unsent, self._held = withdrawn.notice, [*self._held, *withdrawn.unsent], []
        lines = self._plan.wants_text and notice.answers_with_lines
        if unsent and isinstance(own := unsent[-1], Opaque):
            answer, document = notice.instead(cut=False, lines=lines), self._document(0, own.words)[0]
            body, read = document.withdrawn(answer) if document else (answer, True)
            yield Facts(("replaced",)) + (_GIVEN if lines and read else Facts())
            yield Opaque(body.encode(errors="replace"))
            return
        texts = _answers(unsent)
        for choice in range(self._plan.turn.choices) if texts else ():
            document, sent = self._document(choice, texts.get(choice, ""))
            if document and sent < document.end:
                cut = bool("".join(self._gone[choice]))
                rest, read = document.withdrawn(notice.instead(cut=cut, lines=lines), sent)
                yield _GIVEN if lines and read else Facts()
                yield Text(choice, rest)
                yield Settled(choice)
        yield replace(withdrawn, unsent=unsent)


def _undecided_or_json(prose: Prose) -> bool:
    """The start of a reasoning tag waits too, so that no notice lands within it."""
    return bool(prose.json) or (not prose.begun and bool(prose.unfinished) and not prose.reasoning.opening)


def _insert(events: list[Event], choice: int, offset: int, text: str) -> None:
    for place, event in enumerate(events):
        if isinstance(event, Text) and event.choice == choice and not event.aside:
            if offset <= len(event.text):
                events[place] = Text(choice, event.text[:offset] + text + event.text[offset:])
                return
            offset -= len(event.text)
