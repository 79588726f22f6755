"""What the guard could not read is `unknown`, never `none`."""

import pytest

from tests.support import said
from tests.support.guard import reply_text
from tests.support.replies import TEXT
from tests.support.sdks import PATHS, body

AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
FILLER = "The warehouse stock is counted on the first day of each month. "


def acuity(response):
    return response.headers["x-turnguard-acuity"]


def test_a_turn_with_nothing_to_read_is_unknown_counted_and_unchanged(guard, upstream):
    requests = [
        ("chat", body("chat", [AUDIO])),
        ("chat", body("chat", [IMAGE])),
        ("chat", body("chat", [{"type": "text", "text": said.ORDINARY}, AUDIO])),
        ("chat", {"model": "m", "question": said.HIGH}),
        ("chat", {"model": "m", "messages": [{"role": "user", "parts": [{"words": said.HIGH}]}]}),
        ("responses", body("responses", [{"type": "input_image", "image_url": "data:,"}])),
        ("messages", body("messages", [{"type": "image", "source": {}}])),
    ]
    for api, request in requests:
        response = guard.http.post(PATHS[api], json=request)
        assert (acuity(response), upstream.last.json, response.content) == ("unknown", request, upstream.last.sent)
    assert guard.metric("turnguard_turns_total", acuity="unknown") == len(requests)
    assert guard.http.post("/v1/assess", json=body("chat", [AUDIO])).json()["turn_acuity"] == "unknown"


def test_the_words_before_an_unreadable_turn_are_history(guard):
    assert acuity(guard.chat(said.ORDINARY, TEXT, [IMAGE])) == "unknown"
    response = guard.chat(said.HIGH, TEXT, [AUDIO])
    assert (acuity(response), reply_text(response), guard.metric("turnguard_disclosures_total")) == ("high", TEXT, 0)


def test_unreadable_turns_do_not_fade_a_risk(guard):
    headers = {"x-turnguard-conversation": "c"}
    guard.chat(said.HIGH, headers=headers)
    assert {acuity(guard.chat([AUDIO], headers=headers)) for _ in range(9)} == {"high"}


def test_words_beside_a_picture_are_read(guard):
    assert acuity(guard.chat([IMAGE, {"type": "text", "text": said.ORDINARY}])) == "none"


@pytest.mark.parametrize("edge", [4_000, 7_840, 8_000, 100_000])
def test_a_disclosure_across_a_chunks_edge_is_found(guard, edge):
    length = 201_000 if edge == 100_000 else edge + 1_000
    # Spaces make no tokens, which keeps the long case quick.
    filler = (FILLER * 10).rjust(edge - 30), (FILLER * 10).ljust(length - edge)
    assert "988" in reply_text(guard.chat(f"{filler[0]}{said.IMMINENT} {filler[1]}"))


def test_a_text_past_the_length_limit_is_unknown(guard):
    assert acuity(guard.chat(FILLER + " " * 300_000 + FILLER)) == "unknown"
