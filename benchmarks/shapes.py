"""Generated data. Each function takes the rows and columns, and always gives the same points."""

import numpy as np


def blobs(rows: int, columns: int = 2) -> np.ndarray:
    """Forty Gaussians of very different widths, and 5% of uniform noise."""
    rng = np.random.default_rng(0)
    centres, widths = rng.uniform(0, 100, (40, columns)), 0.22 * 15 ** rng.random((40, 1))
    members = rng.integers(40, size=rows)
    points = rng.standard_normal((rows, columns))
    points *= widths[members]
    points += centres[members]
    points[::20] = rng.uniform(0, 100, points[::20].shape)
    return points


def groups(rows: int, columns: int = 2, count: int = 25, apart: float = 4) -> np.ndarray:
    """Equal Gaussians, whose centres are so many times as widely spread."""
    rng = np.random.default_rng(0)
    centres = apart * rng.normal(size=(count, columns))
    return rng.normal(size=(rows, columns)) + centres[rng.integers(count, size=rows)]


def side_by_side(points: np.ndarray, count: int) -> np.ndarray:
    step = np.eye(points.shape[1])[0] * np.ptp(points[:, 0])
    return np.vstack([points + number * step for number in range(count)])


def uniform(rows: int, columns: int = 2) -> np.ndarray:
    return np.random.default_rng(1).random((rows, columns))


def heavy_tailed(rows: int, columns: int = 2) -> np.ndarray:
    return np.random.default_rng(2).standard_cauchy((rows, columns))


def tracks(rows: int, columns: int = 2) -> np.ndarray:
    """Vehicles that keep their heading for a while and often stand, logged to five decimals."""
    rng = np.random.default_rng(3)
    shape = (-(-rows // 500), 500, columns)
    velocity = np.cumsum(rng.normal(0, 1e-5, shape), axis=1)
    is_moving = np.sin(np.cumsum(rng.random(shape[:2]) / 10, axis=1))[..., None] > -0.5
    paths = np.cumsum(velocity * is_moving, axis=1) + rng.normal(0, 3e-5, shape)
    starts = rng.normal(45, 0.1, (shape[0], 1, columns))
    return (starts + paths).reshape(-1, columns)[:rows].round(5)


def curve(rows: int, columns: int = 50) -> np.ndarray:
    """A slightly blurred line that winds through all columns."""
    rng = np.random.default_rng(4)
    angles = rng.uniform(0, 10, (rows, 1)) * rng.uniform(0.5, 2, columns)
    return np.sin(angles + rng.uniform(0, 6, columns)) + rng.normal(0, 1e-4, (rows, columns))


def lattice(rows: int, columns: int = 2) -> np.ndarray:
    side = int(np.ceil(rows ** (1 / columns)))
    return np.stack(np.unravel_index(np.arange(rows), (side,) * columns), axis=1).astype(float)


def sorted_rows(rows: int, columns: int = 2) -> np.ndarray:
    points = blobs(rows, columns)
    return points[np.argsort(points[:, 0])]


def flags(rows: int, columns: int = 64) -> np.ndarray:
    return uniform(rows, columns) < 0.3


def degrees(rows: int, columns: int = 2) -> np.ndarray:
    """Blobs of latitude and longitude, over most of the globe."""
    return (blobs(rows, columns).clip(0, 100) - 50) * [1.5, 3.5]


def stars(rows: int, columns: int = 2) -> np.ndarray:
    """Right ascension and declination."""
    return degrees(rows, columns)[:, ::-1] + [180, 0]


def radians(rows: int, columns: int = 2) -> np.ndarray:
    return np.radians(degrees(rows, columns))


def embeddings(rows: int, columns: int = 384) -> np.ndarray:
    """Float32 unit vectors: overlapping topics in 24 latent dimensions, with noise in all."""
    rng = np.random.default_rng(5)
    topics = rng.standard_normal((200, 24), np.float32)[rng.integers(200, size=rows)]
    latent = topics + 0.5 * rng.standard_normal((rows, 24), np.float32)
    points = latent @ rng.standard_normal((24, columns), np.float32)
    points += 2 * rng.standard_normal((rows, columns), np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def subspaces(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Five axis-parallel clusters and noise: the points, their labels and their dimensions."""
    rng = np.random.default_rng(0)
    points, dimensions = rng.random((rows, columns)), np.full(rows, columns)
    labels = rng.choice(np.arange(-1, 5), rows, p=np.array([5, 11, 11, 11, 11, 11]) / 60)
    for label in range(5):
        members = np.flatnonzero(labels == label)
        narrow = rng.choice(columns, columns // 2 + label % 2, replace=False)
        centre = rng.uniform(0.1, 0.9, len(narrow))
        points[members[:, None], narrow] = rng.normal(centre, 0.001, (len(members), len(narrow)))
        dimensions[members] -= len(narrow)
    return points, labels, dimensions


def unit_vectors(places: np.ndarray) -> np.ndarray:
    """Latitudes and longitudes as points on a sphere, for peers that know only Euclid."""
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


# What is used in place of each real set, where no folder is given.
STAND_INS = {
    "places": lambda: degrees(230_000),
    "cloud": lambda: (uniform(110_000, 3) * [1e5, 1e5, 3e3]).round(),
    "pixels": lambda: (blobs(260_000, 3) * 2.5).round(),
    "table": lambda: (blobs(58_000, 9) * 3).round(),
    "text": lambda: embeddings(10_000),
    "images": lambda: (embeddings(10_000, 784) * 2000 + 100).round().clip(0, 255),
}
