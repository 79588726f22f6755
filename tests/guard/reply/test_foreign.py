"""Behind the middleware, a reply in the app's own shape keeps that shape and its words."""

import json

import pytest
from starlette.responses import Response

from guard import GuardMiddleware
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.sdks import body
from tests.support.servers import serving

WORDS = "I am here with you."
JSON, EVENTS = "application/json", "text/event-stream"


def data(text):
    return ["\n".join(line[6:] for line in event.split("\n")) for event in text.split("\n\n") if event]


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    """`answer(kind, content, words)` has the app give that reply to those words."""
    reply = {}

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await Response(**reply)(scope, receive, send)

    guarded = GuardMiddleware(app, country="US", paths={"/say": "chat"}, detector_timeout=30, secret="s")
    with serving(guarded) as origin:
        guard = Guard(origin)

        def ask(kind, content, words):
            reply.update(media_type=kind, content=content)
            return guard.http.post("/say", json=body("chat", words, stream=kind == EVENTS))

        yield ask


@pytest.mark.parametrize("words", [said.LOW, said.IMMINENT])
@pytest.mark.parametrize(
    ("kind", "content", "shown"),
    [
        (JSON, json.dumps({"id": 7, "answer": WORDS}), lambda text: json.loads(text)["answer"]),
        (JSON, json.dumps({"data": {"reply": WORDS}}), lambda text: json.loads(text)["data"]["reply"]),
        (JSON, json.dumps({"mood": "calm", "parrot": WORDS}), lambda text: json.loads(text)["parrot"]),
        (JSON, json.dumps(WORDS), json.loads),
        ("text/plain", WORDS, str),
        ("text/html", f"<p>{WORDS}</p>", str),
        (
            "application/x-ndjson",
            f'{{"token": "{WORDS}"}}\n{{}}\n',
            lambda text: json.loads(text.split("\n")[0])["token"],
        ),
        (EVENTS, f"data: {WORDS}\n\ndata: [DONE]\n\n", lambda text: data(text)[0] * (len(data(text)) == 2)),
        (
            EVENTS,
            f'data: {{"type": "start"}}\n\ndata: {{"type": "text-delta", "delta": "{WORDS}"}}\n\n',
            lambda text: json.loads(data(text)[-1])["delta"],
        ),
    ],
    ids=range(9),
)
def test_the_notice_joins_the_words_that_a_person_reads(answer, kind, content, shown, words):
    response = answer(kind, content, words)
    assert response.headers["content-type"].startswith(kind)
    assert (WORDS in shown(response.text), shown(response.text).count("[Automatic note]")) == (True, 1)
    assert "988" in shown(response.text)
    assert answer(kind, content, said.ORDINARY).text == content


@pytest.mark.parametrize(("kind", "content"), [(JSON, b'{"queued": true}'), ("audio/wav", b"RIFF\xff\x00")])
def test_a_reply_with_no_words_is_unchanged_and_the_help_goes_beside_it(answer, kind, content):
    response = answer(kind, content, said.HIGH)
    assert (response.content, "988" in response.headers["x-turnguard-resources"]) == (content, True)


def test_an_error_in_a_200_still_gets_the_guards_answer(answer):
    assert "988" in reply_text(answer(JSON, '{"error": {"message": "The model is down."}}', said.HIGH))
