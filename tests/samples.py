"""Seeded data full of ties and duplicates, and the outputs of other programs."""

from pathlib import Path

import numpy as np

import naive

REFERENCE = Path(__file__).parent / "reference"

SHAPES = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "blobs": lambda rng, size: (
        rng.normal(size=size) + 12 * rng.normal(size=(5, size[1]))[rng.integers(5, size=size[0])]
    ),
    "lattice": lambda rng, size: rng.integers(rng.integers(2, 14), size=size).astype(float),
    "islands": lambda rng, size: rng.integers(3, size=size) + 10.0 * rng.integers(3, size=size),
    "rounded": lambda rng, size: rng.normal(size=size).round(1),
    "duplicates": lambda rng, size: rng.normal(size=size)[
        rng.integers(1 + size[0] // 4, size=size[0])
    ],
    "equal": lambda rng, size: np.full(size, 3.7),
    "collinear": lambda rng, size: rng.integers(60, size=(size[0], 1)) * rng.normal(size=size[1]),
    "exponential": lambda rng, size: 2.0 ** rng.integers(-60, 60, size=size),
}


def points(shape, rng, rows, columns):
    return SHAPES[shape](rng, (rows, columns))


def weights(rng, rows):
    """Return no weights, whole ones or fractions, the last two with zeros among them."""
    return [None, rng.integers(4, size=rows), rng.integers(12, size=rows) / 10][rng.integers(3)]


def random_case(shape, seed, most_rows=200):
    """Points, min_samples, max_eps and weights. The radius is often exactly some distance."""
    rng = np.random.default_rng([seed, list(SHAPES).index(shape)])
    rows = int(rng.integers(1, most_rows))
    table, masses = points(shape, rng, rows, rng.integers(1, 5)), weights(rng, rows)
    if masses is not None:
        masses[0] += 1
    total = rows if masses is None else int(masses.sum() - 1e-9) or 1
    min_samples = min(total, rng.choice([1, 2, 3, 4, 5, 10, 50, rows]))
    distance = naive.distances(table[rng.integers(rows, size=2)])[0, 1]
    return table, min_samples, rng.choice([np.inf, np.inf, distance, distance / 5]), masses


def reference_input(name):
    return np.loadtxt(REFERENCE / "inputs" / f"{name}.csv", delimiter=",", skiprows=1)


def reference_table(path):
    """Read a file under tests/reference as a record array."""
    return np.genfromtxt(REFERENCE / path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def highest_first(rows):
    """The renumbering under which our ties fall as ELKI's and R's do: 0, n-1, n-2, ..., 1."""
    return np.r_[0, rows - 1 : 0 : -1]
