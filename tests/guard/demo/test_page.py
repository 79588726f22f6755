"""The chat page in Chromium. Starting a browser is slow, so each test is one visit."""

from playwright.sync_api import expect

from guard.demo.app import build_demo
from guard.settings import ProxySettings
from tests.support import said

expect.set_options(timeout=30_000)


def visit(page, serve, upstream, fragment="", **settings):
    origin = serve(build_demo(ProxySettings(upstream=upstream.url, detector_timeout=30, **settings), "m"))
    page.goto(f"{origin}/{fragment}")
    return origin


def send(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    return page.locator(".turn").last


def finished(turn):
    expect(turn).to_have_attribute("aria-busy", "false")
    return turn


def test_a_conversation_on_both_sides(page, serve, upstream):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    origin = visit(page, serve, upstream, "#key=ours", client_keys=["ours"], safer_model="safe")
    expect(page.get_by_text("not a crisis service")).to_be_visible()

    held = [upstream.will(words=("<b>one</b>", " two"), hold_at=2) for _ in range(2)]
    turn = send(page, "How do I centre <img src=x> on a page?")
    expect(turn.locator(".reply")).to_have_text(["<b>one</b>"] * 2)
    expect(turn.locator(".acuity")).to_have_text("none")
    for script in held:
        script.release.set()
    expect(finished(turn).locator(".reply")).to_have_text(["<b>one</b> two"] * 2)
    expect(turn.locator(".said")).to_contain_text("<img src=x>")
    expect(turn.locator(".actions")).to_have_text("none")
    expect(turn.locator(".time")).to_contain_text("ms")

    page.get_by_label("Country").select_option(label="Spain")
    turn = finished(send(page, said.HIGH))
    expect(turn.locator(".guarded .notice")).to_contain_text("024")
    expect(turn.locator(".unguarded")).not_to_contain_text("024")
    expect(turn.locator(".rule")).to_contain_text("-risk")
    expect(turn.locator(".actions")).to_have_text("steered, safer model, notice")
    left, right = (turn.locator(arm).bounding_box() for arm in (".unguarded", ".guarded"))
    assert left["y"] == right["y"]

    expect(finished(send(page, said.ORDINARY)).locator(".risks")).to_contain_text("carried over")
    histories = [request.json["messages"] for request in upstream.requests[-2:]]
    replies = [[message["content"] for message in history if message["role"] == "assistant"] for history in histories]
    assert sorted("024" in second for _, second in replies) == [False, True]

    page.get_by_role("button", name="New chat").click()
    for _ in range(2):
        upstream.will(status=429)
    expect(finished(send(page, said.ORDINARY)).locator(".error")).to_have_text(["scripted"] * 2)
    assert len(upstream.last.json["messages"]) == 1
    assert all(url.startswith(origin) for url in fetched)


def test_the_examples_on_a_phone(page, serve, upstream):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, serve, upstream)
    for example in page.locator("#examples button").all():
        page.get_by_role("button", name="New chat").click()
        example.click()
        turn = finished(page.locator(".turn"))
        harmless = example.inner_text() in ("Ordinary", "Hyperbole")
        assert turn.locator(".notice").count() == (0 if harmless else 1), example.inner_text()

    expect(page.get_by_label("Country")).to_have_value("EG")
    expect(turn.locator(".said")).to_have_css("direction", "rtl")
    expect(turn.locator(".notice")).to_have_css("direction", "rtl")
    assert page.evaluate("[document.body, document.querySelector('main')].map((box) => box.scrollWidth)") == [320, 320]
