"""The error rates of `match` on real and simulated data, and its parts against plain formulas.

studies/matching.py measures the rates in full.
"""

from collections import Counter

import matching as study
import numpy as np
import pytest
from scipy import stats

import fastclq
from fastclq._data.inputs import as_view
from fastclq._matching import posterior, search
from fastclq._matching._rows import interpolate_columns
from fastclq._matching.calibration import Scores
from fastclq._matching.canonical import Recipe
from fastclq._matching.link import FREEDOM, fit_link
from fastclq._matching.profiles import Side, as_profiles


@pytest.fixture
def read(shared):
    return lambda *what: study.read(*what, data=shared / "data")


def test_the_mice(read):
    result = fastclq.match(*read("mouse_tissues_sex"))
    found = result.subjects[result.subjects["status"] != "matched"]
    assert result.mismatched == found.index.tolist() == study.MIXED_UP_MICE
    assert found["partner"].tolist() == [f"Mouse{i}" for i in (3295, 3599, 3598, 3659, 3655)]
    assert found.loc["Mouse3296", ["kind", "odd_one_out"]].tolist() == ["duplicate", "y"]
    assert fastclq.match(*read(*study.REAL["mice"])).verdict == "consistent"


def test_three_views_of_tumours_blame_the_first(read):
    subjects = fastclq.match(*read("tcga_breast_three", "xyz")).subjects
    for two in ("AR-A1AV", "AR-A1AW"), ("BH-A0BA", "BH-A0DS"), ("BH-A0BS", "BH-A0BT"):
        ids = [f"TCGA-{name}-01A" for name in two]
        assert subjects.loc[ids, "partner"].tolist() == ids[::-1]
        assert subjects.loc[ids, "odd_one_out"].tolist() == ["x", "x"]


def test_errors_planted_among_tumours(read):
    (x, y), rng = read(*study.REAL["tcga_breast"]), np.random.default_rng(0)
    counts = Counter()
    for share in 0.02, 0.1, 0.1, 0.3:
        wrong, truth = study.plant(rng, y, share)
        counts += study.tally(fastclq.match(x, wrong), truth)
    assert counts["found"] >= 0.85 * counts["wrong"]
    assert counts["called"] - counts["found"] <= 2
    assert counts["found duplicate"] >= 0.85 * counts["all duplicate"]


@pytest.mark.parametrize("name", ["penguins", "pbmc_citeseq", "mfeat_digits", "nutrimouse"])
def test_real_views_that_share_too_little(read, name):
    assert fastclq.match(*read(name)).verdict == "undetermined"


@pytest.mark.parametrize("name", ["nci60", "hapmap_counts", "pickrell_counts"])
def test_small_real_studies_with_shared_columns(read, name):
    assert fastclq.match(*read(name)).verdict == "consistent"


@pytest.mark.parametrize("flaw", study.FLAWS)
def test_clean_runs_raise_few_false_calls(flaw):
    """At the bound of 5%, four or more of 24 has a chance of 3%."""
    rng = np.random.default_rng(0)
    results = [fastclq.match(*study.simulate(rng, 120, 40, s, flaw)) for s in (0.4, 0.8) * 12]
    verdicts = Counter(result.verdict for result in results)
    assert verdicts["differ"] < 4 and verdicts["consistent"] >= 12


def test_the_probabilities_and_the_power_mean_what_they_say():
    rng, chances, wrong, power, found = np.random.default_rng(0), [], [], [], Counter()
    for _ in range(25):
        x, y = study.simulate(rng, 600, 40, 0.25)
        y, truth = study.plant(rng, y, 0.1)
        result = fastclq.match(x, y)
        chances += result.subjects["mismatch"].tolist()
        wrong += [i in truth for i in range(len(y))]
        power.append(result.power)
        found += study.tally(result, truth)
    chances, wrong = np.array(chances), np.array(wrong)
    assert 0.5 < np.mean(power) < 0.95
    assert found["found swap"] / found["all swap"] == pytest.approx(np.mean(power), abs=0.08)
    for low, high, slack in (0.02, 0.1, 0.05), (0.3, 0.7, 0.2), (0.9, 1, 0.02):
        chosen = (low <= chances) & (chances <= high)
        assert wrong[chosen].mean() == pytest.approx(chances[chosen].mean(), abs=slack)


