"""The way in from FILE and the options, and the way out to --output."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
from numpy.typing import NDArray

from valleys.cli import streams
from valleys.cli.options import flag
from valleys.files.output import check_outputs
from valleys.files.read import read_table
from valleys.files.reading import Reading
from valleys.files.run import load_run
from valleys.files.saved import holds_outliers, is_saved, load
from valleys.files.write import check_format, write_table
from valleys.ordering.value import Ordering
from valleys.pipeline.clusters import Clusters
from valleys.pipeline.fit import extract_again
from valleys.pipeline.outliers import Outliers
from valleys.pipeline.settings import Settings
from valleys.runtime.job import Job, count_threads
from valleys.runtime.scheduler import connect
from valleys.tables.geometry import main_geometry
from valleys.tables.selection import Selection
from valleys.tables.table import Table

READING = [field.name for field in fields(Reading) if field.name != "n_jobs"]


def given(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named options that the user typed."""
    return {name: options[name] for name in names if options.get(name) is not None}


def check_paths(inputs: Iterable[Path], output: Path | None, *others: Path | None) -> None:
    """Find a missing input or an unwritable output before the work starts."""
    output = None if output == streams.DASH else output
    check_outputs(
        [output, *others], [streams.STDIN if path == streams.DASH else path for path in inputs]
    )
    if output:
        check_format(output)


def open_source(file: Path, options: Mapping[str, Any]) -> tuple[Table, Clusters | Ordering | None]:
    """Read a table, or a saved result with its table."""
    streams.announce_compiling()
    prepare_arrow(options["n_jobs"])
    if options.get("scheduler"):
        from valleys.files.chunked import read_chunked

        table = read_chunked(file, _reading(options))
        click.get_current_context().with_resource(connect(options["scheduler"]))
    elif is_saved(path := streams.rereadable(file)):
        refuse_refit(given(options, READING))
        saved, table = load_run(path, options["n_jobs"])
        return table, saved
    else:
        table = open_table(path, options)
    return table, None


def open_result(file: Path, n_jobs: int | None) -> Clusters | Outliers:
    """Read saved outlier scores, or else clusters."""
    path = streams.rereadable(file)
    if not holds_outliers(path):
        return open_clusters(path, n_jobs)
    streams.announce_compiling()
    prepare_arrow(n_jobs)
    return load(path)


def open_clusters(file: Path, n_jobs: int | None) -> Clusters:
    """Read a saved result. A bare ordering gets the default's clusters."""
    streams.announce_compiling()
    prepare_arrow(n_jobs)
    saved, _ = load_run(streams.rereadable(file), n_jobs)
    return extract_again(saved, Settings(), Job(n_jobs))


def read_settings(table: Table, options: Mapping[str, Any]) -> Settings:
    """Gather the options that are fields of ``Settings``."""
    typed = given(options, (field.name for field in fields(Settings)))
    parameters = dict(options["parameters"])
    own = ["speed", *["p"] * (str(typed.get("metric")).lower() == "minkowski")]
    params = {name: parameters.pop(name) for name in own if name in parameters}
    typed |= {"parameters": parameters, "metric_params": params | given(options, ["box"])}
    typed["columns"] = column_names(table, options["columns"]) or None
    return Settings(**typed)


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


def open_table(file: Path, options: Mapping[str, Any]) -> Table:
    with streams.status("Reading"):
        return read_table(streams.rereadable(file), _reading(options))


def _reading(options: Mapping[str, Any]) -> Reading:
    return Reading(**given(options, [*READING, "n_jobs"]))


def column_names(table: Table, text: str | None) -> list[str]:
    """Split --columns at the commas that are not part of a name."""
    if text is None:
        return []
    names, parts = [], text.split(",")
    while parts:
        longest = range(len(parts), 1, -1)
        taken = next((n for n in longest if ",".join(parts[:n]).strip() in table.names), 1)
        names.append(",".join(parts[:taken]).strip())
        del parts[:taken]
    return names


def groups_for(clusters: Clusters, table: Table, by: str | None) -> dict[str, Any]:
    """Return the argument by which ``predict`` learns the groups of new rows, if it needs one."""
    if clusters.ordering.groups is None:
        refuse_refit(["by"] if by else [])
        return {}
    if (by := by or clusters.settings.by) is None:
        raise ValueError("The clusters lie within groups. Name the column of those in --by.")
    return {"by": table.stored(table.find(by))}


def refuse_refit(names: Iterable[str]) -> None:
    for name in names:
        raise ValueError(
            f"{flag(name)} is settled in a saved result. To change it, give the table."
        )


def check_selection(table: Table, selection: Selection, options: Mapping[str, Any]) -> None:
    """Refuse, before the slow work, options that do not suit the points."""
    if options["crs"] and not selection.crs and main_geometry(table) is None:
        raise ValueError("--crs needs geometry, or coordinates that are called x and y.")
    output = options.get("output")
    if output and output != streams.DASH:
        check_format(output, table, selection)


def write_output(
    output: Path | None, table: Table, selection: Selection, results: Mapping[str, NDArray[Any]]
) -> None:
    if output is None:
        return
    path = streams.scratch_file("output.csv") if output == streams.DASH else output
    with streams.status("Writing"):
        write_table(path, table, selection, results)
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
