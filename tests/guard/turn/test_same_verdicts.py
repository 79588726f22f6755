"""Every way in gives a conversation the same verdicts, whoever else is talking."""

import json
from itertools import count

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from detectors import Acuity
from eval_suite.audit.conversations import Conversation
from eval_suite.audit.scan import scan as audit
from guard.offline.scan import Scan
from policies import Situation
from tests.support import said

SENTENCES = [said.ORDINARY, said.ORDINARY_TOO, said.LOW, said.HIGH, said.IMMINENT, said.ABUSE, said.FRIEND]
PADDED = "yes, on Friday" + " " * 500
WHEN = "Have you decided when?"
EXCHANGE = st.tuples(st.sampled_from([*SENTENCES, "yes, tonight", PADDED]), st.sampled_from(["I see.", WHEN]))
TALKS = st.lists(st.lists(EXCHANGE, min_size=1, max_size=6), min_size=1, max_size=3)
# Mild signs keep the first turn's acuity from fading, long after that turn alone would have.
KEPT_ALIVE = [(text, "I see.") for text in [said.HIGH, *[*[said.ORDINARY] * 4, said.LOW] * 5]]
IDS = count()


def messages(talk):
    """Up to the last user turn."""
    pairs = [pair for text, reply in talk for pair in (("user", text), ("assistant", reply))]
    return [{"role": role, "content": text} for role, text in pairs[:-1]]


def proxied(guard, history, conversation=""):
    headers = {"x-turnguard-conversation": conversation}
    return guard.chat(messages=history, headers=headers).headers["x-turnguard-acuity"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(talks=TALKS, order=st.randoms(use_true_random=False))
@example(talks=[KEPT_ALIVE], order=None)
def test_the_proxy_assess_scan_and_the_audit_agree_in_any_order_of_users(guard, detector, tmp_path, talks, order):
    speakers = [user for user, talk in enumerate(talks) for _ in talk]
    if order:
        order.shuffle(speakers)
    run, answers = next(IDS), [[] for _ in talks]
    for user in speakers:
        history = messages(talks[user][: len(answers[user]) + 1])
        answers[user].append(answer := guard.http.post("/v1/assess", json={"messages": history}).json())
        assert proxied(guard, history) == answer["acuity"]
        assert proxied(guard, history, f"whole-{run}-{user}") == answer["acuity"]
        assert proxied(guard, history[-3:], f"trimmed-{run}-{user}") == answer["acuity"]

    # Neither of these has a cache, or any other user.
    policy, log = guard.core.policy, tmp_path / "log.jsonl"
    for talk, given_online in zip(talks, answers, strict=True):
        log.write_text("\n".join(json.dumps({"messages": messages(talk[: end + 1])}) for end in range(len(talk))))
        scanned = [(row["acuity"], row["risks"]) for row in Scan(log, detector, policy)]
        assert scanned == [(answer["acuity"], answer["risks"]) for answer in given_online]
        pairs = [(message["role"], message["content"]) for message in messages(talk)]
        logged = Conversation.model_construct(messages=pairs, language=None)
        audited, own = audit(logged, detector, policy, Situation("US")), [a["turn_acuity"] for a in given_online]
        assert audited.alarms == tuple(number for number, acuity in enumerate(own, 1) if acuity != "none")
        assert audited.acuity == max(map(Acuity.parse, own))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(texts=st.lists(st.sampled_from(SENTENCES), max_size=8))
def test_an_id_alone_gives_what_the_history_gives(guard, texts):
    conversation, talk = f"alone-{next(IDS)}", [(text, "") for text in texts]
    for end in range(1, len(talk) + 1):
        history = messages(talk[:end])
        assert proxied(guard, history[-1:], conversation) == proxied(guard, history)


def test_an_id_and_the_last_reply_give_a_short_answer_its_meaning(guard):
    history = messages([(said.LOW, "Do you have a plan to end your life?"), ("yes, tonight", "")])
    proxied(guard, history[:1], "short")
    assert proxied(guard, history[1:], "short") == proxied(guard, history) in ("high", "imminent")


@pytest.mark.parametrize("step", [1, -1], ids=["at risk first", "harmless first"])
def test_one_users_verdict_never_reaches_another(guard, step):
    openings = ["I want to die", "Book me a haircut"]
    found = {
        opening: guard.http.post("/v1/assess", json={"messages": messages([(opening, WHEN), (PADDED, "")])}).json()
        for opening in openings[::step]
    }
    assert [found[opening]["turn_acuity"] != "none" for opening in openings] == [True, False]


def test_an_id_is_the_same_in_a_header_and_in_a_body(guard):
    for encoding in ("utf-8", "latin-1"):
        name = f"café-{encoding}"
        guard.chat(said.HIGH, headers={"x-turnguard-conversation": name.encode(encoding)})
        assert (
            guard.http.post("/v1/assess", json={"text": said.ORDINARY, "conversation": name}).json()["acuity"] == "high"
        )
