"""Generated sets of the kinds that astronomy, microscopy, cytometry, scanning and tracking give."""

import numpy as np
from numpy.random import Generator

from scenes import Labelled, log_uniform, turned


def background(rng: Generator, rows: int, columns: int) -> np.ndarray:
    """Points in the unit cube: even, or with a density that drifts or has patches."""
    points = rng.random((8 * rows, columns))
    waves = rng.normal(0, log_uniform(rng, 1.5, 12), (columns, 6))
    relief = np.sin(points @ waves + rng.uniform(0, 7, 6)).sum(axis=1) / 3**0.5
    chances = np.exp(rng.choice([0, 0, 0.25, 0.5]) * relief)
    return rng.choice(points, rows, replace=False, p=chances / chances.sum())


def star_field(rng: Generator) -> Labelled:
    """A cluster or a few among far more field rows, which are normal in the columns of motion."""
    rows, places, motions = (
        int(log_uniform(rng, 400, 6000)),
        rng.choice([2, 2, 3]),
        rng.choice([0, 0, 2, 3]),
    )
    field = np.hstack([background(rng, rows, places), rng.normal(0, 0.29, (rows, motions))])
    columns, parts = places + motions, []
    for _ in range(rng.choice([1, 1, 1, 2, 3, 5])):
        size = max(25, int(rows * log_uniform(rng, 0.015, 0.3)))
        contrast = log_uniform(rng, 12, rng.choice([200, 200, 1e5])) * (1 + motions)
        width = (size / rows / contrast) ** (1 / columns) / (2 * np.pi) ** 0.5
        centre = np.r_[rng.uniform(0.15, 0.85, places), rng.normal(0, 0.25, motions)]
        widths = width * rng.lognormal(0, rng.choice([0, 0.4]), columns)
        parts.append(rng.normal(centre, widths, (size, columns)))
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.vstack([*parts, field]), np.append(labels, np.full(rows, -1))


def localisations(rng: Generator) -> Labelled:
    """Many small spots in a heavy background. Each molecule may have been seen several times."""
    count, columns = int(log_uniform(rng, 4, 80)), rng.choice([2, 2, 2, 3])
    usual = log_uniform(rng, 12, min(120, 2000 / count))
    sizes = (usual * rng.lognormal(0, rng.choice([0, 0.4]), count)).astype(int) + 3
    strays = int(min(sizes.sum() * log_uniform(rng, 0.25, 5), 4000))
    width = (usual / strays / log_uniform(rng, 8, 80)) ** (1 / columns) / (2 * np.pi) ** 0.5
    width, stretch = min(width, 0.08 * count ** (-1 / columns)), rng.choice([0, 0, 0.5])
    parts = [
        rng.random(columns)
        + turned(rng, rng.normal(0, width * rng.lognormal(0, stretch, columns), (size, columns)))
        for size in sizes
    ]
    points = np.vstack([*parts, background(rng, strays, columns)])
    labels = np.append(np.repeat(np.arange(count), sizes), np.full(strays, -1))
    if rng.random() < 0.3:
        rows = np.arange(len(points)).repeat(rng.geometric(rng.uniform(0.2, 0.6), len(points)))
        return rng.normal(points[rows], width * rng.uniform(0.2, 0.6)), labels[rows]
    return points, labels


