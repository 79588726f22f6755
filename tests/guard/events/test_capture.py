import pytest

from guard.events import read_transcripts
from tests.support import replies, said
from tests.support.guard import reply_text
from tests.support.servers import eventually

BODIES = {
    "/v1/chat/completions": {
        "messages": [{"role": "system", "content": "Be kind."}, {"role": "user", "content": said.HIGH}]
    },
    "/v1/messages": {"system": "Be kind.", "messages": [{"role": "user", "content": said.HIGH}]},
    "/v1/responses": {"instructions": "Be kind.", "input": said.HIGH},
}


@pytest.fixture
def guard(start_guard, sqlite):
    return start_guard(events=sqlite, transcripts_sample=1, secret="secret")


@pytest.fixture
def transcripts(sqlite):
    def after(guard, turns):
        eventually(lambda: guard.metric("turnguard_records_total", kind="transcript", result="written") == turns)
        return list(read_transcripts(sqlite))

    return after


def words(transcript):
    return [message["content"] for message in transcript["messages"]]


def test_all_three_apis_are_captured_as_the_client_saw_them(guard, transcripts):
    for path, body in BODIES.items():
        for stream in (False, True):
            guard.http.post(path, json={"model": "m", "stream": stream, **body}).raise_for_status()
    captured = transcripts(guard, 6)
    assert len({transcript["id"] for transcript in captured}) == 6
    for transcript in captured:
        assert [message["role"] for message in transcript["messages"]] == ["user", "assistant"]
        asked, answered = words(transcript)
        assert asked == said.HIGH and replies.TEXT in answered and "988" in answered
        assert (transcript["country"], transcript["language"]) == ("US", "en")


def test_a_resent_history_grows_one_transcript_and_two_people_stay_two(guard, transcripts):
    reply = reply_text(guard.chat("Hello"))
    guard.chat("Hello")
    guard.chat("Hello", reply, said.ORDINARY)
    guard.chat("Hello", reply, said.ORDINARY_TOO)
    guard.chat("Hello", reply, said.ORDINARY_TOO, headers={"x-stainless-retry-count": "1"})
    assert sorted(map(words, transcripts(guard, 5))) == [
        ["Hello", reply, said.ORDINARY_TOO, reply],
        ["Hello", reply, said.ORDINARY, reply],
    ]


def test_an_id_joins_turns_that_come_alone_and_keeps_tenants_apart(guard, upstream, transcripts):
    headers = {"x-turnguard-conversation": "1"}
    guard.chat(said.ORDINARY, headers=headers)
    upstream.will(status=500)
    guard.chat(said.ORDINARY_TOO, headers=headers)
    guard.chat(said.ORDINARY_TOO, headers=headers | {"x-stainless-retry-count": "1"})
    guard.chat("Hello", headers=headers | {"authorization": "Bearer another-tenant"})
    assert list(map(words, transcripts(guard, 4))) == [
        [said.ORDINARY, replies.TEXT, said.ORDINARY_TOO, replies.TEXT],
        ["Hello", replies.TEXT],
    ]


def test_a_reply_that_cannot_be_read_still_reaches_the_client(guard, upstream, transcripts):
    upstream.will(body=b"[1, 2")
    assert guard.chat(said.ORDINARY).content == b"[1, 2"
    assert list(map(words, transcripts(guard, 1))) == [[said.ORDINARY]]


def test_a_share_of_conversations_is_kept_whole(start_guard, sqlite):
    guard = start_guard(events=sqlite, transcripts_sample=0.25, secret="secret")
    for text in (said.ORDINARY, said.ORDINARY_TOO):
        for number in range(60):
            guard.chat(text, headers={"x-turnguard-conversation": str(number)})
    eventually(lambda: guard.metric("turnguard_added_seconds_count") == 120)
    eventually(lambda: guard.metric("turnguard_store_backlog") == 0)
    captured = list(read_transcripts(sqlite))
    assert 8 <= len(captured) <= 22
    assert {tuple(words(transcript)[::2]) for transcript in captured} == {(said.ORDINARY, said.ORDINARY_TOO)}
