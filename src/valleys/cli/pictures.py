"""The commands that draw: plot and explore."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from valleys.cli import options as shared
from valleys.cli import streams
from valleys.cli.frame import Command, printable
from valleys.cli.options import option

if TYPE_CHECKING:
    from valleys.cli.clustering import Run
    from valleys.pipeline.clusters import Clusters
    from valleys.tables.table import Table

KINDS = ["overview", "reachability", "points", "spanning-tree", "dendrogram"]
KINDS += ["profiles", "outliers", "levels", "hierarchy", "changes"]


@click.command(cls=Command)
@option(
    "Options", "-o --output", "FILE", "A .png, .svg or .pdf.", type=shared.FIGURE, required=True
)
@option("Options", "--kind", "NAME", ", ".join(KINDS) + ".", type=click.Choice(KINDS))
@shared.clustering_options
def plot(file: Path, output: Path, kind: str | None, **options: Any) -> None:
    """Draw the clusters and the reachability plot.

    FILE is a table, which is clustered as by `valleys cluster`, or a saved result.

    \b
    Examples:
      valleys plot stops.csv -o plot.png
      valleys plot run.npz --eps 200m --kind reachability -o plot.pdf
    """
    table, clusters, _ = _cluster(file, output, options)
    if kind == "outliers":
        from valleys.pipeline.outliers import outliers_of
        from valleys.runtime.job import Job

        scores = outliers_of(clusters.complete.ordering, Job(options["n_jobs"]), table).scores
        # The file's rows count from 1, as in the summary.
        write_plot(clusters, output, kind, scores=scores, names=range(1, len(table) + 1))
    else:
        draw_run(table, clusters, output, kind)
    streams.echo(printable(f"Drew       {output}"), err=False)


@click.command(cls=Command)
@option("Options", "-o --output", "FILE", "The page, as .html.", type=shared.PAGE, required=True)
@option("Options", "--hover", "A,B", "The columns that the page holds and shows, or none.")
@shared.clustering_options
def explore(file: Path, output: Path, hover: str | None, **options: Any) -> None:
    """Write a page in which to pick clusters by eye.

    FILE is a table or a saved result. The page is one file, which works offline. It shows, searches
    and describes the rows, so it holds the table's cells unless --hover says otherwise.

    \b
    Examples:
      valleys explore stops.csv -o page.html
      valleys explore run.npz --hover name,city -o page.html
    """
    from valleys.cli.recipe import file_recipe
    from valleys.cli.tables import column_names
    from valleys.explorer.content import page_content
    from valleys.explorer.page import assemble
    from valleys.explorer.rows import check_row_count, file_rows
    from valleys.plot.subject import check_subject

    run = _cluster(file, output, options, lambda table: check_row_count(len(table)))
    names = [] if hover == "none" else column_names(run.table, hover)
    columns = None if hover is None else [*map(run.table.find, names)]
    rows = file_rows(run.table, run.clusters.complete.ordering.kept, columns)
    clusters, recipe = run.clusters, file_recipe(file, run, options)
    title = "Clusters" if file == streams.DASH else file.name
    assemble(page_content(check_subject(clusters), title, rows, recipe)).save(output)
    held = ", ".join(column.name for column in rows.cells)
    ending = f"and the cells of {held}" if held else "and no other cells"
    streams.echo(printable(f"Wrote      {output}, which holds the points {ending}"), err=False)


def draw_run(table: "Table", clusters: "Clusters", path: Path, kind: str | None = None) -> None:
    """Draw one kind of figure: by default the overview, or what there is without the points."""
    from valleys.plot.sheet import has_profiles

    kind = kind or ("reachability" if clusters.complete.ordering.points is None else "overview")
    needs_table = kind == "profiles" or (kind == "overview" and has_profiles(clusters.complete))
    write_plot(clusters, path, kind, **({"frame": table} if needs_table else {}))


def write_plot(result: Any, path: Path, kind: str, **more: Any) -> None:
    import matplotlib.pyplot as plt

    import valleys.plot
    from valleys.files.output import whole_file

    plt.switch_backend("agg")  # No window, and no search for a toolkit that has one.
    getattr(valleys.plot, kind.replace("-", "_"))(result, **more)
    figure = plt.gcf()
    plt.close(figure)
    with whole_file(path) as draft:
        figure.savefig(draft)


def _cluster(
    file: Path, output: Path, options: Mapping[str, Any], check: Callable[[Any], object] = len
) -> "Run":
    """Cluster, and say what was chosen. ``check`` sees the table first."""
    from valleys.cli import tables
    from valleys.cli.clustering import cluster_file, selection_of
    from valleys.cli.summary import Summary

    def check_points(table: Any, selection: Any) -> None:
        tables.check_selection(table, selection, options)
        check(table)

    tables.check_paths([file], None, output)
    run = cluster_file(file, options, check_points)
    summary = Summary(run.table, selection_of(run.clusters))
    summary.add_run(run.clusters)
    summary.add_labels(run.clusters.labels)
    for note in summary.facts["notes"]:
        summary.say("Note", note)
    streams.echo("\n".join(summary.lines), err=False)
    return run
