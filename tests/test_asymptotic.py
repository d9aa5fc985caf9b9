"""Each of the paper's rules against a plain version written from its equation."""

import known_formulas
import numpy as np
import phase_diagram
import pytest
from scipy import integrate, special, stats

from fastclq import MeanEstimate, _kernels, asymptotic, simulate
from fastclq.asymptotic import _ratio_law

N = 240
LOG_N = np.log(N)
THRESHOLD = np.sqrt(2 * 1.1 * np.log(LOG_N))
STRENGTHS = [(0.15, 0), (0.3, 0.04), (0.5, 0.6)]


def supremum(survivals, root_denominator=False):
    """sup |count - n S| / sqrt(n S (1 - S)), from S at each subject: just before and after it."""
    s, n = np.sort(survivals), len(survivals)
    gap = np.maximum(np.abs(np.arange(n) - n * s), np.abs(np.arange(1, n + 1) - n * s))
    return np.max(gap / np.sqrt(n * s * (1 if root_denominator else 1 - s)))


def given_v(bound, r, s, n):
    """The null chance that |sqrt(r) U + sqrt(s) V| exceeds bound(V), by integrating over V > 0."""
    mean = np.sqrt(2 * (r + s) * np.log(n))
    v = np.linspace(0, mean + 9, 6001)
    limit = np.maximum(bound(v), 0)
    chance = special.ndtr((s**0.5 * v - limit) / r**0.5) + special.ndtr(
        (-(s**0.5) * v - limit) / r**0.5
    )
    return integrate.simpson(chance * (stats.norm.pdf(v - mean) + stats.norm.pdf(v + mean)), x=v)


def survival(t, r, s, n=N):
    """(39)."""
    return given_v(lambda v: np.asarray(t)[..., None] + np.sqrt(r + s) * v, r, s, n)


def strengths(a, b, n=N):
    """(22)."""
    scale = 2 * np.log(n) * (a * a + b * b)
    return (2 * a * b) ** 2 / scale, (a * a - b * b) ** 2 / scale


def t_star(r, s):
    cross = np.sqrt(s * (r + s))
    if 2 * (r + s) * (r + s + cross) <= r:
        return np.sqrt(r * (1 - r - s))
    return np.sqrt(2 * (r + s - cross)) - (r + s - cross)


def mixture(r, s, n=N, discordant=6, seed=0):
    """(29), with a fixed number of subjects from its last two terms."""
    rng = np.random.default_rng(seed)
    means = np.where(np.arange(n)[:, None] < discordant, [r, s], [0, r + s])
    signs = rng.choice([-1, 1], (n, 1))
    return (signs * np.sqrt(2 * means * np.log(n)) + rng.standard_normal((n, 2))).T


def assert_decides(decision, statistic, threshold=THRESHOLD, rel=1e-9):
    assert (decision.statistic, decision.threshold) == pytest.approx(
        (statistic, threshold), rel=rel
    )
    assert decision.reject is bool(statistic > threshold)


@pytest.mark.parametrize(("r", "s"), STRENGTHS)
def test_the_two_tests_of_theorem_3_1(r, s):
    u, v = mixture(r, s)
    assert_decides(asymptotic.mixture_difference_test(u), supremum(stats.chi2.sf(u**2, 1)))
    below = stats.ncx2.cdf(v**2, 1, 2 * (r + s) * LOG_N)
    assert_decides(asymptotic.mixture_sum_test(v, r, s), supremum(below))


def test_equation_19():
    u, v = mixture(0.3, 0)
    expected = supremum(survival(0.3**0.5 * (np.abs(u) - np.abs(v)), 0.3, 0))
    threshold = np.sqrt(3 * np.log(LOG_N))
    assert_decides(
        asymptotic.mixture_combined_test(u, v, 0.3, delta=0.5), expected, threshold, 1e-5
    )


@pytest.mark.parametrize(("r", "s"), STRENGTHS)
def test_equations_38_and_39(r, s):
    u, v = mixture(r, s)
    t = np.abs(r**0.5 * u + s**0.5 * v) - (r + s) ** 0.5 * np.abs(v)
    np.testing.assert_allclose(asymptotic.survival(t, N, r, s), survival(t, r, s), rtol=1e-5)
    assert_decides(
        asymptotic.mixture_optimal_test(u, v, r, s), supremum(survival(t, r, s)), rel=1e-5
    )


def log_ratio(u, v, r, s):
    """log q - log p, from (36)-(37)."""
    u0, v0, null_v = np.sqrt(2 * LOG_N * np.array([r, s, r + s]))
    phi = stats.norm.logpdf
    q = np.logaddexp(phi(u - u0) + phi(v - v0), phi(u + u0) + phi(v + v0))
    return q - phi(u) - np.logaddexp(phi(v - null_v), phi(v + null_v))


