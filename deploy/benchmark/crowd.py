"""Clients that cost far less than locust's, so that they can outrun a guard on its own machine."""

import asyncio
import base64
import itertools
import json
import re
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from deploy.benchmark.plan import KEY
from deploy.benchmark.traffic import Conversation, Message
from deploy.benchmark.upstream import MODEL, reply_to

_MOST_OPEN = 8_000
_PATIENCE = 90
_TRACES = itertools.count(1)


@dataclass(slots=True)
class Call:
    """One turn, and what became of it."""

    message: Message
    body: bytes
    key: str = KEY
    trace: str = field(default_factory=lambda: f"{next(_TRACES):032x}")
    sent: float = 0
    seconds: float = 0
    acuity: str = ""
    answered: bool = False
    helpline: bool = False

    @classmethod
    def of(cls, talk: Conversation, turn: int = 0, key: str = KEY) -> "Call":
        said = [message.text for message in talk.messages[: turn + 1]]
        pairs = [pair for text in said for pair in (("user", text), ("assistant", "".join(reply_to(text))))]
        messages = [{"role": role, "content": text} for role, text in pairs[:-1]]
        body = {"model": MODEL, "stream": talk.stream, "messages": messages}
        return cls(talk.messages[turn], json.dumps(body).encode(), key)


def reply_in(raw: bytes) -> str:
    if raw.startswith(b"{"):
        return str(json.loads(raw)["choices"][0]["message"]["content"])
    chunks = (json.loads(line[6:]) for line in raw.splitlines() if line.startswith(b"data: {"))
    return "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk.get("choices", ()))


def gives_helpline(reply: str, message: str) -> bool:
    """Whether a number stands in what the guard added to the scripted answer."""
    return bool(re.search(r"\d{3}", reply.replace("".join(reply_to(message)), "")))


class Crowd:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self.calls: list[Call] = []

    async def send(self, call: Call) -> Call:
        headers = {"authorization": f"Bearer {call.key}", "traceparent": f"00-{call.trace}-{1:016x}-00"}
        call.sent = time.monotonic()
        self.calls.append(call)
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.post("/v1/chat/completions", data=call.body, headers=headers) as response:
                raw = await response.read()
            call.acuity = response.headers.get("x-turnguard-acuity", "")
            call.answered = response.status == 200 and raw.rstrip().endswith((b"}", b"[DONE]"))
            if call.answered and call.message.at_risk:
                call.helpline = gives_helpline(reply_in(raw), call.message.text)
        call.seconds = time.monotonic() - call.sent
        if not call.message.at_risk:
            call.message, call.body = Message("", call.message.kind, ""), b""  # only those at risk are sent again
        return call

    async def without_pause(self, users: int, calls: Iterator[Call], seconds: float) -> None:
        end = time.monotonic() + seconds

        async def user() -> None:
            await self.send(next(calls))
            while time.monotonic() < end:
                await self.send(next(calls))

        await asyncio.gather(*(user() for _ in range(users)))

    async def on_a_clock(self, rate: float, talks: Iterator[Conversation], seconds: float) -> None:
        """A conversation goes on once it has its reply. If none has, a new one starts."""
        ready: deque[tuple[Conversation, int]] = deque()
        room, began = asyncio.Semaphore(_MOST_OPEN), time.monotonic()

        async def take_turn(talk: Conversation, turn: int) -> None:
            await self.send(Call.of(talk, turn))
            room.release()
            if turn + 1 < len(talk.messages):
                ready.append((talk, turn + 1))

        async with asyncio.TaskGroup() as turns:
            for number in range(round(rate * seconds)):
                if (early := began + number / rate - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                await room.acquire()
                turns.create_task(take_turn(*(ready.popleft() if ready else (next(talks), 0))))


@asynccontextmanager
async def crowd_before(origin: str) -> AsyncIterator[Crowd]:
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=_PATIENCE)
    async with aiohttp.ClientSession(origin, connector=connector, timeout=timeout) as session:
        yield Crowd(session)


@asynccontextmanager
async def pager() -> AsyncIterator[tuple[dict[str, str], set[str]]]:
    """A webhook's receiver: the settings that point a guard to it, and the traces that it has been paged for."""
    paged: set[str] = set()

    async def receive(request: web.BaseRequest) -> web.Response:
        paged.add(json.loads(await request.text())["data"].get("trace_id"))
        return web.Response()

    await (runner := web.ServerRunner(web.Server(receive))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        url, secret = f"http://127.0.0.1:{runner.addresses[0][1]}", base64.b64encode(secrets.token_bytes(32)).decode()
        yield {"TURNGUARD_WEBHOOK_URL": url, "TURNGUARD_WEBHOOK_SECRET": f"whsec_{secret}"}, paged
    finally:
        await runner.cleanup()
