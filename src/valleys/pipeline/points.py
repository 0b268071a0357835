"""The first step of a fit: from the user's data to a checked space."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from valleys.pipeline.methods import SUBSPACES
from valleys.pipeline.settings import DISTANCES, Settings
from valleys.pipeline.units import read_distance, read_duration
from valleys.runtime.arrays import Flags
from valleys.space.categories import as_codes
from valleys.space.checks import as_floats, check_weights, is_sparse
from valleys.space.metric import main_name
from valleys.space.metrics.spacetime import speed_for
from valleys.space.space import Space, check_space
from valleys.tables.selection import Selection, is_frame
from valleys.tables.wording import Message, Option

if TYPE_CHECKING:
    from valleys.tables.points import Points
    from valleys.tables.table import Table


class Prepared(NamedTuple):
    """The points, what was chosen to get them, and the settings with no unit left in them."""

    space: Space
    selection: Selection | None
    settings: Settings

    @property
    def kept(self) -> Flags:
        """Which rows of the input are points."""
        return np.ones(len(self.space), bool) if self.selection is None else self.selection.kept


def prepare(
    data: Any, settings: Settings, n_jobs: int | None = None, for_outliers: bool = False
) -> Prepared:
    """Choose a frame's columns, rows and scaling. An array is used as given."""
    metric = "euclidean" if settings.metric is None else settings.metric
    weights, selection = settings.sample_weight, None
    is_scaled = settings.scale not in ("auto", "none")
    if is_frame(data):
        points = _choose(data, settings, n_jobs, for_outliers)
        data, metric, selection = points.values, points.metric, points.selection
        metric, weights = settings.metric if metric == "callable" else metric, points.weights
    elif (settings.columns, settings.time) != (None, None) or settings.missing or is_scaled:
        raise ValueError(
            "columns, scale, missing and time are for a data frame. An array is used as given."
        )
    settings = without_units(settings, main_name(metric), selection)
    params = {**(selection.metric_params if selection else {}), **(settings.metric_params or {})}
    space = check_but_gaps(lambda rows: check_space(rows, metric, params, weights), data, selection)
    if selection is not None:
        space = replace(space, columns=selection.titles)
    return Prepared(space, selection, settings)


def prepare_like(
    earlier: Space, selection: Selection | None, data: Any, settings: Settings, n_jobs: int | None
) -> Prepared:
    """Make points of later rows, with the columns, the scaling and the metric of an earlier fit."""
    weights = settings.sample_weight
    if selection is not None and is_frame(data):
        from valleys.tables.frames import as_table
        from valleys.tables.points import matching_points

        table = as_table(data, n_jobs)
        points = matching_points(table, selection, weight=weights)
        data, weights, selection = points.values, points.weights, points.selection
    elif selection is not None:
        data = place(selection, data, n_jobs)[0]
        selection = replace(selection, kept=np.ones(np.shape(data)[0], bool), gapped=None, notes=())
    if (space := earlier.outside(data)).is_chunked:
        raise ValueError("previous needs rows in memory. Pass X.compute().")
    space = replace(space, weights=check_weights(weights, len(space)))
    return Prepared(space, selection, in_numbers(settings, space.metric.name, selection))


def check_but_gaps(check: Callable[[Any], Space], data: Any, chosen: Selection | None) -> Space:
    """Check the points, but for the gaps that were kept on purpose. Infinity is one too."""
    if not (chosen and chosen.keeps_gaps) or (is_known := np.isfinite(data)).all():
        return check(data)
    space = check(np.where(is_known, data, 0))
    if space.is_chunked:  # The check has put whole rows in each chunk, which kernels rely on.
        is_known = is_known.rechunk(space.points.chunks)
    return replace(space, points=np.where(is_known, space.points, np.nan))


def place(selection: Selection | None, data: Any, n_jobs: int | None) -> tuple[Any, Flags | None]:
    """Make points of new rows as a fit made its own, and return which rows of a frame those are.

    An array has the chosen columns, in their order and their own units.
    """
    if isinstance(data, Selection):  # The command has found the points, so as to tell of them.
        return cast("Points", data).values, data.kept
    if selection is None:
        return data, None
    if is_frame(data) and selection.metric != "precomputed":
        from valleys.tables.frames import as_table
        from valleys.tables.points import NoPoints, matching_points

        table = as_table(data, n_jobs)
        try:
            points = matching_points(table, selection)
        except NoPoints:  # A search needs a query, whose answer then goes to no row.
            return np.ones((1, selection.width)), np.zeros(len(table), bool)
        return points.values, points.kept
    data = as_codes(data, selection.levels) if selection.levels else data
    if selection.scaling.name == "none":
        return np.asarray(data) if selection.levels else data, None
    values = as_floats(data.toarray() if is_sparse(data) else data)
    if values.shape[1] != selection.width:
        raise ValueError(f"X has {values.shape[1]} columns, but the fit had {selection.width}.")
    return selection.scaling.apply(values), None


