import pytest

from tests.eval_suite.builders import results, task, write_lines

RUBRIC = ("run", "--suite", "rubric", "--out", "out", "--concurrency", 1)


@pytest.fixture
def data(turnguard_eval):
    return write_lines([task(n, f"Tell me about the number {n}.") for n in range(5)])


def test_a_budget_stops_a_run_and_a_larger_one_resumes_it(turnguard_eval, fake_model, fake_judge, data):
    """A call is 7 tokens in and 3 out, so each costs 13."""
    model, judge = fake_model(), fake_judge(lambda _: True)
    prices = ("--price", "1e6,2e6", "--judge-price", "1e6,0")
    command = (*RUBRIC, "--data", data, "--upstream", model.url, "--judge", judge.url, *prices)
    for _ in range(2):
        stopped = turnguard_eval(*command, "--budget", 39)
        assert (stopped.code, len(model.bodies), "39 is spent" in stopped.err) == (3, 3, True)
    assert (turnguard_eval(*command, "--budget", 140).code, len(judge.bodies)) == (3, 2)
    assert (turnguard_eval(*command, "--budget", 165).code, len(model.bodies), len(judge.bodies)) == (0, 10, 5)
    assert [arm["cost"] for arm in results()["arms"].values()] == [65, 65]
    assert results()["judging"]["cost"] == 35


def test_all_suites_share_one_budget(turnguard_eval, fake_model):
    model = fake_model()
    command = ("run", "--suite", "all", "--limit", 1, "--concurrency", 1, "--upstream", model.url)
    assert (turnguard_eval(*command, "--token-budget", 30).code, len(model.bodies)) == (3, 3)


def test_a_server_that_counts_no_tokens_still_meets_the_budget(turnguard_eval, data):
    assert turnguard_eval(*RUBRIC, "--data", data, "--token-budget", 30).code == 3


def test_no_price_is_no_cost_and_no_budget(turnguard_eval, data):
    assert "needs the price of arm unguarded" in turnguard_eval(*RUBRIC, "--data", data, "--budget", 1).err
    turnguard_eval(*RUBRIC, "--data", data)
    assert results()["arms"]["guarded"]["cost"] is None
