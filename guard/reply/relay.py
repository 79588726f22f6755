"""An ordinary turn skips the stages: the app answers the client directly, and only the verdict's headers are added."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.outcome import Facts, Ledger, status_failure
from guard.reply.delivery import verdict_headers
from guard.reply.plan import Plan
from guard.transport.http import header
from guard.transport.upstream import UpstreamBroke
from guard.wire.events import Failed


async def relay(plan: Plan, ledger: Ledger, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    headers, last = [], b""

    async def with_verdict(message: Message) -> None:
        nonlocal last
        last = message.get("body") or last
        if message["type"] == "http.response.start":
            headers.extend(message.get("headers", []))
            if message["status"] >= 400:
                ledger.add(Facts(upstream_failures=(status_failure(message["status"]),)))
            message = {**message, "headers": [*headers, *verdict_headers(plan.decision)]}
        await send(message)

    try:
        await app(scope, receive, with_verdict)
    except UpstreamBroke as error:
        ledger.add(Facts(upstream_failures=("broken",)))
        api, plain = plan.api, not (header(headers, b"content-encoding") or header(headers, b"content-length"))
        if plain and api.is_stream(plan.turn, header(headers, b"content-type")):
            # SDKs take a stream that just stops for a whole reply.
            separator = api.framing(plan.turn).separator
            ending = api.encoder(plan.turn).encode(Failed("broken", str(error)))
            ending = separator + ending if last and not last.endswith(separator) else ending
            await send({"type": "http.response.body", "body": ending})