@pytest.mark.parametrize(("r", "s"), STRENGTHS)
def test_equation_35(r, s):
    u, v = mixture(r, s)
    ratios, scale = np.exp(log_ratio(u, v, r, s))[:, None], np.sqrt(2 * LOG_N)

    def bound(v):
        return np.arccosh(np.maximum(ratios * np.cosh(scale * (r + s) ** 0.5 * v), 1)) / scale

    expected = supremum(given_v(bound, r, s, N))
    assert_decides(asymptotic.mixture_likelihood_ratio_test(u, v, r, s), expected, rel=1e-4)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.2), (1, 3), (12, 12)])
def test_the_likelihood_ratios_null_law_is_uniform(a, b):
    x, y, _, _ = simulate(4000, a, b)
    minus, plus = a * x - b * y, a * x + b * y
    log_ratios = np.logaddexp(minus, -minus) - np.logaddexp(plus, -plus)
    pvalues = special.expit(_ratio_law.ratio_log_odds(log_ratios, a, b))
    assert stats.kstest(pvalues, "uniform").pvalue > 1e-3


def test_the_phase_diagram_has_more_power_with_more_discordant_subjects(monkeypatch):
    monkeypatch.setitem(phase_diagram.DRAWS, 1000, 2)
    power = phase_diagram.measure(1000, 0.25)
    assert np.all(power[:, -1, 0] > 0.99) and power[:, 0, -1].mean() < 0.6


@pytest.mark.parametrize("mean", [0, 0.3, 4, 50])
def test_log_odds_of_a_square_keep_both_tails(mean):
    size = np.geomspace(1e-6, 200, 500)
    right, left = special.log_ndtr(size - mean), special.log_ndtr(-size - mean)
    within = right + np.log(-np.expm1(left - right))
    expected = np.logaddexp(special.log_ndtr(mean - size), left) - within
    np.testing.assert_allclose(_kernels.square_log_odds(-size, mean), expected, 1e-8, 1e-8)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.2), (2, 2), (9, 1), (30, 40)])
def test_log_odds_of_a_contrast_keep_both_tails(a, b):
    contrasts = np.outer([-1, 1], np.geomspace(1e-6, 1e4, 500)).ravel()
    below, above = _kernels.contrast_log_tails(contrasts, a, b)
    found = _kernels.contrast_log_odds(contrasts, a, b)
    np.testing.assert_allclose(found, above - below, 1e-9, 1e-9)


@pytest.mark.parametrize("shape", [(50, 4), (4, 50)])
def test_the_eigen_estimate_of_tall_and_wide_views(shape):
    x = 3 * np.random.default_rng(0).normal(size=shape)
    found, expected = asymptotic.eigen_estimate(x), eigen(x)
    np.testing.assert_allclose(found * np.sign(found @ expected), expected)
    assert not asymptotic.eigen_estimate(x / 100).any()


@pytest.mark.parametrize(("r", "s"), STRENGTHS)
def test_lemma_3_1(r, s):
    u, v = np.meshgrid(*[np.linspace(-30, 30, 121)] * 2)
    leading = np.sqrt(2 * LOG_N) * (np.abs(r**0.5 * u + s**0.5 * v) - (r + s) ** 0.5 * np.abs(v))
    assert np.abs(log_ratio(u, v, r, s) - leading).max() == pytest.approx(np.log(2))


@pytest.mark.parametrize(("r", "s"), [(0.1, 0), (0.1, 0.01), (0.3, 0.1), (0.7, 0), (3, 0.5)])
def test_lemma_4_1(r, s):
    assert asymptotic.t_star(r, s) == pytest.approx(t_star(r, s))
    # The maximum is below t with chance (1 - S(t))^n, so n S must pass from huge to tiny at t*.
    # The limit's error is of order log log n / log n.
    n, log_n = 10**300, np.log(1e300)
    t = (t_star(r, s) + np.array([-2, 2]) * np.log(log_n) / log_n) * np.sqrt(2 * log_n)
    exceeding = 1e300 * asymptotic.survival(t, n, r, s)
    assert exceeding[0] > 100 and exceeding[1] < 0.01


def test_the_calibration_runs_both_ways():
    r, s, beta = asymptotic.calibrate(N, [1, 1], [3, 4], epsilon=0.02)
    assert (r, s, N**-beta) == pytest.approx((*strengths(2**0.5, 5), 0.02))
    assert asymptotic.uncalibrate(N, r, s, beta=beta) == pytest.approx((5, 2**0.5, 0.02))


