"""Valleys between steep slopes (Ankerst et al. 1999, 4.3; Schubert and Gertz 2018)."""

from typing import NamedTuple

import numpy as np

from valleys.extraction.checks import check_number, check_ordering, check_size
from valleys.extraction.clustering import Clustering
from valleys.extraction.sizes import Scales, is_large, scales_for
from valleys.extraction.spans import from_spans, label_disjoint, paint
from valleys.extraction.tree import look_up
from valleys.ordering.value import Ordering
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline, kernel


class Rules(NamedTuple):
    """What makes a valley."""

    ratio: float  # A step is steep if its lower bar is at most this share of its higher one.
    min_samples: int
    predecessor_correction: bool
    rim: bool


class Descents(NamedTuple):
    """The stack of steep down areas that can still start a valley. Their tops fall in turn."""

    first: Integers
    last: Integers
    since: Floats  # The highest bar after the area, until the next one on the stack.


def xi(
    ordering: Ordering,
    xi: float = 0.05,
    *,
    min_cluster_size: float | None = None,
    predecessor_correction: bool = True,
) -> Clustering:
    """Find the valleys that lie between a steep fall and a steep rise.

    This is scikit-learn's method, but for one rule: a valley never ends on a bar that is higher
    than its first, so a far last point is noise.

    Parameters
    ----------
    ordering : Ordering
    xi : float, default=0.05
        The least relative change between two bars that is steep, between 0 and 1.
    min_cluster_size : float, optional
        At least 2. By default the ordering's ``min_samples``.
    predecessor_correction : bool, default=True
        Leave out points at the end of a valley that were reached from outside it.

    Returns
    -------
    Clusters
        The tree holds all valleys, and the innermost ones give the labels.

    Examples
    --------
    >>> import valleys
    >>> points = [[0], [1], [2], [3], [50], [51], [52], [53], [500]]
    >>> valleys.extract.xi(valleys.optics(points, min_samples=3)).labels
    array([ 0,  0,  0,  0,  1,  1,  1,  1, -1])
    """
    check_ordering(ordering)
    xi = check_number("xi", xi, 0, 1, "()")
    min_cluster_size = check_size(min_cluster_size, ordering.min_samples)
    rules = Rules(1.0 - xi, int(ordering.min_samples), bool(predecessor_correction), rim=True)
    scales = scales_for(ordering.weights, ordering.order, min_cluster_size)
    spans = _valleys(ordering.reachability, ordering.predecessor, ordering.order, rules, scales)
    parameters = {
        "xi": xi,
        "min_cluster_size": min_cluster_size,
        "predecessor_correction": rules.predecessor_correction,
    }
    return from_spans(ordering, spans, "xi", parameters)


def classic_xi(
    reachability: Floats,
    predecessor: Integers,
    order: Integers,
    *,
    xi: float,
    min_samples: int,
    min_cluster_size: float,
    predecessor_correction: bool = True,
    weights: Floats | None = None,
) -> tuple[Integers, Integers]:
    """Return scikit-learn's labels and hierarchy: no rim rule, and both ends of a span included."""
    rules = Rules(1.0 - float(xi), int(min_samples), bool(predecessor_correction), rim=False)
    scales = scales_for(weights, order, min_cluster_size)
    spans = _valleys(reachability, predecessor, order, rules, scales)
    label = label_disjoint(spans)
    labels = np.full(len(order), -1)
    labels[order] = paint(spans[label >= 0], label[label >= 0], len(order))
    return labels, spans - np.array([0, 1])


def _valleys(
    reachability: Floats, predecessor: Integers, order: Integers, rules: Rules, scales: Scales
) -> Integers:
    """Return the (start, stop) of each valley, from left to right and inner ones first."""
    count = len(order)
    bars = np.append(reachability[order], np.inf)  # The last valley needs a rise to end it.
    positions = np.full(count, -1)
    positions[order] = np.arange(count)
    sources = look_up(positions, predecessor[order])
    stack = Descents(np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count))
    # Only where xi rounds to 0 can there be more valleys than rows, and so a second scan.
    spans = np.empty((count, 2), np.intp)
    while (found := _scan(bars, sources, rules, scales, stack, spans)) > len(spans):
        spans = np.empty((found, 2), np.intp)
    return spans[:found]


