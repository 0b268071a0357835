"""The Clusters value, which every extraction method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from valleys.extraction.checks import check_number
from valleys.extraction.predict import Predictor
from valleys.extraction.summary import membership, summarise
from valleys.extraction.table import Table
from valleys.extraction.tree import Tree, look_up, nearest_marked, number
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.tables.selection import Selection, spread

if TYPE_CHECKING:
    from valleys.explain.describe import Descriptions
    from valleys.explain.membership import Members
    from valleys.explain.outlines.value import Outlines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters:
    """A clustering that was read off an ordering.

    Attributes
    ----------
    ordering : Ordering
    labels : ndarray of int
        Each row's cluster, counted from 0, or -1 for noise.
    tree : Tree
        The nested clusters, among them one node for each label.
    nodes : ndarray of int
        Each row's innermost node of the tree, or -1.
    method : str
        The name of the extraction method.
    parameters : mapping
        The method's parameters, with the values that it chose for those that were left out.
    probabilities : ndarray of float or None
        The membership strengths, where the method defines its own. Read ``strength`` instead.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12], [50]], min_samples=2)
    >>> clusters = valleys.extract.threshold(ordering, eps=2)
    >>> clusters
    <Clusters by threshold(eps=2): 2 clusters and 1 noise row among 7 rows>
    >>> clusters.labels
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    ordering: Ordering
    labels: Integers
    tree: Tree
    nodes: Integers
    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    probabilities: Floats | None = None

    def __repr__(self) -> str:
        def some(count: int, noun: str) -> str:
            return f"{count:,} {noun}{'s' * (count != 1)}"

        settings = ", ".join(
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.parameters.items()
            if np.isscalar(value)
        )
        return (
            f"<Clusters by {self.method}({settings}): {some(self.n_clusters, 'cluster')} and "
            f"{some(self.n_noise, 'noise row')} among {some(len(self.labels), 'row')}"
            f"{', with heights in a layout' if self.ordering.layout else ''}>"
        )

    @property
    def selection(self) -> Selection | None:
        """What was chosen from a data frame: the columns, the rows and the scaling."""
        return self.ordering.selection

    @property
    def complete(self) -> "Clusters":
        """The same without the rows of a frame that lacked a value, as ``selection.kept`` tells."""
        return self

    @property
    def n_clusters(self) -> int:
        """The number of labels, noise aside."""
        return int(self.labels.max()) + 1

    @property
    def n_noise(self) -> int:
        """The number of rows in no cluster."""
        return int(np.count_nonzero(self.labels < 0))

    @cached_property
    def strength(self) -> Floats:
        """How firmly each row belongs to its cluster: 1 where that is densest, 0 for noise."""
        if self.probabilities is not None:
            return self.probabilities
        return membership(self.ordering, self.labels)

    @cached_property
    def layers(self) -> "list[Clusters]":
        """A few nested clusterings, from coarse to fine, with this one among them.

        They are picked by how prominent the splits are, and ``extract.auto(ordering, n_clusters)``
        repeats each. The result of another method is its only layer.

        Examples
        --------
        >>> import numpy as np, valleys
        >>> X = np.repeat([0, 12, 100, 112], 50) + np.random.default_rng(0).normal(size=200)
        >>> clusters = valleys.cluster(X.reshape(-1, 1))
        >>> clusters.n_clusters, [layer.n_clusters for layer in clusters.layers][:2]
        (4, [2, 4])
        """
        from valleys.auto import layers_of

        return layers_of(self)

    def labels_at(self, depth: int) -> Integers:
        """Label the rows by the tree's nodes at one depth.

        Parameters
        ----------
        depth : int
            0 gives the outermost clusters. A branch that ends sooner keeps its last node.

        Returns
        -------
        ndarray of int
            A label for each row, counted in the order of the tree, or -1 for noise.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
        >>> clusters = valleys.extract.xi(ordering)
        >>> clusters.labels_at(0), clusters.labels_at(1)
        (array([0, 0, 0, 0, 0, 0]), array([0, 0, 0, 1, 1, 1]))
        """
        if check_number("depth", depth, 0, np.inf, "[)") % 1:
            raise ValueError(f"depth must be a whole number, not {depth!r}.")
        depths = self.tree.depth
        chosen = (depths == depth) | (self.tree.is_leaf & (depths < depth))
        labels = look_up(number(chosen), nearest_marked(self.tree.parent, chosen))
        return look_up(labels, self.nodes)

    def summary(self) -> Table:
        """Describe each cluster.

        Returns
        -------
        Table
            A dict of columns, with ``to_frame()``: the ``label``; the ``size``, which counts
            weight; the ``representative``, which is the cluster's densest row; and the
            ``extent``, the distance from there to its farthest row in the metric's unit. Without
            the points the extents are NaN.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [12], [15]], min_samples=3)
        >>> valleys.extract.threshold(ordering, eps=5).summary()
        label  size  representative  extent
            0     3               1       1
            1     3               4       3
        """
        return summarise(self.ordering, self.labels)

    def describe(self, frame: Any = None) -> "Descriptions":
        """Say what sets each cluster apart.

        Parameters
        ----------
        frame : data frame, dict of columns, array or list of texts, optional
            The rows that were clustered, in their order, with any columns: numbers, categories,
            text, dates and places. By default the clustered columns.

        Returns
        -------
        Descriptions
            By label, a ``name``, a ``line``, the ``typical`` rows and the ``traits``. It prints as
            a table, and has ``to_frame()`` and ``to_json()``.

        Examples
        --------
        >>> import valleys
        >>> birds = {"wing_mm": [61, 62, 63, 90, 91, 92], "nest": ["hedge"] * 3 + ["cliff"] * 3}
        >>> ordering = valleys.optics([[wing] for wing in birds["wing_mm"]], min_samples=2)
        >>> valleys.extract.threshold(ordering, eps=5).describe(birds)
        label  size  description
            0     3  wing 62 mm against 76; nest: all hedge
            1     3  wing 91 mm against 76; nest: all cliff
        """
        from valleys.explain.describe import describe_clusters

        return describe_clusters(self, frame)

    def outlines(self) -> "Outlines":
        """Draw around each cluster a polygon that follows its shape and holds its points.

        It needs the ``maps`` extra, and points that are places or have two coordinates. Three are
        seen from above.

        Returns
        -------
        Outlines
            By label, the ``polygons`` with their ``count``, ``area`` and ``density``. It has
            ``to_frame()``, and ``valleys.write`` puts it in a file.

        Examples
        --------
        >>> import shapely, valleys
        >>> ordering = valleys.optics([[0, 0], [1, 0], [0, 1], [9, 9], [9, 8]], min_samples=2)
        >>> outlines = valleys.extract.threshold(ordering, eps=2).outlines()
        >>> outlines.count, outlines[1].contains(shapely.Point(9, 8))
        (array([3, 2]), True)
        """
        from valleys.explain.outlines.draw import outlines

        return outlines(self.complete)

    def stability(
        self,
        n_resamples: int | None = None,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> Floats:
        """Measure whether each cluster would be there in another sample.

        Random halves of the rows are clustered again, by the same method.

        Parameters
        ----------
        n_resamples : int, optional
            The number of halves. By default 20, and above 200,000 rows fewer, down to 4.
        random_state : int or numpy.random.Generator, default=0
        n_jobs : int, optional
            The most threads to use. All cores by default.
        progress : bool, default=False

        Returns
        -------
        ndarray of float
            By label, the mean Jaccard overlap with the most similar cluster of each half. A real
            cluster scores over 0.9, and a cut through noise about 0.5.

        Examples
        --------
        >>> import numpy as np, valleys
        >>> ordering = valleys.optics(np.r_[0:30, 100:130].reshape(-1, 1))
        >>> valleys.extract.threshold(ordering, eps=30).stability()
        array([1., 1.])
        """
        from valleys.explain.stability import stability

        return stability(self, n_resamples, random_state, n_jobs, progress)

    def membership(self, X: Any = None, *, n_jobs: int | None = None) -> Any:
        """Give each row a share in each cluster.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix, optional
            New rows, as for ``predict``. By default the fitted rows.
        n_jobs : int, optional
            The most threads to use. All cores by default.

        Returns
        -------
        ndarray, or for over 100 clusters scipy.sparse.csr_array, of shape (rows, clusters)
            A row's greatest share is in its own cluster, or else the nearest. Its shares sum to 1
            in the dense part of a cluster, and to less the farther out it lies.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
        >>> valleys.extract.threshold(ordering, eps=2).membership([[1], [5], [6]]).round(2)
        array([[1.  , 0.  ],
               [0.24, 0.07],
               [0.12, 0.12]])
        """
        from valleys.explain.membership import membership

        points, kept = (None, None) if X is None else self._place(X, n_jobs)
        return spread(membership(self, points, n_jobs), kept, 0)

    @cached_property
    def _members(self) -> "Members":
        from valleys.explain.membership import Members

        return Members(self)

    def filled(self, *, n_jobs: int | None = None) -> "Clusters":
        """Return the same clusters, with each noise row in that of its nearest clustered row.

        Parameters
        ----------
        n_jobs : int, optional
            The most threads to use. All cores by default.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12], [50]], min_samples=2)
        >>> valleys.extract.threshold(ordering, eps=2).filled().labels
        array([0, 0, 0, 1, 1, 1, 1])
        """
        from valleys.explain.filling import fill

        return fill(self, n_jobs)

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Integers:
        """Label new points, without changing the clusters.

        A point takes the label of its nearest row, unless that is farther away than the sparsest
        rows of its cluster are from their neighbours. After ``threshold`` the rule is DBSCAN's:
        the nearest core point within ``eps``. A copy of a fitted row gets that row's label.
        After a layout, a point first takes its place among its neighbours there.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            The new points, or for a precomputed metric their distances to all fitted rows.
            After a fit to a frame, a frame with the same columns, or an array of the chosen ones.
        n_jobs : int, optional
            The most threads to use. All cores by default.

        Returns
        -------
        ndarray of int
            One of the fitted labels for each point, or -1 for noise.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
        >>> valleys.extract.xi(ordering).predict([[1.5], [12.5], [6], [1000]])
        array([ 0,  1, -1, -1])
        """
        points, kept = self._place(X, n_jobs)
        return spread(self._predictor.predict(points, n_jobs), kept, -1)

    def _place(self, X: Any, n_jobs: int | None) -> tuple[Any, Flags | None]:
        """Take new rows the way that the fitted ones went, and tell which of them are points."""
        points, kept = (X, None) if self.selection is None else self.selection.place(X, n_jobs)
        layout = self.ordering.layout
        return points if layout is None else layout.place(points, n_jobs), kept

    @cached_property
    def _predictor(self) -> Predictor:
        if self.method != "threshold" or self.parameters.get("filled"):
            return Predictor.by_nearest_row(self.ordering, self.labels)
        eps, core = self.parameters["eps"], self.ordering.core_distances
        is_core = (core <= eps) & np.isfinite(core)
        return Predictor.by_core_points(self.ordering.space("predict"), self.labels, is_core, eps)


def from_labels(
    ordering: Ordering, labels: Integers, method: str, parameters: Mapping[str, Any]
) -> Clusters:
    """Make clusters that do not nest, from labels that count from 0 without gaps."""
    count = int(labels.max()) + 1
    # Noise has the label -1, so it collects in the spare last entry.
    in_order, positions = labels[ordering.order], np.arange(len(ordering))
    start, stop = np.full(count + 1, len(ordering)), np.zeros(count + 1, np.intp)
    np.minimum.at(start, in_order, positions)
    np.maximum.at(stop, in_order, positions + 1)
    bars, height = ordering.plot, np.zeros(count + 1)
    bars[start[:-1]] = 0
    np.maximum.at(height, in_order, bars)
    tree = Tree(
        parent=np.full(count, -1),
        size=np.bincount(labels + 1, ordering.weights)[1:],
        start=start[:-1],
        stop=stop[:-1],
        height=height[:-1],
        label=np.arange(count),
    )
    return Clusters(
        ordering=ordering,
        labels=labels,
        tree=tree,
        nodes=labels,
        method=method,
        parameters=parameters,
    )
