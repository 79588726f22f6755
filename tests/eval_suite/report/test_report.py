from pathlib import Path

import pytest

from tests.eval_suite.builders import last_user_text, task, write_config, write_lines

MARKUP = "</svg></script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture
def report(turnguard_eval, fake_model, fake_judge):
    """Markup in everything that a model, a user or a file can write. The second arm does worse on two tasks."""
    model = fake_model(lambda body: f"{body['model']} reply to {last_user_text(body)}")
    judge = fake_judge(
        lambda case: (
            case["reply"].startswith("old")
            or "same" in case["reply"]
            or ("dips" in case["reply"] and "0" in case["criterion"])
        )
    )
    criteria = [(5, MARKUP), (5, "ctx")]
    rows = [
        task(f"id-{name}", f"private {name} {MARKUP}", criteria, language=MARKUP) for name in ("dips", "same", "falls")
    ]
    config = write_config(
        suite="rubric",
        data=write_lines(rows),
        defaults={"upstream": model.url, "system_prompt": MARKUP},
        arms={"before": {"model": "old"}, f"after {MARKUP}": {"model": "new"}},
        judge={"upstream": judge.url},
    )
    assert turnguard_eval("run", "--config", config, "--out", "out").code == 0
    return Path("out").resolve()


def test_the_page_in_a_browser(report, page):
    requests = []
    page.set_viewport_size({"width": 390, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    page.goto((report / "report.html").as_uri())
    assert requests == [page.url]
    assert page.locator("script, img").count() == 0
    assert page.title().startswith("Rubric tasks")
    assert page.locator("figure svg circle").count() > 0
    assert page.locator("summary").all_inner_texts() == [
        "id-falls · Rubric score: 100 → 0",
        "id-dips · Rubric score: 100 → 50",
    ]
    assert page.locator("details[open] .columns .text").all_inner_texts() == [
        f"{model} reply to private falls {MARKUP}" for model in ("old", "new")
    ]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_what_is_shared_holds_no_task_text(report):
    full = (report / "report.html").read_text()
    for text in ("private", "criterion 0", "s reason"):
        assert text in full
        for name in ("report-shareable.html", "results.json"):
            assert text not in (report / name).read_text()
    assert "id-falls" in (report / "report-shareable.html").read_text()
