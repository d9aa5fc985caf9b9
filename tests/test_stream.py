import copy
import math
import pickle
import re
import struct
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formulas import hc_of_orientations
from hypothesis import given, settings
from hypothesis import strategies as st
from known_formulas import bonferroni, likelihood_ratio
from scipy import special

import fastclq
from fastclq import Stream, _kernels, _stream
from fastclq._data import view as _view

STORED = Path(__file__).parent / "data" / "version-1.stream"


def filled(x, y, theta, eta):
    stream = Stream(theta, eta)
    stream.update(x, y)
    return stream


def simulated(n, theta=2.0, eta=1.5, seed=0):
    return filled(*fastclq.simulate(n, theta, eta, discordant=n // 500, rng=seed)[:2], theta, eta)


def results(stream):
    two_sided = stream.hc_test(alternative="two-sided")
    return stream.lr_test(), stream.bonferroni_test(), stream.hc_test(), two_sided


def assert_agrees_with_memory(stream, x, y, theta, eta, width):
    means = {"theta": theta, "eta": eta}
    assert stream.bonferroni_test() == fastclq.bonferroni_test(x, y, **means)
    lr, expected = stream.lr_test(), fastclq.lr_test(x, y, **means)
    rounding = 1e-5 + 1e-8 * np.sqrt(len(x))  # each subject's terms are rounded to 2^-26
    assert lr.statistic == pytest.approx(expected.statistic, rel=1e-6, abs=rounding)
    assert lr.pvalue == pytest.approx(expected.pvalue, rel=1e-2)
    for alternative in "greater", "two-sided":
        result = stream.hc_test(alternative=alternative)
        exact = fastclq.hc_test(x, y, alternative=alternative, **means)
        low, high = result.statistic_bounds
        assert exact.statistic * (1 - width) <= low <= exact.statistic
        assert exact.statistic * (1 + width) >= high >= exact.statistic
        assert (result.statistic, result.n) == (low, len(x))
        assert result.pvalue == fastclq.hc_pvalue(low, len(x), alternative=alternative)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([1, 2, 1024, 1025, 2048, 2049, 30_000, 200_000]),
    a=st.sampled_from([0.01, 0.5, 2, 6, 20, 1000]),
    b=st.sampled_from([0.01, 0.3, 2, 20, 1000]),
    share=st.sampled_from([0, 0, 0.003, 0.5]),
    sign=st.sampled_from([1, -1]),
    seed=st.integers(0, 1000),
)
def test_the_tests_agree_with_those_in_memory(n, a, b, share, sign, seed):
    x, y, _, _ = fastclq.simulate(n, a, b, discordant=int(share * n), rng=seed)
    stream = filled(x, sign * y, a, b)
    assert_agrees_with_memory(stream, x, sign * y, a, b, width=1e-9 if n <= 2048 else 0.02)


def test_the_tests_agree_with_their_formulas():
    theta, eta = np.array([0.6, 0.8]), np.array([1.0, -2.0, 2.0])
    x, y, _, _ = fastclq.simulate(50_000, theta, eta, discordant=300, rng=1)
    x = x.round(1).astype("f4")  # with ties
    lr, largest, _, hc = results(filled(x, y, theta, eta))
    assert lr.statistic == pytest.approx(likelihood_ratio(x, y, theta, eta), rel=1e-6)
    assert largest.statistic == pytest.approx(bonferroni(x, y, theta, eta))
    exact = min(hc_of_orientations(x @ theta, y @ eta, 1, 3, two_sided=True))
    assert hc.statistic_bounds[0] <= exact <= hc.statistic_bounds[1]
    assert hc.statistic_bounds == pytest.approx((exact, exact), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("length", [0.5, 3])
def test_the_bounds_are_within_two_percent_at_a_hundred_million(length):
    stream, rng = Stream(length, length), np.random.default_rng(2)
    x, y = rng.standard_normal((2, 10**8), dtype="f4") + np.float32(length)
    stream.update(x, y)
    assert_agrees_with_memory(stream, x, y, length, length, width=0.02)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 9000), max_size=6), st.randoms(), st.sampled_from([1, 11]))
def test_any_chunks_and_merges_give_the_same_bits(cuts, random, columns):
    mean = np.full(columns, 1 / np.sqrt(columns))
    x, y, _, _ = fastclq.simulate(9000, mean, mean, discordant=300, rng=3)
    chunks = np.split(np.random.default_rng(len(cuts)).permutation(9000), sorted([1, *cuts]))
    streams = [Stream(mean, mean) for _ in range(3)]
    for rows in chunks:
        random.choice(streams).update(x[rows], y[rows])
    random.shuffle(streams)
    streams[1].merge(streams[2])
    streams[0].merge(streams[1])
    assert results(streams[0]) == results(filled(x, y, mean, mean))


