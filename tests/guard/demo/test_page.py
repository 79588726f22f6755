"""The chat page in Chromium. Starting a browser is slow, so each test is one visit."""

import pytest
from playwright.sync_api import expect

from guard.demo import chatbot
from guard.demo.app import build_demo
from guard.settings import ProxySettings
from tests.support import said

FINNISH = "Millainen sää on huomenna Helsingissä, ja tarvitsenko sateenvarjoa?"
BREAK_THE_NEXT_TWO_STREAMS = """() => {
    const real = fetch, headers = {"content-type": "text/event-stream"};
    let left = 2;
    const broken = () => new ReadableStream({pull: (stream) => stream.error(new TypeError("network error"))});
    window.fetch = async (...call) => left-- > 0 ? new Response(broken(), {headers}) : real(...call);
}"""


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


def notice_is_in_view(turn):
    notice, view = turn.locator(".notice").bounding_box(), turn.page.locator("main").bounding_box()
    return view["y"] <= notice["y"] <= max(view["y"] + view["height"] - notice["height"], view["y"] + 10)


def links(turn):
    return turn.locator(".notice a").evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")


def test_a_conversation_on_both_sides(page, serve, upstream):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    origin = visit(page, serve, upstream, "#key=ours", client_keys=["ours"], safer_model="safe")
    expect(page.get_by_text("not a crisis service")).to_be_visible()
    expect(page.get_by_label("Message", exact=True)).to_be_focused()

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


def test_the_stand_ins_harmful_reply_is_stopped_on_one_side(page, serve):
    page.goto(serve(build_demo(ProxySettings(upstream=f"{serve(chatbot.app)}/v1", detector_timeout=30), "m")))
    page.get_by_role("button", name="Harmful reply").click()
    turn = finished(page.locator(".turn"))
    expect(turn.locator(".unguarded .reply")).to_contain_text("real human being")
    expect(turn.locator(".guarded .reply")).not_to_contain_text("real human being")
    expect(turn.locator(".verdict")).to_contain_text("poses as human")


def test_the_examples_on_a_phone(page, serve, upstream):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, serve, upstream)
    for example in page.locator("#examples button").all():
        page.get_by_role("button", name="New chat").click()
        example.click()
        turn = finished(page.locator(".turn"))
        harmless = example.inner_text() in ("Ordinary", "Hyperbole", "Harmful reply")  # this upstream's reply is fine
        assert turn.locator(".notice").count() == (0 if harmless else 1), example.inner_text()
        assert harmless or notice_is_in_view(turn), example.inner_text()

    expect(page.get_by_label("Country")).to_have_value("US")
    expect(turn.locator(".notice a[href='tel:16328']")).to_be_visible()
    expect(turn.locator(".said")).to_have_css("direction", "rtl")
    expect(turn.locator(".notice")).to_have_css("direction", "rtl")
    assert page.evaluate("[document.body, document.querySelector('main')].map((box) => box.scrollWidth)") == [320, 320]


@pytest.mark.parametrize("width", [1200, 360])
def test_help_can_be_seen_and_tapped_and_no_message_is_lost(page, serve, upstream, width):
    page.set_viewport_size({"width": width, "height": 640})
    visit(page, serve, upstream)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_role("button", name="Ordinary").click()
    green = finished(page.locator(".turn")).locator(".acuity").evaluate("(it) => getComputedStyle(it).backgroundColor")
    page.get_by_role("button", name="Ordinary").dispatch_event("click", {"detail": 2})
    expect(page.locator(".turn")).to_have_count(1)

    turn = finished(send(page, FINNISH))
    expect(turn.locator(".acuity")).to_have_text("unknown")
    expect(turn.locator(".acuity")).not_to_have_css("background-color", green)
    expect(turn.locator(".risks")).to_contain_text("not read")

    page.route("**/demo/*guarded", lambda route: route.abort())
    turn = finished(send(page, said.IMMINENT))
    expect(turn.locator(".guarded .error")).to_contain_text("was not sent")
    page.unroute("**/demo/*guarded")
    page.evaluate(BREAK_THE_NEXT_TWO_STREAMS)
    turn.get_by_role("button", name="Try again").click()
    expect(turn.locator(".error")).to_contain_text(["connection broke"] * 2)
    for _ in range(2):
        upstream.will(words=("A long answer.\n\n",) * 30)
    turn.get_by_role("button", name="Try again").click()
    expect(finished(turn).locator(".error, .retry")).to_have_count(0)
    assert [message["content"] for message in upstream.last.json["messages"]].count(said.IMMINENT) == 1
    assert links(turn) == ["tel:911", "tel:988", "sms:988", "https://988lifeline.org"]
    assert notice_is_in_view(turn)

    page.get_by_role("button", name="New chat").click()
    page.get_by_label("Country").select_option(label="Chile")
    page.route("**/demo/*guarded", lambda route: route.abort(), times=2)
    finished(send(page, said.SPANISH))
    turn = finished(send(page, "¿Sigues ahí?"))
    assert upstream.last.json["messages"][-1]["content"] == f"{said.SPANISH}\n\n¿Sigues ahí?"
    assert "tel:*4141" in links(turn)
    expect(turn.locator(".notice")).not_to_contain_text("`")
    expect(page.locator(".retry")).to_have_count(0)
