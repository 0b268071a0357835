"""The flat clusters of HDBSCAN* (Campello, Moulavi and Sander 2013; Malzer and Baum 2020)."""

from dataclasses import replace

import numpy as np

from valleys.extraction.checks import check_number, check_ordering, check_size
from valleys.extraction.clustering import Clustering
from valleys.extraction.condensed import Condensed, condense
from valleys.extraction.floors import floors
from valleys.extraction.tree import nearest_marked
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.runtime.kernel import kernel
from valleys.space.checks import check_choice

SELECTIONS = ("eom", "leaf")
# Sums that agree this closely are tied. Otherwise rounding, and so row order, would decide.
TIED = 1 + 1e-10


def stable(
    ordering: Ordering,
    min_cluster_size: float | None = None,
    *,
    cluster_selection_method: str = "eom",
    cluster_selection_epsilon: float = 0.0,
    max_cluster_size: float | None = None,
    allow_single_cluster: bool = False,
) -> Clustering:
    """Select the clusters that last longest as the height falls, as HDBSCAN* does.

    Edges of equal height are removed together, so the order of the rows does not matter.

    Parameters
    ----------
    ordering : Ordering
    min_cluster_size : float, optional
        At least 2. By default the ordering's ``min_samples``.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Select the clusters with the greatest excess of mass, or the innermost ones.
    cluster_selection_epsilon : float, default=0
        Undo the splits below this height.
    max_cluster_size : float, optional
        "eom" passes over larger clusters. ``cluster_selection_epsilon`` overrules this.
    allow_single_cluster : bool, default=False
        Let the root be selected. It then keeps only the rows that stay in it to its end, or down
        to ``cluster_selection_epsilon``.

    Returns
    -------
    Clusters
        The tree is the condensed tree, and the strengths are scikit-learn's ``probabilities_``,
        but for a pile of copies counting as one row.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [12], [14], [50]], min_samples=2)
    >>> valleys.extract.stable(ordering, min_cluster_size=3).labels
    array([ 0,  0,  0,  1,  1,  1, -1])
    """
    check_ordering(ordering)
    min_cluster_size = check_size(min_cluster_size, ordering.min_samples)
    return select(
        condense(ordering, min_cluster_size),
        min_cluster_size,
        cluster_selection_method=cluster_selection_method,
        cluster_selection_epsilon=cluster_selection_epsilon,
        max_cluster_size=max_cluster_size,
        allow_single_cluster=allow_single_cluster,
    )


def select(
    tree: Condensed,
    min_cluster_size: float,
    *,
    cluster_selection_method: str,
    cluster_selection_epsilon: float,
    max_cluster_size: float | None,
    allow_single_cluster: bool,
    max_height: float = np.inf,
) -> Clustering:
    """Do the work of ``stable`` for a caller that has the tree, condensed by this size, already.

    "eom" passes over the clusters that are born above ``max_height``.
    """
    epsilon = check_number("cluster_selection_epsilon", cluster_selection_epsilon, 0, np.inf)
    if max_cluster_size is not None:
        max_cluster_size = check_number("max_cluster_size", max_cluster_size, 1, np.inf)
    check_choice("cluster_selection_method", cluster_selection_method, SELECTIONS)
    if cluster_selection_method == "eom":
        selected = _by_excess_of_mass(
            tree, max_cluster_size or np.inf, max_height, allow_single_cluster
        )
    else:
        selected = np.bincount(tree.parent[1:], minlength=len(tree)) == 0
        selected[0] = False
    if epsilon:
        selected = _undo_low_splits(tree, selected, epsilon, allow_single_cluster)
    noise = None
    if selected[0]:
        noise = (tree.exits > (epsilon or tree.death[0])) | np.isinf(tree.exits)
        selected[0] = not noise.all()
    parameters = {
        "min_cluster_size": min_cluster_size,
        "cluster_selection_method": cluster_selection_method,
        "cluster_selection_epsilon": epsilon,
        "max_cluster_size": max_cluster_size,
        "allow_single_cluster": bool(allow_single_cluster),
    }
    clusters = tree.clusters(selected, "stable", parameters, noise)
    if selected[0]:
        top = max(tree.exits[clusters.labels == 0].max(), tree.height[1:].max(initial=0))
        height = np.append(top, tree.height[1:])
        nodes = np.where(np.isinf(tree.exits), -1, clusters.nodes)  # Nothing joins those rows.
        clusters = replace(clusters, tree=replace(clusters.tree, height=height), nodes=nodes)
    return replace(clusters, probabilities=_probabilities(tree, selected, clusters.labels))


def _by_excess_of_mass(
    tree: Condensed, max_cluster_size: float, max_height: float, allow_root: bool
) -> Flags:
    allowed = tree.size <= max_cluster_size * TIED
    if allow_root:
        stays, weights = tree.exits <= tree.death[0], tree.ordering.weights
        allowed[0] = (stays if weights is None else weights[stays]).sum() <= max_cluster_size * TIED
    else:
        allowed[0] = False
    allowed &= np.append(tree.height[0], tree.birth[1:]) <= max_height
    _keep_best(tree.parent, tree.stability, np.zeros(len(tree)), allowed)
    return allowed


@kernel
def _keep_best(parent: Integers, stability: Floats, below: Floats, selected: Flags) -> None:
    """Narrow ``selected`` to the set without nesting that has the greatest total stability."""
    for node in range(len(parent) - 1, -1, -1):
        selected[node] &= stability[node] * TIED >= below[node]
        if node:
            below[parent[node]] += stability[node] if selected[node] else below[node]
    # In depth-first order, a subtree ends at the first node whose parent comes before its root.
    outer = -1
    for node in range(len(parent)):
        if 0 <= outer <= parent[node]:
            selected[node] = False
        else:
            outer = node if selected[node] else -1


def _undo_low_splits(tree: Condensed, selected: Flags, epsilon: float, allow_root: bool) -> Flags:
    """Replace each selected node that is born below ``epsilon`` by an ancestor that is not."""
    stands = tree.birth >= epsilon
    if not allow_root:
        stands |= tree.parent == 0
    return np.bincount(nearest_marked(tree.parent, stands)[selected], minlength=len(tree)) > 0


def _probabilities(tree: Condensed, selected: Flags, labels: Integers) -> Floats:
    """Return the height at which each row's cluster ends over that at which the row leaves it."""
    death = np.append(np.maximum(tree.death, floors(tree))[selected], 0)[labels]
    with np.errstate(all="ignore"):
        share = np.fmin(death / tree.exits, 1)  # fmin makes 0/0, for duplicates, into 1.
    share *= labels >= 0
    return share
