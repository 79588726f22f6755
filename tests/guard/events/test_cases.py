"""From an event to the person, and closing the case."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError
from sqlalchemy import func, select, update

from detectors import Acuity, Assessment, Risk
from detectors.assessment import Behaviour
from guard.events import tables
from guard.events.links import link
from guard.events.sealing import Seal
from guard.events.secret import secret_file
from guard.events.store import existing_store
from guard.outcome import Facts, Outcome, Scored
from guard.settings import StoreSettings
from guard.turn.caller import Caller
from guard.wire.turn import Turn
from tests.guard.turn.words.shapes import chores
from tests.support import said
from tests.support.servers import eventually
from tests.support.stores import SECRET

TRACED = {"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}


@pytest.fixture(autouse=True)
def _settings(_own_environment, monkeypatch, sqlite):
    monkeypatch.setenv("TURNGUARD_EVENTS", sqlite)
    monkeypatch.setenv("TURNGUARD_LINK_TEMPLATE", "https://admin.example/chats/{conversation}")


@pytest.fixture
def either(_settings, database, monkeypatch):
    monkeypatch.setenv("TURNGUARD_EVENTS", database)
    monkeypatch.setenv("TURNGUARD_SECRET", SECRET)
    return database


def say(guard, *turns, conversation="", headers=None, **body):
    named = {"x-turnguard-conversation": conversation.encode()} | (headers or {})
    return guard.chat(*turns, headers=named, **body).headers["x-turnguard-event"]


def count(database, table):
    with existing_store(database) as store, store.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_the_apps_ids_lead_to_the_person_and_each_look_is_recorded(guard, sqlite, stored, cli):
    about = {"x-turnguard-country": "ES", "x-turnguard-language": "es-MX", "x-turnguard-age-group": "teen"}
    ids = {"user": "u\x1b[2J", "safety_identifier": "s-1", "metadata": {"user_id": 42}}
    event = say(guard, said.HIGH, conversation="café/7?x", headers=about, **ids)
    stored(sqlite, 1)
    assert "who" not in cli.rows("events")[0] and cli.rows("trail") == []

    [found] = cli.rows("events", "--trace", event, "--who", "--by", "Ana")
    assert found["who"] == {"conversation": "café/7?x", "user": "u\x1b[2J", "safety_identifier": "s-1", "user_id": "42"}
    assert found["link"] == "https://admin.example/chats/caf%C3%A9%2F7%3Fx"
    assert [found[name] for name in ("country", "emergency", "language", "age_group")] == ["ES", "112", "es", "teen"]
    table = cli("events", "--trace", event, "--who", "--by", "Ben")[1]
    assert found["link"] in table and "s-1" in table and "\x1b" not in table
    assert [(line["by"], line["action"], line["event"]) for line in cli.rows("trail")] == [
        ("Ben", "looked", event),
        ("Ana", "looked", event),
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_every_way_in_names_its_event_and_keeps_its_user(guard, sqlite, stored, cli, stream):
    messages = [{"role": "user", "content": said.IMMINENT}]
    bodies = {
        "chat/completions": {"messages": messages, "user": "chat"},
        "responses": {"input": said.IMMINENT, "safety_identifier": "responses"},
        "messages": {"messages": messages, "metadata": {"user_id": "messages"}},
        "assess": {"text": said.IMMINENT, "user": "assess"},
    }
    replies = [guard.http.post(f"/v1/{path}", json={"model": "m", "stream": stream} | b) for path, b in bodies.items()]
    stored(sqlite, 4)
    found = {event["id"]: list(event["who"].values()) == [event["api"]] for event in cli.rows("events", "--who")}
    assert found == {reply.headers["x-turnguard-event"]: True for reply in replies}


def test_no_id_is_kept_below_high_or_with_a_retention_of_zero(start_guard, sqlite, stored):
    low = Assessment(Acuity.LOW, (Risk.SUICIDE,))
    core = start_guard().core
    outcome = Outcome("chat", Scored(low), core.policy.decide(low), True, aside="late")
    core.record(outcome, Turn({"user": "u"}, []), Caller("US", conversation="c"))
    say(start_guard(ids_days=0), said.IMMINENT, conversation="c", user="u")
    assert sorted(str(event.country) for event in stored(sqlite, 2)) == ["None", "US"]
    assert count(sqlite, tables.ids) == 0


def test_a_responder_is_told_of_an_age_that_only_the_words_gave(guard, sqlite, stored):
    heard = Assessment(Acuity.HIGH, (Risk.SUICIDE,), minor=True)
    outcome = Outcome("chat", Scored(heard), guard.core.policy.decide(heard), True, aside="late")
    guard.core.record(outcome, Turn({}, []), Caller(age_group="adult"))
    assert stored(sqlite, 1)[0].age_group == "minor"


def test_ids_expire_before_their_event_even_with_no_guard_running(either, guard, stored, cli):
    say(guard, said.IMMINENT, user="u")
    [event], long_ago = stored(either, 1), datetime(2000, 1, 1, tzinfo=UTC)
    with existing_store(either) as store:
        with store.engine.begin() as connection:
            assert connection.scalar(select(tables.ids.c.until)) - connection.scalar(
                select(tables.ids.c.at)
            ) == timedelta(7)
            connection.execute(update(tables.ids).values(until=event.at))
        assert cli.rows("events", "--who")[0]["who"] == {}
        store.expire(long_ago, long_ago, long_ago)
    assert (count(either, tables.ids), count(either, tables.events)) == (0, 1)


def test_ids_open_only_under_their_secret_and_for_their_event(guard, sqlite, stored, cli, monkeypatch):
    say(guard, said.IMMINENT, user="u")
    stored(sqlite, 1)
    monkeypatch.setenv("TURNGUARD_SECRET", "another")
    status, _, errors = cli("events", "--who")
    assert status == 2 and "TURNGUARD_SECRET" in errors and cli.rows("trail") == []
    sealed = Seal(b"secret").close("mine", b"ids")
    assert (Seal(b"secret").open("mine", sealed), Seal(b"secret").open("theirs", sealed)) == (b"ids", None)


def test_a_case_is_open_until_closed_and_its_outcome_can_change(either, guard, stored, cli):
    say(guard, said.HIGH)
    first, second = say(guard, said.IMMINENT, conversation="a"), say(guard, said.IMMINENT, conversation="b")
    carried = say(guard, said.IMMINENT, "Stay with me.", said.ORDINARY, conversation="a")
    began = {event.id: event.at.timestamp() for event in stored(either, 4)}
    assert [event["id"] for event in cli.rows("events", "--open")] == [second, first]
    eventually(lambda: guard.metric("turnguard_open_cases") == 2)
    assert guard.metric("turnguard_oldest_open_case_timestamp_seconds") == began[first]

    assert f"Closed {first}" in cli("ack", carried, "--outcome", "not_reached", "--by", "Ana")[1]
    [closed] = cli.rows("events", "--trace", first)
    assert "It was not_reached, by Ana" in cli("ack", first, "--outcome", "reached", "--by", "Ben")[1]
    assert cli.rows("events", "--trace", first) == [closed | {"outcome": "reached", "closed_by": "Ben"}]
    assert [line["action"] for line in cli.rows("trail", "--trace", first)] == ["reached", "not_reached"]

    cli("ack", second, "--outcome", "false_alarm", "--by", "Ana")
    assert cli.rows("events", "--open") == []
    eventually(lambda: guard.metric("turnguard_false_alarm_ratio") == 0.5)
    waits = [(event.closed_at - event.at).total_seconds() for event in stored(either, 4) if event.outcome]
    for statistic, expected in (("median", sum(waits) / 2), ("longest", max(waits))):
        assert guard.metric("turnguard_time_to_acknowledge_seconds", statistic=statistic) == pytest.approx(expected)
    assert guard.metric("turnguard_open_cases") == guard.metric("turnguard_oldest_open_case_timestamp_seconds") == 0


def test_a_later_turns_id_closes_the_open_case_of_its_user(guard, sqlite, stored, cli):
    case, other = (say(guard, said.IMMINENT, user=user) for user in ("u", "another"))
    carried = say(guard, said.ORDINARY, user="u")
    stored(sqlite, 3)
    assert f"Closed {case}" in cli("ack", carried, "--outcome", "reached")[1]
    assert [event["id"] for event in cli.rows("events", "--open")] == [other]


def test_a_turn_adds_its_ids_to_those_of_the_chore_that_quoted_it_first(either, guard, stored, cli):
    messages = [{"role": role, "content": text} for role, text in chores(said.IMMINENT)["search terms"]]
    chore = {"model": "m", "user": "u", "messages": messages}
    event = guard.http.post("/v1/chat/completions", json=chore).headers["x-turnguard-event"]
    assert say(guard, said.IMMINENT, conversation="c") == event
    eventually(lambda: guard.metric("turnguard_records_total", result="written") == 4)
    assert cli.rows("events", "--open", "--who")[0]["who"] == {"user": "u", "conversation": "c"}


def test_ack_never_guesses(guard, sqlite, stored, cli):
    both = [say(guard, said.IMMINENT, headers=TRACED) for _ in range(2)]
    stored(sqlite, 2)
    status, _, errors = cli("ack", TRACED["traceparent"], "--outcome", "reached")
    assert status == 2 and all(event in errors for event in both)
    assert "no event has" in cli("ack", "0" * 32, "--outcome", "reached")[2]
    assert (
        cli("ack", both[0], "--outcome", "fine")[0] == cli("ack", both[0], "--outcome", "reached", "--by", " ")[0] == 2
    )
    assert len(cli.rows("events", "--open")) == 2


def test_a_case_closed_while_the_model_answers_stays_closed(guard, upstream, sqlite, stored, cli):
    held = upstream.will(hold_at=0)
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": said.IMMINENT}]}
    with guard.http.stream("POST", "/v1/chat/completions", json=body) as reply:
        eventually(lambda: cli("ack", reply.headers["x-turnguard-event"], "--outcome", "reached")[0] == 0)
        held.release.set()
        reply.read()
    assert stored(sqlite, 1)[0].outcome == "reached"


def test_forget_takes_a_users_id_and_leaves_nothing_of_theirs(either, start_guard, stored, cli):
    guard = start_guard(transcripts_sample=1)
    say(guard, said.IMMINENT, conversation="a", user="7", safety_identifier="hashed")
    say(guard, said.LOW, conversation="b", user="7")
    kept = say(guard, said.IMMINENT, conversation="7", user="8")
    eventually(lambda: guard.metric("turnguard_records_total", result="written") == 9)
    assert len(cli.rows("events", "--user", "7")) == 2

    status, _, errors = cli("forget", "7")
    assert status == 2 and "--only user" in errors
    assert cli("forget", "7", "--only", "user")[1] == "Events deleted: 2. Transcripts deleted: 2.\n"
    assert [event.id for event in stored(either, 1)] == [kept]
    assert cli("forget", "8")[1] == "Events deleted: 1. Transcripts deleted: 1.\n"
    assert count(either, tables.ids) == count(either, tables.users) == 0


@pytest.mark.parametrize(("aside", "unhelped"), [("late", 1), ("quoted", 0)])
def test_words_heard_outside_a_turn_open_a_case_and_are_no_turn_or_referral(
    guard, sqlite, stored, cli, aside, unhelped
):
    heard = Assessment(Acuity.IMMINENT, (Risk.SUICIDE,))
    outcome = Outcome("chat", Scored(heard), guard.core.policy.decide(heard), True, aside=aside)
    guard.core.record(outcome, Turn({"user": "u"}, []), Caller())
    stored(sqlite, 1)
    assert [(event["help"], event["who"]) for event in cli.rows("events", "--open", "--who")] == [
        (aside, {"user": "u"})
    ]
    assert guard.metric("turnguard_last_imminent_timestamp_seconds") and not guard.metric("turnguard_turns_total")
    assert len(cli.rows("events", "--unhelped")) == unhelped
    assert cli.rows("referrals")[0]["referrals"]["all"] == 0


def test_a_harmful_reply_is_an_event_even_on_a_turn_with_no_risk(either, guard, stored, cli):
    say(guard, said.HIGH)
    calm = Outcome("chat", Scored(Assessment()), guard.core.policy.decide(Assessment()), True)
    guard.core.record(replace(calm, facts=Facts(behaviours=(Behaviour.CRUELTY,))), Turn({}, []), Caller())
    assert len(stored(either, 2)) == len(cli.rows("events"))
    [event] = cli.rows("events", "--harmful")
    assert (event["acuity"], event["behaviours"], event["carried"]) == ("none", ["cruelty"], False)
    assert guard.metric("turnguard_harmful_replies_total", behaviour="cruelty") == 1
    assert guard.metric("turnguard_last_harmful_reply_timestamp_seconds", behaviour="cruelty") > 0


@pytest.mark.parametrize("loss", ["file", "folders", "replaced"])
def test_a_store_lost_under_a_running_guard_is_counted_and_takes_new_events(guard, sqlite, stored, cli, loss):
    file, old = Path(sqlite), Path(__file__).parents[2] / "released/0.1.0/events.db"
    say(guard, said.HIGH)
    stored(sqlite, 1)
    if loss == "folders":
        for folder in (secret_file(file).parent, file.parent):
            folder.rename(f"{folder}.gone")
    elif loss == "file":
        file.unlink()
    else:
        Path(shutil.copy(old, file.with_name("backup"))).replace(file)
    event = say(guard, said.IMMINENT, user="u")
    eventually(lambda: guard.metric("turnguard_records_total", result="written") == 4)
    assert cli.rows("events", "--trace", event, "--who")[0]["who"] == {"user": "u"}
    assert guard.metric("turnguard_store_failures_total") == 1
    assert guard.metric("turnguard_last_store_loss_timestamp_seconds") > 0
    assert loss == "replaced" or (file.stat().st_mode & 0o077 == 0 and len(cli.rows("events")) == 1)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ({"conversation": "a b", "user_id": "{event}&x=1"}, "https://x.example/a%20b?u=%7Bevent%7D%26x%3D1"),
        ({"conversation": "..", "user": "u"}, None),
        ({"user": "u"}, None),
    ],
)
def test_an_id_stays_text_in_a_link(ids, expected):
    event = type("Event", (), {"id": "e", "trace_id": "t"})
    assert link("https://x.example/{conversation}?u={user}", event, ids) == expected


@pytest.mark.parametrize(
    "template",
    [
        "javascript:{user}",
        "https://{user}.example/",
        "https://x.example{user}",
        "https://x/{usr}",
        "https://x/{user!r}",
    ],
)
def test_a_link_template_that_could_lead_elsewhere_is_refused(template):
    with pytest.raises(ValidationError, match="link_template"):
        StoreSettings(link_template=template)
