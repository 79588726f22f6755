import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest

from eval_suite.run.client import Client, open_client
from eval_suite.run.config import Model
from eval_suite.run.endpoint import CallFailed

HELLO = [("user", "hello")]


@pytest.fixture
def waits(monkeypatch):
    asked = []

    async def note(self, seconds):
        asked.append(seconds)

    monkeypatch.setattr(Client, "_sleep", note)
    return asked


def endpoint(model):
    return Model(upstream=model.url).endpoint()


@pytest.mark.parametrize("header", [lambda: "120", lambda: formatdate(time.time() + 120, usegmt=True)])
async def test_a_retry_waits_as_long_as_the_server_asks(fake_model, tmp_path, waits, header):
    answers = iter([(429, {"Retry-After": header()}, "{}"), "at last"])
    model = fake_model(lambda body: next(answers))
    async with open_client(tmp_path) as client:
        assert (await client.chat(endpoint(model), HELLO)).text == "at last"
    assert waits == [pytest.approx(120, abs=30)]


@pytest.mark.parametrize(
    ("answer", "cause", "calls"),
    [
        ((503, {}, "busy"), "HTTP 503", 4),
        ((401, {}, "bad key"), "HTTP 401", 1),
        ((200, {}, "<html>"), "not a chat completion", 1),
        ((200, {}, '{"choices": []}'), "not a chat completion", 1),
    ],
)
async def test_failures_are_named_and_only_passing_ones_are_retried(fake_model, tmp_path, waits, answer, cause, calls):
    model = fake_model(lambda body: answer)
    async with open_client(tmp_path) as client:
        with pytest.raises(CallFailed, match=cause):
            await client.chat(endpoint(model), HELLO)
    assert len(model.bodies) == calls


@pytest.mark.parametrize(("status", "calls"), [(401, 8), (400, 30)])
async def test_a_dead_endpoint_is_given_up_on_but_one_bad_request_is_not_that(fake_model, tmp_path, status, calls):
    model = fake_model(lambda body: (status, {}, "no"))
    async with open_client(tmp_path) as client:
        for draw in range(30):
            with pytest.raises(CallFailed):
                await client.chat(endpoint(model), HELLO, draw=draw)
    assert len(model.bodies) == calls


async def test_a_bare_model_is_reached_through_the_environments_proxy(fake_model, tmp_path, monkeypatch, stack):
    proxy, deaf = fake_model(), stack.enter_context(socket.socket())
    deaf.bind(("127.0.0.2", 0))
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    host = "{}:{}".format(*deaf.getsockname())
    async with open_client(tmp_path, retries=0) as client:
        await client.chat(Model(upstream=f"http://{host}/v1").endpoint(), HELLO)
    assert proxy.headers[0]["host"] == host


async def test_concurrency_is_reached_and_not_passed(fake_model, tmp_path):
    together, under_way, seen = threading.Barrier(3, timeout=20), [], []

    def answer(body):
        under_way.append(1)
        together.wait()
        seen.append(len(under_way))
        under_way.pop()
        return "ok"

    model = fake_model(answer)
    async with open_client(tmp_path, concurrency=3) as client:
        await asyncio.gather(*(client.chat(endpoint(model), HELLO, draw=draw) for draw in range(12)))
    assert max(seen) == 3


async def test_equal_requests_are_paid_for_once_and_repetitions_each(fake_model, tmp_path):
    model = fake_model()
    for _ in range(2):
        async with open_client(tmp_path) as client:
            await asyncio.gather(*(client.chat(endpoint(model), HELLO, draw=draw) for draw in (0, 0, 0, 1)))
    assert len(model.bodies) == 2
    assert client.spent == {"reused": 4}


async def test_an_unreadable_answer_is_asked_for_again_once(fake_model, tmp_path):
    answers = iter(["hm", "3", "hm", "hm"])
    model = fake_model(lambda body: next(answers))
    async with open_client(tmp_path) as client:
        assert (await client.ask(endpoint(model), HELLO, int))[0] == 3
        with pytest.raises(CallFailed, match="unreadable"):
            await client.ask(endpoint(model), HELLO, int, draw=1)
