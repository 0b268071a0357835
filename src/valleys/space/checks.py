"""Turning what a user passes into arrays that the searches can trust. Nothing is written to it."""

from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np

from valleys.runtime.arrays import MAX_ROWS, Floats
from valleys.runtime.memory import require_memory
from valleys.space.graph import as_graph

_CHECK_BLOCK = 1 << 22  # Cells that are examined at once, so that a memory map stays on disk.
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_SQUARABLE = 1e120  # Leaves room to sum and to multiply the squares.
_ROUNDING = 1e-5  # How far below 0 rounding may take 1 - cosine_similarity(X), in float32.


class NoNumber(ValueError, TypeError):
    """A cell holds some other object, for which scikit-learn's callers expect a TypeError."""


def is_sparse(data: Any) -> bool:
    # SciPy takes a while to import, so it is asked only about what may be its own.
    return hasattr(data, "tocsr") and import_module("scipy.sparse").issparse(data)


def is_chunked(data: Any) -> bool:
    """Whether this is a Dask array or data frame."""
    return hasattr(data, "to_delayed") and hasattr(data, "ndim")


def column_names(data: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if all of them are text."""
    names = tuple(getattr(data, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_floats(data: Any) -> Any:
    """Return rows of float32 or float64: a C-ordered array, or a canonical CSR array."""
    points = _as_table(data)
    # Whole numbers of 16 bits or fewer are exact in float32, at half the memory.
    kind = np.promote_types(points.dtype, np.float32)
    kind = kind if kind == np.float32 else np.dtype(float)
    if is_sparse(points):
        return _as_csr(points, kind)
    if points.dtype != kind or not points.flags.c_contiguous:
        require_memory(points.size * kind.itemsize, "A copy of X as floats")
    return np.ascontiguousarray(points, dtype=kind)


def check_points(data: Any, allow_nan: bool = False) -> Any:
    """Return the rows ``as_floats``, all of them finite."""
    points = as_floats(data)
    if found := _find(points, np.isinf if allow_nan else lambda values: ~np.isfinite(values)):
        row, column, value = found
        raise ValueError(
            f"X contains {'NaN' if np.isnan(value) else 'infinity'}, first in row {row}, "
            f"column {column}. Drop or fill such rows."
        )
    return points


def check_distances(data: Any, columns: int | None = None) -> Any:
    """Return a precomputed matrix: square, or with so many columns for rows from outside."""
    if getattr(data, "ndim", 2) == 1:
        raise ValueError(
            "A precomputed matrix must have 2 axes. Reshape your data: "
            "scipy.spatial.distance.squareform makes one from the result of pdist."
        )
    matrix = _as_table(data)
    if is_sparse(matrix):
        matrix = as_graph(matrix)
    found = _find(matrix, lambda values: ~(values >= 0))
    if found and found[2] < 0:
        lowest = -_ROUNDING * np.fmin(1.0, matrix.max()).clip(0)
        if not (found := _find(matrix, lambda values: ~(values >= lowest))):
            require_memory(matrix.size * matrix.dtype.itemsize, "A copy of the distances")
            matrix = matrix.copy()
            cells = matrix.data if is_sparse(matrix) else matrix
            cells.clip(0, out=cells)
    # The order and the wording of these three are what scikit-learn's tests expect.
    if found and np.isnan(found[2]):
        raise ValueError(
            f"np.nan values found in precomputed-{'sparse' if is_sparse(matrix) else 'dense'} "
            f"distances: there is a NaN in row {found[0]}, column {found[1]}."
        )
    if columns is None and matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"The precomputed distance matrix must be square, but it has shape {matrix.shape}."
        )
    if found:
        raise ValueError(
            f"Negative values in data passed as a precomputed matrix, first in row {found[0]}, "
            f"column {found[1]}. A distance is 0 or more."
        )
    return matrix


def check_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.array(_as_numbers(np.asarray(sample_weight), "sample_weight"), dtype=float)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight must have one number for each of the {rows} rows, "
            f"not the shape {weights.shape}."
        )
    if (is_bad := ~((weights >= 0) & (weights < np.inf))).any():
        row = is_bad.argmax()
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weights[row]}."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in all rows.")
    return weights


def check_count(name: str, value: Any) -> int:
    """Check a parameter that counts rows, such as ``min_samples``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def check_share(name: str, value: Any, total: float, what: str = "number of samples") -> int:
    """Check a count that ``total`` rows can supply. A float up to 1 is a share of them."""
    if isinstance(value, Real) and not isinstance(value, Integral) and 0 <= float(value) <= 1:
        value = max(2, int(float(value) * total))
    count = check_count(name, value)
    if count > total:
        alone = " X has only 1 sample." if total == 1 and what.endswith("samples") else ""
        raise ValueError(
            f"{name} must be no greater than the {what} ({total:.12g}). Got {count}.{alone}"
        )
    return count


def check_radius(name: str, value: Any) -> float:
    """Check a parameter that is a distance, such as ``max_eps``."""
    if not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a distance of 0 or more, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Check a parameter that names one of a few ways."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_mapping(name: str, value: Any) -> dict[str, Any]:
    """Check a parameter that holds others by name, such as ``metric_params``."""
    if not isinstance(value, Mapping | None):
        raise ValueError(f"{name} must be a dict, not {value!r}.")
    return dict(value or {})


def check_squares(points: Any) -> None:
    """Refuse dense rows whose squared differences would overflow or vanish. NaN is passed over."""
    low, high = (bound.reduce(points, dtype=float) for bound in (np.fmin, np.fmax))
    if (np.fmax(-low, high) > _SQUARABLE).any() or 0 < np.fmax.reduce(high - low) < 1 / _SQUARABLE:
        raise ValueError(
            f"The values of X must be below {_SQUARABLE:g} and differ by more than "
            f"{1 / _SQUARABLE:g}, or their squares cannot be computed. Rescale X."
        )


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        advice = " Reshape your data: X.reshape(-1, 1) makes one column." if len(shape) == 1 else ""
        if shape == (0,):
            raise ValueError("X has no rows.")
        raise ValueError(f"X must have 2 axes, rows and columns, not {len(shape)}.{advice}")
    if 0 in shape:
        # The second half is the wording that scikit-learn's estimator checks look for.
        what, items = ("columns", "feature(s)") if shape[0] else ("rows", "sample(s)")
        raise ValueError(
            f"X has no {what}: 0 {items} (shape={shape}) while a minimum of 1 is required."
        )
    if shape[0] > MAX_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")


def _as_table(data: Any) -> Any:
    table = data if is_sparse(data) else _as_array(data)
    check_shape(table.shape)
    return _as_numbers(table, "X")


def _as_array(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.ma.filled(data.astype(float), np.nan)
    _refuse_containers(data)
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError("The rows of X must all have the same number of values.") from error


def _refuse_containers(data: Any) -> None:
    """NumPy would index such an object, and then each of its items, for minutes or for ever."""
    while isinstance(data, list | tuple) and data:
        data = data[0]
    is_array = any(hasattr(data, name) for name in _ARRAY_PROTOCOLS)
    is_indexed = hasattr(data, "__getitem__") and hasattr(data, "__len__")
    if is_indexed and not (is_array or isinstance(data, Sequence | Mapping) or is_sparse(data)):
        part = ", such as its .X or one of its .obsm" if hasattr(data, "obsm") else ""
        raise NoNumber(
            f"X must be an array, a data frame, a sparse matrix or a list of rows, not "
            f"{type(data).__name__}. Pass the numbers that it holds{part}."
        )


def _as_numbers(array: Any, name: str) -> Any:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OSUT":
        advice = " Complex data not supported." if array.dtype.kind == "c" else ""
        raise ValueError(
            f"{name} must hold real numbers, not values of type {array.dtype}.{advice}"
        )
    # Frames with mixed or nullable columns arrive as objects.
    try:
        return array.astype(float)
    except OverflowError as error:
        raise ValueError(f"{name} has a whole number that is too large for a float.") from error
    except (TypeError, ValueError) as error:
        cells = np.ndenumerate(np.atleast_1d(array).astype(object))
        index, cell = next((index, cell) for index, cell in cells if not _is_number(cell))
        place = ", column ".join(map(str, index))
        if isinstance(cell, str | bytes):
            raise ValueError(f"{name} has text in row {place}: {cell!r}.") from error
        raise NoNumber(
            f"{name} has a missing value or no number in row {place}: {cell!r} ({error})."
        ) from error


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _as_csr(matrix: Any, kind: np.dtype[Any]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(matrix, dtype=kind, copy=True)
    matrix.sum_duplicates()
    return matrix


def _find(table: Any, is_bad: Any) -> tuple[int, int, float] | None:
    """The row, column and value of the first bad cell."""
    if is_sparse(table):
        for cell in np.flatnonzero(is_bad(table.data))[:1]:
            row = np.searchsorted(table.indptr, cell, side="right") - 1
            return int(row), table.indices[cell], table.data[cell]
        return None
    step = max(1, _CHECK_BLOCK // table.shape[1])
    for start in range(0, len(table), step):
        if (bad := is_bad(table[start : start + step])).any():
            row, column = divmod(int(bad.argmax()), table.shape[1])
            return start + row, column, table[start + row, column]
    return None
