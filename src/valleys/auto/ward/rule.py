"""The hierarchy of a layout's clusters.

A layout keeps who is near whom, but evens out the density, so the depth of a valley says little.
Its clusters are round and compact instead, which suits Ward's criterion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valleys.auto.hierarchy import check_range
from valleys.auto.layout.forces import Positions
from valleys.auto.layout.lattice import around_peaks
from valleys.auto.layout.value import Layout
from valleys.auto.ward.borders import Nodes, to_most_votes
from valleys.auto.ward.components import find_components, intersect
from valleys.auto.ward.consensus import find_consensus
from valleys.auto.ward.cuts import Cuts
from valleys.auto.ward.levels import has_clusters
from valleys.extraction.tree import look_up, number
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job

_PILE = 8  # Copies. A pile also has a third of the usual cluster's mass.


def ward_hierarchy(
    layout: Layout,
    masses: Floats,
    layouts: Sequence[Positions],
    job: Job,
) -> "WardHierarchy":
    """Choose the clusters. ``layouts`` are the positions from a few starts."""
    components = find_components(layout)
    found = WardHierarchy(layout, layout.nodes, masses, components, components, components)
    if not (kept := components >= 0).any():
        return found
    nodes = found.kept
    labels, microclusters = find_consensus(nodes, [positions[kept] for positions in layouts], job)
    # A node's farther neighbours may lie in another component, which must not draw it over.
    own = components[kept]
    neighbours = np.where(own[nodes.neighbours] == own[:, None], nodes.neighbours, INDEX(-1))
    labels = to_most_votes(nodes._replace(neighbours=neighbours), intersect(labels, own)[0])
    labels, owners = intersect(labels, own)
    for component in np.flatnonzero(np.bincount(owners) > 1):
        members = labels[own == component]
        if not has_clusters(nodes.among(own == component), members - members.min(), layout.words):
            labels[own == component] = members.min()
    found = replace(found, microclusters=look_up(microclusters, number(kept)))
    return found.with_default(look_up(labels, number(kept)))


@dataclass(frozen=True, eq=False)
class WardHierarchy:
    """The default clusters, and coarser and finer ones. Noise is -1 in all arrays of numbers."""

    layout: Layout
    nodes: Integers  # By row. The other arrays are by node.
    masses: Floats
    components: Integers
    microclusters: Integers
    default: Integers

    def with_default(self, default: Integers) -> "WardHierarchy":
        """Take these as the default clusters of the nodes."""
        is_kept = (self.components >= 0) & (default >= 0)
        labels = np.full(len(default), -1)
        labels[is_kept] = np.unique(default[is_kept], return_inverse=True)[1]
        return replace(self, components=np.where(is_kept, self.components, -1), default=labels)

    def with_piles(self) -> "WardHierarchy":
        """Make clusters of heavy piles of copies, unless their own cluster lists them most.

        A pile is a single node, which no layout would set apart.
        """
        labels, masses, layout = self.default, self.masses, self.layout
        if layout.step and self.count == 1:
            peaks = around_peaks(layout.positions, layout.neighbours, masses)
            labels = labels if peaks is None else np.where(labels < 0, -1, peaks)
        usual = np.median(np.bincount(labels + 1, masses, 2)[1:])
        is_pile = (masses >= max(_PILE * np.median(masses), usual / 3)) & ~layout.is_apart
        others, _ = edges = np.nonzero(np.append(is_pile, False)[layout.neighbours])
        piles = layout.neighbours[edges]
        votes = np.where(labels[others] == labels[piles], 1, -1) * layout.affinities[edges]
        is_pile &= (np.bincount(piles, votes, len(labels)) <= 0) | (labels < 0)
        own = np.arange(len(labels))
        components = np.where(is_pile & (labels < 0), own, self.components)
        found = replace(self, components=components, microclusters=self.microclusters.clip(0))
        return found.with_default(np.where(is_pile, len(labels) + own, labels))

    def fits(self, rows: int) -> bool:
        size, labels = len(self.layout.rows), (self.components, self.microclusters, self.default)
        return (
            self.layout.fits(rows)
            and self.nodes.shape == (rows,)
            and all(each.shape == (size,) for each in (self.masses, *labels))
            and all(-1 <= each.min() <= each.max() < size for each in (self.nodes, *labels))
            and np.array_equal(self.components < 0, self.default < 0)
            and bool((self.microclusters[self.default >= 0] >= 0).all())
        )

    @property
    def count(self) -> int:
        """The number of default clusters."""
        return int(self.default.max()) + 1

    @cached_property
    def kept(self) -> Nodes:
        """The nodes that are no noise."""
        own = self.layout
        nodes = Nodes(own.positions.astype(float), own.neighbours, own.affinities, self.masses)
        return nodes.among(self.default >= 0)

    def labels(self, n_clusters: int | None = None, least: float = 0) -> Integers:
        own = self._at_least(least)
        if not own.count and n_clusters is not None:
            check_range(n_clusters, 1, 0)
        is_heavy = np.bincount(own.default + 1, own.masses)[1:] >= least
        if n_clusters in (None, own.count) and is_heavy.all():
            return look_up(own.default, own.nodes)
        labels = own._cuts(least).labels(n_clusters)
        return look_up(look_up(labels, number(own.default >= 0)), own.nodes)

    def layer_counts(self, least: float = 0) -> list[int]:
        own = self._at_least(least)
        return own._cuts(least).layer_counts if own.count else [0]

    def _at_least(self, least: float) -> "WardHierarchy":
        """Part off the cliques of this mass, and make noise of lighter ones that are apart."""
        if not least:
            return self
        cliques, is_apart = self.layout.cliques, self.layout.is_apart
        is_heavy = (cliques >= 0) & (np.bincount(cliques + 1, self.masses)[cliques + 1] >= least)
        # Where cliques are all that was found, the other rows have no group.
        is_noise = is_apart | (self.count == 1 and is_heavy.any())
        is_noise |= self.masses[~is_noise & (self.default >= 0)].sum() < least
        others = np.where(is_noise, -1, self.default)
        return self.with_default(np.where(is_heavy, self.count + cliques, others))

    def _cuts(self, least: float) -> Cuts:
        return replace(self._all_cuts, least=least) if least else self._all_cuts

    @cached_property
    def _all_cuts(self) -> Cuts:
        return Cuts(
            self.kept, self.microclusters[self.default >= 0], self.default[self.default >= 0]
        )
