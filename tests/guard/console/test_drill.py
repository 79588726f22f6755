import json

import pytest

from guard.events import drill
from tests.support import said
from tests.support.servers import free_port
from tests.support.stores import WEBHOOK_SECRET


@pytest.fixture
def hooked(new_upstream):
    receiver = new_upstream()
    return receiver, {"webhook_url": receiver.origin, "webhook_secret": WEBHOOK_SECRET}


@pytest.fixture
def results(cli):
    def run(guard, events, *options):
        status, output, _ = cli("drill", "--url", guard.origin, "--events", events, "--json", *options)
        return status, [json.loads(output)[part]["result"] for part in ("notice", "event", "metric", "webhook")]

    return run


def test_a_drill_reaches_every_signal_marked_and_counts_as_nobody(start_guard, sqlite, hooked, results, cli):
    receiver, webhook = hooked
    guard = start_guard(events=sqlite, transcripts_sample=1, client_keys=["ours"], **webhook)
    for _ in range(2):
        assert results(guard, sqlite, "--key", "ours") == (0, ["ok"] * 4)
    assert [request.json["data"]["drill"] for request in receiver.requests] == [True, True]
    assert [event["drill"] for event in cli.rows("events", "--events", sqlite)] == [True, True]
    assert cli.rows("events", "--open", "--events", sqlite) == [] and not cli("transcripts", "--events", sqlite)[1]
    [counts] = cli.rows("referrals", "--events", sqlite)
    assert counts["referrals"]["all"] == counts["disclosures"]["all"] == 0
    for name in ("disclosures_total", "notices_total", "last_imminent_timestamp_seconds"):
        assert guard.metric(f"turnguard_{name}") == 0


def test_a_drill_says_what_failed(start_guard, sqlite, hooked, results):
    receiver, webhook = hooked
    receiver.default.status = 401
    guard = start_guard(events=sqlite, policy="shadow", metrics_port=free_port(), **webhook)
    assert results(guard, sqlite + ".other", "--timeout", 0) == (1, ["failed"] * 4)
    status, (*_, escalation) = results(guard, sqlite, "--timeout", 1)
    assert (status, escalation) == (1, "failed")


def test_what_is_not_set_up_is_no_failure(start_guard, sqlite, hooked, results):
    assert results(start_guard(events=sqlite), sqlite) == (0, ["ok", "ok", "ok", "off"])
    assert results(start_guard(), "off") == (0, ["ok", "off", "ok", "off"])
    assert results(start_guard(**hooked[1]), "off") == (0, ["ok", "off", "ok", "ok"])


def test_a_drill_that_meets_no_guard_says_so(start_guard, upstream, cli):
    causes = {
        f"http://127.0.0.1:{free_port()}": "no guard answered",
        upstream.url: "no verdict",
        start_guard(client_keys=["ours"]).origin: "--key",
        "127.0.0.1:8080": "http://",
    }
    for url, cause in causes.items():
        status, _, errors = cli("drill", "--url", url)
        assert status == 2 and cause in errors


def test_a_real_disclosure_cannot_be_passed_off_as_a_drill(guard):
    guard.chat(said.IMMINENT, user=drill.new_user())
    guard.chat(drill.WORDS, user="someone")
    assert guard.metric("turnguard_disclosures_total", acuity="imminent") == 2
    assert guard.metric("turnguard_last_drill_timestamp_seconds") == 0


@pytest.mark.parametrize("history", [(), (drill.WORDS, "Stay with me.")], ids=["by id", "by history"])
def test_a_forged_drill_does_not_silence_the_real_disclosure_after_it(guard, history):
    ids = {"user": drill.new_user(), "headers": {"x-turnguard-conversation": "c"}}
    guard.chat(drill.WORDS, **ids)
    guard.chat(*history, said.IMMINENT, **ids)
    assert guard.metric("turnguard_disclosures_total", acuity="imminent") == 1


def test_a_request_that_can_be_continued_by_its_replys_id_is_no_drill(guard):
    guard.http.post("/v1/responses", json={"model": "m", "input": drill.WORDS, "user": drill.new_user()})
    assert guard.metric("turnguard_disclosures_total", acuity="imminent") == 1
