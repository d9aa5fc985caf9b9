"""A correlation matrix of z-scores, checked, and the directions in which they move together."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._data.matrices import array_values
from ..._data.view import Floats
from ..._linalg.blas import one_blas_thread
from ._tilts import lower_product

Singles = NDArray[np.float32]

MOST_VARIABLES = 2000  # time grows as the cube: seconds here, and minutes at 10,000
MOST_ROUNDING = 0.011  # of an entry: a matrix printed with two decimals passes
MOST_REPAIR = 0.1  # of an entry, to make the matrix positive semidefinite
ALIKE = 0.9  # of two directions with this correlation, one can stand for both
LEAST_SD = 1e-4  # of an innovation: well above the rounding of single precision
RIDGE = 0.01  # keeps the inverse of a singular matrix to directions that move the z-scores
LEADING = 10  # eigenvectors among the directions
STRONG = 1.5  # an eigenvalue above this stands for a cluster
WIDENINGS = 2  # each takes the fourth power of the matrix, which doubles a cluster's width


class Scores:
    """Z-scores `noise @ variables.T`, where a row of noise is standard normal.

    `variables` is lower triangular, so each coordinate of the noise is one z-score's innovation. A
    direction is a unit vector in the space of the noise, and directions are held in rows. The
    `axes` are those of the eigenvectors, and `spectrum` is what each adds to `squares`.
    """

    @one_blas_thread()
    def __init__(self, correlation: ArrayLike, n: int, tails: int) -> None:
        self.n, self.tails = n, tails
        given = _checked(correlation, n)
        values, vectors = np.linalg.eigh(given)
        self.spectrum = _nearest_spectrum(values)
        root = vectors * np.sqrt(self.spectrum)
        self._variances = np.square(root).sum(axis=1)  # 1, unless the spectrum was changed
        root /= np.sqrt(self._variances)[:, None]
        axes, upper = np.linalg.qr(root.T)
        signs = np.copysign(1, upper.diagonal())
        self.variables, self.axes = _singles(upper.T * signs), _singles(axes * signs)
        self.eigenvectors = _singles(vectors)
        self.matrix = _singles(self.variables @ self.variables.T)
        change = abs(self.matrix - given)
        if change.max() > MOST_REPAIR:
            i, j = divmod(int(change.argmax()), n)
            raise ValueError(
                f"correlation is far from positive semidefinite: it has an eigenvalue of "
                f"{values[0]:.3g}, and the entry at {[i, j]} would have to be about "
                f"{self.matrix[i, j]:.2f}, not {given[i, j]:.2f}. Compute every entry from the "
                "same subjects"
            )

    @cached_property
    def clusters(self) -> list[Singles]:
        """Sets of directions that each raise a cluster of the z-scores, from tight to wide.

        None is like a single variable's, or like another.
        """
        links = self.matrix if self.tails == 2 else np.maximum(self.matrix, 0)
        members = [links * abs(links) * np.square(links), links]
        for _ in range(WIDENINGS):
            squared = _unit(members[-1] @ members[-1].T)
            members.append(_unit(squared @ squared.T))
        members[-1] = np.vstack([np.ones(self.n, np.float32), members[-1]])
        sets = [_unit(each @ self.variables) for each in members]
        leading = self.axes[::-1][:LEADING]
        sets[-1] = np.vstack([sets[-1], leading, -leading])
        known, found = self.variables, []
        for directions in sets:
            new = self._distinct(directions, known)
            if len(new):
                found.append(new)
                known = np.vstack([known, new])
        return found

    @cached_property
    def apart(self) -> Singles:
        """Orthogonal directions that span the strong eigenvectors, and each raise one cluster.

        They are the nearest to the variables that a pivoted QR picks (Damle, Lin and Ying 2015).
        """
        from scipy.linalg import qr

        strong = self.spectrum > STRONG
        if strong.sum() < 2:
            return self.axes[:0]
        loadings = self.eigenvectors[:, strong]
        picked = qr(loadings.T, mode="r", pivoting=True)[1][: strong.sum()]
        left, _, right = np.linalg.svd(loadings[picked])
        return _singles(left @ right @ self.axes[strong])

    @cached_property
    def factor(self) -> Singles:
        """`variables`, with some innovation left in each."""
        factor = self.variables.copy()
        np.fill_diagonal(factor, np.maximum(factor.diagonal(), LEAST_SD))
        return factor

    @cached_property
    def moves(self) -> tuple[Singles, Singles, Floats]:
        """Directions for a random walk, their effects on the z-scores, and the chance of each.

        Besides those that raise a variable with its neighbours, some raise it all but alone.
        """
        alone = _unit(self.eigenvectors * np.sqrt(self.spectrum) / (self.spectrum + RIDGE))
        alone = _singles(alone @ self.axes)
        sets = [self.variables, alone, *self.clusters]
        directions = np.vstack(sets)
        odds = np.concatenate([np.full(len(each), len(each) ** -0.5) for each in sets])
        return directions, _singles(directions @ self.variables.T), odds / odds.sum()

    def of(self, noise: Singles) -> Singles:
        return lower_product(self.variables, noise)

    def squares(self, scores: Singles) -> Singles:
        """For each row of z-scores, the sum of their squares."""
        return np.square(scores) @ self._variances.astype(np.float32)

    def size(self, scores: Singles) -> Singles:
        """What the p-values of these z-scores fall with."""
        return abs(scores) if self.tails == 2 else scores

    def _distinct(self, directions: Singles, known: Singles) -> Singles:
        is_new = self.size(directions @ known.T).max(axis=1) < ALIKE
        directions = directions[is_new & directions.any(axis=1)]
        alike = self.size(directions @ directions.T) >= ALIKE
        covered, kept = np.zeros(len(directions), bool), []
        for index in range(len(directions)):
            if not covered[index]:
                kept.append(index)
                covered |= alike[index]
        return directions[kept]


def as_scores(correlation: ArrayLike | None, n: int, tails: int) -> Scores | None:
    """Check the options. None stands for independent p-values, whose tails do not matter."""
    if tails not in (1, 2):
        raise ValueError(f"tails must be 2, for the p-values of |z|, or 1; got {tails!r}")
    return None if correlation is None else Scores(correlation, n, int(tails))


def _checked(correlation: ArrayLike, n: int) -> Floats:
    if n > MOST_VARIABLES:
        raise ValueError(
            f"correlation is limited to {MOST_VARIABLES:,} p-values in a set; got {n:,}. "
            "Test smaller sets"
        )
    matrix = np.atleast_2d(array_values(correlation, "correlation")).astype(np.float64)
    if matrix.shape != (n, n):
        raise ValueError(
            f"correlation must be {n} x {n}, with a row and a column for each p-value of a set; "
            f"got shape {np.shape(correlation)}"
        )

    def refuse(faults: NDArray[np.bool_], rule: str, advice: str) -> None:
        if faults.any():
            i, j = divmod(int(faults.argmax()), n)
            found = f"the entry at {[i, j]} is {matrix[i, j]:.4g}"
            raise ValueError(f"correlation must {rule}, but {found}. {advice}")

    refuse(~np.isfinite(matrix), "be finite", "Leave out constant variables, and their p-values")
    not_one = np.diagflat(abs(matrix.diagonal() - 1) > MOST_ROUNDING)
    refuse(not_one, "have ones on its diagonal", "Divide covariances by the standard deviations")
    refuse(abs(matrix) > 1 + MOST_ROUNDING, "lie from -1 to 1", "Correct it")
    refuse(abs(matrix - matrix.T) > MOST_ROUNDING, "be symmetric", "Fill in both triangles")
    return (matrix + matrix.T) / 2


def _nearest_spectrum(rising: Floats) -> Floats:
    """The nearest eigenvalues that are not negative and have the same sum.

    Rounding scatters a singular matrix's zero eigenvalues to both sides. Raising the negative ones
    alone would keep the others, and so weaken every correlation.
    """
    excess = (np.cumsum(rising[::-1]) - rising.sum()) / np.arange(1, rising.size + 1)
    return np.maximum(rising - excess.max(), 0)


def _singles(values: Floats | Singles) -> Singles:
    """In single precision, less entries so small that their products would be slow subnormals."""
    singles = values.astype(np.float32, order="C")
    singles *= np.abs(singles) > 1e-7
    return singles


def _unit(rows: Floats | Singles) -> Singles:
    """Each row over its length, or zero if it is too short to have a direction."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return _singles(rows / np.where(lengths > 1e-3, lengths, np.inf))