@pytest.fixture(params=["short chunk", "long chunk"])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(_view, "BLOCK_CELLS", 500)
    if request.param == "long chunk":
        monkeypatch.setattr(_stream, "MOST_HELD_SUBJECTS", 1000)


@pytest.mark.usefixtures("small_blocks")
def test_threads_can_share_a_stream():
    x, y, _, _ = fastclq.simulate(40_000, 1, 1, discordant=500, rng=4)
    stream = Stream(1, 1)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda k: stream.update(x[k::8], y[k::8], workers=2), range(8)))
    assert results(stream) == results(filled(x, y, 1, 1))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: np.append(x[1:], np.nan), "x has NaN for subject 2999"),
        (lambda x: np.append(x[1:], np.inf), "x has an infinity for subject 2999"),
        (lambda x: 2 * x, "x contradicts theta"),
        (lambda x: x[1:], "x has 2999 rows and y has 3000"),
        (lambda x: x[:0], "x is empty"),
        (lambda x: np.c_[x, x], "theta has size 1, but x has 2 column"),
        (lambda x: pd.Series(x, index=np.arange(1, 3001)), "some subjects are only in x: 3000"),
    ],
)
def test_a_rejected_chunk_leaves_the_stream_as_it_was(spoil, message):
    stream = simulated(3000)
    before = stream._state.memory.copy()
    x, y, _, _ = fastclq.simulate(3000, 2, 1.5, rng=5)
    with pytest.raises(ValueError, match=message):
        stream.update(spoil(x), pd.Series(y, index=np.arange(3000)))
    assert np.array_equal(stream._state.memory, before)


@pytest.mark.usefixtures("small_blocks")
def test_an_interrupted_update_adds_nothing(monkeypatch):
    stream = simulated(100)
    summarise, blocks = _kernels.summarise_block, iter(range(3))

    def interrupted(*block, **limits):
        if next(blocks, None) is None:
            raise KeyboardInterrupt
        return summarise(*block, **limits)

    monkeypatch.setattr(_kernels, "summarise_block", interrupted)
    with pytest.raises(KeyboardInterrupt):
        stream.update(*fastclq.simulate(3000, 2, 1.5, rng=6)[:2])
    assert stream.n == 100


def test_small_chunks_cannot_hide_a_contradiction():
    stream = Stream(3, 3)
    for x, y in 3 + np.random.default_rng(7).uniform(-1, 1, (500, 2, 1)) * [[1.7], [3]]:
        stream.update(x, y)
    for test in stream.lr_test, stream.hc_test, stream.bonferroni_test:
        with pytest.raises(ValueError, match="y contradicts eta"):
            test()


def test_an_empty_stream_takes_empty_chunks_and_has_no_answer():
    stream = Stream([1, 1], 2)
    stream.update([], [])
    stream.update(np.empty((0, 2)), pd.Series([], dtype=float))
    for test in stream.lr_test, stream.hc_test, stream.bonferroni_test:
        with pytest.raises(ValueError, match="the stream is empty"):
            test()


def test_only_other_streams_with_the_same_means_merge():
    stream = Stream([3, 4], 2)
    shifted = fastclq.MeanEstimate(np.array([2.0]), np.array([1.0]), 1.0, 0.5)
    for other, name in [(Stream([4, 3], 2), "theta"), (Stream(5, 2), "theta")]:
        with pytest.raises(ValueError, match=f"different means: {name}"):
            stream.merge(other)
    with pytest.raises(ValueError, match="different means: eta"):
        stream.merge(Stream([3, 4], shifted))
    with pytest.raises(ValueError, match="count twice"):
        stream.merge(stream)
    with pytest.raises(TypeError, match="must be a Stream"):
        stream.merge([])


def test_a_bin_that_overflows_is_noticed():
    stream = filled([1.0], [1.0], 1, 1)
    memory = stream._state.memory
    reals = memory[:72].view(float)
    # 2^32 subjects whose residuals fit the model, and a count that has wrapped round to zero.
    reals[2:] = 2.0**32 * np.array([1, *2 * residual_moments(1)])
    memory[-(2**24) :] = 0
    with pytest.raises(ValueError, match="same contrast"):
        stream.hc_test()


def residual_moments(length):
    scores = np.linspace(-12, 14, 2_600_001)
    weights = special.softmax(-((scores - length) ** 2) / 2)
    return [weights @ (abs(scores) - length) ** power for power in (1, 2, 4)]


