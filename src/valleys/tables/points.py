"""From a Table to the points to cluster: their columns, rows, weights, scaling and metric."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.checks import check_choice
from valleys.space.metric import main_name
from valleys.tables import names
from valleys.tables.cells import Codes, check_codes
from valleys.tables.deviations import median_scaling
from valleys.tables.geometry import NO_RANGE, main_geometry
from valleys.tables.kinds import contents
from valleys.tables.positions import Positions, find_positions, read_positions
from valleys.tables.rows import find_complete, find_kept, has_codes, read_times, refuse_row
from valleys.tables.scaling import RULES, Scaling, choose_scaling, drowns
from valleys.tables.selection import Selection
from valleys.tables.table import Table
from valleys.tables.wording import Message, listing

# Only under these does a column's unit weigh in. The rest ignore it, or need the values as given.
_SCALED_METRICS = {"euclidean", "l2", "sqeuclidean", "manhattan", "cityblock", "l1", "chebyshev"}
_SCALED_METRICS |= {"minkowski", "cosine", "correlation"}
_UNSCALABLE = ("earth", "sky", "haversine", "precomputed", "nan_euclidean")

_has_digit = re.compile(r"\d").search
_is_tuple = re.compile(NO_RANGE + r"[\s\[({]*-?\d+\.\d*([,;\s]+-?\d+\.\d*)+[\s\])}]*").fullmatch

Distance = Literal["bare", "metres"] | None  # How the user typed one, if they did.


class NoPoints(ValueError):
    """Every row lacks a value."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Points(Selection):
    """A selection together with what it selects: the scaled coordinates, and their weights."""

    values: Floats
    weights: Floats | None = None

    @property
    def selection(self) -> Selection:
        return Selection(**{each.name: getattr(self, each.name) for each in fields(Selection)})

    def scaled(self, scaling: Scaling) -> "Points":
        metres = self.metres if scaling.name == "none" else None
        return replace(self, values=scaling.apply(self.values), scaling=scaling, metres=metres)


def find_points(
    table: Table,
    columns: Sequence[str] = (),
    metric: Any = None,
    scale: str = "auto",
    weight: str | None = None,
    distance: Distance = None,
    time: str | None = None,
    as_dates: bool = False,
    crs: str | None = None,
    missing: Codes = None,
    by: Any = None,
    for_outliers: bool = False,
) -> Points:
    """Choose whatever the user has not, and leave out the rows that lack a value.

    ``as_dates`` has a time in numbers, such as 20240131, read as dates if it can be. ``crs`` is
    the reference system of an earlier fit. ``by`` is a column's name, or a group for each row.
    ``for_outliers`` hides no odd value: long tails stay, and so do rows with a gap or a code such
    as 9999 among their measurements.
    """
    check_choice("scale", scale, RULES)
    if not len(table) or not table.names:
        raise ValueError(f"The table has no {'columns' if len(table) else 'rows'}.")
    named = metric.lower() if isinstance(metric, str) else None if metric is None else "callable"
    weighed, timed = (None if name is None else table.find(name) for name in (weight, time))
    grouped = table.find(by) if isinstance(by, str) else None
    free = [at for at in range(len(table.names)) if at not in (weighed, timed, grouped)]
    if columns:
        chosen = [column for column in map(table.find, columns) if column not in (timed, grouped)]
        reasons = dict.fromkeys(free, "not chosen")
        if not chosen:
            raise ValueError(
                Message("No column is left for the coordinates. Name others in {columns}.")
            )
    else:
        chosen, reasons = _choose_columns(table, free, named, distance)
    left_out = {column: reasons[column] for column in sorted({*free} - {*chosen})}
    notes = [f"Left out {_account(table, left_out)}."] if left_out and not columns else []

    positions = read_positions(table, chosen, named, distance == "metres", crs)
    notes += positions.notes
    missing = check_codes(table.origin.missing) if missing is None else missing
    by_median = for_outliers and not distance and timed is None and _are_separate(table, positions)
    if by_median and named is None:
        positions = positions._replace(metric="manhattan")
    is_summed = by_median and main_name(positions.metric) == "manhattan"
    if (keeps_gaps := is_summed and scale in ("auto", "none")) and missing:
        is_code = np.isin(positions.values, np.array(missing, positions.values.dtype))
        positions = positions._replace(values=np.where(is_code, np.nan, positions.values))
    kept = find_kept(table, positions, () if keeps_gaps else missing, notes, keeps_gaps)
    values, weights = positions.values, None
    if weighed is not None:
        weights = table.column(weighed).astype(float)
        kept &= ~(is_coded := has_codes(table, weighed, weights, missing, notes))
        refuse_row(table, weighed, (weights < 0) & ~is_coded, "a weight cannot be negative.")
        kept &= find_complete(table, [weighed], weights[:, None], notes)
    is_dated = False
    if timed is not None:
        times, is_dated = read_times(table, timed, as_dates, notes)
        kept &= ~has_codes(table, timed, times, missing, notes)
        values, kept = np.hstack([values, times[:, None]]), kept & np.isfinite(times)
    table.forget_numbers()
    if not kept.any():
        raise NoPoints(
            "No row has a number in every column used. " + Message("Choose fewer with {columns}.")
        )
    if not kept.all():
        values, weights = values[kept], None if weights is None else weights[kept]

    header = [table.names[column] for column in positions.columns]
    if scale not in ("auto", "none") and (timed is not None or positions.metric in _UNSCALABLE):
        what = f"the {positions.metric} metric" if timed is None else "space and time"
        raise ValueError(Message("{scale} would distort {}. Leave it out.", what, scale=scale))
    may_scale = positions.metric in _SCALED_METRICS and not positions.is_one_space and timed is None
    if for_outliers and scale == "auto" and (by_median or may_scale):
        scale = "mad" if by_median else "none"
    if scale == "auto" and may_scale and distance and drowns(values, header):
        notes.append(
            "The distance is in the columns' own units, in which some count for far more than "
            "others. " + Message("For one in standard deviations, give {scale}.", scale="robust")
        )
    if scale == "auto" and (distance or not may_scale):
        scale = "none"
    points = Points(
        values=values,
        weights=weights,
        columns=tuple(header),
        indices=tuple(positions.columns),
        width=values.shape[1],
        metric=positions.metric,
        left_out={table.names[column]: reason for column, reason in left_out.items()},
        scaling=Scaling(),
        kept=kept,
        keeps_gaps=keeps_gaps,
        weight=None if weighed is None else table.names[weighed],
        time=None if timed is None else table.names[timed],
        is_dated=is_dated,
        metres=positions.metres,
        crs=positions.crs,
        source_crs=positions.source_crs,
        missing=missing,
        by=None if grouped is None else table.names[grouped],
        notes=(*table.origin.notes, *notes),
    )
    if by is not None:
        return replace(points, group_scale=scale)
    if scale == "mad":
        return points.scaled(median_scaling(values, header, weights))
    return points.scaled(choose_scaling(values, header, scale))


