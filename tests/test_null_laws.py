import csv
import math
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fastclq import berk_jones_pvalue, hc_pvalue
from fastclq._higher import tails
from fastclq._higher.variant import as_variant


def two_sided_pvalue(statistic, n, **options):
    return hc_pvalue(statistic, n, alternative="two-sided", **options)


LAWS = {
    "hc_greater": hc_pvalue,
    "hc_two_sided": two_sided_pvalue,
    "berk_jones_exact": berk_jones_pvalue,
}
each_law = pytest.mark.parametrize("pvalue", LAWS.values(), ids=LAWS)
each_route = pytest.mark.parametrize("exact", [False, True])


def reference_rows():
    with open(Path(__file__).parent / "data" / "crossing.csv") as file:
        for row in csv.DictReader(file):
            pvalue, statistic = LAWS[row["statistic"]], float(row["threshold"])
            if pvalue is berk_jones_pvalue:
                statistic = -math.log(statistic)
            yield pvalue, statistic, int(row["n"]), float(row["pvalue"])


@pytest.mark.parametrize("large", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_exact_route_matches_the_reference(large):
    rows = [row for row in reference_rows() if (row[2] > 10_000) == large]
    assert rows
    for pvalue, statistic, n, expected in rows:
        assert abs(pvalue(statistic, n, exact=True) - expected) <= 3e-15 * n


def test_default_matches_the_reference():
    for pvalue, statistic, n, expected in reference_rows():
        assert pvalue(statistic, n) == pytest.approx(expected, rel=0.002)
        # So small a min_pvalue changes nothing but the route, to that of the variants.
        assert pvalue(statistic, n, min_pvalue=1e-300) == pytest.approx(expected, rel=0.004)


@each_law
@pytest.mark.parametrize(
    "n", [1, 2, 3, 6, 13, 44, 200, 1800, pytest.param(200_000, marks=pytest.mark.slow)]
)
def test_tables_match_the_exact_route_between_their_nodes(pvalue, n):
    statistics = np.array([2.3, 2.9, 3.7, 4.5, 17])
    if n < 10_000:
        statistics = np.append(np.geomspace(1e-5, 685, 30), np.arange(0.83, 6, 0.13))
    expected = pvalue(statistics, n, exact=True)
    np.testing.assert_allclose(pvalue(statistics, n), expected, rtol=0.003)


@pytest.mark.parametrize("n", [4 * 10**5, 3 * 10**7, 10**9, 10**11])
@each_law
def test_tables_match_quadrature_between_their_sizes(pvalue, n):
    statistics = [0.1, 0.5, 1, 2.1, 2.5, 3.3, 4.1, 9, 400]
    expected = pvalue(statistics, n, min_pvalue=1e-300)
    np.testing.assert_allclose(pvalue(statistics, n), expected, rtol=0.004)


@each_law
def test_default_never_rises_with_the_statistic(pvalue):
    statistics = np.geomspace(1e-6, 1e4, 5000)
    for n in np.unique(np.geomspace(1, 1e12, 120).round()):
        found = pvalue(statistics, n)
        assert found[0] <= 1 and found[-1] >= 0 and (np.diff(found) <= 0).all()


@each_route
def test_tiny_pvalues_keep_their_relative_accuracy(exact):
    close = {"rel": 1e-9 if exact else 0.003, "abs": 0}
    for t in (1e6, 1e20, 1e140):
        assert hc_pvalue(t, 500, exact=exact) == pytest.approx(t**-2, **close)
        assert two_sided_pvalue(t, 500, exact=exact) == pytest.approx(2 * t**-2, **close)
    for t in (40, 300, 680):
        # With n = 2, P(p_(1) <= a or p_(2) <= b) = 2 level - P(both), and P(both) = 2ab - a^2.
        level = math.exp(-t)
        a, b = -math.expm1(math.log1p(-level) / 2), math.sqrt(level)
        expected = 2 * level - (2 * a * b - a * a)
        assert berk_jones_pvalue(t, 2, exact=exact) == pytest.approx(expected, **close)


@pytest.mark.parametrize("statistic", [0.5, 20, 250, 650])
def test_exact_route_matches_the_sum_over_the_last_crossing(statistic):
    # If rank i is the last to cross, exactly i p-values are below its boundary.
    n, i = 300, np.arange(1, 301)
    odds = tails.band_of("berk_jones", statistic, as_variant(n)).small(i.astype(float))
    p, clear = odds / (1 + odds), np.ones(n)
    for k in range(n - 2, -1, -1):
        onward = stats.binom.pmf(i[k + 1 :] - i[k], n - i[k], (p[k + 1 :] - p[k]) / (1 - p[k]))
        clear[k] -= onward @ clear[k + 1 :]
    ways = np.log([float(math.comb(n, rank)) for rank in i])
    expected = np.exp(ways + i * np.log(odds) - n * np.log1p(odds)) @ clear
    found = berk_jones_pvalue(statistic, 300, exact=True)
    assert found == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("n", "rank"), [(9, 4), (5000, 3000), (10**12, 7), (10**12, 4 * 10**11), (10**12, 10**12)]
)
def test_berk_jones_of_one_rank_is_exponential(n, rank):
    statistics = np.array([1e-6, 0.7, 5, 600])
    found = berk_jones_pvalue(statistics, n, ranks=(rank, rank))
    np.testing.assert_allclose(found, np.exp(-statistics), rtol=1e-6)


