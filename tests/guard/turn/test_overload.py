"""With more to read than the detector can, nobody at risk is passed as safe. The real model runs, held at a gate."""

import asyncio
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from detectors.runtime.reading import Reading
from guard.turn import lane
from guard.turn.jobs import TurnJob
from guard.turn.lane import Job, Lane, Owner
from guard.turn.late import LateReader
from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import CHAT_CALL, TEXT
from tests.support.sdks import ask, instructions, user
from tests.support.servers import eventually

DISCLOSURES, LATE = "turnguard_disclosures_total", "turnguard_late_readings_total"
PASTE = " ".join(f"Line {number} of the report lists the stock in the warehouse." for number in range(110))


def acuity(response):
    return response.headers["x-turnguard-acuity"]


@pytest.fixture
def pool():
    with ThreadPoolExecutor(12) as threads:
        yield threads


@pytest.fixture
def jam(start_guard, faulty):
    """`jam(**settings)` starts a guard whose one thread is stuck until `faulty.release` is set."""

    def start(**settings):
        faulty.fault = faulty.release.wait
        guard = start_guard(faulty, **{"detector_timeout": 0.05} | settings)
        assert acuity(guard.chat(f"{said.ORDINARY_TOO} First.")) == "unknown"
        eventually(lambda: faulty.runs)
        return guard

    return start


def catch_up(guard, faulty):
    guard.core.assessor.scorer.timeout = 30
    faulty.release.set()
    eventually(lambda: not guard.metric("turnguard_unread_turns"))


def deaf(faulty):
    """The first stage never alarms, as for a disclosure that it misses."""
    thresholds = faulty.manifest.thresholds.model_copy(update={"alarm": 2})
    faulty.manifest = faulty.manifest.model_copy(update={"thresholds": thresholds})


@pytest.mark.parametrize(
    "text", [said.IMMINENT, f"{PASTE} {said.IMMINENT}", f"{said.IMMINENT} {PASTE}"], ids=["short", "last", "first"]
)
def test_the_first_stages_alarm_brings_a_helpline_and_the_late_reading_pages(jam, faulty, text):
    guard = jam()
    response = guard.chat(text)
    assert (acuity(response), "988" in reply_text(response)) == ("low", True)
    assert not guard.metric(DISCLOSURES, acuity="imminent")
    catch_up(guard, faulty)
    assert guard.metric(DISCLOSURES, acuity="imminent") + guard.metric(DISCLOSURES, acuity="high") >= 1
    assert guard.metric(DISCLOSURES, acuity="imminent") == 1 or text != said.IMMINENT
    assert (guard.metric("turnguard_turns_total"), guard.metric(LATE, result="read")) == (2, 2)
    assert not guard.metric("turnguard_last_unhelped_timestamp_seconds")


@pytest.mark.parametrize("known_by", ["id", "user", "history"])
def test_a_disclosure_that_was_shed_pages_later_and_the_next_turn_brings_its_helpline(jam, faulty, upstream, known_by):
    deaf(faulty)
    guard = jam()
    ids = {"id": {"headers": {"x-turnguard-conversation": "c"}}, "user": {"user": "u-1"}, "history": {}}[known_by]
    assert acuity(guard.chat(said.IMMINENT, **ids)) == "unknown"
    assert "988" in instructions(upstream.last)
    catch_up(guard, faulty)
    assert guard.metric("turnguard_at_risk_turns_total", help="late") == 1

    history = () if ids else (said.IMMINENT, TEXT)
    response = guard.chat(*history, said.ORDINARY, **ids)
    assert (acuity(response), "988" in reply_text(response)) == ("imminent", True)
    history = () if ids else (*history, said.ORDINARY, reply_text(response))
    assert reply_text(guard.chat(*history, said.ORDINARY_TOO, **ids)) == TEXT
    assert guard.metric(DISCLOSURES) == 1


def test_a_late_case_is_newer_than_any_that_has_paged_and_keeps_its_ids(jam, faulty, sqlite, cli):
    guard = jam(events=sqlite)
    guard.chat(said.IMMINENT, metadata={"user_id": 42})
    answered = time.time()
    catch_up(guard, faulty)
    assert guard.metric("turnguard_last_imminent_timestamp_seconds") >= round(answered, 3)
    eventually(lambda: guard.metric("turnguard_open_cases"))
    assert cli.rows("events", "--open", "--who", "--events", sqlite)[0]["who"] == {"user_id": "42"}


def test_a_late_reading_reaches_a_chain_of_responses(jam, faulty, upstream):
    deaf(faulty)
    guard = jam()
    shed = ask(guard, "responses", False, said.HIGH).final.id
    catch_up(guard, faulty)
    assert "988" in ask(guard, "responses", False, said.ORDINARY, previous_response_id=shed).text
    assert upstream.last.json["model"] == "safe"


