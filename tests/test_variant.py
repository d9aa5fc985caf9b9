import numpy as np
import pytest

from fastclq._higher.variant import Variant, as_variant


def test_options_become_ranks():
    assert as_variant(1e3) == Variant(1000, 1, 1000)
    assert as_variant(10, gamma=0.25).last == 3
    assert as_variant(10, gamma=1e-9).last == 1
    assert as_variant(10, ranks=np.array([2, 5])) == Variant(10, 2, 5)
    assert as_variant(10, denominator="rank") == Variant(10, 1, 9, by_rank=True)
    assert as_variant(10, gamma=1, alternative="two-sided").is_standard
    assert not as_variant(10, min_pvalue=0.1).is_standard


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", [0, -1, 2.5, np.nan, np.inf, 10**12 + 1, "10", None]),
        ("alternative", ["less", None]),
        ("denominator", ["2008"]),
        ("min_pvalue", [-0.1, 1, np.nan, "0"]),
        ("gamma", [0, 1.1, np.nan, "auto"]),
        ("ranks", [(0, 5), (5, 4), (1, 11), (1.5, 3), 3, (1, 2, 3)]),
    ],
)
def test_bad_options_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{name} must"):
            as_variant(**{"n": 10, name: value})


def test_options_that_conflict():
    with pytest.raises(ValueError, match="only one"):
        as_variant(10, ranks=(1, 2), gamma=0.5)
    with pytest.raises(ValueError, match="zero at rank n"):
        as_variant(1, denominator="rank")
