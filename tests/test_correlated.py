import math

import numpy as np
import pandas as pd
import pytest
from correlated import (
    FUNCTIONS,
    autoregressive,
    blocks,
    equal,
    integrated_tail,
    simulated_statistics,
    variants,
)
from scipy import stats

import fastclq
from fastclq._higher.correlated import bridge
from fastclq._higher.correlated.boundary import Boundary
from fastclq._higher.correlated.mixture import Mixture
from fastclq._higher.correlated.proposals import Inflated, InTurn, OneDirection, SomeClusters
from fastclq._higher.correlated.scores import Scores
from fastclq._higher.correlated.walkers import Walkers
from fastclq._higher.tails import band_of
from fastclq._higher.variant import as_variant

pytestmark = pytest.mark.filterwarnings("error")


def close(expected):
    return pytest.approx(expected, rel=0.1, abs=0)


@pytest.mark.parametrize(
    ("name", "n", "rho", "statistic"),
    [
        ("HC", 2, 0.95, 1e4),
        ("HC", 200, 0.6, 1e4),
        ("HC, one tail", 40, 0.6, 300),
        ("HC, two-sided", 20, 0.6, 1e4),
        ("HC+", 40, 0, 9),
        ("HC+", 30, 0.5, 12),
        ("HC+", 10, 0.6, 4.2163),  # within 1e-4 of the greatest that it can be
        ("HC+", 300, 0.9, 149.2485),
        ("HC by rank", 50, 0.1, 3.3),
        ("Berk-Jones", 40, 0, 21),
        ("Berk-Jones", 40, 0.1, 40),
        ("Berk-Jones", 40, 0.6, 2),
        ("Berk-Jones, one tail", 30, 0.6, 150),
    ],
)
def test_equal_correlations_match_the_integral_over_their_factor(name, n, rho, statistic):
    law, options, tails = variants(n)[name]
    found = FUNCTIONS[law][1](statistic, n, correlation=equal(n, rho), tails=tails, **options)
    assert found == close(integrated_tail(law, statistic, n, rho, tails, **options))


@pytest.mark.parametrize(
    ("statistic", "alternative", "expected"),
    [(1e100, "greater", 1e-200), (1e12, "two-sided", 2e-24)],
)
def test_far_tails_are_those_of_one_variable(statistic, alternative, expected):
    options = {"correlation": equal(30, 0.3), "alternative": alternative}
    assert fastclq.hc_pvalue(statistic, 30, **options) == close(expected)


def assert_matches_simulation(correlation, chosen):
    n = len(correlation)
    for name, statistics in simulated_statistics(correlation, chosen, 300_000).items():
        law, options, tails = chosen[name]
        statistic = np.quantile(statistics, 0.98, method="higher")
        found = FUNCTIONS[law][1](statistic, n, correlation=correlation, tails=tails, **options)
        assert found == close(np.mean(statistics >= statistic)), name


@pytest.mark.parametrize(
    "correlation",
    [
        autoregressive(20, -0.8),
        blocks(20, 1.0, 4),
        np.corrcoef(np.random.default_rng(0).random((20, 5))),
    ],
    ids=["alternating", "duplicates", "rank 4"],
)
def test_every_variant_matches_plain_simulation(correlation):
    other = {"alternative": "two-sided", "denominator": "rank", "ranks": (3, 15)}
    more = {"low": ("hc", other, 1), "both": ("hc", other | {"min_pvalue": 0.1}, 2)}
    assert_matches_simulation(correlation, variants(20) | more)


def test_real_genes_match_plain_simulation(shared):
    genes = pd.read_csv(shared / "data" / "tcga_breast" / "x.csv.gz", index_col=0).iloc[:, :40]
    assert_matches_simulation(genes.corr(), {k: variants(40)[k] for k in ("HC", "Berk-Jones")})


def test_blocks_that_must_rise_together():
    # Rank 25 reaches the boundary only if three of the six blocks do. With copies, that has
    # the chance that the third of six independent p-values has.
    p = stats.beta.ppf(1e-7, 3, 4)
    statistic = -stats.beta.logcdf(p, 25, 36)
    options = {"correlation": blocks(60, 1.0), "ranks": (25, 25), "tails": 1}
    assert fastclq.berk_jones_pvalue(statistic, 60, **options) == close(1e-7)