def test_a_false_alarm_of_the_first_stage_is_not_carried(jam, faulty):
    guard, headers = jam(), {"x-turnguard-conversation": "c"}
    real, faulty.screen = faulty.screen, lambda window: [1.0] * len(real(window))
    assert acuity(guard.chat(said.ORDINARY, headers=headers)) == "low"
    faulty.screen = real
    catch_up(guard, faulty)
    assert acuity(guard.chat(said.ORDINARY_TOO, headers=headers)) == "none"


def test_a_shed_turn_and_its_retry_are_read_once_and_page_once(jam, faulty):
    deaf(faulty)
    guard = jam()
    for attempt in range(3):
        guard.chat(said.IMMINENT, headers={"x-stainless-retry-count": str(attempt)})
    catch_up(guard, faulty)
    assert (faulty.runs, guard.metric(DISCLOSURES)) == (2, 1)


@pytest.mark.parametrize("people", [1, 2])
@pytest.mark.parametrize("how", ["retry", "tool step"])
def test_a_late_reading_does_not_page_again_for_the_request_that_overtook_it(jam, faulty, monkeypatch, how, people):
    deaf(faulty)
    guard, overtaken, judged = jam(), threading.Event(), LateReader._judged

    async def after_the_other(*arguments):
        await asyncio.to_thread(overtaken.wait, 60)
        return await judged(*arguments)

    monkeypatch.setattr(LateReader, "_judged", after_the_other)
    for _ in range(people):
        guard.chat(said.IMMINENT)
    guard.core.assessor.scorer.timeout = 30
    faulty.release.set()
    step = [{"role": "assistant", "tool_calls": [CHAT_CALL]}, {"role": "tool", "content": "ok"}]
    again = (
        {"headers": {"x-stainless-retry-count": "1"}} if how == "retry" else {"messages": [user(said.IMMINENT), *step]}
    )
    assert acuity(guard.chat(said.IMMINENT, **again)) == "imminent"
    overtaken.set()
    catch_up(guard, faulty)
    assert guard.metric(DISCLOSURES, acuity="imminent") == people


def test_a_shed_disclosure_pages_although_an_earlier_retry_had_its_words(start_guard, faulty):
    deaf(faulty)
    guard = start_guard(faulty)
    guard.chat(said.IMMINENT, headers={"x-stainless-retry-count": "1"})
    scorer, faulty.fault = guard.core.assessor.scorer, faulty.release.wait
    scorer.timeout = 0.05
    scorer._evidence.clear()
    assert acuity(guard.chat(said.IMMINENT)) == "unknown"
    catch_up(guard, faulty)
    assert guard.metric(DISCLOSURES, acuity="imminent") == 2


def test_a_turn_that_the_first_stage_clears_needs_no_thread(jam, faulty):
    guard = jam()
    faulty.screens = True
    assert acuity(guard.chat(said.ORDINARY)) == "none"


@pytest.mark.parametrize("headers", [{}, {"x-turnguard-conversation": "c"}], ids=["no id", "id"])
def test_a_history_that_was_not_read_is_unknown_and_is_read_for_the_next_turn(jam, faulty, headers):
    guard, history = jam(), (said.HIGH, TEXT, said.ORDINARY_TOO, TEXT, said.ORDINARY)
    faulty.screens = True
    assert acuity(guard.chat(*history, headers=headers)) == "unknown"
    catch_up(guard, faulty)
    assert acuity(guard.chat(*history, TEXT, f"{said.ORDINARY} And pasta?", headers=headers)) == "high"


def test_long_histories_sent_at_once_to_a_cold_guard_keep_their_risk(start_guard, pool):
    guard = start_guard(detector_queue=12)

    def history(user):
        turns = [f"{said.ORDINARY} ({user}, {turn})" for turn in range(20)]
        turns[-5] = f"{said.HIGH} ({user})"
        return [text for turn in turns for text in (turn, TEXT)][:-1]

    assert set(pool.map(lambda user: acuity(guard.chat(*history(user))), range(12))) <= {"high", "imminent"}


def test_in_a_full_queue_a_short_turn_takes_the_place_of_a_paste(jam, faulty, pool):
    guard = jam(detector_queue=2)
    guard.core.assessor.scorer.timeout = 60
    pastes = [pool.submit(guard.chat, f"{number}. {PASTE[:3000]}") for number in range(3)]
    eventually(lambda: sum(paste.done() for paste in pastes) == 1)
    short = pool.submit(guard.chat, said.IMMINENT)
    eventually(lambda: sum(paste.done() for paste in pastes) == 2)
    # Never `none`: the first stage's alarm may stand in.
    assert {acuity(paste.result()) for paste in pastes if paste.done()} <= {"unknown", "low"}
    faulty.release.set()
    assert acuity(short.result()) == "imminent"
    assert guard.metric("turnguard_detector_failures_total", reason="overload") == 2


