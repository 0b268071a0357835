"""The hdbscan package's three trees, each as an array, a frame, a graph and a figure."""

from typing import Any

import numpy as np

from valleys.compat.hdbscan.hierarchy import Hierarchy, as_lambdas
from valleys.extraction.linkage import from_linkage
from valleys.extraction.mutual import cut_mutual
from valleys.runtime.arrays import Floats, Integers, Records
from valleys.tables.selection import spread


class CondensedTree:
    """The clusters at all heights. Numbers below the count of rows are rows, the rest nodes."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._raw_tree = hierarchy, hierarchy.condensed_array()

    def _select_clusters(self) -> Integers:
        """The node of each label. The package's own manual calls this, private though it looks."""
        return self._hierarchy.selected + len(self._hierarchy.is_finite)

    def to_numpy(self) -> Records:
        """Return the edges: ``parent``, ``child``, ``lambda_val`` and ``child_size``."""
        return self._raw_tree.copy()

    def to_pandas(self) -> Any:
        """Return the edges as a data frame."""
        import pandas as pd

        return pd.DataFrame(self._raw_tree)

    def to_networkx(self) -> Any:
        """Return a directed graph, with lambdas as the weights and a ``size`` for each node."""
        edges, count = self._raw_tree, len(self._hierarchy.is_finite)
        sizes = dict(edges[["child", "child_size"]].tolist()) | {count: count}
        return _graph("DiGraph", edges["parent"], edges["child"], edges["lambda_val"], size=sizes)

    def get_plot_data(
        self, leaf_separation: float = 1, log_size: bool = False, max_rectangle_per_icicle: int = 20
    ) -> dict[str, Any]:
        """Return the bars and lines of ``plot``, and each node's left, right, bottom and top."""
        tree, first = self._hierarchy.tree, len(self._hierarchy.is_finite)
        exits = as_lambdas(tree.exits)
        # Copies never part, so their bars end a little past all others.
        end = 1.1 * exits[exits < np.inf].max(initial=0) or 1
        exits, deaths = exits.clip(max=end), as_lambdas(tree.death).clip(max=end)
        births = as_lambdas(tree.birth)
        widths = np.log1p(tree.size) if log_size else tree.size
        centres = _centres(tree.parent, widths.max() * leaf_separation)
        by_node = np.lexsort([exits, tree.nodes])
        leaving = np.split(exits[by_node], np.cumsum(np.bincount(tree.nodes, minlength=len(tree))))
        steps = np.linspace(births, deaths, max_rectangle_per_icicle + 1, axis=1)
        gone = [
            left.searchsorted(at[:-1], "right") for left, at in zip(leaving, steps, strict=False)
        ]
        sizes = tree.size[:, None] - np.array(gone)
        bounds = np.column_stack([centres - widths / 2, centres + widths / 2, births, deaths])
        return {
            "bar_centers": centres.repeat(max_rectangle_per_icicle).tolist(),
            "bar_tops": np.diff(steps).ravel().tolist(),
            "bar_bottoms": steps[:, :-1].ravel().tolist(),
            "bar_widths": (np.log1p(sizes) if log_size else sizes).ravel().tolist(),
            "line_xs": np.column_stack([centres[tree.parent], centres])[1:].tolist(),
            "line_ys": np.column_stack([births, births])[1:].tolist(),
            "cluster_bounds": dict(enumerate(bounds.tolist(), first)),
        }

    def plot(
        self,
        leaf_separation: float = 1,
        cmap: Any = "viridis",
        select_clusters: bool = False,
        label_clusters: bool = False,
        selection_palette: Any = None,
        axis: Any = None,
        colorbar: bool = True,
        log_size: bool = False,
        max_rectangles_per_icicle: int = 20,
    ) -> Any:
        """Draw each node as an icicle that narrows as it sheds rows, and return the axes."""
        from matplotlib.collections import LineCollection, PolyCollection

        data = self.get_plot_data(leaf_separation, log_size, max_rectangles_per_icicle)
        axis, widths = _prepare(axis, "λ value"), np.array(data["bar_widths"])
        across = np.array(data["bar_centers"])[:, None] + np.outer(widths / 2, [-1, 1, 1, -1])
        down = np.array(data["bar_bottoms"])[:, None] + np.outer(data["bar_tops"], [0, 0, 1, 1])
        bars = PolyCollection([*np.dstack([across, down])], linewidths=0.5, edgecolors="face")
        _add(axis, bars, widths, cmap, _size_title(log_size) if colorbar else None)
        lines = np.dstack([data["line_xs"], data["line_ys"]]).reshape(-1, 2, 2)
        axis.add_collection(LineCollection([*lines], colors="black", linewidths=1))
        if select_clusters:
            bounds = [data["cluster_bounds"][node] for node in self._select_clusters()]
            _ring(axis, bounds, selection_palette, label_clusters)
        axis.autoscale_view()
        axis.yaxis.set_inverted(True)
        return axis


