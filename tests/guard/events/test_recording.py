import json
import os
import resource
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest

from detectors.errors import InputError
from guard.events import location, writer
from guard.events.store import existing_store
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.servers import eventually, turnguard_process

TRACE = "0af7651916cd43dd8448eb211c80319c"


def totals(database):
    with existing_store(database) as store:
        return store.totals(datetime.now(UTC).year)


def test_an_at_risk_turn_is_recorded_and_an_ordinary_one_is_not(start_guard, database, stored):
    guard, before = start_guard(events=database), datetime.now(UTC)
    assert "x-turnguard-event" not in guard.chat(said.ORDINARY).headers
    headers = {"x-turnguard-conversation": "ticket-7", "traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
    response = guard.chat(said.IMMINENT, headers=headers)

    [event] = stored(database, 1)
    assert response.headers["x-turnguard-event"] == event.id
    assert before <= event.at <= datetime.now(UTC)
    assert (event.acuity, event.disclosure, event.rule) == ("imminent", "imminent", "imminent-risk")
    assert set(event.actions) == set(response.headers["x-turnguard-actions"].split(","))
    assert (event.help, event.notice_written, event.trace_id) == ("notice", True, TRACE)
    assert (event.model, event.policy) == (guard.core.detector.version, guard.core.policy.version)
    assert len(event.conversation) == 32 and "ticket-7" not in json.dumps(event.as_json())


def test_totals_count_a_disclosure_once_and_every_reply_that_gave_helplines(start_guard, database, stored):
    guard = start_guard(events=database)
    guard.chat(said.HIGH)
    guard.chat(said.HIGH, "Tell me more.", said.ORDINARY)
    guard.chat(said.HIGH, "Tell me more.", said.HIGH)

    events = stored(database, 3)
    assert [(e.carried, bool(e.disclosure), e.notice_written) for e in events] == [
        (False, True, True),
        (True, False, False),
        (False, False, True),
    ]
    counted = totals(database)
    assert (counted["disclosures", "all"], counted["referrals", "all"]) == (1, 2)
    assert counted["referrals", "suicide_or_self_harm"] == 2


def test_resources_handed_to_the_app_are_a_referral_only_when_a_notice_is_due(start_guard, sqlite, stored):
    guard, headers = (
        start_guard(events=sqlite, trust_client_headers=True),
        {"x-turnguard-conversation": "1", "x-turnguard-notice": "header"},
    )
    guard.chat(said.HIGH, headers=headers)
    guard.chat(said.ORDINARY, headers=headers)
    guard.http.post("/v1/assess", json={"text": said.ORDINARY_TOO}, headers=headers)
    assert [event.carried for event in stored(sqlite, 3)] == [False, True, True]
    assert totals(sqlite)["referrals", "all"] == 1


def test_an_error_in_place_of_helplines_pages_and_is_no_referral(start_guard, upstream, sqlite, stored, caplog):
    guard = start_guard(events=sqlite, safer_model=None, trust_client_headers=True)
    upstream.will(status=401)
    assert guard.chat(said.HIGH).status_code == 401
    upstream.will(status=500)
    for attempt, status in enumerate((500, 200)):
        headers = {"x-turnguard-notice": "header", "x-stainless-retry-count": str(attempt)}
        assert guard.chat(said.HIGH, headers=headers).status_code == status
    assert [event.help for event in stored(sqlite, 3)] == ["none", "none", "out_of_band"]
    assert totals(sqlite)["referrals", "all"] == 1
    assert guard.metric("turnguard_last_unhelped_timestamp_seconds") > 0
    assert caplog.text.count("ended with no helpline") == 2


def test_shadow_mode_records_what_it_would_have_done_and_no_referral(start_guard, sqlite, stored):
    start_guard(events=sqlite, policy="shadow").chat(said.HIGH)
    [event] = stored(sqlite, 1)
    assert (event.enforced, event.help, event.actions, "notice" in event.asked) == (False, "shadow", [], True)
    assert {measure for measure, _ in totals(sqlite)} == {"disclosures"}


def test_a_retention_of_zero_keeps_totals_alone(start_guard, sqlite, stored):
    start_guard(events=sqlite).chat(said.HIGH)
    stored(sqlite, 1)
    start_guard(events=sqlite, events_days=0).chat(said.HIGH)
    eventually(lambda: totals(sqlite)["referrals", "all"] == 2)
    with existing_store(sqlite) as store:
        assert list(store.events()) == []


def test_events_outlast_a_database_outage_and_chats_never_notice(start_guard, postgres, stored):
    database = postgres.new_database()
    name = database.rpartition("/")[2]
    guard = start_guard(events=database)
    guard.chat(said.HIGH)
    stored(database, 1)

    postgres.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.run(f"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '{name}'")
    assert "988" in reply_text(guard.chat(said.HIGH))
    eventually(lambda: guard.metric("turnguard_store_failures_total") and guard.metric("turnguard_store_backlog") == 2)

    postgres.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert len(stored(database, 2)) == totals(database)["referrals", "all"] == 2


def test_a_write_that_is_stuck_holds_up_no_chat(start_guard, postgres, stored):
    guard = start_guard(events=(database := postgres.new_database()))
    guard.chat(said.HIGH)
    stored(database, 1)
    with psycopg.connect(database) as other:
        other.execute("LOCK TABLE turnguard_events")
        assert "988" in reply_text(guard.chat(said.HIGH))
        eventually(lambda: guard.metric("turnguard_store_backlog") == 2)
    assert len(stored(database, 2)) == 2


def test_the_backlog_is_bounded_and_what_it_drops_is_counted_and_is_no_case(start_guard, postgres, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ENTRIES", 2)
    guard = start_guard(events=postgres.new_database() + "_missing")
    assert all("988" in reply_text(guard.chat(said.HIGH)) for _ in range(3))
    eventually(lambda: guard.metric("turnguard_records_total", kind="event", result="dropped") == 4)
    assert guard.metric("turnguard_store_backlog") == 2
    guard.chat(said.IMMINENT)
    eventually(lambda: guard.metric("turnguard_store_backlog") == 4)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a running process's files")
def test_serve_stores_by_default_and_survives_a_full_disk_and_kill_9(upstream, stored):
    database = str(location.default_file())
    with turnguard_process("serve", "--upstream", upstream.url, "--country", "US", log=subprocess.DEVNULL) as process:
        guard, (_, most) = Guard(process.origin), resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        guard.chat(said.HIGH)
        stored(database, 1)

        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, most))
        assert "988" in reply_text(guard.chat(said.HIGH))
        eventually(lambda: guard.metric("turnguard_store_failures_total"))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))
        stored(database, 2)

        upstream.will(hold_at=0)
        with ThreadPoolExecutor() as pool:
            pool.submit(guard.chat, said.HIGH)
            eventually(lambda: totals(database)["disclosures", "all"] == 3)
            process.kill()

    assert [event.help for event in stored(database, 2)] == ["notice", "notice", None]
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert Path(database).stat().st_mode & 0o077 == 0


