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


def find_points(
    table: Table,
    columns: Sequence[str] = (),
    metric: Any = None,
    scale: str = "auto",
    weight: Any = None,
    distance: Distance = None,
    time: str | None = None,
    as_dates: bool = False,
    crs: str | None = None,
    missing: Codes = None,
    by: Any = None,
    for_outliers: bool = False,
    levels: Sequence[Levels] = (),
    known: Any = None,
) -> Points:
    """Choose whatever the user has not, and leave out the rows that lack a value.

    ``as_dates`` has a time in numbers, such as 20240131, read as dates if it can be. ``crs`` and
    ``levels`` are the reference system and the categories of an earlier fit. ``weight``, ``by``
    and ``known`` are a column's name, or a value for each row.
    ``for_outliers`` hides no odd value: every column keeps its weight, and rows stay that have a
    gap or a code such as 9999 among their measurements.
    """
    check_choice("scale", scale, RULES)
    if not len(table) or not table.names:
        raise ValueError(f"The table has no {'columns' if len(table) else 'rows'}.")
    named = metric.lower() if isinstance(metric, str) else None if metric is None else "callable"
    weighed, timed, grouped, classed = aside = [
        table.find(name) if isinstance(name, str) else None for name in (weight, time, by, known)
    ]
    free = [at for at in range(len(table.names)) if at not in aside]
    if not columns:
        choice = choose_columns(table, free, named, distance == "metres", for_outliers)
    elif chosen := [at for at in map(table.find, columns) if at not in (timed, grouped, classed)]:
        choice = named_columns(table, free, chosen, named)
    else:
        raise ValueError(
            Message("No column is left for the coordinates. Name others in {columns}.")
        )
    left_out = {column: choice.reasons[column] for column in sorted({*free} - {*choice.columns})}
    notes = [f"Left out {account(table, left_out)}."] if left_out and not columns else []

    if choice.metric == "gower":
        values, levels, categorical = read_mixed(table, choice.columns, levels)
        positions = Positions(values, choice.columns, "gower", is_one_space=False)
    else:
        positions = read_positions(table, choice.columns, choice.metric, distance == "metres", crs)
        categorical = ()
    notes += [*choice.notes, *positions.notes]
    missing = check_codes(table.origin.missing) if missing is None else missing
    by_median = for_outliers and not distance and timed is None and _are_separate(table, positions)
    if by_median and named is None:
        positions = positions._replace(metric="manhattan")
    is_summed = by_median and main_name(positions.metric) == "manhattan"
    if (keeps_gaps := is_summed and scale in ("auto", "none")) and missing:
        is_code = np.isin(positions.values, np.array(missing, positions.values.dtype))
        positions = positions._replace(values=np.where(is_code, np.nan, positions.values))
    codes = () if keeps_gaps else missing
    values, kept, has_gap = find_kept(table, positions, codes, notes, keeps_gaps)
    weights = None if isinstance(weight, str) else check_weights(weight, len(table))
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
    gapped = gapped_weights = None
    if has_gap.any() and timed is None and by is None:
        gapped = np.where(has_gap[~kept, None], values[~kept], np.nan)
        gapped_weights = None if weights is None else np.fmax(weights[~kept], 0)
    if not kept.all():
        values, weights = values[kept], None if weights is None else weights[kept]

    header = [table.names[column] for column in positions.columns]
    rule = _settle_rule(scale, positions, timed is not None)
    if for_outliers and scale == "auto" and positions.metric != "gower":
        rule = "mad" if by_median else "none"
    if rule == "auto" and distance:
        rule = "none"
        if positions.metric != "gower" and drowns(values, header):
            notes.append(
                "The distance is in the columns' own units, in which some count for far more than "
                "others. "
                + Message("For one in standard deviations, give {scale}.", scale="robust")
            )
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
        levels=tuple(levels),
        categorical=categorical,
        gapped=gapped,
        gapped_weights=gapped_weights,
        by=None if grouped is None else table.names[grouped],
        known=None if classed is None else table.names[classed],
        notes=(*table.origin.notes, *notes),
    )
    if by is not None and points.metric != "gower":
        return replace(points, group_scale=rule)
    return points if rule == "none" else points.scaled(_fit_scaling(points, rule))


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


def _settle_rule(scale: str, positions: Positions, is_timed: bool) -> str:
    """Refuse a scaling that would distort, and turn "auto" off where nothing may be scaled."""
    metric = positions.metric
    is_idle = metric == "gower" and scale != "adaptive"  # It divides by the ranges itself.
    if scale not in ("auto", "none") and (is_timed or is_idle or metric in _UNSCALABLE):
        what = "space and time" if is_timed else f"the {metric} metric"
        raise ValueError(Message("{scale} would distort {}. Leave it out.", what, scale=scale))
    if scale != "auto":
        return scale
    may_scale = metric in (*_SCALED_METRICS, "gower") and not positions.is_one_space
    return "auto" if may_scale and not is_timed else "none"


def matching_points(
    table: Table, selection: Selection, columns: Sequence[str] = (), weight: Any = None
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
        selection.levels,
        selection.known if selection.known in table.names else None,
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
