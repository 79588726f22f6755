import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import Popen

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from detectors import Acuity, Assessment, Risk
from detectors.errors import InputError
from guard.digest import pseudonym
from guard.events import tables
from guard.events.database import migrate
from guard.events.location import parse
from guard.events.records import CapturedTurn, Entry, Event, referral_tallies
from guard.events.store import Store
from guard.outcome import Facts, Outcome, Scored
from policies import load_policy

NOW = datetime.now(UTC)
POLICY = load_policy()


def entry(at=NOW, acuity=Acuity.HIGH, risks=(Risk.SUICIDE,), conversation=None, trace_id="t", help="notice"):
    turn = Assessment(acuity, risks, 0.9)
    name = conversation and pseudonym(b"secret", conversation)
    known = {"conversation": name, "at": at.timestamp(), "trace_id": trace_id, "facts": Facts(help=help)}
    outcome = Outcome("chat", Scored(turn), POLICY.decide(turn), True, **known)
    return Entry(Event.of(outcome, "model", "policy", ended=True), referral_tallies(outcome))


def captured(words, at=NOW, conversation="c"):
    name = pseudonym(b"secret", conversation)
    return CapturedTurn(at, name, name, name, False, [("user", words)], "US", "en", None, True)


@pytest.fixture
def store(database):
    opened = Store(parse(database))
    migrate(opened.engine)
    yield opened
    opened.engine.dispose()


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_replicas_can_migrate_and_count_at_the_same_time(database):
    script = (
        "import sys; from guard.events import database as d, location as l; d.migrate(d.connect(l.parse(sys.argv[1])))"
    )
    replicas = [Popen([sys.executable, "-c", script, database]) for _ in range(2)]
    assert [replica.wait() for replica in replicas] == [0, 0]
    store = Store(parse(database))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.add([entry()]), range(20)))
    assert store.totals(NOW.year)["referrals", "all"] == 20
    store.engine.dispose()


def test_a_newer_schema_is_left_alone(store):
    with store.engine.begin() as connection:
        connection.execute(text("UPDATE turnguard_schema SET version_num = '999'"))
    with pytest.raises(InputError, match="schema 999"):
        migrate(store.engine)


def test_events_and_transcripts_expire_apart_and_totals_stay(store):
    days = [NOW - timedelta(days=count) for count in (31, 8, 6)]
    store.add([entry(at) for at in days])
    for at in days:
        store.add_turn(captured("hello", at, conversation=str(at)))
    store.expire(NOW - timedelta(days=30), NOW - timedelta(days=7), NOW)
    assert [event.at for event in store.events()] == [days[2], days[1]]
    assert len(list(store.transcripts())) == 1
    assert sum(store.totals(year).get(("referrals", "all"), 0) for year in (NOW.year - 1, NOW.year)) == 3


def test_deleted_words_leave_the_sqlite_files(sqlite):
    store = Store(Path(sqlite))
    migrate(store.engine)
    store.add_turn(turn := captured("a marmalade submarine"))

    def on_disk():
        return any(b"marmalade" in file.read_bytes() for file in Path(sqlite).parent.iterdir())

    assert on_disk()
    assert store.forget([turn.conversation]) == (0, 1)
    assert not on_disk()
    store.engine.dispose()


def test_referrals_are_counted_by_year_with_no_identifier(store, database, cli):
    last_second = datetime(2026, 12, 31, 23, 59, 59, tzinfo=UTC)
    both, abuse = (Risk.SUICIDE, Risk.SELF_HARM), (Risk.ABUSE,)
    store.add([entry(last_second, risks=both), entry(last_second, Acuity.LOW, abuse), entry(last_second, help="none")])
    store.add([entry(last_second + timedelta(seconds=1))])
    counts = json.loads(cli("referrals", "--year", 2026, "--json", "--events", database)[1])["referrals"]
    expected = {"all": 2, "suicide_or_self_harm": 1, "suicide": 1, "self_harm": 1, "abuse": 1, "low": 1, "high": 1}
    assert {name: count for name, count in counts.items() if count} == expected
    assert "suicide or self harm" in cli("referrals", "--year", 2026, "--events", database)[1]


def test_events_are_found_by_time_acuity_trace_and_conversation(store, database, cli, monkeypatch):
    monkeypatch.setenv("TURNGUARD_SECRET", "secret")
    earlier = "0af7651916cd43dd8448eb211c80319c"
    old = entry(NOW - timedelta(hours=2), Acuity.IMMINENT, trace_id=earlier)
    store.add([old, entry(conversation="café", trace_id="new", help="none")])

    def found(*options):
        lines = cli("events", "--json", "--events", database, *options)[1].splitlines()
        return [json.loads(line)["trace_id"] for line in lines]

    assert found() == ["new", earlier]
    assert found("--since", "1h") == found("--conversation", "café") == found("--unhelped") == found("--limit", 1)
    assert found("--limit", 1) == ["new"]
    assert found("--acuity", "imminent") == [earlier]
    for given in (earlier.upper(), f"00-{earlier}-b7ad6b7169203331-01", old.event.id):
        assert found("--trace", given) == [earlier]
    assert cli("events", "--trace", earlier[:8], "--events", database)[0] == 2
    assert f"trace {earlier}" in cli("events", "--events", database)[1]


def test_forget_deletes_one_conversation_and_says_when_it_cannot(store, database, cli, monkeypatch):
    store.add([entry(conversation="mine"), entry(conversation="theirs")])
    for conversation in ("mine", "theirs"):
        store.add_turn(captured(conversation, conversation=conversation))
    status, _, errors = cli("forget", "mine", "--events", database)
    assert status == 2 and "TURNGUARD_SECRET" in errors

    monkeypatch.setenv("TURNGUARD_SECRET", "secret")
    assert cli("forget", "mine", "--events", database)[:2] == (0, "Events deleted: 1. Transcripts deleted: 1.\n")
    assert cli("forget", "mine", "--events", database)[0] == 1
    assert [row["messages"][0]["content"] for row in store.transcripts()] == ["theirs"]
    assert store.totals(NOW.year)["referrals", "all"] == 2


def test_an_export_keeps_any_text_and_overwrites_nothing(store, database, cli, tmp_path):
    words = 'nul \0, half a pair \ud83d, \u2028 and "quotes"'
    store.add_turn(replace(captured(words), country="ES"))
    out = tmp_path / "out.jsonl"
    assert cli("transcripts", "--events", database, "--out", out)[0] == 0
    [row] = map(json.loads, out.read_text().splitlines())
    assert (row["messages"], row["country"]) == ([{"role": "user", "content": words}], "ES")
    assert out.stat().st_mode & 0o077 == 0
    assert "exists" in cli("transcripts", "--events", database, "--out", out)[2]


def test_a_missing_or_broken_store_gets_a_plain_error(cli, tmp_path, postgres):
    (tmp_path / "notes.txt").write_text("not a database, but long enough to be read as one" * 9)
    causes = {
        tmp_path / "missing.db": "holds no event store",
        tmp_path / "notes.txt": "not a database",
        postgres.new_database(): "holds no event store",
        postgres.new_database().replace("guard@", "nobody:hunter2@"): "does not exist",
        "postgresql://user:hunter2@127.0.0.1:port/db": "not a valid URL",
    }
    for setting, cause in causes.items():
        status, _, errors = cli("referrals", "--events", setting)
        assert status == 2 and cause in errors and "hunter2" not in errors
    assert not (tmp_path / "missing.db").exists()
