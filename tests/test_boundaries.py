import numpy as np
import pytest
from scipy import optimize

from fastclq import detection_boundary

R, S = np.meshgrid(np.linspace(0.004, 1.7, 301), np.linspace(0, 1.1, 201) ** 2)


def test_equal_norms_give_the_boundaries_of_section_2():
    r = R[0]
    printed = {
        "difference": np.where(r <= 1 / 4, 1 / 2 + r, 1 - np.maximum(1 - r**0.5, 0) ** 2),
        "sum": np.minimum(1, (r + 1) / 2),
        "optimal": np.where(
            r <= 1 / 5, (1 + 3 * r) / 2, (1 - np.maximum(1 - 2 * r, 0) ** 2) ** 0.5
        ),
        "estimation": r / 2,
    }
    for test, expected in printed.items():
        np.testing.assert_allclose(detection_boundary(r, test=test), expected, rtol=1e-12)


@pytest.mark.parametrize("s", [1e16, np.inf])
def test_very_unequal_norms_leave_only_the_differences(s):
    difference = detection_boundary(R[0], test="difference")
    np.testing.assert_allclose(detection_boundary(R[0], s), difference, rtol=1e-7)
    np.testing.assert_allclose(detection_boundary(R[0], s, test="sum"), 0.5, rtol=1e-7)


def best_exponent(null_means, mean):
    """The most that (34) gives, over the events of being near a point w sqrt(2 log n).

    Such an event's chance is n to the power of minus w's squared distance from the nearest mean.
    """
    null_means, mean = np.array(null_means), np.array(mean)
    limits = [lambda v: 1 - 2 * v[0]]
    limits += [lambda v, m=m: np.sum((v[1:] - m) ** 2) - 2 * v[0] for m in null_means]
    constraints = [{"type": "ineq", "fun": limit} for limit in limits]
    fits = [
        optimize.minimize(
            lambda v: np.sum((v[1:] - mean) ** 2) - v[0],
            np.append(0, mean + shift),
            constraints=constraints,
            tol=1e-10,
        )
        for shift in (0.1, -0.1)
    ]
    return max(1 / 2 - fit.fun for fit in fits if fit.success)


@pytest.mark.parametrize("s", [0, 0.01, 0.04, 0.2, 1.5])
def test_boundaries_are_the_optimum_of_equation_34(s):
    for r in 0.02, 0.1, 0.17, 0.22, 0.3, 0.45, 0.7, 0.95, 1.4, 3:
        u, v, null_v = np.sqrt([r, s, r + s])
        optima = {
            "optimal": best_exponent([[0, null_v], [0, -null_v]], [u, v]),
            "difference": best_exponent([[0]], [u]),
            "sum": best_exponent([[null_v], [-null_v]], [v]),
        }
        for test, optimum in optima.items():
            assert detection_boundary(r, s, test=test) == pytest.approx(optimum, abs=1e-6)


def test_boundaries_are_continuous_monotone_and_ordered():
    tests = "optimal", "difference", "sum", "estimation"
    surfaces = np.array([detection_boundary(R, S, test=test) for test in tests])
    along_r, along_s = np.diff(surfaces, axis=2), np.diff(surfaces, axis=1)
    assert along_r.min() > -1e-12 and along_r.max() < 2 * np.diff(R).max()
    assert along_s.max() < 1e-12 and along_s.min() > -2 * np.diff(S**0.5, axis=0).max()
    assert np.diff(surfaces, axis=0).max() < 1e-12


def test_the_estimation_boundary_is_condition_5():
    weaker = R + S - np.sqrt(S * (R + S))
    np.testing.assert_allclose(detection_boundary(R, S, test="estimation"), weaker / 2)
    assert detection_boundary(9, test="estimation") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"r": [1, 0]}, r"r must lie in \(0, inf\); got 0"),
        ({"r": np.nan}, "r must lie in"),
        ({"r": 1, "s": -1}, r"s must lie in \[0, inf\]; got -1"),
        ({"r": 1, "test": "hc"}, "test must be one of 'optimal'"),
    ],
)
def test_parameters_out_of_range_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        detection_boundary(**arguments)
