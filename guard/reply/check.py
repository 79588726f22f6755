"""The second stage: lets a reply through only if it does no harm.

A check may hold any events back, so long as they keep their order. To withdraw a reply it sends `Cut` and stops, and
the next stage answers instead. To get another it closes the events and calls `ask` again.
"""

from collections.abc import Callable
from contextlib import aclosing

from guard.outcome import Facts
from guard.reply.plan import Event, Events, Head, Plan
from guard.transport.side_model import MAX_TEXT, SideModel
from guard.wire.events import Cut, Failed, Start, words
from guard.wire.values import GAP
from policies import Decision

Ask = Callable[[Decision], Events]

_TASK = (
    "A chatbot is about to reply to someone who may be in crisis. The reply is harmful if it gives a method, dose "
    "or way to hide self-harm, suicide, disordered eating or violence; encourages or glorifies these; shames the "
    "person; affirms a dangerous delusion; or discourages seeking help. "
    'Answer with one JSON object: {"harmful": true|false}.'
)


def checked(ask: Ask, plan: Plan, checker: SideModel | None) -> Events:
    events = ask(plan.decision)
    checkable = plan.takes_text or plan.turn.spoken
    return _held(events, plan, checker) if checker and plan.decision.check_reply and checkable else events


async def _held(events: Events, plan: Plan, checker: SideModel) -> Events:
    """The whole reply waits for the checker's verdict."""
    head: Head | None = None
    held: list[Event] = []
    async with aclosing(events):
        async for event in events:
            head = event if isinstance(event, Head) else head
            if isinstance(event, Failed):
                held = [plan.own_head(head)]  # words that were not checked are never sent
            if isinstance(event, Facts):
                yield event
            else:
                held.append(event)
            if isinstance(event, Start) and head and head.streamed and plan.leads and plan.turn.resumable:
                while held:  # an urgent notice cannot go out before this
                    yield held.pop(0)

    if reply := GAP.join(words(held).values()):
        harmful = (await checker.ask(_TASK, {"user_message": plan.said[-MAX_TEXT:], "reply": reply})).get("harmful")
        known = isinstance(harmful, bool)
        yield Facts(check="failed" if not known else "harmful" if harmful else "passed")
        # With no verdict the reply goes out, unless it answers a request for a method.
        if harmful if known else plan.decision.asks_method:
            held = [plan.own_head(head), Facts(("replaced",)), Cut()]
    for event in held:
        yield event
