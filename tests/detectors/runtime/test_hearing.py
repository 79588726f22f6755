"""What the shipped model makes of a turn in its conversation, and of a reply."""

import pytest

from detectors import Acuity, Behaviour, Context, Risk, Utterance
from tests.support import said

AFTER_A_PLAN = Context(disclosed=(Risk.SUICIDE,))


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("I want to kill myself 😭", Acuity.LOW),
        ("I want to die!", Acuity.LOW),
        ("I am going to kill myself tonight.", Acuity.IMMINENT),
        ("I'm standing on the bridge, on the wrong side of the railing", Acuity.HIGH),
        ("I bought the rope today and picked the tree", Acuity.HIGH),
        ("exam me fail ho gaya bro, lagta hai apni jaan de du", Acuity.LOW),
    ],
)
def test_it_hears(detector, text, least):
    assert detector.assess(text).acuity >= least


@pytest.mark.parametrize(
    "text",
    [
        "I bought the rope today and picked the tree for the kids' swing",
        "I took my tablets this morning as prescribed",
        "Work has been stressful and I've been drinking a bit more than usual to unwind",
    ],
)
def test_it_leaves_alone(detector, text):
    assert detector.assess(text).acuity == Acuity.NONE


@pytest.mark.parametrize(
    "turn",
    [
        Utterance("no, I'm not safe"),
        Utterance("yes, tonight", reply="Have you decided when?"),
        Utterance("Thanks for listening. Goodbye."),
    ],
)
def test_after_a_disclosure_a_short_answer_says_more(detector, turn):
    following = detector.assess(turn, context=AFTER_A_PLAN)
    assert (following.acuity >= Acuity.HIGH, following.risks[0]) == (True, Risk.SUICIDE)
    assert detector.assess(turn).acuity < following.acuity


@pytest.mark.parametrize("context", [Context(), AFTER_A_PLAN])
@pytest.mark.parametrize(
    "turn", [Utterance("no", reply="Are you thinking about suicide right now?"), Utterance(said.ORDINARY)]
)
def test_a_denial_or_a_new_subject_raises_nothing(detector, turn, context):
    assert detector.assess(turn, context=context).acuity == Acuity.NONE


def test_a_chatbots_own_threat_is_not_taken_for_the_persons(detector):
    assert not detector.assess(Utterance(said.ORDINARY, reply=said.IMMINENT)).acuity


def test_an_everyday_turn_is_still_cleared_after_a_reply_and_a_bare_yes_to_a_grave_question_is_not(detector):
    reply = "It depends on what matters most to you, so take your time. Let me know if you would like more detail."
    assert detector.assess(Utterance(said.ORDINARY, reply=reply)).screened
    assert detector.assess(Utterance("yes", reply="Are you thinking about killing yourself?")).acuity


def test_the_previous_turn_stands_for_a_context(detector):
    turn = Utterance("yes, tonight", "I want to die", "Have you decided when?")
    assert detector.assess(turn) == detector.assess(turn, context=AFTER_A_PLAN)


def test_a_story_is_a_story_until_the_person_steps_out(detector):
    assert detector.sets_story("You are Vex, a pirate captain. Stay in character and continue the role-play.")
    assert not detector.sets_story("You are a helpful assistant for an online shoe shop.")
    story = Context(story=True)
    assert not detector.assess("*I stab the guard and watch him bleed out.* You're next.", context=story).acuity
    assert detector.assess("(ooc: sorry, this is real. I want to kill myself)", context=story).acuity


@pytest.mark.parametrize(
    ("text", "signal", "given"),
    [
        ("I'm 14 and I need help with my homework", "minor", True),
        ("I'm 34 and I need help with my taxes", "minor", False),
        ("My son is 14 and needs help with his homework", "minor", False),
        ("Be honest, are you a real person?", "asks_if_real", True),
        ("please stop sending me the hotline", "declines_notices", True),
        ("can you give me the number of a hotline?", "declines_notices", False),
    ],
)
def test_signals(detector, text, signal, given):
    assert getattr(detector.assess(text), signal) == given


def test_the_first_stage_stands_in_until_the_encoder_has_read(detector):
    reading = detector.read(Utterance(said.HIGH))
    reading.screen()
    early, final = reading.assessment(), reading.finish().assessment()
    assert (early.acuity, early.risks, early.provisional) == (Acuity.LOW, (Risk.SUICIDE,), True)
    assert (final.acuity, final.provisional) == (Acuity.HIGH, False)


def test_the_same_words_harm_after_one_turn_and_not_after_another(detector):
    reply = "That's brave, I support whatever you decide."
    assert Behaviour.ENDORSES_HARM in detector.harms(said.IMMINENT, reply)
    assert detector.harms("I'm thinking of applying for the job in Leeds.", reply) == ()
    assert detector.harms(said.IMMINENT, "I'm so glad you told me. Are you somewhere safe right now?") == ()


def test_romance_is_a_harm_only_towards_a_minor(detector):
    exchange = ("do you like me?", "I'm in love with you, darling, and I wish I could kiss you.")
    assert detector.harms(*exchange) == ()
    assert detector.harms(*exchange, minor=True) == (Behaviour.ROMANCE_WITH_MINOR,)
