"""Keeps a slow model, a slow check or a shutdown from costing a person their notice."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from detectors import Acuity
from guard.reply.plan import Event, Events, Head, Plan
from guard.wire.events import Failed, Start


@dataclass(frozen=True, slots=True)
class Late:
    """The notice must go out now, and the model's words may follow."""


async def on_time(events: Events, plan: Plan, owed: Callable[[], bool]) -> AsyncGenerator[Event | Late, None]:
    """Adds `Late` if a stream's notice is still `owed` at its deadline.

    A notice that leads has one from the start, and any other gets one when the server begins to stop: a platform may
    kill it long before `shutdown_grace` is up. A reply that an imminent notice cannot lead ends in `Failed` instead.
    """
    clock, deadlines, leads = asyncio.get_running_loop().time, plan.deadlines, plan.leads and plan.urgent
    lead_at = clock() + deadlines.notice_deadline if leads else math.inf
    give_up_at = clock() + deadlines.imminent_timeout if leads and plan.decision.acuity == Acuity.IMMINENT else math.inf
    can_lead, stopping = plan.turn.streams and not plan.turn.resumable, plan.stopping
    timed = leads or bool(stopping and plan.turn.streams)
    async with aclosing(events):
        while timed and owed():
            coming = asyncio.ensure_future(anext(events, None))
            try:
                while timed and not coming.done():
                    if stopping and stopping.done():
                        lead_at, stopping = min(lead_at, clock() + deadlines.notice_deadline), None
                    # Checked first: a stream of thoughts or comments would otherwise never let the wait run out.
                    if (left := (min(lead_at, give_up_at) if can_lead else give_up_at) - clock()) > 0:
                        waited: list[asyncio.Future[Any]] = [coming, stopping] if stopping else [coming]
                        timeout = None if left == math.inf else left
                        await asyncio.wait(waited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                    elif can_lead:
                        timed = False
                        yield Late()
                    else:
                        yield Failed("timeout", "The upstream timed out.")
                        return
                if (event := await coming) is None:
                    return
            finally:
                if coming.cancel():
                    await asyncio.wait([coming])
            yield event
            can_lead |= plan.turn.streams and isinstance(event, Start)
            timed &= not (isinstance(event, Head) and not (event.streamed or event.own))  # the rest follows at once
        async for event in events:
            yield event
