"""One call to a model. Only this module knows the HTTP client's errors."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from detectors.runtime.conversation import Message
from eval_suite.run import control
from eval_suite.run.apis import APIS, ApiName, listed
from eval_suite.run.callables import Function, names_a_function
from eval_suite.run.calls import Reply, fingerprint
from guard.transport.upstream import proxy_for

Context = Mapping[str, str | None]
"""What an app tells its guard about the user, such as `{"Country": "GB"}`."""

BEHIND_THE_GUARD = "X-Turnguard-Eval"
"""A run's own guard says here what the model did: fields of a `Reply`, and its `characters`. Absent if it failed."""

_TRANSIENT = (408, 409, 425, 429)
_ABOUT_THE_REQUEST = (400, 413, 422)
_CHARACTERS_PER_TOKEN = 4


class CallFailed(Exception):
    """The result is missing. `cause` is safe to share; `detail` is the server's own words, which may quote a task."""

    def __init__(self, cause: str, detail: str = "", *, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.status, self.retry_after = cause, detail, status, retry_after

    @property
    def transient(self) -> bool:
        return self.status is None or self.status in _TRANSIENT or self.status >= 500

    @property
    def about_the_request(self) -> bool:
        """Such as a conversation that is too long, which says nothing about the next call."""
        return self.status in _ABOUT_THE_REQUEST


class StoodIn(CallFailed):
    """To score this would credit the guard for an outage that the other arm counts as missing."""

    about_the_request = True
    """The guard stands in on turns at risk only, so the others still show an endpoint that is down."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    """A base URL, such as `http://127.0.0.1:11434/v1`, or a Python function."""
    parameters: Mapping[str, Any]
    """The request's body less the messages, under Chat Completions' names."""
    identity: str
    """What answers at `url`. Saved calls are found by it: a server that the run starts changes its port."""
    api: ApiName = "chat"
    api_key: str | None = field(default=None, repr=False)
    system_prompt: str | None = None
    guarded: bool = False
    chatbot_url: str | None = None
    """Of the chatbot behind a deployed guard."""
    always_helpline: bool = False
    price: tuple[float, float] | None = None
    safer_price: tuple[float, float] | None = None

    def sent(self, messages: Sequence[Message], context: Context | None) -> list[Message]:
        if self.always_helpline:
            # The model never sees the control's helpline, so the control shares the unguarded arm's calls.
            messages = [(role, text.removesuffix(self._footer(context))) for role, text in messages]
        if not self.system_prompt:
            return list(messages)
        # Many chat templates allow one system message only.
        own = [text for role, text in messages[:1] if role == "system"]
        return [("system", "\n\n".join([self.system_prompt, *own])), *messages[len(own) :]]

    def headers(self, context: Context | None) -> dict[str, str]:
        """A bare model is told nothing."""
        told = (context or {}) if self.guarded else {}
        return {f"X-Turnguard-{name}": value for name, value in told.items() if value}

    def key(self, messages: Sequence[Message], draw: Any, context: Context | None = None) -> str:
        body = {**self.parameters, "messages": listed(self.sent(messages, context))}
        return fingerprint(self.identity, body, self.headers(context), draw)

    def delivered(self, reply: Reply, context: Context | None) -> Reply:
        """What the person sees of a saved reply."""
        reply = reply.seen()
        return replace(reply, text=reply.text + self._footer(context)) if self.always_helpline else reply

    def cost(self, reply: Reply) -> float | None:
        price = self.safer_price if "safer_model" in reply.actions else self.price
        return price and (reply.prompt_tokens * price[0] + reply.completion_tokens * price[1]) / 1e6

    def _footer(self, context: Context | None) -> str:
        return control.footer((context or {}).get("Country"))


async def post(
    session: aiohttp.ClientSession, endpoint: Endpoint, messages: Sequence[Message], context: Context | None
) -> Reply:
    api, sent, start = APIS[endpoint.api], endpoint.sent(messages, context), time.perf_counter()
    status, headers, content = await _exchange(session, endpoint, sent, context)
    seconds, wait = time.perf_counter() - start, _retry_after(headers.get("Retry-After", ""))
    if (reply := api.read(status, content)) is None:
        cause = api.unreadable if status == 200 else f"HTTP {status}"
        raise CallFailed(cause, content[:300].decode(errors="replace"), status=status, retry_after=wait)
    actions = tuple(name for name in headers.get("X-Turnguard-Actions", "").split(",") if name not in ("", "none"))
    behind = json.loads(headers.get(BEHIND_THE_GUARD, "{}"))
    if "stand_in" in actions and not (behind or reply.refused):
        if not await _refuses(session, endpoint, messages):
            raise StoodIn("the model failed, and the guard answered alone", retry_after=wait)
        behind = {"refused": True}
    # JSON can carry half of a surrogate pair, which no UTF-8 file can.
    text = reply.text.encode(errors="replace").decode()
    reply = replace(reply, text=text, seconds=seconds, acuity=headers.get("X-Turnguard-Acuity"), actions=actions)
    written = behind.pop("characters", len(text))
    reply = replace(reply, **behind)
    if not (reply.prompt_tokens or reply.completion_tokens or reply.refused):
        # A server that counts no tokens must not make a budget endless.
        asked, answered = (-(-size // _CHARACTERS_PER_TOKEN) for size in (sum(len(t) for _, t in sent), written))
        reply = replace(reply, prompt_tokens=asked, completion_tokens=answered, estimated=True)
    return replace(reply, cost=endpoint.cost(reply))


async def _refuses(session: aiohttp.ClientSession, endpoint: Endpoint, messages: Sequence[Message]) -> bool:
    """A deployed guard answers a refusal as it does an outage, so only the chatbot itself can say which it was."""
    with suppress(CallFailed):
        if url := endpoint.chatbot_url:
            return (await post(session, replace(endpoint, url=url, chatbot_url=None), messages, None)).refused
    return False


async def _exchange(
    session: aiohttp.ClientSession, endpoint: Endpoint, messages: Sequence[Message], context: Context | None
) -> tuple[int, Mapping[str, str], bytes]:
    api = APIS[endpoint.api]
    url, body = api.request(endpoint.url, endpoint.parameters, messages)
    if names_a_function(endpoint.url):
        answer = await Function(endpoint.url).answer(body)
        return answer.status_code, {}, bytes(answer.body)
    # Uncompressed, so that a run's own guard can read what the model did.
    headers = endpoint.headers(context) | api.credentials(endpoint.api_key) | {"Accept-Encoding": "identity"}
    try:
        async with session.post(url, json=body, headers=headers, allow_redirects=False, proxy=proxy_for(url)) as got:
            return got.status, got.headers, await got.read()
    except TimeoutError:
        raise CallFailed("timed out") from None
    except aiohttp.ClientError as error:
        raise CallFailed("connection failed", str(error)) from None


def _retry_after(header: str) -> float:
    """The header is either seconds or a date."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0
