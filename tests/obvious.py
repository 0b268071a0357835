"""Seeded cases whose answer anyone would see: groups far apart, and single shapes."""

from typing import NamedTuple

import numpy as np

SHAPES = "gaussian", "box", "ring", "stripe"


class Case(NamedTuple):
    points: np.ndarray
    truth: np.ndarray  # -1 for the background.
    weights: np.ndarray | None
    story: str


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def groups(seed, most_rows=20_000):
    """2 to 2,000 Gaussians of 10 to 10,000 rows, at least 12 deviations apart."""
    rng = np.random.default_rng([1, seed])
    columns = int(rng.choice([1, 2, 2, 2, 3, 5, 10, 30, 100]))
    most_rows = most_rows // 4 if columns > 10 else most_rows
    count = int(log_uniform(rng, 2, min(2001, most_rows / 10)))
    largest = min(10_000, most_rows / count)
    sizes = log_uniform(rng, 10, largest + 1, count if rng.random() < 0.5 else None)
    truth = np.repeat(np.arange(count), np.broadcast_to(sizes, count).astype(int))
    widths = log_uniform(rng, 0.4, 1, count) if rng.random() < 0.3 else np.ones(count)
    # A group's own width grows as the root of the columns.
    centres = spread_out(rng, count, columns) * rng.uniform(12, 20) * max(1, columns / 16) ** 0.5
    points = centres[truth] + widths[truth, None] * rng.normal(size=(len(truth), columns))
    story = f"{count} groups, {len(truth)} rows, {columns} columns"
    if columns > 1 and rng.random() < 0.25:
        # It is at most as dense as would put a fiftieth of the smallest group into its cell.
        size = min(int(len(truth) * rng.uniform(0.02, 0.2)), count * np.bincount(truth).min() // 3)
        low, high = points.min(axis=0) - 6, points.max(axis=0) + 6
        points = np.r_[points, rng.uniform(low, high, (size, columns))]
        truth, story = np.r_[truth, np.full(size, -1)], story + ", background"
    return as_recorded(rng, points, truth, story)


def single(seed, most_rows=20_000):
    """One Gaussian, box, ring or stripe."""
    rng = np.random.default_rng([2, seed])
    shape = SHAPES[seed % len(SHAPES)]
    columns = int(rng.choice([1, 2, 2, 3, 5, 10, 30, 100] if shape in SHAPES[:2] else [2, 2, 3]))
    size = int(log_uniform(rng, 100, most_rows // 4 if columns > 10 else most_rows)), columns
    points = rng.uniform(-2, 2, size) if shape == "box" else rng.normal(size=size)
    if shape == "ring":
        angles = rng.uniform(0, 2 * np.pi, len(points))
        points[:, :2] += log_uniform(rng, 5, 100) * np.c_[np.cos(angles), np.sin(angles)]
    elif shape == "stripe":
        points[:, 0] = rng.uniform(0, log_uniform(rng, 10, 300), len(points))
    elif rng.random() < 0.3:
        points[:, 0] *= log_uniform(rng, 1, 10)
    story = f"{shape}, {len(points)} rows, {columns} columns"
    return as_recorded(rng, points, np.zeros(len(points), int), story)


def spread_out(rng, count, columns):
    """Centres that are at least 1 apart: some cells of a grid, turned at random."""
    axes = min(columns, int(rng.choice([2, 3, 100])))
    side = max(2, int(np.ceil((count * rng.choice([1, 3])) ** (1 / axes))))
    cells = np.empty((0, axes))
    while len(cells) < count:
        cells = np.unique(np.r_[cells, rng.integers(side, size=(2 * count, axes))], axis=0)
    return rng.permutation(cells)[:count] @ np.linalg.qr(rng.normal(size=(columns, axes)))[0].T


def as_recorded(rng, points, truth, story):
    """Perhaps round the rows, repeat them or weigh them, and shuffle them."""
    if rng.random() < 0.35:
        steps = log_uniform(rng, 0.05, 1, points.shape[1])
        is_rounded = rng.random(len(steps)) < rng.choice([0.5, 1])
        points = np.where(is_rounded, np.round(points / steps) * steps, points)
        story += ", rounded"
    rows = np.arange(len(points))
    if rng.random() < 0.25:
        visits = rng.zipf(2, len(rows)).clip(max=200), rng.geometric(0.4, len(rows)), 3
        rows, story = rows.repeat(visits[rng.integers(3)]), story + ", repeated"
    rows, weights = rng.permutation(rows), None
    if rng.random() < 0.2:
        weights, story = rng.lognormal(1, rng.uniform(0.5, 2), len(rows)), story + ", weighted"
    return Case(points[rows], truth[rows], weights, story)


def is_right(case, labels):
    """There is a cluster for each group and no other, and hardly a row of a group is astray."""
    inside = case.truth >= 0
    truth, found, count = case.truth[inside], labels[inside], case.truth.max() + 1
    if labels.max() + 1 != count:
        return False
    pairs, votes = np.unique(truth * (count + 1) + found + 1, return_counts=True)
    largest = np.argsort(votes, kind="stable")
    label_of = np.empty(count, int)
    label_of[pairs[largest] // (count + 1)] = pairs[largest] % (count + 1) - 1
    is_one_each = np.array_equal(np.sort(label_of), np.arange(count))
    return is_one_each and np.mean(label_of[truth] == found) >= 0.95
