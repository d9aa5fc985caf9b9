"""The result of `compare`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._agreement.relation import BoundaryRow
from ._report import plot, text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ._report.details import Details


@dataclass(frozen=True)
class Split:
    """One view's clusters, and what drives them.

    Attributes
    ----------
    sizes : dict
        The subjects in each cluster, by its name.
    separation : float
        The distance between the nearest two clusters, in standard deviations of the noise.
    top_columns : list
        The most telling columns first: their names, or their positions if they have none.
    unused_columns : list
        Those that are constant or empty.

    Examples
    --------
    >>> import fastclq
    >>> x, y, _, _ = fastclq.simulate(2000, [0, 5, 0], 4.0, rng=0)
    >>> split = fastclq.compare(x, y).x_split
    >>> list(split.sizes), round(split.separation), split.top_columns
    (['A', 'B'], 10, [1])
    """

    sizes: dict[Any, int]
    separation: float
    top_columns: list[Any]
    unused_columns: list[Any]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Whether two views split their subjects into the same clusters.

    The verdict, p-value and share concern the boundaries that both views draw.

    Attributes
    ----------
    verdict : {"differ", "consistent", "undetermined"}
    reason : str
        Why, in words, with what the verdict covers and where the views part.
    pvalue : float
        For the null hypothesis that the discordant share is at most `tolerance`. NaN when the
        verdict is undetermined, as are `share`, its interval and `visible`.
    n : int
        The subjects compared.
    share, share_interval
        The estimated fraction of subjects whose clusters differ, and its 95% interval.
    alpha, tolerance : float
        As given.
    relation : {"same", "x finer", "y finer", "partly shared", "unrelated"} or None
        None when the verdict is undetermined.
    visible : float
        The share of all possible swaps that cross a boundary which both views draw.
    independence_pvalue : float
        For the null hypothesis that the two clusterings are unrelated.
    subjects : DataFrame
        By id: `x_score` and `y_score` (the distance from the nearest boundary in standard
        deviations of the noise; with two clusters, negative in the first), `x_cluster`,
        `y_cluster`, `discordance` (the probability that the two differ), `status` (agree,
        discordant, uncertain, mislabelled or atypical) and its `cause`. With labels, also `label`
        and `odd_one_out` (x, y or label).
    left_out : dict
        The ids that were not compared, by reason.
    x_split, y_split : Split or None
        None for a view that shows no clusters.
    notes : list of str
        How the views were joined and treated.

    Examples
    --------
    >>> import fastclq
    >>> x, y, _, _ = fastclq.simulate(300, [[0, 0], [9, 0], [0, 9]], [[0], [0], [9]], rng=0)
    >>> result = fastclq.compare(x, y)
    >>> result.verdict, result.relation, result.crosstab.shape
    ('consistent', 'x finer', (3, 2))
    >>> result.boundaries["drawn_by"].tolist()
    ['x', 'both', 'both']
    """

    verdict: str
    reason: str
    pvalue: float
    n: int
    share: float
    share_interval: tuple[float, float]
    alpha: float
    tolerance: float
    relation: str | None
    visible: float
    independence_pvalue: float
    subjects: pd.DataFrame = field(repr=False)
    left_out: dict[str, list[Any]] = field(repr=False)
    x_split: Split | None = field(repr=False)
    y_split: Split | None = field(repr=False)
    notes: list[str] = field(repr=False)
    _details: Details = field(repr=False)

    @property
    def discordant(self) -> list[Any]:
        """The ids of the subjects whose clusters differ between the views."""
        return self._with_status("discordant")

    @property
    def mislabelled(self) -> list[Any]:
        """The ids of the subjects whose label is contradicted by every view that was given."""
        return self._with_status("mislabelled")

    @property
    def atypical(self) -> list[Any]:
        """The ids of the subjects that belong to no cluster in some view."""
        return self._with_status("atypical")

    @cached_property
    def crosstab(self) -> pd.DataFrame:
        """The number of subjects in each of X's clusters (rows) and Y's (columns)."""
        import pandas as pd

        table = self.subjects.groupby(["x_cluster", "y_cluster"], observed=False).size().unstack()
        rows, columns = (
            list(split.sizes) if split else [] for split in (self.x_split, self.y_split)
        )
        every = table.index.tolist()  # in which True and 1 are one name
        table = table.iloc[list(map(every.index, rows)), list(map(every.index, columns))]
        table.index = pd.Index(rows, dtype=object, name="x_cluster", tupleize_cols=False)
        table.columns = pd.Index(columns, dtype=object, name="y_cluster", tupleize_cols=False)
        return table

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """A row for each pair of groups, `first` and `second`.

        It has each view's separation of them, who draws the boundary (`drawn_by`: both, x, y or
        neither), how many subjects the views put on `opposite` sides of it, and how many of those
        are named as `discordant`.
        """
        import pandas as pd

        return pd.DataFrame(self._details.boundaries, columns=list(BoundaryRow._fields))

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw the scores against each other, and name the suspects.

        With more than two clusters it shows the cross-table and the boundaries most in dispute.

        Parameters
        ----------
        figure : matplotlib.figure.Figure, optional
            By default, a new one of pyplot's. This needs the extra `plot`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plot.plot(self, self._details, figure)

    def __str__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        return text.as_html(self)

    def _with_status(self, status: str) -> list[Any]:
        return self.subjects.index[self.subjects["status"] == status].tolist()
