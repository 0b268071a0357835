"""Writing GeoJSON."""

import json
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.files.write import Output, by_row
from valleys.tables import types
from valleys.tables.points import Points
from valleys.tables.table import Table

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=types.spell
).encode


def check_geojson(table: Table, points: Points) -> None:
    if points.metric != "earth":
        raise ValueError(
            "GeoJSON needs places: give --columns LATITUDE,LONGITUDE --metric earth, or write CSV."
        )


def write_geojson(path: Path, output: Output) -> None:
    latitudes, longitudes = np.asarray(output.points.values).T[:2]
    longitudes = longitudes - 360 * np.round(longitudes / 360)  # Some files count to 360.
    north, east = (by_row(output.points, each) for each in (latitudes, longitudes))
    start = 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for rows in (batch for part in output.typed_parts() for batch in part.to_batches(10_000)):
            places = (each.slice(start, len(rows)).to_pylist() for each in (east, north))
            columns = map(_values, rows.columns, rows.schema)
            for x, y, *cells in zip(*places, *columns, strict=True):
                place = None if x is None else {"type": "Point", "coordinates": [x, y]}
                properties = dict(zip(rows.schema.names, cells, strict=True))
                feature = {"type": "Feature", "geometry": place, "properties": properties}
                file.write((",\n" if start else "\n") + _encode(feature))
                start += 1
        file.write("\n]}\n")


def _values(column: pa.Array, field: pa.Field) -> list[Any]:
    """Return the cells as JSON's own values where it has them, and else as text."""
    cells = types.plain(pa.chunked_array([column]))
    if types.extension_name(field) == "arrow.json":
        return [cell and _strict(json.loads(cell)) for cell in cells.to_pylist()]
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())  # So 0.1 gains no digits.
    if pa.types.is_floating(cells.type) or pa.types.is_nested(cells.type):
        return list(map(_strict, cells.to_pylist()))
    if types.type_of(field) in ("date", "other"):
        cells = types.as_text(cells, field)
    return list(cells.to_pylist())


def _strict(value: Any) -> Any:
    """Put null for the NaN and infinity that JSON lacks."""
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(_strict, value))
    return {key: _strict(each) for key, each in value.items()} if isinstance(value, dict) else value
