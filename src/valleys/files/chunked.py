"""Tables whose points are read by the workers of a Dask cluster, each a part.

The workers must find the files under the same paths. This process reads a few columns at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from valleys.files.formats import NPY, PARQUET, format_of
from valleys.files.npy import read_npy
from valleys.files.parquet import errors_of, open_dataset, origin_of, with_intervals
from valleys.files.read import refuse_options, settle
from valleys.files.reading import Reading
from valleys.runtime.arrays import Floats
from valleys.tables.cells import Mark
from valleys.tables.numbers import read_numbers
from valleys.tables.table import HEAD_ROWS, Matrix, Table
from valleys.tables.vectors import as_lists, as_matrix
from valleys.tables.wording import Message

PART_NUMBERS = 2**23  # What one task reads: at most 64 MB.
BATCH_NUMBERS = 2**21  # What this process reads at once, unless one column is longer.


class ChunkedParquet(Table):
    """Gives its coordinates as Dask arrays."""

    def __init__(self, path: Path) -> None:
        self.dataset = open_dataset(path)
        super().__init__(with_intervals(self.dataset.schema.empty_table()), origin_of(self.dataset))
        self.files = {Path(each.path): each.count_rows() for each in self.dataset.get_fragments()}

    def __len__(self) -> int:
        return sum(self.files.values())

    @property
    def arrow(self) -> pa.Table:
        return with_intervals(self.dataset.to_table())

    def parts(self) -> Iterator[pa.Table]:
        batches = self.dataset.to_batches(batch_readahead=1, fragment_readahead=1)
        return (with_intervals(pa.table(batch)) for batch in batches if len(batch))

    def stored(self, column: int) -> pa.ChunkedArray:
        return with_intervals(self.dataset.to_table([self.header[column]])).column(0)

    def head(self, column: int) -> pa.ChunkedArray:
        return with_intervals(self.dataset.head(HEAD_ROWS, [self.header[column]])).column(0)

    @cached_property
    def is_blank(self) -> Any:
        return np.zeros(len(self), bool)  # To know better would take a pass over all vectors.

    def each_column(self, columns: Sequence[int]) -> Iterator[Floats]:
        step = max(1, BATCH_NUMBERS // len(self))
        for start in range(0, len(columns), step):
            yield from self.read_columns(columns[start : start + step])

    def numbers(self, columns: Sequence[int]) -> Any:
        names, kind = [self.header[column] for column in columns], self.float_type(columns)
        read = partial(_read_numbers, names, [self.mark(column) for column in columns], kind)
        return _lazily(read, self.files, len(columns), kind)

    def vectors(self, column: int) -> Any:
        name = self.header[column]
        first = as_matrix(as_lists(self.head(column), name), name)
        read = partial(_read_vectors, name, first.shape[1])
        return _lazily(read, self.files, first.shape[1], first.dtype)


class ChunkedMatrix(Matrix):
    """Gives the columns of a .npy as Dask arrays."""

    def __init__(self, path: Path) -> None:
        super().__init__(read_npy(path, Reading()).array)
        self.files = {path.resolve(): len(self)}

    def numbers(self, columns: Sequence[int]) -> Any:
        return _lazily(partial(_read_rows, columns), self.files, len(columns), self.array.dtype)


def read_chunked(path: Path, reading: Reading) -> Table:
    """Open a folder of Parquet files, one such file or a .npy, and read none of its points."""
    found = format_of(path) if path.is_dir() or path.is_file() else None
    if found is None or found not in (NPY, PARQUET):
        raise ValueError(
            Message("{scheduler} needs a folder of Parquet files, one such file or a .npy.")
        )
    refuse_options(found, reading)
    with errors_of(found.name):
        return settle(ChunkedMatrix(path) if found is NPY else ChunkedParquet(path), reading)


def _lazily(read: Callable[..., Any], files: dict[Path, int], width: int, kind: Any) -> Any:
    import dask.array

    step = max(1, PART_NUMBERS // width)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                dask.delayed(read)(file, start, step), (min(step, rows - start), width), kind
            )
            for file, rows in files.items()
            for start in range(0, rows, step)
        ]
    )


def _read_rows(columns: Sequence[int], file: Path, start: int, rows: int) -> Any:
    return np.ascontiguousarray(read_npy(file, Reading()).array[start : start + rows, columns])


def _read_numbers(
    names: list[str], marks: list[Mark], kind: type, file: Path, start: int, rows: int
) -> Any:
    part = _read_part(file, names, start, rows)
    columns = [
        read_numbers(part[name], mark) if name in part.column_names else np.full(len(part), np.nan)
        for name, mark in zip(names, marks, strict=True)
    ]
    return np.stack(columns, axis=1, dtype=kind)


def _read_vectors(name: str, width: int, file: Path, start: int, rows: int) -> Any:
    return as_matrix(as_lists(_read_part(file, [name], start, rows)[name], name), name, width)


def _read_part(file: Path, names: list[str], start: int, rows: int) -> pa.Table:
    with pq.ParquetFile(file) as parquet:
        sizes = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        groups = np.flatnonzero((starts[1:] > start) & (starts[:-1] < start + rows)).tolist()
        found = parquet.read_row_groups(groups, names, use_threads=False)
    return found.slice(start - starts[groups[0]], rows)
