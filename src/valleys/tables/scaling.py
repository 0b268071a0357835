"""Scaling columns, so that none drowns the rest by its unit, its tail or its noise."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.tables import modes, names
from valleys.tables.dependence import as_bins, relatedness
from valleys.tables.skew import exponential, fit_width, logarithm

RULES = ("auto", "none", "adaptive", "robust", "standard", "range")
TREATMENTS = "logarithm", "spread within modes", "less weight"

# Columns whose spreads are within this factor drown nothing, and distances keep their unit.
ALIKE = 2
# Numbered columns are most often one kind of thing, so it takes this to prove them otherwise.
UNLIKE = 20
# Past this many numbers, evenly spaced rows settle that.
JUDGED = 200_000
# A value is wild this many times the width of a column's bulk away from it: for a normal
# distribution, at 14 standard deviations.
WILD = 5
# The weight of a column with one mode that is related to no other. Unlike none at all, it still
# shows a few rows that lie far out.
UNRELATED = 0.25
_QUANTILES = 10_000  # They stand for a longer column.
_MOST_ADAPTED = 200  # Columns. Among more, no one of them matters, and their pairs take long.
_MOST_COPIES = 4  # So that a favourite value, such as 0 or 40 hours, is no mode and no skew.
_GOWER_RANGE = 4  # In deviations. A column's whole range grows with its rows, and with one slip.


@dataclass(frozen=True)
class Scaling:
    """A rule by name, and the numbers with which it turns each column into a coordinate.

    Attributes
    ----------
    name : str
    origins, widths : sequence of float
        Where a width is above 0, ``x`` first becomes ``log(1 + (x - origin) / width)``, mirrored
        below the origin. They are empty if the rule takes no logarithms.
    offsets, divisors : sequence of float
        The coordinate is then ``(x - offset) / divisor``.
    stretches : sequence of float
        How much more a column counts than if it were standardised, if the rule varies that: more
        than 1 for its modes, or less because it is unrelated. The divisors include it.
    """

    name: str = "none"
    offsets: Sequence[float] = ()
    divisors: Sequence[float] = ()
    origins: Sequence[float] = ()
    widths: Sequence[float] = ()
    stretches: Sequence[float] = ()

    def apply(self, values: Floats) -> Floats:
        if self.name == "none":
            return values
        centred = self._where_skewed(logarithm, values) - np.array(self.offsets, float)
        centred /= np.array(self.divisors)
        return centred

    def undo(self, values: Floats) -> Floats:
        if self.name == "none":
            return values
        return self._where_skewed(exponential, values * self.divisors + self.offsets)

    def _where_skewed(self, curve: Callable[..., Floats], values: Floats) -> Floats:
        if not any(self.widths):
            return values
        columns = (values[..., at].astype(float, copy=False) for at in range(len(self.widths)))
        parts = zip(columns, self.origins, self.widths, strict=True)
        return np.stack([curve(*part) if part[2] else part[0] for part in parts], axis=-1)

    def treatments(self) -> list[tuple[str, ...]]:
        """Say for each column what an adaptive rule did, besides changing its unit."""
        return [
            tuple(compress(TREATMENTS, [width > 0, stretch > 1, stretch < 1]))
            for width, stretch in zip(self.widths, self.stretches, strict=True)
        ]


class _Shape(NamedTuple):
    """What one column's values say by themselves, or an array of that for several columns."""

    deviation: Any  # In its own unit. The next two are those of the logarithm, if it has one.
    mean: Any
    spread: Any
    origin: Any = 0.0
    width: Any = 0.0
    stretch: Any = 1.0  # The spread over that within its modes.
    modality: Any = 0.0  # How surely it has several.


def choose_scaling(values: Floats, columns: Sequence[str], rule: str) -> Scaling:
    """Fit one of the ``RULES``. The order of the rows changes no bit of it."""
    if rule in ("auto", "adaptive"):
        is_told = len(columns) > 1 and (names.share_a_unit(columns) or names.are_numbered(columns))
        can_adapt = len(columns) == values.shape[1] <= _MOST_ADAPTED
        if rule == "auto" and (is_told or not can_adapt) and not drowns(values, columns):
            return Scaling()
        if can_adapt:
            return _adapt(values, columns, is_optional=rule == "auto")
        rule = "robust"
    if rule == "none":
        return Scaling()
    statistics = {"robust": _tame, "standard": _mean_and_deviation, "range": _least_and_range}
    offsets, spreads = _measure(values, statistics[rule])
    if rule == "robust" and len(columns) == len(spreads):
        spreads = _by_space(spreads, columns)
    return Scaling(rule, offsets.tolist(), np.where(spreads > 0, spreads, 1).tolist())


