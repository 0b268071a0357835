"""Parquet, as a file or a folder, and Arrow's own files."""

import json
import re
import struct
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
from valleys.tables.geoarrow import GEO, WKB, declared_crs, geoparquet, with_marks
from valleys.tables.table import Origin, Table
from valleys.tables.types import extension_name

_GROUP_ROWS = 2**19  # Written at once. Ctrl-C takes effect in between.
_FEW_ENTRIES = 2**16  # The bytes of a dictionary, past which a column is not worth one.
_INTERVAL = b"valleys:interval"


def read_parquet(path: Path, reading: Reading) -> Table:
    threads = count_threads(reading.n_jobs) > 1
    with errors_of("Parquet"):
        if path.is_dir():
            dataset = open_dataset(path)
            _require_memory([each.metadata for each in dataset.get_fragments()])
            arrow = with_intervals(dataset.to_table(use_threads=threads))
            return Table(arrow, origin_of(dataset))
        with path.open("rb") as file, pq.ParquetFile(file) as parquet:
            _require_memory([parquet.metadata])
            arrow = parquet.read(use_threads=threads)
            schema = _as_declared(arrow.schema, parquet.metadata)
    arrow = with_intervals(pa.table(arrow.columns, schema=schema))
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
    own = [_as_declared(each.physical_schema, each.metadata) for each in first.get_fragments()]
    _refuse_mixed_systems(own, files)
    # A later part may have a column more, or the first a column of nulls with no type.
    schemas = [pa.schema([each for each in one if _adds_to(first.schema, each)]) for one in own]
    schema = pa.unify_schemas([first.schema, *schemas], promote_options="permissive")
    marks = {field.name: field.metadata for one in own for field in one if field.metadata}
    metadata = {key: value for one in own[::-1] for key, value in (one.metadata or {}).items()}
    if len(files) > 1 and GEO in metadata:  # A part tells the bounds and types of its own rows.
        geo = json.loads(metadata[GEO])
        for told in geo["columns"].values():
            told.pop("bbox", None)
            told["geometry_types"] = []
        metadata[GEO] = json.dumps(geo)
    fields = [each.with_metadata(marks.get(each.name, {})) for each in schema]
    return first.replace_schema(pa.schema(fields, metadata))


def with_intervals(arrow: pa.Table) -> pa.Table:
    """Arrow gives Parquet's intervals as bytes. They become durations, or with months ISO 8601."""
    for at, field in enumerate(arrow.schema):
        if _INTERVAL in (field.metadata or {}):
            cells = [each and struct.unpack("<3I", each) for each in arrow.column(at).to_pylist()]
            if any(each[0] for each in cells if each):
                spelled = [each and f"P{each[0]}M{each[1]}DT{each[2] / 1000}S" for each in cells]
                column = pa.array(spelled)
            else:
                lengths = [each and each[1] * 86_400_000 + each[2] for each in cells]
                column = pa.array(lengths, pa.duration("ms"))
            arrow = arrow.set_column(at, field.name, column)
    return arrow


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
    arrow, column, (shapes, _) = with_geometry(output)
    name, columns = arrow.schema.names[column], geoparquet(arrow.schema).get("columns", {})
    for field in arrow.schema:
        if field.name == name or (field.name not in columns and extension_name(field) == WKB):
            crs, kinds = declared_crs(field), kinds_of(shapes) if field.name == name else []
            declared = crs and system(crs).to_json_dict()
            columns[field.name] = {"encoding": "WKB", "geometry_types": kinds, "crs": declared}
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
        is_file = file.read_at(6, 0) == b"ARROW1"
        file.seek(0)
        arrow = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(file).read_all()
    return Table(arrow, origin_of(arrow))


def write_arrow(path: Path, output: Output) -> None:
    # A file has one dictionary for each column, so the parts cannot be written one by one.
    arrow = output.typed().unify_dictionaries()
    with pa.ipc.new_file(str(path), arrow.schema) as writer:
        writer.write_table(arrow)


def _as_declared(schema: pa.Schema, file: Any) -> pa.Schema:
    """Mark the fields whose meaning the file's metadata tells and Arrow's types do not."""
    geometries, keys = {}, file.metadata or {}
    for column in file.schema:
        kind = json.loads(column.logical_type.to_json())
        if kind.get("Type") in ("Geometry", "Geography"):
            crs = kind.get("crs", "OGC:CRS84")
            if not isinstance(crs, dict):  # It may be the name of a key that holds the system.
                held = keys.get(crs.removeprefix("projjson:").encode(), b"").decode()
                crs = held or crs.replace("srid:", "EPSG:")
            geometries[column.path] = {"crs": crs}
        if column.converted_type == "INTERVAL" and (at := schema.get_field_index(column.path)) >= 0:
            schema = schema.set(at, schema.field(at).with_metadata({_INTERVAL: ""}))
    return with_marks(schema, geometries)


def _refuse_mixed_systems(schemas: list[pa.Schema], files: list[Path]) -> None:
    seen: dict[str | None, tuple[str, Path]] = {}
    for schema, file in zip(schemas, files, strict=True):
        told = {
            each.name: declared_crs(each)
            for each in schema
            if extension_name(each).startswith("geo")
        }
        for name, crs in (told | {None: held_origin(schema).crs}).items():
            if crs and crs != (earlier := seen.setdefault(name, (crs, file)))[0]:
                one, other = system(earlier[0]), system(crs)
                if not one.equals(other, ignore_axis_order=True):
                    raise ValueError(
                        f"The parts are in different reference systems: {earlier[1].name} in "
                        f"{one.name}, and {file.name} in {other.name}. Transform them to one."
                    )


def _adds_to(schema: pa.Schema, field: pa.Field) -> bool:
    return field.name not in schema.names or not pa.types.is_dictionary(
        schema.field(field.name).type
    )


def _require_memory(files: list[Any]) -> None:
    groups = (file.row_group(at) for file in files for at in range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    require_memory(size, "Reading the table")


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
