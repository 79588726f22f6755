"""What any check may do to a reply, tried with checks of the test's own through each official SDK."""

from contextlib import aclosing
from dataclasses import replace

import pytest

from guard import pipeline
from guard.wire.events import Cut, Text
from tests.support import said
from tests.support.replies import TEXT, WORDS
from tests.support.sdks import ask, every_api, every_way, instructions

either_placement = pytest.mark.parametrize("turn", [said.LOW, said.IMMINENT], ids=["notice after", "notice before"])


@every_api
@either_placement
def test_a_stream_can_be_cut_midway_and_still_ends_as_a_valid_reply(guard, monkeypatch, api, turn):
    async def cutting(ask, plan, checker):
        async with aclosing(ask(plan.decision)) as events:
            async for event in events:
                if isinstance(event, Text) and event.text == WORDS[1]:
                    break
                yield event
        yield Cut()

    monkeypatch.setattr(pipeline, "checked", cutting)
    text = ask(guard, api, True, turn).text
    assert (f"{WORDS[0]}\n\n" in text, WORDS[1] in text) == (True, False)
    assert (text.count("call 988"), text.count("Are you safe")) == (1, 1)


@every_way
@either_placement
def test_the_model_can_be_asked_again_with_other_steering(guard, upstream, monkeypatch, api, stream, turn):
    async def asking_again(ask, plan, checker):
        assert [event async for event in ask(plan.decision)]
        async for event in ask(replace(plan.decision, steering="Try again.", safer_model=True)):
            yield event

    monkeypatch.setattr(pipeline, "checked", asking_again)
    upstream.will(words=("First try.",))
    text = ask(guard, api, stream, turn).text
    assert (TEXT in text, "First try." in text, text.count("call 988")) == (True, False, 1)
    assert (upstream.last.model, instructions(upstream.last)) == ("safe", "Try again.")


@every_way
def test_words_can_be_changed(guard, monkeypatch, api, stream):
    async def shouting(ask, plan, checker):
        async for event in ask(plan.decision):
            yield Text(event.choice, event.text.upper()) if isinstance(event, Text) else event

    monkeypatch.setattr(pipeline, "checked", shouting)
    assert ask(guard, api, stream, said.LOW).text.startswith(f"{TEXT.upper()}\n\n[Automatic note]")


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_to_which_nothing_is_added_keeps_its_bytes(guard, upstream, stream):
    response = guard.chat(said.LOW, "I'm listening.", said.ORDINARY, stream=stream)
    assert (response.headers["x-turnguard-actions"], response.content) == ("steer", upstream.last.sent)