def plain_statistics(
    p, law, alternative="greater", ranks=None, gamma=1, min_pvalue=0, denominator="pvalue"
):
    """The statistic of each row of sorted p-values, from its definition."""
    n = p.shape[1]
    i = np.arange(1, n + 1)
    first, last = ranks or (1, round(gamma * n))
    counts = (first <= i) & (i <= last) & (p >= min_pvalue)
    if law is berk_jones_pvalue:
        terms = -np.log(stats.beta.cdf(p, i, n - i + 1))
    else:
        gap = np.maximum(i / n - p, p - (i - 1) / n) if alternative == "two-sided" else i / n - p
        u = p
        if denominator == "rank":
            u, counts = np.where(i < n, i / n, 0.5), counts & (i < n)
        terms = np.sqrt(n) * gap / np.sqrt(u * (1 - u))
    return np.where(counts, terms, -np.inf).max(axis=1)


STATISTICS = [
    (hc_pvalue, {}),
    (hc_pvalue, {"denominator": "rank"}),
    (hc_pvalue, {"alternative": "two-sided"}),
    (hc_pvalue, {"alternative": "two-sided", "denominator": "rank"}),
    (berk_jones_pvalue, {}),
]


@pytest.mark.parametrize(("pvalue", "options"), STATISTICS)
@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"gamma": 0.25},
        {"ranks": (4, 9)},
        {"min_pvalue": 1 / 12},
        {"min_pvalue": 0.4, "ranks": (2, 6)},
    ],
)
def test_variants_match_simulation(pvalue, options, selection):
    draws = 40_000
    p = np.sort(np.random.default_rng(0).random((draws, 12)), axis=1)
    simulated = plain_statistics(p, pvalue, **options, **selection)
    for statistic in [-1, 0, 0.3, 1, 2, 3.5]:
        expected = pvalue(statistic, 12, exact=True, **options, **selection)
        error = math.sqrt(expected * (1 - expected) / draws)
        assert abs(np.mean(simulated >= statistic) - expected) <= 4.5 * error + 1 / draws


@pytest.mark.parametrize(("pvalue", "options"), STATISTICS)
@pytest.mark.parametrize(
    "selection",
    [
        {"gamma": 0.6},
        {"min_pvalue": 1 / 4000},
        {"min_pvalue": 0.3},
        {"min_pvalue": 0.997},
        {"ranks": (5, 4000)},
        {"ranks": (2500, 2600)},
        {"ranks": (3970, 4000)},
    ],
)
def test_default_matches_the_exact_route_for_variants(pvalue, options, selection):
    statistics = [-1, 0.3, 1.5, 2.4, 3.5, 9, 25]
    expected = pvalue(statistics, 4000, exact=True, **options, **selection)
    found = pvalue(statistics, 4000, **options, **selection)
    np.testing.assert_allclose(found, expected, rtol=0.005, atol=1e-300)