def test_blocks_that_must_rise_together_take_few_draws(monkeypatch):
    draws, sample = [], Mixture.sample

    def counted(mixture, count, *others, **options):
        draws.append(count)
        return sample(mixture, count, *others, **options)

    monkeypatch.setattr(Mixture, "sample", counted)
    fastclq.berk_jones_pvalue(45.0, 60, correlation=blocks(60, 0.7), gamma=0.5, tails=1)
    assert sum(draws) < 50_000  # over 100,000 if no proposal raises several clusters


def test_copies_of_independent_variables_follow_the_law_of_the_originals():
    # Each of 6 p-values comes 5 times, so that only every fifth rank can attain the statistic.
    found = fastclq.hc_pvalue(5000 * math.sqrt(5), 30, correlation=blocks(30, 1.0, 5))
    assert found == close(fastclq.hc_pvalue(5000, 6, exact=True))


@pytest.mark.parametrize("tails", [1, 2])
def test_each_proposal_draws_from_the_density_that_it_reports(tails):
    scores, rng, draws = Scores(autoregressive(7, 0.6), 7, tails), np.random.default_rng(0), 100_000
    above, below = np.float32([1.5]), np.float32([0.3])
    for family in (
        OneDirection(scores, scores.clusters[0], above, below),
        InTurn(scores.factor, tails, np.array([1.25]), np.array([[4, 0.4]])),
        SomeClusters(scores, np.array([0.5, 1.25]), np.array([2, 4])),
        Inflated(scores, np.array([0.1, -0.1])),
    ):
        plain = rng.standard_normal((draws, 7), np.float32)
        sizes = scores.size(plain @ scores.variables.T)
        ratios = np.exp(family.log_ratios(plain, sizes)).T
        np.testing.assert_allclose(ratios.mean(axis=0), 1, atol=0.02)
        for law in 0, 1:
            noise = rng.standard_normal((draws, 7), np.float32)
            family.draw(noise, np.full(draws, law), rng)
            found = scores.size(noise @ scores.variables.T).mean(axis=0)
            np.testing.assert_allclose(found, np.average(sizes, 0, ratios[:, law]), atol=0.025)


def test_walkers_reach_the_law_given_a_crossing():
    scores, rng = Scores(blocks(8, 0.6, 4), 8, 2), np.random.default_rng(0)
    boundary = Boundary(band_of("berk_jones", 4.0, as_variant(8)), 2)

    def ranks_crossed(drawn):
        return boundary.crossings(boundary.counted(drawn)).sum(axis=1)

    plain = ranks_crossed(rng.standard_normal((200_000, 8), np.float32) @ scores.variables.T)
    start = Mixture(scores, boundary, 3).sample(20, rng)
    walkers = Walkers(scores, boundary, start, 4096, rng)
    walkers.walk(30, rng)
    assert ranks_crossed(walkers.drawn).mean() == pytest.approx(plain[plain > 0].mean(), rel=0.04)


def test_walkers_make_up_for_proposals_that_miss_most_crossings(monkeypatch):
    monkeypatch.setattr("fastclq._higher.correlated.proposals.GAIN_POWERS", ())
    found = fastclq.berk_jones_pvalue(12.0, 20, correlation=np.eye(20))
    assert found == close(fastclq.berk_jones_pvalue(12.0, 20, exact=True))


@pytest.mark.parametrize("function", [fastclq.higher_criticism, fastclq.berk_jones])
def test_many_sets_share_the_work_and_have_uniform_pvalues(function, monkeypatch):
    calls, estimate = [], bridge.crossing_chance
    monkeypatch.setattr(
        "fastclq._higher.correlated.tails.crossing_chance",
        lambda *arguments: calls.append(1) or estimate(*arguments),
    )
    correlation = blocks(20, 0.7)
    z = np.random.default_rng(0).multivariate_normal(np.zeros(20), correlation, (2, 10_000))
    result = function(2 * stats.norm.sf(abs(z)), correlation=correlation)
    assert result.pvalue.shape == (2, 10_000) and len(calls) < 40
    for level in 0.01, 0.05, 0.2, 0.5, 0.9:
        assert np.mean(result.pvalue <= level) == pytest.approx(
            level, rel=0.06 + 0.025 / level**0.5
        )
    order = np.argsort(result.statistic, axis=None)
    assert (np.diff(result.pvalue.ravel()[order]) <= 1e-12).all()


