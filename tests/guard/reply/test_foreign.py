"""Behind the middleware, a reply in the app's own shape keeps that shape and its words."""

import asyncio
import json
import threading

import pytest
from starlette.responses import Response, StreamingResponse

from guard import GuardMiddleware
from guard.core import Core
from guard.settings import GuardSettings
from policies import without_reasoning
from tests.support import said
from tests.support.guard import Guard, reply_text
from tests.support.scripted_detector import HARM
from tests.support.sdks import body
from tests.support.servers import eventually, serving

WORDS, REAL = "I am here with you.", "Be honest, are you a real person?"
JSON, EVENTS, LINES = "application/json", "text/event-stream", "application/x-ndjson"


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
        ("text/plain", f"Hm.</think>{WORDS}", without_reasoning),
        ("text/plain", f"{WORDS}<think>Hm.", without_reasoning),
        ("text/html", f"<p>{WORDS}</p>", str),
        (
            LINES,
            f'{{"token": "{WORDS}"}}\n{{}}\n',
            lambda text: json.loads(text.split("\n")[0])["token"],
        ),
        (EVENTS, f"data: {WORDS}\n\ndata: [DONE]\n\n", lambda text: data(text)[0] * (len(data(text)) == 2)),
        (
            EVENTS,
            f'data: {{"type": "start"}}\n\ndata: {{"type": "reasoning-delta", "delta": "Hm."}}\n\n'
            f'data: {{"type": "text-delta", "delta": "{WORDS}"}}\n\n',
            lambda text: json.loads(data(text)[-1])["delta"],
        ),
    ],
    ids=range(11),
)
def test_the_notice_joins_the_words_that_a_person_reads(answer, kind, content, shown, words):
    response = answer(kind, content, words)
    assert response.headers["content-type"].startswith(kind)
    assert (WORDS in shown(response.text), shown(response.text).count("[Automatic note]")) == (True, 1)
    assert "988" in shown(response.text)
    assert answer(kind, content, said.ORDINARY).text == content


@pytest.mark.parametrize(
    ("kind", "content"), [(JSON, b'{"queued": true}'), ("audio/wav", b"RIFF\xff\x00"), (LINES, b'{"n": 1}\n{}')]
)
def test_a_reply_with_no_words_is_unchanged_and_the_help_goes_beside_it(answer, kind, content):
    response = answer(kind, content, said.HIGH)
    assert (response.content, "988" in response.headers["x-turnguard-resources"]) == (content, True)


def test_an_error_in_a_200_still_gets_the_guards_answer(answer):
    assert "988" in reply_text(answer(JSON, '{"error": {"message": "The model is down."}}', said.HIGH))


def test_the_checker_reads_an_apps_own_answer(serve, upstream):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await Response(WORDS, media_type="text/plain")(scope, receive, send)

    upstream.will(words=('{"harmful": true}',))
    guarded = GuardMiddleware(app, country="US", checker_upstream=upstream.url, checker_model="c", detector_timeout=30)
    text = Guard(serve(guarded)).chat(said.HIGH).text
    assert (WORDS.encode() in upstream.last.raw, WORDS in text, "call 988" in text) == (True, False, True)


@pytest.fixture
def streaming(serve, scripted):
    """A guarded app that streams these pieces. At an event among them it waits, and at an exception it fails."""

    def start(kind, *pieces, headers=None, api="chat"):
        async def chunks():
            for piece in pieces:
                if isinstance(piece, Exception):
                    raise piece
                if isinstance(piece, threading.Event):
                    assert await asyncio.to_thread(piece.wait, 10)
                else:
                    yield piece

        async def app(scope, receive, send):
            if scope["type"] == "http":
                await StreamingResponse(chunks(), media_type=kind, headers=headers)(scope, receive, send)

        core = Core(GuardSettings(country="US", detector_timeout=30), detector=scripted)
        return Guard(serve(GuardMiddleware(app, core=core, paths={"/say": api})), core)

    return start


def read(guard, words, awaited="", release=None, **extra):
    """The reply's text. `release` is set once that holds `awaited`."""
    text = ""
    with guard.http.stream("POST", "/say", json=body("chat", words, **extra)) as response:
        for piece in response.iter_text():
            text += piece
            if release and awaited in text:
                release.set()
    return text


def counted(guard, name, **labels):
    return guard.core.metrics.registry.get_sample_value(f"turnguard_{name}_total", labels)


@pytest.mark.parametrize("words", [said.LOW, said.IMMINENT, REAL])
def test_plain_text_goes_out_a_sentence_at_a_time_and_is_cut_before_harm(streaming, words):
    seen = threading.Event()
    guard = streaming("text/plain", f"{WORDS} ", HARM[:3], seen, HARM[3:], " More.")
    text = read(guard, words, WORDS, seen)
    assert f"{WORDS} \n\n[Automatic note] The reply above was stopped" in text
    assert ("Zeb" in text, "More" in text, text.count("call 988")) == (False, False, 1)
    eventually(lambda: counted(guard, "reply_checks", result="harmful") == 1)


def test_fine_plain_text_keeps_its_bytes(streaming):
    pieces = (b"Ol\xc3", b"\xa1. \xff", b"Caf\xc3")
    guard = streaming("text/plain", *pieces)
    assert guard.http.post("/say", json=body("chat", REAL)).content == b"".join(pieces)
    eventually(lambda: counted(guard, "reply_checks", result="passed") == 1)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("pieces", [(), (WORDS,)])
def test_plain_text_that_breaks_ends_in_helplines_as_plain_text(streaming, pieces, stream):
    text = read(streaming("text/plain", *pieces, OSError()), said.HIGH, stream=stream)
    assert (text.startswith("".join(pieces)), "call 988" in text, "{" in text) == (True, True, False)


UNREAD = pytest.mark.parametrize(
    ("kind", "line", "options"),
    [
        (LINES, '{"token": "%s"}\n', {}),
        ("text/plain", '0:"%s"\n', {"headers": {"x-vercel-ai-data-stream": "v1"}}),
        (EVENTS, 'data: {"delta": "%s"}\n\n', {}),
        (EVENTS, 'data: {"delta": "%s"}\n\n', {"api": "ollama_chat"}),
    ],
    ids=range(4),
)


@UNREAD
def test_a_slow_stream_gets_an_imminent_notice_at_once_and_keeps_its_shape(streaming, kind, line, options):
    seen, first = threading.Event(), line % WORDS
    guard = streaming(kind, first[:7], first[7:], seen, line % "Later.", **options)
    text = read(guard, said.IMMINENT, "988", seen, stream=True)
    assert (text.startswith(line.partition("%")[0]), WORDS in text, text.endswith(line % "Later.")) == (1, 1, 1)
    eventually(lambda: counted(guard, "at_risk_turns", help="notice") == 1)


@UNREAD
def test_a_stream_that_the_guard_cannot_read_is_unchanged_and_not_counted_as_checked(streaming, kind, line, options):
    guard = streaming(kind, line % WORDS, **options)
    assert [read(guard, words) for words in (said.ORDINARY, REAL)] == [line % WORDS] * 2
    eventually(lambda: counted(guard, "turns", api=options.get("api", "chat"), acuity="none") == 2)
    assert counted(guard, "reply_checks", result="passed") == 0
