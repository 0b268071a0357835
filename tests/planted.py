"""Seeded tables with flat clusters planted in the unit cube, and the truth about them."""

from typing import NamedTuple

import numpy as np

# For each cluster: its size, and where it lies in each of its narrow columns.
LAYOUTS = {
    3: [
        (220, {2: 0.3}),
        (220, {1: 0.6}),
        (90, {1: 0.6, 2: 0.3}),
        (90, {0: 0.2, 2: 0.3}),
        (90, {0: 0.8, 2: 0.85}),
    ],
    4: [
        (170, {0: 0.25, 1: 0.4}),
        (170, {0: 0.75, 1: 0.8}),
        (170, {1: 0.4, 3: 0.6}),
        (90, {0: 0.25, 1: 0.4, 3: 0.6}),
        (90, {0: 0.75, 1: 0.8, 2: 0.15}),
    ],
    6: [
        (200, {0: 0.3, 1: 0.7, 2: 0.5}),
        (200, {2: 0.5, 3: 0.2, 4: 0.8}),
        (100, {0: 0.3, 1: 0.7, 2: 0.5, 3: 0.2, 4: 0.8}),
        (130, {0: 0.3, 1: 0.7, 2: 0.5, 5: 0.9}),
        (130, {0: 0.85, 3: 0.6, 4: 0.15, 5: 0.35}),
    ],
}


class Planted(NamedTuple):
    points: np.ndarray
    labels: np.ndarray
    dimensions: np.ndarray


def along_axes(rng, columns, layout=None, jitter=0.001, noise=50):
    parts = []
    for size, narrow in layout or LAYOUTS[columns]:
        points = rng.random((size, columns))
        points[:, list(narrow)] = rng.normal(list(narrow.values()), jitter, (size, len(narrow)))
        parts.append((points, columns - len(narrow)))
    return _shuffled(rng, parts, rng.random((noise, columns)))


def oriented(rng, jitter=0.001):
    """Two tilted planes, one holding two lines and the other one."""
    parts = []
    for centre, size, angles in [([0.5, 0.5, 0.5], 220, [0, 1.2]), ([-0.2, 0.6, 0.9], 200, [0.5])]:
        plane = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
        parts.append((centre + rng.uniform(-0.5, 0.5, (size, 2)) @ plane, 2))
        for angle in angles:
            line = rng.uniform(-0.5, 0.5, (100, 1)) * [np.cos(angle), np.sin(angle)]
            parts.append((centre + (line + rng.uniform(-0.15, 0.15, 2)) @ plane, 1))
    parts = [(rng.normal(points, jitter), dimension) for points, dimension in parts]
    return _shuffled(rng, parts, rng.uniform(-0.3, 1.3, (50, 3)))


def _shuffled(rng, parts, noise):
    points, dimensions = zip((noise, noise.shape[1]), *parts, strict=True)
    sizes = [len(part) for part in points]
    rows = rng.permutation(sum(sizes))
    labels = np.repeat(np.arange(-1, len(parts)), sizes)
    return Planted(np.vstack(points)[rows], labels[rows], np.repeat(dimensions, sizes)[rows])
