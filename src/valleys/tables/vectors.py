"""Columns with a vector in each cell: lists of numbers, or such lists as programs print them."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.runtime.arrays import Floats
from valleys.runtime.memory import require_memory
from valleys.tables import cells, types
from valleys.tables.wording import Message

# What Python, NumPy, PyTorch, R and PostgreSQL put around the numbers.
_CALLS = r"(array|tensor|c|np\.float[0-9]+)\(|dtype=[\w.]+|device='[\w:]+'"
_BRACKETS = "[]{}() \t\r\n"
_is_item = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|-?inf|null|None|\.\.\.").fullmatch

# Whole numbers are more often ids than a vector, unless there are always this many.
_WHOLE_LENGTH = 8


def are_written_vectors(sample: Sequence[str]) -> bool:
    """Whether most of these cells are lists of three numbers or more. Two are likelier a place."""
    sample = sample[:: 1 + len(sample) // 20]
    lists = [items for cell in sample if len(items := _items(cell)) > 2]
    if 2 * len(lists) <= len(sample):
        return False
    lengths = set(map(len, lists))
    is_whole = all(item.lstrip("-").isdecimal() for items in lists for item in items)
    return not is_whole or (len(lengths) == 1 and min(lengths) >= _WHOLE_LENGTH)


def are_vectors(column: pa.ChunkedArray) -> bool:
    """Whether lists of numbers are vectors, and not the ids of tokens or tags."""
    if types.is_spark_vector((column := types.plain(column)).type):
        return True
    least, most = _lengths(column)
    return most > 0 and (least == most or not pa.types.is_integer(column.type.value_type))


def as_lists(column: pa.ChunkedArray, name: str, each: Callable[..., Any] = map) -> pa.ChunkedArray:
    """Read vectors that are text. ``each`` maps a function over parts of the column."""
    column = types.plain(column)
    if types.is_spark_vector(column.type):
        return pa.chunked_array([_from_spark(column.combine_chunks(), name)])
    if pa.types.is_nested(column.type):
        return column
    step = max(1, len(column) * 2**22 // max(column.nbytes, 1))
    texts = [part[at : at + step] for part in column.chunks for at in range(0, len(part), step)]
    return pa.chunked_array(list(each(partial(_read_text, name), texts)))


def as_matrix(column: pa.ChunkedArray, name: str, width: int | None = None) -> Floats:
    """Return lists of one length as rows, with NaN for a missing one."""
    lengths = {*filter(None, [*_lengths(column), width])} or {0}
    if len(lengths) > 1 or not (width := max(lengths)):
        raise ValueError(
            f"The vectors in column {name!r} must have one length, but they have from "
            f"{min(lengths)} to {max(lengths)} numbers. "
            + Message("For other columns, give {columns}.")
        )
    kind = np.dtype(np.float32 if column.type.value_type in (pa.float16(), pa.float32()) else float)
    purpose = f"Reading {len(column):,} vectors of {width:,} numbers"
    require_memory(2 * kind.itemsize * len(column) * width, purpose)
    flat = pc.list_flatten(column).cast(pa.from_numpy_dtype(kind), safe=False).to_numpy()
    if len(flat) == len(column) * width:
        return flat.reshape(-1, width)
    matrix: Floats = np.full((len(column), width), np.nan, kind)
    matrix[pc.list_value_length(column).fill_null(0).to_numpy() > 0] = flat.reshape(-1, width)
    return matrix


def _from_spark(vectors: pa.Array, name: str) -> pa.Array:
    """A dense vector has only its values. A sparse one has their indices and its size too."""
    size, indices, values = (
        pc.struct_field(vectors, each) for each in ("size", "indices", "values")
    )
    if size.null_count == len(size):
        return values
    counts = pc.list_value_length(values).fill_null(0).to_numpy()
    is_sparse = size.is_valid().to_numpy(zero_copy_only=False)
    starts = np.append(0, np.cumsum(np.where(is_sparse, size.fill_null(0), counts)))
    require_memory(8 * starts[-1], f"Making the vectors in column {name!r} dense")
    rows = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    places[is_sparse[rows]] = pc.list_flatten(indices.filter(is_sparse))
    dense = np.zeros(starts[-1])
    dense[starts[rows] + places] = pc.list_flatten(values)
    return pa.LargeListArray.from_arrays(starts, dense)


def _lengths(column: pa.ChunkedArray) -> tuple[int, int]:
    """The least and the greatest length of the lists that are not empty."""
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    lengths = lengths[lengths > 0]
    return (int(lengths.min()), int(lengths.max())) if len(lengths) else (0, 0)


def _items(cell: str) -> list[str]:
    if cells.is_number(cell) or not re.match(r"[\s\[{(]*([-+.\d]|nan|array|tensor|c\(|np\.)", cell):
        return []
    items = re.sub(rf"{_CALLS}|[][{{}}(),;]", " ", cell).split()
    return items if all(map(_is_item, items)) else []


def _read_text(name: str, text: pa.Array) -> pa.Array:
    # Most files have JSON's spelling, which needs no pattern.
    inner = pc.ascii_trim(text, _BRACKETS)
    try:
        lists = pc.split_pattern(inner, ",")
        numbers = pc.ascii_ltrim(lists.values, " ").cast(pa.float64())
    except pa.ArrowInvalid:
        is_missing = pc.is_in(pc.ascii_lower(inner), pa.array(sorted(cells.MISSING), inner.type))
        spaced = pc.if_else(is_missing, None, text)
        for pattern, put in (rf"{_CALLS}|[\[\]{{}}(),;]", " "), ("null|None", "nan"):
            spaced = pc.replace_substring_regex(spaced, pattern, put)
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))
        numbers = _cast(lists.values, name)
    return pa.ListArray.from_arrays(lists.offsets, numbers)


def _cast(items: pa.Array, name: str) -> pa.Array:
    try:
        return items.cast(pa.float64())
    except pa.ArrowInvalid as error:
        if pc.any(pc.equal(items, "...")).as_py():
            raise ValueError(
                f"The vectors in column {name!r} were cut short with '...' when they were written. "
                "Save them again, as lists or as Parquet."
            ) from error
        stray = next((item for item in items.to_pylist() if item and not _is_item(item)), "")
        raise ValueError(
            f"Column {name!r} holds vectors, but also {stray[:40]!r}, which is no number. "
            + Message("Mend it, or choose other columns with {columns}.")
        ) from error
