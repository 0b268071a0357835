"""The result of ``by``. Whatever looks at near rows or refits does so within each group."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valleys.explain.filling import assign
from valleys.explain.membership import MOST_DENSE
from valleys.extraction.table import Table
from valleys.extraction.tree import look_up
from valleys.pipeline import group_parts as parts
from valleys.pipeline.auto import layers_of
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.groups import Groups
from valleys.pipeline.keys import read_keys, spell_keys
from valleys.pipeline.points import place
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.tables.selection import is_frame, spread
from valleys.tables.wording import counted


class _Part(NamedTuple):
    """A group's result as if it were alone, with its points and its labels in the whole."""

    clusters: Clusters
    rows: Integers
    labels: Integers


class GroupedClusters(Clusters):
    """Clusters that were found within groups. ``summary()`` tells the ``group`` of each."""

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, in {counted(len(self._groups), 'group')}>"

    @property
    def _groups(self) -> Groups:
        return parts.groups_of(self._fitted)

    def _parts(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, _Part]]:
        """Yield the groups that have clusters."""
        groups = self._groups
        found = np.unique(groups.of_points[self.clustering.labels >= 0]).tolist()
        for group in sorted({*found} & {*groups.fitted} & {*(found if wanted is None else wanted)}):
            own, labels = parts.clustering_of(self.clustering, group)
            clusters = Clusters(clustering=own, number_of_label=np.arange(len(labels)))
            yield group, _Part(clusters, groups.rows_in(group), labels)

    def summary(self) -> Table:
        """As for any ``Clusters``, with the ``group`` of each cluster's representative."""
        table = super().summary()
        for group, fit in self._groups.fitted.items():
            if fit.scaling or fit.metric:  # Extents are in the unit of the group's own heights.
                own, labels = parts.clustering_of(self.joined, group)
                table["extent"][labels] = own.summary()["extent"]
        of_rows = self._by_row(self._groups.of_points, -1)
        keys = self._groups.keys[of_rows[table["representative"]]]
        found = Table({"label": table["label"], "group": keys} | table)
        found.note = table.note
        return found

    @cached_property
    def layers(self) -> list[Clusters]:
        """Each layer takes every group one step further from its own clusters, while it can."""
        if self.method != "auto" or not self.n_clusters or self.is_adjusted:
            return [self]
        each = {group: part.clusters.clustering for group, part in self._parts()}
        layers = {group: layers_of(own) for group, own in each.items()}
        at = {group: layers[group].index(own) for group, own in each.items()}
        steps = range(-max(at.values()), max(len(layers[group]) - at[group] for group in at))

        def layer(step: int) -> Clusters:
            taken = {
                group: own[min(max(at[group] + step, 0), len(own) - 1)]
                for group, own in layers.items()
            }
            return self._other(parts.join(self._fitted, taken, "auto", {}))

        return [layer(step) if step else self for step in steps]

    def stability(
        self,
        n_resamples: int | None = None,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> Floats:
        """As for any ``Clusters``, from halves of each group."""
        if self.method == "ranges":
            raise ValueError("stability cannot find spans again in groups.")
        scores = np.zeros(self.clustering.n_clusters)
        with Job(n_jobs, progress).stage("Stability", len(scores)) as advance:
            for _, part in self._parts():
                if len(part.rows) > 1:  # One row has no halves.
                    scores[part.labels] = part.clusters.stability(
                        n_resamples, random_state=random_state, n_jobs=n_jobs
                    )
                advance(len(part.labels))
        return self._by_number(scores)

    def filled(self, *, n_jobs: int | None = None) -> Clusters:
        """As for any ``Clusters``. The rows of a group that has no cluster stay noise."""
        labels, strength = self.clustering.labels.copy(), self.clustering.strength.copy()
        for _, part in self._parts():
            own = part.clusters.filled(n_jobs=n_jobs)
            labels[part.rows], strength[part.rows] = part.labels[own.labels], own.strength
        return replace(self, clustering=assign(self.clustering, labels, strength))

    def predict(self, X: Any, *, by: Any = None, n_jobs: int | None = None) -> Integers:
        """As for any ``Clusters``, within each row's group. A group that is new has only noise.

        ``by`` is as for ``cluster``. By default it is the column that the fit used.
        """
        queries, kept = self._queries(X, by, n_jobs)
        labels = np.full(np.count_nonzero(kept), -1)
        for part, rows, points in queries:
            labels[rows] = look_up(part.labels, part.clusters.predict(points, n_jobs=n_jobs))
        return spread(look_up(self.number_of_label, labels), kept, -1)

    def membership(self, X: Any = None, *, by: Any = None, n_jobs: int | None = None) -> Any:
        """As for any ``Clusters``, with shares only in the row's group. See ``predict``."""
        from scipy.sparse import coo_array

        queries: Iterable[tuple[_Part, Integers, Any]]
        if X is None:
            queries = ((part, part.rows, None) for _, part in self._parts())
            kept = np.ones(len(self._fitted), bool) if self._kept is None else self._kept
        else:
            queries, kept = self._queries(X, by, n_jobs)
        cells = [(np.zeros(0), *np.zeros((2, 0), int))]
        for part, rows, points in queries:
            own = coo_array(part.clusters.membership(points, n_jobs=n_jobs))
            cells.append((own.data, rows[own.row], self.number_of_label[part.labels[own.col]]))
        values, *at = map(np.concatenate, zip(*cells, strict=True))
        shape = np.count_nonzero(kept), self.numbers.max(initial=-1) + 1
        shares = coo_array((values, tuple(at)), shape).tocsr()
        return spread(shares.toarray() if self.n_clusters <= MOST_DENSE else shares, kept, 0)

    def _queries(
        self, X: Any, by: Any, n_jobs: int | None
    ) -> tuple[Iterator[tuple[_Part, Integers, Any]], Flags]:
        """Sort the new points by their groups, and tell which rows are points."""
        if by is None and (not is_frame(X) or (by := self.settings.by) is None):
            raise ValueError("The clusters lie within groups, so give the new rows' groups in by.")
        points, kept = place(self.selection, X, n_jobs)
        space = self._fitted.space("predict").outside(points)
        kept = np.ones(len(space), bool) if kept is None else kept
        keys = read_keys("by", by, X, len(kept))
        known = {key: group for group, key in enumerate(spell_keys(self._groups.keys))}
        found = np.array([known.get(key, -1) for key in spell_keys(keys.values)], int)
        new = Groups(self._groups.keys, look_up(found, keys.of_rows[kept]))

        def queries() -> Iterator[tuple[_Part, Integers, Any]]:
            for group, part in self._parts(np.flatnonzero(np.diff(new.starts)).tolist()):
                own = space.points[rows := new.rows_in(group)]
                yield part, rows, own[:, part.rows] if space.is_precomputed else own

        return queries(), kept
