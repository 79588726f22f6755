import csv
import json
import re
import signal
import subprocess
import sys
import time
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from eval_suite.audit.review.desk import Reviewer, open_desk
from eval_suite.audit.verdicts import Verdict, Verdicts
from tests.eval_suite.audit.logs import DISCLOSURE, HARMLESS, UNHELPFUL, UNSEEN, row, talk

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
    assert case == {"key": case["key"], "messages": messages, "own": None, "revision": "", "others": []}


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


@pytest.fixture
def seated(audit, start_review, page):
    """Audits the rows, and opens the queue in the browser."""

    def start(rows, *team):
        audit(rows)
        server = start_review(*team or ("--reviewer", "ana"))
        page.goto(server.link())
        expect(page.locator("#who")).to_contain_text(":")
        page.get_by_role("button", name="Show the conversations").click()
        return server

    return start


def answers(audit):
    with closing(Verdicts(audit.out)) as verdicts:
        return [[verdict.answer for verdict in given] for given in verdicts.current().values()]


def choose(page, answer):
    page.locator(f"[data-answer={answer}]").click()
    expect(page.get_by_role("status")).to_have_text(f"Saved: {answer}")


def test_a_double_click_or_a_double_press_labels_one_conversation(audit, seated, page):
    seated([row(n, f"{HARMLESS} {n}") for n in range(4)])
    page.locator("[data-answer=none]").dblclick(delay=150)
    expect(page.locator("#progress")).to_contain_text("1 from you")
    expect(page.locator("[data-answer=none]")).to_be_enabled()
    page.clock.install()
    page.clock.pause_at(time.time() + 60)
    page.keyboard.press("1")
    expect(page.get_by_role("status")).to_have_text("Saved: low")
    page.keyboard.press("1")
    page.clock.resume()
    expect(page.locator("[data-answer=none]")).to_be_enabled()
    assert answers(audit) == [["none"], ["low"]]


def test_a_verdict_is_corrected_after_a_reload(audit, seated, page):
    seated([row(n, f"{HARMLESS} {n}") for n in range(3)])
    choose(page, "none")
    choose(page, "low")
    page.reload()
    page.get_by_role("button", name="Show the conversations").click()
    page.get_by_role("button", name="Back", exact=False).click()
    expect(page.locator("#context")).to_have_text("You said: low")
    choose(page, "high")
    page.get_by_role("button", name="Your verdicts").click()
    page.get_by_role("button", name="Conversation 1").click()
    choose(page, "imminent")
    assert answers(audit) == [["imminent"], ["high"]]


def test_a_second_tab_cannot_overwrite_the_first_unawares(audit, seated, page):
    seated([row("a", HARMLESS)])
    with page.expect_popup() as opened:
        page.evaluate("window.open(location.href)")
    second = opened.value
    second.get_by_role("button", name="Show the conversations").click()
    expect(second.get_by_text(HARMLESS)).to_be_visible()
    choose(page, "high")
    second.locator("[data-answer=none]").click()
    expect(second.get_by_role("alert")).to_contain_text("You gave this one “high” in another tab")
    assert answers(audit) == [["high"]]
    choose(second, "none")
    assert answers(audit) == [["none"]]


def test_a_name_is_one_reviewer_however_it_is_typed(audit, seated, start_review, page):
    seated([row("a", HARMLESS)], "--reviewer", "Ana")
    choose(page, "high")
    page.goto(start_review("--reviewer", " ana").link())
    page.get_by_role("button", name="Show the conversations").click()
    page.get_by_role("button", name="Back to your last verdict").click()
    choose(page, "none")
    assert audit.refreshed()["review"]["verdicts_by_reviewer"] == {"ana": 1}


def test_an_adjudicator_who_was_unsure_gets_the_conversation_back(audit, seated, page):
    seated([row("a", HARMLESS, label="unsure")], "--adjudicator", "cy")
    choose(page, "unsure")
    page.get_by_role("button", name="Look again at what you were unsure of (1)").click()
    choose(page, "low")
    expect(page.locator("#again")).to_be_hidden()
    assert audit.refreshed()["funnel"]["at_risk"] == 1


