"""Generated scenes: shapes of many kinds and densities, pushed together until they almost touch."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import cKDTree

Labelled = tuple[np.ndarray, np.ndarray]


class Shape(NamedTuple):
    points: np.ndarray
    body: np.ndarray  # Those that are not in a tail.
    spacing: float


def log_uniform(rng: Generator, low: float, high: float, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def turned(rng: Generator, points: np.ndarray) -> np.ndarray:
    return points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0]


def gaussian(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    points = rng.normal(size=(rows, columns))
    widths = np.exp(rng.normal(0, rng.choice([0, 0.4, 0.8]), columns))
    return points * widths, np.linalg.norm(points, axis=1) < np.sqrt(columns) + 0.5


def solid(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """An evenly filled diamond, ellipse or box."""
    points = rng.uniform(-1, 1, (8 * rows + 50, columns))
    points = points[np.linalg.norm(points, rng.choice([1, 2, 2, np.inf]), axis=1) < 1][:rows]
    widths = np.exp(rng.normal(0, rng.choice([0, 0.4, 1]), columns))
    return points * widths, np.ones(len(points), bool)


def stroke(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A ring, an arc, a wave or a line with corners, of any thickness."""
    time, kind = np.linspace(0, 1, 400), rng.integers(4)
    headings = [
        2 * np.pi * time,
        rng.uniform(0, 4.5) * time,
        rng.uniform(0.3, 1.3) * np.sin(rng.uniform(4, 14) * time),
        rng.uniform(-1.2, 1.2, 5)[(time * rng.uniform(1.5, 4.9)).astype(int)],
    ][kind]
    path = np.exp(1j * headings).cumsum() / len(time)
    along = np.interp(rng.random(rows), time, path - path.mean())
    is_even = rng.random() < 0.5
    aside = rng.uniform(-1.7, 1.7, (rows, columns)) if is_even else rng.normal(size=(rows, columns))
    points = log_uniform(rng, 0.002, 0.035) * aside
    points[:, :2] += np.column_stack([along.real, along.imag])
    return points, is_even | (np.linalg.norm(aside, axis=1) < np.sqrt(columns) + 0.3)


def shape(rng: Generator, kind, rows: int, columns: int, spacing: float, is_drawn: bool) -> Shape:
    """Points that were drawn by hand keep apart, so of each near pair one is dropped."""
    points, is_body = kind(rng, rows * (3 if is_drawn else 1), columns)
    while len(points) > rows:
        lengths, others = (found[:, 1] for found in cKDTree(points).query(points, 2))
        keep = (lengths > np.quantile(lengths, 0.8)) | (others < np.arange(len(points)))
        points, is_body = points[keep], is_body[keep]
    radii = cKDTree(points).query(points[:100], [min(5, len(points))])[0]
    points = turned(rng, points) * spacing * 1.1 / np.median(radii)
    return Shape(points, points[is_body] if is_body.any() else points, spacing)


def placed(rng: Generator, new: Shape, others: list[Shape], gap: float) -> Shape:
    """Move a shape outwards from the middle of another one until it is clear of all."""
    spacings = np.concatenate([np.full(len(one.body), one.spacing) for one in others])
    tree = cKDTree(np.vstack([one.body for one in others]))
    at = others[rng.integers(len(others))].body.mean(axis=0)
    way = turned(rng, np.eye(len(at)))[0] * rng.choice([-1, 1])
    while True:
        lengths, nearest = tree.query(new.body[:300] + at)
        lacking = np.max(gap * np.sqrt(new.spacing * spacings[nearest]) - lengths)
        if lacking <= 0:
            return Shape(new.points + at, new.body + at, new.spacing)
        at = at + way * (lacking + 0.3 * new.spacing)


def scene(rng: Generator, count: int | None = None, has_background: bool = False) -> Labelled:
    """Shapes with gaps from hardly visible to wide. Some have a few strays around them."""
    columns, is_drawn = rng.choice([2, 2, 2, 2, 3]), rng.random() < 0.2
    usual, gap = log_uniform(rng, 40, 300 if is_drawn else 1200), log_uniform(rng, 1.3, 8)
    kinds = rng.dirichlet([0.6] * 3)
    sizes, densities = rng.choice([0, 0.4, 1]), rng.choice([0, 0.15, 0.4, 0.9])
    shapes: list[Shape] = []
    for _ in range(count or int(log_uniform(rng, 2, 11))):
        rows = int(min(usual * np.exp(rng.normal(0, sizes)), 3000)) + 15
        kind = rng.choice([gaussian, solid, stroke], p=kinds)
        rows += 80 * (kind is stroke)
        new = shape(rng, kind, rows, columns, np.exp(rng.normal(0, densities)), is_drawn)
        own_gap = gap * rng.uniform(1, 1.6) * (2 if has_background else 1)
        shapes.append(placed(rng, new, shapes, own_gap) if shapes else new)
    points = np.vstack([one.points for one in shapes])
    labels = np.repeat(np.arange(len(shapes)), [len(one.points) for one in shapes])
    extra = _background(rng, shapes, has_background)
    return np.vstack([points, extra]), np.append(labels, np.full(len(extra), -1))


