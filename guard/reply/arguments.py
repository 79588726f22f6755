"""For an app that speaks through a tool: puts the notice into the argument that the operator has named."""

from collections.abc import Iterator

from guard.outcome import Facts
from guard.reply.deadlines import Late
from guard.reply.plan import Changed, Event, Head, Plan, Withdrawn
from guard.wire.arguments import edit_arguments
from guard.wire.events import End, Failed, ReplyEvent, Start, ToolCall
from policies.replies.structured import Document


class Arguments:
    """Holds a reply from its first call to its end, if a notice is due and the policy names any tool's field."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._notice, self._head = plan, plan.decision.notice, plan.own_head()
        self._fields = [name.split(".", 1) for name in plan.reply_fields if "." in name and plan.wants_text]
        self._held: list[ReplyEvent] = []

    def follow(self, event: Event | Late) -> Iterator[Event | Late]:
        if isinstance(event, Head):
            self._head = event
        elif isinstance(event, Changed):
            self._notice = event.notice
        elif isinstance(event, Withdrawn):
            self._held = []
        if not (isinstance(event, ReplyEvent) and (self._held or self._begins(event))):
            yield event
            return
        self._held.append(event)
        if isinstance(event, End | Failed):
            held, self._held = self._held, []
            if edited := edit_arguments(held, self._joined):
                yield Facts(("notice",), "notice")
            yield from edited or held

    def _begins(self, event: ReplyEvent) -> bool:
        due = self._fields and self._notice and self._notice.placement
        return bool(due) and isinstance(event, ToolCall if self._head.streamed else Start)

    def _joined(self, tool: str, arguments: str) -> str | None:
        named = [field for name, field in self._fields if name == tool]
        if not (self._notice and named and (document := Document.read(arguments, named=named, guesses=False))):
            return None
        return document.joined(self._notice.text(switched=self._head.safer), before=self._notice.placement == "before")
