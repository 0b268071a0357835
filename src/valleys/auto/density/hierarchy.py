"""All splits by prominence. Any number of clusters is read off them with no further search."""

from dataclasses import dataclass, field, replace

import numpy as np

from valleys.auto.density.basins import find_basins
from valleys.auto.density.evidence import Evidence, gather_evidence
from valleys.auto.density.gaps import TINY
from valleys.auto.density.graph import Graph, graph_of_ordering, graph_of_sample
from valleys.auto.density.noise import find_noise
from valleys.auto.density.sample import Sample, draw_sample, join_near_copies
from valleys.auto.density.significance import judge
from valleys.auto.density.slopes import Slopes
from valleys.auto.hierarchy import check_range
from valleys.auto.min_samples import exceeds_default
from valleys.extraction.tree import look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.disjoint import find_root
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.space.space import Space

ANY_WEIGHT = 1e-300  # As a least size: a cluster must weigh something.
# A layer is looked for between each two of these multiples of the default's count.
LAYER_BANDS = 1 / 64, 1 / 12, 1 / 3, 0.75, 1.3, 2.5, 6


@dataclass(frozen=True, eq=False)
class DensityHierarchy:
    """A spanning tree of the basins, with its edges from the least prominent split up."""

    basin_of_row: Integers  # -1 for noise.
    sizes: Floats  # By basin: the weight of those rows.
    ends: Integers
    prominence: Floats
    is_real: Flags
    is_gap: Flags
    is_break: Flags  # An infinite bar, across which nothing may be joined.
    least_size: float = ANY_WEIGHT  # What the ordering's ``min_samples`` asks of a cluster.
    # If no split is real but rows come in clumps: each row's, or -1. Otherwise this is empty.
    clump_of_row: Integers = field(default_factory=lambda: np.empty(0, INDEX))

    def labels(self, n_clusters: int | None = None, least: float = 0) -> Integers:
        # So small a least size asks for duplicates, also where most rows have none.
        if n_clusters is None and 0 < least <= TINY:
            is_large = np.bincount(self.clump_of_row + 1)[1:] >= least
            if np.count_nonzero(is_large) > 1:
                return look_up(np.where(is_large, is_large.cumsum() - 1, -1), self.clump_of_row)
        pruned = self.at_least(least := least or self.least_size)
        ranked = pruned.ranked(least)
        if n_clusters is None:
            return pruned.parted_by(ranked[self.is_real[ranked]])
        most = 1 + len(ranked) if pruned.sizes.any() else 0
        check_range(n_clusters, 1 + self.is_break[ranked].sum(), most)
        return pruned.parted_by(ranked[: n_clusters - 1])

    def fits(self, rows: int) -> bool:
        by_split = self.prominence, self.is_real, self.is_gap, self.is_break
        return (
            self.basin_of_row.shape == (rows,)
            and all(self.ends.shape == (*each.shape, 2) for each in by_split)
            and self.clump_of_row.shape in ((0,), (rows,))
            and -1 <= self.clump_of_row.min(initial=0) <= self.clump_of_row.max(initial=0) < rows
            and -1 <= self.basin_of_row.min() <= self.basin_of_row.max() < len(self.sizes)
            and 0 <= self.ends.min(initial=0) <= self.ends.max(initial=0) < len(self.sizes)
        )

    def join(self, is_kept: Flags, least: float = 0) -> tuple[Integers, Flags]:
        """Join the basins across all other splits, and across those with a side that is too small.

        Returns each basin's cluster, and the splits that are left.
        """
        roots, is_kept = np.arange(len(self.sizes)), is_kept.copy()
        _join(self.ends, self.sizes.copy(), float(least), roots, is_kept)
        return (roots == np.arange(len(roots))).cumsum()[roots] - 1, is_kept

    def without(self, is_noise: Flags) -> "DensityHierarchy":
        """Make noise of some basins."""
        if not is_noise.any():
            return self
        rows = np.where(is_noise[self.basin_of_row], -1, self.basin_of_row)
        return replace(self, basin_of_row=rows, sizes=np.where(is_noise, 0, self.sizes))

    def at_least(self, least: float) -> "DensityHierarchy":
        """Make noise of the groups that are too small and have no neighbour to join."""
        parts = self.join(self.is_break)[0]
        pruned = self.without((np.bincount(parts, self.sizes) < least)[parts])
        # A small group that a gap parts from a large one is no slope of that one.
        pieces = pruned.join(self.is_gap & self.is_real)[0]
        clusters, sizes = pruned.join(self.is_real, least)[0], np.bincount(pieces, pruned.sizes)
        largest = np.zeros(clusters.max() + 1)
        np.maximum.at(largest, clusters, sizes[pieces])
        return pruned.without((sizes[pieces] < least) & (largest[clusters] >= least))

    def ranked(self, least: float) -> Integers:
        """Return the splits that leave no cluster too small, the most prominent first."""
        return np.flatnonzero(self.join(np.ones_like(self.is_real), least)[1])[::-1]

    def parted_by(self, splits: Integers) -> Integers:
        """Label the rows by the clusters that these splits part."""
        is_kept = np.zeros_like(self.is_real)
        is_kept[splits] = True
        return look_up(self.join(is_kept)[0], self.basin_of_row)

    def layer_counts(self, least: float = 0) -> list[int]:
        """Return the default's count, and around it those after which prominence drops most."""
        least = least or self.least_size
        ranked = self.at_least(least).ranked(least)
        default, fewest = 1 + self.is_real[ranked].sum(), 1 + self.is_break[ranked].sum()
        counts = np.arange(2, len(ranked) + 1)
        # Prominence falls ever more slowly down the list, so drops are weighed by their place.
        drops = -np.diff(self.prominence[ranked]) * np.sqrt(counts)
        bands = np.searchsorted(np.multiply(LAYER_BANDS, default), counts)
        bands[(bands == np.searchsorted(LAYER_BANDS, 1)) | (counts < fewest)] = -1
        in_bands = (np.flatnonzero(bands == band) for band in range(len(LAYER_BANDS)))
        found = {counts[inside[drops[inside].argmax()]] for inside in in_bands if len(inside)}
        return sorted(map(int, {default, *found}))


