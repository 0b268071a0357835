"""The overview: three figures on one sheet."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot import style
from valleys.plot.bars import draw_bars
from valleys.plot.plane import Columns, plane_of
from valleys.plot.scatter import draw_points, draw_tree
from valleys.plot.subject import check_subject

WIDTH = 9
POINTS_WIDTH, BARS_HEIGHT, MARGINS = 3.8, 1.9, 1.5  # In inches, like the width.


def overview(
    result: Clusters | Ordering,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    columns: Columns | None = None,
) -> tuple[Axes, Axes, Axes]:
    """Draw the points and the spanning tree above the reachability plot.

    Parameters
    ----------
    result : Clusters or Ordering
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
    ax = style.new_figure((WIDTH, sum(heights) + MARGINS)).add_subplot() if ax is None else ax
    left, right, below = _divide(ax, heights) if isinstance(ax, Axes) else ax
    draw_points(left, subject, plane)
    draw_tree(right, subject, plane)
    draw_bars(below, subject)
    plot = "Reachability plot" if subject.ordering.levels is None else "Level plot"
    for part, title in [(left, "Points"), (right, "Spanning tree"), (below, plot)]:
        part.set_anchor("W")
        part.set_title(title, loc="left", fontsize=10, fontweight="bold", color=style.INK)
    return left, right, below


def _divide(ax: Axes, heights: list[float]) -> list[Axes]:
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        raise ValueError("Only a subplot can be divided. Give three axes instead.")
    ax.remove()
    grid = place.subgridspec(2, 2, height_ratios=heights)
    return [figure.add_subplot(part) for part in (grid[0, 0], grid[0, 1], grid[1, :])]
