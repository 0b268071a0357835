"""Positions, which beat attributes: geometry, coordinates by name, or vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.metric import Metric, main_name
from valleys.tables import names
from valleys.tables.crs import WGS84, measure
from valleys.tables.geometry import is_geometry, is_pairs, main_geometry, read_geometry
from valleys.tables.kinds import is_vector
from valleys.tables.table import Table
from valleys.tables.wording import Message, Option

# Beside degrees, a height in metres spreads this much farther, and so would be all that counts.
_TALL = 10
SCAN_KEY = b"valleys:scan"  # In the metadata of a point cloud's x, with what its header said.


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
    crs, source_crs : str or None
        The reference system of the values, and that of the table, where it has one.
    """

    values: Any
    columns: list[int]
    metric: str
    is_one_space: bool = True
    notes: Sequence[str] = ()
    metres: float | None = None
    crs: str | None = None
    source_crs: str | None = None


def find_positions(table: Table, free: list[int], on_earth: bool) -> list[int]:
    """Return the columns among ``free`` that hold positions, or none. The first kind found wins."""
    header = [table.names[column] for column in free]

    def named(sets: Sequence[Sequence[int]]) -> list[list[int]]:
        return [[free[at] for at in each] for each in sets]

    def holding(test: Any) -> list[list[int]]:
        return [[column] for column in free if test(table, column)]

    if (own := main_geometry(table)) in free and table.stored(own).null_count < len(table):
        return [own]
    if (is_scan(table) or table.origin.crs) and len(found := named(names.axes(header))) == 1:
        return [column for column in found[0] if table.holds_numbers(column)]
    found = (
        named(names.places(header))
        or named(names.skies(header))
        or holding(is_geometry)
        or holding(is_vector)
        or [_without_height(table, each, on_earth) for each in named(names.axes(header))]
        or holding(is_pairs)
    )
    if len(found) > 1:
        options = [Option("columns", [table.names[column] for column in each]) for each in found]
        advice = Message("Give {}" + " or {}" * (len(found) - 1) + ".", *options)
        raise ValueError("The table has several sets of coordinates. " + advice)
    return found[0] if found else []


def read_positions(
    table: Table, columns: list[int], metric: str | None, in_metres: bool, crs: str | None = None
) -> Positions:
    """Read the columns, in the order and with the metric that their names and contents call for.

    ``metric`` is the user's, and ``in_metres`` whether they typed a distance such as ``150m``.
    ``crs`` is that of an earlier fit, into which the positions are moved.
    """
    header = [table.names[column] for column in columns]
    whole: Positions | None
    for column in columns:
        if table.holds_numbers(column):
            continue
        whole = (
            _of_geometry(table, column, metric, in_metres, crs)
            if is_geometry(table, column)
            else _of_vectors(table, column, metric)
        )
        if whole:
            if len(columns) > 1:
                raise ValueError(
                    f"Column {table.names[column]!r} holds whole positions or vectors, so it "
                    "cannot be used together with other columns."
                )
            return whole

    ground = [*names.axes(header), *(pair[::-1] for pair in names.places(header))]
    if ground and len(ground[0]) == len(columns):
        if own := table.origin.crs or (WGS84 if crs and names.places(header) else None):
            columns = [columns[at] for at in ground[0]]
            return _on_a_map(table.numbers(columns), columns, own, metric, crs, is_scan(table))
        if is_scan(table) and metric != "earth":
            return Positions(table.numbers(columns), columns, metric or "euclidean")

    notes = []
    if len(columns) == 2 and (pairs := names.places(header)):
        columns, metric = [columns[at] for at in pairs[0]], metric or "earth"
        columns = columns[::-1] if metric == "sky" else columns  # As galactic coordinates are.
        return Positions(table.numbers(columns), columns, metric, metres=_metres(metric))
    if len(columns) == 2 and (pairs := names.skies(header)) and metric in (None, "sky"):
        return _on_the_sky(table, [columns[at] for at in pairs[0]])
    if len(columns) <= 3 and (axes := names.axes(header)):
        x, y = (columns[at] for at in axes[0][:2])
        are_degrees = metric is None and _could_be_degrees(*table.each_column([x, y]))
        spreads = [np.ptp(_bulk(values)) for values in table.each_column(columns)]
        is_cube = len(columns) == 3 and max(spreads) < 2 * min(spreads)  # As a simulation is.
        if len(columns) == 2 and (metric == "earth" or (in_metres and are_degrees)):
            notes.append(f"Took {table.names[x]} for longitude and {table.names[y]} for latitude.")
            columns, metric = [y, x], "earth"
        elif are_degrees and _look_like_degrees(*table.each_column([x, y])) and not is_cube:
            notes.append(
                f"Took {table.names[x]} and {table.names[y]} for a plane. "
                + Message(
                    "If they are longitude and latitude, that distorts distances: give {metric}.",
                    metric="earth",
                )
            )
    metric = metric or "euclidean"
    if metric not in ("callable", "precomputed"):  # One name may tell the order, as "Long" does.
        order = Metric(main_name(metric)).definition.column_order(
            [table.names[at] for at in columns]
        )
        columns = [columns[at] for at in order]
    return Positions(table.numbers(columns), columns, metric, False, notes, _metres(metric))