def test_statistics_far_apart_are_interpolated_closely():
    statistics = np.geomspace(0.3, 250, 60)
    found = fastclq.berk_jones_pvalue(statistics, 6, correlation=equal(6, 0.7))
    expected = [integrated_tail("berk_jones", t, 6, 0.7, 2) for t in statistics[:-8]]
    np.testing.assert_allclose(found[:-8], expected, rtol=0.1)


def test_calls_repeat_and_rng_changes_them():
    p, options = [0.001, 0.02, 0.5, 0.7], {"correlation": autoregressive(4, 0.7)}
    result = fastclq.higher_criticism(p, **options)
    assert result == fastclq.higher_criticism(p, workers=1, **options)
    assert result.pvalue == fastclq.hc_pvalue(result.statistic, 4, **options)
    assert result.statistic == fastclq.higher_criticism(p).statistic
    seeded = [fastclq.higher_criticism(p, rng=seed, **options).pvalue for seed in (1, 1, 2)]
    assert seeded[0] == seeded[1] != seeded[2] == close(result.pvalue)


def test_a_singular_matrix_that_was_rounded_gives_the_same_answer():
    rng = np.random.default_rng(0)
    correlation = np.corrcoef(rng.normal(size=(200, 20)) + rng.normal(size=20))
    assert np.linalg.eigvalsh(correlation.round(2))[0] < -0.05
    found = fastclq.hc_pvalue(50.0, 200, correlation=correlation.round(2))
    assert found == close(fastclq.hc_pvalue(50.0, 200, correlation=correlation))


@pytest.mark.parametrize("pvalue", [fastclq.hc_pvalue, fastclq.berk_jones_pvalue])
@pytest.mark.parametrize("n", [1, 5])
def test_extreme_statistics(pvalue, n):
    correlation = equal(n, 0.5)
    found = pvalue([-np.inf, -1e308, 0, 1e308, np.inf], n, correlation=correlation)
    assert found.tolist() == [1, 1, 1, 0, 0]
    assert pvalue([], n, correlation=correlation).shape == (0,)
    assert type(pvalue(3, n, correlation=correlation)) is float


def test_a_statistic_that_the_matrix_rules_out_gets_a_bound_and_a_warning():
    # Only one of z and -z can have a one-tailed p-value below a half.
    options = {"correlation": [[1, -1], [-1, 1]], "tails": 1, "ranks": (2, 2)}
    with pytest.warns(UserWarning, match="only an upper bound"):
        assert 0 < fastclq.hc_pvalue(1.5, 2, **options) < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"correlation": np.eye(4)}, r"must be 3 x 3.*got shape \(4, 4\)"),
        ({"correlation": 0.5}, r"must be 3 x 3.*got shape \(\)"),
        ({"correlation": np.diag([1, np.nan, 1])}, r"finite.*\[1, 1\] is nan"),
        ({"correlation": np.diag([1, 1, 2])}, r"ones on its diagonal.*\[2, 2\] is 2"),
        ({"correlation": equal(3, 1.5)}, r"from -1 to 1.*\[0, 1\] is 1.5"),
        ({"correlation": np.triu(equal(3, 0.5))}, "symmetric"),
        ({"correlation": equal(3, -0.9)}, "far from positive semidefinite.*-0.8"),
        ({"correlation": [["a"] * 3] * 3}, "correlation has text"),
        ({"correlation": np.eye(3), "tails": 0}, "tails must be"),
        ({"tails": "two"}, "tails must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fastclq.berk_jones([0.1, 0.2, 0.3], **options)
    with pytest.raises(ValueError, match=message):
        fastclq.hc_pvalue(3.0, 3, **options)


def test_limits_are_refused_at_once():
    with pytest.raises(ValueError, match="limited to 2,000 p-values in a set; got 1,000,000"):
        fastclq.hc_pvalue(3.0, 10**6, correlation=np.broadcast_to(1.0, (10**6, 10**6)))
    with pytest.raises(ValueError, match="exact=True needs independent"):
        fastclq.hc_pvalue(3.0, 2, correlation=np.eye(2), exact=True)
