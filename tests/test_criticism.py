import tracemalloc

import numpy as np
import pandas as pd
import pytest
from formulas import berk_jones_terms, hc_terms
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import fastclq
from fastclq import _kernels
from fastclq._data import view as _view
from fastclq._higher import supremum as _supremum
from fastclq._higher.supremum import hc_of_log_odds

SHAPES = {
    "null": lambda u: u,
    "sorted": np.sort,
    "sparse signal": lambda u: np.where(np.arange(u.size) % 50 == 0, u * 1e-3, u),
    "dense signal": lambda u: u**1.2,
    "far from null": lambda u: u**30,
    "too large": lambda u: u**0.3,
    "tied": lambda u: np.ceil(u * 16) / 17,
    "on bin edges": lambda u: np.ceil(u * 64) / 64,
    "with 0 and 1": lambda u: np.round(u, 2),
    "constant": lambda u: np.full(u.size, u[0]),
    "in one bin": lambda u: 0.3 + 1e-12 * u,
    "every magnitude": lambda u: 10 ** (-300 * u),
    "evenly spaced": lambda u: (np.argsort(u) + 1) / u.size,
}
LAYOUTS = {
    "float64": lambda p: p,
    "float32": lambda p: p.astype("f4"),
    "float16": lambda p: p.astype("f2"),
    "big-endian": lambda p: p.astype(">f8"),
    "reversed": lambda p: p[::-1],
    "strided float32": lambda p: np.repeat(p.astype("f4"), 3)[::3],
}


@st.composite
def pvalue_sets(draw, most):
    if draw(st.booleans()):
        p = np.array(draw(st.lists(st.floats(0, 1), min_size=1, max_size=40)))
    else:
        rng = np.random.default_rng(draw(st.integers(0, 2**32)))
        p = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng.random(draw(st.integers(1, most))))
    return LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](p)


@st.composite
def ranges(draw, n):
    first = draw(st.just(1) | st.integers(1, n))
    last = draw(st.just(n) | st.integers(first, n))
    return first, last, draw(st.sampled_from([0, 0, 0.5 / n, 0.25]))


