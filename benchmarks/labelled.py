"""Generated points with known clusters, of the kinds that published benchmarks have."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

Labelled = tuple[np.ndarray, np.ndarray]


def varied_density(rng: Generator) -> Labelled:
    """Boxes and Gaussians whose densities differ a hundredfold."""
    parts = []
    for centre in spaced(rng, rng.integers(2, 7), 2, gap=5):
        size, width = (rng.integers(40, 400), 2), np.exp(rng.uniform(-1.6, 0))
        shape = rng.normal(size=size) if rng.random() < 0.5 else rng.uniform(-1.7, 1.7, size)
        parts.append(centre + width * shape)
    return shuffled(rng, parts)


def nested(rng: Generator) -> Labelled:
    """A ball within circles or spheres."""
    columns = rng.integers(2, 4)
    parts = [0.15 * rng.normal(size=(rng.integers(80, 400), columns))]
    for radius in range(1, rng.integers(2, 5)):
        rays = rng.normal(size=(rng.integers(150, 400) * radius ** (columns - 1), columns))
        shell = radius * rays / np.linalg.norm(rays, axis=1, keepdims=True)
        parts.append(rng.normal(shell, rng.uniform(0.02, 0.1)))
    return shuffled(rng, parts)


def non_convex(rng: Generator) -> Labelled:
    """Waves that lie within each other, or the arms of a spiral."""
    return shuffled(rng, curves(rng))


def noise(rng: Generator) -> Labelled:
    """Curves in an even background of 5 to 30% as many rows."""
    parts = curves(rng)
    points = np.vstack(parts)
    size = int(len(points) * rng.uniform(0.05, 0.3)), 2
    return shuffled(rng, parts, rng.uniform(points.min(axis=0) - 1, points.max(axis=0) + 1, size))


def gaussian_overlap(rng: Generator) -> Labelled:
    """Up to 25 Gaussians, 3.5 to 6 deviations apart."""
    centres = spaced(rng, rng.integers(2, 26), rng.integers(2, 4), gap=rng.uniform(3.5, 6))
    sizes = (rng.integers(60, 300) * rng.uniform(0.7, 1.3, len(centres))).astype(int)
    parts = [rng.normal(at, 1, (size, len(at))) for at, size in zip(centres, sizes, strict=True)]
    return shuffled(rng, parts)


def table(rng: Generator) -> Labelled:
    """Skewed classes of unequal size, in up to 40 correlated columns."""
    factors = rng.integers(3, 9)
    mixing = rng.normal(size=(factors, rng.integers(factors, 41)))
    parts = [
        (centre + rng.gamma(4, 0.5, (rng.integers(30, 300), factors))) @ mixing
        for centre in spaced(rng, rng.integers(2, 9), factors, gap=rng.uniform(3, 6))
    ]
    return shuffled(rng, parts)


FAMILIES: dict[str, Callable[[Generator], Labelled]] = {
    "varied density": varied_density,
    "nested": nested,
    "non-convex": non_convex,
    "noise": noise,
    "Gaussian overlap": gaussian_overlap,
    "table": table,
}


def curves(rng: Generator) -> list[np.ndarray]:
    count, is_spiral, blur = rng.integers(2, 5), rng.random() < 0.5, rng.uniform(0.03, 0.15)
    parts = []
    for index in range(count):
        along = rng.uniform(2, 8, rng.integers(200, 800))
        if is_spiral:
            plane = along * count / 4 * np.exp(1j * (along + 2 * np.pi * index / count))
        else:
            plane = 2 * along + 1j * (np.sin(2 * along) + 2 * index)
        parts.append(rng.normal(np.column_stack([plane.real, plane.imag]), blur))
    return parts


def spaced(rng: Generator, count: int, columns: int, gap: float) -> list[np.ndarray]:
    """Centres that are each `gap` from an earlier one, and no nearer to any."""
    centres = [np.zeros(columns)]
    while len(centres) < count:
        step = rng.normal(size=columns)
        centre = centres[rng.integers(len(centres))] + gap * step / np.linalg.norm(step)
        if np.linalg.norm(centres - centre, axis=1).min() > 0.999 * gap:
            centres.append(centre)
    return centres


def shuffled(rng: Generator, parts: Sequence[np.ndarray], *background: np.ndarray) -> Labelled:
    sizes = [len(part) for part in parts]
    points = np.vstack([*parts, *background])
    labels = np.full(len(points), -1)
    labels[: sum(sizes)] = np.repeat(np.arange(len(parts)), sizes)
    rows = rng.permutation(len(points))
    return points[rows], labels[rows]
