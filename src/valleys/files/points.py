"""From a Table to the points to cluster: their columns, rows, weights, scaling and metric."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from valleys.files import names
from valleys.files.columns import choose_columns
from valleys.files.scaling import Scaling, choose_scaling
from valleys.files.table import NUMBER_TYPES, Table, counted, listing
from valleys.runtime.arrays import Flags, Floats

# Only under these does a column's unit weigh in. The rest ignore it, or need the values as given.
_SCALED_METRICS = {"euclidean", "l2", "sqeuclidean", "manhattan", "cityblock", "l1", "chebyshev"}
_SCALED_METRICS |= {"minkowski", "cosine", "correlation"}

_is_total = re.compile(r"\s*((grand |sub)?(total|sum|gesamt)|(average|mean)\W*$)", re.I).match


@dataclass(frozen=True)
class Points:
    """The points that a table holds.

    Attributes
    ----------
    values : ndarray
        The scaled coordinates of the rows that have them all.
    kept : ndarray of bool
        Which rows of the table those are.
    columns : list of int
        The table's columns that were used; one alone may hold vectors.
    """

    values: Floats
    kept: Flags
    columns: list[int]
    metric: str
    scaling: Scaling
    weights: Floats | None = None
    weight_column: int | None = None
    notes: Sequence[str] = ()
    metric_params: Mapping[str, Any] | None = None

    def scaled(self, scaling: Scaling) -> "Points":
        return replace(self, values=scaling.apply(self.values), scaling=scaling)


def find_points(
    table: Table,
    columns: Sequence[str] = (),
    metric: str | None = None,
    scale: str = "auto",
    weight: str | None = None,
) -> Points:
    """Choose whatever the user has not, and leave out the rows that lack a value."""
    weighed = None if weight is None else table.find(weight)
    chosen, notes = ([*map(table.find, columns)], []) if columns else choose_columns(table, weighed)
    if len(chosen) == 2 and (pairs := names.places([table.names[column] for column in chosen])):
        chosen = [chosen[at] for at in pairs[0]]
        metric = metric or "earth"
    metric = (metric or "euclidean").lower()

    values = _read(table, chosen)
    kept = (
        _find_complete(table, chosen, values, notes)
        if metric != "precomputed"
        else np.ones(len(table), bool)
    )
    weights = None
    if weighed is not None:
        weights = table.read_columns([weighed])[weighed]
        _refuse(table, weighed, weights < 0, "a weight cannot be negative.")
        kept &= _find_complete(table, [weighed], weights[:, None], notes)
    if totals := _count_totals(table, values):
        kept[-totals:] = False
        notes.append(f"Took {counted(totals, 'row')} at the end for totals or averages.")
    if metric == "earth":
        _check_degrees(table, chosen, values, kept)
        if (placeholders := _placeholders(values)).any():
            kept &= ~placeholders
            notes.append(f"Took {placeholders.sum():,} rows at exactly (0, 0) for missing places.")
    if not kept.any():
        raise ValueError("No row has a number in every column used. Choose fewer with --columns.")
    if not kept.all():
        values, weights = values[kept], None if weights is None else weights[kept]

    if metric in ("earth", "haversine", "precomputed") and scale not in ("auto", "none"):
        raise ValueError(f"--scale {scale} would distort the {metric} metric. Leave it out.")
    if scale == "auto" and (metric not in _SCALED_METRICS or _is_one_space(table, chosen)):
        scale = "none"
    points = Points(values, kept, chosen, metric, Scaling(), weights, weighed, notes)
    return points.scaled(choose_scaling(values, [table.names[at] for at in chosen], scale))


def _is_one_space(table: Table, columns: list[int]) -> bool:
    is_place = len(columns) == 2 and names.places([table.names[column] for column in columns])
    return bool(is_place) or table.types[columns[0]] == "vector"


def _read(table: Table, columns: list[int]) -> Any:
    """Return the numbers. From a ChunkedTable they are lazy, so results need ``np.asarray``."""
    if not any(table.types[column] == "vector" for column in columns):
        return table.numbers(columns)
    if len(columns) > 1:
        raise ValueError("A column of vectors cannot be used together with other columns.")
    return table.vectors(columns[0])


def _find_complete(table: Table, columns: list[int], values: Any, notes: list[str]) -> Flags:
    """Return which rows have all their numbers, and add notes on the cells that hold none."""
    if np.isfinite(values).all():  # Far quicker than row by row, if the columns are few.
        return np.ones(len(table), bool)
    complete = np.array(np.isfinite(values).all(axis=1))
    if values.shape[1] != len(columns):
        return complete
    counts = np.asarray(np.isfinite(values).sum(axis=0))
    present = dict(zip(columns, counts.tolist(), strict=True))
    gaps = [
        f"{table.names[at]} ({len(table) - n:,})" for at, n in present.items() if n < len(table)
    ]
    notes.append(f"Values are missing in {listing(gaps, 8)}.")
    for column, finite in present.items():
        count, row, cell = table.strays(column) if finite < len(table) else (0, 0, "")
        if not count:
            continue
        found = (
            f"Column {table.names[column]!r} has {counted(count, 'cell')} with no number: "
            f"the first is {cell[:40]!r} in row {row + 1:,}."
        )
        # A few are slips. More are a way of writing numbers that we do not know.
        if not finite or count > max(3, finite // 4):
            raise ValueError(f"{found} Mend them, or choose others with --columns.")
        notes.append(found)
    return complete


def _refuse(table: Table, column: int, wrong: Flags, reason: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        [cell] = table.row(row, [column])
        raise ValueError(f"Row {row + 1:,} has {cell} in column {table.names[column]!r}: {reason}")


def _check_degrees(table: Table, columns: list[int], values: Floats, kept: Flags) -> None:
    if values.shape[1] != 2:
        raise ValueError("The earth metric needs two columns: give --columns LATITUDE,LONGITUDE.")
    advice = "Are the columns swapped? If they are not degrees, give --metric euclidean."
    for at, (kind, limit) in enumerate([("latitude", 90), ("longitude", 360)]):
        wrong = kept & np.asarray(np.abs(values[:, at]) > limit)
        column = columns[at % len(columns)]
        _refuse(table, column, wrong, f"no {kind} is beyond {limit} degrees. {advice}")


def _placeholders(places: Floats) -> Flags:
    """Find the rows at (0, 0), if they are many and alone there: geocoders write it on failure."""
    distance = np.asarray(np.maximum(np.abs(places[:, 0]), np.abs(places[:, 1])))
    at_zero = distance == 0
    return at_zero & (1 < at_zero.sum() == (distance < 1).sum() < len(places))


def _count_totals(table: Table, values: Floats) -> int:
    """Count the last rows that are called a total or an average, and are that of some column."""
    texts = [column for column, kind in enumerate(table.types) if kind not in NUMBER_TYPES]
    start = len(table)
    while start > max(2, len(table) - 3) and any(
        map(_is_total, filter(None, table.row(start - 1, texts)))
    ):
        start -= 1
    for first in range(start, len(table)):
        sums = np.asarray(np.nansum(values[:first], axis=0))
        if np.isclose([sums, sums / first], np.asarray(values[first]), rtol=1e-3, atol=0).any():
            return len(table) - first
    return 0
