"""The points in their clusters' colours, and the spanning tree among them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.plot import style
from valleys.plot.colours import NOISE, PALETTE
from valleys.plot.plane import Box, Columns, Plane, plane_of
from valleys.plot.profile import NAMED_WIDTH
from valleys.plot.subject import Subject, check_subject
from valleys.runtime.arrays import Integers

MOST_SHAPES = 5000  # More dots or edges go into an SVG or PDF as an image.
MOST_SMOOTH = 200_000  # More dots are one pixel each, since blended ones make that image large.
FEW_CLUSTERS = 12  # Of more, only those are numbered that are large enough for it in the plot.
MOST_EDGES = 20_000
EDGE_INK = 600  # All edges together may be this many times as long as the picture is wide.


def points(
    result: Clusters | Ordering, *, ax: Axes | None = None, columns: Columns | None = None
) -> Axes:
    """Draw the points in the colours of the reachability plot.

    Places become a map, a scan is seen from above, and rows that were laid out are on the
    layout's map. Other rows of more than two columns are projected on their principal components.

    Parameters
    ----------
    result : Clusters or Ordering
    ax : Axes, optional
        By default, those of a new figure.
    columns : pair of int or str, optional
        Two columns to draw as they are, by number or name.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[52.5, 13.4], [52.6, 13.4], [48.1, 11.6]], 2, metric="earth")
    >>> valleys.plot.points(ordering).get_xlabel()
    'Longitude (°)'
    """
    subject = check_subject(result)
    return draw_points(ax, subject, plane_of(subject.ordering, columns))


def spanning_tree(
    result: Clusters | Ordering, *, ax: Axes | None = None, columns: Columns | None = None
) -> Axes:
    """Draw each point joined to its predecessor, from which it was reached.

    An edge within a cluster has its colour, and one that leads into a cluster from outside is
    dark. Of a large tree only the edges of the highest bars are drawn, and a note says how many.

    Parameters
    ----------
    result : Clusters or Ordering
    ax : Axes, optional
        By default, those of a new figure.
    columns : pair of int or str, optional
        Two columns to draw as they are, by number or name.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> ax = valleys.plot.spanning_tree(valleys.optics([[0, 0], [0, 1], [5, 1]], min_samples=2))
    >>> len(ax.collections[0].get_segments())
    2
    """
    subject = check_subject(result)
    return draw_tree(ax, subject, plane_of(subject.ordering, columns))


def prepare_plane(ax: Axes | None, plane: Plane, box: Box) -> Axes:
    """Frame the box, widened if it is a mere strip. A new figure takes its shape."""
    (left, right), (bottom, top) = box
    shape, width, height = plane.shape(box), right - left, top - bottom
    ax = style.prepare(ax, (6, 0.5 + 5.3 * shape), *plane.names)
    wider = taller = 0.0
    if plane.aspect:
        wider = max(plane.aspect * height / shape - width, 0) / 2
        taller = max(shape * width / plane.aspect - height, 0) / 2
    ax.set(xlim=(left - wider, right + wider), ylim=(bottom - taller, top + taller))
    ax.set_aspect(plane.aspect or "auto")
    ax.locator_params(
        nbins=7, steps=[1, 2, 3, 6, 10] if width > 180 and plane.period else [1, 2, 5, 10]
    )
    if max(abs(left), abs(right)) >= 1e5:  # Such long numbers would run into each other.
        ax.locator_params(axis="x", nbins=4)
    ax.ticklabel_format(useOffset=False, scilimits=(-5, 8))
    if plane.kind == "layout":  # Its axes measure nothing.
        ax.set(xticks=[], yticks=[])
    if any(plane.as_read(end) != end for end in ax.get_xlim()):
        ax.xaxis.set_major_formatter(
            lambda tick, _: Formatter.fix_minus(f"{plane.as_read(tick):.9g}")
        )
    return ax


def add_dots(ax: Axes, plane: Plane, colours: Integers, shrink: float = 1) -> None:
    """Add one line of markers for each colour, which draws ten times as fast as ``scatter``."""
    count = len(colours)
    size = max(shrink * min(30 / count**0.32, 6), 0.5)
    for colour in np.flatnonzero(np.bincount(colours)):
        rows = np.flatnonzero(colours == colour)
        dots = Line2D(plane.x[rows], plane.y[rows], linestyle="", color=PALETTE[colour])
        dots.set(markersize=size, markeredgewidth=0, rasterized=count > MOST_SHAPES)
        dots.set(marker="o" if count <= MOST_SMOOTH else ",")
        ax.add_line(dots)


def draw_points(ax: Axes | None, subject: Subject, plane: Plane) -> Axes:
    box = plane.frame()
    ax = prepare_plane(ax, plane, box)
    add_dots(ax, plane, subject.colours)
    if strays := plane.count_outside(box):
        style.add_note(ax, f"Far points outside the frame: {strays:,}")
    if subject.clusters is not None:
        _add_numbers(ax, subject.clusters, subject.colours, plane, box)
    return ax


def draw_tree(ax: Axes | None, subject: Subject, plane: Plane) -> Axes:
    ordering, clusters, colours = subject
    box = plane.frame()
    ax = prepare_plane(ax, plane, box)
    add_dots(ax, plane, colours, shrink=0.55)

    reached = np.flatnonzero(ordering.predecessor >= 0)
    rows = _affordable(ordering, reached, plane, box)
    if len(rows) < len(reached):
        style.add_note(ax, f"The highest {len(rows):,} of {len(reached):,} edges")
    sources, inks = ordering.predecessor[rows], colours[rows].astype(int)
    if clusters is not None:
        enters = (clusters.labels[rows] != clusters.labels[sources]) & (inks != NOISE)
        inks[enters] = len(PALETTE)
    ends = np.column_stack([rows, sources])
    x, y = plane.x[ends], plane.y[ends]
    if plane.period:  # An edge across the date line leaves the map, and does not cross it.
        x = np.unwrap(x, period=plane.period)
    edges = LineCollection(
        list(np.stack([x, y], axis=-1)),
        colors=to_rgba_array([*PALETTE, style.INK])[inks],
        linewidths=np.clip(4 / len(colours) ** 0.25, 0.25, 1),
        rasterized=len(colours) > MOST_SHAPES,
    )
    ax.add_collection(edges, autolim=False)
    return ax


def _affordable(ordering: Ordering, rows: Integers, plane: Plane, box: Box) -> Integers:
    """Return the rows whose edges can be drawn in good time, the highest last."""
    heights = ordering.reachability[rows]
    if len(rows) > MOST_EDGES:
        highest = np.argpartition(heights, -MOST_EDGES)[-MOST_EDGES:]
        rows, heights = rows[highest], heights[highest]
    rows = rows[np.argsort(-heights, kind="stable")]
    across, up = (
        (values[rows] - values[ordering.predecessor[rows]]) / (high - low)
        for values, (low, high) in zip((plane.x, plane.y), box, strict=True)
    )
    return rows[np.cumsum(np.hypot(across, up).clip(max=1)) <= EDGE_INK][::-1]


def _add_numbers(ax: Axes, clusters: Clusters, colours: Integers, plane: Plane, box: Box) -> None:
    """Write each label at the member nearest to its cluster's middle, which a ring is not on."""
    stride = len(plane.x) // 50_000 + 1
    labels, colours = clusters.labels[::stride], colours[::stride]
    places = np.column_stack(plane[:2])[::stride]
    room = np.ptp(box, axis=1) * [0.04, 0.035 / plane.shape(box)]
    found, sizes = np.unique(labels[labels >= 0], return_counts=True)
    count = len(found) if len(found) <= FEW_CLUSTERS else np.sum(sizes >= NAMED_WIDTH * len(labels))
    taken = np.empty((0, 2))
    largest = found[np.argsort(-sizes, kind="stable")[:count]].tolist()
    for label in dict.fromkeys(
        [*(each for each in found.tolist() if each in clusters.names), *largest]
    ):
        members = places[labels == label]
        place = members[abs((members - np.median(members, axis=0)) / room).sum(axis=1).argmin()]
        if not (abs(taken - place) < room).all(axis=1).any():
            taken = np.vstack([taken, place])
            badge = style.badge(PALETTE[colours[labels == label][0]])
            ax.annotate(
                style.caption(label, clusters.names),
                tuple(place),
                (4, 4),
                textcoords="offset points",
                **badge,
            )
