"""The commands that draw: plot and explore."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from valleys.cli import options as shared
from valleys.cli import streams
from valleys.cli.frame import Command, printable
from valleys.cli.options import option

if TYPE_CHECKING:
    from valleys.explorer.rows import Rows
    from valleys.extract import Clusters
    from valleys.files.run import Source

KINDS = ["overview", "reachability", "points", "spanning-tree", "dendrogram"]
KINDS += ["outliers", "levels", "hierarchy"]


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
    source = _open(file, output, options)
    clusters = _cluster(source, options)
    if kind == "outliers":
        from valleys.outliers import glosh

        names = source.points.kept.nonzero()[0] + 1  # The file's rows, as the summary counts them.
        write_plot(clusters, output, kind, scores=glosh(clusters.ordering), names=names)
    else:
        write_plot(clusters, output, kind)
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
    from valleys.explorer.content import page_content
    from valleys.explorer.page import assemble
    from valleys.plot.subject import check_subject

    source = _open(file, output, options)
    rows = _rows(source, hover)
    clusters = _cluster(source, options)
    recipe = file_recipe(file, source, clusters, options)
    title = "Clusters" if file == streams.DASH else file.name
    assemble(page_content(check_subject(clusters), title, rows, recipe)).save(output)
    held = ", ".join(column.name for column in rows.cells)
    ending = f"and the cells of {held}" if held else "and no other cells"
    streams.echo(printable(f"Wrote      {output}, which holds the points {ending}"), err=False)


def write_plot(clusters: "Clusters", path: Path, kind: str | None = None, **more: Any) -> None:
    """Draw one kind of figure: by default the overview, or what there is without the points."""
    import matplotlib.pyplot as plt

    import valleys.plot
    from valleys.files.output import whole_file

    kind = kind or ("reachability" if clusters.ordering.points is None else "overview")
    plt.switch_backend("agg")  # No window, and no search for a toolkit that has one.
    getattr(valleys.plot, kind.replace("-", "_"))(clusters, **more)
    figure = plt.gcf()
    plt.close(figure)
    with whole_file(path) as draft:
        figure.savefig(draft)


def _open(file: Path, output: Path, options: Mapping[str, Any]) -> "Source":
    from valleys.cli import tables

    tables.check_paths([file], None, output)
    return tables.open_source(file, options)


def _cluster(source: "Source", options: Mapping[str, Any]) -> "Clusters":
    """Cluster, and say what was chosen."""
    from valleys.cli.clustering import cluster_source
    from valleys.cli.summary import Summary

    run = cluster_source(source, options)
    summary = Summary(run.table, run.points)
    summary.add_run(run.clusters)
    summary.add_labels(run.clusters.labels)
    for note in summary.facts["notes"]:
        summary.say("Note", note)
    streams.echo("\n".join(summary.lines), err=False)
    return run.clusters


def _rows(source: "Source", hover: str | None) -> "Rows":
    from valleys.cli.tables import column_names
    from valleys.explorer.rows import file_rows

    table, chosen = source.table, None
    if hover is not None:
        names = [] if hover == "none" else column_names(table, {"columns": hover})
        chosen = [table.find(name) for name in names]
    return file_rows(table, source.points.kept, chosen)
