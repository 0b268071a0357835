"""Writing GeoJSON. For latitudes and longitudes it takes no extra."""

import json
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.files.shapes import coordinates, find_axes, geometry_column, shapes_of, with_measures
from valleys.files.write import Output
from valleys.tables import types
from valleys.tables.crs import WGS84, is_wgs84, system, transform
from valleys.tables.geoarrow import import_shapely
from valleys.tables.selection import Selection
from valleys.tables.table import Table

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=types.spell
).encode


def check_geojson(table: Table, points: Selection) -> None:
    """With no reference system, every reader would take the coordinates for degrees."""
    if geometry_column(table, points) is None:
        crs = find_axes(table, points, "GeoJSON").crs
    else:
        crs = points.source_crs or shapes_of(table, points).crs
    if crs is None:
        raise ValueError(
            "GeoJSON needs places: give --columns LATITUDE,LONGITUDE --metric earth, or --crs, "
            "or write a GeoPackage or CSV."
        )


def write_geojson(path: Path, output: Output) -> None:
    output = with_measures(output)
    table, column = output.table, geometry_column(output.table, output.points)
    geometries, code = _geometries(table, output.points)
    key, is_first = table.origin.extras.get("feature_id"), True
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", ')
        if code:  # As in the GeoJSON of 2008, which GDAL and QGIS still follow.
            crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:{}::{}".format(*code)}}
            file.write(f'"crs": {_encode(crs)}, ')
        file.write('"features": [')
        for rows in (batch for part in output.typed_parts() for batch in part.to_batches(10_000)):
            rows = rows if column is None else rows.remove_column(column)
            for cells in zip(*map(_values, rows.columns, rows.schema), strict=True):
                properties = dict(zip(rows.schema.names, cells, strict=True))
                has_id = isinstance(properties.get(key), str | int)
                named = f'"id":{_encode(properties[key])},' if has_id else ""
                file.write(
                    f'{"" if is_first else ","}\n{{"type":"Feature",{named}'
                    f'"geometry":{next(geometries)},"properties":{_encode(properties)}}}'
                )
                is_first = False
        file.write("\n]}\n")


def _geometries(table: Table, points: Selection) -> tuple[Iterator[str], tuple[str, str] | None]:
    """Return each row's geometry as JSON, and the code of its system unless that is WGS 84."""
    if geometry_column(table, points) is None and points.metric == "earth" and not points.crs:
        places = coordinates(table, points, find_axes(table, points, "GeoJSON"))
        spelled = (
            f'{{"type":"Point","coordinates":[{x},{y}]}}' if isfinite(x + y) else "null"
            for x, y in places[:, :2].tolist()
        )
        return spelled, None
    shapely, (shapes, crs), code = import_shapely(), shapes_of(table, points), None
    if crs and not is_wgs84(crs) and not (code := system(crs).to_2d().to_authority()):
        shapes = shapely.transform(shapes, lambda each: transform(each, crs, WGS84), None)
    shapes = np.where(shapely.is_empty(shapes), None, shapes)
    return (each or "null" for each in shapely.to_geojson(shapes)), code


def _values(column: pa.Array, field: pa.Field) -> list[Any]:
    """Return the cells as JSON's own values where it has them, and else as text."""
    cells = types.plain(pa.chunked_array([column]))
    if types.extension_name(field) == "arrow.json":
        return list(map(_parsed, cells.to_pylist()))
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())  # So 0.1 gains no digits.
    if pa.types.is_floating(cells.type) or pa.types.is_nested(cells.type):
        return list(map(_strict, cells.to_pylist()))
    if types.type_of(field) in ("date", "other", "binary"):
        cells = types.as_text(cells, field)
    return list(cells.to_pylist())


def _parsed(cell: str | None) -> Any:
    """Where a property has values of several types, GDAL leaves its text without quotes."""
    try:
        return cell and _strict(json.loads(cell))
    except ValueError:
        return cell


def _strict(value: Any) -> Any:
    """Put null for the NaN and infinity that JSON lacks."""
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(_strict, value))
    return {key: _strict(each) for key, each in value.items()} if isinstance(value, dict) else value
