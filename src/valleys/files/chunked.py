"""A table whose points are read by the workers of a Dask cluster, each a part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from valleys.files.read import first_bytes, parquet_files, parquet_table, read_table
from valleys.files.table import Reading, Table
from valleys.runtime.arrays import Floats

PART_NUMBERS = 2**23  # What one task reads: at most 64 MB.
BATCH_NUMBERS = 2**21  # What this process reads at once, unless one column is longer.


@dataclass(eq=False, kw_only=True)
class ChunkedTable(Table):
    """Gives its coordinates as Dask arrays. This process reads only a few columns at a time.

    Attributes
    ----------
    files : dict of Path to int
        The rows in each file. The workers must find the files under the same paths.
    """

    files: dict[Path, int]

    def numbers(self, columns: Sequence[int]) -> Any:
        names = [self.names[column] for column in columns]
        kind = float if self.array is None else self.array.dtype
        return self._lazily(partial(_read_numbers, names), len(columns), kind)

    def each_column(self, columns: Sequence[int]) -> Iterator[Floats]:
        step = max(1, BATCH_NUMBERS // len(self))
        for start in range(0, len(columns), step):
            yield from self.read_columns(columns[start : start + step]).values()

    def read_vectors(self, column: int, width: int, kind: type) -> Any:
        return self._lazily(partial(_read_vectors, self.names[column], width, kind), width, kind)

    def _lazily(self, read: Callable[[Table], Any], width: int, kind: Any) -> Any:
        import dask.array

        step, reading = max(1, PART_NUMBERS // width), Reading(decimal=self.decimal, n_jobs=1)
        return dask.array.concatenate(
            [
                dask.array.from_delayed(
                    dask.delayed(_read_part)(read, file, start, step, reading),
                    shape=(min(step, rows - start), width),
                    dtype=kind,
                )
                for file, rows in self.files.items()
                for start in range(0, rows, step)
            ]
        )


def read_chunked(path: Path, reading: Reading) -> ChunkedTable:
    """Open a folder of Parquet files, one such file or a .npy, and read none of its points."""
    if not (
        path.is_dir() or (path.is_file() and first_bytes(path).startswith((b"PAR1", b"\x93N")))
    ):
        raise ValueError("--scheduler needs a folder of Parquet files, one such file or a .npy.")
    table, path = read_table(path, reading), path.resolve()
    files = {path: len(table)}
    if path.is_dir():
        files = {file: len(parquet_table([file], reading)) for file in parquet_files(path)}
    held = {field.name: getattr(table, field.name) for field in fields(table)}
    return ChunkedTable(**held, files=files)


def _read_part(
    read: Callable[[Table], Any], file: Path, start: int, rows: int, reading: Reading
) -> Any:
    whole = read_table(file, reading)
    if whole.array is not None:
        part = Table(whole.connection, whole.header, array=whole.array[start : start + rows])
    else:
        whole.connection.execute("ALTER VIEW cells RENAME TO whole")
        whole.connection.execute(f"CREATE VIEW cells AS FROM whole LIMIT {rows} OFFSET {start}")
        part = Table(whole.connection, whole.header, decimal=whole.decimal)
    return np.array(read(part))


def _read_numbers(names: Sequence[str], part: Table) -> Any:
    return part.numbers([part.find(name) for name in names])


def _read_vectors(name: str, width: int, kind: type, part: Table) -> Any:
    return part.read_vectors(part.find(name), width, kind)
