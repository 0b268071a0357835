"""Labelling the rows of a new table by a saved result."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from valleys.cli import streams, tables
from valleys.extract import METHODS, Clusters
from valleys.files.reading import Reading
from valleys.files.run import Source, load_source
from valleys.tables import points
from valleys.tables.table import Table


def open_model(file: Path, options: Mapping[str, Any]) -> tuple[Source, Clusters]:
    streams.announce_compiling()
    tables.prepare_arrow(options["n_jobs"])
    source = load_source(streams.rereadable(file), Reading(n_jobs=options["n_jobs"]))
    saved = source.saved
    clusters = saved if isinstance(saved, Clusters) else METHODS["auto"](saved)
    # The command finds and scales the new points itself, so as to tell of them.
    return source, replace(clusters, ordering=replace(clusters.ordering, selection=None))


def matching_points(table: Table, model: Source, options: Mapping[str, Any]) -> points.Points:
    """Find the model's columns in the table, and scale them as the model's were."""
    selection = getattr(model.saved, "selection", None) or model.points.selection(model.table)
    return points.matching_points(table, selection, tables.column_names(table, options))