def found(function, p, *, block=2**19, **options):
    """Run with blocks of this many keys, so that short sets take the routes of long ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_kernels, "MOST_SORTED", 0)
        patch.setattr(_view, "BLOCK_CELLS", block)
        patch.setattr(_supremum, "REFINED_AT_ONCE", block // 8)
        return function(p, **options)


def assert_is_maximum(result, p, terms, first, last, min_pvalue):
    ranks = np.arange(1, p.size + 1)
    counts = (ranks >= first) & (ranks <= last) & (p >= min_pvalue)
    if not counts.any():
        assert (result.statistic, result.pvalue) == (-np.inf, 1)
        assert np.isnan(result.threshold)
        return
    expected = pytest.approx(terms[counts].max(), rel=1e-9, abs=1e-11)
    assert result.statistic == expected
    assert terms[counts & (p == result.threshold)].max() == expected
    assert 0 <= result.pvalue <= 1


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.data(), pvalue_sets(5000), st.booleans(), st.booleans())
def test_higher_criticism_equals_its_formula(data, p, two_sided, by_rank):
    first, last, min_pvalue = data.draw(ranges(p.size))
    by_rank = by_rank and first < p.size
    options = {
        "alternative": "two-sided" if two_sided else "greater",
        "denominator": "rank" if by_rank else "pvalue",
        "ranks": (first, last),
        "min_pvalue": min_pvalue,
    }
    result = fastclq.higher_criticism(p, **options)
    assert result.statistic == found(fastclq.higher_criticism, p, **options).statistic
    ordered = np.sort(p.astype(float))
    terms = hc_terms(ordered, two_sided=two_sided, denominator=options["denominator"])
    assert_is_maximum(result, ordered, terms, first, min(last, p.size - by_rank), min_pvalue)
    assert result.pvalue == fastclq.hc_pvalue(result.statistic, p.size, **options)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), pvalue_sets(1000))
def test_berk_jones_equals_its_formula(data, p):
    first, last, min_pvalue = data.draw(ranges(p.size))
    options = {"ranks": (first, last), "min_pvalue": min_pvalue}
    result = fastclq.berk_jones(p, **options)
    assert result.statistic == found(fastclq.berk_jones, p, **options).statistic
    ordered = np.sort(p.astype(float))
    assert_is_maximum(result, ordered, berk_jones_terms(ordered), first, last, min_pvalue)
    assert result.pvalue == fastclq.berk_jones_pvalue(result.statistic, p.size, **options)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(pvalue_sets(5000), st.sampled_from([64, 500]), st.integers(1, 4))
def test_blocks_and_threads_do_not_change_the_result(p, block, workers):
    for function in fastclq.higher_criticism, fastclq.berk_jones:
        assert found(function, p, block=block, workers=workers) == function(p, workers=1)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_set_equals_the_formula(shape):
    p = SHAPES[shape](np.random.default_rng(0).random(600_000))
    ordered = np.sort(p)
    result = fastclq.higher_criticism(p, alternative="two-sided")
    assert_is_maximum(result, ordered, hc_terms(ordered, two_sided=True), 1, p.size, 0)


@pytest.mark.parametrize("power", [1, 1.01])
def test_berk_jones_of_a_large_set_equals_the_formula(power):
    p = np.random.default_rng(0).random(200_000) ** power
    ordered = np.sort(p)
    assert_is_maximum(fastclq.berk_jones(p), ordered, berk_jones_terms(ordered), 1, p.size, 0)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.sampled_from([1, 1.1, 30]), st.booleans(), st.booleans(), st.data())
def test_log_odds_keep_both_tails(n, width, two_sided, root, data):
    log_odds = width * np.random.default_rng(n).logistic(size=n)
    limit = data.draw(st.sampled_from([np.inf, 2]))
    statistic = hc_of_log_odds(
        log_odds, two_sided=two_sided, root_denominator=root, limits=(-limit, limit)
    )
    ordered = np.sort(log_odds)
    p, q = special.expit(ordered), special.expit(-ordered)
    terms = hc_terms(p, q, two_sided=two_sided, denominator="root" if root else "pvalue")
    assert statistic == pytest.approx(terms[abs(ordered) <= limit].max(initial=-np.inf), rel=1e-9)


def test_log_odds_may_lie_beyond_underflow():
    for log_odds, expected in (-1000, np.exp(500) / 2), (-np.inf, np.inf):
        for sign in 1, -1:
            keys = sign * np.array([log_odds, 0.0, 1.0, -1.0])
            assert hc_of_log_odds(keys, two_sided=True) == pytest.approx(expected)


@pytest.mark.parametrize("function", [fastclq.higher_criticism, fastclq.berk_jones])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_set_along_an_axis_gets_its_own_result(function, axis, dtype):
    p = np.random.default_rng(1).random((3, 70, 5)).astype(dtype)
    result = function(p, axis=axis)
    for field in "statistic", "pvalue", "threshold":
        expected = np.apply_along_axis(lambda one, f=field: getattr(function(one), f), axis, p)
        np.testing.assert_array_equal(getattr(result, field), expected)


@pytest.mark.parametrize("shape", [(3000, 100), (50, 3000), (2, 530_000)])
def test_many_sets_and_long_sets_are_spread_over_threads(shape):
    p = np.random.default_rng(2).random(shape)
    expected = [hc_terms(np.sort(one)).max() for one in p]
    np.testing.assert_allclose(fastclq.higher_criticism(p, workers=3).statistic, expected, 1e-9)


@pytest.mark.parametrize("function", [fastclq.higher_criticism, fastclq.berk_jones])
def test_a_single_column_is_one_set_unless_the_axis_says_otherwise(function):
    frame = pd.DataFrame({"p": [0.62, 0.001, 0.35, 0.002, 0.9]})
    assert function(frame) == function(frame.to_numpy()) == function(frame["p"])
    np.testing.assert_allclose(function(frame, axis=-1).pvalue, frame["p"])


def test_gamma_counts_the_smallest_fraction():
    p = np.random.default_rng(3).random(200)
    for function in fastclq.higher_criticism, fastclq.berk_jones:
        assert function(p, gamma=0.1) == function(p, ranks=(1, 20))


@pytest.mark.parametrize(
    ("p", "statistic", "pvalue", "threshold"),
    [
        ([0.2], 2, 0.2, 0.2),
        (0.2, 2, 0.2, 0.2),
        ([0.5, 0, 0], np.inf, 0, 0),
        ([1, 1, 1], 0, 1, 1),
        (pd.Series([0.2], dtype="Float64"), 2, 0.2, 0.2),
    ],
)
def test_edge_cases_have_the_right_answer(p, statistic, pvalue, threshold):
    result = fastclq.higher_criticism(p)
    assert (result.statistic, result.threshold) == pytest.approx((statistic, threshold))
    assert result.pvalue == pytest.approx(pvalue, rel=0.01)
    assert fastclq.berk_jones(p).pvalue == pytest.approx(pvalue, rel=0.01)


@pytest.mark.parametrize("function", [fastclq.higher_criticism, fastclq.berk_jones])
@pytest.mark.parametrize("n", [4, 100_000])
def test_a_negative_zero_is_a_zero(function, n):
    rest = np.random.default_rng(0).random(n - 1)
    assert function([-0.0, *rest]) == function([0.0, *rest])
    assert function([[-0.0, *rest]] * 2).pvalue.tolist() == [0, 0]


def test_a_tie_for_the_maximum_gives_the_smallest_threshold():
    assert fastclq.higher_criticism([1, 0.5, 0], alternative="two-sided").threshold == 0


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (fastclq.higher_criticism, {}),
        (fastclq.higher_criticism, {"alternative": "two-sided"}),
        (fastclq.berk_jones, {}),
    ],
)
def test_pvalues_are_uniform_under_the_null(function, options):
    pvalues = function(np.random.default_rng(4).random((20_000, 60)), **options).pvalue
    for level in 0.01, 0.05, 0.5:
        assert abs((pvalues <= level).mean() - level) < 4 * np.sqrt(level / 20_000)


@pytest.mark.parametrize("function", [fastclq.higher_criticism, fastclq.berk_jones])
@pytest.mark.parametrize("bad", [np.nan, -1e-300, 1 + 1e-15, np.inf])
@pytest.mark.parametrize("shape", [(5,), (600_000,), (4, 30), (3, 3000)])
def test_a_bad_pvalue_is_refused_with_its_place(function, bad, shape):
    p = np.full(shape, 0.5)
    place = [size - 2 for size in shape]
    p[tuple(place)] = bad
    with pytest.raises(ValueError, match="pvalues must lie from 0 to 1") as error:
        function(p)
    assert f"at {place} is {bad}" in str(error.value)


@pytest.mark.parametrize(
    ("p", "options", "message"),
    [
        ([], {}, "pvalues is empty"),
        (np.empty((3, 0)), {}, "pvalues is empty"),
        ([0.1, "small"], {}, r"pvalues has text .* at \[1\]"),
        ([0.1j], {}, "pvalues must be .* real numbers"),
        (np.ma.array([0.1, 0.2], mask=[0, 1]), {}, r"at \[1\] is nan"),
        ([0.1], {"axis": 1}, "axis is 1"),
        ([0.1], {"alternative": "less"}, "alternative"),
        ([0.1], {"workers": 0}, "workers"),
    ],
)
def test_other_bad_input_is_refused(p, options, message):
    with pytest.raises(ValueError, match=message):
        fastclq.higher_criticism(p, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_input_is_neither_copied_nor_changed(dtype):
    p = np.random.default_rng(5).random(2_000_000).astype(dtype)[::2]
    p.flags.writeable = False
    original = p.copy()
    fastclq.higher_criticism(p[:10])
    tracemalloc.start()
    fastclq.higher_criticism(p, workers=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < p.size
    np.testing.assert_array_equal(p, original)