@pytest.mark.parametrize("n", [20_000, pytest.param(200_000, marks=pytest.mark.slow)])
def test_two_sided_variants_allow_for_crossing_both_sides(n):
    for statistic, selection in [
        (2.2, {"min_pvalue": 1 / n, "gamma": 0.5}),
        (2.5, {"ranks": (5, n)}),
        (2.3, {"gamma": 0.5, "denominator": "rank"}),
        (0.5, {"ranks": (n // 4, n // 3)}),
        (2.0, {"min_pvalue": 0.3}),
        (1e-4, {"min_pvalue": 1 - 1e-4 / n}),
        (0.1, {"min_pvalue": 1 - 2.5 / n, "denominator": "rank"}),
        (0.3, {"ranks": (n // 2, n // 2 + 10)}),
    ]:
        expected = two_sided_pvalue(statistic, n, exact=True, **selection)
        assert two_sided_pvalue(statistic, n, **selection) == pytest.approx(expected, rel=0.004)


@pytest.mark.parametrize(("pvalue", "options"), STATISTICS)
@pytest.mark.parametrize(("n", "selection"), [(3, {"ranks": (2, 2)}), (40, {"min_pvalue": 0.1})])
def test_many_statistics_of_a_variant_are_interpolated_closely(pvalue, options, n, selection):
    rng = np.random.default_rng(0)
    statistics = np.append(rng.normal(1.5, 1.5, 1496), [-np.inf, np.inf, 1e300, 0]).reshape(2, -1)
    expected = pvalue(statistics, n, exact=True, **options, **selection)
    np.testing.assert_allclose(pvalue(statistics, n, **options, **selection), expected, rtol=2e-3)


@pytest.mark.parametrize(
    "options", [{"min_pvalue": 1 / 300, "gamma": 0.5}, {"denominator": "rank"}]
)
def test_a_variant_is_interpolated_closely_far_into_its_tail(options):
    statistics = np.random.default_rng(0).uniform(3, 40, 150)
    expected = hc_pvalue(statistics, 300, exact=True, **options)
    np.testing.assert_allclose(hc_pvalue(statistics, 300, **options), expected, rtol=3e-3)


def test_many_statistics_share_the_work_and_few_get_their_own_answers(monkeypatch):
    statistics = np.random.default_rng(0).uniform(1, 5, 20_000)
    alone = [hc_pvalue(t, 100, gamma=0.3) for t in statistics]
    assert hc_pvalue(statistics[:64], 100, gamma=0.3).tolist() == alone[:64]
    calls, quick = [], tails._quick_tail
    monkeypatch.setattr(tails, "_quick_tail", lambda *given: calls.append(1) or quick(*given))
    np.testing.assert_allclose(hc_pvalue(statistics, 100, gamma=0.3), alone, rtol=5e-4)
    assert len(calls) < 300


def test_a_variant_keeps_its_accuracy_where_a_rank_seldom_counts():
    options = {"ranks": (1, 70), "min_pvalue": 0.58}
    expected = hc_pvalue(-29.0, 351, exact=True, **options)
    assert hc_pvalue(-29.0, 351, **options) == pytest.approx(expected, rel=0.003, abs=0)


def simulate_huge(n, draws, rng, ends=1500, step=0.02):
    """The three statistics, from exact extreme order statistics and a Gaussian middle.

    In log odds of rank the middle terms are an Ornstein-Uhlenbeck process, pinned to both ends.
    Its extremes between grid points are those of a Brownian bridge, less Siegmund's 0.583 standard
    deviations of one step because only whole ranks count.
    """
    i = np.arange(1.0, ends + 1)
    low, high = (rng.exponential(size=(draws, ends)).cumsum(axis=1) for _ in range(2))
    greater = np.maximum((i - low) / np.sqrt(low), (high - i + 1) / np.sqrt(high)).max(axis=1)
    less = np.maximum((low - i + 1) / np.sqrt(low), (i - high) / np.sqrt(high)).max(axis=1)
    z, top, bottom = (ends - low[:, -1]) / np.sqrt(ends), -np.inf, np.inf
    span = 2 * math.log(n / ends)
    steps = round(span / step)
    keep = math.exp(-span / steps / 2)
    end = (high[:, -1] - ends) / np.sqrt(ends)
    for k in range(steps):
        later = keep ** (steps - k - 1)
        near, far = 1 - keep**2, 1 - later**2
        mean = (keep * far * z + later * near * end) / (1 - (keep * later) ** 2)
        after = rng.normal(mean, math.sqrt(near * far / (1 - (keep * later) ** 2)))
        missed = 0.583 / math.sqrt(ends) * keep ** min(k, steps - k)
        up, down = np.sqrt((after - z) ** 2 + 2 * span / steps * rng.exponential(size=(2, draws)))
        top = np.maximum(top, (z + after + up) / 2 - missed)
        bottom = np.minimum(bottom, (z + after - down) / 2 + missed)
        z = after

    def berk_jones_reaches(statistic):
        level = math.exp(-statistic)
        return (
            (low <= stats.gamma.ppf(level, i)).any(axis=1)
            | (high >= stats.gamma.isf(level, i)).any(axis=1)
            | (top >= stats.norm.isf(level))
        )

    greater = np.maximum(greater, top)
    two_sided = np.maximum(greater, np.maximum(less, -bottom))
    return {
        hc_pvalue: lambda statistic: greater >= statistic,
        two_sided_pvalue: lambda statistic: two_sided >= statistic,
        berk_jones_pvalue: berk_jones_reaches,
    }


@pytest.mark.parametrize("batches", [2, pytest.param(60, marks=pytest.mark.slow)])
@pytest.mark.parametrize("n", [10**8, 10**12])
def test_default_matches_simulation_beyond_the_exact_route(n, batches):
    rng, draws = np.random.default_rng(n), 4000
    points = {
        hc_pvalue: [2.6, 3, 4],
        two_sided_pvalue: [2.8, 3.2, 4],
        berk_jones_pvalue: [4.5, 6, 8],
    }
    counts = dict.fromkeys(points, 0)
    for _ in range(batches):
        for pvalue, reaches in simulate_huge(n, draws, rng).items():
            counts[pvalue] += np.array([reaches(statistic).sum() for statistic in points[pvalue]])
    for pvalue, statistics in points.items():
        expected, total = pvalue(statistics, n), batches * draws
        error = np.sqrt(expected * (1 - expected) / total)
        assert (abs(counts[pvalue] / total - expected) < 3.5 * error + 0.003 * expected).all()


@each_law
@each_route
@pytest.mark.parametrize("options", [{}, {"gamma": 0.9}])
@pytest.mark.parametrize("n", [1, 7, 3000])
def test_extreme_statistics(pvalue, exact, options, n):
    statistics = [-np.inf, -1e308, 1e308, np.inf]
    assert pvalue(statistics, n, exact=exact, **options).tolist() == [1, 1, 0, 0]
    assert 0.99 < pvalue(1e-300, n, exact=exact) <= 1


@each_law
@each_route
def test_result_has_the_shape_of_the_statistic(pvalue, exact):
    statistics = np.arange(6, dtype=">f4").reshape(2, 3).T
    found = pvalue(statistics, 20, exact=exact)
    assert found.shape == (3, 2) and found[1, 1] == pvalue(4, 20, exact=exact)
    assert type(pvalue(4, 20, exact=exact)) is float
    assert pvalue([], 20, exact=exact).shape == (0,)


@each_law
def test_bad_input(pvalue):
    with pytest.raises(ValueError, match=r"statistic is NaN at \[1\]"):
        pvalue([1, np.nan], 10)
    with pytest.raises(ValueError, match="statistic must be a real number"):
        pvalue("3", 10)
    with pytest.raises(ValueError, match="n must be"):
        pvalue(3, 0)
    with pytest.raises(ValueError, match="limited to the first 1,000,000 ranks"):
        pvalue(3, 10**6 + 1, exact=True)


def test_exact_route_takes_any_n_if_the_ranks_are_few():
    found = hc_pvalue(4, 10**12, ranks=(1, 3000), exact=True)
    assert found == pytest.approx(hc_pvalue(4, 10**12, ranks=(1, 3000)), rel=0.003)


def test_ctrl_c_stops_the_exact_route():
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.thread_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            hc_pvalue(3, 10**6, exact=True)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert time.thread_time() - start < 1.3
