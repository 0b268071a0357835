"""The Clusters value: the result of every way in."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from valleys.auto.hierarchy import Hierarchy
from valleys.auto.layout.value import Layout
from valleys.explain.filling import fill, nearest_by_known
from valleys.explain.membership import Members
from valleys.extraction.checks import check_number
from valleys.extraction.clustering import Clustering
from valleys.extraction.summary import periods
from valleys.extraction.table import Table
from valleys.extraction.tree import Tree, look_up
from valleys.ordering.value import Ordering
from valleys.pipeline import edits
from valleys.pipeline.auto import layers_of
from valleys.pipeline.edit_files import read_edits
from valleys.pipeline.history import History
from valleys.pipeline.methods import METHODS
from valleys.pipeline.ordering import FittedOrdering, fitted
from valleys.pipeline.points import place
from valleys.pipeline.settings import Settings
from valleys.pipeline.stability import stability
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.tables.selection import Selection, spread
from valleys.tables.wording import counted

if TYPE_CHECKING:
    from valleys.explain.describe import Descriptions
    from valleys.explain.outlines.value import Outlines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters:
    """A clustering that was read off an ordering.

    Attributes
    ----------
    labels : ndarray of int
        Each row's cluster, or -1 for noise.
    numbers : ndarray of int
        The labels in use. They count from 0, with gaps where clusters were merged or are gone.
        Whatever is *by label* has an empty entry in each gap, so ``stability()[label]`` is right.
    names : mapping
        The names that the user gave, by label.
    ordering : Ordering
    settings, selection, layout, hierarchy
        What was asked for, what was chosen from a frame, the layout of the rows if they got one,
        and what the ``layers`` are read from.
    tree : Tree
        The nested clusters, among them one node for each label.
    nodes : ndarray of int
        Each row's innermost node of the tree, or -1.
    method, parameters
        The name of the extraction method, and its parameters, with the values that it chose.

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

    clustering: Clustering  # Of the points alone, with the method's own labels.
    number_of_label: Integers  # What users see in place of those. A merge gives several the same.
    names: Mapping[int, str] = field(default_factory=dict)
    next_number: int = 0  # All below it have been given, in this run or an earlier one.
    history: History | None = None
    classes: Integers | None = None  # Each point's known class, or -1.
    has_all_rows: bool = True  # Whether the rows that are no points have their places too.

    def __post_init__(self) -> None:
        unused = max(self.next_number, int(self.number_of_label.max(initial=-1)) + 1)
        object.__setattr__(self, "next_number", unused)

    @classmethod
    def of(cls, clustering: Clustering, **parts: Any) -> Self:
        """Hand out what a method found. ``parts`` are the settings and the selection of a fit."""
        ordering = fitted(clustering.ordering, **parts)
        if not parts:
            method = clustering.method if clustering.method in METHODS else None
            settings = ordering.settled().extracting(method, clustering.parameters)
            ordering = replace(ordering, settings=settings)
        clustering = replace(clustering, ordering=ordering)
        return cls(clustering=clustering, number_of_label=np.arange(clustering.n_clusters))

    def __repr__(self) -> str:
        settings = ", ".join(
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.clustering.shown_parameters.items()
            if np.isscalar(value)
        )
        return (
            f"<Clusters by {self.method}({settings}): {counted(self.n_clusters, 'cluster')} and "
            f"{counted(self.n_noise, 'noise row')} among {counted(len(self.labels), 'row')}"
            f"{', with heights in a layout' if self.layout else ''}>"
        )

    @property
    def _fitted(self) -> FittedOrdering:
        return fitted(self.clustering.ordering)

    @property
    def _kept(self) -> Flags | None:
        return self.selection.kept if self.selection and self.has_all_rows else None

    def _by_row(self, values: Any, fill: float) -> Any:
        return spread(values, self._kept, fill)

    def _rows_of(self, points: Integers) -> Integers:
        return points if self._kept is None else self._fitted.rows_of(points)

    def _other(self, clustering: Clustering) -> "Clusters":
        return replace(self.of(clustering), has_all_rows=self.has_all_rows)

    @property
    def is_adjusted(self) -> bool:
        """Whether merges, an earlier result or known classes changed what the method found."""
        is_merged = self.n_clusters < self.clustering.n_clusters
        return is_merged or self.history is not None or self.classes is not None

    @cached_property
    def joined(self) -> Clustering:
        """The points' clustering after any merges. Its labels are the places in ``numbers``."""
        return edits.joined(self.clustering, self.number_of_label)

    @cached_property
    def complete(self) -> Self:
        """The same without the rows of a frame that lacked a value, as ``selection.kept`` tells."""
        return self if self._kept is None or self._kept.all() else replace(self, has_all_rows=False)

    @property
    def ordering(self) -> FittedOrdering:
        return self._fitted.padded if self.has_all_rows else self._fitted

    @property
    def settings(self) -> Settings:
        return replace(self._fitted.settings, fill_noise=self.clustering.is_filled)

    @property
    def selection(self) -> Selection | None:
        return self._fitted.selection

    @property
    def layout(self) -> Layout | None:
        return self._fitted.layout

    @property
    def hierarchy(self) -> Hierarchy | None:
        return self._fitted.hierarchy

    @property
    def method(self) -> str:
        return self.clustering.method

    @property
    def parameters(self) -> Mapping[str, Any]:
        return self.clustering.parameters

    @cached_property
    def labels(self) -> Integers:
        return self._placed(look_up(self.number_of_label, self.clustering.labels))

    def _placed(self, values: Integers) -> Integers:
        """After ``filled``, a row with a gap has what its nearest point has."""
        by_row = self._by_row(values, -1)
        if self._kept is not None and self._nearest_to_gapped is not None:
            by_row[~self._kept] = look_up(values, self._nearest_to_gapped)
        return by_row

    @cached_property
    def _nearest_to_gapped(self) -> Integers | None:
        gapped = self.selection.gapped if self.selection else None
        if gapped is None or not self.clustering.is_filled:
            return None
        space = self._fitted.given_space("Filling rows with gaps", needs_points=True)
        with Job(1) as job:
            return nearest_by_known(space, self.clustering.labels, gapped, job)

    @cached_property
    def numbers(self) -> Integers:
        return np.unique(self.number_of_label)

    @cached_property
    def tree(self) -> Tree:
        return replace(self.joined.tree, label=look_up(self.numbers, self.joined.tree.label))

    @property
    def nodes(self) -> Integers:
        return self._placed(self.joined.nodes)

    @property
    def n_clusters(self) -> int:
        """The number of labels, noise aside."""
        return len(self.numbers)

    @property
    def n_noise(self) -> int:
        """The number of rows in no cluster."""
        return int(np.count_nonzero(self.labels < 0))

    @cached_property
    def strength(self) -> Floats:
        """How firmly each row belongs to its cluster: 1 where that is densest, 0 for noise."""
        return self._by_row(self.clustering.strength, 0)

    @property
    def probabilities(self) -> Floats | None:
        """The ``strength``, if the method defines its own."""
        return None if self.clustering.probabilities is None else self.strength

    @property
    def changes(self) -> Table | None:
        """What has changed since the result that was given as ``previous``, if there was one.

        For each ``label`` of then or now it has the ``change``: kept, new, gone, split or merged;
        the ``other`` label that it was split from or merged into, or -1; ``size_then``,
        ``size_now``, ``share_then`` and ``share_now``; and a new cluster's ``description``.

        Examples
        --------
        >>> import numpy as np, valleys
        >>> rng = np.random.default_rng(0)
        >>> earlier = valleys.cluster(rng.normal(np.repeat([[0], [20]], 50, axis=0)))
        >>> rows = rng.normal(np.repeat([[40], [20]], 50, axis=0))
        >>> later = valleys.cluster(rows, previous=earlier)
        >>> later.numbers, later.changes["change"].tolist()
        (array([1, 2]), ['gone', 'kept', 'new'])
        """
        if self.history is None:
            return None
        sizes = np.bincount(self.clustering.labels + 1, self._fitted.weights)
        return self.history.table(self.number_of_label, sizes, self.names)

    def named(self, names: Mapping[int, str | None]) -> Self:
        """Return the same clusters with these names, by label. None or "" takes a name away.

        Examples
        --------
        >>> import valleys
        >>> clusters = valleys.cluster([[0], [1], [10], [11], [20], [21]], 2, eps=2)
        >>> clusters.named({0: "Boston"}).named({2: "Salem"}).names
        {0: 'Boston', 2: 'Salem'}
        """
        return replace(self, names=edits.renamed(self.names, names, self.numbers))

    def merged(self, *groups: Iterable[int]) -> Self:
        """Return the same clusters with each group of labels made one.

        It gets the first of the labels, and the first name among them. No other label changes.

        Examples
        --------
        >>> import valleys
        >>> valleys.cluster([[0], [1], [10], [11], [20], [21]], 2, eps=2).merged([0, 1]).labels
        array([0, 0, 0, 0, 2, 2])
        """
        numbers, names = edits.merge(self.number_of_label, self.names, groups)
        return replace(self, number_of_label=numbers, names=names)

    def edited(self, path: str | os.PathLike[str]) -> "Clusters":
        """Return the clusters that the explorer showed when it gave this file of edits.

        Parameters
        ----------
        path : str or path
            The page's ``edits.json``. One that belongs to another run is refused.

        Examples
        --------
        >>> valleys.load("run.npz").edited("edits.json").names  # doctest: +SKIP
        {3: 'Boston'}
        """
        clustering, numbers, names = read_edits(path, self.clustering, self._variants)
        found = self if clustering is self.clustering else self._other(clustering)
        absent = {number: self.names[number] for number in self.names.keys() - {*self.numbers}}
        kept, unused = absent if found.history else {}, self.next_number
        return replace(found, number_of_label=numbers, names=kept, next_number=unused).named(names)

    def _variants(self, clustering: Clustering) -> Iterator[Clustering]:
        yield clustering
        yield from (layer.clustering for layer in self._other(clustering).layers)
        yield self._other(clustering).filled().clustering

    @cached_property
    def layers(self) -> "list[Clusters]":
        """A few nested clusterings, from coarse to fine, with this one among them.

        They are picked by how prominent the splits are, and ``extract.auto(ordering, n_clusters)``
        repeats each. After another method, a merge, ``previous`` or ``known``, it is the only one.

        Examples
        --------
        >>> import numpy as np, valleys
        >>> X = np.repeat([0, 12, 100, 112], 50) + np.random.default_rng(0).normal(size=200)
        >>> clusters = valleys.cluster(X.reshape(-1, 1))
        >>> clusters.n_clusters, [layer.n_clusters for layer in clusters.layers][:2]
        (4, [2, 4])
        """
        found = [self.clustering] if self.is_adjusted else layers_of(self.clustering)
        return [self if each is self.clustering else self._other(each) for each in found]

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
        return self.tree.labels_at(depth, self.nodes)

    def summary(self) -> Table:
        """Describe each cluster.

        Returns
        -------
        Table
            A dict of columns, with ``to_frame()``: the ``label``; the ``size``, which counts
            weight; the ``representative``, which is the cluster's densest row; and the
            ``extent``, the distance from there to its farthest row in the metric's unit. Without
            the points the extents are NaN. With a ``time``, each has its ``first`` and ``last``
            one and its ``duration``.

        Examples
        --------
        >>> import valleys
        >>> ordering = valleys.optics([[0], [1], [2], [10], [12], [15]], min_samples=3)
        >>> valleys.extract.threshold(ordering, eps=5).summary()
        label  size  representative  extent
            0     3               1       1
            1     3               4       3
        """
        table = self.joined.summary()
        table["label"] = self.numbers
        if self._kept is not None and self._nearest_to_gapped is not None:
            placed = look_up(self.joined.labels, self._nearest_to_gapped) + 1
            weights = self.selection.gapped_weights if self.selection else None
            table["size"] = table["size"] + np.bincount(placed, weights, self.n_clusters + 1)[1:]
        if "representative" in table:
            table["representative"] = self._rows_of(table["representative"])
        if self.selection and self.selection.time is not None:
            times = self._fitted.given.points[:, -1]
            table |= periods(times, self.joined.labels, self.selection.is_dated)
        if self.names:
            table["name"] = np.array([self.names.get(each, "") for each in self.numbers.tolist()])
        return table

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
        from valleys.explain.describe import describe, given_table

        own, ordering = self.joined, self.complete.ordering
        if frame is not None:
            weights = None if ordering.weights is None else self._by_row(ordering.weights, 0)
            labels, rarity = self._by_row(own.labels, -1), self._by_row(own.rarity, np.inf)
            return describe(frame, labels, weights, rarity).renumbered(self.numbers, self.names)
        table = given_table(ordering.given, self.selection)
        found = describe(table, own.labels, ordering.weights, own.rarity)
        return found.renumbered(self.numbers, self.names, self._rows_of(np.arange(len(table))))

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

        space = self.complete.ordering.given_space("An outline", needs_points=True)
        found = outlines(space, self.joined.labels, self.selection)
        return replace(found, numbers=self.numbers, names=self.names)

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
        job = Job(n_jobs, progress)
        scores = stability(self.clustering, n_resamples, random_state, job, self.classes)
        return self._by_number(scores)

    def _by_number(self, scores: Floats) -> Floats:
        """A cluster that was merged from several scores as those do."""
        sizes, numbers = np.bincount(self.clustering.labels + 1)[1:], self.number_of_label
        with np.errstate(invalid="ignore"):
            return np.bincount(numbers, sizes * scores) / np.bincount(numbers, sizes)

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
        points, familiarity, kept = (
            (None, None, self._kept) if X is None else self._place(X, n_jobs)
        )
        shares = self._members.shares(points, familiarity, self.number_of_label, n_jobs)
        return spread(shares, kept, 0)

    @cached_property
    def _members(self) -> Members:
        return Members(self.clustering)

    def filled(self, *, n_jobs: int | None = None) -> "Clusters":
        """Return the same clusters, with each noise row in that of its nearest clustered row.

        A frame's row with a gap goes by the columns that it has, and gets no strength. One that
        has none, or lacks a part of a place, its time or its weight, stays noise.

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
        return replace(self, clustering=fill(self.clustering, n_jobs))

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Integers:
        """Label new points, without changing the clusters.

        A point takes the label of its nearest row, unless that is farther away than the sparsest
        rows of its cluster are from their neighbours. After ``threshold`` the rule is DBSCAN's:
        the nearest core point within ``eps``. A copy of a fitted row gets that row's label.
        After a layout, a point first takes its place among its neighbours there, unless it is
        farther from them than 99 of 100 fitted rows are from theirs.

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
        points, _, kept = self._place(X, n_jobs)
        labels = self.clustering.predict(points, n_jobs)
        return spread(look_up(self.number_of_label, labels), kept, -1)

    def _place(self, X: Any, n_jobs: int | None) -> tuple[Any, Floats | None, Flags | None]:
        """Return the points of new rows, how familiar each is, and which rows those are."""
        points, kept = place(self.selection, X, n_jobs)
        if self.layout is None:
            return points, None, kept
        return *self.layout.place(points, n_jobs), kept


def ordering_of(result: Clusters | Ordering) -> FittedOrdering:
    """Return the ordering of either kind of result's points."""
    return fitted(result.ordering if isinstance(result, Clusters) else result).complete
