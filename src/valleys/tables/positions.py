"""Positions, which beat attributes: geometry, coordinates by name, or vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.tables import names
from valleys.tables.geometry import is_geometry, is_pairs, read_geometry
from valleys.tables.kinds import is_vector
from valleys.tables.table import Table

# Beside degrees, a height in metres spreads this much farther, and so would be all that counts.
_TALL = 10


class Positions(NamedTuple):
    """The coordinates in some columns.

    Attributes
    ----------
    values : array
        A row for each row of the table, with NaN where it has no position.
    columns : list of int
        The columns, in the order of the coordinates. One alone may hold them all.
    metric : str
    is_one_space : bool
        Whether the coordinates belong together, so that scaling them would distort.
    notes : sequence of str
    metres : float or None
        The metres in one unit of distance, where that is known.
    """

    values: Any
    columns: list[int]
    metric: str
    is_one_space: bool = True
    notes: Sequence[str] = ()
    metres: float | None = None


def find_positions(table: Table, free: list[int], on_earth: bool) -> list[int]:
    """Return the columns among ``free`` that hold positions, or none. The first kind found wins."""
    header = [table.names[column] for column in free]

    def named(sets: Sequence[Sequence[int]]) -> list[list[int]]:
        return [[free[at] for at in each] for each in sets]

    def holding(test: Any) -> list[list[int]]:
        return [[column] for column in free if test(table, column)]

    found = (
        named(names.places(header))
        or named(names.skies(header))
        or holding(is_geometry)
        or holding(is_vector)
        or [_without_height(table, each, on_earth) for each in named(names.axes(header))]
        or holding(is_pairs)
    )
    if len(found) > 1:
        options = (",".join(table.names[column] for column in each) for each in found)
        raise ValueError(
            f"The table has several sets of coordinates. Give --columns {' or '.join(options)}."
        )
    return found[0] if found else []


def read_positions(
    table: Table, columns: list[int], metric: str | None, in_metres: bool
) -> Positions:
    """Read the columns, in the order and with the metric that their names and contents call for.

    ``metric`` is the user's, and ``in_metres`` whether they typed a distance such as ``150m``.
    """
    header = [table.names[column] for column in columns]
    for column in columns:
        if not table.holds_numbers(column) and (whole := _in_one_cell(table, column, metric)):
            if len(columns) > 1:
                raise ValueError(
                    f"Column {table.names[column]!r} holds whole positions or vectors, so it "
                    "cannot be used together with other columns."
                )
            return whole

    notes = []
    if len(columns) == 2 and (pairs := names.places(header)):
        columns, metric = [columns[at] for at in pairs[0]], metric or "earth"
        columns = columns[::-1] if metric == "sky" else columns  # As galactic coordinates are.
        return Positions(table.numbers(columns), columns, metric, metres=_metres(metric))
    if len(columns) == 2 and (pairs := names.skies(header)) and metric in (None, "sky"):
        return _on_the_sky(table, [columns[at] for at in pairs[0]])
    if len(columns) <= 3 and (axes := names.axes(header)):
        x, y = (columns[at] for at in axes[0][:2])
        are_degrees = metric is None and _could_be_degrees(table, x, y)
        if len(columns) == 2 and (metric == "earth" or (in_metres and are_degrees)):
            notes.append(f"Took {table.names[x]} for longitude and {table.names[y]} for latitude.")
            columns, metric = [y, x], "earth"
        elif are_degrees and _look_like_degrees(table, x, y):
            notes.append(
                f"If {table.names[x]} and {table.names[y]} are longitude and latitude, "
                "give --metric earth."
            )
    metric = metric or "euclidean"
    return Positions(table.numbers(columns), columns, metric, False, notes, _metres(metric))


def _on_the_sky(table: Table, columns: list[int]) -> Positions:
    values, name, notes = table.numbers(columns), table.names[columns[0]], []
    (least, most), (south, north) = (_bulk(table, column) for column in columns)
    if names.unit(name) in ("h", "hr", "hours"):
        values = values * [15, 1]
        notes.append(f"Took {name} for hours, of 15 degrees each.")
    elif (
        least >= 0 and 20 < most <= 24 and least < 4 and north - south > 60 and not names.unit(name)
    ):
        raise ValueError(
            f"Column {name!r} runs from 0 to 24 over a wide sky, so it may be in hours. If it is, "
            f"call it '{name} (h)', and if not '{name} (deg)'."
        )
    return Positions(values, columns, "sky", notes=notes)


def _in_one_cell(table: Table, column: int, metric: str | None) -> Positions | None:
    if is_geometry(table, column):
        values, own = read_geometry(table, column)
        return Positions(values, [column], metric or own, metres=_metres(metric or own))
    if is_vector(table, column) or table.types[column] == "list":
        metric = metric or "euclidean"
        return Positions(table.vectors(column), [column], metric, metres=_metres(metric))
    if is_pairs(table, column):
        raise ValueError(
            f"Column {table.names[column]!r} has two coordinates in each cell. Split it into "
            "lat and lon, or choose other columns with --columns."
        )
    return None


def _metres(metric: str) -> float | None:
    return 1.0 if metric == "earth" else None


def _without_height(table: Table, axes: list[int], on_earth: bool) -> list[int]:
    """Leave out a z that is empty, or is not in the unit of x and y because those are degrees."""
    x, y, *heights = axes
    if not heights or not table.holds_numbers(heights[0]):
        return [x, y]
    if not _could_be_degrees(table, x, y):
        return axes if np.isfinite(table.column(heights[0])).any() else [x, y]
    (west, east), (south, north), (low, high) = (_bulk(table, column) for column in axes)
    is_tall = high - low > _TALL * max(east - west, north - south)
    is_apart = on_earth or np.isnan(low) or (is_tall and _look_like_degrees(table, x, y))
    return [x, y] if is_apart else axes


def _could_be_degrees(table: Table, x: int, y: int) -> bool:
    (west, east), (south, north) = _bulk(table, x), _bulk(table, y)
    return west >= -180 and east <= 360 and south >= -90 and north <= 90


def _look_like_degrees(table: Table, x: int, y: int) -> bool:
    """Whole numbers do not, and nor does a drawing near the origin, where there is only sea."""
    is_far = max(map(abs, [*_bulk(table, x), *_bulk(table, y)])) > 5
    return is_far and bool((table.column(x)[:10_000] % 1 > 0).any())


def _bulk(table: Table, column: int) -> tuple[float, float]:
    """The range of a column but for a few slips, or NaN."""
    values = table.column(column)[:: 1 + len(table) // 10_000]
    if not len(values := values[np.isfinite(values)]):
        return np.nan, np.nan
    low, high = np.sort(values)[[len(values) // 50, -1 - len(values) // 50]].tolist()
    return low, high