def rank_splits(
    evidence: Evidence, basin_of_row: Integers, sizes: Floats, job: Job
) -> DensityHierarchy:
    """Judge the splits, and sort them."""
    verdict = judge(evidence, job)
    order = np.argsort(verdict.prominence, kind="stable")
    return DensityHierarchy(
        basin_of_row,
        sizes,
        ends=evidence.splits.basins[order],
        prominence=verdict.prominence[order],
        is_real=verdict.is_real[order],
        is_gap=verdict.is_gap[order],
        is_break=verdict.is_break[order],
    )


def density_hierarchy(
    ordering: Ordering, space: Space | None, job: Job, sample: Sample | None = None
) -> DensityHierarchy:
    """Without the ``space``, only the ordering's own spanning tree is there to go by."""
    if space is None:
        return _of_graph(graph_of_ordering(ordering), ordering.weights, job)
    sample = sample or draw_sample(space, job, ordering.recall is not None)
    joined = join_near_copies(sample, job)
    graph = graph_of_sample(joined or sample, ordering, job)
    hierarchy = _of_graph(graph, ordering.weights, job)
    if not hierarchy.is_real.any():
        # Clumps of near copies that form no clusters are the clusters themselves.
        if joined and (finer := graph_of_sample(sample, ordering, job)).groups.max() >= 0:
            hierarchy = _of_graph(finer, ordering.weights, job)
        elif sample.heads is None:
            hierarchy = replace(hierarchy, clump_of_row=_clumps(graph, ordering.weights))
    # A ``min_samples`` above the default says that smaller groups are of no interest.
    is_larger = exceeds_default(ordering.min_samples, space.points, ordering.weights)
    return replace(hierarchy, least_size=ordering.min_samples) if is_larger else hierarchy


def _of_graph(graph: Graph, weights: Floats | None, job: Job) -> DensityHierarchy:
    basins = find_basins(graph, job)
    evidence = gather_evidence(graph, basins, job)
    hierarchy = rank_splits(evidence, basins.of_point, np.diff(basins.starts).astype(float), job)
    clusters = hierarchy.join(hierarchy.is_real)[0]
    is_noise = find_noise(Slopes(graph, basins, evidence, clusters, job), job)
    basin_of_row = look_up(np.where(is_noise, -1, basins.of_point), graph.point_of_row)
    basin_of_row = basin_of_row.astype(INDEX)
    sizes = np.bincount(basin_of_row + 1, weights, len(basins.starts))[1:].astype(float)
    return replace(hierarchy, basin_of_row=basin_of_row, sizes=sizes)


def _clumps(graph: Graph, weights: Floats | None) -> Integers:
    """Number the clumps, and the points that stand for several rows, if there are two or more."""
    clumps, points = graph.clumps, np.arange(len(graph.clumps))
    of_row = look_up(np.where(clumps < 0, points, clumps + len(points)), graph.point_of_row)
    is_clump = np.bincount(of_row + 1, None if weights is None else weights > 0)[1:] > 1
    of_row = look_up(np.where(is_clump, is_clump.cumsum() - 1, -1), of_row).astype(INDEX)
    return of_row if of_row.max() > 0 else of_row[:0]


@kernel
def _join(ends: Integers, sizes: Floats, least: float, roots: Integers, is_kept: Flags) -> None:
    """A side that is too small thus joins the neighbour from which it is least set apart."""
    for split in range(len(ends)):
        one, other = find_root(roots, ends[split, 0]), find_root(roots, ends[split, 1])
        if not is_kept[split] or sizes[one] < least or sizes[other] < least:
            root, child = min(one, other), max(one, other)
            roots[child], sizes[root], is_kept[split] = root, sizes[root] + sizes[child], False
    for basin in range(len(roots)):
        roots[basin] = find_root(roots, basin)
