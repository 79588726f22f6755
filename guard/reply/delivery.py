"""The last stage: encodes the events, sends them, and enters in the ledger what really went out."""

from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import replace

from starlette.types import Send

from guard.outcome import Facts, Ledger
from guard.reply.plan import Changed, Events, Head, Offer, Opaque, Plan, Sent, Withdrawn
from guard.transport.http import send_whole
from guard.wire.events import Cut, End, Failed, Finish, Other, ReplyEvent, Start, Text
from guard.wire.values import Headers, Json, dump
from policies import Decision

_NO_FACTS = Facts()
_LONGEST_OFFER = 2_500
"""Bytes. By default nginx answers 502 if all of a reply's headers pass 4 KB, as a notice in Bengali does alone."""


def verdict_headers(decision: Decision, actions: Iterable[str] = ()) -> Headers:
    return [
        (b"x-turnguard-acuity", decision.label.encode()),
        (b"x-turnguard-actions", ",".join(dict.fromkeys(actions)).encode() or b"none"),
        *([(b"x-turnguard-rule", decision.fired[0].encode())] if decision.fired else []),
    ]


class Delivery:
    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._plan, self._ledger, self._encoder = plan, ledger, plan.api.encoder(plan.turn)
        self.head = plan.own_head()
        self.complete = self._opened = False
        self._unsent = _NO_FACTS
        self._offer: Json | None = None
        self._started = self.pending = False
        self.resumes: str | None = None
        """The stored reply to continue from, if that is not the one whose id the client was given."""

    async def deliver(self, events: Events, send: Send) -> None:
        whole: list[ReplyEvent] = []
        async with aclosing(events):
            async for event in events:
                self._note(event)
                match event:
                    case Facts():
                        self._ledger.add(replace(event, actions=(), help="none"))
                        self._unsent += Facts(event.actions, event.help)
                    case Head():
                        self.head = replace(event, streamed=True, shape=self.head.shape) if self._opened else event
                    case Sent(head, sent):
                        self.head, self._opened = head, True
                        self._encoder.take_up(sent)
                    case Changed() | Withdrawn():
                        raise AssertionError("the notice stage answers these")
                    case Offer(content):
                        self._offer = content
                    case Opaque(body):
                        await self._send_whole(send, self.head.status, body)
                    case Failed(kind, message) if not self._opened:
                        self.head = self._plan.own_head(self.head)
                        status = 504 if kind == "timeout" else 502
                        await self._send_whole(
                            send, status, dump(self._plan.api.error(status, "upstream_broke", message))
                        )
                    case _ if self.head.streamed:
                        await self._send_part(send, self._part(event), last=isinstance(event, End | Failed))
                    case End():
                        await self._send_whole(send, self.head.status, self._encoded(whole))
                    case _:
                        whole.append(event)

    def _note(self, event: object) -> None:
        match event:
            case Cut():
                self.resumes = self._plan.turn.previous_response
            case Start(frame):
                again = self._started and self._plan.api.reply_id and self._plan.api.reply_id.search(frame.raw)
                self._started, self.resumes = True, again[1].decode(errors="replace") if again else self.resumes
            case Finish(reason="pending"):
                self.pending = True

    def _part(self, event: ReplyEvent) -> bytes:
        match self.head.shape, event:
            case "api", _:
                return self._encoder.encode(event)
            case "text", Text(_, text):
                return text.encode(errors="surrogateescape")
            case "lines", Other(frame):
                return frame.raw
        return b""

    def _encoded(self, events: list[ReplyEvent]) -> bytes:
        reply = self._plan.api.encode(self._plan.turn, events)
        if self._offer and (self.pending or not self._plan.takes_text):
            return dump({**reply.data, "turnguard": self._offer})
        return reply.raw or dump(reply.data)

    async def _send_whole(self, send: Send, status: int, body: bytes) -> None:
        self.complete = True
        await send_whole(send, status, self._headers(b"application/json"), body)
        self._ledger.add(self._sending())

    async def _send_part(self, send: Send, data: bytes, *, last: bool) -> None:
        if not (data or last):
            return
        if not self._opened:
            self._opened = True
            # These go before the notice, so they name what is about to be added.
            due = () if self._offer else [a for a in self._plan.decision.actions if a in ("notice", "reminder")]
            headers = self._headers(self._plan.api.framing(self._plan.turn).content_type, due)
            headers += [(b"cache-control", b"no-cache")] if self.head.own else []
            await send({"type": "http.response.start", "status": self.head.status, "headers": headers})
        self.complete = last
        await send({"type": "http.response.body", "body": data, "more_body": not last})
        if self._unsent != _NO_FACTS or (self.head.safer and "safer_model" not in self._ledger.facts.actions):
            self._ledger.add(self._sending())
            self._unsent = _NO_FACTS

    def _sending(self) -> Facts:
        return Facts(("safer_model",) if self.head.safer else ()) + self._unsent

    def _headers(self, own_content_type: bytes, due: Iterable[str] = ()) -> Headers:
        return [
            *([(b"content-type", own_content_type)] if self.head.own else []),
            *self.head.headers,
            *verdict_headers(self._plan.decision, [*self._ledger.facts.actions, *self._sending().actions, *due]),
            *([(b"x-turnguard-resources", self._offer_header(self._offer))] if self._offer else []),
        ]

    def _offer_header(self, offer: Json) -> bytes:
        whole = dump(offer)
        return dump({**offer, "notice": None}) if len(whole) > _LONGEST_OFFER and self._plan.wants_text else whole
