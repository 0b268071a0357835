"""From FILE and the options to outlier scores."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from valleys import outliers
from valleys.auto.min_samples import default_min_samples
from valleys.cli import streams, tables
from valleys.cli.clustering import announce_a_long_wait, ordering_of, selection_of
from valleys.ordering.optics import optics
from valleys.pipeline.points import prepare
from valleys.pipeline.steps import refuse_unused, run_algorithm
from valleys.runtime.arrays import Floats
from valleys.runtime.job import Job
from valleys.tables.selection import Selection
from valleys.tables.table import Table


def score_file(
    file: Path, method: str, options: Mapping[str, Any]
) -> tuple[Table, Selection, Floats, dict[str, Any]]:
    """Return the table, its points, a score for each, and the parameters that were used."""
    table, saved = tables.open_source(file, options)
    settings = tables.read_settings(table, options)
    job, used = Job(options["n_jobs"], streams.shows_progress()), settings.arguments()
    if saved is None:
        prepared = prepare(table, settings, job.threads)
        space, selection, used = (
            prepared.space,
            selection_of(prepared),
            prepared.settings.arguments(),
        )
    else:
        tables.refuse_refit(settings.given("points"))
        ordering = ordering_of(saved)
        selection = selection_of(ordering)
        if method == "glosh" and not used:
            return table, selection, outliers.glosh(ordering), {"min_samples": ordering.min_samples}
        space = ordering.given_space(method, needs_points=True)
    tables.check_selection(table, selection, options)

    function = optics if method == "glosh" else getattr(outliers, method.replace("-", "_"))
    refuse_unused(used, method, function)
    size = "n_neighbors" if method == "lof" else "min_samples"
    if size not in used and method == "glosh":
        used[size] = default_min_samples(space.points, space.weights)
    elif size not in used:
        used[size] = max(1, min(signature(function).parameters[size].default, len(space) - 1))
    announce_a_long_wait(space, settings.approximate, job)
    result = run_algorithm(function, space, used, job)
    return table, selection, outliers.glosh(result) if method == "glosh" else result, used
