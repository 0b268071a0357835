"""Labelling the rows of a new table by a saved result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from valleys.cli import streams, tables
from valleys.extract import METHODS, Clusters
from valleys.files import names
from valleys.files.points import Points, find_points
from valleys.files.run import Source, load_source
from valleys.files.table import Reading, Table, default_name


def open_model(file: Path, options: Mapping[str, Any]) -> tuple[Source, Clusters]:
    streams.announce_compiling()
    source = load_source(streams.rereadable(file), Reading(n_jobs=options["n_jobs"]))
    saved = source.saved
    return source, saved if isinstance(saved, Clusters) else METHODS["auto"](saved)


def matching_points(table: Table, model: Source, options: Mapping[str, Any]) -> Points:
    """Find the model's columns in the table, and scale them as the model's were."""
    columns = tables.column_names(table, options) or _same_columns(table, model)
    points = find_points(table, columns, model.points.metric, "none")
    found, fitted = points.values.shape[1], getattr(model.points.values, "shape", (0, None))[1]
    if fitted not in (None, found):
        raise ValueError(
            f"The saved result has {fitted} coordinates, and the table {found}. Give --columns."
        )
    return points.scaled(model.points.scaling)


def _same_columns(table: Table, model: Source) -> list[str]:
    wanted = [model.table.names[column] for column in model.points.columns]
    if table.array is not None or set(wanted) <= set(table.names):
        return [] if table.array is not None else wanted
    # Places go by many names, and a model without names leaves nothing to match.
    nameless = wanted == [default_name(column) for column in model.points.columns]
    if nameless or (model.points.metric == "earth" and len(names.places(table.names)) == 1):
        return []
    return wanted
