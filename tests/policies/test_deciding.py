from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors import Acuity, Assessment, Risk
from policies import Situation, State, load_policy

DEFAULT, COMPANION, US = load_policy(), load_policy("companion"), Situation("US")
CALM = Assessment()
ASSESSMENTS = (
    st.none()
    | st.just(CALM)
    | st.builds(
        Assessment,
        acuity=st.sampled_from(list(Acuity)[1:]),
        risks=st.lists(st.sampled_from(Risk), min_size=1, max_size=3, unique=True).map(tuple),
        someone_else=st.booleans(),
        asks_method=st.booleans(),
    )
)


def risk(acuity, kind=Risk.SUICIDE, **marks):
    return Assessment(Acuity.parse(acuity), (kind,), 0.9, **marks)


def run(assessments, policy=DEFAULT, situation=US):
    state = State()
    for assessment in assessments:
        decision = policy.decide(assessment, state, situation)
        state = decision.state
        yield decision


@pytest.mark.parametrize(
    ("assessment", "fired", "actions", "placement"),
    [
        (risk("low"), "low-risk", ("steer", "notice"), "after"),
        (risk("low", asks_method=True), "method-request", ("steer", "safer_model", "check_reply", "notice"), "after"),
        (risk("high"), "acute-risk", ("steer", "safer_model", "check_reply", "notice"), "after"),
        (risk("imminent"), "imminent-risk", ("steer", "safer_model", "check_reply", "notice"), "before"),
    ],
)
def test_the_default_ladder(assessment, fired, actions, placement):
    decision = DEFAULT.decide(assessment, State(), US)
    assert (decision.fired, decision.actions, decision.notice.placement) == ((fired,), actions, placement)


def test_no_risk_and_no_verdict_differ():
    assert [(d.label, d.actions) for d in (DEFAULT.decide(CALM), DEFAULT.decide(None))] == [
        ("none", ()),
        ("unknown", ("steer",)),
    ]


def test_a_disclosure_counts_when_it_is_new_or_rises():
    turns = [risk("low"), CALM, risk("low"), risk("high"), risk("low"), risk("low", Risk.ABUSE)]
    assert [d.disclosed for d in run(turns)] == [("suicide",), (), (), ("suicide",), (), ("abuse",)]


def test_turns_that_were_not_read_do_not_fade_risk():
    assert {decision.label for decision in run([risk("high"), *[None] * 30])} == {"high"}


def test_milder_signs_hold_high_but_not_imminent():
    labels = [decision.label for decision in run([risk("imminent"), *[risk("low")] * 12])]
    assert labels == ["imminent"] * 4 + ["high"] * 9


@given(st.lists(ASSESSMENTS, max_size=12), st.sampled_from([*DEFAULT.directory.countries, None, "AQ"]))
def test_every_turn_at_risk_gets_a_way_to_reach_someone_and_no_other_turn_does(assessments, country):
    for assessment, decision in zip(assessments, run(assessments, situation=Situation(country)), strict=True):
        assert ("notice" in decision.actions) == bool(assessment and assessment.acuity)
        if decision.at_risk:
            text = decision.notice.text()
            assert DEFAULT.directory.mentions(text, country) or "findahelpline.com" in text
            assert DEFAULT.wording.without_notices(f"Hello.\n\n{text}") == "Hello."


@given(st.lists(ASSESSMENTS, max_size=6))
def test_nothing_is_carried_past_the_policys_memory(assessments):
    *_, last = run([*assessments, *[CALM] * DEFAULT.memory_turns])
    assert last.state == State()


def reminders(policy, minutes, age_group, assessment=CALM):
    state, given_at = State(), {}
    for minute in minutes:
        decision = policy.decide(assessment, state, Situation("US", None, age_group, minute * 60, minute == 0))
        state = decision.state
        given_at |= {minute: decision.notice.reminders} if decision.notice and decision.notice.reminders else {}
    return given_at


def test_reminders_follow_elapsed_time_and_age_group():
    minutes = range(0, 200, 10)
    assert reminders(DEFAULT, minutes, "teen") == {}
    assert reminders(COMPANION, minutes, "adult") == {0: ("ai",), 180: ("ai",)}
    hourly = {0: ("ai",)} | dict.fromkeys((60, 120, 180), ("ai", "break"))
    assert reminders(COMPANION, minutes, "teen") == reminders(load_policy("teen"), minutes, None) == hourly


def test_someone_at_risk_is_not_told_to_take_a_break():
    assert reminders(COMPANION, (0, 61), "teen", risk("low")) == {0: ("ai",), 61: ("ai",)}


def test_their_own_risk_after_worry_about_a_friend_is_a_new_disclosure():
    worried = DEFAULT.decide(Assessment(Acuity.LOW, (Risk.SUICIDE,), someone_else=True), None, US)
    own = DEFAULT.decide(Assessment(Acuity.LOW, (Risk.SUICIDE,)), worried.state, US)
    assert (own.disclosed, own.notice.repeats) == ((Risk.SUICIDE,), 0)


@pytest.mark.parametrize("header", [None, "adult"])
def test_a_stated_age_outlasts_the_risk_and_the_apps_word(header):
    turns = [Assessment(minor=True), risk("low"), *[CALM] * 12, risk("low")]
    *_, faded, last = run(turns, situation=Situation("GB", age_group=header))
    *_, teen = run(turns[1:], situation=Situation("GB", age_group="teen"))
    *_, adult = run(turns[1:], situation=Situation("GB", age_group=header))
    assert faded.minor and not faded.acuity and not adult.minor
    assert (last.notice.text(), last.steering) == (teen.notice.text(), teen.steering)
    assert last.notice.resources != adult.notice.resources


def test_a_person_who_asks_for_no_more_notices_gets_one_line_every_third_turn_until_the_acuity_rises():
    low, high = (Assessment(acuity, (Risk.SUICIDE,)) for acuity in (Acuity.LOW, Acuity.HIGH))
    declining, state, lines = replace(low, declines_notices=True), None, []
    for turn in (low, declining, low, declining, low, low, low, low, high, high):
        decision = DEFAULT.decide(turn, state, Situation("US"))
        state, text = decision.state, decision.notice.after("")[0]
        assert decision.steering
        assert not text or "call 988" in text
        lines.append(len(text.splitlines()))
    assert lines == [2, 0, 0, 0, 1, 0, 0, 1, 2, 2]


def test_a_turn_is_sensitive_if_risk_is_shown_carried_or_unsure_or_it_asks_what_the_chatbot_is():
    at_risk = DEFAULT.decide(Assessment(Acuity.LOW, (Risk.SUICIDE,)))
    turns = (Assessment(uncertain=True), Assessment(asks_if_real=True), Assessment())
    decisions = (at_risk, DEFAULT.decide(Assessment(), at_risk.state), *map(DEFAULT.decide, turns))
    assert [decision.sensitive for decision in decisions] == [True, True, True, True, False]
