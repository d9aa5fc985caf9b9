"""One draw of each kind of data whose rates are simulated, since sanitizers skip those tests."""

import numpy as np
import pytest
from flaws import CASES, many_clusters
from noise import BEYOND, GRID, draw

import fastclq


def assert_repeats(x, y, **options):
    alone, threaded = (fastclq.compare(x, y, workers=k, **options) for k in (1, 2))
    assert (alone.verdict, alone.discordant) == (threaded.verdict, threaded.discordant)
    np.testing.assert_equal(alone.pvalue, threaded.pvalue)


@pytest.mark.parametrize("case", CASES)
def test_flawed_data_get_one_answer_on_any_threads(case):
    x, y, _, options = case(np.random.default_rng(0))
    assert_repeats(x, y, **options)


@pytest.mark.parametrize("kind", GRID + BEYOND)
def test_each_noise_gets_one_answer_on_any_threads(kind):
    rng = np.random.default_rng(0)
    assert_repeats(*draw(rng, 300, 3, kind, columns=20, discordant=3))
    assert_repeats(*draw(rng, 20_000, 2, kind))


@pytest.mark.parametrize("kind", GRID)
def test_many_clusters_get_one_answer_on_any_threads(kind):
    assert_repeats(*many_clusters(np.random.default_rng(0), 480, 6, 6, kind, discordant=3))
