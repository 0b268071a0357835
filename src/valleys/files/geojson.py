"""Reading and writing GeoJSON.

GDAL's reader would drop a damaged line, renumber the features, and fetch a linked reference system.
"""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite, nan
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.files.decoding import read_utf8
from valleys.files.reading import Reading
from valleys.files.shapes import coordinates, find_axes, geometry_column, shapes_of, with_measures
from valleys.files.write import Output, distinct
from valleys.tables import types
from valleys.tables.crs import WGS84, is_wgs84, system, transform
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table
from valleys.tables.wording import Message, listing

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=types.spell
).encode
_FEATURE_ID = b"valleys:feature_id"  # In the metadata of the column that holds the features' ids.
_GAP = re.compile(r"[\s\x1e]*")  # What parts the texts of a sequence.
_WKB_POINTS = {2: 1, 3: 1001, 4: 3001}  # By the number of coordinates.


def read_geojson(path: Path, reading: Reading) -> Table:
    text, notes = read_utf8(path, reading.encoding)
    try:
        tops = list(_texts(text.decode()))
        features = [each for top in tops for each in top.get("features", [top])]
        if others := {str(each.get("type")).title() for each in features} - {"Feature"}:
            raise ValueError(f"it has a {others.pop()} where a Feature belongs")
        rows = [each.get("properties") or {} for each in features]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in names}
        shapes = pa.array([_as_wkb(each.get("geometry")) for each in features], pa.binary())
    except (ValueError, AttributeError, KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"Reading GeoJSON failed: {error}.") from error
    ids, key = [each.get("id") for each in features], None
    if ids.count(None) < len(ids):
        key = "id" if columns.get("id", ids) == ids else distinct([*names, "feature_id"])[-1]
        columns = {key: ids} | columns
    arrays = list(map(_as_column, columns.values()))
    fields = [
        pa.field(name, array.type, metadata={_FEATURE_ID: ""} if name == key else None)
        for name, array in zip(columns, arrays, strict=True)
    ]
    crs = reading.crs or _declared_crs(tops)
    fields.append(geometry_field(distinct([*columns, "geometry"])[-1], crs))
    arrow = pa.table([*arrays, shapes], schema=pa.schema(fields))
    return Table(arrow, Origin(notes, geometry=len(arrays)))


def _texts(text: str) -> Iterator[Any]:
    """Yield the one JSON text of a file, or each of a sequence."""
    decoder, at = json.JSONDecoder(strict=False), 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        value, at = decoder.raw_decode(text, gap.end())
        yield value


def _as_wkb(geometry: Any) -> bytes | None:
    if geometry is None or geometry.get("coordinates") == []:
        return None
    if geometry["type"].title() == "Point":
        place = [nan if each in (None, "") else float(each) for each in geometry["coordinates"][:4]]
        kind = _WKB_POINTS.get(len(place))
        return struct.pack(f"<BI{len(place)}d", 1, kind, *place) if kind else None
    if (shape := import_shapely().from_geojson(json.dumps(geometry), "ignore")) is None:
        raise ValueError(f"a {geometry['type']} is malformed")
    return shape.wkb


def _as_column(cells: list[Any]) -> pa.Array:
    """Objects, and values that share no type, are held as JSON."""
    kinds = set(map(type, cells)) - {type(None)}
    items = {type(item) for cell in cells for item in cell or ()} if kinds == {list} else kinds
    if items <= {int, float} or items in ({str}, {bool}):
        with suppress(pa.ArrowInvalid, OverflowError):
            return pa.array(cells, None if kinds else pa.string())
    spelled = [None if cell is None else json.dumps(cell, ensure_ascii=False) for cell in cells]
    return pa.array(spelled, pa.json_())


def _declared_crs(tops: list[Any]) -> str:
    """The GeoJSON of 2008 could name a reference system, and GDAL and QGIS still do."""
    found = set()
    for top in tops:
        match top.get("crs"):
            case None:
                found.add(WGS84)
            case {"properties": {"name": str(name)}}:
                found.add(system(name).to_string().replace("OGC:CRS84", WGS84))
            case {"properties": {"code": code}}:
                found.add(f"EPSG:{code}")
            case _:
                raise ValueError(
                    "The GeoJSON gives its reference system as a link, or in an unknown way. "
                    + Message("Give {crs}.")
                )
    if len(found) > 1:
        raise ValueError(f"The GeoJSON mixes the reference systems {listing(sorted(found))}.")
    return found.pop()


def check_geojson(table: Table, points: Selection) -> None:
    """With no reference system, every reader would take the coordinates for degrees."""
    if geometry_column(table, points) is None:
        crs = find_axes(table, points, "GeoJSON").crs
    else:
        crs = points.source_crs or shapes_of(table, points).crs
    if crs is None:
        raise ValueError(
            Message(
                "GeoJSON needs places: give {columns} {metric}, or {crs}, or write a GeoPackage or "
                "CSV.",
                columns=["LATITUDE", "LONGITUDE"],
                metric="earth",
            )
        )


def write_geojson(path: Path, output: Output) -> None:
    output = with_measures(output)
    table, column = output.table, geometry_column(output.table, output.points)
    geometries, code = _geometries(table, output.points)
    marked = (each.name for each in table.schema if _FEATURE_ID in (each.metadata or {}))
    key, is_first = next(marked, ""), True
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", ')
        if code:
            crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:{}::{}".format(*code)}}
            file.write(f'"crs": {_encode(crs)}, ')
        file.write('"features": [')
        for rows in (batch for part in output.typed_parts() for batch in part.to_batches(10_000)):
            rows = rows if column is None else rows.remove_column(column)
            for cells in zip(*map(_values, rows.columns, rows.schema), strict=True):
                properties = dict(zip(rows.schema.names, cells, strict=True))
                given = properties.get(key) if key == "id" else properties.pop(key, None)
                named = "" if given is None else f'"id":{_encode(given)},'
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
    if (
        crs
        and not is_wgs84(crs)
        and not (code := system(crs).to_2d().to_authority(min_confidence=90))
    ):
        shapes = shapely.transform(shapes, lambda each: transform(each, crs, WGS84), include_z=None)
    shapes = np.where(shapely.is_empty(shapes), None, shapes)
    return (each or "null" for each in shapely.to_geojson(shapes)), code


def _values(column: pa.Array, field: pa.Field) -> list[Any]:
    """Return the cells as JSON's own values where it has them, and else as text."""
    if types.extension_name(field) == "arrow.json":
        return list(map(_parsed, column.to_pylist()))
    cells = types.without_decimals(types.plain(pa.chunked_array([column])))
    if cells.type == pa.float32():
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
