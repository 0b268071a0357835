"""From FILE and the options to clusters, for the commands cluster, plot and explore."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from valleys.auto.layout.choice import is_likely
from valleys.cli import streams, tables
from valleys.ordering.plan import exact_seconds
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters, ordering_of
from valleys.pipeline.fit import extract_again, fit
from valleys.pipeline.ordering import FittedOrdering
from valleys.pipeline.outliers import Outliers
from valleys.pipeline.points import Prepared
from valleys.pipeline.settings import Settings
from valleys.pipeline.steps import wanted_layout
from valleys.runtime.job import Job
from valleys.space.space import Space
from valleys.tables.selection import Selection
from valleys.tables.table import Table

LONG_MINUTES = 3


class Run(NamedTuple):
    table: Table
    clusters: Clusters
    saved: Clusters | Ordering | None  # What FILE held, if it was a saved result.


def cluster_file(
    file: Path, options: Mapping[str, Any], check: Callable[[Table, Selection], None]
) -> Run:
    """Fit a table, or read a saved result. ``check`` sees the points before the slow work."""
    table, saved = tables.open_source(file, options)
    settings = tables.read_settings(table, options)
    job = Job(options["n_jobs"], streams.shows_progress())

    def check_points(prepared: Prepared) -> None:
        check(table, selection_of(prepared))
        if settings.algorithm in (None, "optics", "dbscan", "hdbscan") and not settings.by:
            announce_a_long_wait(prepared.space, settings.approximate, job, wanted_layout(settings))

    if saved is None:
        previous = options["previous"] and tables.open_clusters(options["previous"], job.threads)
        clusters = fit(table, settings, job, previous, check_points)
    else:
        tables.refuse_refit(tables.given(options, ["previous"]))
        ordering = ordering_of(saved)
        check_settled(ordering, settings)
        check(table, selection_of(ordering))
        clusters = extract_again(saved, settings, job)
    clusters = clusters.edited(options["edits"]) if options["edits"] else clusters
    return Run(table, clusters.merged(*options["merges"]).named(dict(options["names"])), saved)


def selection_of(owner: Prepared | Clusters | FittedOrdering | Outliers) -> Selection:
    """All that the command clusters is a table, so something was always chosen."""
    assert owner.selection is not None
    return owner.selection


def check_settled(ordering: FittedOrdering, settings: Settings) -> None:
    """Refuse settings that a saved ordering cannot follow, and distances that it would mistake."""
    scaling, is_laid_out = selection_of(ordering).scaling.name, ordering.layout is not None
    if settings.distance and scaling not in ("none", "standard", "range", settings.scale):
        raise ValueError(
            "The saved result was scaled, so its distances are not in the table's units. Give the "
            f"table, or --scale {scaling} for a distance in its scaled ones."
        )
    fits = ordering.groups.fitted.values() if ordering.groups else ()
    if settings.distance and any(fit.scaling or fit.layout for fit in fits):
        raise ValueError("Each saved group was scaled or laid out on its own. Give the table.")
    if settings.distance and is_laid_out and settings.layout == "auto":
        raise ValueError(
            "The saved result was laid out, so its distances are not the table's. Give the table, "
            "or --layout yes for a height in the layout."
        )
    same, typed = {"scale": scaling, "layout": is_laid_out}, settings.given("points", "ordering")
    typed |= typed.pop("metric_params", {})
    if ordering.levels is not None and "spans" not in settings.given():
        typed |= settings.arguments() | ({"method": settings.method} if settings.method else {})
    tables.refuse_refit(name for name in typed if name not in same or typed[name] != same[name])


def announce_a_long_wait(
    space: Space, approximate: bool, job: Job, layout: bool | str = False
) -> None:
    minutes = 0 if approximate else exact_seconds(space, job.threads, 60 * LONG_MINUTES) / 60
    if minutes <= LONG_MINUTES or layout is True or (layout and is_likely(space, Job(1))):
        return
    wait = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.0f} hours"
    lines = [f"The exact search will take about {wait}."]
    if not (space.is_precomputed or space.is_chunked) and (transform := space.transform):
        if transform.is_euclidean:
            lines.append("--approximate gives nearly the same result far sooner.")
        lines.append("--scheduler ADDRESS gives the same result on a Dask cluster.")
    streams.echo("\n".join(lines), err=True)