def test_interpolation_is_numpys():
    rng = np.random.default_rng(0)
    knots, heights = np.sort(rng.normal(size=(2, 3, 9)))
    values = np.r_[3 * rng.normal(size=(50, 3)), knots.T, np.full((1, 3), np.nan)]
    expected = [np.interp(*each) for each in zip(values.T, knots, heights, strict=True)]
    found = interpolate_columns(values, knots, heights)
    np.testing.assert_allclose(found.T, np.nan_to_num(expected), atol=1e-6)


def test_the_search_in_blocks_is_a_full_sort(monkeypatch):
    monkeypatch.setattr(search, "CANDIDATES", 130)
    rng = np.random.default_rng(0)
    rows, offsets = rng.normal(size=(300, 8)).astype("f4"), rng.normal(size=300).astype("f4")
    own = rng.permutation(300)[:200]
    scores = rows[own] @ rows.T + offsets
    scores[np.arange(200), own] = -np.inf
    places = search.nearest(rows[own], own, rows, offsets, 5, 2)[1]
    np.testing.assert_array_equal(places, np.argsort(-scores)[:, :5])


def test_a_score_is_a_ratio_of_t_densities_by_a_fit_that_never_saw_it():
    views, n = study.simulate(np.random.default_rng(0), 60, 6), 60
    profiles = [as_profiles(as_view(view, "x"), 0) for view in views]
    sides = [Side(each, each.scores, each.present, n) for each in profiles]
    link = fit_link(sides, Recipe(0.3), np.ones(n), 5)
    a, b, rho = link.variates[0][0], link.variates[1][5], link.correlations

    def log_ratio(v, u):
        given = stats.multivariate_t(rho * u, np.diag(1 - rho**2), FREEDOM)
        return given.logpdf(v) - stats.multivariate_t(0 * u, df=FREEDOM).logpdf(v)

    score = link.score(np.array([0]), np.array([5]), np.array([0]))
    assert score == pytest.approx((log_ratio(a, b) + log_ratio(b, a)) / 2, abs=1e-4)
    sides[1].scores[[0, 5]] = sides[1].scores[[5, 0]]  # both are in the first fold
    other = fit_link(sides, Recipe(0.3), np.ones(n), 5)
    ratios = (
        other.maps[0].weights / link.maps[0].weights
    )  # a fit is fixed up to its variates' scale
    assert np.allclose(ratios[0], ratios[0, 0], rtol=1e-3)
    assert not np.allclose(ratios[1], ratios[1, 0], rtol=1e-3)


def test_the_posterior_of_one_pair_is_the_sum_over_its_accounts(monkeypatch):
    monkeypatch.setattr(posterior, "_learn", lambda _, found: found.rates)
    n, rates = 50, posterior.prior_rates(50)
    own, edges = (Scores(np.exp(t), np.zeros(2), np.zeros(2)) for t in ([-3.0, 1], [5.0, 2]))
    ends = np.array([0, 1])
    graph = posterior.Graph(own, ends, ends[::-1], edges, np.zeros((2, 2)), n)
    (w0, w1), (e01, e10) = own.weights(rates.poor), edges.weights(rates.poor)
    swap = rates.swapped / n * e01 * e10
    shift = rates.shift_ends * rates.shift_step / n * (e01 + e10)
    copy = rates.duplicated / n * posterior.UNLIKE_COPY * (e01 + e10)
    total = (w0 + rates.strangers) * (w1 + rates.strangers) + swap + shift + copy * (w0 + w1)
    found = posterior.infer(graph)
    assert found.swap == pytest.approx(swap / total)
    assert found.shifted == pytest.approx(shift / total)
    assert found.right[0] == pytest.approx(w0 * (w1 + rates.strangers + copy) / total)
