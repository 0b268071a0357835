"""Columns of geometry: a whole position, line or polygon in each cell."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.runtime.arrays import Floats
from valleys.tables import cells, types
from valleys.tables.crs import WGS84, transform
from valleys.tables.geoarrow import declared_crs, geoparquet, import_shapely
from valleys.tables.table import Table
from valleys.tables.wording import Message, counted

_SHAPES = "(multi)?(point|linestring|polygon)|geometrycollection"
_is_geometry = re.compile(
    rf"\s*(srid=\d+;\s*)?({_SHAPES})\s*(z|m|zm)?\s*(\(|empty)"  # Well-known text.
    r"|(\\x|0x)?(01[0-9a-f]{4}00[0-9a-f]{2}|00[0-9a-f]{2}00[0-9a-f]{4})[0-9a-f]{32}"  # WKB.
    r"|4750000[0-9a-f]{51}"  # GeoPackage's own binary.
    r"""|\s*\{.*["']coordinates["']\s*:""",  # GeoJSON.
    re.IGNORECASE | re.DOTALL,
).match
_DEGREES = r"[-+]?\d+\.\d{3,}"
NO_RANGE = r'(?!\(.*\]$|\[.*\)$|\{"left")'  # The bins of pandas, such as (0.5, 1.5].
_PAIR = rf"[^\d\n]*{_DEGREES}[^\d\n]*[,; ][^\d\n]*{_DEGREES}\W*[EW]?"
_is_pair = re.compile(NO_RANGE + _PAIR).fullmatch
_SRID = r"^\s*(?i:srid)=(?P<srid>\d+);\s*"
# By shapely's number for the type.
_NOUNS = {1: "line", 2: "line", 3: "polygon", 4: "multipoint", 5: "line", 6: "polygon"}
_NOUNS |= {7: "geometry collection"}

_DEGREES_OF: WeakKeyDictionary[Table, Floats | None] = WeakKeyDictionary()


class Shapes(NamedTuple):
    """One of shapely's geometries, or None, for each row."""

    geometries: Any
    crs: str | None


def is_geometry(table: Table, column: int) -> bool:
    """Whether the file declares the column to be geometry, or most of its cells are."""
    return _is_declared(table, column) or _mostly(table, column, _is_geometry)


def main_geometry(table: Table) -> int | None:
    """Return the column that the file or frame declares to be the geometry of its rows."""
    if table.origin.geometry is not None:
        return table.origin.geometry
    declared = [column for column in range(len(table.names)) if _is_declared(table, column)]
    primary = geoparquet(table.schema).get("primary_column") if len(declared) > 1 else None
    declared = [column for column in declared if primary in (None, table.header[column])]
    return declared[0] if len(declared) == 1 else None


def is_pairs(table: Table, column: int) -> bool:
    """Whether most cells are two coordinates, as in ``52.520, 13.405``, in an unknown order."""
    return _mostly(table, column, _is_pair)


def find_degrees(table: Table) -> Floats | None:
    """Return the longitudes and latitudes of the main geometry, if it is points on the Earth."""
    if table not in _DEGREES_OF:
        _DEGREES_OF[table] = None
        with suppress(ValueError, ImportError):
            if (column := main_geometry(table)) is not None:
                values, crs = read_geometry(table, column)
                _DEGREES_OF[table] = transform(values[:, :2], crs, WGS84) if crs else None
    return _DEGREES_OF[table]


def read_geometry(table: Table, column: int) -> tuple[Floats, str | None]:
    """Return x, y and z if all points have it, with NaN for no point, and the reference system."""
    shapely, (shapes, crs) = import_shapely(), read_shapes(table, column)
    kinds = np.where(shapely.is_empty(shapes), -1, shapely.get_type_id(shapes))
    # Some programs save each point as a multipoint of one.
    kinds[(kinds == 4) & (shapely.get_num_geometries(shapes) == 1)] = 0
    if (is_other := kinds > 0).any():
        nouns, counts = np.unique([_NOUNS[kind] for kind in kinds[is_other]], return_counts=True)
        found = " and ".join(map(counted, counts.tolist(), nouns))
        raise _not_points(table, column, f"{found}, the first in row {is_other.argmax() + 1:,}")
    coordinates, rows = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    values = np.full((len(shapes), 2 + bool(np.isfinite(coordinates[:, 2]).all())), np.nan)
    values[rows] = coordinates[:, : values.shape[1]]
    return values, crs


def read_shapes(table: Table, column: int) -> Shapes:
    """Parse a column, and refuse it if more than a few of its cells are no geometry."""
    shapely, field = import_shapely(), table.schema.field(column)
    stored, srids = types.plain(table.stored(column)), None
    encoding = types.extension_name(field).removeprefix("geoarrow.")
    if encoding == "point":
        shapes = _from_coordinates(stored.combine_chunks())
    elif re.fullmatch(_SHAPES, encoding):
        raise _not_points(table, column, f"{encoding}s")
    elif table.types[column] == "binary":
        shapes = _from_binary(stored.to_numpy())
    else:
        shapes, srids = _from_text(table.strings(column))
    _refuse_unread(table, column, shapely.is_missing(shapes) & stored.is_valid().to_numpy())

    if crs := table.origin.crs or (declared_crs(field) if encoding else None):
        return Shapes(shapes, crs)
    srids = np.unique(shapely.get_srid(shapes) if srids is None else srids)
    if len(named := [f"EPSG:{srid}" for srid in srids if srid > 0]) > 1:
        raise ValueError(
            f"Column {table.names[column]!r} mixes the reference systems {named[0]} and "
            f"{named[1]}. Transform its cells to one."
        )
    return Shapes(shapes, named[0] if named else None)


def _from_coordinates(points: pa.Array) -> Any:
    """GeoArrow has a point as a struct of x, y, z and m, or as a list that is named by its axes."""
    if pa.types.is_struct(points.type):
        names = "".join(name for name in "xyzm" if name in points.type.names)
        axes = [pc.struct_field(points, name) for name in names]
    else:
        names = "xym" if points.type.value_field.name == "xym" else "xyzm"[: points.type.list_size]
        axes = [pc.list_element(points, at) for at in range(len(names))]
    shapely = import_shapely()
    values = np.column_stack([axis.to_numpy(zero_copy_only=False) for axis in axes])
    if "m" in names:  # Only its readers give shapely an M.
        shapes = shapely.from_wkt(
            [f"POINT {names[2:]} ({' '.join(map(repr, row))})" for row in values.tolist()]
        )
    else:
        shapes = shapely.points(values)
    return np.where(np.isnan(values[:, 0]), shapely.Point(), shapes)


def _from_binary(blobs: Any) -> Any:
    shapely = import_shapely()
    shapes = shapely.from_wkb(blobs, on_invalid="ignore")
    for row in np.flatnonzero(shapely.is_missing(shapes)):
        if (blob := blobs[row]) and blob.startswith(b"GP\0") and len(blob) > 8:
            # GeoPackage puts flags, the system's number and perhaps a box before the WKB.
            start = 8 + {1: 32, 2: 48, 3: 48, 4: 64}.get(blob[3] >> 1 & 7, 0)
            srid = int.from_bytes(blob[4:8], "little" if blob[3] & 1 else "big", signed=True)
            shapes[row] = shapely.set_srid(shapely.from_wkb(blob[start:], "ignore"), srid)
    return shapes


def _from_text(text: pa.ChunkedArray) -> tuple[Any, Any]:
    """Return the shapes and the numbers of their reference systems."""
    shapely = import_shapely()
    srids = pc.struct_field(pc.extract_regex(text, _SRID), "srid").cast(pa.int64())
    srids = srids.fill_null(0).to_numpy().copy()
    spelled = pc.replace_substring_regex(text, rf"{_SRID}|^\s*(\\x|0x)?|\s+$", "").to_numpy()
    shapes = shapely.from_wkt(spelled, on_invalid="ignore")
    unread = [row for row in np.flatnonzero(shapely.is_missing(shapes)) if spelled[row]]
    if rows := [row for row in unread if spelled[row].startswith("{")]:
        as_json = [spelled[row].translate(str.maketrans("'()", '"[]')) for row in rows]
        shapes[rows] = shapely.from_geojson(as_json, on_invalid="ignore")
    if rows := [row for row in unread if not spelled[row].startswith("{")]:
        shapes[rows] = _from_binary(np.array([_unhex(spelled[row]) for row in rows], object))
        srids[rows] = shapely.get_srid(shapes[rows])
    return shapes, srids


def _unhex(cell: str) -> bytes | None:
    with suppress(ValueError):
        return bytes.fromhex(cell)
    return None


def _refuse_unread(table: Table, column: int, is_unread: Any) -> None:
    """A few are slips, and count as missing. More are a way of writing that we do not know."""
    rows = np.flatnonzero(is_unread)
    stored = types.plain(table.stored(column)).take(rows).to_pylist() if len(rows) else []
    strays = [at for at, cell in enumerate(stored) if not cells.is_missing(types.spell(cell))]
    if len(strays) > max(3, len(table) // 5):
        raise ValueError(
            f"Column {table.names[column]!r} has {len(strays):,} cells that are no points in WKT, "
            f"WKB or GeoJSON: the first is {types.spell(stored[strays[0]])[:40]!r} in row "
            f"{rows[strays[0]] + 1:,}."
        )


def _not_points(table: Table, column: int, found: str) -> ValueError:
    return ValueError(
        f"Column {table.names[column]!r} holds {found}, and only points are clustered. "
        + Message(
            "Save their centroids or vertices as points, or choose other columns with {columns}."
        )
    )


def _is_declared(table: Table, column: int) -> bool:
    name = types.extension_name(table.schema.field(column))
    return column == table.origin.geometry or name.startswith("geoarrow.")


def _mostly(table: Table, column: int, test: Callable[[str], object]) -> bool:
    if table.types[column] not in ("text", "category", "binary", "other") or table.holds_numbers(
        column
    ):
        return False
    sample = table.sample(column)
    sample = sample[:: 1 + len(sample) // 20]
    return 2 * sum(bool(test(cell[:300])) for cell in sample) > len(sample)
