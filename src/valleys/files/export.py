"""Writing a result for other programs: the rows with their clusters, or the outlines."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.explain.outlines.value import Outlines
from valleys.files.formats import format_to_write, function
from valleys.files.output import whole_file
from valleys.files.run import selection_in
from valleys.files.write import Output, held_results, write_table
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Integers
from valleys.runtime.extras import import_extra
from valleys.tables.frames import as_table
from valleys.tables.geoarrow import geometry_field, import_shapely
from valleys.tables.kinds import RESULT_NAMES
from valleys.tables.scaling import Scaling
from valleys.tables.selection import Selection
from valleys.tables.table import Origin, Table

_FORMULA = re.compile(r"^(?=[-=+@\t\r])(?!.[\d.]+$)")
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
        table = as_table(table)
        if len(table) != len(result.labels):
            raise ValueError(
                f"The table has {len(table):,} rows, but {len(result.labels):,} were clustered."
            )
        selection = selection_in(table, result.complete.ordering)
        write_table(path, table, selection, result_columns(result, path))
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
    named = label_columns(outlines.numbers, outlines.names, path)
    arrow = pa.table(outlines.table() | named | columns)
    cells = pa.array(import_shapely().to_wkb(outlines.polygons), pa.binary())
    arrow = arrow.append_column(geometry_field("geometry", outlines.crs), cells)
    table = Table(arrow, Origin(geometry=arrow.num_columns - 1))
    no_rows = np.zeros(len(table), bool)
    points = Selection(columns=(), width=0, metric="", scaling=Scaling(), kept=no_rows)
    with whole_file(path) as draft:
        function(format_to_write(path).write or "")(draft, Output(table, points, pa.table({})))


def result_columns(clusters: Clusters, path: Path | None) -> dict[str, Any]:
    """Return the columns that a file of this name gets, with a value for each point."""
    labelled, clusters = label_columns(clusters.labels, clusters.names, path), clusters.complete
    ordering = clusters.ordering
    if len(labels := labelled["cluster"]) > len(ordering):  # Filling labels some other rows too.
        labelled["cluster"] = pa.array(labels.astype(np.int64), mask=~ordering.kept & (labels < 0))
    values = [clusters.labels, clusters.strength, ordering.positions]
    values += [ordering.reachability, ordering.core_distances]
    values += [] if ordering.levels is None else [ordering.levels]
    columns = held_results(path, dict(zip(RESULT_NAMES, values, strict=False)))
    return columns | labelled


def label_columns(labels: Integers, names: Mapping[int, str], path: Path | None) -> dict[str, Any]:
    """Return the labels and, if any cluster has one, their names."""
    if not names:
        return {"cluster": labels}
    if path and {*map(str.lower, path.suffixes or [".csv"])} & {".csv", ".tsv"}:
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        names = {label: _FORMULA.sub("'", name) for label, name in names.items()}
    by_label = pa.array([*map(names.get, range(-1, labels.max(initial=-1) + 1))], pa.string())
    return {"cluster": labels, "cluster_name": by_label.take(labels + 1)}
