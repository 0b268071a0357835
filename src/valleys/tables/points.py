"""From a Table to the points to cluster: their columns, rows, weights, scaling and metric."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.categories import Levels
from valleys.space.checks import check_choice, check_weights
from valleys.space.metric import main_name
from valleys.tables import names
from valleys.tables.categories import read_mixed
from valleys.tables.cells import Codes, check_codes
from valleys.tables.columns import account, choose_columns, named_columns
from valleys.tables.deviations import median_scaling
from valleys.tables.geometry import main_geometry
from valleys.tables.positions import Positions, read_positions
from valleys.tables.rows import find_complete, find_kept, has_codes, read_times, refuse_row
from valleys.tables.scaling import RULES, Scaling, choose_scaling, drowns, gower_scaling
from valleys.tables.selection import Selection
from valleys.tables.table import Table
from valleys.tables.wording import Message

# Only under these does a column's unit weigh in. The rest ignore it, or need the values as given.
_SCALED_METRICS = {"euclidean", "l2", "sqeuclidean", "manhattan", "cityblock", "l1", "chebyshev"}
_SCALED_METRICS |= {"minkowski", "cosine", "correlation"}
_UNSCALABLE = ("earth", "sky", "haversine", "precomputed", "nan_euclidean")
_DROWNED = (
    "The distance is in the columns' own units, in which some count for far more than others. "
    + Message("For one in standard deviations, give {scale}.", scale="robust")
)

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
        values, gapped = scaling.apply(self.values), self.gapped
        gapped = None if gapped is None else scaling.apply(gapped)
        return replace(self, values=values, gapped=gapped, scaling=scaling, metres=metres)


@dataclass(frozen=True, kw_only=True)
class _Request:
    """What the user, or an earlier fit, has settled."""

    columns: Sequence[str]
    metric: Any = None
    scale: str = "auto"
    distance: Distance = None
    missing: Codes = None
    time: str | None = None
    as_dates: bool = False  # Whether a time such as 20240131 is read as a date if it can be.
    # Each of these three is a column's name, or a value for each row.
    weight: Any = None
    by: Any = None
    known: Any = None
    # Hide no odd value: every column keeps its weight, and rows stay that have a gap or a code.
    for_outliers: bool = False
    # The reference system and the categories of an earlier fit.
    crs: str | None = None
    levels: Sequence[Levels] = ()


def find_points(table: Table, columns: Sequence[str] = (), **settled: Any) -> Points:
    """Choose whatever a ``_Request`` leaves open, and leave out the rows that lack a value."""
    asked = _Request(columns=columns, **settled)
    check_choice("scale", asked.scale, RULES)
    if not len(table) or not table.names:
        raise ValueError(f"The table has no {'columns' if len(table) else 'rows'}.")
    positions, points = _read_columns(table, asked)
    points, rule = _with_rule(points, positions, asked)
    points = _keep_rows(table, positions._replace(metric=points.metric), points, asked)
    table.forget_numbers()
    if rule == "auto" and asked.distance:
        is_drowned = points.metric != "gower" and drowns(points.values, points.columns)
        points, rule = replace(points, notes=(*points.notes, *[_DROWNED] * is_drowned)), "none"
    if asked.by is not None and points.metric != "gower":
        return replace(points, group_scale=rule)
    return points if rule == "none" else points.scaled(_fit_scaling(points, rule))


def _read_columns(table: Table, asked: _Request) -> tuple[Positions, Points]:
    """Choose the columns and the metric, and return the values of all rows."""
    metric = asked.metric
    named = metric.lower() if isinstance(metric, str) else None if metric is None else "callable"
    roles = {"weight": asked.weight, "time": asked.time, "by": asked.by, "known": asked.known}
    aside = {role: table.find(name) for role, name in roles.items() if isinstance(name, str)}
    free = [at for at in range(len(table.names)) if at not in aside.values()]
    barred = [at for role, at in aside.items() if role != "weight"]
    in_metres = asked.distance == "metres"
    if not asked.columns:
        choice = choose_columns(table, free, named, in_metres, asked.for_outliers)
    elif chosen := [at for at in map(table.find, asked.columns) if at not in barred]:
        choice = named_columns(table, free, chosen, named)
    else:
        raise ValueError(
            Message("No column is left for the coordinates. Name others in {columns}.")
        )
    left_out = {column: choice.reasons[column] for column in sorted({*free} - {*choice.columns})}
    notes = [f"Left out {account(table, left_out)}."] if left_out and not asked.columns else []

    told: dict[str, Any] = {role: table.names[at] for role, at in aside.items()}
    if choice.metric == "gower":
        values, told["levels"], told["categorical"] = read_mixed(
            table, choice.columns, asked.levels
        )
        positions = Positions(values, choice.columns, "gower", is_one_space=False)
    else:
        positions = read_positions(table, choice.columns, choice.metric, in_metres, asked.crs)
    return positions, Points(
        values=positions.values,
        columns=tuple(table.names[column] for column in positions.columns),
        indices=tuple(positions.columns),
        width=positions.values.shape[1] + (asked.time is not None),
        metric=positions.metric,
        left_out={table.names[column]: reason for column, reason in left_out.items()},
        scaling=Scaling(),
        kept=np.ones(len(table), bool),
        metres=positions.metres,
        crs=positions.crs,
        source_crs=positions.source_crs,
        missing=check_codes(table.origin.missing) if asked.missing is None else asked.missing,
        notes=(*table.origin.notes, *notes, *choice.notes, *positions.notes),
        **told,
    )


def _with_rule(points: Points, positions: Positions, asked: _Request) -> tuple[Points, str]:
    """Settle the rule of scaling, and for outliers the metric and whether gaps are kept."""
    scale, metric, is_timed = asked.scale, points.metric, asked.time is not None
    is_idle = metric == "gower" and scale != "adaptive"  # It divides by the ranges itself.
    if scale not in ("auto", "none") and (is_timed or is_idle or metric in _UNSCALABLE):
        what = "space and time" if is_timed else f"the {metric} metric"
        raise ValueError(Message("{scale} would distort {}. Leave it out.", what, scale=scale))
    may_scale = metric in (*_SCALED_METRICS, "gower") and not (positions.is_one_space or is_timed)
    if not asked.for_outliers or metric == "gower":
        return points, "none" if scale == "auto" and not may_scale else scale
    spaces = names.frames(points.columns)
    are_axes = len(spaces) > len(set(spaces)) == 1
    if not may_scale or are_axes or asked.distance or metric in ("cosine", "correlation"):
        return points, "none" if scale == "auto" else scale
    metric = "manhattan" if asked.metric is None else metric
    keeps_gaps = main_name(metric) == "manhattan" and scale in ("auto", "none")
    return replace(
        points, metric=metric, keeps_gaps=keeps_gaps
    ), "mad" if scale == "auto" else scale


def _keep_rows(table: Table, positions: Positions, points: Points, asked: _Request) -> Points:
    """Add the weights and the times, and drop the rows that are no points."""
    notes, missing = list(points.notes), points.missing
    if points.keeps_gaps and missing:
        is_code = np.isin(positions.values, np.array(missing, positions.values.dtype))
        positions = positions._replace(values=np.where(is_code, np.nan, positions.values))
    codes = () if points.keeps_gaps else missing
    values, kept, has_gap = find_kept(table, positions, codes, notes, points.keeps_gaps)
    if isinstance(asked.weight, str):
        weights: Any = table.column(column := table.find(asked.weight)).astype(float)
        kept &= ~(is_coded := has_codes(table, column, weights, missing, notes))
        refuse_row(table, column, (weights < 0) & ~is_coded, "a weight cannot be negative.")
        kept &= find_complete(table, [column], weights[:, None], notes)
    else:
        weights = check_weights(asked.weight, len(table))
    if asked.time is not None:
        times, is_dated = read_times(table, column := table.find(asked.time), asked.as_dates, notes)
        kept &= ~has_codes(table, column, times, missing, notes) & np.isfinite(times)
        values, points = np.hstack([values, times[:, None]]), replace(points, is_dated=is_dated)
    elif has_gap.any() and asked.by is None:
        points = replace(
            points,
            gapped=np.where(has_gap[~kept, None], values[~kept], np.nan),
            gapped_weights=None if weights is None else np.fmax(weights[~kept], 0),
        )
    if not kept.any():
        raise NoPoints(
            "No row has a number in every column used. " + Message("Choose fewer with {columns}.")
        )
    if not kept.all():
        values, weights = values[kept], None if weights is None else weights[kept]
    return replace(points, values=values, weights=weights, kept=kept, notes=tuple(notes))


def _fit_scaling(points: Points, rule: str) -> Scaling:
    values, weights = points.values, points.weights
    if rule == "mad":
        return median_scaling(values, points.columns, weights)
    if weights is not None and 0 < np.count_nonzero(weights) < len(weights):
        values = values[weights > 0]
    if points.metric != "gower":
        return choose_scaling(values, points.columns, rule)
    is_number = np.array([each is None for each in points.levels])
    is_number[[*points.categorical]] = False
    return gower_scaling(values, is_number) if is_number.any() else Scaling()


def matching_points(
    table: Table, selection: Selection, columns: Sequence[str] = (), weight: Any = None
) -> Points:
    """Find in new rows the columns of an earlier choice, and scale them as those were."""
    points = find_points(
        table,
        columns or _same_columns(table, selection),
        metric=selection.metric,
        scale="none",
        missing=selection.missing,
        time=selection.time,
        as_dates=selection.is_dated,
        weight=weight,
        by=selection.by if selection.by in table.names else None,
        known=selection.known if selection.known in table.names else None,
        for_outliers=selection.keeps_gaps,
        crs=selection.crs,
        levels=selection.levels,
    )
    if selection.width not in (0, found := points.values.shape[1]):
        raise ValueError(
            f"The result has {selection.width} coordinates, and the table {found}. "
            + Message("Give {columns}.")
        )
    return points.scaled(selection.scaling)


def _same_columns(table: Table, selection: Selection) -> Sequence[str]:
    wanted = selection.columns
    has_all = set(wanted) <= set(table.names)
    if table.origin.is_matrix:  # It has the chosen columns in their order, unless it has more.
        return wanted if has_all and len(table.names) > selection.width else []
    if has_all:
        return wanted
    if main_geometry(table) is not None and (selection.metres or len(wanted) < selection.width):
        return []  # Each format has its own name for it.
    if selection.crs and names.places(table.names):
        return []
    # Places go by many names, and a result without names leaves nothing to match.
    is_nameless = all(names.is_default(name) for name in wanted)
    return [] if is_nameless or (names.places(wanted) and names.places(table.names)) else wanted
