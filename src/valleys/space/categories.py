"""Columns of categories as numbers: each cell becomes its place among the column's levels.

Arrow reads the columns. It takes a quarter of a second to import, so that waits until it is needed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from valleys.runtime.arrays import Flags, Floats
from valleys.space.checks import column_names, is_chunked, is_sparse
from valleys.space.columns import Named

Levels = Sequence[str] | None  # None for a column of numbers.
UNSEEN = -1  # The code of a category that is none of the levels.


def find_levels(data: Any) -> tuple[list[Levels], Flags]:
    """Return the levels of each column, and which columns have levels with no order."""
    import pyarrow as pa

    columns = _columns(data)
    found: list[Levels] = [
        None if _holds_numbers(column) else levels_of(column) for column in columns
    ]
    kinds = (column.type for column in columns)
    is_ordered = np.array([pa.types.is_dictionary(kind) and kind.ordered for kind in kinds], bool)
    return found, np.array([levels is not None for levels in found], bool) & ~is_ordered


def levels_of(column: Any) -> list[str]:
    """The values of an Arrow column as text: sorted, unless the column declares their order."""
    used = set(_as_text(column).drop_null().unique().to_pylist())
    if not getattr(column.type, "ordered", False):
        return sorted(used)
    declared = column.unify_dictionaries().chunk(0).dictionary
    return [level for level in _as_text(declared).to_pylist() if level in used]


def codes_of(column: Any, levels: Sequence[str]) -> Floats:
    """Return the codes of an Arrow column, with NaN for an empty cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = _as_text(column)
    codes = pc.index_in(text, pa.array(levels, text.type)).fill_null(UNSEEN).to_numpy()
    return np.where(text.is_null().to_numpy(), np.nan, codes)


def as_codes(data: Any, levels: Sequence[Levels] | None) -> Any:
    """Turn a frame or an array of objects into numbers. An array of numbers holds codes already."""
    if not (columns := _columns(data)):
        return data
    levels = [None] * len(columns) if levels is None else levels
    if len(levels) != len(columns):
        raise ValueError(f"X has {len(columns)} columns, but the fit had {len(levels)}.")
    parts = [
        _as_numbers(column, at) if own is None else codes_of(column, own)
        for at, (column, own) in enumerate(zip(columns, levels, strict=True))
    ]
    values, names = np.column_stack(parts), _names(data)
    return Named(values, names) if names else values


def _names(data: Any) -> tuple[str, ...] | None:
    if isinstance(data, Mapping):
        return tuple(map(str, data))
    return tuple(getattr(data, "column_names", ())) or column_names(data)


def _columns(data: Any) -> list[Any]:
    """Return the columns as Arrow's, or none of what is no table or can only hold numbers."""
    import pyarrow as pa

    if isinstance(data, Named):
        data = data.values
    if is_sparse(data) or is_chunked(data):
        return []
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2):
        cells = [column for _, column in data.items()]
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return list(pa.table(data).columns)
    elif isinstance(data, list | tuple | np.ndarray):
        rows = data if isinstance(data, np.ndarray) else np.array(data, object)
        if rows.ndim == 2 and rows.dtype.kind in "SUT":
            cells = [_unspelled(column) for column in rows.T]
        else:
            cells = list(rows.T) if rows.ndim == 2 and rows.dtype == object else []
    else:
        return []
    try:
        arrays = [pa.array(column, from_pandas=True) for column in cells]
    except pa.ArrowException as error:
        raise ValueError(
            f"Each column of X must hold numbers alone or text alone: {error}"
        ) from error
    return [pa.chunked_array(getattr(array, "chunks", [array]), array.type) for array in arrays]


def _unspelled(column: Any) -> Any:
    """NumPy makes text of the numbers in an array that has any text."""
    try:
        return column.astype(float)
    except ValueError:
        return column.astype(object)


def _holds_numbers(column: Any) -> bool:
    from pyarrow import types

    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_temporal, types.is_null
    return any(test(column.type) for test in tests)


def _as_numbers(column: Any, position: int) -> Floats:
    """Dates count in seconds, whatever unit they are stored in."""
    if not _holds_numbers(column):
        raise ValueError(f"Column {position} of X holds categories, but in the fit held numbers.")
    values = column.to_numpy()
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    return np.asarray(column.cast("float64", safe=False).to_numpy())


def _as_text(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):  # Arrow cannot decode one that holds views.
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column.cast(pa.large_string())
