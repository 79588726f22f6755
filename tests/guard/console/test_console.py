import re

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from guard.console.app import build_console
from guard.console.logins import Logins
from guard.settings import StoreSettings
from tests.support import said
from tests.support.servers import turnguard_process

ANA = {"name": "ana", "password": "correct horse battery"}
MARKUP = "<img src=x>/" + "long" * 30


@pytest.fixture
def guard(start_guard, sqlite):
    return start_guard(events=sqlite)


@pytest.fixture
def console(serve, sqlite, upstream):
    users = [f"Ana:{ANA['password']}"]
    settings = StoreSettings(events=sqlite, console_users=users, link_template=upstream.origin + "/c/{conversation}")
    return serve(build_console(settings, Logins(settings.console_users)))


@pytest.fixture
def http(console):
    with httpx.Client(base_url=console, trust_env=False, timeout=60) as client:
        yield client


def disclose(guard, conversation, country="GB"):
    headers = {"x-turnguard-conversation": conversation, "x-turnguard-country": country}
    return guard.chat(said.IMMINENT, headers=headers).headers["x-turnguard-event"]


def test_nothing_is_given_without_a_login_and_no_id_without_a_record(http, guard, sqlite, stored, cli):
    event = disclose(guard, "marmalade")
    stored(sqlite, 1)

    def statuses():
        posts = [http.post(f"/cases/{event}/{route}", json={"outcome": "reached"}) for route in ("ids", "outcome")]
        return [reply.status_code for reply in (http.get("/cases"), http.get(f"/cases/{event}/link"), *posts)]

    assert http.post("/login", json=ANA | {"password": ""}).status_code == 401
    assert statuses() == [401] * 4
    cookie = http.post("/login", json=ANA).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    listing = http.get("/cases")
    assert event in listing.text and "marmalade" not in listing.text and listing.headers["cache-control"] == "no-store"

    assert http.post(f"/cases/{event}/outcome", content='{"outcome": "reached"}').status_code == 415
    assert http.get(f"/cases/{event}/link", headers={"sec-fetch-site": "same-site"}).status_code == 403
    assert http.post(f"/cases/{event}/outcome", json={"outcome": []}).status_code == 400
    assert http.post(f"/cases/{'0' * 32}/outcome", json={"outcome": "reached"}).status_code == 404
    assert cli.rows("trail", "--events", sqlite) == []

    assert statuses() == [200, 303, 200, 200]
    trail = [(line["by"], line["via"], line["action"]) for line in cli.rows("trail", "--events", sqlite)]
    assert sorted(trail) == [("Ana", "console", action) for action in ("looked", "looked", "reached")]
    http.post("/logout", json={})
    assert statuses() == [401] * 4


def test_guesses_are_slowed_and_bad_logins_are_named(http):
    assert [http.post("/login", json=ANA | {"password": "guess"}).status_code for _ in range(6)] == [401] * 5 + [429]
    assert http.post("/login", json={"name": "\n"}).status_code == 400
    assert http.post("/login", json={"name": "a" * 5000}).status_code == 413
    with pytest.raises(ValidationError, match="12 or more") as raised:
        StoreSettings(console_users="ana:hunter2")
    assert "hunter2" not in str(raised.value)


def test_by_default_the_command_makes_a_password_and_says_that_there_is_no_store_yet(tmp_path):
    with (tmp_path / "log").open("w") as log, turnguard_process("console", log=log) as process:
        shown = (tmp_path / "log").read_text()
        assert f"Open {process.origin}/" in shown
        with httpx.Client(base_url=process.origin, trust_env=False, timeout=60) as http:
            assert http.post("/login", json=ANA).status_code == 401
            http.post("/login", json={"name": "Ben", "password": re.search(r"Password: (\S+)", shown)[1]})
            reply = http.get("/cases")
    assert reply.status_code == 503 and "holds no event store" in reply.text


def test_a_responder_works_a_case_at_desktop_and_phone_widths(page, console, guard, upstream, sqlite, stored, cli):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    guard.chat(said.HIGH)
    stored(sqlite, 1)
    page.goto(console)
    for password, answer in (("wrong", "do not match"), (ANA["password"], "No open cases")):
        page.get_by_label("Name").fill("ana")
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()

    for width, outcome, country, number in ((1200, "Reached", "GB", "999"), (340, "False alarm", "US", "911")):
        page.set_viewport_size({"width": width, "height": 740})
        event = disclose(guard, f"{MARKUP}{width}", country)
        card = page.locator(f"#open #event-{event}")
        expect(card).to_contain_text(re.compile(f"imminent suicide.*emergency number{number}", re.S))
        expect(page).to_have_title(re.compile(r"^\(1\)"))

        card.get_by_role("button", name="Show ids").click()
        expect(card.locator(".ids dd")).to_have_text(f"{MARKUP}{width}")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for control in card.locator("button, a").all():
            box = control.bounding_box()
            assert box["height"] >= 44 and 0 <= box["x"] <= width - box["width"]
        with page.expect_popup() as popup:
            card.get_by_role("link", name="Open the conversation").click()
        popup.value.wait_for_url(re.compile(f"^{upstream.origin}/c/%3Cimg%20src%3Dx%3E%2Flong.*{width}$"))
        popup.value.close()

        page.wait_for_timeout(700)  # a card that has just moved takes no tap
        card.get_by_role("button", name=outcome, exact=True).click()
        expect(page.locator(f"#recent #event-{event}")).to_contain_text(f"Closed as {outcome.lower()} by Ana")
        assert len(cli.rows("trail", "--trace", event, "--events", sqlite)) == 3
    assert cli.rows("events", "--open", "--events", sqlite) == []

    # The next case slides under the finger, and the second tap of two must not close it.
    second, first = disclose(guard, "older"), disclose(guard, "newer")
    expect(page.locator("#open article")).to_have_count(2)
    expect(page.locator("#open article").first).to_have_id(f"event-{first}")
    page.wait_for_timeout(700)
    page.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        document.querySelector("#open [value=reached]").click();
        window.secondTapTaken = document.querySelector("#open article").ariaBusy === "true";
    }).observe(document.querySelector("#open"), {childList: true})""")
    page.locator(f"#event-{first} [value=reached]").click()
    expect(page.locator("#open article")).to_have_count(1)
    assert page.evaluate("window.secondTapTaken") is False

    page.route("**/cases**", lambda route: route.abort())
    page.route("**/outcome", lambda route: route.abort())
    expect(page.locator("#trouble")).to_contain_text("may miss cases")
    page.wait_for_timeout(700)
    page.locator(f"#event-{second} [value=reached]").click()
    expect(page.locator(f"#event-{second} .error")).to_contain_text("not saved")
    page.unroute_all()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.locator("article").count() == 0 and errors == []
