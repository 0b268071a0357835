"""Layers of a map, through GDAL: GeoPackage, shapefiles, GPX and KML."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.files.damage import check_shapefile, check_xml
from valleys.files.formats import GZIP, zip_members
from valleys.files.reading import Reading
from valleys.files.shapes import check_shapes, kinds_of, with_geometry
from valleys.files.write import Output, distinct
from valleys.runtime.extras import import_extra
from valleys.tables import types
from valleys.tables.crs import system
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table
from valleys.tables.wording import Message, listing

# GDAL gives each placemark these, with this value where the file says nothing.
_KML_DEFAULTS = {"tessellate": -1, "extrude": 0, "visibility": -1}
_WITH_M = {"Point": "PointM", "Point Z": "Measured 3D Point"}  # As pyogrio names them.
_HARMLESS = "'crs' was not provided|Measured .M.|.*non conformant file ext"


class Layer(NamedTuple):
    source: str  # The file, as GDAL must have its name.
    number: int
    kind: str | None  # Of its geometry.


def read_layer(path: Path, reading: Reading) -> Table:
    """Read the one layer that has points, or the one that the user names."""
    with _gdal("Reading a map") as pyogrio:
        layers = _layers(path, ".shp", check_shapefile)
        kinds = {name: layer.kind for name, layer in layers.items()}
        points = [name for name, kind in kinds.items() if "Point" in (kind or "")]
        likely = points or [name for name, kind in kinds.items() if kind] or list(kinds)
        if reading.layer is None and len(likely) > 1:
            raise ValueError(
                Message("The file has several layers. Give {layer}: {}.", listing(likely))
            )
        [name] = _named(reading, list(kinds)) or likely
        source, number, _ = layers[name]
        about, arrow = pyogrio.read_arrow(
            source, number, reading.encoding, return_fids=True, datetime_as_string=True
        )
        declared = pyogrio.read_info(source, number)
    # A shapefile counts its deleted rows too.
    if declared["driver"] == "GPKG" and len(arrow) < (rows := declared["features"]):
        raise ValueError(f"The file is damaged: only {len(arrow):,} of {rows:,} rows can be read.")
    for field, kind in zip(about["fields"], about["ogr_types"], strict=True):
        if kind == "OFTDateTime":
            arrow = _with_times(arrow, arrow.schema.get_field_index(field))
    # Only a GeoPackage stores the rows' numbers. Elsewhere they are GDAL's count.
    key = about["fid_column"] if about["fid_column"] != "OGC_FID" else None
    table = _as_table(arrow if key else arrow.remove_column(0), about, _chosen(name, kinds))
    table.origin.extras["key"] = key
    return table


def read_gpx(path: Path, reading: Reading) -> Table:
    """Read the points of the tracks, of the routes or the waypoints, whichever are most."""
    with _gdal("Reading GPX") as pyogrio:
        names = ["track_points", "route_points", "waypoints"]
        layers = _layers(path, ".gpx", check_xml)
        found = {name: pyogrio.read_arrow(layers[name].source, name) for name in names}
    sizes = {name: len(arrow) for name, (_, arrow) in found.items() if len(arrow)}
    [name] = _named(reading, names) or [max(names, key=lambda name: sizes.get(name, 0))]
    about, arrow = found[name]
    return _as_table(_without_unused(arrow), about, _chosen(name, sizes))


def read_kml(path: Path, reading: Reading) -> Table:
    """Read the placemarks of all folders, each of which is a layer to GDAL."""
    with _gdal("Reading KML") as pyogrio:
        layers = _layers(path, ".kml", check_xml)
        chosen = _named(reading, list(layers)) or list(layers)
        found = [pyogrio.read_arrow(layers[name].source, layers[name].number) for name in chosen]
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
    # In memory, since GDAL can miss a full disk and pyogrio takes a path for a URI.
    with _gdal("Writing a GeoPackage") as pyogrio:
        pyogrio.write_arrow(
            arrow, (written := io.BytesIO()), driver="GPKG", geometry_name=names[geometry],
            geometry_type=kinds[0] if len(kinds) == 1 else "Unknown",
            crs=crs and system(crs).to_wkt(),
            layer="layer_" * path.stem.lower().startswith(("gpkg", "sqlite_")) + path.stem,
            layer_options={"FID": key, "GEOMETRY_NAME": names[geometry]},
            dataset_options={"VERSION": "1.2"},  # GDAL before 3.7 warns of later ones.
        )  # fmt: skip
    path.write_bytes(written.getbuffer())


@contextmanager
def _gdal(purpose: str) -> Iterator[Any]:
    pyogrio = import_extra("pyogrio", "maps", purpose)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _HARMLESS)
        try:
            yield pyogrio
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise ValueError(f"{purpose} failed: {error}") from error


def _layers(path: Path, ending: str, check: Callable[[Any], None]) -> dict[str, Layer]:
    """List the layers of a file, or of those in a zip that have this ending, once it is checked."""
    from pyogrio import list_layers
    from pyogrio.util import vsi_path

    with (path := path.resolve()).open("rb") as file:
        start = file.read(2)
    if start == b"PK":
        members = [name for name in zip_members(path) if name.lower().endswith(ending)]
        sources = [f"/vsizip/{{{path}}}/{name}" for name in members]
        with zipfile.ZipFile(path) as archive:
            for name in members:
                check(zipfile.Path(archive, name))
    else:
        check(path)
        # pyogrio takes a path for a URI, and a!b for b, unless it has one of GDAL's prefixes.
        prefix = "/vsigzip/" if start == GZIP else "/vsisubfile/0," * (vsi_path(path) != str(path))
        sources = [prefix + str(path)]
    found = [
        (name, Layer(source, number, kind))
        for source in sources
        for number, (name, kind) in enumerate(list_layers(source))
    ]
    if not found:
        raise ValueError("The file has no layer." if sources else f"The zip lacks its {ending}.")
    names, layers = zip(*found, strict=True)
    return dict(zip(distinct(names), layers, strict=True))


def _named(reading: Reading, names: list[str]) -> list[str]:
    if reading.layer is None:
        return []
    if found := [name for name in names if name.lower() == reading.layer.lower()]:
        return found[:1]
    raise ValueError(f"There is no layer {reading.layer!r}. The layers are: {listing(names)}.")


def _chosen(name: str, layers: Any) -> list[str]:
    others = [each for each in layers if each != name]
    note = Message("Read the layer {}. For {}, give {layer}.", name, listing(others))
    return [note] if others else []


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
    plain, kind = types.without_decimals(types.plain(cells)), types.type_of(field)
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
