"""The result of `compare`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._report import plot, text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Split:
    """What drives one view's two clusters."""

    sizes: dict[Any, int]  # by the cluster's name
    separation: float  # the distance between the clusters, in standard deviations of the noise
    top_columns: list[Any]  # names, or positions if there are none; the most telling first
    unused_columns: list[Any]  # constant or empty


@dataclass(frozen=True, eq=False)
class Comparison:
    """Whether two views split their subjects into the same two clusters.

    Attributes
    ----------
    verdict : {"differ", "consistent", "undetermined"}
    reason : str
        Why, in words.
    pvalue : float
        For the null hypothesis that the discordant share is at most `tolerance`. NaN when the
        verdict is undetermined, as are `share` and its interval.
    n : int
        The subjects compared.
    share, share_interval
        The estimated fraction of subjects whose clusters differ, and its 95% interval.
    alpha, tolerance : float
        As given.
    subjects : DataFrame
        By id: `x_score` and `y_score` (in standard deviations of the noise, zero at the boundary
        between the clusters), `x_cluster`, `y_cluster`, `discordance` (the probability that the
        two differ) and `status` (agree, discordant, uncertain or mislabelled). With labels, also
        `label` and `odd_one_out` (x, y or label).
    left_out : dict
        The ids that were not compared, by reason.
    x_split, y_split : Split or None
        None for a view that shows no two clusters.
    """

    verdict: str
    reason: str
    pvalue: float
    n: int
    share: float
    share_interval: tuple[float, float]
    alpha: float
    tolerance: float
    subjects: pd.DataFrame = field(repr=False)
    left_out: dict[str, list[Any]] = field(repr=False)
    x_split: Split | None = field(repr=False)
    y_split: Split | None = field(repr=False)

    @property
    def discordant(self) -> list[Any]:
        """The ids of the subjects whose clusters differ between the views."""
        return self._with_status("discordant")

    @property
    def mislabelled(self) -> list[Any]:
        """The ids of the subjects whose views agree with each other but not with their label."""
        return self._with_status("mislabelled")

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw the two scores against each other, and name the suspects.

        It draws on `figure`, or else on a new pyplot figure, and needs the extra `plot`.
        """
        return plot.plot(self, figure)

    def __str__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        return text.as_html(self)

    def _with_status(self, status: str) -> list[Any]:
        return self.subjects.index[self.subjects["status"] == status].tolist()
