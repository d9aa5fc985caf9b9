"""A mean as users give it, checked and turned into the projection that scores a view."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from .. import _kernels
from .._base.checks import as_vector
from .._data.view import Floats


@dataclass(frozen=True, eq=False)
class TwoClusters:
    """The fields of a `MeanEstimate`."""

    theta: Floats
    center: Floats
    noise_sd: float
    proportion: float
    error: float = 0.0


Mean = ArrayLike | TwoClusters


class KnownMean(NamedTuple):
    """A view's scores are `matrix @ weights - offset`: N(+-length^2, length^2) in the model."""

    name: str
    weights: Floats
    offset: float
    length: float
    error: float = 0.0  # as in a `MeanEstimate`


def known_mean(mean: Mean, name: str) -> KnownMean:
    """Check a mean, and fold a `MeanEstimate`'s centre and noise level into the projection."""
    center, noise_sd, error = None, 1.0, 0.0
    theta = as_vector(mean.theta if isinstance(mean, TwoClusters) else mean, name)
    if isinstance(mean, TwoClusters):
        noise_sd, center = mean.noise_sd, as_vector(mean.center, f"{name}.center")
        if not 0 < noise_sd < math.inf:
            raise ValueError(f"{name}.noise_sd must be positive and finite; got {noise_sd}")
        if not (error := mean.error) >= 0:
            raise ValueError(f"{name}.error must be zero or more; got {error}")
        if center.size not in (1, theta.size):
            raise ValueError(f"{name}.center has size {center.size}, but its theta {theta.size}")
        if center.size < theta.size:
            center = center.repeat(theta.size)
    offset, length = _kernels.fold_mean(theta, center, noise_sd)
    if not 1e-50 <= length <= 1e8:
        if not theta.any():
            raise ValueError(f"{name} has norm zero, so it describes one cluster and not two")
        raise ValueError(
            f"{name} has norm {math.hypot(*theta) * noise_sd:.3g}; it must be from 1e-50 to 1e8 "
            "standard deviations of the noise. Check its units"
        )
    return KnownMean(name, theta, offset, length, error)
