"""A result together with the table that it came from, as the command saves it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from valleys.files.saved import read_archive, write_archive
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters, ordering_of
from valleys.pipeline.ordering import FittedOrdering
from valleys.pipeline.outliers import Outliers
from valleys.space.checks import is_chunked
from valleys.tables.scaling import Scaling
from valleys.tables.selection import Selection, spread
from valleys.tables.table import Matrix, Origin, Table

_ORIGIN = ("decimal", "semicolons", "dates", "geometry", "crs")


def save_run(path: Path, clusters: Clusters, table: Table) -> None:
    if is_chunked(clusters.complete.ordering.given.points):  # The table is too large to copy.
        return write_archive(path, {"result": clusters})
    source: dict[str, Any] = {
        "header": table.header,
        "untyped": sorted(table.origin.untyped),
        "origin": {name: getattr(table.origin, name) for name in _ORIGIN},
    }
    if isinstance(table, Matrix):
        source["array"] = table.array
    else:
        from valleys.files.parquet import write_parts

        cells = _renamed(table.arrow, [f"c{column}" for column in range(len(table.names))])
        write_parts(stream := pa.BufferOutputStream(), cells.schema, iter([cells]))
        source["parquet"] = np.frombuffer(stream.getvalue(), np.uint8)
    return write_archive(path, {"result": clusters, "source": source})


def load_run(path: Path, n_jobs: int | None = None) -> tuple[Clusters | Ordering, Table]:
    """Return a saved result and its table, whose columns the result's selection then refers to.

    If the file has no table, the points themselves stand in for it.
    """
    result, source = read_archive(path, "result", "source").values()
    if isinstance(result, Outliers):
        raise ValueError(f"{path} holds outlier scores, which only valleys predict can use.")
    ordering = ordering_of(result)
    table = _stored_table(source) if source else _table_of_points(ordering)
    table.n_jobs = n_jobs
    selection = selection_in(table, ordering)
    if source and "kept" in source:  # Before version 3, this told what was chosen.
        selection = replace(selection, indices=tuple(source["columns"]))
        selection = selection if ordering.selection else _of_version_1(selection, source, table)
    elif not source and isinstance(ordering.given.points, np.ndarray):
        selection = replace(
            selection, indices=tuple(range(len(table.names) - bool(selection.time)))
        )
    ordering = replace(ordering, selection=selection)
    if isinstance(result, Clusters):
        return replace(result, clustering=replace(result.clustering, ordering=ordering)), table
    return ordering, table


def selection_in(table: Table, ordering: FittedOrdering) -> Selection:
    """Find a result's columns in a table of its rows. That of an array gets a selection too."""
    given = ordering.given
    selection = ordering.selection or Selection(
        columns=given.columns or (),
        width=(*np.shape(given.points), 0, 0)[1],
        metric=given.metric.name,
        scaling=Scaling(),
        kept=ordering.kept,
        metres=1.0 if given.metric.name == "earth" else None,
    )
    names = table.names
    if [names[at] for at in selection.indices if at < len(names)] == [*selection.columns]:
        return selection
    has_all = {*selection.columns} <= {*names}
    return replace(selection, indices=tuple(map(names.index, selection.columns)) if has_all else ())


def _of_version_1(selection: Selection, source: dict[str, Any], table: Table) -> Selection:
    weight = source["weight_column"]
    return replace(
        selection,
        columns=tuple(table.names[at] for at in selection.indices),
        kept=source["kept"],
        scaling=Scaling(**source["scaling"]),
        weight=None if weight is None else table.names[weight],
    )


def _table_of_points(ordering: FittedOrdering) -> Table:
    if not isinstance(points := ordering.given.points, np.ndarray):
        return Matrix(np.arange(1, len(ordering.kept) + 1)[:, None], ["row"])
    return Matrix(spread(ordering.in_own_units(points), ordering.kept, np.nan), ordering.axes)


def _stored_table(source: dict[str, Any]) -> Table:
    if "array" in source:
        return Matrix(source["array"], source["header"])
    import pyarrow.parquet as pq

    cells = pq.ParquetFile(pa.BufferReader(source["parquet"])).read()
    origin = Origin(untyped=set(source["untyped"]), **source.get("origin", {}))
    return Table(_renamed(cells, source["header"]), origin)


def _renamed(cells: pa.Table, names: list[str]) -> pa.Table:
    return cells.rename_columns(names).replace_schema_metadata(cells.schema.metadata)
