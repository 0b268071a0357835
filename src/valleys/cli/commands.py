"""The commands."""

from pathlib import Path
from typing import Any

import click

from valleys.cli import options as shared
from valleys.cli import pictures
from valleys.cli.frame import Group
from valleys.cli.options import INPUT, option
from valleys.cli.streams import shows_progress, status


@click.group("valleys", cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="valleys")
def main() -> None:
    """Find the dense clusters and the outliers in a table.

    \b
    Examples:
      valleys cluster stops.csv -o labelled.csv
      valleys outliers readings.xlsx -o scored.xlsx
      valleys explore stops.csv -o page.html
    """


@main.command()
@shared.output_options
@option(
    "Options", "--save", "FILE", "Keep the result and the table, as run.npz.", type=shared.SAVED
)
@option("Options", "--plot", "FILE", "Draw the result: .png, .svg or .pdf.", type=shared.FIGURE)
@option(
    "Options",
    "--outlines",
    "FILE",
    "Write a polygon for each cluster: .gpkg, .geojson or .parquet.",
    type=shared.OUTPUT,
)
@option("Options", "--stability", None, "Refit on halves, and score each cluster.", is_flag=True)
@shared.clustering_options
def cluster(file: Path, **options: Any) -> None:
    """Label each row with its cluster, or -1 for noise.

    FILE is CSV or other text, ARFF, xlsx, Parquet, .npy, a map (GeoJSON, GeoPackage, shapefile,
    GPX, KML), a scan (LAS, LAZ, PLY), a saved result, or - for standard input.
    No option is needed: the summary says what was chosen.

    \b
    Examples:
      valleys cluster stops.csv -o labelled.csv --save run.npz
      valleys cluster run.npz --eps 200m -o labelled.geojson
      valleys cluster may.csv --previous april.npz --save may.npz
      valleys cluster thefts.gpkg --share 50% --outlines hot_spots.gpkg
      valleys cluster birds.xlsx --columns mass,wing --algorithm hdbscan
    """
    from valleys.cli import tables
    from valleys.cli.clustering import cluster_file, selection_of
    from valleys.cli.listing import groups_and_times
    from valleys.cli.summary import Summary
    from valleys.files import export
    from valleys.files.run import save_run

    def check(table: Any, selection: Any) -> None:
        tables.check_selection(table, selection, options)
        if options["outlines"]:
            from valleys.explain.outlines.draw import check_drawable

            export.check_outlines(options["outlines"])
            check_drawable(selection.width, selection.time is not None, selection.metric)

    outputs = (options[name] for name in ("output", "save", "plot", "outlines"))
    tables.check_paths(filter(None, [file, options["previous"]]), *outputs)
    table, clusters, _ = cluster_file(file, options, check)
    selection, stability = selection_of(clusters), None
    if options["stability"]:
        stability = clusters.stability(n_jobs=options["n_jobs"], progress=shows_progress())

    results = export.result_columns(clusters, options["output"])
    summary = Summary(table, selection)
    summary.add_run(clusters)
    summary.add_labels(clusters.labels)
    # Describing keeps one thread busy, and writing leaves Python's lock free for it.
    with tables.meanwhile(
        options["n_jobs"], summary.add_clusters, clusters, options["as_json"], stability
    ):
        tables.write_output(options["output"], table, selection, results)
    if path := options["outlines"]:
        with status("Drawing outlines"):
            outlines = clusters.outlines()
            export.write_outlines(path, outlines, **groups_and_times(clusters.complete))
        summary.add_outlines(outlines, path)
    if options["save"]:
        save_run(options["save"], clusters, table)
    if options["plot"]:
        pictures.draw_run(table, clusters, options["plot"])
    summary.print(options, results)


@main.command()
@click.argument("file", type=INPUT)
@shared.output_options
@option("Options", "--top", "N", "Give so many reasons.", type=click.IntRange(1), default=10)
@option("Options", "--save", "FILE", "Keep the scale, for valleys predict.", type=shared.SAVED)
@option("Options", "--plot", "FILE", "Draw the top rows: .png, .svg or .pdf.", type=shared.FIGURE)
@shared.n_jobs_option
@shared.settings_options("columns", "metric", "scale", "sample_weight", "missing")
@shared.box_option
@option(
    "Method",
    "--method",
    "NAME",
    "auto (the default), lof, optics-of or glosh.",
    type=click.Choice(["auto", "lof", "optics-of", "glosh"], case_sensitive=False),
)
@shared.settings_options("n_neighbors", "min_samples", "approximate")
@shared.set_option
@shared.reading_options
@shared.scheduler_option
def outliers(file: Path, method: str | None, **options: Any) -> None:
    """Score each row by how much it stands apart, and say why.

    Higher is stranger. Ordinary rows score near 0, or about 1 by lof and optics-of.

    \b
    Examples:
      valleys outliers readings.csv -o scored.csv --save scale.npz
      valleys outliers stops.csv --method glosh --json
    """
    from valleys.cli import scoring, tables

    tables.check_paths([file], options["output"], options["save"], options["plot"])
    method = method or ("auto" if options["n_neighbors"] is None else "lof")
    if method == "auto":
        scoring.find_outliers(file, options)
    else:
        scoring.score_by_name(file, method, options)


@main.command()
@click.argument("run", type=INPUT)
@click.argument("file", type=INPUT)
@shared.output_options
@shared.n_jobs_option
@shared.settings_options("columns", "by")
@shared.reading_options
def predict(run: Path, file: Path, **options: Any) -> None:
    """Label or score new rows by a saved result, without refitting.

    The rows of FILE are read with the columns, scaling and metric that RUN was made with.

    \b
    Examples:
      valleys cluster stops.csv --save run.npz
      valleys predict run.npz new.csv -o labelled.csv
      valleys outliers may.csv --save scale.npz
      valleys predict scale.npz june.csv -o scored.csv
    """
    from valleys.cli import tables
    from valleys.cli.clustering import selection_of
    from valleys.cli.scoring import report_outliers
    from valleys.cli.summary import Summary
    from valleys.files.export import label_columns
    from valleys.pipeline.outliers import Outliers
    from valleys.tables.points import matching_points

    tables.check_paths([run, file], options["output"])
    saved = tables.open_result(run, options["n_jobs"])
    table = tables.open_table(file, options)
    columns = tables.column_names(table, options["columns"])
    points = matching_points(table, selection_of(saved), columns)
    tables.check_selection(table, points, options)
    if isinstance(saved, Outliers):
        tables.refuse_refit(tables.given(options, ["by"]))
        return report_outliers(table, saved.applied_to(points, n_jobs=options["n_jobs"]), options)
    groups = tables.groups_for(saved, table, options["by"])
    labels = saved.predict(points, n_jobs=options["n_jobs"], **groups)[points.kept]

    results = label_columns(labels, saved.names, options["output"])
    tables.write_output(options["output"], table, points, results)
    summary = Summary(table, points)
    summary.add_run(saved)
    summary.add_labels(labels)
    return summary.print(options, results)


main.add_command(pictures.plot)
main.add_command(pictures.explore)
