"""An ordinary turn skips the stages: the app answers the client directly, under a watch for harm."""

import asyncio
from collections.abc import Awaitable
from contextlib import ExitStack

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.outcome import Facts, Ledger, status_failure
from guard.reply.delivery import verdict_headers
from guard.reply.plan import Caught, Plan
from guard.reply.vetting import Vetting
from guard.reply.watch import Watch, watch
from guard.transport.http import header, inflatable
from guard.transport.upstream import UpstreamBroke
from guard.wire.events import Failed
from guard.wire.values import Headers


async def relay(plan: Plan, ledger: Ledger, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> Caught | None:
    """What it returns is a harmful reply that it has stopped. The client is then still owed the rest of an answer."""
    headers: Headers = []
    watching, broke, last = Watch(send), None, b""
    limit = asyncio.timeout(None)

    async def to_client(message: Message) -> None:
        nonlocal last
        last = message.get("body") or last
        if message["type"] == "http.response.start":
            headers.extend(message["headers"])
            message = {**message, "headers": [*headers, *verdict_headers(plan.decision)]}
        await send(message)

    def stop() -> None:
        if running:
            limit.reschedule(0)

    def from_app(message: Message) -> Awaitable[None]:
        nonlocal watching
        if message["type"] == "http.response.start":
            if message["status"] >= 400:
                ledger.add(Facts(upstream_failures=(status_failure(message["status"]),)))
            message = {**message, "headers": list(message.get("headers", []))}
            watching = watch(plan, message, vetting, ledger, to_client, stop) if vetting else Watch(to_client)
        return watching(message)

    with ExitStack() as checking:
        if vetting := plan.check and checking.enter_context(Vetting(plan.check, plan.prefill)):
            scope = inflatable(scope)
            checking.callback(lambda: ledger.add(vetting.facts))
        running = True
        try:
            async with limit:
                await app(scope, receive, from_app)
        except UpstreamBroke as error:
            broke = error
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            running = False
        await watching.finish()
    if broke and not watching.caught:
        ledger.add(Facts(upstream_failures=("broken",)))
        await _end_broken(plan, headers, last, str(broke), send)
    return watching.caught


async def _end_broken(plan: Plan, headers: Headers, last: bytes, message: str, send: Send) -> None:
    """SDKs take a stream that just stops for a whole reply."""
    api, plain = plan.api, not (header(headers, b"content-encoding") or header(headers, b"content-length"))
    if plain and api.is_stream(plan.turn, header(headers, b"content-type")):
        separator, ending = api.framing(plan.turn).separator, api.encoder(plan.turn).encode(Failed("broken", message))
        ending = separator + ending if last and not last.endswith(separator) else ending
        await send({"type": "http.response.body", "body": ending})
