"""Setting aside the rows that hold NaN or infinity, which only HDBSCAN accepts."""

from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags
from valleys.space import checks
from valleys.space.columns import Named


class Gaps(NamedTuple):
    is_finite: Flags
    is_missing: Flags  # A row that is neither has an infinity and no NaN.


def find_gaps(data: Any) -> tuple[Any, Gaps] | None:
    """Return the finite rows and where the others were, or None if all are finite."""
    if checks.is_chunked(data):
        floats = data.astype(float)
        points = (
            floats.compute_chunk_sizes() if hasattr(data, "chunks") else floats.to_dask_array(True)
        )
    else:
        points = checks.as_floats(data)

    def rows_with(is_bad: Any) -> Flags:
        if not checks.is_sparse(points):
            return np.asarray(is_bad(points).any(axis=1))
        rows = points.tocoo().row[is_bad(points.data)]
        return np.bincount(rows, minlength=points.shape[0]) > 0

    is_missing = rows_with(np.isnan)
    gaps = Gaps(~(is_missing | rows_with(np.isinf)), is_missing)
    if gaps.is_finite.all():
        return None
    finite, names = points[np.flatnonzero(gaps.is_finite)], checks.column_names(data)
    return Named(finite, names) if names and not checks.is_chunked(finite) else finite, gaps
