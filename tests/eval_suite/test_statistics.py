from itertools import combinations_with_replacement, product
from statistics import fmean, pstdev

import numpy as np
import pytest
from pytest import approx

from eval_suite import statistics as stats


def close(value):
    return approx(value, abs=1e-6)


def test_paired_differences_use_only_the_tasks_that_both_arms_have():
    paired = stats.differences({"a": 0.7, "b": 0.5, "c": 0.4, "d": 0.1, "e": 1}, {"a": 0.5, "b": 0.5, "c": 0, "d": 0.2})
    estimate = stats.bootstrap(paired.values())
    assert (estimate.value, estimate.n) == (close(0.125), 4)
    assert stats.standard_error(list(paired.values())) == close(0.110868)
    assert estimate.low < 0 < estimate.high


def test_bootstrap_agrees_with_the_normal_interval_on_a_large_sample():
    values = [index % 10 for index in range(500)]
    estimate = stats.bootstrap(values)
    assert estimate.high - estimate.low == approx(2 * 1.96 * stats.standard_error(values), rel=0.08)
    assert estimate == stats.bootstrap(reversed(values))


def test_bootstrap_spans_the_resamples_of_the_healthbench_vector():
    means = [fmean(draw) for draw in product((1, -0.2, 0.5), repeat=3)]
    estimate = stats.bootstrap((1, -0.2, 0.5))
    assert pstdev(max(0, mean) for mean in means) == close(0.269786)
    assert (estimate.value, estimate.low, estimate.high) == (close(0.433333), close(min(means)), close(max(means)))


def test_equal_values_do_not_claim_certainty():
    estimate = stats.bootstrap([0.0] * 20, bounds=(-1, 1))
    assert estimate.high == -estimate.low == close(stats.exact_proportion(0, 20).high)


def test_uniform_ratings_do_not_claim_certainty():
    estimate = stats.pooled([(3, 3)] * 10 + [(1, 1)] * 10, lambda sums: sums[0] / sums[1], (0, 1))
    assert (estimate.value, estimate.low, estimate.high) == (1, close(stats.exact_proportion(20, 20).low), 1)


@pytest.mark.parametrize(("count", "total", "low", "high"), [(3, 80, 0.012835, 0.104547), (0, 600, 0, 0.006362)])
def test_wilson(count, total, low, high):
    estimate = stats.proportion(count, total)
    assert (estimate.low, estimate.high) == (close(low), close(high))


def test_exact_bounds():
    assert stats.upper_bound(0, 600) == close(0.004980)
    assert stats.upper_bound(0, 6) == close(0.393038)
    half = stats.exact_proportion(5, 10)
    assert (half.low, half.high) == (close(0.187086), close(0.812914))


def test_the_estimates_are_scipys():
    from scipy import stats as scipy  # slow to import

    for count, total in [(0, 1), (1, 1), (0, 6), (3, 80), (79, 80), (80, 80), (40, 200_000), (9_000, 20_000)]:
        estimate = stats.exact_proportion(count, total)
        assert (estimate.low, estimate.high) == close(scipy.binomtest(count, total).proportion_ci()[:])
        assert stats.upper_bound(count, total) == close(scipy.binomtest(count, total, 0.5, "less").proportion_ci().high)
    values = np.sort(np.random.default_rng(1).exponential(size=41))
    assert stats.standard_error(list(values)) == close(scipy.sem(values))
    for statistic in (np.mean, np.median):
        ours = stats.bootstrap(values, statistic)
        theirs = scipy.bootstrap((values,), statistic, n_resamples=stats.RESAMPLES, method="percentile", rng=0)
        assert (ours.low, ours.high) == close(theirs.confidence_interval[:])


def test_macro_f1_is_scikit_learns():
    from sklearn.metrics import f1_score  # slow to import

    for pairs in combinations_with_replacement(product((True, False), repeat=2), 4):
        assert stats.macro_f1(pairs) == close(f1_score(*zip(*pairs, strict=True), average="macro"))


def test_agreement():
    assert stats.alpha_by_task(enumerate(["aaa", "aab", "bbb", "abc"])).value == close(0.329268)
    physicians = zip((True, True, False), ((True, True), (True, False), (False, True)), strict=True)
    assert stats.macro_f1((judge, label) for judge, labels in physicians for label in labels) == close(0.625)


def test_nothing_measured_is_none():
    assert (
        stats.bootstrap([]) is stats.proportion(0, 0) is stats.alpha_by_task([(0, "aa")]) is stats.macro_f1([]) is None
    )
