"""Writing a result for other programs: the rows with their clusters, or the outlines."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.explain.outlines.value import Outlines
from valleys.extract import Clusters
from valleys.files.formats import format_to_write, function
from valleys.files.output import whole_file
from valleys.files.run import Run
from valleys.files.write import Output, held_results, write_table
from valleys.runtime.extras import import_extra
from valleys.tables.frames import as_table
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.points import Points
from valleys.tables.scaling import Scaling
from valleys.tables.table import Origin, Table
from valleys.tables.wording import errors_for_python

_FOR_OUTLINES = (".geojson", ".gpkg", ".parquet", ".geoparquet", ".csv")


def write(result: Clusters | Outlines, path: str | os.PathLike[str], table: Any = None) -> None:
    """Write a table with its clusters, or their outlines, as the command does.

    Parameters
    ----------
    result : Clusters or Outlines
    path : path
        Its ending tells the format, such as ``.csv``, ``.parquet``, ``.gpkg`` or ``.laz``.
    table : data frame, optional
        For clusters, the rows that were clustered. All their columns are kept, and so is the
        reference system of a table from ``read`` or of a GeoDataFrame.

    Examples
    --------
    >>> import tempfile, valleys
    >>> stops = {"lat": [52.5, 52.501, 48.1, 48.101], "lon": [13.4, 13.4, 11.6, 11.6]}
    >>> clusters = valleys.extract.threshold(valleys.cluster(stops, 2).ordering, eps=150)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     valleys.write(clusters, f"{folder}/stops.gpkg", stops)
    ...     valleys.read(f"{folder}/stops.gpkg")["cluster"].to_pylist()
    [0, 0, 1, 1]
    """
    path = Path(path).expanduser()
    if isinstance(result, Outlines) and table is None:
        write_outlines(path, result)
    elif isinstance(result, Clusters) and table is not None:
        with errors_for_python():
            run = _run_of(result, as_table(table))
            write_table(path, run.table, run.points, held_results(path, run.results()))
    else:
        raise TypeError("write takes Clusters, a path and their table, or Outlines and a path.")


def check_outlines(path: Path) -> None:
    if path.suffix.lower() not in _FOR_OUTLINES:
        raise ValueError(f"Outlines go to {', '.join(_FOR_OUTLINES)}, and {path} is none of them.")
    if path.suffix.lower() == ".gpkg":
        import_extra("pyogrio", "maps", "Writing a GeoPackage")


def write_outlines(path: Path, outlines: Outlines, **columns: Any) -> None:
    """``columns`` tell more of each cluster."""
    check_outlines(path)
    arrow = pa.table(outlines.table() | columns)
    cells = pa.array(import_shapely().to_wkb(outlines.polygons), pa.binary())
    arrow = arrow.append_column(geometry_field("geometry", outlines.crs), cells)
    table = Table(arrow, Origin(geometry=arrow.num_columns - 1))
    points = Points(np.empty((0, 0)), np.zeros(len(table), bool), [], None, Scaling())
    with whole_file(path) as draft:
        function(format_to_write(path).write or "")(draft, Output(table, points, pa.table({})))


def _run_of(clusters: Clusters, table: Table) -> Run:
    if len(table) != len(clusters.labels):
        raise ValueError(
            f"The table has {len(table):,} rows, but {len(clusters.labels):,} were clustered."
        )
    clusters, chosen = clusters.complete, clusters.selection
    given = clusters.ordering.layout or clusters.ordering
    kept = np.ones(len(table), bool) if chosen is None else chosen.kept
    names = chosen.columns if chosen else given.columns or ()
    columns = list(map(table.find, names)) if set(names) <= set(table.names) else []
    scaling = chosen.scaling if chosen else Scaling()
    return Run(table, Points(given.points, kept, columns, given.metric.name, scaling), clusters)
