"""The geometry of the rows to write: the table's own, or else made of the clustered columns."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from valleys.files.write import Output, distinct
from valleys.runtime.arrays import Floats
from valleys.tables import names
from valleys.tables.crs import WGS84
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.geometry import Shapes, is_geometry, main_geometry, read_shapes
from valleys.tables.selection import Selection
from valleys.tables.table import Table
from valleys.tables.wording import Message


class Axes(NamedTuple):
    """The columns of x or the longitude, of y and perhaps of z."""

    columns: list[int]
    crs: str | None


def geometry_column(table: Table, points: Selection) -> int | None:
    """Return the geometry that was clustered, or else the one that the file declares."""
    used = [at for at in points.indices[:1] if not table.holds_numbers(at)]
    return used[0] if used and is_geometry(table, used[0]) else main_geometry(table)


def find_axes(table: Table, points: Selection, kind: str) -> Axes:
    """Find the coordinates of a table without geometry, first among the clustered columns."""
    used, crs = list(points.indices), table.origin.crs
    if points.metric == "earth" and len(used) == 2 and not crs:
        return Axes(used[::-1], WGS84)
    found = [list(each) for each in names.axes(table.names)]
    found.sort(key=lambda columns: columns[0] not in used)
    found = [[at for at in columns if table.holds_numbers(at)] for columns in found]
    if found and len(found[0]) > 1 and (crs or found[0][0] in used):
        return Axes(found[0], crs)
    if len(pairs := names.places(table.names)) == 1:
        return Axes(list(pairs[0][::-1]), crs or WGS84)
    if found and len(found[0]) > 1:
        return Axes(found[0], crs)
    if len(used) in (2, 3) and points.scaling.name == "none":
        return Axes(used, crs)
    raise ValueError(
        Message(
            "{} needs places: give {columns} {metric}, or write CSV.",
            kind,
            columns=["LATITUDE", "LONGITUDE"],
            metric="earth",
        )
    )


def check_shapes(table: Table, points: Selection) -> None:
    import_shapely("Writing geometry")
    if geometry_column(table, points) is None:
        find_axes(table, points, "A map")


def coordinates(table: Table, points: Selection, axes: Axes) -> Floats:
    """Return the rows' own coordinates, with NaN where they were taken for missing."""
    values = np.array(table.numbers(axes.columns), float)
    if axes.columns[0] in points.indices and axes.crs == WGS84:
        values[~points.kept & _is_no_place(values)] = np.nan
    if axes.crs == WGS84:
        values[:, 0] -= 360 * np.round(values[:, 0] / 360)  # Some files count to 360.
    return values


def shapes_of(table: Table, points: Selection) -> Shapes:
    if (column := geometry_column(table, points)) is not None:
        shapes, crs = read_shapes(table, column)
        is_globe = points.metric == "earth" and column in points.indices
        return Shapes(shapes, crs or (WGS84 if is_globe else None))
    axes = find_axes(table, points, "A map")
    values = coordinates(table, points, axes)
    values = values if np.isfinite(values[:, 2:]).all() else values[:, :2]
    shapes = import_shapely().points(values)
    return Shapes(np.where(np.isfinite(values).all(axis=1), shapes, None), axes.crs)


def with_geometry(output: Output) -> tuple[pa.Table, int, Shapes]:
    """Return all columns with the geometry as WKB, in its own place or last, and that place."""
    arrow, shapes = output.typed(), shapes_of(output.table, output.points)
    cells = pa.array(import_shapely().to_wkb(shapes.geometries, flavor="iso"), pa.binary())
    if (column := geometry_column(output.table, output.points)) is None:
        field = geometry_field(distinct([*arrow.schema.names, "geometry"])[-1], shapes.crs)
        return arrow.append_column(field, cells), arrow.num_columns, shapes
    field = geometry_field(arrow.schema.names[column], shapes.crs)
    return arrow.set_column(column, field, cells), column, shapes


def with_measures(output: Output) -> Output:
    """For a format whose points have no M, make that a column."""
    if (column := geometry_column(output.table, output.points)) is None:
        return output
    measures = import_shapely().get_m(read_shapes(output.table, column).geometries)
    if not np.isfinite(measures).any():
        return output
    name = distinct([*output.table.names, *output.results.column_names, "m"])[-1]
    return output._replace(results=output.results.append_column(name, pa.array(measures)))


def kinds_of(geometries: Any) -> list[str]:
    """Name the types among the geometries, as in ``Point Z``."""
    shapely = import_shapely()
    keys = 2 * shapely.get_type_id(geometries) + shapely.has_z(geometries)
    firsts = geometries[np.unique(keys, return_index=True)[1]]
    return [each.geom_type + " Z" * each.has_z for each in firsts if each is not None]


def _is_no_place(values: Floats) -> Any:
    """Such as -9999, 181 and (0, 0). A row left out for its time or weight keeps its place."""
    is_beyond = (np.abs(values[:, :2]) > [360, 90]).any(axis=1) | (values[:, 0] == 181)
    return is_beyond | ~values[:, :2].any(axis=1)
