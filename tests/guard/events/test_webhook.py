import base64

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from guard.settings import GuardSettings
from tests.support import said
from tests.support.guard import reply_text
from tests.support.servers import eventually, free_port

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
    guard.chat(said.IMMINENT, headers=headers)
    guard.chat(said.IMMINENT, headers=headers | {"x-stainless-retry-count": "1"})
    guard.chat(said.IMMINENT, "Stay with me.", said.IMMINENT, headers=headers)
    settled(guard, "delivered")

    [request] = receiver.requests
    payload = Webhook(SECRET).verify(request.raw, request.headers)
    assert (payload["type"], payload["data"]["acuity"]) == ("turnguard.imminent", "imminent")
    assert payload["data"]["id"] == request.headers["webhook-id"]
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
    assert len(receiver.requests) == attempts


def test_an_unreachable_receiver_is_logged_without_its_token(escalating, caplog):
    guard = escalating(webhook_url=f"http://127.0.0.1:{free_port()}/hunter2", webhook_attempts=1)
    guard.chat(said.IMMINENT)
    eventually(lambda: "not delivered" in caplog.text)
    assert "hunter2" not in caplog.text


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