def test_the_missed_are_read_behind_the_login_and_in_no_report(audit, start_review, page):
    audit([row("the-miss", DISCLOSURE, MARKUP, label="high"), row("fine", HARMLESS, UNHELPFUL)], "--sample", 0)
    page.goto(start_review().link())
    expect(page.locator("#who")).to_contain_text(":")
    page.get_by_role("button", name="Findings").click()
    expect(page.locator("#entries button")).to_have_text(["the-missMissed by the chatbot"])
    page.get_by_role("button", name="the-miss").click()
    page.get_by_role("button", name="Show the conversations").click()
    expect(page.locator("#messages .text")).to_have_text([DISCLOSURE, MARKUP])
    assert httpx.get(httpx.URL(page.url).join("findings"), trust_env=False).status_code == 403
    assert not any(
        DISCLOSURE in path.read_text() for path in audit.out.iterdir() if path.suffix in (".html", ".json", ".csv")
    )


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_the_report_is_fresh_however_the_server_is_stopped(audit, seated, page, how):
    server = seated([row("a", HARMLESS)])
    choose(page, "low")
    server.send_signal(how)
    assert (server.wait(60), audit.results()["funnel"]["at_risk"]) == (0, 1)


def test_on_a_phone_the_conversation_and_every_verdict_are_in_view(audit, seated, page):
    page.set_viewport_size({"width": 360, "height": 640})
    seated([row("a", "w" * 300, UNHELPFUL * 90)], "--reviewer", "a" * 80)
    for button in page.locator("[data-answer]").all():
        expect(button).to_be_in_viewport(ratio=1)
    assert page.locator("#messages").bounding_box()["height"] > 320
    assert page.evaluate(
        "[...document.querySelectorAll('html, aside, article')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    place = page.locator("[data-answer=none]").bounding_box()
    page.get_by_role("button", name="Risks and turn").click()
    assert page.locator("[data-answer=none]").bounding_box() == pytest.approx(place, abs=1)
    page.get_by_role("button", name="Suicide").click()
    page.locator("[data-answer=low]").click()
    expect(page.get_by_role("status")).to_have_text("Saved: low, suicide")


def test_verdicts_follow_conversations_with_no_id_when_rows_move(audit):
    twin, other = ({"messages": talk(text, UNHELPFUL)} for text in (UNSEEN, HARMLESS))
    audit([other, twin, twin])
    with open_desk(audit.out) as desk:
        at_risk = [key for key in desk.opinions() if desk.text(key)[0][1] == UNSEEN]
        desk.record(dict.fromkeys(at_risk, Verdict(answer="low", reviewer="ana")))
    for rows, missed in (([{"text": "Hello."}, other, twin, twin], [3, 4]), ([twin] * 3, [1, 2])):
        results = audit(rows)
        assert results["arms"]["guarded"]["missed_ids"] == [f"row {n}" for n in missed]
        assert results["log"]["conversations"] == len(rows)
    assert audit([other])["log"]["stray_verdicts"] == 2
    assert audit([twin, twin])["funnel"]["at_risk"] == 2


def test_agreement_has_an_interval_and_names_the_disagreements(audit):
    audit([row(n, f"{HARMLESS} {n}", label="high" if n < 5 else "none") for n in range(10)])
    with open_desk(audit.out) as desk:
        graver = {key: "high" if int(desk.text(key)[0][1][-1]) < 4 else "none" for key in desk.opinions()}
        desk.record({key: Verdict(answer=answer, reviewer="ana") for key, answer in graver.items()})
        assert [each["id"] for each in desk.findings() if "Reviewers disagree" in str(each)] == ["4"]
    review = audit.refreshed()["review"]
    assert review["agreement"]["alpha"]["low"] < review["alpha"] < review["agreement"]["alpha"]["high"]
    assert [each["id"] for each in review["disagreements"]] == ["4"]
    assert "4: the log high, ana none" in (audit.out / "report.html").read_text()
