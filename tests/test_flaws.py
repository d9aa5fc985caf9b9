"""compare at its defaults, on simulated studies with the flaws of real ones."""

import flaws
import numpy as np
import pytest
from noise import draw
from rates import assert_at_most

import fastclq
from fastclq._agreement import mixture


def results(case, draws):
    rng = np.random.default_rng(0)
    for _ in range(draws):
        x, y, truth, options = case(rng)
        yield fastclq.compare(x, y, workers=1, **options), list(truth)


@pytest.mark.parametrize(
    "case",
    [
        flaws.rows_of_zeros,
        flaws.dropouts,
        flaws.zero_inflation,
        flaws.filled_in,
        flaws.binary_items,
        flaws.one_box_ticked,
        flaws.rare_outliers,
        flaws.repeated_rows,
    ],
)
def test_flaws_are_no_alarm(case):
    found = [result for result, _ in results(case, 330)]
    assert_at_most([each.verdict == "differ" for each in found], 0.08)
    assert sum(each.pvalue <= 0.001 for each in found) <= 5  # 0.5% would pass 99 times in 100


def test_a_group_that_changes_sides_is_a_group_and_is_covered():
    found = list(results(flaws.group_changes_sides, 260))
    assert sum(result.verdict == "consistent" for result, _ in found) <= 5
    assert_at_most([bool(r.discordant) or "group changes" not in r.reason for r, _ in found], 0.1)
    intervals = [(*result.share_interval, len(truth) / result.n) for result, truth in found]
    assert_at_most([share < low or share > high for low, high, share in intervals], 0.1)


def test_a_swap_is_named_beside_mixtures():
    found = list(results(flaws.mixtures_beside_a_swap, 260))
    assert_at_most([result.discordant != truth for result, truth in found], 0.1)
    assert_at_most([result.n - 1 not in result.atypical for result, _ in found], 0.1)


def test_a_flat_cluster_is_undetermined():
    assert_at_most([r.verdict != "undetermined" for r, _ in results(flaws.flat_cluster, 550)], 0.05)


@pytest.mark.parametrize("case", [flaws.below_detection, flaws.tiny_cluster])
def test_a_hidden_split_gets_a_verdict(case):
    assert_at_most([result.verdict != "consistent" for result, _ in results(case, 260)], 0.1)


def test_atypical_subjects_are_listed_with_their_cause():
    x, y, z, _ = fastclq.simulate(300, [8.0] + [0] * 19, [8.0] + [0] * 19, rng=0)
    x += 5
    x[3], x[4, 0], y[4, 0] = 0, 5.1, 0.1
    y[5, 0] += 9 * z[5]
    result = fastclq.compare(x, y)
    assert (result.verdict, result.n, result.atypical) == ("consistent", 300, [3, 4, 5])
    assert result.subjects["cause"].dropna().tolist() == [
        "failed in X",
        "between the clusters in both views",
        "far out in Y",
    ]
    assert "failed in X" in str(result) and "3 subjects belong to no cluster" in result.reason


@pytest.mark.parametrize("alike", [False, True])
def test_rows_of_one_value_fail_unless_the_columns_go_together(alike):
    rng, z = np.random.default_rng(0), np.arange(300) % 2
    trait = 2 + 2 * z + 0.4 * rng.standard_normal(300)
    centres = trait[:, None] if alike else 2 + 2 * ((z[:, None] + np.arange(10)) % 2)
    x = np.rint(centres + (0.3 if alike else 0.8) * rng.standard_normal((300, 10))).clip(1, 5)
    x[:4] = 3
    causes = fastclq.compare(x, z == 1).subjects["cause"]
    assert np.flatnonzero(causes == "failed in X").tolist() == ([] if alike else [0, 1, 2, 3])


def test_a_lone_stranger_is_listed_even_without_clusters():
    x, y = np.random.default_rng(0).standard_normal((2, 100, 10))
    x[7, :3] += 12
    result = fastclq.compare(x, y)
    assert (result.verdict, result.atypical) == ("undetermined", [7])


def test_repeated_rows_give_the_answer_for_the_distinct_ones():
    x, y = draw(np.random.default_rng(0), 150, 4, columns=3, discordant=2)
    once, thrice = fastclq.compare(x, y), fastclq.compare(x.repeat(3, 0), y.repeat(3, 0))
    assert (thrice.pvalue, thrice.n, thrice.discordant) == (once.pvalue, 450, list(range(6)))
    assert thrice.crosstab.equals(3 * once.crosstab) and "300 rows repeat" in str(thrice)


def test_counts_that_tie_by_chance_are_not_repeats():
    x, y = draw(np.random.default_rng(0), 1000, 3, "counts")
    assert "repeat" not in str(fastclq.compare(x, y))


def test_raw_counts_are_normalised_unless_told_not_to():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(3, 1, 300) + np.outer(np.arange(120) % 2, np.arange(300) < 15))
    x, y = (rng.poisson(rates * rng.lognormal(0, 1, (120, 1))) for _ in range(2))
    x[[0, 1]] = x[[1, 0]]
    result = fastclq.compare(x, y)
    assert result.discordant == [0, 1] and "x holds raw counts" in str(result)
    assert "raw counts" not in str(fastclq.compare(x, y, normalize=False))


@pytest.mark.parametrize("kind", ["Student t3", "log-normal(0.5)", "1% outliers", "counts"])
def test_exchanging_or_negating_the_views_changes_nothing(kind):
    rng = np.random.default_rng(0)
    for columns in (1, 8) * 6:
        x, y = (1.0 * view for view in draw(rng, 300, 2.5, kind, columns=columns, discordant=4))
        first, *others = (
            fastclq.compare(*views, normalize=False)
            for views in ((x, y), (y, x), (-x, y), (-y, -x))
        )
        for other in others:
            assert other.pvalue == pytest.approx(first.pvalue, rel=1e-9, nan_ok=True)
            assert (other.verdict, other.discordant) == (first.verdict, first.discordant)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lr_test_and_compare_give_one_answer():
    rng, undetermined = np.random.default_rng(0), 0
    for discordant in (0, 10, 25) * 20:
        views = draw(rng, 300, 1.6, "log-normal(0.5)", discordant=discordant)
        result = fastclq.compare(*views, n_clusters=2)
        undetermined += "overlap too much" in result.reason
        np.testing.assert_equal(fastclq.lr_test(*views).pvalue, result.pvalue)
    assert undetermined


def test_a_fit_that_does_not_converge_is_no_answer(monkeypatch):
    monkeypatch.setattr(mixture, "MOST_SHORTFALL", 0)
    result = fastclq.compare(*draw(np.random.default_rng(0), 200, 4, discordant=5))
    assert (result.verdict, result.discordant) == ("undetermined", [])
    assert "could not be fitted" in result.reason and np.isnan(result.pvalue)


@pytest.mark.parametrize("columns", [1, 2])
def test_a_cluster_that_is_tied_at_a_limit_is_a_cluster(columns):
    rng, male = np.random.default_rng(0), np.arange(160) % 2
    x, y = rng.normal(0, 0.04, (160, columns)), 10 * male[:, None] + rng.normal(size=(160, 4))
    x[male == 1, 0] = x[6, 0] = 1
    assert fastclq.compare(x, y).discordant == [6]


def test_one_columns_zeros_are_not_a_cluster():
    rng = np.random.default_rng(0)
    views = (draw(rng, 1000, a, "zero-inflated", columns=20) for a in (2, 3) * 165)
    assert_at_most([fastclq.compare(*each, workers=1).verdict == "differ" for each in views], 0.08)