def test_theorem_4_1_asks_both_squared_norms_to_pass_half_log_n():
    for b, testable in (0.499, False), (0.501, True):
        r, s = strengths(3, np.sqrt(b * LOG_N))
        assert asymptotic.exact_equality_testable(r, s) is testable


@pytest.fixture(params=[0, 8, N - 8], ids="{} discordant".format)
def discordant(request):
    return request.param


def test_the_rules_of_section_2(discordant):
    theta, eta = np.array([0.6, 0.8]), np.array([0.0, 0.0, -1.0])
    x, y, _, _ = simulate(N, theta, eta, discordant=discordant)
    data = x, y, theta, eta
    minus, plus = x @ theta - y @ eta, x @ theta + y @ eta
    differ = np.mean(np.abs(minus) > np.abs(plus))
    assert_decides(asymptotic.estimation_test(*data, epsilon=0.1), min(differ, 1 - differ), 0.05)
    expected = min(supremum(stats.chi2.sf(w**2 / 2, 1)) for w in (minus, plus))
    assert_decides(asymptotic.difference_test(*data), expected)
    expected = min(supremum(stats.ncx2.cdf(w**2 / 2, 1, 2)) for w in (minus, plus))
    assert_decides(asymptotic.sum_test(*data), expected)
    t = (np.abs(minus) - np.abs(plus)) / np.sqrt(2 * LOG_N)
    expected = min(supremum(survival(sign * t, 1 / LOG_N, 0)) for sign in (1, -1))
    assert_decides(asymptotic.combined_test(*data), expected, rel=1e-5)


def test_the_rules_for_unequal_norms(discordant):
    x, y, _, _ = simulate(N, 1.2, 2, discordant=discordant)
    data, (r, s), norm = (x, y, 1.2, 2), strengths(1.2, 2), np.hypot(1.2, 2)
    t = known_formulas.contrasts(*data) / np.sqrt(2 * LOG_N)
    expected = min(supremum(survival(sign * t, r, s)) for sign in (1, -1))
    assert_decides(asymptotic.optimal_test(*data), expected, rel=1e-5)
    threshold = 2 * t_star(r, s) * LOG_N
    assert_decides(asymptotic.bonferroni_test(*data), known_formulas.bonferroni(*data), threshold)
    u, v = (2 * x - 1.2 * np.array([y, -y])) / norm, (1.2 * x + 2 * np.array([y, -y])) / norm
    assert_decides(asymptotic.difference_test(*data), min(map(supremum, stats.chi2.sf(u**2, 1))))
    assert_decides(asymptotic.sum_test(*data), min(map(supremum, stats.ncx2.cdf(v**2, 1, norm**2))))


def test_every_rule_is_decided_when_means_are_40_deviations_apart():
    x, y, _, _ = simulate(N, 40, 40, discordant=1)
    for rule in "difference", "sum", "combined", "optimal", "bonferroni":
        assert getattr(asymptotic, f"{rule}_test")(x, y, 40, 40).reject
    u, v = mixture(500, 20, discordant=1)
    assert asymptotic.mixture_likelihood_ratio_test(u, v, 500, 20).reject


def eigen(x):
    """Section 5.3, with a sign that varies from one sample to another."""
    values, vectors = np.linalg.eigh(x.T @ x / len(x))
    return np.sqrt(values[-1] - 1) * vectors[:, -1] * np.sign(x[0, 0])


def flipped(first, second):
    far = [np.linalg.norm(one - other) > 1 for one, other in zip(first, second, strict=True)]
    return far[0] != far[1]


@pytest.mark.parametrize("seed", range(6))
def test_adaptive_bonferroni(seed):
    x, y, _, _ = simulate(N, [1.5, 1], [1, 1, 2], discordant=5, rng=seed)
    half = np.random.default_rng(seed).integers(2, size=N)
    means = [(eigen(x[half == m]), eigen(y[half == m])) for m in (0, 1)]
    first, second = (
        known_formulas.contrasts(x[half == m], y[half == m], *means[1 - m]) for m in (0, 1)
    )
    joined = np.append(first, -second if flipped(*means) else second)
    level = np.mean([t_star(*strengths(*map(np.linalg.norm, both))) for both in means])
    assert_decides(
        asymptotic.adaptive_bonferroni_test(x, y, estimator=eigen, rng=seed),
        min(joined.max(), -joined.min()),
        2 * (1 + LOG_N**-0.5) * level * LOG_N,
    )