def _on_the_sky(table: Table, columns: list[int]) -> Positions:
    values, name, notes = table.numbers(columns), table.names[columns[0]], []
    (least, most), (south, north) = map(_bulk, table.each_column(columns))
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


def _of_geometry(
    table: Table, column: int, metric: str | None, in_metres: bool, target: str | None
) -> Positions:
    values, crs = read_geometry(table, column)
    if crs and metric != "sky":
        return _on_a_map(values, [column], crs, metric, target, False)
    x, y = values.T[:2]
    notes, name = [], table.names[column]
    # In three dimensions, small numbers are more often metres in a room than degrees.
    is_flat = values.shape[1] == 2 or max(np.ptp(_bulk(x)), np.ptp(_bulk(y))) < 1
    are_degrees = _could_be_degrees(x, y) and (in_metres or (is_flat and _look_like_degrees(x, y)))
    if metric is None and are_degrees:
        metric = "earth"
        notes.append(
            f"Took {name} for longitude and latitude. "
            + Message("If it is not, give {metric}.", metric="euclidean")
        )
    values = values[:, 1::-1] if metric == "earth" else values[:, :2] if metric == "sky" else values
    metric = metric or "euclidean"
    return Positions(values, [column], metric, notes=notes, metres=_metres(metric))


def _on_a_map(
    values: Floats, columns: list[int], crs: str, metric: str | None, target: str | None,
    keeps_height: bool,
) -> Positions:  # fmt: skip
    found = measure(np.asarray(values, float), crs, metric, target, keeps_height)
    notes = [found.note, *["Left out the heights."] * (found.values.shape[1] < values.shape[1])]
    columns = columns[1::-1] if found.metric == "earth" else columns
    return Positions(found.values, columns, found.metric, True, notes, found.metres, found.crs, crs)


def is_scan(table: Table) -> bool:
    return any(SCAN_KEY in (field.metadata or {}) for field in table.schema)


def _of_vectors(table: Table, column: int, metric: str | None) -> Positions | None:
    if is_vector(table, column) or table.types[column] == "list":
        metric = metric or "euclidean"
        return Positions(table.vectors(column), [column], metric, metres=_metres(metric))
    if is_pairs(table, column):
        raise ValueError(
            f"Column {table.names[column]!r} has two coordinates in each cell. "
            + Message("Split it into lat and lon, or choose other columns with {columns}.")
        )
    return None


def _metres(metric: str) -> float | None:
    return 1.0 if metric == "earth" else None


def _without_height(table: Table, axes: list[int], on_earth: bool) -> list[int]:
    """Leave out a z that is empty, or is not in the unit of x and y because those are degrees."""
    x, y, *heights = axes
    if not heights or not table.holds_numbers(heights[0]):
        return [x, y]
    if not _could_be_degrees(*(ground := [*table.each_column([x, y])])):
        return axes if np.isfinite(table.column(heights[0])).any() else [x, y]
    (west, east), (south, north), (low, high) = map(_bulk, table.each_column(axes))
    is_tall = high - low > _TALL * max(east - west, north - south)
    is_apart = on_earth or np.isnan(low) or (is_tall and _look_like_degrees(*ground))
    return [x, y] if is_apart else axes


def _could_be_degrees(x: Floats, y: Floats) -> bool:
    (west, east), (south, north) = _bulk(x), _bulk(y)
    return west >= -180 and east <= 360 and south >= -90 and north <= 90


def _look_like_degrees(x: Floats, y: Floats) -> bool:
    """Whole numbers do not, and nor does a drawing near the origin, where there is only sea."""
    is_far = max(map(abs, [*_bulk(x), *_bulk(y)])) > 5
    return is_far and bool((x[:10_000] % 1 > 0).any())


def _bulk(values: Floats) -> tuple[float, float]:
    """The range of a column but for a few slips, or NaN."""
    values = values[:: 1 + len(values) // 10_000]
    if not len(values := values[np.isfinite(values)]):
        return np.nan, np.nan
    low, high = np.sort(values)[[len(values) // 50, -1 - len(values) // 50]].tolist()
    return low, high
