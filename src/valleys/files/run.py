"""A result together with the table that it came from, as the command saves it."""

import glob
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from valleys.extract import Clusters
from valleys.files.chunked import ChunkedTable
from valleys.files.columns import RESULT_NAMES
from valleys.files.points import Points
from valleys.files.read import array_table
from valleys.files.saved import read_archive, write_archive
from valleys.files.scaling import Scaling
from valleys.files.table import Reading, Table
from valleys.ordering.value import Ordering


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
    if isinstance(table, ChunkedTable):  # Too large to copy.
        table = _row_numbers(len(table), Reading())
        points = replace(points, columns=[], weight_column=None)
    source = {
        "header": table.header,
        "untyped": sorted(table.untyped),
        "columns": points.columns,
        "weight_column": points.weight_column,
        "kept": points.kept,
        "scaling": asdict(points.scaling),
    }
    if table.array is not None:
        source["array"] = table.array
    else:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "cells.parquet")
            table.connection.sql("FROM cells").write_parquet(str(file))
            source["parquet"] = np.fromfile(file, np.uint8)
    write_archive(path, {"result": run.clusters, "source": source})


def load_source(path: Path, reading: Reading) -> Source:
    """Read a saved file. If Python wrote it, the points themselves stand in for the table."""
    result, source = read_archive(path, "result", "source").values()
    ordering = result.ordering if isinstance(result, Clusters) else result
    every = np.ones(len(ordering), bool)
    points = Points(ordering.points, every, [], ordering.metric.name, Scaling(), ordering.weights)
    points = replace(points, metric_params=ordering.metric.params)
    if source is not None:
        table = _stored_table(source, reading)
        stored = {name: source[name] for name in ("kept", "columns", "weight_column")}
        points = replace(points, scaling=Scaling(**source["scaling"]), **stored)
    elif isinstance(ordering.points, np.ndarray):
        table = array_table(ordering.points, ordering.columns, reading)
        points = replace(points, columns=list(range(len(table.names))))
    else:
        table = _row_numbers(len(ordering), reading)
    return Source(table, points, result)


def _row_numbers(rows: int, reading: Reading) -> Table:
    return array_table(np.arange(1, rows + 1)[:, None], ["row"], reading)


def _stored_table(source: dict[str, Any], reading: Reading) -> Table:
    if "array" in source:
        return array_table(source["array"], source["header"], reading)
    connection = reading.connect()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cells.parquet")
        source["parquet"].tofile(file)
        connection.read_parquet(glob.escape(str(file))).to_table("cells")
    return Table(connection, source["header"], untyped=set(source["untyped"]))
