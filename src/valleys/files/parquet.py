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
from valleys.files.shapes import geometry_column, kinds_of, with_geometry
from valleys.files.write import Output
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory
from valleys.tables.crs import system
from valleys.tables.frames import held_origin, with_origin
from valleys.tables.geoarrow import GEO, geoparquet, with_marks
from valleys.tables.table import Origin, Table

_GROUP_ROWS = 2**19  # Written at once. Ctrl-C takes effect in between.
_FEW_ENTRIES = 2**16  # The bytes of a dictionary, past which a column is not worth one.


def read_parquet(path: Path, reading: Reading) -> Table:
    threads = count_threads(reading.n_jobs) > 1
    with errors_of("Parquet"):
        if path.is_dir():
            dataset = open_dataset(path)
            _require_memory([each.metadata for each in dataset.get_fragments()])
            return Table(with_marks(dataset.to_table(use_threads=threads)), origin_of(dataset))
        with path.open("rb") as file, pq.ParquetFile(file) as parquet:
            _require_memory([parquet.metadata])
            arrow = with_marks(parquet.read(use_threads=threads), _own_geometries(parquet.schema))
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
    origin.crs = held_origin(schema).crs
    name = geoparquet(schema).get("primary_column")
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
    """Write GeoParquet if the table has geometry that its metadata does not describe already."""
    table = output.table
    column = geometry_column(table, output.points)
    is_described = column == table.origin.geometry and GEO in (table.schema.metadata or {})
    if column is not None and (table.origin.crs or not is_described):
        write_geoparquet(path, output)
        return
    first = next(parts := output.typed_parts())
    schema = with_origin(first, Origin(crs=table.origin.crs)).schema
    write_parts(path, schema, chain([first], parts))


def write_geoparquet(path: Path, output: Output) -> None:
    arrow, column, (shapes, crs) = with_geometry(output)
    name, declared = arrow.schema.names[column], crs and system(crs).to_json_dict()
    columns = geoparquet(arrow.schema).get("columns", {})
    columns[name] = {"encoding": "WKB", "geometry_types": kinds_of(shapes), "crs": declared}
    geo = {"version": "1.1.0", "primary_column": name, "columns": columns}
    arrow = arrow.replace_schema_metadata({**(arrow.schema.metadata or {}), GEO: json.dumps(geo)})
    write_parts(path, arrow.schema, iter([arrow]))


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


def _own_geometries(schema: Any) -> dict[str, Any]:
    """List the columns of Parquet's own types for geometry, as GeoParquet would."""
    typed = {each.path: json.loads(each.logical_type.to_json()) for each in schema}
    return {
        name: {"crs": kind.get("crs", "OGC:CRS84").replace("srid:", "EPSG:")}
        for name, kind in typed.items()
        if kind.get("Type") in ("Geometry", "Geography")
    }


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
