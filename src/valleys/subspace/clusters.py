"""The SubspaceClustering value, which HiSC, HiCO and DiSH return."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.predict import Predictor
from valleys.extraction.table import Table
from valleys.extraction.tree import Tree, look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space
from valleys.subspace.checks import dense_points
from valleys.subspace.description import Subspace
from valleys.subspace.flat import Flat, Found
from valleys.subspace.models import LENGTH
from valleys.subspace.walk import Walk

BLOCK = 2**14


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SubspaceClustering(Clustering):
    """Clusters that each lie in a flat. ``valleys.SubspaceClusters`` explains the arrays."""

    dimensions: Integers
    centres: Floats
    radii: Floats
    bases: Floats
    edges: Integers
    local_dimensions: Integers
    preferences: Flags | None = None

    @cached_property
    def subspaces(self) -> tuple[Subspace, ...]:
        """Each cluster's dimension, narrow columns, basis, equations and parents, by label."""
        names = self.ordering.columns or tuple(f"x{at}" for at in range(self.centres.shape[1]))
        sizes = np.bincount(self.labels + 1)[1:].tolist()
        children, parents = self.edges[self.edges[:, 1] >= 0].T
        return tuple(
            Subspace(
                label=label,
                size=sizes[label],
                parents=tuple(parents[children == label].tolist()),
                names=names,
                **flat._asdict(),
            )
            for label, flat in enumerate(self._flats())
        )

    def summary(self) -> Table:
        subspaces = self.subspaces
        return Table(
            label=np.arange(len(subspaces)),
            size=np.array([one.size for one in subspaces], np.intp),
            dimension=self.dimensions,
            parents=np.array([", ".join(map(str, one.parents)) for one in subspaces], str),
            equations=np.array([", ".join(one.equations) for one in subspaces], str),
        )

    def predict(self, X: Any, n_jobs: int | None = None) -> Integers:
        origin = np.zeros((1, self.centres.shape[1]))
        fitted = Space(origin, self.ordering.metric, columns=self.ordering.columns)
        points = dense_points(fitted.outside(X))
        flats = self._flats()

        def label_block(start: int, stop: int) -> Integers:
            labels = np.full(stop - start, -1)
            for label, flat in enumerate(flats):
                labels[(labels < 0) & (flat.distances(points[start:stop]) <= flat.radius)] = label
            return labels

        with Job(n_jobs) as job:
            labels = np.concatenate(job.map(label_block, len(points), BLOCK))
        # DiSH labels by its walk, which can pass over a row that lies in a flat.
        if self.method == "dish" and self.ordering.points is not None:
            copies = self._predictor.predict(points, n_jobs)
            return np.where(copies < 0, labels, copies - 1)
        return labels

    @cached_property
    def _predictor(self) -> Predictor:
        """Gives a copy of a fitted row that row's label plus 1, and any other point -1."""
        reach = np.zeros(self.n_clusters + 1)
        return Predictor(self.ordering.space("predict"), self.labels + 1, reach)

    def _flats(self) -> list[Flat]:
        bases = [basis[:count] for basis, count in zip(self.bases, self.dimensions, strict=True)]
        return list(map(Flat, self.centres, bases, self.radii.tolist()))


def assemble(
    method: str,
    parameters: Mapping[str, Any],
    space: Space,
    walk: Walk,
    found: Found,
    local_dimensions: Integers,
    preferences: Flags | None = None,
) -> SubspaceClustering:
    """Put a method's walk and clusters together."""
    rows, columns = space.points.shape
    # A flat that is narrow only in constant columns holds every row, and so is no cluster.
    if 0 < (varying := np.count_nonzero(np.ptp(space.points, axis=0))) < columns:
        found = found.below(int(varying))
    ordering = Ordering(
        order=walk.order,
        reachability=walk.keys[:, LENGTH].copy(),
        core_distances=walk.cores[:, LENGTH].copy(),
        predecessor=walk.predecessor,
        border_distances=np.full(rows, np.inf),
        border_source=np.full(rows, -1),
        min_samples=parameters.get("min_samples", 1),
        points=space.points,
        columns=space.columns,
        algorithm=method,
        levels=walk.levels,
    )
    dimensions = np.array([len(flat.basis) for flat in found.flats], np.intp)
    bases = np.zeros((len(dimensions), dimensions.max(initial=0), columns))
    strength = np.zeros(rows)
    for label, flat in enumerate(found.flats):
        bases[label, : len(flat.basis)] = flat.basis
        members = found.labels == label
        distances = flat.distances(space.points[members])
        strength[members] = (flat.radius / np.hypot(flat.radius, distances)) ** 2
    tree = _first_parent_tree(ordering, found)
    return SubspaceClustering(
        ordering=ordering,
        labels=found.labels,
        tree=tree,
        nodes=look_up(tree.label, found.labels),
        method=method,
        parameters=parameters,
        probabilities=strength,
        dimensions=dimensions,
        centres=np.array([flat.centre for flat in found.flats]).reshape(-1, columns),
        radii=np.array([flat.radius for flat in found.flats]),
        bases=bases,
        edges=found.edges,
        local_dimensions=local_dimensions,
        preferences=preferences,
    )


def _first_parent_tree(ordering: Ordering, found: Found) -> Tree:
    """Nest each cluster in its first parent. Parents come first, so nodes run against labels."""
    own = from_labels(ordering, found.labels, "", {}).tree
    size, start, stop = own.size, own.start, own.stop
    children, firsts = np.unique(found.edges[:, 0], return_index=True)
    parents = found.edges[firsts, 1]
    for child, parent in zip(children[parents >= 0], parents[parents >= 0], strict=True):
        size[parent] += size[child]
        start[parent], stop[parent] = min(start[[parent, child]]), max(stop[[parent, child]])
    flip = children[::-1]
    return Tree(
        parent=look_up(flip, parents[flip]),
        size=size[flip],
        start=start[flip],
        stop=stop[flip],
        height=own.height[flip],
        label=flip,
    )
