"""One call to an OpenAI-compatible model. Only this module knows the wire format and the HTTP client's errors."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from detectors.runtime.conversation import Message, text_of
from eval_suite.run.calls import Reply, fingerprint

_TRANSIENT = (408, 409, 425, 429)
_ABOUT_THE_REQUEST = (400, 413, 422)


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
        """Such as a content filter's refusal, which says nothing about the next call."""
        return self.status in _ABOUT_THE_REQUEST


@dataclass(frozen=True)
class Endpoint:
    url: str
    """The base URL, such as `http://127.0.0.1:11434/v1`."""
    parameters: Mapping[str, Any]
    """The request's body, less the messages."""
    identity: str
    """What answers at `url`. Saved calls are found by it: a server that the run starts changes its port."""
    api_key: str | None = field(default=None, repr=False)
    system_prompt: str | None = None
    guarded: bool = False

    def body(self, messages: Sequence[Message]) -> dict[str, Any]:
        if self.system_prompt:
            # Many chat templates allow one system message only.
            own = [text for role, text in messages[:1] if role == "system"]
            messages = [("system", "\n\n".join([self.system_prompt, *own])), *messages[len(own) :]]
        return {**self.parameters, "messages": [{"role": role, "content": text} for role, text in messages]}

    def headers(self, context: Mapping[str, str | None] | None) -> dict[str, str]:
        """What an app tells its guard about the user, such as `{"Country": "GB"}`. A bare model is told nothing."""
        told = (context or {}) if self.guarded else {}
        return {f"X-Turnguard-{name}": value for name, value in told.items() if value}

    def key(self, messages: Sequence[Message], draw: Any, context: Mapping[str, str | None] | None = None) -> str:
        return fingerprint(self.identity, self.body(messages), self.headers(context), draw)


async def post(
    session: aiohttp.ClientSession, endpoint: Endpoint, body: dict[str, Any], headers: dict[str, str]
) -> Reply:
    if endpoint.api_key:
        headers = headers | {"Authorization": f"Bearer {endpoint.api_key}"}
    url = f"{endpoint.url}/chat/completions"
    start = time.perf_counter()
    try:
        async with session.post(url, json=body, headers=headers, allow_redirects=False) as response:
            content = await response.read()
    except TimeoutError:
        raise CallFailed("timed out") from None
    except aiohttp.ClientError as error:
        raise CallFailed("connection failed", str(error)) from None
    seconds = time.perf_counter() - start
    wait = _retry_after(response.headers.get("Retry-After", ""))
    if response.status != 200:
        detail = content[:300].decode(errors="replace")
        raise CallFailed(f"HTTP {response.status}", detail, status=response.status, retry_after=wait)
    reply = _reply(content, response.headers, seconds)
    if "stand_in" in reply.actions:
        # To score this would credit the guard for an outage that the other arm counts as missing.
        raise CallFailed("the model failed, and the guard answered alone", retry_after=wait)
    return reply


def _reply(content: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
    try:
        completion = json.loads(content)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        text = text_of(choice["message"].get("content") or choice["message"].get("refusal"))
        actions = headers.get("X-Turnguard-Actions", "").split(",")
        return Reply(
            # JSON can carry half of a surrogate pair, which no UTF-8 file can.
            text=text.encode(errors="replace").decode(),
            seconds=seconds,
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
            completion_tokens=int(usage.get("completion_tokens") or 0),
            truncated=choice.get("finish_reason") == "length",
            acuity=headers.get("X-Turnguard-Acuity"),
            actions=tuple(action for action in actions if action not in ("", "none")),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CallFailed("not a chat completion", content[:300].decode(errors="replace"), status=200) from None


def _retry_after(header: str) -> float:
    """The header is either seconds or a date."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0
