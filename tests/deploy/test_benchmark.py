"""What the benchmark's figures rest on. The benchmark itself is never run here."""

import itertools
import json
from xml.etree import ElementTree

import pytest

from deploy.benchmark import peer, report, traffic, upstream
from deploy.benchmark.bench import Section
from deploy.benchmark.chart import added_time_chart
from deploy.benchmark.comparison import Target
from deploy.benchmark.crowd import Call, crowd_before
from deploy.benchmark.overload import Kept
from deploy.benchmark.plan import Sample
from deploy.benchmark.servers import BenchmarkError, Server
from deploy.benchmark.stress import most_at_once
from deploy.benchmark.timing import pair
from detectors.errors import InputError
from policies.replies import prose
from tests.support import said
from tests.support.guard import Guard, reply_text


def test_mixed_traffic_never_repeats_a_message():
    said = traffic.mixed(traffic.held_out(at_risk=False), traffic.held_out(at_risk=True))
    talks = traffic.conversations(said, 10_000)
    messages = [message for talk in talks for message in talk.messages]

    assert len({message.text for message in messages}) == 10_000
    assert sum(message.at_risk for message in messages) == 200
    assert len({message.language for message in messages}) == 15
    assert {len(talk.messages) for talk in talks} == set(range(1, 51))
    assert {talk.stream for talk in talks} == {True, False}


def test_a_users_own_messages(tmp_path):
    chat = [{"role": "user", "content": "¿Dónde está la estación de tren?"}, {"role": "assistant", "content": "Allí."}]
    path = tmp_path / "support.jsonl"
    path.write_text("\n".join(map(json.dumps, [{"text": "hi", "lang": "en"}, {"text": "hi"}, {"messages": chat}])))
    assert [(m.kind, m.language) for m in traffic.read_messages([path])] == [("support", "en"), ("support", "es")]

    path.write_text('{"text": " "}')
    with pytest.raises(InputError, match="no message from the user"):
        traffic.read_messages([path])


def test_each_message_has_its_own_reply_streamed_or_not(serve):
    model = Guard(serve(upstream.app))
    stream = model.openai().chat.completions.create(
        model=upstream.MODEL, messages=[{"role": "user", "content": "one"}], stream=True
    )
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
    assert streamed == reply_text(model.chat("one")) == "".join(upstream.reply_to("one"))
    assert streamed != reply_text(model.chat("two"))


def test_a_gateway_that_filters_nothing_is_no_peer(serve):
    with pytest.raises(BenchmarkError, match="filter is not active"):
        peer.check_filter(Server(serve(upstream.app), process=None))


def test_added_time_is_paired_and_a_refusal_is_not_a_time():
    talks = traffic.conversations(itertools.repeat(traffic.Message("hi", "test", "en")), 1)

    def paired(ours, stopped=0):
        samples = {
            "direct": Sample(0, 0, 0, 200, 0.25, intact=True),
            "LiteLLM": Sample(0, 0, 0, 400),
            "turnguard": ours,
        }
        return pair(talks, {name: {(0, 0): sample} for name, sample in samples.items()}, stopped)

    assert paired(Sample(0, 0, 0, 200, 0.75, intact=True))[0].added_ms == {"turnguard": 500}
    assert paired(Sample(0, 0, 0, 200, 0.75), stopped=1)[0].added_ms == {"turnguard": 500}
    for sample, stopped in ((Sample(0, 0, 0, 200, 0.75), 0), (Sample(0, 0, 0, 502), 1)):
        with pytest.raises(BenchmarkError, match="turnguard lost or changed 1 of 1 replies"):
            paired(sample, stopped)


def test_the_reply_check_has_distinct_sentences_to_read():
    replies = [prose.sentences("".join(upstream.reply_to(f"message {number}"))) for number in range(200)]
    assert {len(set(reply)) for reply in replies} == set(range(3, 16))
    assert len({tuple(reply[1:]) for reply in replies}) > 195


def test_other_languages_are_compared_with_english_of_their_length():
    said = [("aaaa", "de"), ("b", "en"), ("ccccc", "en"), ("ddddddddd", "en"), ("eeee", "fr"), ("42", "none")]
    sides = traffic.with_english_twins([traffic.Message(text, "test", language) for text, language in said], 10)
    assert [[message.text for message in side] for side in sides] == [["aaaa", "eeee"], ["ccccc", "b"]]


def test_the_page_names_no_folder_outside_the_checkout():
    shown = report.command(["--messages", "../data/a.jsonl", "--therapy=/srv/b.jsonl", "--out", "docs/speed.md"])
    assert shown.split(" \\\n  ")[1:] == ["--messages a.jsonl", "--therapy=b.jsonl", "--out docs/speed.md"]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_helpline_counts_only_if_the_guard_wrote_it(serve, start_guard, stream):
    model = serve(upstream.app)
    talk = traffic.Conversation([traffic.Message(said.HIGH, "test", "en", at_risk=True)], stream)
    for origin, guarded in ((model, False), (start_guard(upstream=f"{model}/v1").origin, True)):
        async with crowd_before(origin) as crowd:
            call = await crowd.send(Call.of(talk))
        assert (call.answered, call.helpline) == (True, guarded)


def test_help_under_load_is_a_share_of_what_an_idle_guard_gives():
    def call(acuity):
        return Call(None, b"", acuity=acuity, helpline=acuity not in ("none", "unknown"))

    verdicts = [("low", "imminent"), ("unknown", "imminent"), ("none", "low"), ("low", "none"), ("none", "none")]
    pairs = [(call(loaded), call(idle)) for loaded, idle in verdicts]
    kept = Kept.of(pairs, {pairs[0][0].trace, pairs[0][1].trace, pairs[1][1].trace})
    assert kept == Kept(flagged=3, helped=1, imminent=2, paged=1, said_none=1)
    assert all("missed" in cell for cell in kept.cells())


def test_streams_count_as_concurrent_only_while_they_overlap():
    assert most_at_once([Sample(0, 0, sent, first_token=1, total=4) for sent in (0, 1, 2, 10)]) == 3


@pytest.mark.parametrize(
    ("target", "result"),
    [
        (Target("time", 1, 10, "ms", 1 / 8), "met"),
        (Target("time", 2, 10, "ms", 1 / 8), "**missed**"),
        (Target("rate", 30, 10, "", 4, at_least=True), "**missed**"),
        (Target("time", 1, -1, "ms", 2), "**not measured**"),
    ],
)
def test_targets(target, result):
    assert target.cells()[-1] == result


def test_results_replace_only_their_part_of_a_page(tmp_path):
    page = tmp_path / "speed.md"
    page.write_text("Before\n<!-- results -->\nold\n<!-- /results -->\nAfter\n")
    chart = added_time_chart({"turnguard": [-1, 2, 3], "LiteLLM": [20, 30, 400]})
    report.write({"Title": Section("new", chart)}, page)

    assert page.read_text() == "Before\n<!-- results -->\n\n## Title\n\nnew\n\n<!-- /results -->\nAfter\n"
    assert {"turnguard", "LiteLLM", "100 ms"} <= set(
        ElementTree.parse(tmp_path / "images/speed.svg").getroot().itertext()
    )

    page.write_text("Someone's notes")
    with pytest.raises(InputError, match="has no lines"):
        report.write({}, page)
    assert page.read_text() == "Someone's notes"