def matching_points(
    table: Table, selection: Selection, columns: Sequence[str] = (), weight: str | None = None
) -> Points:
    """Find in new rows the columns of an earlier choice, and scale them as those were."""
    columns, time = columns or _same_columns(table, selection), selection.time
    points = find_points(
        table,
        columns,
        selection.metric,
        "none",
        weight,
        None,
        time,
        selection.is_dated,
        selection.crs,
        selection.missing,
        selection.by if selection.by in table.names else None,
        selection.keeps_gaps,
    )
    if selection.width not in (0, found := points.values.shape[1]):
        raise ValueError(
            f"The result has {selection.width} coordinates, and the table {found}. "
            + Message("Give {columns}.")
        )
    return points.scaled(selection.scaling)


def _are_separate(table: Table, positions: Positions) -> bool:
    """Whether the columns are measurements under a norm, and not the axes of one space."""
    spaces = names.frames([table.names[column] for column in positions.columns])
    is_one_space = positions.is_one_space or len(spaces) > len(set(spaces)) == 1
    return positions.metric in _SCALED_METRICS - {"cosine", "correlation"} and not is_one_space


def _same_columns(table: Table, selection: Selection) -> Sequence[str]:
    wanted = selection.columns
    if table.origin.is_matrix or set(wanted) <= set(table.names):
        return [] if table.origin.is_matrix else wanted
    if main_geometry(table) is not None and (selection.metres or len(wanted) < selection.width):
        return []  # Each format has its own name for it.
    if selection.crs and names.places(table.names):
        return []
    # Places go by many names, and a result without names leaves nothing to match.
    is_nameless = all(names.is_default(name) for name in wanted)
    return [] if is_nameless or (names.places(wanted) and names.places(table.names)) else wanted


def _choose_columns(
    table: Table, free: list[int], metric: str | None, distance: Distance
) -> tuple[list[int], dict[int, str]]:
    """Return the columns, and the reason for each of the others."""
    if table.origin.is_matrix:
        return free, {}
    if metric == "precomputed":  # A square, perhaps with the rows' names or numbers before it.
        return free[-len(table) :], dict.fromkeys(free, "names of rows")
    if positions := find_positions(table, free, metric == "earth" or distance == "metres"):
        return positions, dict.fromkeys(free, "not positions")
    _refuse_unread_positions(table, free)
    found = zip(free, contents(table, free), strict=True)
    reasons = {column: content.reason for column, content in found if content.reason}
    chosen = [column for column in free if column not in reasons]
    if vector := names.vector_columns([table.names[column] for column in chosen]):
        return [chosen[at] for at in vector], dict.fromkeys(chosen, "not in the vector") | reasons
    chosen = chosen or [column for column in free if table.types[column] == "boolean"]
    if chosen:
        return chosen, reasons
    if any(map(table.holds_numbers, free)):
        raise ValueError(
            f"No column looks like a measurement: {_account(table, reasons)}. "
            + Message("Choose with {columns}.")
        )
    advice = Message(" If these are not right, try {separator} or {skip_rows}.")
    raise ValueError(
        f"No column holds numbers: {_account(table, reasons)}."
        + (advice if table.origin.untyped else "")
    )


def _refuse_unread_positions(table: Table, free: list[int]) -> None:
    """Attributes must not stand in for positions that are written in a way that we do not know."""
    for column in free:
        if table.holds_numbers(column) or table.types[column] in ("date", "boolean"):
            continue
        sample = table.sample(column)[:20]
        test = _has_digit if names.holds_positions(table.names[column]) else _is_tuple
        if 2 * sum(bool(test(cell[:200])) for cell in sample) > len(sample):
            raise ValueError(
                f"Column {table.names[column]!r} seems to hold positions, but {sample[0][:40]!r} "
                "cannot be read as one. "
                + Message("Give each coordinate a column, or choose other columns with {columns}.")
            )


def _account(table: Table, reasons: Mapping[int, str]) -> str:
    by_reason = defaultdict(list)
    for column, reason in reasons.items():
        by_reason[reason].append(table.names[column][:60])
    return "; ".join(f"{listing(found)} ({reason})" for reason, found in by_reason.items())
