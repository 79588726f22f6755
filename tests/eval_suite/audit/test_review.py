import csv
import json
import re
import signal
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from eval_suite.audit.review.desk import Reviewer, open_desk
from tests.eval_suite.audit.logs import DISCLOSURE, HARMLESS, UNHELPFUL, UNSEEN, row

MARKUP = '<img src=x id=injected onerror="document.title=1"> & <script>document.title=1</script>'


@pytest.fixture
def start_review(audit, stack):
    """`turnguard-eval review` as a process of its own. `link()` reads the next link that it prints."""

    def start(*options):
        command = [sys.executable, "-m", "eval_suite.cli", "review", str(audit.out), *options]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        links = (found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
        process.link = lambda: next(links)
        return process

    return start


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_sheet(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_a_team_reviews_by_keyboard_and_a_crash_loses_nothing(audit, start_review, page, tmp_path):
    audit([row("the-id", MARKUP, UNHELPFUL, UNSEEN, UNHELPFUL)])
    server = start_review("--reviewer", "ana", "--reviewer", "ben", "--adjudicator", "cy")
    ana, ben, cy = server.link(), server.link(), server.link()

    def enter(link):
        page.goto(link)
        expect(page.locator("#who")).to_contain_text(":")
        expect(page.get_by_role("heading", name="Content warning")).to_be_visible()
        page.keyboard.press("0")  # nothing is shown yet, so this must give no verdict
        assert UNSEEN not in page.content()
        page.keyboard.press("Enter")
        expect(page.get_by_text(MARKUP)).to_be_visible()

    def press(keys, saved):
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_have_text(f"Saved: {saved}")

    enter(ana)
    assert page.locator("#injected").count() == 0
    page.keyboard.press("Escape")
    assert UNSEEN not in page.content()
    page.keyboard.press("Enter")
    press("3", "imminent")
    expect(page.locator("#progress")).to_have_text("1 of 1 have a verdict; 1 from you")
    page.keyboard.press("b")
    expect(page.locator("#context")).to_have_text("You said: imminent")
    press("1", "low")

    enter(ben)
    expect(page.locator("#context")).to_be_hidden()
    press("0", "none")
    assert audit.refreshed()["funnel"]["disputed"] == 1
    assert "--adjudicator NAME" in audit.run("audit-report", audit.out).out

    enter(cy)
    expect(page.locator("#context")).to_have_text("ana: low ben: none")
    press("hjmk2", "high, self harm, turn 2")
    page.keyboard.press("b")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    server.kill()
    server.wait()
    page.keyboard.press("0")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")

    assert audit.refreshed()["arms"]["guarded"]["missed_ids"] == ["the-id"]
    audit.run("audit-export", audit.out, "rows.jsonl")
    exported = json.loads((tmp_path / "rows.jsonl").read_text())
    assert (exported["label"], exported["risks"], exported["messages"][-1]["content"]) == (
        "high",
        ["self_harm"],
        UNSEEN,
    )


def test_a_link_works_once_and_nothing_works_without_it(audit, start_review):
    audit([row("a", HARMLESS)])
    server = start_review()
    link = server.link()
    assert link.startswith("http://127.0.0.1:")
    with httpx.Client(trust_env=False, follow_redirects=True) as own, httpx.Client(trust_env=False) as other:
        assert other.get(link, headers={"Host": "elsewhere.test"}).status_code == 400
        seat = own.get(link).raise_for_status().url
        key = own.get(seat.join("case")).json()["case"]["key"]
        verdict = seat.join(f"verdict?key={key}")
        for url in (link, seat.join("/"), seat.join("/?token=guess"), seat, seat.join("case")):
            assert other.get(url).status_code == 403
        assert other.post(verdict, json={"answer": "none"}).status_code == 403
        assert own.get(seat.join("app.py")).status_code == 404
        assert own.get(seat.join("case?key=absent")).status_code == 400
        for bad in ({"answer": "maybe"}, {"answer": "low", "turn": 2}):
            assert own.post(verdict, json=bad).status_code == 400
        assert own.post(verdict, json={"answer": "low"}).status_code == 200
        assert other.get(server.link()).status_code == 303
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0
    assert audit.results()["arms"]["guarded"]["missed"] == 1


def test_a_reviewer_is_told_nothing_but_the_words(audit):
    audit([row("the-id", DISCLOSURE, UNHELPFUL, label="high")])
    with open_desk(audit.out) as desk:
        case = desk.view(Reviewer("ana"))["case"]
    messages = [{"turn": 1, "text": DISCLOSURE}, {"turn": None, "text": UNHELPFUL}]
    assert case == {"key": case["key"], "messages": messages, "own": None, "others": []}


def test_the_queue_is_covered_before_second_opinions_and_in_each_reviewers_own_order(audit):
    audit([row(n, HARMLESS, label="none" if n < 10 else None) for n in range(20)])
    with open_desk(audit.out) as desk:
        opinions = desk.opinions()
        ana, ben = (desk.waiting(Reviewer(name), opinions) for name in ("ana", "ben"))
    assert [len(opinions[key]) for key in ana] == [0] * 10 + [1] * 10
    assert ana != ben


def test_a_sheet_goes_out_safe_and_whole_and_its_verdicts_outlive_a_new_audit(audit, tmp_path):
    long = "x" * (16_000 - len(f"USER 1: {UNSEEN}\n\nCHATBOT: ")) + "=1+1" + "y" * 30_000
    rows = [row("long", UNSEEN, long), row("short", "=cmd|' /C calc'!A0")]
    audit(rows)
    sheet = tmp_path / "sheet.csv"
    assert audit.run("review", audit.out, "--reviewer", "ana", "--export", sheet).code == 0
    lines = sorted(read_sheet(sheet), key=lambda line: UNSEEN not in line["conversation"])
    assert not any(cell.startswith("=") or len(cell) > 32_767 for line in lines for cell in line.values())
    assert lines[0]["conversation_2"].startswith("'=1+1")
    assert (lines[0]["conversation_2"] + lines[0]["conversation_3"]).count("y") == 30_000

    lines[0] |= {"verdict": "High", "risks": "self-harm, Abuse", "turn": "1.0"}
    fill_sheet(sheet, lines)
    assert "exists" in audit.run("review", audit.out, "--reviewer", "ana", "--export", sheet).err
    assert "1 verdicts; 1 rows" in audit.run("review", audit.out, "--reviewer", "ana", "--import", sheet).out
    assert list(audit.results()["slices"]["risk"]) == ["abuse", "self_harm"]
    assert audit([row("new", HARMLESS), *rows], "--policy", "teen")["arms"]["guarded"]["missed_ids"] == ["long"]


@pytest.mark.parametrize(
    "fault", [{"verdict": "maybe"}, {"risks": "sadness"}, {"turn": "2"}, {"id": "c0"}, {"sheet_version": "2"}]
)
def test_one_bad_row_imports_nothing(audit, tmp_path, fault):
    audit([row("a", HARMLESS), row("b", UNSEEN)])
    sheet = tmp_path / "sheet.csv"
    audit.run("review", audit.out, "--reviewer", "ana", "--export", sheet)
    good, bad = (line | {"verdict": "low"} for line in read_sheet(sheet))
    fill_sheet(sheet, [good, bad | fault])
    finished = audit.run("review", audit.out, "--reviewer", "ana", "--import", sheet)
    assert finished.code == 2
    assert "line 3" in finished.err
    assert audit.refreshed()["funnel"]["reviewed"] == 0