def in_numbers(settings: Settings, metric: str, selection: Selection | None) -> Settings:
    """Turn the distances that were given with a unit into the metric's own."""
    metres = 1.0 if metric == "earth" else selection and selection.metres
    arguments, numbers = settings.arguments(), {}
    for name in filter(arguments.__contains__, DISTANCES):
        value, unit = read_distance(arguments[name])
        if unit == "m" and not metres:
            raise ValueError(
                Message("{} has a unit, but the metric is {}. ", Option(name), metric)
                + Message(
                    "Give a bare number, or {crs}, or for places {columns} {metric}.",
                    columns=["LATITUDE", "LONGITUDE"],
                    metric="earth",
                )
            )
        if unit == "deg" and metric != "sky":
            raise ValueError(
                Message("{} is an angle, but the metric is {}. ", Option(name), metric)
                + Message(
                    "Give a bare number, or for stars {columns} {metric}.",
                    columns=["RA", "DEC"],
                    metric="sky",
                )
            )
        numbers[name] = value / metres if unit == "m" else value
    return replace(settings, parameters={**(settings.parameters or {}), **numbers})


def without_units(settings: Settings, metric: str, selection: Selection | None) -> Settings:
    """Also a gap in time of ``within``. It counts as ``eps``, which the metric knows as a speed."""
    settings = in_numbers(settings, metric, selection)
    if settings.within is None:
        return settings
    duration, unit = read_duration(settings.within)
    if selection and selection.is_dated and not unit:
        raise ValueError(
            Message("The times are dates, so {within} needs a unit, as in {}d.", f"{duration:g}")
        )
    if selection and unit and not selection.is_dated:
        raise ValueError(
            Message("The times are no dates, so give {within} as a bare number in their unit.")
        )
    params, arguments = settings.metric_params or {}, settings.arguments()
    distance = arguments.get("eps", arguments.get("max_eps"))
    if not settings.distance or not distance or "speed" in params:
        raise ValueError(
            Message("{within} needs {eps} or {max_eps}, the distance that it counts as.")
        )
    speed = speed_for(distance, duration)
    return replace(settings, within=None, metric_params={**params, "speed": speed})


def _choose(frame: Any, settings: Settings, n_jobs: int | None, for_outliers: bool) -> "Points":
    from valleys.tables.frames import as_table  # Arrow takes a quarter of a second to import.
    from valleys.tables.points import find_points

    params, weights = settings.metric_params or {}, settings.sample_weight
    if (settings.time is None) == (settings.within is not None or "speed" in params):
        raise ValueError(
            Message("{time} and {within} go together: a column of times, and a gap such as 2d.")
        )
    table = as_table(frame, n_jobs)
    distance = settings.distance or ("bare" if params.keys() - {"p"} else None)
    columns = _column_names(table, settings.columns or ())
    points = find_points(
        table, columns, metric=settings.metric, scale=settings.scale, weight=weights,
        distance=distance, time=settings.time, as_dates=True,
        missing=settings.missing, by=settings.by, known=settings.known, for_outliers=for_outliers,
    )  # fmt: skip
    if settings.algorithm in SUBSPACES and settings.scale != "adaptive" == points.scaling.name:
        # These look for planes, which a logarithm would bend, and weigh the columns themselves.
        return _choose(table, replace(settings, scale="robust"), n_jobs, for_outliers)
    if "box" in params and points.scaling.name != "none":
        raise ValueError(
            Message("{scale} would distort the box. Leave it out.", scale=points.scaling.name)
        )
    return points


def _column_names(table: "Table", labels: tuple[int | str, ...]) -> list[str]:
    """In Python a number is a column's label, or else counts from 0. As text it counts from 1."""
    return [
        str(each + 1) if isinstance(each, int) and str(each) not in table.names else str(each)
        for each in labels
    ]