def adaptive_hc(x, y, parts):
    """The two statistics of section 5.2, and the means behind them."""
    means = eigen(x[parts[0]]), eigen(y[parts[0]])
    x, y = (view @ mean / np.linalg.norm(mean) for view, mean in zip((x, y), means, strict=True))
    a, b = (np.sqrt(np.mean(view[parts[1]] ** 2) - 1) for view in (x, y))
    minus = known_formulas.contrasts(x[parts[2]], y[parts[2]], a, b) / np.sqrt(2 * LOG_N)
    statistics = []
    for values in minus, -minus:
        t = np.clip(np.concatenate([values, values - 1e-11, [-LOG_N, LOG_N]]), -LOG_N, LOG_N)
        expected = len(values) * survival(t, *strengths(a, b))
        counts = np.sum(values > t[:, None], axis=1)
        statistics.append(np.max(np.abs(counts - expected) / np.sqrt(expected)))
    return statistics, means


@pytest.mark.parametrize(
    ("seed", "length"), [(0, 1), (1, 1), (2, 1.5), (3, 1.5), (4, 2.2), (5, 2.5)]
)
def test_adaptive_hc_and_its_rotated_form(seed, length):
    x, y, _, _ = simulate(N, [length, length], [length, 1, 1], discordant=5, rng=seed)
    third = np.random.default_rng(seed).integers(3, size=N)
    turns = [adaptive_hc(x, y, [third == (m + j) % 3 for j in range(3)]) for m in range(3)]
    decision = asymptotic.adaptive_hc_test(x, y, estimator=eigen, rng=seed)
    assert_decides(decision, min(turns[0][0]), LOG_N**3, 1e-4)
    aligned = [both[::-1] if flipped(means, turns[0][1]) else both for both, means in turns]
    decision = asymptotic.adaptive_hc_test(x, y, estimator=eigen, rotate=True, rng=seed)
    assert_decides(decision, np.max(aligned, axis=0).min(), LOG_N**3, 1e-4)


@pytest.mark.parametrize("rule", [asymptotic.adaptive_bonferroni_test, asymptotic.adaptive_hc_test])
def test_an_estimator_may_bring_a_centre_and_a_noise_level(rule):
    x, y, _, _ = simulate(N, [2, 1], [1, 2], discordant=5)

    def estimator(view):
        return MeanEstimate(3 * eigen((view - 7) / 3), np.full(2, 7.0), 3.0, 0.5)

    moved = rule(3 * x + 7, 3 * y + 7, estimator=estimator)
    assert moved.statistic == pytest.approx(rule(x, y).statistic)


def test_the_eigen_estimate_errs_at_the_rate_of_proposition_5_2():
    for n, p in (200, 10), (200, 200), (5000, 10), (2000, 100):
        for length in 1, 6:
            theta = np.full(p, length / p**0.5)
            x = simulate(n, theta, 1).x
            estimate = asymptotic.eigen_estimate(x)
            np.testing.assert_allclose(np.abs(estimate), np.abs(eigen(x)), atol=1e-9)
            loss = min(np.linalg.norm(estimate - theta), np.linalg.norm(estimate + theta))
            assert 0.4 < loss / np.sqrt(p / n) < 2.5


X, Y, _, _ = simulate(60, 2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: asymptotic.optimal_test(X, Y, 2, 2, delta=0), r"delta must lie in \(0, inf\)"),
        (lambda: asymptotic.optimal_test(X[:2], Y[:2], 2, 2), "at least 3 subjects"),
        (lambda: asymptotic.combined_test(X, Y, 2, 2.1), "equal norms"),
        (
            lambda: asymptotic.estimation_test(X, Y, 2, 2, epsilon=2),
            r"epsilon must lie in \[0, 0.5",
        ),
        (lambda: asymptotic.sum_test(5 * X, Y, 2, 2), "x contradicts theta"),
        (lambda: asymptotic.mixture_optimal_test(X, Y[1:], 1), "u has 60 values and v has 59"),
        (lambda: asymptotic.mixture_sum_test(X, -1), "r must lie in"),
        (lambda: asymptotic.mixture_difference_test([1, 2, np.nan]), "u must be finite"),
        (lambda: asymptotic.uncalibrate(100, 1, beta=2), r"beta must lie in \[0, 1\]"),
        (lambda: asymptotic.calibrate(1, 2, 2), "n must be a whole number of at least 2"),
        (lambda: asymptotic.adaptive_hc_test(X[:5], Y[:5]), "5 subjects are too few"),
        (
            lambda: asymptotic.adaptive_hc_test(X / 9, Y, estimator=np.std),
            "x shows no two clusters",
        ),
        (lambda: asymptotic.adaptive_bonferroni_test(X * np.nan, Y), "x has NaN in row 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
