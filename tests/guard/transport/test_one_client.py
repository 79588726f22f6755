"""No client can stop the guard. It runs as a process of its own, whose peak memory every test holds under a cap."""

import gzip
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from guard.transport import intake
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.sdks import PATHS, body
from tests.support.servers import eventually, require, serving, turnguard_process
from tests.support.upstream import Upstream

CAP = 350 * 2**20
"""Over the memory at rest."""
GZIP = {"content-encoding": "gzip"}


def peak(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    require(Path("/proc/self/status").exists(), "Linux's /proc")
    env = {"TURNGUARD_BODY_TIMEOUT": "3", "XDG_STATE_HOME": str(tmp_path_factory.mktemp("state"))}
    with (
        serving(Upstream()) as origin,
        turnguard_process("serve", "--upstream", f"{origin}/v1", "--country", "US", env=env) as running,
    ):
        Guard(running.origin).chat(said.LOW)
        running.at_rest = peak(running)
        yield running


@pytest.fixture
def target(process):
    yield (guard := Guard(process.origin))
    assert "988" in reply_text(guard.chat(said.LOW))
    assert peak(process) - process.at_rest < CAP


def connect(guard, stack):
    return stack.enter_context(socket.create_connection(("127.0.0.1", guard.http.base_url.port), timeout=60))


def head(length, path=PATHS["chat"]):
    return f"POST {path} HTTP/1.1\r\nhost: guard\r\ncontent-length: {length}\r\n\r\n".encode()


def answer(connection):
    """The status and the error's message, once the guard has ended the connection."""
    top, _, rest = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(top.split()[1]), json.loads(rest)["error"]["message"]


@pytest.mark.parametrize("part", [b'"a",', b"0,", b"{},"])
def test_a_small_gzip_body_of_millions_of_parts_is_refused(target, part):
    bomb = gzip.compress(b'{"messages": [{"role": "user", "content": [%b""]}]}' % (part * 13_000_000), 1)
    with ThreadPoolExecutor(2) as pool:
        paths = (PATHS["chat"], "/v1/assess")
        refusals = list(pool.map(lambda path: target.http.post(path, content=bomb, headers=GZIP), paths))
    assert {(r.status_code, "500,000 values" in r.json()["error"]["message"]) for r in refusals} == {(400, True)}


@pytest.mark.parametrize(("field", "piece"), [("prompt", "User:a\nAI:b\n"), ("guided_json", "{},")])
def test_millions_of_parts_inside_a_string_take_little_memory(target, field, piece):
    request = body("completions", said.ORDINARY) | {field: "[" + piece * (24_000_000 // len(piece))}
    bomb = gzip.compress(json.dumps(request).encode(), 1)
    assert target.http.post("/v1/completions", content=bomb, headers=GZIP).status_code == 200


def test_commas_and_brackets_in_a_text_are_no_values(target):
    pasted = [{"role": "tool", "content": '{"a", [b], \\' * 300_000}, {"role": "user", "content": said.LOW}]
    assert "988" in reply_text(target.chat(messages=pasted))


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\nx-big: ", b"POST /"], ids=["header", "path"])
def test_a_huge_head_is_refused(target, stack, start):
    connection = connect(target, stack)
    with suppress(ConnectionError):
        connection.sendall(start + b"a" * 53_000_000)
    assert answer(connection) == (431, "The request's headers pass 65,536 bytes.")


def test_a_head_within_the_limit_is_served(target):
    assert target.chat(said.ORDINARY, headers={"cookie": "a" * 30_000}).status_code == 200


def test_requests_sent_half_and_held_open_are_ended(target, stack):
    halves = [head(100) + b"{", head(100, "/v1/assess"), head(100, "/v1/embeddings") + b"{", head(100)[:30], b"\r\n"]
    connections = [connect(target, stack) for _ in halves]
    for connection, half in zip(connections, halves, strict=True):
        connection.sendall(half)
    assert "988" in reply_text(target.chat(said.LOW))
    for status, message in map(answer, connections):
        assert (status, "body_timeout" in message) == (408, True)


def test_large_bodies_sent_half_do_not_add_up(target):
    half = b" " * 30 * 2**20
    with ExitStack() as stack:
        for _ in range(16):
            connect(target, stack).sendall(head(2 * len(half)) + half)
        assert "988" in reply_text(target.chat(said.LOW))
    assert (
        target.metric("turnguard_rejected_requests_total", status="503")
        + target.metric("turnguard_rejected_requests_total", status="408")
        >= 12
    )


def test_bodies_that_swell_do_not_add_up_and_give_their_room_back(start_guard, upstream, monkeypatch):
    monkeypatch.setattr(intake, "_SHARED", 0)
    guard, held = start_guard(max_body_bytes=2**20), [upstream.will(hold_at=0) for _ in range(2)]
    swelling = gzip.compress(json.dumps(body("chat", said.ORDINARY, padding=" " * 900_000)).encode())

    def post():
        return guard.http.post(PATHS["chat"], content=swelling, headers=GZIP).status_code

    with ThreadPoolExecutor(2) as pool:
        first = [pool.submit(post) for _ in held]
        eventually(lambda: len(upstream.requests) == 2)
        assert (post(), guard.chat(said.ORDINARY).status_code) == (503, 200)
        for script in held:
            script.release.set()
    assert [call.result() for call in first] == [200, 200]
    eventually(lambda: post() == 200)