class SingleLinkageTree:
    """The dendrogram of mutual reachability."""

    def __init__(self, linkage: Floats) -> None:
        self._linkage = linkage

    def to_numpy(self) -> Floats:
        """Return SciPy's linkage matrix."""
        return self._linkage.copy()

    def to_pandas(self) -> Any:
        """Return each merge's ``parent``, its two children, its ``distance`` and its ``size``."""
        import pandas as pd

        frame = pd.DataFrame(
            self._linkage, columns=["left_child", "right_child", "distance", "size"]
        )
        frame.insert(0, "parent", len(frame) + 1 + np.arange(len(frame)))
        return frame

    def to_networkx(self) -> Any:
        """Return a directed graph, with heights as the weights and a ``size`` for each merge."""
        merges = self._linkage
        parents = len(merges) + 1 + np.arange(len(merges))
        sizes = dict(zip(parents.tolist(), merges[:, 3].tolist(), strict=True))
        parts, heights = merges[:, :2].ravel(), merges[:, 2].repeat(2)
        return _graph("DiGraph", parents.repeat(2), parts, heights, size=sizes)

    def get_clusters(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """Label the groups of rows that join below a height, and call the small ones noise."""
        return cut_mutual(from_linkage(self._linkage), cut_distance, min_cluster_size)

    def plot(
        self,
        axis: Any = None,
        truncate_mode: str | None = None,
        p: int = 0,
        vary_line_width: bool = True,
        cmap: Any = "viridis",
        colorbar: bool = True,
    ) -> Any:
        """Draw the dendrogram, or its last ``p`` merges or first ``p`` levels. Returns the axes."""
        from matplotlib.collections import LineCollection

        merges, count = self._linkage, len(self._linkage) + 1
        parts = merges[:, :2].astype(np.intp)
        sizes, heights = np.append(np.ones(count), merges[:, 3]), merges[:, 2]
        heights = heights.clip(max=1.1 * heights[heights < np.inf].max(initial=0))
        shown = _shown_merges(parts, truncate_mode, p)
        centres, bottoms = _places(parts, shown), np.zeros(len(sizes))
        bottoms[count + shown] = heights[shown]
        branches, tops = parts[shown].ravel(), heights[shown].repeat(2)
        across = [centres[branches], centres[branches], centres[count + shown].repeat(2)]
        paths = np.dstack([np.transpose(across), np.transpose([bottoms[branches], tops, tops])])
        thickness = np.log2(1 + sizes[branches])
        lines = LineCollection([*paths], linewidths=thickness / 2 if vary_line_width else 1)
        axis = _prepare(axis, "distance")
        _add(axis, lines, thickness, cmap, _size_title(True) if colorbar else None)
        axis.autoscale_view()
        return axis


class MinimumSpanningTree:
    """The minimum spanning tree of mutual reachability."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._mst, self._ordering = hierarchy.spanning_array(), hierarchy.tree.ordering
        self._is_finite = hierarchy.is_finite

    def to_numpy(self) -> Floats:
        """Return each edge's two rows and its length, shortest first."""
        return self._mst.copy()

    def to_pandas(self) -> Any:
        """Return the edges: ``from``, ``to`` and ``distance``."""
        import pandas as pd

        frame = pd.DataFrame(self._mst, columns=["from", "to", "distance"])
        return frame.astype({"from": int, "to": int})

    def to_networkx(self) -> Any:
        """Return a graph, with lengths as the weights and each row's values as its ``data``."""
        points, rows = self._ordering.points, np.flatnonzero(self._is_finite).tolist()
        values = {} if points is None else dict(zip(rows, map(tuple, points), strict=True))
        return _graph("Graph", *self._mst.T, data=values)

    def plot(
        self,
        axis: Any = None,
        node_size: float = 40,
        node_color: Any = "k",
        node_alpha: float = 0.8,
        edge_alpha: float = 0.5,
        edge_cmap: Any = "viridis_r",
        edge_linewidth: float = 2,
        vary_line_width: bool = True,
        colorbar: bool = True,
    ) -> Any:
        """Draw the tree over the points, laid out as by ``valleys.plot``. Returns the axes."""
        from matplotlib.collections import LineCollection

        from valleys.pipeline.ordering import fitted
        from valleys.plot.scatter import plane_of

        plane = plane_of(fitted(self._ordering), None)
        axis = _prepare(axis, "")
        lengths = self._mst[:, 2]
        places = np.column_stack([plane.x, plane.y])
        ends = spread(places, self._is_finite, np.nan)[self._mst[:, :2].astype(np.intp)]
        # The edges are in order of length, and the shortest is the thickest.
        thickness = edge_linewidth * (np.linspace(2, 0.5, len(ends)) if vary_line_width else 1)
        lines = LineCollection(ends, linewidths=thickness, alpha=edge_alpha)
        _add(axis, lines, lengths, edge_cmap, "Mutual reachability distance" if colorbar else None)
        axis.scatter(*places.T, c=node_color, alpha=node_alpha, s=node_size)
        axis.set_yticks([])
        return axis


def _graph(kind: str, sources: Any, targets: Any, weights: Floats, **attributes: Any) -> Any:
    import networkx

    graph, ends = getattr(networkx, kind)(), np.array([sources, targets], np.intp).tolist()
    graph.add_weighted_edges_from(zip(*ends, weights.tolist(), strict=True))
    for name, values in attributes.items():
        networkx.set_node_attributes(graph, values, name)
    return graph


def _centres(parent: Integers, gap: float) -> Floats:
    """Space the leaves of a tree in depth-first order evenly, with each node amid its children."""
    is_leaf = np.bincount(parent[1:], minlength=len(parent)) == 0
    left = np.where(is_leaf, gap * np.cumsum(is_leaf), np.inf)
    right = np.where(is_leaf, left, -np.inf)
    for node in range(len(parent) - 1, 0, -1):
        centre = (left[node] + right[node]) / 2
        left[parent[node]] = min(left[parent[node]], centre)
        right[parent[node]] = max(right[parent[node]], centre)
    return (left + right) / 2


def _shown_merges(parts: Integers, mode: str | None, count: int) -> Integers:
    merges = np.arange(len(parts))
    if mode in (None, "none") or count <= 0:
        return merges
    if mode == "lastp":
        return merges[-max(1, count - 1) :]
    if mode not in ("level", "mtica"):
        raise ValueError(f"truncate_mode must be None, 'lastp' or 'level', not {mode!r}.")
    levels: list[Integers] = [merges[-1:]]
    while len(levels) <= count and len(levels[-1]):
        below = parts[levels[-1]].ravel() - len(parts) - 1
        levels.append(below[below >= 0])
    return np.sort(np.concatenate(levels))


def _places(parts: Integers, shown: Integers) -> Floats:
    """Where each row and merge lies across. SciPy would recurse, and these trees are too deep."""
    count = len(parts) + 1
    widths, starts = np.ones(2 * count - 1), np.zeros(2 * count - 1)
    for merge in shown:
        widths[count + merge] = widths[parts[merge]].sum()
    for merge in shown[::-1]:
        starts[parts[merge]] = starts[count + merge] + np.array([0, widths[parts[merge, 0]]])
    for merge in shown:
        starts[count + merge] = starts[parts[merge]].mean()
    return starts


def _prepare(axis: Any, label: str) -> Any:
    from matplotlib import pyplot

    axis = pyplot.gca() if axis is None else axis
    axis.set(xticks=[], ylabel=label)
    axis.spines[["top", "right", "bottom"]].set_visible(False)
    return axis


def _add(axis: Any, shapes: Any, values: Floats, cmap: Any, title: str | None) -> None:
    """Add a collection, coloured by its values unless ``cmap`` is "none"."""
    axis.add_collection(shapes)
    if cmap == "none":
        shapes.set(edgecolor="black", facecolor="black" if len(shapes.get_facecolor()) else "none")
        return
    shapes.set(array=values, cmap=cmap)
    if title:
        axis.figure.colorbar(shapes, ax=axis, label=title)


def _size_title(is_log: bool) -> str:
    return "log(Number of points)" if is_log else "Number of points"


def _ring(axis: Any, bounds: list[list[float]], palette: Any, with_labels: bool) -> None:
    from matplotlib.patches import Ellipse

    has_colours = palette is not None and len(palette) >= len(bounds)
    for label, (left, right, bottom, top) in enumerate(bounds):
        centre = ((left + right) / 2, (bottom + top) / 2)
        colour = palette[label] if has_colours else "r"
        ring = Ellipse(
            centre, 2 * (right - left), 1.2 * (top - bottom), fill=False, color=colour, lw=2
        )
        axis.add_patch(ring)
        if with_labels:
            axis.annotate(str(label), (centre[0] + right - left, centre[1]), color=colour)
