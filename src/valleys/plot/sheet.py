"""The overview: three figures on one sheet, and for a table its clusters' profiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot import style
from valleys.plot.bars import draw_bars
from valleys.plot.heat import MOST_COLUMNS, HeatMap, draw_heat_map, make_heat_map
from valleys.plot.plane import Columns, plane_of
from valleys.plot.scatter import draw_points, draw_tree
from valleys.plot.subject import check_subject
from valleys.tables import names

WIDTH = 9
POINTS_WIDTH, BARS_HEIGHT, MARGIN = 3.8, 1.9, 0.75  # In inches, like the width.


def overview(
    result: Clusters | Ordering,
    frame: Any = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    columns: Columns | None = None,
) -> tuple[Axes, Axes, Axes]:
    """Draw the points and the spanning tree above the reachability plot.

    The clusters of a table's measurements also get their ``profiles`` below, unless ``ax`` is
    three axes.

    Parameters
    ----------
    result : Clusters or Ordering
    frame : data frame or dict of columns, optional
        The rows that were clustered, so that the profiles can show their other columns too.
    ax : Axes or three Axes, optional
        One subplot, whose place the three take, or one for each. By default, a new figure.
    columns : pair of int or str, optional
        Two columns to draw as they are, by number or name.

    Returns
    -------
    tuple of Axes
        Those of the points, the spanning tree and the reachability plot.

    Examples
    --------
    >>> import valleys
    >>> clusters = valleys.cluster([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    >>> [ax.get_title("left") for ax in valleys.plot.overview(clusters)]
    ['Points', 'Spanning tree', 'Reachability plot']
    """
    subject = check_subject(result)
    plane = plane_of(subject.ordering, columns)
    heights = [POINTS_WIDTH * plane.shape(plane.frame()), BARS_HEIGHT]
    has_room = ax is None or isinstance(ax, Axes)
    if heat_map := has_room and _heat_map(subject.clusters, frame):
        heights.append(heat_map.height)
    size = WIDTH, sum(heights) + MARGIN * len(heights)
    ax = style.new_figure(size).add_subplot() if ax is None else ax
    left, right, below, *more = _divide(ax, heights) if isinstance(ax, Axes) else ax
    if heat_map:
        draw_heat_map(more[0], heat_map)
    draw_points(left, subject, plane)
    draw_tree(right, subject, plane)
    draw_bars(below, subject)
    plot = "Reachability plot" if subject.ordering.levels is None else "Level plot"
    titles = "Points", "Spanning tree", plot, "Profiles"
    for part, title in zip([left, right, below, *more], titles, strict=False):
        part.set_anchor("W")
        part.set_title(title, loc="left", fontsize=10, fontweight="bold", color=style.INK)
    return left, right, below


def has_profiles(clusters: Clusters) -> bool:
    """Whether the points are a table's measurements, unlike places, axes, vectors and arrays."""
    chosen = clusters.selection
    if chosen is None or not chosen.axes or chosen.crs or chosen.metric in ("earth", "sky"):
        return False
    spaces = names.frames(chosen.columns)
    is_vector = len(spaces) > MOST_COLUMNS and names.are_numbered(chosen.columns)
    is_local = isinstance(clusters.ordering.given.points, np.ndarray)
    return is_local and not is_vector and not len(spaces) > len(set(spaces)) == 1


def _heat_map(clusters: Clusters | None, frame: Any) -> HeatMap | None:
    if clusters is None or (frame is None and not has_profiles(clusters)):
        return None
    heat_map = make_heat_map(clusters, frame)
    return heat_map if heat_map.profiles else None


def _divide(ax: Axes, heights: list[float]) -> list[Axes]:
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        raise ValueError("Only a subplot can be divided. Give three axes instead.")
    ax.remove()
    grid = place.subgridspec(len(heights), 2, height_ratios=heights)
    wide = (grid[row, :] for row in range(1, len(heights)))
    return [figure.add_subplot(part) for part in (grid[0, 0], grid[0, 1], *wide)]
