"""Layers of a map, through GDAL: GeoJSON, GeoPackage, shapefiles, GPX and KML."""

import gzip
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.files.formats import GZIP
from valleys.files.reading import Reading
from valleys.files.shapes import check_shapes, kinds_of, with_geometry
from valleys.files.write import Output, distinct
from valleys.runtime.extras import import_extra
from valleys.tables import types
from valleys.tables.crs import system
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table
from valleys.tables.wording import listing

# GDAL gives each placemark these, with this value where the file says nothing.
_KML_DEFAULTS = {"tessellate": -1, "extrude": 0, "visibility": -1}
# The parts of a link to a reference system, in any order and however far apart.
_LINKED_CRS = rb'"crs"\s*:\s*\{', rb'"type"\s*:\s*"(link|url)', rb'"(href|url)"\s*:'
_WITH_M = {"Point": "PointM", "Point Z": "Measured 3D Point"}  # As pyogrio names them.
_HARMLESS = "'crs' was not provided|Measured .M.|.*non conformant file ext|.*option DATE_AS_STRING"


def read_layer(path: Path, reading: Reading) -> Table:
    """Read the one layer that has points, or the one that the user names."""
    with _gdal("Reading a map") as pyogrio:
        kinds = dict(pyogrio.list_layers(source := _source(path)))
        points = [name for name, kind in kinds.items() if "Point" in (kind or "")]
        likely = points or [name for name, kind in kinds.items() if kind] or list(kinds)
        if reading.layer is None and len(likely) > 1:
            raise ValueError(f"The file has several layers. Give --layer: {listing(likely)}.")
        [name] = _named(reading, list(kinds)) or likely or [None]
        about, arrow = pyogrio.read_arrow(
            source, name, reading.encoding, return_fids=True, datetime_as_string=True
        )
    for field, kind in zip(about["fields"], about["ogr_types"], strict=True):
        if kind == "OFTDateTime":
            arrow = _with_times(arrow, arrow.schema.get_field_index(field))
    # Only a GeoPackage stores the rows' numbers. Elsewhere they are GDAL's count.
    key = about["fid_column"] if about["fid_column"] != "OGC_FID" else None
    table = _as_table(arrow if key else arrow.remove_column(0), about, _chosen(name, kinds))
    table.origin.extras["key"] = key
    return table


def read_geojson(path: Path, reading: Reading) -> Table:
    _refuse_linked_crs(path)
    with _gdal("Reading GeoJSON") as pyogrio:
        about, arrow = pyogrio.read_arrow(
            _source(path), return_fids=True, datetime_as_string=True, DATE_AS_STRING="YES"
        )
    numbers, arrow = arrow.column(0), arrow.remove_column(0)
    # GDAL takes whole numbers under "id" for its own count of the features.
    if "id" not in arrow.schema.names and (numbers.to_numpy() != np.arange(len(arrow))).any():
        arrow = arrow.add_column(0, "id", numbers)
    table = _as_table(arrow, about, [])
    table.origin.extras["feature_id"] = "id"
    return table


def read_gpx(path: Path, reading: Reading) -> Table:
    """Read the points of the tracks, of the routes or the waypoints, whichever are most."""
    with _gdal("Reading GPX") as pyogrio:
        names = ["track_points", "route_points", "waypoints"]
        found = {name: pyogrio.read_arrow(_source(path), name) for name in names}
    sizes = {name: len(arrow) for name, (_, arrow) in found.items() if len(arrow)}
    [name] = _named(reading, names) or [max(names, key=lambda name: sizes.get(name, 0))]
    about, arrow = found[name]
    return _as_table(_without_unused(arrow), about, _chosen(name, sizes))


def read_kml(path: Path, reading: Reading) -> Table:
    """Read the placemarks of all folders, each of which is a layer to GDAL."""
    with _gdal("Reading KML") as pyogrio:
        source = _source(path)
        names = [name for name, _ in pyogrio.list_layers(source)]
        chosen = _named(reading, names) or names
        found = [pyogrio.read_arrow(source, names.index(name)) for name in chosen]
    parts = {name: arrow for name, (_, arrow) in zip(chosen, found, strict=True) if len(arrow)}
    if not parts:
        raise ValueError("The KML has no placemarks.")
    if len(parts) > 1:
        title = distinct([*{n for part in parts.values() for n in part.schema.names}, "folder"])[-1]
        parts = {n: each.add_column(0, title, [[n] * len(each)]) for n, each in parts.items()}
    arrow = pa.concat_tables(parts.values(), promote_options="permissive")
    return _as_table(_without_unused(arrow), found[0][0], [])


def check_geopackage(table: Table, points: Selection) -> None:
    import_extra("pyogrio", "maps", "Writing a GeoPackage")
    check_shapes(table, points)


def write_geopackage(path: Path, output: Output) -> None:
    arrow, geometry, (shapes, crs) = with_geometry(output)
    arrow = arrow.rename_columns(names := distinct(arrow.schema.names))  # SQLite ignores case.
    for at, field in enumerate(arrow.schema):
        if at != geometry and (cells := _storable(arrow.column(at), field)) is not None:
            arrow = arrow.set_column(at, field.name, cells)
    key = output.table.origin.extras.get("key") or "fid"
    if key not in names or not _can_be_key(arrow[key]):
        key = distinct([*names, "fid"])[-1]
    kinds = kinds_of(shapes)
    if import_shapely().has_m(shapes).any():
        kinds = [_WITH_M.get(kind, "Unknown") for kind in kinds]
    with _gdal("Writing a GeoPackage") as pyogrio:
        pyogrio.write_arrow(
            arrow, path, driver="GPKG", geometry_name=names[geometry],
            geometry_type=kinds[0] if len(kinds) == 1 else "Unknown",
            crs=crs and system(crs).to_wkt(),
            layer="layer_" * path.stem.lower().startswith(("gpkg", "sqlite_")) + path.stem,
            layer_options={"FID": key, "GEOMETRY_NAME": names[geometry]},
            dataset_options={"VERSION": "1.2"},  # GDAL before 3.7 warns of later ones.
        )  # fmt: skip