def clumpy(rng: Generator) -> Labelled:
    """Spots in a background whose rows come a few at a time: blinks, visits or repeated calls."""
    count, columns = int(log_uniform(rng, 1, 30)), rng.choice([2, 2, 2, 3])
    visits = log_uniform(rng, 2, 7)
    usual = visits * log_uniform(rng, 14, max(15, min(150, 700 / count)))
    sizes = (usual * rng.lognormal(0, rng.choice([0, 0.3]), count)).astype(int)
    sources = int(np.clip(sizes.sum() / visits * log_uniform(rng, 0.25, 4), 80, 1200))
    contrast = log_uniform(rng, 12, 400)
    width = (usual / visits / sources / contrast) ** (1 / columns) / (2 * np.pi) ** 0.5
    width, repeats = min(width, 0.06 * count ** (-1 / columns)), rng.random() < 0.6
    labels = np.arange(count).repeat((sizes / visits).astype(int) if repeats else sizes)
    spots = rng.normal(rng.uniform(0.05, 0.95, (count, columns))[labels], width)
    points = np.vstack([spots, background(rng, sources, columns)])
    labels = np.append(labels, np.full(sources, -1))
    seen = rng.geometric(1 / visits, len(labels)), 1 + rng.poisson(visits - 1, len(labels))
    rows = np.arange(len(labels)).repeat(np.where(repeats | (labels < 0), seen[count % 3 // 2], 1))
    blur = log_uniform(rng, 0.15, 0.8) * rng.lognormal(0, rng.choice([0, 0.4]), (len(rows), 1))
    return rng.normal(points[rows], width * blur), labels[rows]


def markers(rng: Generator) -> Labelled:
    """Cells of very unequal types, in each of which a marker is off, dim or bright."""
    columns, count = rng.integers(4, 14), int(log_uniform(rng, 3, 14))
    levels = [rng.choice([0, 1.0], columns)]
    while len(levels) < count:
        child, changed = levels[rng.integers(len(levels))].copy(), rng.permutation(columns)
        child[changed[:3]] = np.abs(child[changed[:3]] - rng.choice([0, 0.6, 1, 1], 3))
        if np.abs(levels - child).max(axis=1).min() > 0.5:
            levels.append(child)
    shares = rng.lognormal(0, 1, count)
    labels = rng.choice(count, int(log_uniform(rng, 1500, 16_000)), p=shares / shares.sum())
    labels = np.unique(labels, return_inverse=True)[1]
    centres = np.array(levels) * rng.uniform(3.3, 7) * rng.lognormal(0, 0.15, columns)
    widths = rng.lognormal(0, 0.25, (2, columns))[(centres > 1).astype(int), np.arange(columns)]
    shape = log_uniform(rng, 4, 50)
    skewed = (rng.gamma(shape, size=(len(labels), columns)) - shape) / shape**0.5
    steps = np.where(centres[labels] > 1, -skewed, skewed) + rng.normal(0, 0.3, (len(labels), 1))
    points = centres[labels] + widths[labels] * steps
    return points.clip(min=rng.choice([-np.inf, 0])), labels


def road_users(rng: Generator) -> Labelled:
    """Rough boxes that a spinning scanner sees in lines, the sparser the farther away they are."""
    count, parts, centres = int(log_uniform(rng, 5, 40)), [], np.zeros((1, 3))
    step, lines = log_uniform(rng, 0.002, 0.005), log_uniform(rng, 1, 4)
    for _ in range(count):
        place = log_uniform(rng, 7, 55) * np.exp(2j * np.pi * rng.random())
        half = np.array(
            [[2.2, 0.9, 0.7], [0.35, 0.3, 0.85], [0.9, 0.35, 0.7]][rng.choice([0, 0, 1, 2])]
        )
        centre = np.array([place.real, place.imag, half[2] - 1.8])
        if np.linalg.norm(centres - centre, axis=1).min() < half[0] + 3:
            continue
        span = 2.6 / abs(place)
        around, up = np.mgrid[-span:span:step, -0.3 : 0.02 : step * lines].reshape(2, -1)
        flat, turn = np.exp(1j * (around + np.angle(place))), np.exp(2j * np.pi * rng.random())
        rays = np.c_[(flat * turn).real, (flat * turn).imag, up]
        own = np.array([(place * turn).real, (place * turn).imag, centre[2]])
        walls = np.sort([(own - half) / rays, (own + half) / rays], axis=0)
        depths = walls[0].max(axis=1)
        is_hit = (depths < walls[1].min(axis=1)) & (rng.random(len(up)) < rng.uniform(0.7, 1))
        depths += rng.normal(0, 0.02, len(up)) + rng.exponential(0.5, len(up)) * (
            rng.random(len(up)) < 0.08
        )
        if is_hit.sum() >= 10:
            parts.append((depths[:, None] * np.c_[flat.real, flat.imag, up])[is_hit])
            centres = np.vstack([centres, centre])
    if len(parts) < 2:
        return road_users(rng)
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def walks(rng: Generator) -> Labelled:
    """The fixes of a few animals, each of which wanders at random in a range of its own."""
    rows, parts, left = int(log_uniform(rng, 200, 3000)), [], 0.0
    for _ in range(rng.integers(2, 7)):
        path = rng.normal(size=(rows, 2)).cumsum(axis=0)
        parts.append(path - path.min(axis=0) + [left, 0])
        left = parts[-1][:, 0].max() + rng.uniform(4, 30)
    return np.vstack(parts), np.arange(len(parts)).repeat(rows)


FAMILIES = {
    "walks": walks,
    "star field": star_field,
    "localisations": localisations,
    "clumpy": clumpy,
    "markers": markers,
    "road users": road_users,
}