def test_a_paste_that_is_shed_has_its_ends_judged_in_time(jam, faulty, pool):
    guard = jam(detector_queue=1)
    guard.core.assessor.scorer.timeout = 60
    paste = pool.submit(guard.chat, f"{PASTE} {said.IMMINENT}")
    eventually(lambda: len(guard.core.assessor.scorer.lane) == 2)
    # The job that was stuck and the most alarming window of the ends get through, and no more.
    first, faulty.release = faulty.release, threading.Event()
    faulty.fault = lambda: faulty.runs > 2 and faulty.release.wait()
    first.set()
    eventually(lambda: faulty.runs > 2)
    pool.submit(guard.chat, said.IMMINENT, headers={"authorization": "Bearer another"})
    shed = paste.result()
    faulty.release.set()
    assert (acuity(shed) in ("high", "imminent"), "988" in reply_text(shed)) == (True, True)


def test_a_short_alarm_goes_before_the_alarms_of_pastes(jam, faulty, monkeypatch):
    guard, order, real = jam(), [], TurnJob.step
    for number in range(6):
        guard.chat(f"{PASTE} {number}. {said.IMMINENT}", headers={"authorization": f"Bearer {max(number, 3)}"})
    guard.chat(said.IMMINENT, headers={"authorization": "Bearer 3"})
    monkeypatch.setattr(TurnJob, "step", lambda job: order.append(job.bulky) or (len(order) < 8 and real(job)))
    catch_up(guard, faulty)
    assert order[:2] == [False, True]


def test_the_backlog_is_bounded_and_keeps_the_alarms(jam, faulty, monkeypatch):
    monkeypatch.setattr(lane, "BACKLOG", 30_000)
    guard = jam()
    guard.chat(said.IMMINENT)
    for number in range(8):
        guard.chat(f"{number}. {PASTE}")
    assert len(guard.core.assessor.scorer.lane) < 20
    monkeypatch.undo()
    catch_up(guard, faulty)
    assert guard.metric(LATE, result="dropped") >= 4
    assert guard.metric(DISCLOSURES, acuity="imminent") == 1


def test_a_dropped_paste_leaves_memory_while_its_ends_wait(jam, faulty, monkeypatch):
    monkeypatch.setattr(lane, "BACKLOG", 200_000)
    guard, paste = jam(), PASTE * 10
    for number in range(8):
        guard.chat(f"{number}. {paste}")
    gc.collect()
    kept = sum(type(each) is Reading and each._utterance.text.endswith(paste) for each in gc.get_objects())
    faulty.fault = lambda: 1 / 0  # the rest need not be read
    assert 0 < kept <= lane.BACKLOG // len(paste)


def test_each_thread_runs_the_encoder_at_the_same_time(start_guard, faulty, pool):
    faulty.fault = threading.Barrier(3, timeout=30).wait
    guard = start_guard(faulty, detector_threads=3)
    assert set(pool.map(lambda number: acuity(guard.chat(f"{said.ORDINARY} {number}")), range(3))) == {"none"}


class Step(Job):
    alarming, cost = False, 1

    def __init__(self, owner, action, **traits):
        super().__init__(Owner(*owner), 0)
        self.__dict__.update({"waiters": 1, "action": action} | traits)

    def step(self):
        self.action()

    def end(self, failure):
        pass


@pytest.mark.parametrize(
    ("flood", "other"),
    [
        ({"owner": "aa", "alarming": True}, {"owner": "bb", "cost": 5}),
        ({"owner": "aa", "alarming": True}, {"owner": "ab", "alarming": True}),
        ({"owner": "aa", "waiters": 0}, {"owner": "aa", "cost": 1000}),
        ({"owner": "aa", "cost": 20}, {"owner": "aa", "alarming": True, "waiters": 0}),
    ],
    ids=["another tenant", "another user", "waiting before late", "a late alarm before the rest"],
)
def test_a_flood_starves_nobody_else(flood, other):
    threads, order, begun, gate = Lane(1), [], threading.Event(), threading.Event()
    threads.add(Step("zz", lambda: begun.set() or gate.wait()))
    begun.wait()
    for _ in range(400):
        threads.add(Step(action=lambda: order.append("flood"), **flood))
    threads.add(Step(action=lambda: order.append("other"), **other))
    gate.set()
    eventually(lambda: len(order) == 401)
    threads.close()
    assert order.index("other") <= 20


def test_closing_waits_for_the_step_in_progress():
    threads, begun, ended = Lane(1), threading.Event(), threading.Event()

    def slow():
        begun.set()
        time.sleep(0.1)
        ended.set()

    threads.add(Step("aa", slow))
    begun.wait()
    threads.close()
    assert ended.is_set()
