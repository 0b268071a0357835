"""The outline of the reachability plot, as figures, terminal and explorer all draw it."""

from typing import NamedTuple

import numpy as np

from valleys.extraction.tree import nearest_marked
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.ordering import FittedOrdering
from valleys.plot.colours import NOISE
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.space.units import METRES

# Where the highest peak is more than this many times the typical bar, the axis is logarithmic.
LINEAR_RATIO = 5
# The share of a level's step that the lengths within it take up.
LENGTH_SHARE = 0.5
NAMED_WIDTH = 0.02  # The share of the plot that a valley needs for its number, or for a bracket.
MOST_BRACKETS = 12
LID_GAP = 0.025  # The share of the axis between a bracket and those within it.


class Scale(NamedTuple):
    """The vertical axis. It holds every finite peak; the very lowest bars may fall below it."""

    low: float
    high: float
    log: bool

    def share(self, heights: Floats) -> Floats:
        """How far up the axis each height lies, from 0 to 1."""
        warp = np.log if self.log else np.asarray
        low, high = warp(self.low), warp(self.high)
        return (warp(np.clip(heights, self.low, self.high)) - low) / (high - low)

    def height(self, share: float) -> float:
        """The height at a share of the axis."""
        if self.log:
            return self.low ** (1 - share) * self.high**share
        return self.low + share * (self.high - self.low)


class Bars(NamedTuple):
    """A span of the plot, thinned so that each bar stands for one or more positions."""

    edges: Integers
    peaks: Floats  # The highest of all its positions.
    floors: Floats  # The highest of those that are in a cluster.
    samples: Integers  # One of the latter, or -1 where most positions are noise.
    colours: Integers  # The sample's.

    @property
    def infinite(self) -> Flags:
        return np.isinf(self.peaks)


def bar_heights(ordering: Ordering) -> Floats:
    """The height at each position. For subspaces, it sorts as (level, length) does."""
    if ordering.levels is None:
        return ordering.plot
    levels, lengths = ordering.levels[ordering.order], ordering.plot
    heights = np.full(len(ordering), np.inf)
    for level in np.unique(levels[levels >= 0]):
        here = (levels == level) & np.isfinite(lengths)
        heights[here] = level + LENGTH_SHARE * lengths[here] / (lengths[here].max(initial=0) or 1)
    return heights


def height_label(ordering: FittedOrdering) -> str:
    """The name of the vertical axis, with its unit."""
    if ordering.levels is not None:
        return "Subspace dimension"
    if ordering.layout is not None:
        return "Reachability in the layout"
    unit, _ = height_unit(ordering)
    return f"Reachability ({unit})" if unit else "Reachability"


def height_unit(ordering: FittedOrdering) -> tuple[str, float | None]:
    """The heights' unit and the metres in it, as far as the metric or a map's grid tells them."""
    selection, unit = ordering.selection, ordering.metric.unit
    if unit or ordering.layout or not selection or selection.scaling.name != "none":
        return unit, METRES.get(unit)
    metres = selection.metres
    return next(
        (name for name in METRES if np.isclose(METRES[name], metres or 0, 1e-5)), ""
    ), metres


def number_text(value: float, digits: int = 4) -> str:
    """Round a number, and write it with an exponent only if it is very large or small."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.12g}" if abs(rounded) < 1e9 else f"{rounded:.{digits}g}"


def choose_scale(ordering: Ordering, eps: float | None = None, log: bool | None = None) -> Scale:
    """Find an axis on which the valleys are visible, and which has room for the line at eps."""
    if ordering.levels is not None:
        return Scale(0.0, max(int(ordering.levels.max()), 0) + 1.0, False)
    heights = ordering.reachability
    heights = heights[np.isfinite(heights) & (heights > 0)]
    if not len(heights):
        heights = np.array([eps if eps and 1e-100 < eps < 1e100 else 1.0])
    # A line that is absurdly far from the bars, as eps=1e300 is, stays off the axis.
    marks = [eps] if eps and eps / 1e12 < heights.max() and heights.min() / 1e12 < eps else []
    floor, typical = np.quantile(heights, [0.01, 0.5])
    # Near-duplicates would add a dozen empty decades.
    floor = float(min([max(floor, typical / 1000), *marks]))
    top = float(max([heights.max(), *marks]))
    if top > LINEAR_RATIO * typical if log is None else log:
        margin = max(top / floor, 2) ** 0.08
        return Scale(floor / margin**2, top * margin, True)
    # In many columns all distances are alike, and bars that rose from zero would be too.
    low = max(0.0, floor - (top - floor) / 4) if top > 1.001 * floor else 0.0
    return Scale(low if low > top / 8 else 0.0, top + (top - low) / 10, False)


def thin(heights: Floats, colours: Integers, start: int, stop: int, count: int) -> Bars:
    """Reduce positions start to stop to at most ``count`` bars, and lose no peak."""
    heights, colours = heights[start:stop], colours[start:stop]
    count = min(count, len(heights))
    edges = np.arange(count + 1) * len(heights) // count
    firsts, clustered = edges[:-1], colours != NOISE
    last_clustered = np.maximum.reduceat(np.where(clustered, np.arange(len(heights)), 0), firsts)
    mostly_clustered = 2 * np.add.reduceat(clustered, firsts, dtype=int) >= np.diff(edges)
    return Bars(
        edges=start + edges,
        peaks=np.maximum.reduceat(heights, firsts),
        floors=np.maximum.reduceat(np.where(clustered, heights, 0), firsts),
        samples=np.where(mostly_clustered, start + last_clustered, -1),
        colours=np.where(mostly_clustered, colours[last_clustered], NOISE),
    )


def bar_labels(bars: Bars, clusters: Clusters) -> Integers:
    """Return the label whose colour each bar has."""
    return np.where(bars.samples >= 0, clusters.labels[clusters.ordering.order[bars.samples]], -1)


def brackets(clusters: Clusters, scale: Scale) -> list[tuple[int, int, float]]:
    """Return the start, stop and height of a lid for each wide node that shows how clusters nest.

    A lid lies at the height at which its node holds together, or just above the lids within it.
    """
    tree, count = clusters.tree, len(clusters.ordering)
    if clusters.ordering.levels is not None:
        return []  # Subspaces nest as a graph, and their rows interleave in the plot.
    widths = (tree.stop - tree.start) / count
    labelled_above = np.append(nearest_marked(tree.parent, tree.label >= 0), -1)[tree.parent] >= 0
    # An outermost cluster needs none, since its colour shows it. Its parts must be large.
    telling = np.where(
        labelled_above, widths >= 4 * NAMED_WIDTH, (widths >= NAMED_WIDTH) & (tree.label < 0)
    )
    nodes = np.flatnonzero(telling)
    widest: list[int] = []
    for node in nodes[np.argsort(-widths[nodes], kind="stable")[: 25 * MOST_BRACKETS]]:
        # Where a cluster sheds one twig after another, only some of the steps are worth a lid.
        shifts = abs(tree.start[widest] - tree.start[node]) + abs(
            tree.stop[widest] - tree.stop[node]
        )
        if len(widest) < MOST_BRACKETS and not (shifts < 2 * NAMED_WIDTH * count).any():
            widest.append(node)
    lids: list[tuple[int, int, float]] = []
    for node in reversed(widest):
        start, stop = int(tree.start[node]), int(tree.stop[node])
        within = [share + LID_GAP for left, right, share in lids if start <= left and right <= stop]
        lids.append((start, stop, max(float(scale.share(tree.height[node])), LID_GAP, *within)))
    return [(start, stop, scale.height(min(share, 0.99))) for start, stop, share in lids]
