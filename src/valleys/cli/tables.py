"""The way in from FILE and the options, and the way out to --output."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
from numpy.typing import NDArray

from valleys.cli import streams
from valleys.cli.options import Metres, Seconds
from valleys.files.output import check_outputs
from valleys.files.read import read_table
from valleys.files.reading import Reading
from valleys.files.run import Source, load_source
from valleys.files.saved import is_saved
from valleys.files.write import check_format, write_table
from valleys.runtime.job import count_threads
from valleys.runtime.scheduler import connect
from valleys.tables.geometry import main_geometry
from valleys.tables.points import Distance, Points, find_points
from valleys.tables.table import Table

READING = [field.name for field in fields(Reading) if field.name != "n_jobs"]
POINTS = ["columns", "metric", "scale", "weight", "time", "within", "box"]
DISTANCES = ["eps", "max_eps", "cluster_selection_epsilon"]


def given(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named options that the user typed."""
    return {name: options[name] for name in names if options.get(name) is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_paths(inputs: Iterable[Path], output: Path | None, *others: Path | None) -> None:
    """Find a missing input or an unwritable output before the work starts."""
    output = None if output == streams.DASH else output
    check_outputs(
        [output, *others], [streams.STDIN if path == streams.DASH else path for path in inputs]
    )
    if output:
        check_format(output)


def open_source(file: Path, options: Mapping[str, Any]) -> Source:
    """Read a table and find its points, or read a saved result."""
    streams.announce_compiling()
    prepare_arrow(options["n_jobs"])
    if options["scheduler"]:
        from valleys.files.chunked import read_chunked

        table = read_chunked(file, _reading(options))
        click.get_current_context().with_resource(connect(options["scheduler"]))
    elif is_saved(path := streams.rereadable(file)):
        return _open_saved(path, options)
    else:
        table = open_table(path, options)
    return Source(table, _find_points(table, options))


def _find_points(table: Table, options: Mapping[str, Any]) -> Points:
    within, has_speed = options.get("within"), "speed" in dict(options["settings"])
    if (options.get("time") is None) == (within is not None or has_speed):
        raise ValueError("--time and --within go together, as in --time date --within 2d.")
    points = find_points(
        table,
        column_names(table, options),
        **given(options, ["metric", "scale", "weight", "time"]),
        distance=typed_distance(options) or ("bare" if options["box"] or has_speed else None),
        as_dates=True,
    )
    if options["crs"] and not points.crs and main_geometry(table) is None:
        raise ValueError("--crs needs geometry, or coordinates that are called x and y.")
    if points.is_dated and isinstance(within, float):
        raise ValueError(f"The times are dates, so --within needs a unit, as in {within:g}d.")
    if isinstance(within, Seconds) and not points.is_dated:
        raise ValueError("The times are no dates, so give --within as a bare number in their unit.")
    if options["box"] is None:
        return points
    if points.scaling.name != "none":
        raise ValueError(f"--scale {points.scaling.name} would distort the box. Leave it out.")
    return replace(points, metric_params={"box": options["box"]})


def prepare_arrow(n_jobs: int | None) -> None:
    """Keep Arrow to the threads allowed, and from importing pandas.

    It does that once, if it can, to recognise pandas' objects. It would add half a second.
    """
    pa.set_cpu_count(count_threads(n_jobs))
    sys.meta_path.insert(0, hidden := _WithoutPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(hidden)


class _WithoutPandas:
    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ImportError(name)


def _open_saved(path: Path, options: Mapping[str, Any]) -> Source:
    source, typed = load_source(path, _reading(options)), given(options, READING + POINTS)
    scaling = source.points.scaling.name
    if typed.get("scale") == scaling:
        del typed["scale"]
    elif scaling == "robust" and typed_distance(options):
        raise ValueError(
            "The saved result was scaled, so its distances are not in the table's units. Give the "
            "table, or --scale robust for a distance in standard deviations."
        )
    refuse_refit(typed)
    return source


def typed_distance(options: Mapping[str, Any]) -> Distance:
    typed = dict(options.get("settings", ())) | given(options, DISTANCES)
    found = [typed[name] for name in DISTANCES if typed.get(name) not in (None, 0, float("inf"))]
    return (
        None
        if not found
        else "metres"
        if any(isinstance(each, Metres) for each in found)
        else "bare"
    )


def open_table(file: Path, options: Mapping[str, Any]) -> Table:
    with streams.status("Reading"):
        return read_table(streams.rereadable(file), _reading(options))


def _reading(options: Mapping[str, Any]) -> Reading:
    return Reading(**given(options, [*READING, "n_jobs"]))


def column_names(table: Table, options: Mapping[str, Any]) -> list[str]:
    """Split --columns at the commas that are not part of a name."""
    if options["columns"] is None:
        return []
    names, parts = [], options["columns"].split(",")
    while parts:
        longest = range(len(parts), 1, -1)
        taken = next((n for n in longest if ",".join(parts[:n]).strip() in table.names), 1)
        names.append(",".join(parts[:taken]).strip())
        del parts[:taken]
    return names


def refuse_refit(names: Iterable[str]) -> None:
    for name in names:
        raise ValueError(
            f"{flag(name)} is settled in a saved result. To change it, give the table."
        )


def check_output(output: Path | None, table: Table, points: Points) -> None:
    if output and output != streams.DASH:
        check_format(output, table, points)


def name_column(labels: NDArray[Any], names: Mapping[int, str], output: Path | None) -> pa.Array:
    """Return the name of each point's cluster, as the explorer's download has it."""
    if max(names) > labels.max():
        raise ValueError(f"--name {max(names)}=... names no cluster: the last is {labels.max()}.")
    if output == streams.DASH or (output and output.suffix.lower() in (".csv", ".tsv")):
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        names = {
            label: re.sub(r"^(?=[-=+@\t\r])(?!.[\d.]+$)", "'", name)
            for label, name in names.items()
        }
    by_label = pa.array([names.get(label) for label in range(-1, labels.max() + 1)], pa.string())
    return by_label.take(labels + 1)


def write_output(
    output: Path | None, table: Table, points: Points, results: Mapping[str, NDArray[Any]]
) -> None:
    if output is None:
        return
    path = streams.scratch_file("output.csv") if output == streams.DASH else output
    with streams.status("Writing"):
        write_table(path, table, points, results)
    if output == streams.DASH:
        streams.print_file(path)


@contextmanager
def meanwhile(n_jobs: int | None, work: Callable[..., None], *arguments: Any) -> Iterator[None]:
    """Do some work on a thread of its own during the block, or after it if only one is allowed."""
    if count_threads(n_jobs) == 1:
        yield
        work(*arguments)
        return
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work, *arguments)
        yield
        done.result()
