"""Valleys between the knees of the plot (Brecheisen, Kriegel, Kroeger and Pfeifle 2004)."""

import numpy as np

from valleys.extraction.checks import check_number, check_ordering, check_size
from valleys.extraction.clustering import Clustering
from valleys.extraction.sizes import is_large, scales_for
from valleys.extraction.spans import connected, from_spans
from valleys.extraction.threshold import LARGEST
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel


def gradient(
    ordering: Ordering,
    angle: float = 150,
    *,
    width: float | None = None,
    min_cluster_size: float | None = None,
) -> Clustering:
    """Start and end clusters at the knees of the plot, the points where it bends sharply.

    Parameters
    ----------
    ordering : Ordering
    angle : float, default=150
        A bend is a knee if its angle is below this, in degrees; 180 is a straight line.
    width : float, optional
        The width of one bar, in the unit of distance. A smaller one gives more knees. By default
        a quarter of the median finite bar.
    min_cluster_size : float, optional
        At least 2. By default the ordering's ``min_samples``.

    Returns
    -------
    Clusters
        The tree holds all valleys, often many that nearly coincide, and some may cross. The
        innermost ones give the labels; of two that cross, the left one does.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
    >>> valleys.extract.gradient(ordering).labels
    array([0, 0, 0, 1, 1, 1])
    """
    check_ordering(ordering)
    angle = check_number("angle", angle, 0, 180, "()")
    min_cluster_size = check_size(min_cluster_size, ordering.min_samples)
    bars = ordering.plot
    if width is None:
        width = _usual_height(bars) / 4
    width = check_number("width", width, 0, np.inf, "()")

    bars = np.minimum(bars, LARGEST)
    slopes = np.arctan2(np.diff(bars), width)
    turns = np.diff(slopes, prepend=slopes[:1])
    knees = np.flatnonzero(np.abs(turns) > np.radians(180 - angle))
    # Each knee records at most two spans, and one more when it leaves the stack.
    stack, spans = np.zeros(len(knees) + 1, np.intp), np.empty((3 * len(knees) + 1, 2), np.intp)
    found, open_start, open_stop = _pair_knees(bars, turns, knees, stack, spans)
    spans = spans[:found]
    scales = scales_for(ordering.weights, ordering.order, min_cluster_size)
    parameters = {"angle": angle, "width": width, "min_cluster_size": min_cluster_size}
    kept = connected(ordering, spans[is_large(scales, *spans.T)])
    # The paper ends a valley only at a shoulder, which the plot's last rise may never reach.
    if open_start >= 0 and (kept[:, 0] < open_start).all():
        last = np.array([[open_start, open_stop]])
        kept = np.vstack([kept, connected(ordering, last[is_large(scales, *last.T)])])
    return from_spans(ordering, kept, "gradient", parameters)


def _usual_height(bars: Floats) -> float:
    """Return the median finite bar. If most rows are duplicates, that is 0: leave those out."""
    finite = bars[bars < np.inf]
    if not finite.any():
        return 1.0
    return float(np.median(finite) or np.median(finite[finite > 0]))


@kernel
def _pair_knees(
    bars: Floats, turns: Floats, knees: Integers, starts: Integers, spans: Integers
) -> tuple[int, int, int]:
    """Pair the stacked shoulders that start valleys with the feet that end them.

    Returns the count of spans, and the one that still waits for a shoulder, which may start at -1.
    """
    found, depth = 0, 1
    stop = 0  # Just after the last foot of a rise.
    pending = -1  # The start of the valley which that foot ends, until a shoulder confirms it.
    for knee in knees:
        if turns[knee] > 0:
            if bars[knee + 1] > bars[knee]:
                stop = knee + 1
                pending = starts[depth - 1] if depth > 0 else pending
            continue
        found, pending = _record(spans, found, pending, stop), -1
        if depth > 0 and bars[starts[depth - 1]] <= bars[knee]:
            depth -= 1
        while depth > 0:
            found = _record(spans, found, starts[depth - 1], stop)
            if bars[starts[depth - 1]] >= bars[knee]:
                break
            depth -= 1
        if bars[knee + 1] < bars[knee]:
            starts[depth] = knee
            depth += 1
    for index in range(depth):
        if bars[starts[index]] > bars[-1]:
            found = _record(spans, found, starts[index], len(bars))
    return found, pending, stop


@inline
def _record(spans: Integers, found: int, start: int, stop: int) -> int:
    if not 0 <= start < stop:
        return found
    spans[found, 0], spans[found, 1] = start, stop
    return found + 1
