"""Tells the app which event its turn is."""

from starlette.types import Message, Send

from guard.outcome import Ledger, Outcome


def naming_event(send: Send, outcome: Outcome, ledger: Ledger) -> Send:
    async def named(message: Message) -> None:
        if message["type"] == "http.response.start" and (outcome.decision.acuity or ledger.facts.behaviours):
            message = {**message, "headers": [*message.get("headers", []), (b"x-turnguard-event", outcome.id.encode())]}
        await send(message)

    return named
