"""Where each point goes in a flat picture."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from valleys.pipeline.ordering import FittedOrdering
from valleys.runtime.arrays import Floats
from valleys.space.metric import Metric

Box = tuple[tuple[float, float], tuple[float, float]]
Columns = Sequence[int | str]

SAMPLE_ROWS = 5000  # Principal components and frames are judged on about this many rows.
BLOCK_ROWS = 20_000  # Rows are projected in blocks, so that no copy of them all is made.
# A frame may leave out this share of the rows on each side, if they make it so many times as large.
STRAYS = [(0.05, 10), (0.01, 2)]
FLAT_RATIO = 0.6  # Three nameless columns are a scan if the last spreads this much less.
LEAST_GAP = 2  # The degrees of longitude without a place that are worth moving a map's edge to.
UNLIKE_RATIO = 20  # A picture this much wider than high is stretched.


class Plane(NamedTuple):
    """Two coordinates for each row."""

    x: Floats
    y: Floats
    names: tuple[str, str]
    aspect: float | None  # How much longer a unit of y is drawn than one of x; None if it is free.
    period: float | None = None  # How far along x a map repeats itself.
    kind: Literal["columns", "places", "sky", "components", "layout"] = "columns"

    def bounds(self) -> Box:
        """The box around all points."""
        return _pad(self.x.min(), self.x.max()), _pad(self.y.min(), self.y.max())

    def shape(self, box: Box) -> float:
        """The height of a picture of the box, as a share of its width, within reason."""
        (left, right), (bottom, top) = box
        shape = self.aspect * (top - bottom) / (right - left) if self.aspect else 0.75
        return min(max(shape, 0.4), 0.9)

    def frame(self) -> Box:
        """The box around all points, or around the bulk if a few strays would dwarf it."""
        plane = self
        for share, ratio in STRAYS:
            plane = plane._without_strays(share, ratio)
        return plane.bounds()

    def count_outside(self, box: Box) -> int:
        (left, right), (bottom, top) = box
        outside = (self.x < left) | (self.x > right) | (self.y < bottom) | (self.y > top)
        return int(np.count_nonzero(outside))

    def _without_strays(self, share: float, ratio: float) -> "Plane":
        stride = len(self.x) // SAMPLE_ROWS + 1
        (left, right), (bottom, top) = (
            np.quantile(values[::stride], [share, 1 - share], method="nearest")
            for values in (self.x, self.y)
        )
        bulk = max(right - left, top - bottom)
        if not 0 < ratio * bulk < self._size():
            return self
        offsets = np.maximum(abs(self.x - (left + right) / 2), abs(self.y - (bottom + top) / 2))
        near = offsets < bulk * ratio / 2
        rest = self._replace(x=self.x[near], y=self.y[near])
        return rest if ratio * rest._size() < self._size() else self

    def _size(self) -> float:
        return max(np.ptp(self.x), np.ptp(self.y))

    def as_read(self, x: float) -> float:
        """A map can run on past its seam, and its angles still read as usual."""
        if self.kind == "sky":
            return -x % 360
        return (x + 180) % 360 - 180 if self.period and abs(x) > 180 else x


def column_names(points: Any, names: Sequence[str] | None) -> list[str]:
    return [*map(str, names)] if names else [f"x{at}" for at in range(points.shape[1])]


def plane_of(ordering: FittedOrdering, columns: Columns | None = None) -> Plane:
    """Put rows that were laid out on their map, unless two of their own columns are asked for."""
    layout = ordering.layout
    if layout is None:
        data = ordering.require_points("A picture of the points")
        # Groups that were scaled one by one keep their units, in which one column may drown all.
        fits = ordering.groups.fitted.values() if ordering.groups else ()
        if columns is None and data.shape[1] > 2 and any(fit.scaling for fit in fits):
            data = data / np.where((spreads := data.std(axis=0)) > 0, spreads, 1)
        return flatten(data, ordering.metric, ordering.columns, columns)
    if columns is None:
        x, y = layout.map().T
        return Plane(x, y, ("Layout 1", "Layout 2"), 1.0, kind="layout")
    if layout.points is None:
        raise ValueError("columns needs the rows that were laid out, and this result has none.")
    return flatten(layout.points, layout.metric, layout.columns, columns)


def flatten(
    points: Any, metric: Metric, names: Sequence[str] | None, columns: Columns | None = None
) -> Plane:
    """Draw places as a map, a scan from above, two columns as they are, and more by components."""
    if "speed" in metric.params and columns is None:  # The last column is the time.
        points, names = points[:, :-1], names and names[:-1]
    count = points.shape[1]
    ground = _ground_columns(points, metric, names) if count > 2 else (0, 1)
    names = column_names(points, names)
    if metric.name in ("nan_euclidean", "gower"):
        points = _without_gaps(points, metric.params.get("missing_values", np.nan))
    if columns is not None:
        across, up = _find_columns(columns, names)
        return Plane(_column(points, across), _column(points, up), (names[across], names[up]), None)
    if metric.name in ("earth", "haversine"):
        to_degrees = np.degrees if metric.name == "haversine" else np.asarray
        return _map(to_degrees(_column(points, 0)), to_degrees(_column(points, 1)))
    if metric.name == "sky":
        # East is to the left, as one sees it.
        plane = _map(_column(points, 1), 180 - _column(points, 0) % 360)
        names = "Right ascension (°)", "Declination (°)"
        return plane._replace(x=plane.x - 180, names=names, kind="sky")
    if count == 1:
        return Plane(_column(points, 0), np.arange(points.shape[0]) + 0.0, (names[0], "Row"), None)
    if ground is None:
        return _components(points, metric)
    across, up = ground
    plane = Plane(_column(points, across), _column(points, up), (names[across], names[up]), 1.0)
    width, height = (high - low for low, high in plane.frame())
    is_alike = width < UNLIKE_RATIO * height and height < UNLIKE_RATIO * width
    is_scaled = metric.name in ("seuclidean", "mahalanobis")
    return plane if is_alike and not is_scaled else plane._replace(aspect=None)


def _ground_columns(
    points: Any, metric: Metric, names: Sequence[str] | None
) -> tuple[int, int] | None:
    """Return the columns of a scan's ground plan, or None if the points are no scan."""
    if names:
        # As in "X", "x (m)", "x_coord" or "Easting".
        words = [re.split(r"[\W_]", str(name).lower())[0] for name in names]
        for across, up in [("x", "y"), ("easting", "northing")]:
            if words.count(across) == words.count(up) == 1 and (len(words) == 3 or "z" in words):
                return words.index(across), words.index(up)
    elif points.shape[1] == 3 and metric.name == "euclidean":
        sample = _as_measured(points[:: points.shape[0] // SAMPLE_ROWS + 1], metric)
        *ground, height = (np.ptp(_column(sample, at)) for at in range(3))
        if height < FLAT_RATIO * min(ground) or "box" in metric.params:
            return 0, 1
    return None


def _without_gaps(points: Any, missing: float) -> Floats:
    """Draw a missing value at the mean of its column."""
    table = np.ma.masked_array(points, np.isnan(points) | (points == missing), dtype=float)
    return np.where(table.mask, table.mean(axis=0).filled(0), points)


def _pad(low: float, high: float) -> tuple[float, float]:
    margin = max(0.04 * (high - low), 1e-12 * abs(high)) if high > low else 0.05 * abs(high) or 1
    return float(low - margin), float(high + margin)


def _find_columns(columns: Columns, names: list[str]) -> list[int]:
    found = [names.index(column) if column in names else column for column in columns]
    if len(found) != 2 or not all(at in range(len(names)) for at in found):
        raise ValueError(
            f"columns must be two of the points' {len(names)} columns, by name or by number from "
            f"0, not {columns!r}."
        )
    return [int(at) for at in found]


def _column(points: Any, at: int) -> Floats:
    column = points[:, [at]]
    return np.asarray(column.toarray() if hasattr(column, "toarray") else column, float).ravel()


def _map(latitude: Floats, longitude: Floats) -> Plane:
    names = "Longitude (°)", "Latitude (°)"
    plane = Plane(_unbroken(longitude), latitude, names, None, period=360, kind="places")
    middle = np.clip(np.mean(plane.frame()[1]), -89, 89)
    return plane._replace(aspect=float(1 / np.cos(np.radians(middle))))


def _unbroken(longitude: Floats) -> Floats:
    """Put the map's edge at the date line, or in a far wider gap, where it tears nothing apart."""
    longitude = np.where(abs(longitude) > 180, (longitude + 180) % 360 - 180, longitude)
    eastward = np.sort(longitude)
    gaps = np.diff(eastward, append=eastward[0] + 360)
    if gaps.max() < max(2 * gaps[-1], LEAST_GAP):
        return longitude
    return np.where(longitude <= eastward[gaps.argmax()], longitude + 360, longitude)


def _components(points: Any, metric: Metric) -> Plane:
    """Project by subspace iteration, which needs only products, so sparse rows stay sparse."""
    rows, count = points.shape
    sample = _as_measured(points[:: rows // SAMPLE_ROWS + 1], metric)
    basis = np.random.default_rng(0).normal(size=(count, min(count, 12)))
    for _ in range(6):
        scores = sample @ basis
        scores -= scores.mean(axis=0)
        basis = np.linalg.qr(sample.T @ (scores / (abs(scores).max() or 1))).Q
    scores = sample @ basis
    directions = basis @ np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False).Vh.T
    directions = directions[:, [0, min(1, directions.shape[1] - 1)]]
    # A component's sign is arbitrary, and this one does not mirror a nearly flat cloud.
    directions *= np.sign(directions[abs(directions).argmax(axis=0), [0, 1]])

    blocks = (points[start : start + BLOCK_ROWS] for start in range(0, rows, BLOCK_ROWS))
    x, y = np.concatenate([_as_measured(block, metric) @ directions for block in blocks]).T
    names = "First component", "Second component"
    return Plane(x - x.mean(), y - y.mean(), names, 1.0, kind="components")


def _as_measured(rows: Any, metric: Metric) -> Any:
    """Return rows as floats, in which each row and column counts as it does for the metric."""
    rows = rows.astype(float) if hasattr(rows, "toarray") else np.asarray(rows, float)
    if metric.name == "seuclidean":
        variances = np.asarray(metric.params["V"], float)
        return rows * np.where(variances > 0, variances, np.inf) ** -0.5
    if metric.name == "cosine":
        rows = rows / max(abs(rows).max(), 1e-300)  # Keeps the squares in range.
        squares = (rows * rows).sum(axis=1)
        return rows * np.where(squares > 0, squares, 1)[:, None] ** -0.5
    return rows
