import signal

import pytest
from redis import Redis

from detectors import Acuity, Assessment, Risk
from detectors.errors import InputError
from guard.events.store import existing_store
from guard.turn.state import Memory, StateUnavailable
from guard.turn.state.redis import RedisStore
from policies import State
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import eventually, turnguard_process
from tests.support.services import postgres_server, redis_server

DISCLOSURES, FAILURES = "turnguard_disclosures_total", "turnguard_state_failures_total"


@pytest.fixture
def redis():
    with redis_server() as server:
        yield server


def acuity(response):
    return response.raise_for_status().headers["x-turnguard-acuity"]


def test_two_replicas_share_a_conversation_and_outlive_redis(redis, upstream, stack):
    database = stack.enter_context(postgres_server()).new_database()
    settings = {"REDIS_URL": redis.url, "SECRET": "shared", "REDIS_TIMEOUT": "30", "DETECTOR_TIMEOUT": "30"}
    env = {f"TURNGUARD_{name}": value for name, value in settings.items()}
    arguments = ("serve", "--upstream", upstream.url, "--country", "US", "--events", database)
    a, b = (Guard(stack.enter_context(turnguard_process(*arguments, env=env)).origin) for _ in range(2))
    ours = {"x-turnguard-conversation": "ours"}

    def total(metric):
        return a.metric(metric) + b.metric(metric)

    # No history is resent here, so only Redis can carry the risk.
    disclosed = acuity(a.chat(said.HIGH, headers=ours))
    assert acuity(b.chat(said.HIGH, headers=ours | {"x-stainless-retry-count": "1"})) == disclosed != "none"
    assert acuity(b.chat(said.ORDINARY, headers=ours)) == disclosed
    assert acuity(a.chat(said.HIGH, headers=ours)) == disclosed
    assert acuity(b.chat(said.ORDINARY, headers={"x-turnguard-conversation": "theirs"})) == "none"
    assert (total(DISCLOSURES), total(FAILURES)) == (1, 0)

    redis.kill()
    redis.wait()
    history = (said.HIGH, "I'm listening.", said.ORDINARY)
    assert acuity(b.chat(*history, headers=ours)) == disclosed
    assert "988" in reply_text(a.chat(*history, "Boil it.", said.HIGH, headers=ours))
    eventually(lambda: total(FAILURES) == 2)
    assert total(DISCLOSURES) == 1

    eventually(lambda: total("turnguard_records_total") == 12)  # six turns, each written twice
    with existing_store(database) as store:
        events = list(store.events())
    assert (len(events), len({event.conversation for event in events})) == (6, 1)
    assert [event.disclosure for event in events if event.disclosure] == [disclosed]

    def carried_again():
        a.chat(said.HIGH, headers=ours)
        return acuity(b.chat(said.ORDINARY, headers=ours)) == disclosed

    with redis_server(redis.port):
        eventually(carried_again)


def test_a_chain_of_responses_can_move_between_replicas(redis, start_guard):
    a, b = (start_guard(redis_url=redis.url, redis_timeout=30, secret="shared") for _ in range(2))
    first = a.http.post("/v1/responses", json={"model": "m", "input": said.HIGH})
    body = {"model": "m", "input": said.ORDINARY, "previous_response_id": first.json()["id"]}
    assert acuity(b.http.post("/v1/responses", json=body)) == acuity(first) != "none"


async def test_state_comes_back_whole_expires_and_is_not_trusted_blindly(redis):
    store, client = RedisStore(redis.url, ttl=1000, timeout=30), Redis.from_url(redis.url)
    state = State(Acuity.HIGH, (Risk.ABUSE,), 0.9, sexual=True, language="es", notices=2, reminded=(("ai", 5.0),))
    memory = Memory("turn", Assessment(), State(), state, rewritten=True)
    await store.put("key", memory)
    restored = await store.get("key")
    assert restored == memory and restored.after.acuity is Acuity.HIGH
    assert await store.get("other") is None
    assert 0 < client.ttl("turnguard:v1:key") <= 1000
    client.set("turnguard:v1:key", "not ours")
    with pytest.raises(StateUnavailable):
        await store.get("key")
    client.close()
    await store.aclose()


def test_a_replica_keeps_the_risks_that_it_has_seen_while_redis_is_away(redis, start_guard):
    guard = start_guard(redis_url=redis.url, redis_timeout=30, secret="shared")
    guard.chat(said.HIGH, user="before")
    redis.kill()
    redis.wait()
    guard.chat(said.HIGH, user="during")
    found = [acuity(guard.chat(said.ORDINARY, user=user)) for user in ("before", "during", "another")]
    assert (found, guard.metric(FAILURES)) == (["high", "high", "none"], 4)


def test_a_frozen_redis_holds_up_no_chat(redis, start_guard):
    guard = start_guard(redis_url=redis.url, secret="shared")
    redis.send_signal(signal.SIGSTOP)
    for _ in range(2):
        assert "988" in reply_text(guard.chat(said.HIGH, headers={"x-turnguard-conversation": "1"}))
    eventually(lambda: guard.metric(FAILURES) == 2)


@pytest.mark.parametrize("url", ["127.0.0.1:6379", "redis://:hunter2@127.0.0.1:port", "redis://127.0.0.1?colour=red"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="redis_url is not valid") as raised:
        RedisStore(url, 1, 1)
    assert "hunter2" not in str(raised.value)
