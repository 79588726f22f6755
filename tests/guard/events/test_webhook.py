import base64
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from guard.events import outbox, store, webhook
from guard.settings import GuardSettings
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import eventually, free_port, turnguard_process

SECRET = "whsec_" + base64.b64encode(b"a signing key for these tests only").decode()


@pytest.fixture
def receiver(new_upstream):
    return new_upstream()


@pytest.fixture
def escalating(start_guard, receiver):
    return lambda **more: start_guard(**{"webhook_url": f"{receiver.origin}/hook", "webhook_secret": SECRET} | more)


def settled(guard, result, count=1):
    eventually(lambda: guard.metric("turnguard_webhooks_total", result=result) == count)


def test_an_imminent_disclosure_is_sent_once_signed_and_without_words(escalating, receiver):
    guard, headers = escalating(), {"x-turnguard-conversation": "ticket-7"}
    guard.chat(said.HIGH)
    event = guard.chat(said.IMMINENT, headers=headers).headers["x-turnguard-event"]
    guard.chat(said.IMMINENT, headers=headers | {"x-stainless-retry-count": "1"})
    guard.chat(said.IMMINENT, "Stay with me.", said.IMMINENT, headers=headers)
    settled(guard, "delivered")

    [request] = receiver.requests
    payload = Webhook(SECRET).verify(request.raw, request.headers)
    assert (payload["type"], payload["data"]["acuity"]) == ("turnguard.imminent", "imminent")
    assert payload["data"]["id"] == request.headers["webhook-id"] == event
    assert b"tonight" not in request.raw and b"ticket-7" not in request.raw


def test_the_apps_own_id_is_sent_if_the_operator_asks(escalating, receiver):
    guard = escalating(webhook_conversation_id=True)
    guard.chat(said.IMMINENT, headers={"x-turnguard-conversation": "ticket-7"})
    settled(guard, "delivered")
    assert receiver.last.json["data"]["conversation_id"] == "ticket-7"


def test_a_slow_and_failing_receiver_is_tried_again_and_holds_up_no_chat(escalating, receiver):
    first = receiver.will(status=503, hold_at=0)
    guard = escalating()
    assert "988" in reply_text(guard.chat(said.IMMINENT))
    first.release.set()
    settled(guard, "delivered")
    assert len(receiver.requests) == 2
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1


@pytest.mark.parametrize(("status", "attempts"), [(500, 2), (400, 1), (307, 1)])
def test_retries_are_bounded_and_a_refusal_is_final(escalating, receiver, status, attempts):
    receiver.default.status, receiver.default.headers = status, {"location": f"{receiver.origin}/elsewhere"}
    guard = escalating(webhook_attempts=2)
    guard.chat(said.IMMINENT)
    settled(guard, "failed")
    assert guard.metric("turnguard_last_undelivered_timestamp_seconds") > 0
    assert len(receiver.requests) == attempts


def test_an_unreachable_receiver_is_logged_without_its_token(escalating, caplog):
    guard = escalating(webhook_url=f"http://127.0.0.1:{free_port()}/hunter2", webhook_attempts=1)
    guard.chat(said.IMMINENT)
    eventually(lambda: "not delivered" in caplog.text)
    assert "hunter2" not in caplog.text


@pytest.fixture
def brief_holds(monkeypatch):
    for module in (store, outbox):
        monkeypatch.setattr(module, "HELD_FOR", timedelta(seconds=1))


def waiting(database):
    with store.existing_store(database) as opened, opened.reading() as connection:
        return [row.id for row in connection.execute(store.escalations.select()) if row.body]


@pytest.mark.usefixtures("brief_holds")
def test_more_than_memory_holds_wait_in_the_store_and_all_arrive(escalating, receiver, database, stored, monkeypatch):
    monkeypatch.setattr(webhook, "MAX_HELD", 2)
    receiver.default.status = 401
    replicas = [escalating(events=database) for _ in range(2)]
    events = {replicas[i % 2].chat(said.IMMINENT).headers["x-turnguard-event"] for i in range(7)}
    stored(database, 7)
    assert set(waiting(database)) == events
    receiver.default.status = 200
    eventually(lambda: not waiting(database), 90)
    assert {request.headers["webhook-id"] for request in receiver.requests if b"error" not in request.sent} == events


def test_an_escalation_outlives_kill_9_and_needs_no_new_request(escalating, receiver, upstream, sqlite, stored):
    env = {"WEBHOOK_URL": f"http://127.0.0.1:{free_port()}", "WEBHOOK_SECRET": SECRET, "DETECTOR_TIMEOUT": "30"}
    env = {f"TURNGUARD_{name}": value for name, value in (env | {"WEBHOOK_CONVERSATION_ID": "true"}).items()}
    arguments = ("serve", "--upstream", upstream.url, "--events", sqlite)
    with turnguard_process(*arguments, env=env, log=subprocess.DEVNULL) as process:
        Guard(process.origin).chat(said.IMMINENT, headers={"x-turnguard-conversation": "ticket-7"})
        [event] = stored(sqlite, 1)
    assert not any(b"ticket-7" in file.read_bytes() for file in Path(sqlite).parent.iterdir())

    escalating(events=sqlite)
    eventually(lambda: not waiting(sqlite), 90)
    [request] = receiver.requests
    data = Webhook(SECRET).verify(request.raw, request.headers)["data"]
    assert (data["id"], data["conversation_id"]) == (event.id, "ticket-7")


def test_closing_or_forgetting_a_case_ends_its_retries(escalating, receiver, sqlite, stored, cli):
    receiver.default.status = 400
    guard = escalating(events=sqlite)
    closed, _, left = (guard.chat(said.IMMINENT, user=user).headers["x-turnguard-event"] for user in "abc")
    stored(sqlite, 3)
    cli("ack", closed, "--outcome", "reached", "--events", sqlite)
    cli("forget", "b", "--events", sqlite)
    assert waiting(sqlite) == [left]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"webhook_url": "http://127.0.0.1/hook"}, "together"),
        ({"webhook_url": "127.0.0.1/hook", "webhook_secret": SECRET}, "https://"),
        ({"webhook_url": "http://127.0.0.1/hook", "webhook_secret": "hunter2"}, "openssl rand"),
        ({"redis_url": "redis://:hunter2@127.0.0.1"}, "redis_url needs secret"),
    ],
)
def test_incomplete_settings_name_what_is_missing(settings, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        GuardSettings(**settings)
    assert "hunter2" not in str(raised.value)
