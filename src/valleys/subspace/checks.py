"""The input checks that the subspace methods make beyond those of ``optics``."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from valleys.extraction.checks import check_number, check_size
from valleys.runtime.arrays import Floats, read_only
from valleys.runtime.memory import require_memory
from valleys.search.interface import Search
from valleys.space.checks import check_count, check_squares
from valleys.space.space import Space, check_space
from valleys.subspace.neighbourhoods import repeats


def check_table(X: Any) -> Space:
    """Return the checked rows, dense and in float64."""
    space = check_space(X)
    points = dense_points(space)
    if len(points) < 2:
        raise ValueError("X has 1 sample, and a subspace needs at least 2 rows.")
    check_squares(points)
    return replace(space, points=points)


def dense_points(space: Space) -> Floats:
    require_memory(8 * len(space) * space.points.shape[1], "A dense copy of X")
    points = space.points.toarray() if space.is_sparse else space.points
    return read_only(np.asarray(points, dtype=float))


def check_neighbors(n_neighbors: int | None, rows: int) -> int | None:
    if n_neighbors is None:
        return None
    count = check_count("n_neighbors", n_neighbors)
    if count >= rows:
        raise ValueError(f"n_neighbors must be less than the number of rows ({rows}), not {count}.")
    return count


def check_positive(name: str, value: float | None, high: float = np.inf) -> float | None:
    """Check a threshold, unless it is left for the data to decide."""
    return None if value is None else float(check_number(name, value, 0, high, "()"))


def check_min_size(min_cluster_size: int | None, n_neighbors: int, search: Search) -> int:
    """By default a cluster fills a neighbourhood. Fewer than 20 rows are often flat by chance."""
    default = max(n_neighbors + 1, min(20 * repeats(search), len(search.space) // 4))
    return ceil(check_size(min_cluster_size, default))