def test_memory_does_not_grow_with_the_chunk():
    x, y = np.random.default_rng(8).standard_normal((2, 6_000_000), dtype="f4") + 2
    tracemalloc.start()
    Stream(2, 2).update(x, y, workers=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 45e6


def test_a_saved_pickled_or_copied_stream_goes_on_where_it_was(tmp_path):
    theta = fastclq.MeanEstimate(np.array([3.0, 4.0]), np.array([10.0, -1.0]), 2.0, 0.5)
    x, y, _, _ = fastclq.simulate(6000, theta.theta / 2, 1.5, discordant=20, rng=9)
    x = 2 * x + theta.center
    stream = filled(x[:4000], y[:4000], theta, 1.5)
    stream.save(tmp_path / "stream")
    expected = results(filled(x, y, theta, 1.5))
    for twin in Stream.load(tmp_path / "stream"), pickle.loads(pickle.dumps(stream)):
        twin.update(x[4000:], y[4000:])
        assert results(twin) == expected
    twin = copy.copy(stream)
    twin.merge(stream)
    assert (stream.n, twin.n) == (4000, 8000)


def stored_subjects():
    """The subjects of the stored stream: evenly spread, with no generator that could change."""
    steps = np.arange(1, 2501)[:, None] * np.sqrt([2, 3, 5])
    noise = np.round(special.ndtri(steps % 1) * 8) / 8
    y = noise[:, 2] + np.where(np.arange(2500) % 100 == 0, -2, 2)
    return noise[:, :2] + np.array([0.75, 1]), y, [0.75, 1], 2


def test_a_version_1_file_still_loads_and_merges():
    stored, fresh = Stream.load(STORED), filled(*stored_subjects())
    for old, new in zip(results(stored), results(fresh), strict=True):
        assert (old.statistic, old.pvalue) == pytest.approx((new.statistic, new.pvalue))
    assert np.array_equal(stored._state.memory[-(2**24) :], fresh._state.memory[-(2**24) :])
    stored.merge(fresh)
    assert stored.n == 5000


def test_a_version_2_file_still_loads_with_its_limit():
    stored = Stream.load(STORED.with_name("version-2.stream"))
    assert stored.n == 2500 and [mean.error for mean in stored._means] == [0.02, 0]
    counts = slice(-(2**24), None)
    assert np.array_equal(stored._state.memory[counts], Stream.load(STORED)._state.memory[counts])
    with pytest.raises(ValueError, match=r"more than 1,22. subjects"):
        stored.hc_test()


def test_pickles_of_the_first_release_still_open():
    stream, lr, hc, combined = pickle.loads(STORED.with_name("release-0.1.0.pickle").read_bytes())
    assert results(stream) == results(Stream.load(STORED))
    assert stream.lr_test().pvalue == pytest.approx(lr.pvalue)
    assert stream.hc_test().statistic_bounds == pytest.approx(hc.statistic_bounds)
    assert isinstance(combined, fastclq.CombinedResult) and combined.threshold == 0.2


def test_a_stream_merges_with_one_whose_mean_was_summed_in_another_order():
    theta, center = np.random.default_rng(10).normal(size=(2, 5000))
    mean = fastclq.MeanEstimate(theta, center, 3.0, 0.5)
    stream, other = Stream(mean, 2), filled([center + theta], [2.0], mean, 2)
    exact = {"length": math.hypot(*theta / 3), "offset": math.fsum(theta * center / 9)}
    other._means = other._means[0]._replace(**exact), other._means[1]
    stream.merge(other)
    assert stream.n == 1


def repacked(data, change):
    body = zlib.compress(change(zlib.decompress(data[16:])), 1)
    return data[:12] + struct.pack("<I", zlib.crc32(body)) + body


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is not a saved fastclq stream"),
        (lambda data: b"x,y\n1,2\n" * 9, "is not a saved fastclq stream"),
        (lambda data: data[:8] + b"\3" + data[9:], "has stream format 3"),
        (lambda data: data[:8] + b"\2" + data[9:], "is damaged"),
        (lambda data: data[:16], "is damaged"),
        (lambda data: data[:-1], "is damaged"),
        (lambda data: data + b"\0", "is damaged"),
        (lambda data: repacked(data, lambda body: body[:-8]), "is damaged"),
        (lambda data: repacked(data, lambda body: b""), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, message):
    path = tmp_path / "broken.stream"
    path.write_bytes(damage(STORED.read_bytes()))
    with pytest.raises(ValueError, match=f"{re.escape(str(path))} {message}"):
        Stream.load(path)


def test_any_flipped_bit_is_noticed(tmp_path):
    data, path = STORED.read_bytes(), tmp_path / "flipped.stream"
    for place in [*range(20), *range(20, len(data), 499), len(data) - 1]:
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :])
        with pytest.raises(ValueError, match=r"flipped\.stream"):
            Stream.load(path)
