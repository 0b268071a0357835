"""Where each point goes in a flat picture."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.space.metric import Metric

Box = tuple[tuple[float, float], tuple[float, float]]
Columns = Sequence[int | str]

SAMPLE_ROWS = 5000  # Principal components and frames are judged on about this many rows.
BLOCK_ROWS = 20_000  # Rows are projected in blocks, so that no copy of them all is made.
STRAY_SHARE = 0.01  # A frame may leave out this share of the rows on each side,
STRAY_RATIO = 8  # if they would make it this many times as wide.
UNLIKE_RATIO = 20  # A picture this much wider than high is stretched.


class Plane(NamedTuple):
    """Two coordinates for each row."""

    x: Floats
    y: Floats
    names: tuple[str, str]
    aspect: float | None  # How much longer a unit of y is drawn than one of x; None if it is free.
    period: float | None = None  # How far along x a map repeats itself.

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
        stride = len(self.x) // SAMPLE_ROWS + 1
        shares = [STRAY_SHARE, 1 - STRAY_SHARE]
        (left, right), (bottom, top) = (
            np.quantile(values[::stride], shares, method="nearest") for values in (self.x, self.y)
        )
        bulk = max(right - left, top - bottom)
        if not 0 < STRAY_RATIO * bulk < max(np.ptp(self.x), np.ptp(self.y)):
            return self.bounds()
        near = (abs(self.x - (left + right) / 2) < bulk) & (abs(self.y - (bottom + top) / 2) < bulk)
        return self._replace(x=self.x[near], y=self.y[near]).bounds()


def column_names(points: Any, names: Sequence[str] | None) -> list[str]:
    return [*map(str, names)] if names else [f"x{at}" for at in range(points.shape[1])]


def flatten(
    points: Any, metric: Metric, names: Sequence[str] | None, columns: Columns | None = None
) -> Plane:
    """Lay out places as a map, two columns as they are, and more by their principal components."""
    count = points.shape[1]
    names = column_names(points, names)
    if metric.name == "nan_euclidean":
        points = _without_gaps(points, metric.params.get("missing_values", np.nan))
    if columns is not None:
        across, up = _find_columns(columns, names)
        return Plane(_column(points, across), _column(points, up), (names[across], names[up]), None)
    if metric.name in ("earth", "haversine"):
        to_degrees = np.degrees if metric.name == "haversine" else np.asarray
        return _map(to_degrees(_column(points, 0)), to_degrees(_column(points, 1)))
    if count == 1:
        return Plane(_column(points, 0), np.arange(points.shape[0]) + 0.0, (names[0], "Row"), None)
    if count > 2:
        return _components(points, metric)
    plane = Plane(_column(points, 0), _column(points, 1), (names[0], names[1]), 1.0)
    width, height = (high - low for low, high in plane.frame())
    is_alike = width < UNLIKE_RATIO * height and height < UNLIKE_RATIO * width
    is_scaled = metric.name in ("seuclidean", "mahalanobis")
    return plane if is_alike and not is_scaled else plane._replace(aspect=None)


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
    # Places on both sides of the date line belong together.
    if np.ptp(eastward := longitude % 360) < np.ptp(longitude) / 2:
        longitude = eastward
    plane = Plane(longitude, latitude, ("Longitude (°)", "Latitude (°)"), None, period=360)
    middle = np.clip(np.mean(plane.frame()[1]), -89, 89)
    return plane._replace(aspect=float(1 / np.cos(np.radians(middle))))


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
    return Plane(x - x.mean(), y - y.mean(), ("First component", "Second component"), 1.0)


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
