"""A result together with the table that it came from, as the command saves it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.extract import Clusters
from valleys.files.reading import Reading
from valleys.files.saved import read_archive, write_archive
from valleys.ordering.value import Ordering
from valleys.space.checks import is_chunked
from valleys.tables.kinds import RESULT_NAMES
from valleys.tables.points import Points
from valleys.tables.scaling import Scaling
from valleys.tables.selection import spread
from valleys.tables.table import Matrix, Origin, Table

_ORIGIN = ("decimal", "semicolons", "dates", "geometry", "crs")


@dataclass(frozen=True)
class Source:
    """A table, the points in it and, if it came from a saved file, their result."""

    table: Table
    points: Points
    saved: Clusters | Ordering | None = None


@dataclass(frozen=True)
class Run:
    """The clusters of a table's points. ``points.kept`` tells which rows those are."""

    table: Table
    points: Points
    clusters: Clusters

    def results(self) -> dict[str, Any]:
        """Return the columns to add to the table."""
        clusters, ordering = self.clusters, self.clusters.ordering
        values = [clusters.labels, clusters.strength, ordering.positions]
        values += [ordering.reachability, ordering.core_distances]
        values += [] if ordering.levels is None else [ordering.levels]
        return dict(zip(RESULT_NAMES, values, strict=False))


def save_run(run: Run, path: Path) -> None:
    table, points = run.table, run.points
    if is_chunked(points.values):  # Too large to copy.
        table = _row_numbers(len(table))
        points = replace(points, columns=[], weight_column=None, time_column=None, left_out={})
    source = {
        "header": table.header,
        "untyped": sorted(table.origin.untyped),
        "origin": {name: getattr(table.origin, name) for name in _ORIGIN},
        "metres": points.metres,
        "time_column": points.time_column,
        "columns": points.columns,
        "weight_column": points.weight_column,
        "kept": points.kept,
        "scaling": asdict(points.scaling),
    }
    if isinstance(table, Matrix):
        source["array"] = table.array
    else:
        from valleys.files.parquet import write_parts

        cells = _renamed(table.arrow, [f"c{column}" for column in range(len(table.names))])
        write_parts(stream := pa.BufferOutputStream(), cells.schema, iter([cells]))
        source["parquet"] = np.frombuffer(stream.getvalue(), np.uint8)
    write_archive(path, {"result": run.clusters, "source": source})


def load_source(path: Path, reading: Reading) -> Source:
    """Read a saved file. If Python wrote it, the points themselves stand in for the table."""
    result, source = read_archive(path, "result", "source").values()
    ordering = result.ordering if isinstance(result, Clusters) else result
    given = ordering.layout or ordering  # The rows as they were before any layout.
    metres = 1.0 if given.metric.name == "earth" else (source or {}).get("metres")
    every = np.ones(len(ordering), bool)
    points = Points(given.points, every, [], given.metric.name, Scaling(), ordering.weights)
    points = replace(points, metric_params=given.metric.params, metres=metres)
    selection = ordering.selection
    if selection is not None:
        points = replace(
            points, scaling=selection.scaling, kept=selection.kept, is_dated=selection.is_dated,
            metres=selection.metres or metres, crs=selection.crs, source_crs=selection.source_crs,
        )  # fmt: skip
    if source is not None:
        table = _stored_table(source)
        stored = {
            name: source.get(name) for name in ("kept", "columns", "weight_column", "time_column")
        }
        points = replace(points, scaling=Scaling(**source["scaling"]), **stored)
    elif isinstance(given.points, np.ndarray):
        names = given.columns and [name.removesuffix(" (scaled)") for name in given.columns]
        table = Matrix(spread(points.scaling.undo(given.points), points.kept, np.nan), names)
        points = replace(points, columns=list(range(len(table.names))))
    else:
        table = _row_numbers(len(points.kept))
    table.n_jobs = reading.n_jobs
    return Source(table, points, result)


def _row_numbers(rows: int) -> Table:
    return Matrix(np.arange(1, rows + 1)[:, None], ["row"])


def _stored_table(source: dict[str, Any]) -> Table:
    if "array" in source:
        return Matrix(source["array"], source["header"])
    import pyarrow.parquet as pq

    cells = pq.ParquetFile(pa.BufferReader(source["parquet"])).read()
    origin = Origin(untyped=set(source["untyped"]), **source.get("origin", {}))
    return Table(_renamed(cells, source["header"]), origin)


def _renamed(cells: pa.Table, names: list[str]) -> pa.Table:
    return cells.rename_columns(names).replace_schema_metadata(cells.schema.metadata)