@contextmanager
def _gdal(purpose: str) -> Iterator[Any]:
    pyogrio = import_extra("pyogrio", "maps", purpose)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _HARMLESS)
        try:
            yield pyogrio
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise ValueError(f"{purpose} failed: {error}") from error


def _source(path: Path) -> str:
    """Name the file as GDAL must have it, to look inside an archive."""
    with path.open("rb") as file:
        start = file.read(2)
    if start == b"PK" and path.suffix.lower() != ".kmz":
        return _in_archive(path)
    return "/vsigzip/" * (start == GZIP) + str(path.resolve())


def _in_archive(path: Path) -> str:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    except BadZipFile as error:
        raise ValueError(f"The zipped file is damaged: {error}.") from error
    maps = [name for name in members if name.lower().endswith((".shp", ".kml"))]
    if not maps:
        raise ValueError("The zipped shapefile lacks its .shp.")
    inside = maps[0] if len(maps) == 1 else maps[0].rpartition("/")[0]
    return f"/vsizip/{{{path.resolve()}}}/{inside}"


def _refuse_linked_crs(path: Path) -> None:
    """GDAL would fetch it, and reading a file must not call anyone."""
    with path.open("rb") as plain:
        file: Any = gzip.open(plain) if plain.peek(2).startswith(GZIP) else plain  # noqa: SIM115
        text, missing = b"", list(_LINKED_CRS)
        while missing and (block := file.read(2**24)):
            text = text[-1000:] + block
            read = re.sub(rb"\\u00([4-7][0-9a-fA-F])", lambda code: bytes([int(code[1], 16)]), text)
            missing = [part for part in missing if not re.search(part, read, re.IGNORECASE)]
    if not missing:
        raise ValueError(
            'The GeoJSON gives its reference system as a link. Remove its "crs", and give --crs.'
        )


def _named(reading: Reading, names: list[str]) -> list[str]:
    if reading.layer is None:
        return []
    if found := [name for name in names if name.lower() == reading.layer.lower()]:
        return found[:1]
    raise ValueError(f"There is no layer {reading.layer!r}. The layers are: {listing(names)}.")


def _chosen(name: str, layers: Any) -> list[str]:
    others = [each for each in layers if each != name]
    return [f"Read the layer {name}. For {listing(others)}, give --layer."] if others else []


def _as_table(arrow: pa.Table, about: dict[str, Any], notes: list[str]) -> Table:
    declared = (at for at, field in enumerate(arrow.schema) if "wkb" in types.extension_name(field))
    if (column := next(declared, None)) is not None:
        others = arrow.remove_column(column).schema.names
        name = about["geometry_name"] or distinct([*others, "geometry"])[-1]
        # A GeoPackage has two systems that stand for none.
        crs = None if "Undefined" in (about["crs"] or "")[:30] else about["crs"]
        cells = types.plain(arrow.column(column)).cast(pa.binary())
        arrow = arrow.set_column(column, geometry_field(name, crs), cells)
    return Table(arrow, Origin(notes, geometry=column))


def _with_times(arrow: pa.Table, column: int) -> pa.Table:
    """GDAL would put all times in UTC. Local ones stay local, and those with offsets stay text."""
    text, field = arrow.column(column), arrow.schema.field(column)
    zone = "UTC" if pc.all(pc.ends_with(text, "Z")).as_py() else None
    try:
        return arrow.set_column(column, field.name, text.cast(pa.timestamp("ms", zone)))
    except pa.ArrowInvalid:
        return arrow.set_column(column, field.with_metadata({"GDAL:OGR:type": "DateTime"}), text)


def _without_unused(arrow: pa.Table) -> pa.Table:
    """Drop the columns that the format allows for and the file does not use."""

    def is_used(name: str, cells: pa.ChunkedArray) -> bool:
        if name in _KML_DEFAULTS and pa.types.is_integer(cells.type):
            return pc.unique(cells).to_pylist() != [_KML_DEFAULTS[name]]
        return cells.null_count < len(cells)

    used = map(is_used, arrow.schema.names, arrow.columns)
    return arrow.select([at for at, is_kept in enumerate(used) if is_kept])


def _storable(cells: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray | None:
    """Return the cells in a type that a GeoPackage has, or None if they are in one."""
    if types.extension_name(field) == "arrow.json":
        return None
    plain, kind = types.plain(cells), types.type_of(field)
    if plain.type == pa.uint64():  # GDAL would round them to floats.
        fits = (pc.max(plain).as_py() or 0) < 2**63
        return plain.cast(pa.int64() if fits else pa.string())
    if getattr(plain.type, "tz", None):  # GDAL would write a named zone's times as local ones.
        return plain.cast(pa.timestamp(plain.type.unit, "UTC"))
    if kind in ("list", "other") or (kind == "binary" and types.extension_name(field)):
        return types.as_text(cells, field)
    return None if plain.type == cells.type else plain


def _can_be_key(cells: pa.ChunkedArray) -> bool:
    """The rows of a GeoPackage are in the order of their keys."""
    if cells.type not in (pa.int32(), pa.int64()) or cells.null_count:
        return False
    return bool((np.diff(cells.to_numpy(), prepend=-1) > 0).all())
