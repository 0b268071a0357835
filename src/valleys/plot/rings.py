"""The points, with rings around those that score highest as outliers."""

from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.outliers import Outliers
from valleys.plot import style
from valleys.plot.colours import NOISE
from valleys.plot.plane import Columns, Plane, flatten, plane_of
from valleys.plot.profile import number_text
from valleys.plot.scatter import MOST_SHAPES, add_dots, prepare_plane
from valleys.plot.subject import check_subject
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.scores.gaps import fill_gaps
from valleys.scores.ranking import highest_rows
from valleys.space.checks import check_count
from valleys.space.space import check_space

NAMED = 5
RING_SIZES = (5, 18)  # The diameters for the lowest and the highest score, in points.


def outliers(
    data: Any,
    scores: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    columns: Columns | None = None,
    top: int | None = None,
    names: ArrayLike | None = None,
) -> Axes:
    """Ring the points with the highest scores, and name up to five of the highest.

    Parameters
    ----------
    data : Outliers, Clusters, Ordering or array-like of shape (rows, columns)
        Clusters give the points their colours. Of over 2,048 rows, ``Outliers`` draws a sample.
    scores : array-like of shape (rows,), optional
        Higher for outliers. A ring grows with its score. ``Outliers`` has its own, and needs none.
    ax : Axes, optional
        By default, those of a new figure.
    columns : pair of int or str, optional
        Two columns to draw as they are, by number or name.
    top : int, optional
        The number of rings. By default a twentieth of the rows, and at most 30.
    names : array-like of shape (rows,), optional
        What to call each row. By default its number, from 0.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import valleys
    >>> points = [[0, 0], [0, 1], [1, 0], [1, 1], [9, 9]]
    >>> ax = valleys.plot.outliers(points, [1, 1, 1, 1, 12.5])
    >>> ax.texts[0].get_text()
    '4'
    """
    if isinstance(data, Outliers) == (scores is not None):
        raise ValueError("Give the result of outliers.find alone, or else points and their scores.")
    if isinstance(data, Outliers):
        return _draw_found(data, ax, columns, top, names)
    if isinstance(data, Clusters | Ordering) or hasattr(data, "clusters_"):
        ordering, clusters, colours = subject = check_subject(data)
        plane, kept = plane_of(ordering, columns), subject.kept
    else:
        space = check_space(data)
        plane, clusters = flatten(space.points, space.metric, space.columns, columns), None
        kept = np.ones(len(plane.x), bool)
    count = len(plane.x)
    scores = _of_points("scores", np.asarray(scores, float), kept)
    called = np.flatnonzero(kept) if names is None else _of_points("names", np.asarray(names), kept)
    inks = np.full(count, NOISE) if clusters is None else colours
    return _draw(ax, plane, inks, scores, called, _count_rings(top, count))


def _count_rings(top: int | None, rows: int) -> int:
    return min(rows // 20 + 1, 30) if top is None else check_count("top", top)


def _draw_found(
    odd: Outliers, ax: Axes | None, columns: Columns | None, top: int | None, names: Any
) -> Axes:
    """Draw the top rows among those of the sample, which are all that the result keeps."""
    selection, sample = odd.selection, odd.model.sample.space
    if sample.is_precomputed:
        raise ValueError("A picture of the points needs coordinates, which a matrix does not have.")
    rows = odd.top_rows[: _count_rings(top, len(odd.scores))]
    parts = [odd.top_space.points[: len(rows)], sample.points]
    points = (import_module("scipy.sparse") if sample.is_sparse else np).vstack(parts)
    if selection.keeps_gaps:
        points = fill_gaps(points)
    if columns is not None or selection.width <= 2:  # Such columns are drawn as they are.
        points = selection.scaling.undo(points)
    plane = flatten(points, sample.metric, selection.axes, columns)
    if selection.scaling.name != "none" and plane.kind != "components":
        plane = plane._replace(aspect=None)
    scores = np.append(odd.scores[rows], np.full(len(sample), np.nan))
    everywhere = np.ones(len(odd.scores), bool)
    called = rows if names is None else _of_points("names", np.asarray(names), everywhere)[rows]
    return _draw(ax, plane, np.full(len(scores), NOISE), scores, called, len(rows))


def _draw(
    ax: Axes | None, plane: Plane, colours: Integers, scores: Floats, called: NDArray[Any], top: int
) -> Axes:
    ax = prepare_plane(ax, plane, plane.bounds())
    add_dots(ax, plane, colours)
    rows = highest_rows(scores, top)
    finite = scores[rows][np.isfinite(scores[rows])]
    ends = (finite.min(), finite.max()) if len(finite) else (0, 1)
    areas = np.interp(scores[rows], ends, np.square(RING_SIZES))
    rings = ax.scatter(plane.x[rows], plane.y[rows], areas, "none", edgecolors=style.INK, zorder=7)
    rings.set(linewidth=0.8, clip_on=False, rasterized=len(rows) > MOST_SHAPES)
    ax.scatter(plane.x[rows], plane.y[rows], 4, style.INK, linewidths=0, zorder=7)

    _add_names(ax, plane, rows[:NAMED], called, areas)
    lowest, highest = (number_text(end, 3) for end in ends)
    style.add_note(ax, f"Rings: the top {len(rows):,} scores, from {lowest} to {highest}")
    return ax


def _of_points(argument: str, values: NDArray[Any], kept: Flags) -> NDArray[Any]:
    """Take a value for each row of the input, or for each of those that are points."""
    if values.shape == kept.shape:
        return values[kept]
    if values.shape != (np.count_nonzero(kept),):
        raise ValueError(
            f"{argument} needs one entry for each of {len(kept):,} rows, not {values.shape}."
        )
    return values


def _add_names(ax: Axes, plane: Plane, rows: Integers, names: NDArray[Any], areas: Floats) -> None:
    """Write each row's name beside its ring, unless a higher one's is there."""
    (left, right), (bottom, top) = plane.bounds()
    taken: list[tuple[float, float]] = []
    for row, area in zip(rows, areas, strict=False):
        x, y = (plane.x[row] - left) / (right - left), (plane.y[row] - bottom) / (top - bottom)
        if any(abs(x - across) < 0.2 and abs(y - up) < 0.05 for across, up in taken):
            continue
        taken.append((x, y))
        inward = 1 if x < 0.5 else -1
        ax.annotate(
            str(names[row]),
            (plane.x[row], plane.y[row]),
            (inward * (np.sqrt(area) / 2 + 3), 0),
            textcoords="offset points",
            ha="left" if inward > 0 else "right",
            va="center",
            **style.TAG,
        )
