"""The condensed dendrogram, in which each branch is a funnel as wide as the rows it holds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from valleys.extraction.checks import check_ordering
from valleys.extraction.condensed import Condensed, condense_plot
from valleys.extraction.mutual import mutual_plot
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot import style
from valleys.plot.colours import NOISE, PALETTE, cluster_colours
from valleys.plot.profile import Scale, choose_scale, height_label, number_text
from valleys.plot.subject import Subject, check_subject
from valleys.runtime.arrays import Floats, Integers
from valleys.space.checks import check_count

STEPS = 300  # A funnel's width is measured at this many heights.
GAPS = 3  # The gaps between the leaves add up to this many times the width of all rows.
PURE = 0.9  # A branch is a cluster's if that has this share of its rows, noise aside; a leaf, half.


def dendrogram(
    result: Clusters | Ordering,
    *,
    ax: Axes | None = None,
    max_leaves: int = 24,
    log: bool | None = None,
) -> Axes:
    """Draw how the data splits as the distance falls, without its smallest branches.

    A branch is as wide as the number of rows that it holds at each height, and has a cluster's
    colour once it holds no other cluster.

    Parameters
    ----------
    result : Clusters or Ordering
    ax : Axes, optional
        By default, those of a new figure.
    max_leaves : int
        Small branches are left out until at most this many ends remain.
    log : bool, optional
        Whether heights are on a logarithmic axis. By default, as in the reachability plot.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
    >>> valleys.plot.dendrogram(ordering).get_ylabel()
    'Mutual reachability'
    """
    subject = check_subject(result)
    ordering, clusters, _ = subject
    tree, least = _prune(subject, check_count("max_leaves", max_leaves))
    scale = _choose_scale(tree, choose_scale(ordering, log=log).log)
    across = f"Branches of at least {number_text(least, 9)} rows, each as wide as its rows"
    ax = style.prepare(ax, (7.5, 3.6), across, f"Mutual r{height_label(ordering)[1:]}")
    style.set_heights(ax, scale)

    centres, width = _lay_out(tree)
    ax.set(xlim=(0, width), xticks=[])
    ax.spines["bottom"].set_visible(False)
    births, deaths = (ends.clip(scale.low, scale.high) for ends in (tree.birth, tree.death))
    ax.vlines(centres, deaths, births, color=style.MUTED, linewidth=0.6, zorder=0.9)
    parents = tree.parent[1:]
    ax.hlines(births[1:], centres[parents], centres[1:], color=style.MUTED, linewidth=0.6)

    heights = np.array([scale.height(step / STEPS) for step in range(STEPS + 1)])

    def outline(node: int, remaining: Floats) -> Floats:
        inner = heights[(deaths[node] < heights) & (heights < births[node])]
        y = np.concatenate([[deaths[node]], inner, [births[node]]])
        half = remaining[np.ceil(STEPS * scale.share(y)).astype(int)] / 2
        return np.column_stack(
            [centres[node] + np.append(-half, half[::-1]), np.append(y, y[::-1])]
        )

    def add_funnels(nodes: Integers, weights: Floats, colours: Integers) -> None:
        remaining = _remaining(tree, weights, scale)
        outlines = [outline(node, remaining[node]) for node in nodes]
        inks = [PALETTE[colour] for colour in colours]
        ax.add_collection(PolyCollection(outlines, color=inks, linewidth=0.6), autolim=False)

    weights = np.ones(len(ordering)) if ordering.weights is None else ordering.weights
    add_funnels(np.arange(len(tree)), weights, np.full(len(tree), NOISE))
    if clusters is not None and clusters.n_clusters:
        colours, owners = cluster_colours(clusters), _owners(tree, clusters)
        owned = np.flatnonzero(owners >= 0)
        add_funnels(owned, weights * (clusters.labels >= 0), colours[owners[owned]])
        for label in np.unique(owners[owners >= 0]):
            tip = np.where(owners == label, deaths, np.inf).argmin()
            place = (centres[tip], deaths[tip])
            ax.annotate(
                str(label), place, (0, -9), textcoords="offset points", ha="center", **style.TAG
            )
    return ax


def _prune(subject: Subject, max_leaves: int) -> tuple[Condensed, float]:
    """Condense until few enough leaves remain. Also return the size of the smallest branch."""
    ordering, clusters, _ = subject
    check_ordering(ordering)
    least = max(ordering.min_samples, 2)
    if clusters is not None and clusters.n_clusters:
        # Twigs much smaller than any cluster say nothing about the clusters.
        least = max(least, int(clusters.tree.size[clusters.tree.label >= 0].min() / 2))
    plot = mutual_plot(ordering)
    tree = condense_plot(ordering, plot, least)
    # Each child but the largest adds one leaf, for as long as it is large enough to stay.
    children = 1 + np.lexsort((-tree.size[1:], tree.parent[1:]))
    lesser = children[1:][np.diff(tree.parent[children]) == 0]
    if len(lesser) < max_leaves:
        return tree, least
    least = int(np.sort(tree.size[lesser])[-max_leaves]) + 1
    return condense_plot(ordering, plot, least), least


def _choose_scale(tree: Condensed, log: bool) -> Scale:
    """Span the heights at which something happens, and leave out most of the trunk."""
    events = tree.death if len(tree) > 1 else tree.exits
    events = events[np.isfinite(events) & (events > 0)]
    low, high = (events.min(), events.max()) if len(events) else (1, 1)
    if log:
        margin = max(high / low, 2) ** 0.12
        return Scale(low / margin, high * margin, True)
    margin = 0.12 * (high - low or high)
    return Scale(max(low - margin, 0), high + margin, False)


def _add_up(tree: Condensed, amounts: Floats) -> Floats:
    """Add to each node's row those of its descendants."""
    for node in range(len(tree) - 1, 0, -1):
        amounts[tree.parent[node]] += amounts[node]
    return amounts