@kernel
def _scan(
    bars: Floats, sources: Integers, rules: Rules, scales: Scales, stack: Descents, spans: Integers
) -> int:
    """Count the valleys, and record as many as fit (the paper's figure 19)."""
    found = depth = position = 0
    highest = 0.0
    while position < len(sources):
        highest = max(highest, bars[position])
        direction = _steepness(bars, position, rules)
        if direction == 0:
            position += 1
            continue
        depth = _close_descents(bars, stack, depth, highest, rules)
        last = _grow(bars, position, direction, rules)
        if direction < 0:
            stack.first[depth], stack.last[depth], stack.since[depth] = position, last, 0.0
            depth += 1
        else:
            for descent in range(depth - 1, -1, -1):
                if stack.since[descent] > bars[last + 1] * rules.ratio:
                    break  # That bar also stands between this rise and all older descents.
                fall = stack.first[descent], stack.last[descent]
                start, stop = _valley(bars, sources, fall, (position, last), rules)
                if is_large(scales, start, stop):
                    if found < len(spans):
                        spans[found, 0], spans[found, 1] = start, stop
                    found += 1
        position, highest = last + 1, 0.0
    return found


@inline
def _steepness(bars: Floats, position: int, rules: Rules) -> int:
    """Return -1 for a steep fall, 1 for a steep rise, and 0 otherwise, as for 0/0 and inf/inf."""
    change = bars[position] / bars[position + 1]
    if change >= 1 / rules.ratio:
        return -1
    return 1 if change <= rules.ratio else 0


@inline
def _grow(bars: Floats, first: int, direction: int, rules: Rules) -> int:
    """Return the last steep position of the area that starts at ``first``."""
    last = first
    for position in range(first + 1, len(bars) - 1):
        change = bars[position] / bars[position + 1]
        if change >= 1 / rules.ratio if direction < 0 else change <= rules.ratio:
            last = position
        elif (change < 1 if direction < 0 else change > 1) or position - last > rules.min_samples:
            break
    return last


@inline
def _close_descents(bars: Floats, stack: Descents, depth: int, highest: float, rules: Rules) -> int:
    """Drop the descents that do not start well above ``highest``, and return the new depth."""
    since = highest
    while depth and not (
        highest < np.inf and highest <= bars[stack.first[depth - 1]] * rules.ratio
    ):
        depth -= 1
        since = max(since, stack.since[depth])
    if depth:
        stack.since[depth - 1] = max(since, stack.since[depth - 1])
    return depth


@inline
def _valley(
    bars: Floats, sources: Integers, fall: tuple[int, int], rise: tuple[int, int], rules: Rules
) -> tuple[int, int]:
    """Return the span between two steep areas, or an empty one if they enclose no valley."""
    start, end = fall[0], rise[1]
    left, right = bars[start], bars[end + 1]
    # Definition 11.4: the higher side is cut down to the lower.
    if left * rules.ratio >= right:
        start = _last_above(bars, start, fall[1], right)
    elif right * rules.ratio >= left:
        end = _first_above(bars, rise[0], end, left)
    if rules.predecessor_correction:
        while start < end and bars[start] <= bars[end] and not start <= sources[end] < end:
            end -= 1
    if end < rise[0]:
        return start, start
    while rules.rim and bars[end] > bars[start]:
        end -= 1
    return start, end + 1


@inline
def _last_above(bars: Floats, low: int, high: int, level: float) -> int:
    """Bisect a fall for its last bar above ``level``, or else its first bar."""
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if bars[middle] > level else (low, middle - 1)
    return low


@inline
def _first_above(bars: Floats, low: int, high: int, level: float) -> int:
    """Bisect a rise for its first bar above ``level``, or else its last bar."""
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if bars[middle] > level else (middle + 1, high)
    return low
