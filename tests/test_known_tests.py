"""The likelihood ratio and Bonferroni tests with known means."""

import known_formulas
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from fastclq import _kernels, bonferroni_test, lr_test, simulate

TWINS = {lr_test: known_formulas.likelihood_ratio, bonferroni_test: known_formulas.bonferroni}
both_tests = pytest.mark.parametrize("test", TWINS)

LAYOUTS = [
    lambda x: x,
    lambda x: x.astype(np.float32),
    lambda x: x.astype(">f8"),
    lambda x: np.round(x * 2) / 2,
    lambda x: np.repeat(x, 2, axis=0)[::2],
    np.asfortranarray,
]


def run(test, x, y, theta, eta, workers=None):
    return test(x, y, theta=theta, eta=eta, workers=workers)


@both_tests
@settings(deadline=None, max_examples=150, derandomize=True)
@given(
    n=st.integers(1, 12) | st.integers(1, 900),
    lengths=st.tuples(*[st.sampled_from([0.05, 0.5, 1, 2, 3, 5, 8, 40])] * 2),
    columns=st.tuples(*[st.sampled_from([1, 1, 3, 13])] * 2),
    share=st.sampled_from([0, 0.003, 0.05, 0.5, 0.97, 1]),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    seed=st.integers(0, 2**32),
)
def test_statistics_equal_their_definitions(test, n, lengths, columns, share, layouts, seed):
    theta, eta = (np.full(p, length / p**0.5) for length, p in zip(lengths, columns, strict=True))
    x, y, _, _ = simulate(n, theta, eta, discordant=round(share * n), rng=seed)
    x, y = layouts[0](x), layouts[1](y)
    result = run(test, x, y, theta, eta)
    assert result.statistic == pytest.approx(TWINS[test](x, y, theta, eta), rel=1e-9, abs=1e-11)
    assert 0 <= result.pvalue <= 1 and result.n == n


@both_tests
@pytest.mark.parametrize(("length", "discordant"), [(1, 5000), (9, 2)])
def test_threads_and_cluster_names_change_nothing(test, length, discordant):
    x, y, _, _ = simulate(600_000, length, length, discordant=discordant)
    result = run(test, x, y, length, length, workers=1)
    assert run(test, x, y, length, length, workers=3) == result
    assert run(test, -y, x, length, length).statistic == pytest.approx(result.statistic, rel=1e-12)
    assert result.statistic == pytest.approx(TWINS[test](x, y, length, length), rel=1e-9)


@both_tests
def test_one_subject_is_no_evidence(test):
    assert run(test, [2.0], [-2.0], 2, 2).pvalue > 0.2


@both_tests
def test_far_apart_clusters_show_a_single_discordant_subject(test):
    x, y, _, _ = simulate(1000, 40, 40)
    assert run(test, x, y, 40, 40).pvalue > 0.01
    y[0] *= -1
    assert run(test, x, y, 40, 40).pvalue < 1e-300


def simulated_pvalues(test, n, a, b, discordant, draws):
    rng = np.random.default_rng(0)
    data = (simulate(n, a, b, discordant=discordant, rng=rng) for _ in range(draws))
    return np.array([run(test, x, y, a, b).pvalue for x, y, _, _ in data])


@pytest.mark.parametrize(("a", "b"), [(1, 1), (3, 1.5), (6, 6)])
def test_bonferroni_pvalues_are_uniform_under_the_null(a, b):
    assert (
        stats.kstest(simulated_pvalues(bonferroni_test, 200, a, b, 0, 1500), "uniform").pvalue
        > 1e-3
    )


@pytest.mark.parametrize(("n", "a", "b"), [(50, 1, 1), (200, 3, 1.5), (100, 2.5, 2.5)])
def test_lr_pvalues_match_the_null_tail_far_out(n, a, b):
    # Draw from mixtures with discordant subjects, and weight each draw back to the null.
    rng = np.random.default_rng(0)
    shares = np.array([0, 0.3, 1, 3, 8, 16]) / n
    pvalues, weights = [], []
    for share in np.repeat(shares, 900):
        x, y, _, _ = simulate(n, a, b, discordant=rng.binomial(n, share), rng=rng)
        ratio = np.cosh(a * x - b * y) / np.cosh(a * x + b * y)
        weights.append(1 / np.prod(1 + np.outer(shares, ratio - 1), axis=1).mean())
        pvalues.append(run(lr_test, x, y, a, b).pvalue)
    for level in 0.05, 1e-2, 1e-3, 1e-4:
        assert 0.65 < np.mean(np.array(weights) * (np.array(pvalues) <= level)) / level < 1.2


@pytest.mark.parametrize(("test", "power"), [(lr_test, 0.78), (bonferroni_test, 0.56)])
def test_power_is_that_of_an_exactly_calibrated_test(test, power):
    pvalues = simulated_pvalues(test, 200, 1.5, 1.5, 6, 3000)
    assert np.mean(pvalues <= 0.05) == pytest.approx(power, abs=0.03)


@pytest.mark.parametrize("n", [2, 50, 1e4, 1e12])
@pytest.mark.parametrize(("a", "b"), [(1e-3, 1), (1, 1), (2, 6), (3, 3), (6, 6), (40, 40)])
def test_lr_pvalues_fall_as_the_statistic_grows(n, a, b):
    statistics = np.append(0, np.geomspace(1e-12, 1e7, 600))
    pvalues = np.array([_kernels.lr_pvalue(t, n, a, b) for t in statistics])
    assert pvalues[0] == 1 and pvalues[-1] == 0
    assert (np.diff(pvalues) <= 0).all()
