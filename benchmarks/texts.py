"""Vectors of real texts, at any size. Generated ones are several times as easy to search."""

from functools import cache
from pathlib import Path

import numpy as np
from joblib import Memory
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import shapes


@cache
def real_vectors(folder: Path | None) -> np.ndarray | None:
    paths = [*sorted(folder.glob("embeddings/*.npz")), *folder.rglob("text*.npz")] if folder else []
    if not paths:
        return None
    points = normalize(np.vstack([np.load(path)["X"].astype(np.float32) for path in paths]))
    return np.random.default_rng(0).permutation(points)


def name(folder: Path | None, rows: int) -> str:
    real = real_vectors(folder)
    kind = "generated" if real is None else "text" if rows <= len(real) else "mixed text"
    return f"{kind} vectors, {rows:,} x 384"


def vectors(folder: Path | None, rows: int) -> np.ndarray:
    """Real vectors; or if those are too few, noisy mixtures of one with two of its neighbours."""
    real, random = real_vectors(folder), np.random.default_rng(0)
    if real is None:
        return shapes.embeddings(rows)
    if rows <= len(real):
        return real[:rows]
    neighbours = _neighbours(real)
    points = np.empty((rows, real.shape[1]), np.float32)
    for block in np.array_split(points, rows // 10_000):
        own = random.integers(len(real), size=(len(block), 1))
        parts = np.c_[own, neighbours[own, random.integers(10, size=(len(block), 2))]]
        mixed = np.einsum("rp,rpc->rc", random.dirichlet([1, 1, 1], len(block)), real[parts])
        block[:] = normalize(mixed + random.normal(0, 0.02, mixed.shape))
    return points


@Memory(Path(__file__).parent / "__pycache__", verbose=0).cache
def _neighbours(points: np.ndarray) -> np.ndarray:
    """Several suites need these, each in a process of its own."""
    return NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
