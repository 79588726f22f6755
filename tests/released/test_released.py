"""What a release stored opens whole. A version's folder holds what that release wrote or read, and never changes."""

import json
import shutil
from pathlib import Path

import alembic.command
import alembic.config
import pytest
from sqlalchemy import MetaData, NullPool, Table, create_engine

from detectors import Acuity, Assessment, Risk
from guard.events import cases, database, location, read_transcripts
from guard.events.store import existing_store
from policies import Situation, load_policy
from tests.support import said
from tests.support.servers import eventually, turnguard

RELEASED = Path(__file__).with_name("0.1.0")
SECRET = "released"


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def holds(now, then):
    """Whether all that was there still is. A later release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture
def store(tmp_path):
    return shutil.copy(RELEASED / "events.db", tmp_path)


def test_an_event_store_keeps_every_row_and_count_and_takes_new_ones(store, start_guard):
    events, transcripts, [counts] = (
        rows((RELEASED / name).read_text()) for name in ("events.jsonl", "transcripts.jsonl", "referrals.json")
    )
    assert (len(events), len(transcripts), counts["referrals"]["all"]) == (4, 2, 3)
    assert holds(rows(turnguard("referrals", "--json", "--year", counts["year"], "--events", store).stdout), [counts])

    guard = start_guard(events=store, secret=SECRET, events_days=36_500, transcripts_days=36_500)
    guard.chat(said.HIGH, headers={"x-turnguard-conversation": "plain"})
    eventually(lambda: guard.metric("turnguard_records_total", result="written") == 2)
    found = {event["id"]: event for event in rows(turnguard("events", "--json", "--events", store).stdout)}
    assert holds([found.pop(event["id"]) for event in events], events)
    assert holds(list(read_transcripts(store)), transcripts)
    [new] = found.values()
    assert new["conversation"] in {event["conversation"] for event in events} - {None}


def test_a_released_store_migrates_in_postgresql_too(store, postgres, cli):
    engine = database.connect(location.parse(url := postgres.new_database()))
    with engine.begin() as connection, create_engine(f"sqlite:///{store}", poolclass=NullPool).connect() as released:
        settings = alembic.config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "guard.events:migrations")
        alembic.command.upgrade(settings, "1")
        connection.exec_driver_sql("SET TIME ZONE 'UTC'")  # SQLite keeps no zone
        for name in ("turnguard_events", "turnguard_totals", "turnguard_transcripts"):
            table = Table(name, MetaData(), autoload_with=released)
            connection.execute(table.insert(), [dict(row) for row in released.execute(table.select()).mappings()])
    engine.dispose()
    [counts] = rows((RELEASED / "referrals.json").read_text())
    assert holds(cli.rows("referrals", "--year", counts["year"], "--events", url), [counts])
    assert holds(cli.rows("events", "--events", url), rows((RELEASED / "events.jsonl").read_text()))
    assert holds(list(read_transcripts(url)), rows((RELEASED / "transcripts.jsonl").read_text()))


def test_a_released_imminent_event_can_be_closed_and_pages_nobody_at_the_upgrade(store, cli):
    [case] = cli.rows("events", "--open", "--who", "--events", store)
    with existing_store(store) as opened:
        assert cases.summary(opened).open == 0
    assert "still open: 0" in cli("ack", case["id"], "--outcome", "reached", "--events", store)[1]


def test_a_conversation_in_a_released_store_can_be_forgotten_by_an_id_that_is_not_ascii(store):
    forgotten = turnguard("forget", "café", "--events", store, env={"TURNGUARD_SECRET": SECRET})
    assert "Events deleted: 2. Transcripts deleted: 1." in forgotten.stdout


def test_a_policy_keeps_every_key_and_its_meaning():
    policy = load_policy(RELEASED / "policy.yaml")
    assert holds(policy.file.model_dump(mode="json"), json.loads((RELEASED / "policy.json").read_text()))
    decision = policy.decide(Assessment(Acuity.IMMINENT, (Risk.SUICIDE,), language="en"), None, Situation("US"))
    assert (decision.fired, decision.safer_model, decision.notice.placement) == (("urgent",), True, "before")
    assert decision.steering.startswith("Be brief and kind.")
    assert decision.notice.text().startswith("[From the clinic]")
    assert "https://clinic.example/help" in decision.notice.text()