def gower_scaling(values: Floats, is_number: Flags) -> Scaling:
    """The adaptive rule for Gower's distance: the numbers get a range of 1, but for their tails."""
    shapes = [_Shape(1.0, 0.0, 1.0)] * values.shape[1]
    for at in np.flatnonzero(is_number):
        column = values[:, at].astype(float)
        if len(ordered := np.sort(column[~np.isnan(column)])):
            shape = _find_shape(ordered, _neighbour_distance(*values.shape))
            ends = ordered[[0, -1]]
            whole = np.ptp(logarithm(ends, shape.origin, shape.width) if shape.width else ends)
            bulk = _GOWER_RANGE * shape.spread / shape.stretch
            shapes[at] = shape._replace(spread=min(whole, bulk), stretch=1.0)
    return _from_shapes(_Shape(*np.array(shapes).T))


def _adapt(values: Floats, columns: Sequence[str], is_optional: bool) -> Scaling:
    spaces, shapes, bins = names.frames(columns), [], []
    sizes, resolution = Counter(spaces), _neighbour_distance(*values.shape)
    for space, lazy in zip(spaces, values.T, strict=True):
        ordered = np.sort(column := np.ascontiguousarray(lazy, float))
        mean, spread = _tame(ordered) if (is_axis := sizes[space] > 1) else (0, 0)
        shapes.append(_Shape(spread, mean, spread) if is_axis else _find_shape(ordered, resolution))
        if shapes[-1].spread:  # A constant column has no say in anything.
            bins.append(as_bins(column, _quantiles(ordered)))
    found = _Shape(*np.array(shapes).T)
    if not (varies := found.spread > 0).any():
        return Scaling()
    # Where no column stands out, none loses weight. Nor does an axis of a space.
    worth = relatedness(bins, found.modality[varies])
    is_alone = np.array([sizes[space] == 1 for space in spaces])
    found.stretch[varies] *= UNRELATED ** ((worth.max() - worth) * is_alone[varies])
    if is_optional and _may_keep_unit(_Shape(*np.array(found)[:, varies]), columns, varies):
        return Scaling()
    return _from_shapes(found._replace(spread=_by_space(found.spread, columns)))


def _may_keep_unit(found: _Shape, columns: Sequence[str], varies: Flags) -> bool:
    """Whether the columns spread alike as they are, and the adaptive rule has little to add.

    Up to three such columns are a drawing or a space, where gaps show and shapes matter.
    """
    named = list(compress(columns, varies))
    if len(named) > 1 and names.share_a_unit(named):
        return True
    is_skewed = (found.width > 0) & (ALIKE * found.width < found.deviation)
    spreads = found.deviation, found.deviation / (found.stretch if len(named) > 3 else 1)
    return not is_skewed.any() and all(each.max() <= ALIKE * each.min() for each in spreads)


def _from_shapes(found: _Shape) -> Scaling:
    divisors = np.where(found.spread, found.spread / found.stretch, 1)
    parts = found.mean, divisors, found.origin, found.width, found.stretch
    return Scaling("adaptive", *(np.asarray(part).tolist() for part in parts))


