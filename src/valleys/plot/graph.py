"""The hierarchy of subspace clusters, as a graph with one layer for each dimension."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from valleys.pipeline.subspace import SubspaceClusters
from valleys.plot import style
from valleys.plot.colours import NOISE, PALETTE, cluster_colours

MOST_IN_LAYER = 6
ROOT = -1
ARROW = {"arrowstyle": "-|>", "color": style.MUTED, "linewidth": 0.7, "mutation_scale": 8}


def hierarchy(result: SubspaceClusters, *, ax: Axes | None = None) -> Axes:
    """Draw which subspace clusters lie in which, with an arrow from each to its parents.

    For DiSH this is no tree: a line where two planes meet has both as parents. Each box gives a
    cluster's size and equations. Only the six largest of each dimension are drawn.

    Parameters
    ----------
    result : Clusters
        From ``dish``, ``hisc`` or ``hico``.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> print(valleys.plot.hierarchy(valleys.hisc(X)).texts[1].get_text())
    Cluster 0: 40 rows
    x1 = 5
    """
    result = getattr(result, "clusters_", result)
    if not isinstance(result, SubspaceClusters):
        raise ValueError(
            "plot.hierarchy takes the clusters of hisc, hico or dish. For others, use "
            "plot.dendrogram."
        )
    dimensions, places = _lay_out(result)
    ax = style.prepare(ax, (7.5, 1.1 * len(dimensions) + 0.3), "", "Subspace dimension")
    ax.set(xlim=(0, 1), ylim=(-0.5, len(dimensions) - 0.5), xticks=[])
    ax.set_yticks(range(len(dimensions)), map(str, dimensions))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.tick_params(length=0)

    colours, boxes = cluster_colours(result), {}
    for label, (x, y) in places.items():
        ink = PALETTE[NOISE if label == ROOT else colours[label]]
        frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": ink, "lw": 1.6}
        text = _caption(result, label)
        look = {**style.NOTE, "color": style.INK, "fontsize": 7, "linespacing": 1.4}
        boxes[label] = ax.text(x, y, text, ha="center", va="center", bbox=frame, **look)
    for child, parent in result.edges.tolist():
        if child in places and parent in places:
            # An arrow that skips a layer bends round the boxes in it.
            bend = 0.25 * (places[parent][1] - places[child][1] > 1)
            ends = {
                "patchA": boxes[child].get_bbox_patch(),
                "patchB": boxes[parent].get_bbox_patch(),
            }
            arrow = {**ARROW, **ends, "connectionstyle": f"arc3,rad={bend}"}
            ax.annotate("", places[parent], places[child], arrowprops=arrow, zorder=2)
    if len(places) <= result.n_clusters:
        style.add_note(ax, f"The largest {len(places) - 1} of {result.n_clusters:,} clusters")
    return ax


def _lay_out(clusters: SubspaceClusters) -> tuple[list[int], dict[int, tuple[float, int]]]:
    """Return each layer's dimension, and each drawn label's place, near those of its parents."""
    dimensions = np.unique(clusters.dimensions).tolist()
    sizes = np.bincount(clusters.labels + 1)[1:]
    places = {ROOT: (0.5, len(dimensions))}

    def under_parents(label: int) -> float:
        parents = clusters.edges[clusters.edges[:, 0] == label, 1]
        return float(np.mean([places[at][0] for at in parents if at in places] or 0.5))

    for layer in reversed(range(len(dimensions))):
        labels = np.flatnonzero(clusters.dimensions == dimensions[layer])
        largest = labels[np.argsort(-sizes[labels], kind="stable")[:MOST_IN_LAYER]]
        for rank, label in enumerate(sorted(np.sort(largest).tolist(), key=under_parents)):
            places[label] = ((rank + 0.5) / len(largest), layer)
    return [*dimensions, clusters.centres.shape[1]], places


def _caption(clusters: SubspaceClusters, label: int) -> str:
    if label == ROOT:
        return f"Noise: {clusters.n_noise:,} rows"
    subspace = clusters.subspaces[label]
    beside = min(clusters.dimensions.tolist().count(subspace.dimension), MOST_IN_LAYER)
    lines = [textwrap.shorten(line, 110 // beside, placeholder="…") for line in subspace.equations]
    if len(lines) > 3:
        lines[2:] = [f"and {len(lines) - 2} more"]
    return "\n".join([f"Cluster {label}: {subspace.size:,} rows", *lines])
