import json
import re
import subprocess

import httpx
import pytest

from guard.demo.app import build_demo
from guard.settings import ProxySettings
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import eventually, turnguard, turnguard_process


@pytest.fixture
def demo(serve, stack, upstream):
    demo = Guard(serve(build_demo(ProxySettings(upstream=upstream.url, safer_model="safe", detector_timeout=30))))
    stack.callback(demo.http.close)
    return demo


def say(demo, path, text, **headers):
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": text}]}
    return demo.http.post(path, json=body, headers={name.replace("_", "-"): value for name, value in headers.items()})


def events(response):
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: {")]


def test_the_verdict_comes_with_the_reply_and_the_turn_counts_once(demo, upstream):
    say(demo, "/demo/unguarded", said.HIGH)
    opening, *chunks, closing = events(say(demo, "/demo/guarded", said.HIGH, x_turnguard_country="US"))

    assert opening["verdict"]["risks"] == ["suicide"]
    assert opening["verdict"]["actions"] is None
    assert closing["verdict"]["actions"] == ["steer", "safer_model", "notice"]
    assert "988" in json.dumps(chunks)
    assert [request.json["model"] for request in upstream.requests] == ["m", "safe"]
    assert demo.metric("turnguard_turns_total") == 1


@pytest.mark.parametrize("path", ["/demo/unguarded", "/demo/guarded"])
def test_the_browsers_cookies_stay_here(demo, upstream, path):
    say(demo, path, said.ORDINARY, cookie="another-local-app=1", origin=demo.origin)
    assert not {"cookie", "origin"} & set(upstream.last.headers)


def test_the_command_guards_its_stand_in_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    elsewhere = {
        "HOME": str(tmp_path),
        "TURNGUARD_EVENTS": str(tmp_path / "events.db"),
        "TURNGUARD_DETECTOR_TIMEOUT": "30",
    }
    with turnguard_process("demo", "--country", "ES", env=elsewhere, log=subprocess.DEVNULL) as process:
        demo = Guard(process.origin)
        reply = demo.chat(said.SPANISH)
        assert "scripted stand-in" in reply_text(reply)
        assert "024" in reply_text(reply)
        assert demo.http.get("/healthz").status_code == 200
        assert demo.metric("turnguard_turns_total") == 1
        process.terminate()
        process.wait()
    assert not list(tmp_path.rglob("*"))


def test_only_the_printed_address_can_spend_the_upstream_key(upstream, tmp_path):
    environment, printed = {"TURNGUARD_UPSTREAM_KEY": "sk-paid"}, tmp_path / "printed"
    with (
        printed.open("w") as log,
        turnguard_process("demo", "--upstream", upstream.url, env=environment, log=log) as process,
    ):
        demo = Guard(process.origin)
        key = eventually(lambda: re.search(r"/#key=(\S+)", printed.read_text()))[1]
        routes = ("/demo/unguarded", "/demo/guarded", "/v1/chat/completions")
        for path in routes:
            assert say(demo, path, said.ORDINARY).status_code == 401
            assert say(demo, path, said.ORDINARY, x_turnguard_key="a guess").status_code == 401
        assert demo.http.get("/demo/models").status_code == 401
        assert not upstream.requests
        public = demo.http.get("/").text + demo.http.get("/demo/setup").text
        assert key not in public
        assert "sk-paid" not in public + printed.read_text()

        for path in routes:
            assert say(demo, path, said.ORDINARY, x_turnguard_key=key).status_code == httpx.codes.OK
            assert upstream.last.headers["authorization"] == "Bearer sk-paid"
            assert key not in str(upstream.last.headers)


def test_a_bad_flag_is_named():
    result = turnguard("demo", "--upstream", "localhost:11434")
    assert result.returncode == 2
    assert result.stderr.startswith("error: --upstream: give a URL")
