"""A fitted hierarchy, and what the hdbscan package reads from it, in that package's terms.

Its heights are *lambdas*, which are 1 / distance. Its nodes are numbered on from the last row.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valleys.extraction.condensed import Condensed
from valleys.extraction.floors import floors
from valleys.extraction.linkage import linkage
from valleys.extraction.tree import look_up, nearest_marked, number
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Flags, Floats, Integers, Records
from valleys.tables.selection import spread

CONDENSED = np.dtype(
    [("parent", np.intp), ("child", np.intp), ("lambda_val", float), ("child_size", np.intp)]
)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The tree and the clusters of the finite rows, and which of all rows those are."""

    tree: Condensed
    clusters: Clusters
    is_finite: Flags

    @property
    def selected(self) -> Integers:
        """The node of each label. The clusters' own tree lacks the root unless that is one."""
        label = self.clusters.tree.label
        return np.flatnonzero(label >= 0) + len(self.tree) - len(label)

    @cached_property
    def floors(self) -> Floats:
        """By node, the height with which its rows' strengths and outlier scores compare theirs."""
        return floors(self.tree)

    def persistence(self) -> Floats:
        """Each cluster's excess of mass, as a share of the most that its rows could have."""
        sizes, lowest = np.bincount(self.clusters.labels + 1)[1:], self.tree.exits.min()
        if not 0 < lowest < np.inf:
            return np.ones(len(sizes))
        return self.tree.stability[self.selected] * lowest / sizes

    def exemplar_rows(self) -> list[Integers]:
        """By cluster, the rows that are the last to leave each of the leaves below it."""
        tree, labels = self.tree, self.clusters.labels
        is_leaf = np.bincount(tree.parent[1:], minlength=len(tree)) == 0
        is_last = is_leaf[tree.nodes] & (tree.exits == tree.death[tree.nodes])
        rows = np.flatnonzero(is_last & (labels >= 0))
        rows = rows[np.lexsort([tree.nodes[rows], labels[rows]])]
        return [*np.split(rows, np.cumsum(np.bincount(labels[rows])))[:-1]]

    def condensed_array(self) -> Records:
        """An edge to each row and each node but the root. Rows that are not finite leave first."""
        tree, count = self.tree, len(self.is_finite)
        edges = np.empty(count + len(tree) - 1, CONDENSED)
        edges["parent"] = count + np.append(spread(tree.nodes, self.is_finite, 0), tree.parent[1:])
        edges["child"] = np.append(np.arange(count), count + np.arange(1, len(tree)))
        heights = np.append(spread(tree.exits, self.is_finite, np.inf), tree.birth[1:])
        edges["lambda_val"] = as_lambdas(heights)
        edges["child_size"] = np.append(np.ones(count, np.intp), tree.size[1:])
        return edges[np.lexsort([edges["lambda_val"], edges["parent"]])]

    def linkage_array(self) -> Floats:
        """SciPy's linkage matrix. The rows that are not finite join last, at infinity."""
        merges, others = linkage(self.tree.ordering, mutual=True), np.flatnonzero(~self.is_finite)
        count, finite = len(self.is_finite), len(merges) + 1
        names = np.append(np.flatnonzero(self.is_finite), count + np.arange(len(merges)))
        merges[:, :2] = names[merges[:, :2].astype(np.intp)]
        steps = np.arange(len(others))
        wholes = np.append(names[-1], count + len(merges) + steps)[:-1]
        late = np.column_stack([wholes, others, np.full(len(others), np.inf), finite + 1 + steps])
        return np.vstack([merges, late])

    def spanning_array(self) -> Floats:
        """The steps of the walk, which are a minimum spanning tree of mutual reachability."""
        ordering, names = self.tree.ordering, np.flatnonzero(self.is_finite)
        rows = np.flatnonzero(ordering.predecessor >= 0)
        lengths = np.maximum(ordering.reachability, ordering.core_distances)[rows]
        edges = np.column_stack([names[ordering.predecessor[rows]], names[rows], lengths])
        return edges[np.argsort(lengths, kind="stable")]


def without_fleeting(tree: Condensed, persistence: float) -> Condensed:
    """Undo the splits that leave fewer than two parts lasting for this range of lambdas."""
    with np.errstate(invalid="ignore"):
        lasts = as_lambdas(tree.floor) - as_lambdas(tree.birth) >= persistence
    lasting_parts = np.bincount(tree.parent[1:], lasts[1:], len(tree))
    kept = np.append(True, (lasts & (lasting_parts[tree.parent] > 1))[1:])
    home = number(kept)[nearest_marked(tree.parent, kept)]
    parent, death = look_up(home, tree.parent[kept]), tree.floor[kept]
    death[parent[1:]] = tree.birth[kept][1:]
    nodes = home[tree.nodes]
    spans = {
        name: getattr(tree, name)[kept] for name in ("size", "start", "stop", "height", "floor")
    }
    exits = np.maximum(tree.exits, death[nodes])
    return replace(tree, parent=parent, death=death, nodes=nodes, exits=exits, **spans)


def as_lambdas(heights: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / heights