def _remaining(tree: Condensed, weights: Floats, scale: Scale) -> Floats:
    """Return for each node and step of height the weight of the rows that it still holds."""
    steps = np.ceil(STEPS * scale.share(tree.exits)).astype(int)
    weights = weights * (tree.exits <= scale.high)
    exits = np.bincount(tree.nodes * (STEPS + 1) + steps, weights, len(tree) * (STEPS + 1))
    return _add_up(tree, exits.reshape(len(tree), -1).astype(float)).cumsum(axis=1)


def _owners(tree: Condensed, clusters: Clusters) -> Integers:
    """Return for each node the one cluster that it holds, or -1."""
    width = clusters.labels.max() + 2
    own = np.bincount(tree.nodes * width + clusters.labels + 1, minlength=len(tree) * width)
    counts = _add_up(tree, own.reshape(len(tree), width)[:, 1:].astype(float))
    needed = np.where(np.isin(np.arange(len(tree)), tree.parent), PURE, 0.5)
    owners = np.where(counts.max(axis=1) > needed * counts.sum(axis=1), counts.argmax(axis=1), -1)
    for node in range(len(tree) - 1, 0, -1):
        if counts[node].any() and owners[node] != owners[tree.parent[node]]:
            owners[tree.parent[node]] = -1
    return owners


def _lay_out(tree: Condensed) -> tuple[Floats, float]:
    """Give each node a slot that holds its children's. Return their centres and the whole width."""
    leaves = len(tree) + 1 - len(np.unique(tree.parent))
    slots, inner = tree.size + GAPS * tree.size[0] / leaves, np.zeros(len(tree))
    for node in range(len(tree) - 1, -1, -1):
        slots[node] = max(slots[node], inner[node])
        if node:
            inner[tree.parent[node]] += slots[node]
    lefts, free = np.zeros(len(tree)), (slots - inner) / 2
    for node, parent in enumerate(tree.parent[1:], 1):
        lefts[node] = lefts[parent] + free[parent]
        free[parent] += slots[node]
    centres = lefts + slots / 2
    for node in np.unique(tree.parent[1:])[::-1]:
        centres[node] = centres[tree.parent == node][[0, -1]].mean()
    return centres, float(slots[0])
