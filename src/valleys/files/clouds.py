"""What LAS and PLY share: a point is x, y, z and other numbers, with no gaps and no text."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from valleys.files.shapes import find_axes, geometry_column, shapes_of, with_measures
from valleys.files.write import Output, distinct
from valleys.tables import types
from valleys.tables.geometry import read_geometry
from valleys.tables.positions import SCAN_KEY
from valleys.tables.selection import Selection
from valleys.tables.table import NO_DATA_KEY, Origin, Table
from valleys.tables.wording import listing


class Cloud(NamedTuple):
    """Columns by name, with x, y and z first. ``header`` is what ``cloud_table`` was given."""

    columns: dict[str, NDArray[Any]]
    crs: str | None
    header: bytes


def cloud_table(
    columns: Mapping[str, NDArray[Any]],
    header: bytes,
    origin: Origin,
    no_data: Mapping[str, float] | None = None,
) -> Table:
    """The header goes with the column x, so that it lasts through a saved result or Parquet."""
    arrays = [pa.array(values) for values in columns.values()]
    marks: dict[str, Any] = {
        name: {NO_DATA_KEY: repr(code)} for name, code in (no_data or {}).items()
    }
    marks["x"] = {SCAN_KEY: header}
    fields = [
        pa.field(name, array.type, metadata=marks.get(name))
        for name, array in zip(columns, arrays, strict=True)
    ]
    return Table(pa.table(arrays, schema=pa.schema(fields)), origin)


def check_cloud(table: Table, points: Selection) -> None:
    own = _position_columns(table, points)
    others = [
        name
        for at, name in enumerate(table.names)
        if at not in own and not table.holds_numbers(at) and table.types[at] != "boolean"
    ]
    if others:
        raise ValueError(
            f"A point cloud holds only numbers, so it would lose {listing(others)}. Write Parquet, "
            "a GeoPackage or CSV."
        )


def cloud_of(output: Output) -> Cloud:
    table, points, results = with_measures(output)
    own = _position_columns(table, points)
    if len(own) == 1:
        axes, crs = list(read_geometry(table, own[0])[0].T), shapes_of(table, points).crs
    else:
        axes, crs = [_numbers(table, at) for at in own], find_axes(table, points, "").crs
    values = [*axes, np.zeros(len(table), axes[0].dtype)][:3]
    others = [at for at in range(len(table.names)) if at not in own]
    values += [_numbers(table, at) for at in others]
    values += map(_result, results.column_names, results.columns)
    names = ["x", "y", "z", *(table.names[at] for at in others), *results.column_names]
    header = (table.schema.field(own[0]).metadata or {}).get(SCAN_KEY, b"")
    return Cloud(dict(zip(distinct(names, str), values, strict=True)), crs, header)


def _position_columns(table: Table, points: Selection) -> list[int]:
    column = geometry_column(table, points)
    return find_axes(table, points, "A point cloud").columns if column is None else [column]


def _numbers(table: Table, column: int) -> NDArray[Any]:
    """Return a column in its own type, or as floats if it is text or has gaps."""
    cells = types.plain(table.stored(column))
    if table.types[column] == "boolean":
        return cells.cast(pa.uint8()).to_numpy()
    is_plain = pa.types.is_integer(cells.type) or cells.type in (pa.float32(), pa.float64())
    values = cells.to_numpy() if is_plain else table.column(column)
    if values.dtype.kind == "f" and not pa.types.is_floating(cells.type):
        long = table.strings(column).filter(np.abs(values) >= 2**53)
        if pc.any(pc.match_substring_regex(long, r"^-?\d{16}")).as_py():  # Ids, likely.
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.int64()).combine_chunks().to_numpy()
            raise ValueError(
                f"Column {table.names[column]!r} has numbers too long for a point cloud. Write "
                "Parquet or CSV."
            )
    return values


def _result(name: str, cells: pa.ChunkedArray) -> NDArray[Any]:
    if pa.types.is_integer(cells.type):
        return cells.fill_null(-1).to_numpy().astype(np.int32)
    if not pa.types.is_floating(cells.type):
        raise ValueError(f"A point cloud holds only numbers, so it would lose {name}.")
    kind = pa.float32() if name.startswith("strength") else pa.float64()
    return cells.cast(kind, safe=False).to_numpy()
