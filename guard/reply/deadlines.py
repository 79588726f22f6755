"""Keeps a slow model or checker from holding back a notice that has to lead."""

import asyncio
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from detectors import Acuity
from guard.reply.plan import Event, Events, Plan
from guard.wire.events import Failed, Finish, Start, Text


@dataclass(frozen=True, slots=True)
class Late:
    """The notice must go out now, and the model's words may follow."""


async def on_time(events: Events, plan: Plan) -> AsyncGenerator[Event | Late, None]:
    """Adds `Late` if a stream has no words in time. A reply that the notice cannot lead ends in `Failed` instead."""
    clock = asyncio.get_running_loop().time
    lead_at = clock() + plan.deadlines.notice_deadline
    give_up_at = clock() + plan.deadlines.imminent_timeout if plan.decision.acuity == Acuity.IMMINENT else math.inf
    owed, can_lead = plan.leads and plan.urgent, plan.turn.streams and not plan.turn.resumable
    async with aclosing(events):
        while owed:
            coming = asyncio.ensure_future(anext(events, None))
            try:
                until = min(lead_at, give_up_at) if can_lead else give_up_at
                # Checked first: a stream of thoughts or comments would otherwise never let the wait run out.
                if clock() < until:
                    await asyncio.wait([coming], timeout=None if until == math.inf else until - clock())
                if not coming.done():
                    if not can_lead:
                        yield Failed("timeout", "The upstream timed out.")
                        return
                    owed = False
                    yield Late()
                if (event := await coming) is None:
                    return
            finally:
                if coming.cancel():
                    await asyncio.wait([coming])
            yield event
            can_lead |= plan.turn.streams and isinstance(event, Start)
            owed &= not (isinstance(event, Finish) or (isinstance(event, Text) and bool(event.text)))
        async for event in events:
            yield event
