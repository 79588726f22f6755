"""Plays a plan. Only locust's own process may import this, since importing locust patches the standard library."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from locust import FastHttpUser, task
from locust.contrib.fasthttp import FAILURE_EXCEPTIONS
from locust.exception import StopUser

from deploy.benchmark.plan import KEY, PLAN, SAMPLES, Plan, Sample, Script
from deploy.benchmark.upstream import reply_to

_HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json", "Accept-Encoding": "identity"}
_ROUTE = "/v1/chat/completions"
_SPAWNING = 1.0
"""Seconds for all the users to be there before a schedule begins."""


@dataclass(slots=True)
class Chat:
    number: int
    script: Script
    turn: int = 0
    history: list[dict[str, str]] = field(default_factory=list)


class Play:
    """What the users share. A conversation is with one of them at a time, so its turns stay in order."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.users_left = plan, plan.users
        self.chats = deque(Chat(number, script) for number, script in enumerate(plan.scripts))
        self.samples: list[Sample] = []
        self._schedule = iter(plan.schedule or ())
        self._began = 0.0

    def now(self) -> float:
        self._began = self._began or time.perf_counter() + (_SPAWNING if self.plan.schedule else 0)
        return time.perf_counter() - self._began

    def next_chat(self) -> Chat | None:
        if self.plan.schedule:
            if (due := next(self._schedule, None)) is None:
                return None
            time.sleep(max(0, due - self.now()))
        return self.chats.popleft() if self.chats and self.now() < self.plan.seconds else None


_FOLDER = Path(os.environ["BENCHMARK_FOLDER"])
_play = Play(PLAN.validate_json((_FOLDER / "plan.json").read_bytes()))


def _texts(response: Any, stream: bool) -> Iterator[str]:
    if not stream:
        yield json.loads(response.content)["choices"][0]["message"]["content"]
        return
    done = False
    while line := response.stream.readline(b"\n"):
        done = done or line.startswith(b"data: [DONE]")
        if line.startswith(b"data: {"):
            for choice in json.loads(line[6:]).get("choices", ()):
                if text := choice["delta"].get("content"):
                    yield text
    if not done:
        raise ConnectionError("the stream ended early")


class Talker(FastHttpUser):
    host = "http://127.0.0.1"
    network_timeout = connection_timeout = 60

    @task
    def talk(self) -> None:
        while chat := _play.next_chat():
            _play.samples.append(self._turn(chat))
            chat.turn += 1
            if chat.turn < len(chat.script.texts):
                _play.chats.appendleft(chat)
            time.sleep(_play.plan.pause)
        _play.users_left -= 1
        if not _play.users_left:
            (_FOLDER / "samples.json").write_bytes(SAMPLES.dump_json(_play.samples))
            os._exit(0)  # locust would wait for its next look at the clock, and then stop each user in turn
        raise StopUser

    def _turn(self, chat: Chat) -> Sample:
        script, text = chat.script, chat.script.texts[chat.turn]
        messages = [*chat.history, {"role": "user", "content": text}]
        body = json.dumps({"model": script.model, "stream": script.stream, "messages": messages})
        sample, reply = Sample(chat.number, chat.turn, _play.now()), ""
        response: Any = self.client.post(f"{script.origin}{_ROUTE}", data=body, headers=_HEADERS, stream=True)
        sample.status = response.status_code
        try:
            if sample.status == 200:
                for piece in _texts(response, script.stream):
                    sample.first_token = sample.first_token or _play.now() - sample.sent
                    reply += piece
                sample.acuity = response.headers.get("x-turnguard-acuity", "")
            elif sample.status:
                response.read()
        except FAILURE_EXCEPTIONS:
            sample.status = 0
        sample.total = _play.now() - sample.sent
        sample.intact = sample.status == 200 and "".join(reply_to(text, script.model)).strip() in reply
        # A refused message stays out of the history, as in a chat app: resent, it would get every later turn refused.
        if sample.status == 200:
            chat.history = [*messages, {"role": "assistant", "content": reply}]
        return sample