def noisy_scene(rng: Generator) -> Labelled:
    """Shapes in an even background, at times with a thin line of noise through them."""
    return scene(rng, has_background=True)


def islands(rng: Generator) -> Labelled:
    """Evenly filled regions that take up much of a square, as on a map, often in a background."""
    side, smooth = 160, rng.uniform(7, 16)
    warps = ndimage.gaussian_filter(rng.normal(size=(2, side, side)), (0, smooth, smooth))
    cells = (np.mgrid[:side, :side] + warps / warps.std() * rng.uniform(0, 0.7) * smooth).T
    seeds = rng.uniform(0, side, (rng.integers(4, 30), 2))
    region = cKDTree(seeds).query(cells)[1] % rng.integers(3, 10)
    is_inner = ndimage.maximum_filter(region, 3) == ndimage.minimum_filter(region, 3)
    rows, margin = int(log_uniform(rng, 600, 10_000)), rng.integers(1, 20)
    is_inner[:margin] = is_inner[-margin:] = is_inner[:, :margin] = is_inner[:, -margin:] = False
    spacing, has_background = side * (0.5 / rows) ** 0.5, rng.random() < 0.65
    shore = spacing * rng.uniform(0.7, 2.5) * (1 + has_background)
    is_land = ndimage.distance_transform_edt(is_inner) > shore
    land, count = ndimage.label(ndimage.binary_opening(is_land, iterations=int(2.5 * spacing) + 1))
    density = np.exp(rng.normal(0, rng.choice([0, 0, 0.3, 0.6]), count + 1)) / spacing**2
    density[np.bincount(land.ravel()) * density < 30] = 0
    is_island = (density > 0) & (np.arange(count + 1) > 0)
    if is_island.sum() < 2:
        return islands(rng)
    density[~is_island] = has_background * density[is_island].min() / log_uniform(rng, 5, 40)
    points = np.indices(land.shape).reshape(2, -1).T.repeat(rng.poisson(density[land.ravel()]), 0)
    labels = np.where(is_island, is_island.cumsum() - 1, -1)[land[*points.T]]
    points = rng.normal(points + rng.random(points.shape), spacing * rng.choice([0, 0.3]))
    return points, labels


def one_shape(rng: Generator) -> Labelled:
    """A shape by itself, or one skewed or heavy-tailed class."""
    if rng.random() < 0.7:
        return scene(rng, count=1)
    size = int(log_uniform(rng, 30, 5000)), rng.choice([1, 2, 2, 3, 5, 10])
    points = [rng.lognormal(0, 0.6, size), rng.exponential(1, size), rng.standard_t(5, size)]
    points = points[rng.integers(3)] * np.exp(rng.normal(0, 0.5, size[1]))
    return points, np.zeros(len(points), int)


def _background(rng: Generator, shapes: list[Shape], is_thick: bool) -> np.ndarray:
    body = np.vstack([one.body for one in shapes])
    spacing, margin = (
        max(one.spacing for one in shapes),
        log_uniform(rng, 0.01, 0.3) * body.std(0).max(),
    )
    low, high = body.min(axis=0) - 3 * margin, body.max(axis=0) + 3 * margin
    if is_thick:
        count = np.prod((high - low) / spacing) / log_uniform(rng, 5, 100)
        count = int(np.clip(count, 0.02 * len(body), len(body)))
    else:
        count = rng.integers(3, 5 + len(body) // 40) * (rng.random() < 0.15)
    points = rng.uniform(low, high, (count, len(low)))
    if is_thick and rng.random() < 0.15:
        steps = int(np.linalg.norm(high - low) / spacing * rng.uniform(0.5, 1.2))
        line = np.linspace(low, high, min(steps, len(body) // 10))
        points = np.vstack([points, rng.normal(line, spacing / 3)])
    # Whoever labels a picture gives the points within a shape to that shape.
    return points[cKDTree(body).query(points)[0] > spacing * rng.choice([0, 1, 1])]
