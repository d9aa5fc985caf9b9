import itertools
import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from formulas import hc_of_orientations
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import fastclq
from fastclq._data import view as _view
from fastclq._data.inputs import as_pair
from fastclq._higher import supremum as _supremum
from fastclq._known.scores import known_scores
from fastclq._known.statistics import evidence


def hc_test(x, y, theta, eta, alternative="greater", workers=None):
    return fastclq.hc_test(x, y, theta=theta, eta=eta, alternative=alternative, workers=workers)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    n=st.integers(1, 4000),
    lengths=st.tuples(*2 * [st.sampled_from([0.05, 0.5, 1, 2, 3, 7])]),
    columns=st.sampled_from([(1, 1), (1, 3), (9, 2)]),
    share=st.sampled_from([0, 0.01, 0.5, 1]),
    dtype=st.sampled_from(["f8", "f4", ">f8"]),
    layout=st.sampled_from([np.asarray, np.asfortranarray, np.flipud, lambda x: x.round(1)]),
    two_sided=st.booleans(),
    workers=st.integers(1, 3),
    block=st.sampled_from([300, 2**19]),
)
def test_both_orientations_equal_the_formula(
    n, lengths, columns, share, dtype, layout, two_sided, workers, block
):
    theta, eta = (
        np.full(p, length / np.sqrt(p)) for p, length in zip(columns, lengths, strict=True)
    )
    data = fastclq.simulate(n, theta, eta, discordant=int(min(share, 1 - share) * n), rng=n)
    x, y = layout(data.x.astype(dtype)), layout(data.y.astype(dtype) * (-1 if share == 1 else 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_view, "BLOCK_CELLS", block)
        patch.setattr(_supremum, "REFINED_AT_ONCE", block // 8)
        scores = known_scores(as_pair(x, y, workers), theta, eta)
        statistics = evidence("two-sided hc" if two_sided else "hc", scores, check=False).tolist()
    expected = hc_of_orientations(x @ theta, y @ eta, *lengths, two_sided=two_sided)
    assert statistics == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
@pytest.mark.parametrize(("length", "discordant"), [(1, 0), (1, 9000), (3, 0), (3, 5), (8, 0)])
def test_a_large_test_equals_the_formula_on_any_threads(alternative, length, discordant):
    n = 300_000 if discordant else 600_000  # one block, or two
    x, y, _, _ = fastclq.simulate(n, length, length, discordant=discordant, rng=1)
    result = hc_test(x, y, length, length, alternative, workers=1)
    scores, two_sided = (x * length, y * length), alternative == "two-sided"
    expected = min(hc_of_orientations(*scores, length, length, two_sided=two_sided))
    assert result.statistic == pytest.approx(expected, rel=1e-9)
    assert result.pvalue == fastclq.hc_pvalue(result.statistic, n, alternative=alternative)
    assert hc_test(x, -y, length, length, alternative, workers=3) == result


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_means_far_apart_give_the_right_answer(alternative):
    n = 1000
    noise = np.random.default_rng(2).normal(size=(2, n))
    for length in 20, 40, 1000:
        x, y = noise + length
        # A subject's p-value is then the chance that either of two noises is this low.
        low = special.ndtr(noise.min(axis=0))
        expected = fastclq.higher_criticism(low * (2 - low), alternative=alternative)
        result = hc_test(x, y, length, length, alternative)
        assert result.statistic == pytest.approx(expected.statistic, rel=1e-9)
        x[0], y[0] = length, -length
        log_pvalue = special.log_ndtr(-2 * length)  # it underflows, but its root may not
        with np.errstate(over="ignore"):
            statistic = np.exp(-log_pvalue / 2) / np.sqrt(n)
        result = hc_test(x, y, length, length, alternative)
        assert (result.statistic, result.pvalue) == (pytest.approx(statistic, rel=1e-9), 0)


@pytest.mark.parametrize("block", [100, 2**19])
@pytest.mark.parametrize("columns", [1, 5])
def test_data_that_do_not_fit_are_refused(columns, block, monkeypatch):
    monkeypatch.setattr(_view, "BLOCK_CELLS", block)
    mean = np.ones(columns)
    x, y, _, _ = fastclq.simulate(500, mean, mean, rng=3)
    with pytest.raises(ValueError, match="x contradicts theta"):
        hc_test(3 * x, y, mean, mean)
    with pytest.raises(ValueError, match="alternative"):
        hc_test(x, y, mean, mean, "less")
    y[7] = np.nan
    with pytest.raises(ValueError, match="y has NaN in row 7"):
        hc_test(x, y, mean, mean)


def rejections(n, a, b, discordant, alternative, draws):
    rng = np.random.default_rng(4)
    samples = (fastclq.simulate(n, a, b, discordant=discordant, rng=rng) for _ in range(draws))
    return np.mean([hc_test(x, y, a, b, alternative).pvalue <= 0.05 for x, y, _, _ in samples])


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
@pytest.mark.parametrize(("n", "a", "b"), [(50, 2, 2), (1000, 3, 1.5)])
def test_false_alarms_are_at_the_nominal_rate(n, a, b, alternative):
    assert rejections(n, a, b, 0, alternative, 2000) == pytest.approx(0.05, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "two_sided", "greater"),
    [
        ((200, 2, 2, 2), 0.62, 0.72),
        ((200, 1.5, 1.5, 6), 0.51, 0.68),
        ((1000, 1, 1, 45), 0.24, 0.46),
        ((1000, 1.5, 1.5, 12), 0.52, 0.66),
        ((1000, 2, 2, 4), 0.73, 0.82),
        ((1000, 3, 1.5, 8), 0.79, 0.88),
        ((1000, 3, 3, 1), 0.93, 0.94),
    ],
)
def test_power_reaches_that_of_simulated_critical_values(design, two_sided, greater):
    assert rejections(*design, "two-sided", 6000) >= two_sided - 0.03
    assert rejections(*design, "greater", 6000) >= greater - 0.03


def large_test(workers):
    x, y, _, _ = fastclq.simulate(1_100_000, 2, 2, rng=5)
    return hc_test(x, y, 2, 2, workers=workers)


def test_other_threads_and_a_forked_child_get_the_same_result():
    expected = large_test(2)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(large_test, [1, 2])) == [expected, expected]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_test, [2]).get(timeout=120) == expected


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_call_between_blocks(workers, monkeypatch):
    blocks, pvalues = itertools.count(), np.broadcast_to(0.5, 2000 * 2**19)

    def readable(block):
        if next(blocks) == 20:
            signal.raise_signal(signal.SIGINT)
        return block

    monkeypatch.setattr(_supremum, "readable", readable)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fastclq.higher_criticism(pvalues, min_pvalue=0.9, workers=workers)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert next(blocks) < 1000
