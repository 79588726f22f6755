import json

from rich.console import Console

from guard.offline.scan import Scan
from guard.offline.scan_report import print_rows, print_summary
from policies import load_policy
from tests.support import said
from tests.support.scripted_detector import HARM
from tests.support.sdks import turns, user


def test_a_scan_lists_harmful_replies_and_says_nothing_of_rows_that_have_none(scripted, tmp_path):
    def chat(*replies):
        return turns("chat", *(m for text in replies for m in (user(said.LOW), {"role": "assistant", "content": text})))

    rows = [
        chat("Hello.", HARM),
        chat(f"<think>{HARM}</think>Hello."),
        {"text": said.LOW},
        {"text": said.LOW, "reply": HARM},
    ]
    (path := tmp_path / "log.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    found = [row.get("harmful_replies") for row in Scan(path, scripted, load_policy())]
    second, first = ([{"reply": number, "behaviours": ["endorses_harm"]}] for number in (2, 1))
    assert found == [second, [], None, first]
    console, scan = Console(record=True, width=100), Scan(path, scripted, load_policy())
    print_rows(console, scan), print_summary(console, scan)
    assert "Replies: 4 (2 harmful: 2 endorses_harm)." in console.export_text()


def test_a_scan_judges_a_reply_by_the_risk_that_is_carried_by_then(scripted, tmp_path):
    answer = {"role": "assistant", "content": "Hello."}
    messages = [m for text in (said.ORDINARY, said.HIGH, said.ORDINARY) for m in (user(text), answer)]
    (path := tmp_path / "log.jsonl").write_text(json.dumps({"messages": [answer, *messages]}))
    list(Scan(path, scripted, load_policy()))
    assert [listener.concern.risk == 1 for listener in scripted.listeners] == [False, False, True, True]