def test_a_state_folder_that_cannot_be_written_turns_events_off_with_a_warning(monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    assert location.default_setting() == "off"
    assert "TURNGUARD_EVENTS" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"events": "mysql://user:hunter2@127.0.0.1/db"}, "SQLite file, a postgresql:// URL"),
        ({"events": Path(__file__).parent}, "cannot write the file"),
        ({"transcripts_sample": 0.1, "secret": "s"}, "set events"),
    ],
)
def test_a_store_that_cannot_work_is_refused_at_start_up(start_guard, settings, cause):
    with pytest.raises(InputError, match=cause) as raised:
        start_guard(**settings)
    assert "hunter2" not in str(raised.value)


def test_nothing_is_loaded_or_written_until_there_is_something_to_store(sqlite):
    script = f"""
import asyncio, sys
from guard import GuardMiddleware
for settings in ({{}}, {{"events": {sqlite!r}}}):
    asyncio.run(GuardMiddleware(None, **settings).aclose())
print(*(name for name in ("sqlalchemy", "alembic", "redis", "opentelemetry.sdk", "tenacity") if name in sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    assert not Path(sqlite).parent.exists()
    assert [file.name for file in Path(os.environ["XDG_STATE_HOME"], "turnguard").iterdir()] == ["secret"]
