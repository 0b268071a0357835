"""The Ordering value, from which every clustering is read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers
from valleys.space.metric import Metric
from valleys.space.space import Space, no_distances


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ordering:
    """The result of OPTICS or one of its relatives.

    All arrays but ``order`` are indexed by row, as in scikit-learn, so the reachability plot is
    ``reachability[order]``.

    Attributes
    ----------
    order : ndarray of int
        The rows, in visiting order.
    reachability : ndarray of float
        The cost at which each row was reached; inf where the walk started afresh.
    core_distances : ndarray of float
        The radius that holds ``min_samples`` rows; inf where that exceeds ``max_eps``.
    predecessor : ndarray of int
        The row from which each row was reached, or -1.
    border_distances : ndarray of float
        The least reachability from any row, visited earlier or later, where that is below the
        row's own core distance; otherwise inf. Between the two, the row is a border point.
    border_source : ndarray of int
        The lowest row that offers that reachability, or -1.
    min_samples : int
    max_eps : float
    metric : Metric
    weights : ndarray of float or None
        The weight of each row, where the user gave any.
    points : array, sparse matrix or None
        The clustered rows, not copied. None for a precomputed matrix.
    columns : tuple of str or None
        The columns' names, where the input had any.
    algorithm : str
        The name of the function that computed this.
    levels : ndarray of int or None
        For HiSC, HiCO and DiSH, the dimension of the subspace in which each row was reached, and
        -1 for the first. ``reachability`` is then the length within that level.
    recall : float or None
        For an approximate search, the estimated share of true neighbours that it found.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [10], [1], [11]], min_samples=2)
    >>> ordering.order
    array([0, 2, 1, 3])
    >>> ordering.plot
    array([inf,  1.,  9.,  1.])
    """

    order: Integers
    reachability: Floats
    core_distances: Floats
    predecessor: Integers
    border_distances: Floats
    border_source: Integers
    min_samples: int
    max_eps: float = np.inf
    metric: Metric = field(default_factory=Metric)
    weights: Floats | None = None
    points: Any = None
    columns: tuple[str, ...] | None = None
    algorithm: str = "optics"
    levels: Integers | None = None
    recall: float | None = None

    def __len__(self) -> int:
        return len(self.order)

    def __repr__(self) -> str:
        recall = "" if self.recall is None else f", approximate with recall {self.recall:.3f}"
        return (
            f"<Ordering of {len(self):,} rows by {self.algorithm}: min_samples={self.min_samples}, "
            f"max_eps={self.max_eps:g}, metric={self.metric.name!r}{recall}>"
        )

    @property
    def plot(self) -> Floats:
        """The reachability at each position of the order."""
        return self.reachability[self.order]

    @property
    def positions(self) -> Integers:
        """The position of each row in the order."""
        positions = np.empty_like(self.order)
        positions[self.order] = np.arange(len(self))
        return positions

    @property
    def has_space(self) -> bool:
        """Whether the points are there, with their metric. A saved file holds no function."""
        is_saved_function = self.metric.name == "callable" and self.metric.function is None
        return self.points is not None and not is_saved_function

    def space(self, purpose: str) -> Space:
        """The space that was ordered, against which to measure new rows."""
        if self.metric.name == "callable" and self.metric.function is None:
            raise ValueError(f"{purpose} needs the metric's function, which a saved file lacks.")
        if self.metric.name != "precomputed":
            return Space(self.require_points(purpose), self.metric, self.weights, self.columns)
        return Space(no_distances(len(self)), self.metric, self.weights)

    def require_points(self, purpose: str) -> Any:
        """Return the points, or say that ``purpose`` cannot do without them."""
        if self.points is None:
            raise ValueError(
                f"{purpose} needs the points, and this ordering has none: it was computed from "
                "distances alone, or saved without them."
            )
        return self.points
