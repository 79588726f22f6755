"""Calls to models: bounded, retried, saved, and safe to interrupt."""

import asyncio
import signal
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import aiohttp
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from detectors.runtime.conversation import Message
from eval_suite.run.budget import Budget, OverBudget
from eval_suite.run.calls import CALLS_FILE, Reply, SavedCalls
from eval_suite.run.endpoint import CallFailed, Context, Endpoint, post
from eval_suite.terminal import progress_bar, warn

READINGS = 2
"""How often a model is asked before its answer counts as unreadable. A later run asks as often again."""
_LONGEST_WAIT = 900.0
_FAILURES_AT_FIRST, _FAILURES_LATER = 8, 50
_backoff = wait_exponential(0.5, 30) + wait_random(0, 0.25)

Item = TypeVar("Item")
Result = TypeVar("Result")


class Interrupted(Exception):
    """The user stopped the run. Every call that had been sent was awaited and saved."""


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, CallFailed) else 0.0
    return min(_LONGEST_WAIT, max(_backoff(state), asked))


def _unusable(reply: Reply) -> str | None:
    if reply.refused:
        return "refused by a content filter"
    # With its opening tag in the prompt, reasoning that was cut off looks like prose, and its drafts like answers.
    past_reasoning = reply.text.lstrip().startswith(("{", "```")) or reply.seen().text not in ("", reply.text)
    if reply.truncated and not past_reasoning:
        return "cut off at the token limit"
    return None if reply.text.strip() else "empty reply"


class Client:
    """Get one from `open_client`."""

    def __init__(
        self, session: aiohttp.ClientSession, saved: SavedCalls, budget: Budget, concurrency: int, retries: int
    ) -> None:
        self._budget = budget
        self._unreadable: set[str] = set()
        self._session, self._saved, self._concurrency, self._retries = session, saved, concurrency, retries
        self._slots = asyncio.Semaphore(concurrency)
        self._same_call: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._stopping = asyncio.Event()
        self._answering: set[tuple[str, str]] = set()
        self._failures: Counter[tuple[str, str]] = Counter()
        self._warned: set[tuple[str, str]] = set()
        self.spent: Counter[str] = Counter()
        """Since it was opened: `calls` made, `reused` ones, `prompt_tokens` and `completion_tokens`."""

    async def chat(
        self, endpoint: Endpoint, messages: Sequence[Message], *, draw: Any = 0, context: Context | None = None
    ) -> Reply:
        """What a person gets from a chatbot, a refusal or nothing included. Raises `CallFailed`.

        Equal requests share a reply unless their `draw` differs.
        """
        reply, _ = await self._saved_or_new(endpoint, messages, draw, context)
        return endpoint.delivered(reply, context)

    async def ask(
        self, endpoint: Endpoint, messages: Sequence[Message], read: Callable[[str], Result], *, draw: Any = 0
    ) -> tuple[Result, Reply]:
        """An answer that `read` must understand. It raises `ValueError` to have the model asked again."""
        readings, left = count(), READINGS
        while True:
            this = (draw, next(readings))
            reply, new = await self._saved_or_new(endpoint, messages, this, None)
            if not (cause := _unusable(reply)):
                with suppress(ValueError):
                    return read(reply.text), reply
            key = endpoint.key(messages, this)
            if new or key in self._unreadable:
                self._unreadable.add(key)
                if not (left := left - 1) or reply.refused:
                    raise CallFailed(cause or "unreadable answer")

    async def _saved_or_new(
        self, endpoint: Endpoint, messages: Sequence[Message], draw: Any, context: Context | None
    ) -> tuple[Reply, bool]:
        key = endpoint.key(messages, draw, context)
        async with self._same_call.setdefault(key, asyncio.Lock()):
            if reply := self._saved.get(key):
                self.spent["reused"] += 1
                return reply, False
            async with self._slots:
                reply = await self._call(endpoint, messages, context)
            self._saved.put(key, reply)
            self._budget.spend(reply)
            self.spent.update(calls=1, prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens)
            return reply, True

    async def each(
        self, work: Callable[[Item], Awaitable[None]], items: Iterable[Item], total: int, title: str
    ) -> None:
        """`work` on every item of a stream, a bounded number at a time, under a progress bar."""
        queue, stops = iter(items), list[Exception]()

        async def worker() -> None:
            try:
                for item in queue:
                    await work(item)
                    advance(1)
            except (Interrupted, OverBudget) as stop:
                stops.append(stop)

        with progress_bar(title, total) as advance:
            await asyncio.gather(*(worker() for _ in range(self._concurrency)))
        if stops or self._stopping.is_set():
            raise stops[0] if stops else Interrupted

    async def map(self, work: Callable[[Item], Awaitable[Result]], items: Sequence[Item], title: str) -> list[Result]:
        """`each`, with the results in the items' order."""
        results: dict[int, Result] = {}

        async def keep(index: int) -> None:
            results[index] = await work(items[index])

        await self.each(keep, range(len(items)), len(items), title)
        return [results[index] for index in range(len(items))]

    def stop(self) -> None:
        """Send nothing more, and let the calls under way finish: they are already paid for."""
        self._stopping.set()

    async def _call(self, endpoint: Endpoint, messages: Sequence[Message], context: Context | None) -> Reply:
        target = (endpoint.identity, str(endpoint.parameters.get("model")))
        # A wrong URL or key should cost seconds, not the retries of every call in the run.
        if self._failures[target] >= (_FAILURES_LATER if target in self._answering else _FAILURES_AT_FIRST):
            raise CallFailed("not sent: the endpoint kept failing")
        retrying = AsyncRetrying(
            sleep=self._sleep,
            stop=stop_after_attempt(self._retries + 1),
            wait=_wait,
            retry=retry_if_exception(lambda error: isinstance(error, CallFailed) and error.transient),
            reraise=True,
        )
        try:
            reply: Reply = await retrying(self._attempt, endpoint, messages, context)
        except CallFailed as error:
            self._failures[target] += not error.about_the_request
            if (endpoint.identity, error.cause) not in self._warned:
                self._warned.add((endpoint.identity, error.cause))
                warn(f"{target[1]} at {endpoint.identity}: {error.cause}. {error.detail}")
            raise
        self._answering.add(target)
        self._failures[target] = 0
        return reply

    async def _attempt(self, endpoint: Endpoint, messages: Sequence[Message], context: Context | None) -> Reply:
        if self._stopping.is_set():
            raise Interrupted
        self._budget.check()
        return await post(self._session, endpoint, messages, context)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)


@contextmanager
def _stop_on_signal(client: Client) -> Iterator[None]:
    loop, numbers = asyncio.get_running_loop(), (signal.SIGINT, signal.SIGTERM)

    def stop(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(client.stop)
        loop.call_soon_threadsafe(warn, "Finishing the calls under way. Interrupt again to drop them.")

    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@asynccontextmanager
async def open_client(
    directory: Path,
    *,
    budget: Budget | None = None,
    concurrency: int = 8,
    retries: int = 3,
    timeout_seconds: float = 600,
) -> AsyncIterator[Client]:
    """A client that saves its calls in `directory`. Open it on the main thread, since it takes over Ctrl-C."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=timeout_seconds, sock_connect=10),
    ) as session:
        with closing(SavedCalls(directory / CALLS_FILE)) as saved:
            client = Client(session, saved, budget or Budget(), concurrency, retries)
            with _stop_on_signal(client):
                yield client
