"""Parquet, as a file or a folder, and Arrow's own files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from valleys.files.reading import Reading
from valleys.files.write import Output
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory
from valleys.tables.table import Origin, Table

_GROUP_ROWS = 2**19  # Written at once. Ctrl-C takes effect in between.
_FEW_ENTRIES = 2**16  # The bytes of a dictionary, past which a column is not worth one.


def read_parquet(path: Path, reading: Reading) -> Table:
    threads = count_threads(reading.n_jobs) > 1
    with errors_of("Parquet"):
        if path.is_dir():
            dataset = open_dataset(path)
            _require_memory([each.metadata for each in dataset.get_fragments()])
            return Table(dataset.to_table(use_threads=threads), origin_of(dataset))
        with path.open("rb") as file, pq.ParquetFile(file) as parquet:
            _require_memory([parquet.metadata])
            arrow = parquet.read(use_threads=threads)
    return Table(arrow, origin_of(arrow))


def open_dataset(path: Path) -> Any:
    """Open a file or a folder by pyarrow's rules, but with part.2 before part.10.

    So names that start with _ or . are passed over, and a folder named a=b gives a column.
    """
    import pyarrow.dataset as ds

    path = path.resolve()
    files = (
        sorted(filter(_is_part, _visible_files(path)), key=_natural) if path.is_dir() else [path]
    )
    if not files:
        raise ValueError("The folder holds no Parquet file.")
    settings = {"format": "parquet"}
    if path.is_dir():
        hive = ds.HivePartitioning.discover(infer_dictionary=True)
        settings |= {"partitioning": hive, "partition_base_dir": path.as_posix()}
    first = ds.dataset([file.as_posix() for file in files], **settings)
    # A later part may have a column more, or the first a column of nulls with no type.
    schemas = [first.schema, *(each.physical_schema for each in first.get_fragments())]
    schemas = [first.schema] + [
        pa.schema([each for each in schema if _adds_to(first.schema, each)]) for schema in schemas
    ]
    return first.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))


def origin_of(source: Any) -> Origin:
    """Take a dataset or a table, and find the geometry that GeoParquet declares."""
    count, schema = len(getattr(source, "files", ())), source.schema
    origin = Origin([f"Read {count:,} Parquet files as one table."] if count > 1 else [])
    name = json.loads((schema.metadata or {}).get(b"geo", "{}")).get("primary_column")
    origin.geometry = schema.names.index(name) if name in schema.names else None
    return origin


@contextmanager
def errors_of(kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        reason = str(error).partition("\n")[0]
        raise ValueError(f"The file cannot be read as {kind}: {reason}") from error


def write_parquet(path: Path, output: Output) -> None:
    first = next(parts := output.typed_parts())
    write_parts(path, first.schema, chain([first], parts))


def write_parts(target: Any, schema: pa.Schema, parts: Iterator[pa.Table]) -> None:
    with pq.ParquetWriter(target, schema, dictionary_pagesize_limit=_FEW_ENTRIES) as writer:
        for part in parts:
            for start in range(0, len(part), _GROUP_ROWS):
                writer.write_table(part.slice(start, _GROUP_ROWS))


def read_arrow(path: Path, reading: Reading) -> Table:
    with errors_of("Arrow"), pa.OSFile(str(path)) as file:
        arrow = pa.ipc.open_file(file).read_all()
    return Table(arrow, origin_of(arrow))


def write_arrow(path: Path, output: Output) -> None:
    # A file has one dictionary for each column, so the parts cannot be written one by one.
    arrow = output.typed().unify_dictionaries()
    with pa.ipc.new_file(str(path), arrow.schema) as writer:
        writer.write_table(arrow)


def _adds_to(schema: pa.Schema, field: pa.Field) -> bool:
    return field.name not in schema.names or not pa.types.is_dictionary(
        schema.field(field.name).type
    )


def _require_memory(files: list[Any]) -> None:
    groups = (file.row_group(at) for file in files for at in range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    require_memory(size, "Without --scheduler, reading the table")


def _visible_files(folder: Path) -> Iterator[Path]:
    for each in folder.iterdir():
        if not each.name.startswith(("_", ".")):
            yield from _visible_files(each) if each.is_dir() else [each]


def _is_part(file: Path) -> bool:
    """Hive's parts have no ending, and a README is no part."""
    with file.open("rb") as opened:
        return file.suffix.lower() == ".parquet" or opened.read(4) == b"PAR1"


def _natural(file: Path) -> list[Any]:
    pieces = re.split(r"([0-9]+)", file.as_posix())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
