"""From a file of any known format to a Table. The format is told by the contents."""

import glob
import gzip
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import psutil
from numpy.typing import NDArray

from valleys.files.table import Reading, Table, default_name

# Reading takes several times a file's unpacked size in memory.
MAX_TEXT_BYTES = min(2 * 10**9, psutil.virtual_memory().total // 8)
MAX_WORKBOOK_BYTES = MAX_TEXT_BYTES // 2

_TEXT_OPTIONS = ("separator", "encoding")
_LAYOUT_OPTIONS = ("header", "skip_rows")


def read_table(path: Path, reading: Reading | None = None) -> Table:
    """Read delimited text, also gzipped; ARFF; xlsx; Parquet, also a folder of it; or .npy."""
    reading = reading or Reading()
    start = b"PAR1" if path.is_dir() else first_bytes(path)
    if not start:
        raise ValueError("The file is empty.")
    if start.startswith(b"PAR1"):
        _refuse_options(reading, "Parquet", *_TEXT_OPTIONS, *_LAYOUT_OPTIONS, "sheet")
        table = parquet_table(parquet_files(path), reading)
    elif start.startswith(b"\x93NUMPY"):
        _refuse_options(reading, ".npy", *_TEXT_OPTIONS, *_LAYOUT_OPTIONS, "sheet")
        table = _read_npy(path, reading)
    elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from valleys.files.workbook import read_workbook

        _refuse_options(reading, "a workbook", *_TEXT_OPTIONS)
        _check_size(_unzipped_size(path), MAX_WORKBOOK_BYTES, "workbook")
        table = read_workbook(path, reading)
    else:
        from valleys.files.text import read_text

        _refuse_options(reading, "text", "sheet")
        _check_size(path.stat().st_size, MAX_TEXT_BYTES, "text")
        raw = _gunzip(path) if start.startswith(b"\x1f\x8b") else path.read_bytes()
        table = read_text(raw, reading)
    if not len(table):
        raise ValueError("The file has no rows of data.")
    return table


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def parquet_files(path: Path) -> list[Path]:
    """Return the file, or those in the folder, with part.2 before part.10."""
    files = path.rglob("*.parquet") if path.is_dir() else [path]
    return sorted(files, key=lambda file: (file.parent, len(file.name), file.name))


def array_table(array: NDArray[Any], names: Sequence[str] | None, reading: Reading) -> Table:
    """Wrap a matrix of numbers."""
    names = names or [default_name(column) for column in range(array.shape[1])]
    connection = reading.connect()
    connection.register("cells", {f"c{at}": column for at, column in enumerate(array.T)})
    return Table(connection, list(names), array=array)


def parquet_table(files: list[Path], reading: Reading) -> Table:
    if not files:
        raise ValueError("The folder holds no .parquet file.")
    connection = reading.connect()
    # DuckDB takes a name for a pattern or a URL, and a folder named a=b for a column.
    patterns = [glob.escape(str(file.resolve())) for file in files]
    try:
        relation = connection.read_parquet(patterns, hive_partitioning=False, union_by_name=True)
        renamed = ", ".join(f"#{at + 1} AS c{at}" for at in range(len(relation.columns)))
        relation.project(renamed).to_view("cells")
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"The file cannot be read as Parquet: {reason}") from error
    notes = [f"Read {len(files):,} Parquet files as one table."] if len(files) > 1 else []
    return Table(connection, relation.columns, notes, decimal=reading.decimal)


def _refuse_options(reading: Reading, kind: str, *names: str) -> None:
    for name in names:
        if getattr(reading, name) is not None:
            raise ValueError(f"The file is {kind}, so --{name.replace('_', '-')} has no effect.")


def _read_npy(path: Path, reading: Reading) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"The file cannot be read as an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"The array has shape {array.shape} and type {array.dtype}, "
            "but it must be numbers in rows and columns."
        )
    # DuckDB knows neither half precision nor the other byte order.
    if not array.dtype.isnative or array.dtype.char in "?eg":
        array = array.astype(np.float32 if array.dtype.char in "?e" else float)
    return array_table(np.asarray(array).reshape(len(array), -1), None, reading)


def _gunzip(path: Path) -> bytes:
    raw = bytearray()
    try:
        with gzip.open(path) as file:
            while block := file.read(2**24):
                raw += block
                _check_size(len(raw), MAX_TEXT_BYTES, "text")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"The gzipped file is damaged: {error}.") from error
    return bytes(raw)


def _unzipped_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:  # An .xls file, or damage that the reader will name.
        return path.stat().st_size


def _check_size(size: int, limit: int, kind: str) -> None:
    if size > limit:
        raise ValueError(
            f"The {kind} is over the limit of {limit / 1e9:.2g} GB, unpacked. Use Parquet."
        )