def _find_shape(ordered: Floats, resolution: float) -> _Shape:
    """Fit a logarithm, find the modes on its scale, and fit it again to those.

    A logarithm widens the steps between small counts. It stops before they reach ``resolution``,
    in deviations, where they would part the rows into stripes.
    """
    mean, deviation = _tame(ordered)
    if not deviation:
        return _Shape(0.0, mean, 0.0)
    sample = (_without_wild(_quantiles(ordered)) - mean) / deviation
    if sample[0] == sample[-1]:
        return _Shape(deviation, mean, deviation)
    rows, levels = modes.unround(sample), modes.unround(sample, _MOST_COPIES)
    origin = float(np.interp(0.01, np.linspace(0, 1, len(levels)), levels))
    least_spread = modes.rounding_step(sample) / resolution * levels.std() / rows.std()

    def bent(values: Floats, width: float) -> Floats:
        return logarithm(values, origin, width) if width else values

    first = width = fit_width(levels, origin, least_spread, None, levels)
    if split := modes.find_splits(bent(levels, first)):
        width = fit_width(levels, origin, least_spread, split, bent(levels, first))
    keys, logs = bent(rows, first), bent(rows, width)
    stretch = float(np.sqrt(logs.var() / modes.variance_within(logs, split, keys)))
    modality = max(modes.deepest_valley(keys, modes.DIP)[1], split.certainty if split else 0)
    if not width:  # Unrounded, a grade that few rows have does not lie many deviations out.
        return _Shape(deviation, mean, deviation * rows.std(), 0.0, 0.0, stretch, modality)
    origin, width = mean + deviation * origin, deviation * width
    return _Shape(deviation, *_tame(bent(ordered, width)), origin, width, stretch, modality)


def _neighbour_distance(rows: int, columns: int) -> float:
    """About how far apart standardised rows lie."""
    return float(rows ** (-1 / columns))


def _by_space(spreads: Floats, columns: Sequence[str]) -> Floats:
    """The axes of one space share a divisor, which keeps its shapes."""
    frames = np.array(names.frames(columns))
    return np.array([spreads[frames == frame].max() for frame in frames])


def drowns(values: Floats, columns: Sequence[str]) -> bool:
    """Whether some column spreads so much farther that the others would hardly count."""
    if len(columns) < 2 or names.share_a_unit(columns):
        return False
    step = max(1, min(values.size // JUDGED, len(values) // 500))
    spreads = _measure(np.asarray(values[::step]), _tame)[1]
    varying = np.sort(spreads[spreads > 0])
    # A constant column, such as the zone beside easting and northing, has no say.
    columns = list(compress(columns, spreads > 0)) or columns
    if len(varying) < 2 or names.share_a_unit(columns):
        return False
    if names.are_numbered(columns):
        return bool(varying[-1] > UNLIKE * varying[(len(varying) - 1) // 2])
    return bool(varying[-1] > ALIKE * varying[0])


def fences(column: Floats) -> tuple[float, float]:
    """Return the limits beyond which a value is wild.

    The bulk is the middle four fifths of the distinct values. So a code counts once, however many
    rows have it, and a column that is mostly zeros keeps its other values.
    """
    distinct = np.unique(column).astype(float)
    if len(distinct) < 3:
        return -np.inf, np.inf
    outer = -(-len(distinct) // 10)
    low, high = distinct[outer], distinct[-1 - outer]
    with np.errstate(over="ignore"):
        # A few values say little of how far the next may lie.
        margin = WILD * max(1, 20 / len(distinct)) * max(high - low, np.diff(distinct).min())
        return low - margin, high + margin


def _measure(values: Floats, statistics: Callable[[Floats], tuple[float, float]]) -> Floats:
    """Take one sorted column at a time, for the same bits in any order of rows, and on Dask."""
    return np.array([statistics(np.sort(np.asarray(column, float))) for column in values.T]).T


def _quantiles(ordered: Floats, count: int = _QUANTILES) -> Floats:
    if len(ordered) <= count:
        return ordered
    return ordered[np.linspace(0, len(ordered) - 1, count).round().astype(int)]


def _without_wild(ordered: Floats) -> Floats:
    low, high = fences(_quantiles(ordered, JUDGED))
    return ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]


def _least_and_range(column: Floats) -> tuple[float, float]:
    return column.min(), np.ptp(column)


def _mean_and_deviation(column: Floats) -> tuple[float, float]:
    """Avoid overflow, and give exactly 0 for a constant."""
    shifted = column - column[0]
    size = np.abs(shifted).max() or 1
    shifted /= size
    return column[0] + size * shifted.mean(), size * shifted.std()


def _tame(ordered: Floats) -> tuple[float, float]:
    return _mean_and_deviation(_without_wild(ordered))
