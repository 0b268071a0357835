"""The commands."""

from pathlib import Path
from typing import Any

import click

from valleys.cli import options as shared
from valleys.cli import pictures
from valleys.cli.frame import Group
from valleys.cli.options import INPUT, option
from valleys.cli.streams import shows_progress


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
@option("Options", "--name names", "N=TEXT", "Name cluster N.", type=shared.naming, multiple=True)
@option("Options", "--stability", None, "Refit on halves, and score each cluster.", is_flag=True)
@option("Options", "--fill-noise", None, "Give each noise row its nearest cluster.", is_flag=True)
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
      valleys cluster thefts.gpkg --share 50% --outlines hot_spots.gpkg
      valleys cluster birds.xlsx --columns mass,wing --algorithm hdbscan
    """
    from valleys.cli import outlines, tables
    from valleys.cli.clustering import cluster_source
    from valleys.cli.summary import Summary
    from valleys.files.run import save_run
    from valleys.files.write import held_results

    tables.check_paths([file], *(options[name] for name in ("output", "save", "plot", "outlines")))
    source = tables.open_source(file, options)
    tables.check_output(options["output"], source.table, source.points)
    outlines.check(options["outlines"], source.points)
    run = cluster_source(source, options)

    stability = None
    if options["stability"]:
        stability = run.clusters.stability(n_jobs=options["n_jobs"], progress=shows_progress())

    results = held_results(options["output"], run.results())
    if names := dict(options["names"]):
        results["cluster_name"] = tables.name_column(run.clusters.labels, names, options["output"])
    summary = Summary(run.table, run.points)
    summary.add_run(run.clusters)
    summary.add_labels(run.clusters.labels)
    # Describing keeps one thread busy, and writing leaves Python's lock free for it.
    with tables.meanwhile(
        options["n_jobs"], summary.add_clusters, run.clusters, options["as_json"], stability
    ):
        tables.write_output(options["output"], run.table, run.points, results)
    if options["outlines"]:
        summary.add_outlines(outlines.write(options["outlines"], run, names), options["outlines"])
    if options["save"]:
        save_run(run, options["save"])
    if options["plot"]:
        pictures.write_plot(run.clusters, options["plot"])
    summary.print(options, results)


@main.command()
@click.argument("file", type=INPUT)
@shared.output_options
@shared.n_jobs_option
@shared.point_options
@option(
    "Method",
    "--method",
    "NAME",
    "lof (the default), optics-of or glosh.",
    type=click.Choice(["lof", "optics-of", "glosh"], case_sensitive=False),
    default="lof",
)
@shared.n_neighbors_option
@shared.min_samples_option
@shared.set_option
@shared.reading_options
@shared.large_options
def outliers(file: Path, **options: Any) -> None:
    """Score each row by how much it stands apart.

    Higher is stranger. Ordinary rows score about 1 by lof and optics-of, and near 0 by glosh.

    \b
    Examples:
      valleys outliers readings.csv -o scored.csv
      valleys outliers stops.csv --method glosh --json
    """
    from valleys.cli import tables
    from valleys.cli.scoring import score
    from valleys.cli.summary import Summary

    tables.check_paths([file], options["output"])
    source = tables.open_source(file, options)
    tables.check_output(options["output"], source.table, source.points)
    scores, used = score(source, options)

    results = {options["method"].replace("-", "_"): scores}
    tables.write_output(options["output"], source.table, source.points, results)
    summary = Summary(source.table, source.points)
    summary.add_scores(options["method"], used, scores)
    summary.print(options, results)


@main.command()
@click.argument("run", type=INPUT)
@click.argument("file", type=INPUT)
@shared.output_options
@shared.n_jobs_option
@shared.columns_option
@shared.reading_options
def predict(run: Path, file: Path, **options: Any) -> None:
    """Label new rows by a saved result, without refitting.

    The rows of FILE are read with the columns, scaling and metric that RUN was made with.

    \b
    Examples:
      valleys cluster stops.csv --save run.npz
      valleys predict run.npz new.csv -o labelled.csv
    """
    from valleys.cli import tables
    from valleys.cli.predicting import matching_points, open_model
    from valleys.cli.summary import Summary

    tables.check_paths([run, file], options["output"])
    model, clusters = open_model(run, options)
    table = tables.open_table(file, options)
    points = matching_points(table, model, options)
    tables.check_output(options["output"], table, points)
    labels = clusters.predict(points.values, n_jobs=options["n_jobs"])

    results = {"cluster": labels}
    tables.write_output(options["output"], table, points, results)
    summary = Summary(table, points)
    summary.add_run(clusters)
    summary.add_labels(labels)
    summary.print(options, results)


main.add_command(pictures.plot)
main.add_command(pictures.explore)
