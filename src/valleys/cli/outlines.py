"""The option --outlines."""

from collections.abc import Mapping
from pathlib import Path

from valleys.cli import streams
from valleys.cli.listing import periods
from valleys.cli.tables import name_column
from valleys.explain.outlines.draw import check_drawable
from valleys.explain.outlines.value import Outlines
from valleys.files.export import check_outlines, write_outlines
from valleys.files.run import Run
from valleys.tables.points import Points


def check(path: Path | None, points: Points) -> None:
    if path:
        check_outlines(path)
        is_timed = points.time_column is not None or "speed" in (points.metric_params or {})
        check_drawable(getattr(points.values, "shape", (0, 0))[1], is_timed, points.metric)


def write(path: Path, run: Run, names: Mapping[int, str]) -> Outlines:
    with streams.status("Drawing outlines"):
        outlines = run.clusters.outlines()
        told = {} if run.points.time_column is None else periods(run.points, run.clusters)
        if names:
            told["cluster_name"] = name_column(outlines.table()["cluster"], names, path)
        write_outlines(path, outlines, **told)
    return outlines
