"""The command as a whole process, and each of its readers and writers."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import shapes
import valleys
from harness import Bench, Timed, in_process, show_seconds, timed
from valleys.files.read import read_table
from valleys.files.write import write_table
from valleys.tables.points import find_points

MILLION = 1_000_000

# What a user would write in place of the command.
SCRIPT = """
import sys, polars, valleys
table = polars.read_csv(sys.argv[1], schema_overrides={"id": str})
found = valleys.cluster(table[["lat", "lon"]].to_numpy(), metric="earth")
table.with_columns(
    cluster=found.labels, strength=found.strength, order=found.ordering.positions,
    reachability=found.ordering.reachability, core_distance=found.ordering.core_distances,
).write_csv(sys.argv[2])
"""

# The fastest compiled peer gives only the spanning tree, so that is cut at its longest edges.
COMPILED = """
import sys, numpy as np, polars, quitefastmst
from scipy.sparse import coo_array, csgraph
table = polars.read_csv(sys.argv[1], schema_overrides={"id": str})
lat, lon = np.radians(table[["lat", "lon"]].to_numpy()).T
points = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
lengths, ends, distances, _ = quitefastmst.mst_euclid(points, M=min(19, len(points) // 40))
short = ends[lengths < np.quantile(lengths, 0.99)]
graph = coo_array((np.ones(len(short)), short.T), shape=(len(points),) * 2)
labels = csgraph.connected_components(graph, directed=False)[1]
table.with_columns(cluster=labels, core_distance=distances[:, -1]).write_csv(sys.argv[2])
"""

# The peers are told the format, and make numbers of what looks like one, so that 007 becomes 7.
# valleys works out the encoding, the layout and the columns, and keeps each cell as it was typed.
READERS: dict[str, dict[str, Callable[[Path], Any]]] = {
    "csv": {"pandas": pd.read_csv, "Polars": pl.read_csv},
    "csv.gz": {"pandas": pd.read_csv, "Polars": pl.read_csv},
    "txt": {"pandas": lambda path: pd.read_csv(path, sep=r"\s+")},
    "parquet": {"pandas": pd.read_parquet, "Polars": pl.read_parquet},
    "xlsx": {"pandas": lambda path: pd.read_excel(path, engine="calamine")},
}
# Each takes a data frame of its own library. pandas writes text and xlsx several times as slowly.
WRITERS: dict[str, dict[str, Callable[[Any, Path], Any]]] = {
    "csv": {
        "Polars": pl.DataFrame.write_csv,
    },
    "csv.gz": {
        "Polars": lambda frame, path: frame.write_csv(path, compression="gzip", compression_level=1)
    },
    "txt": {"Polars": lambda frame, path: frame.write_csv(path, separator=" ")},
    "parquet": {"pandas": pd.DataFrame.to_parquet, "Polars": pl.DataFrame.write_parquet},
    "xlsx": {"Polars": pl.DataFrame.write_excel},
    "geojson": {},
}


def run(bench: Bench) -> None:
    first_run(bench)
    with workplace() as folder:
        start_up(bench, folder)
        other_commands(bench, folder)
        beside_scripts(bench, folder, 200, 20_000, MILLION)
        formats(bench, folder)
        saved_results(bench, folder)


def headline(bench: Bench) -> None:
    rows = bench.rows(MILLION)
    with workplace() as folder:
        beside_scripts(bench, folder, rows, 200)
        bench.table("Readers and writers, without imports")
        one_format(bench, folder, f"csv, {rows:,} rows", "csv", stops(rows))


@contextmanager
def workplace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def stops(rows: int) -> pd.DataFrame:
    ids = pd.Series(np.arange(rows)).astype(str).str.zfill(7)
    lat, lon = (shapes.blobs(rows) / 10 + [45, 5]).round(6).T
    return pd.DataFrame({"id": ids, "name": "Stop " + ids, "lat": lat, "lon": lon})


def vectors(rows: int) -> pd.DataFrame:
    return pd.DataFrame(shapes.blobs(rows, 384).round(6)).add_prefix("v")


def command(folder: Path, rows: int, verb: str = "cluster", output: str = "ours.csv") -> list[str]:
    """Python's arguments for a command on a CSV of this many rows, which is made on first use."""
    path = folder / f"{rows}.csv"
    if not path.exists():
        stops(rows).to_csv(path, index=False)
    return ["-m", "valleys", verb, str(path), "-o", str(folder / output)]


def seconds(arguments: list[str], may_compile: bool = True) -> float:
    if may_compile:
        in_process(*arguments)
    return timed(lambda: in_process(*arguments)).seconds


def first_run(bench: Bench) -> None:
    bench.table("The command's start-up")
    with workplace() as folder:
        arguments, empty = command(folder, 7000), {"NUMBA_CACHE_DIR": str(folder / "cache")}
        bench.report("A later run, on 7,000 places", lambda: show_seconds(seconds(arguments)))
        # This makes the compiler's own bytecode, which pip would have installed.
        in_process("-c", "import numba; numba.njit(lambda: 0)()")
        bench.report(
            "The first run after installing",
            lambda: show_seconds(in_process(*arguments, environment=empty).seconds),
        )


def start_up(bench: Bench, folder: Path) -> None:
    bench.table("The command's start-up")
    bench.report("`--help`", lambda: show_seconds(seconds(["-m", "valleys", "--help"])))
    bench.report(
        "Peak memory, 1,000,000 rows",
        lambda: f"{in_process(*command(folder, MILLION)).peak_bytes / 1e9:.2f} GB",
    )


def other_commands(bench: Bench, folder: Path) -> None:
    bench.table("The other commands, on a CSV of id, name, lat and lon")
    model = str(folder / "model.npz")

    def arguments(verb: str, output: str, rows: int) -> list[str]:
        words = command(folder, rows, verb, output)
        if verb == "predict":
            in_process(*command(folder, rows), "--save", model)
            words.insert(words.index(verb) + 1, model)
        return words

    outputs = {"outliers": "o.csv", "predict": "o.csv", "plot": "o.png", "explore": "o.html"}
    for verb, output in outputs.items():
        if bench.wants(verb):
            times = {
                f"{rows:,} rows": show_seconds(seconds(arguments(verb, output, rows)))
                for rows in (1000, MILLION)
            }
            bench.row({"Case": f"`valleys {verb}`", **times})


def beside_scripts(bench: Bench, folder: Path, *sizes: int) -> None:
    bench.table("The command against a script")
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    for rows in filter(lambda rows: bench.wants(f"{rows:,} rows"), sizes):
        paths, arguments = [str(folder / f"{rows}.csv"), str(theirs)], command(folder, rows)
        own = partial(Timed, seconds(arguments))
        script = partial(Timed, seconds(["-c", SCRIPT, *paths], may_compile=False))
        bench.compare(
            f"{rows:,} rows, the same clustering",
            own,
            {"Polars and `valleys.cluster`": script},
            lambda *_: pl.read_csv(ours)["cluster"].equals(pl.read_csv(theirs)["cluster"]),
        )
        bench.compare(
            f"{rows:,} rows, a spanning tree cut once",
            own,
            {"Polars and quitefastmst": lambda: Timed(in_process("-c", COMPILED, *paths).seconds)},
        )


def formats(bench: Bench, folder: Path) -> None:
    bench.table("Readers and writers, without imports")
    cases = [(kind, stops, rows) for kind in WRITERS for rows in (200, 20_000, MILLION)]
    cases.remove(("xlsx", stops, MILLION))
    for kind, make, rows in [*cases, ("csv", vectors, 20_000), ("parquet", vectors, 20_000)]:
        case = f"{kind}, {rows:,} {'rows' if make is stops else 'x 384'}"
        if bench.wants(f"{case}, read") or bench.wants(f"{case}, written"):
            one_format(bench, folder, case, kind, make(rows))
    if bench.wants(case := "csv, 20,000 vectors of 384 in one column, read"):
        cells = list(map(str, vectors(20_000).to_numpy().tolist()))
        pl.DataFrame({"embedding": cells}).write_csv(text := folder / "in.csv")
        decoded = pl.col("embedding").str.json_decode(pl.List(pl.Float64)).list.to_array(384)
        bench.compare(
            case,
            lambda: find_points(read_table(text)).values,
            {"Polars": lambda: pl.read_csv(text).select(decoded).to_series().to_numpy()},
            np.allclose,
        )
    if bench.wants(case := "npy, 1,000,000 rows, read"):
        np.save(path := folder / "in.npy", shapes.blobs(MILLION))
        bench.compare(case, lambda: find_points(read_table(path)), {"NumPy": lambda: np.load(path)})


def one_format(bench: Bench, folder: Path, case: str, kind: str, frame: pd.DataFrame) -> None:
    """Read a file and write it back with two results. GeoJSON is only written, txt only read."""
    columns = list(frame.select_dtypes(float))
    frame = frame[columns] if kind == "txt" else frame
    given = kind if kind in READERS else "csv"
    source, target = folder / f"in.{given}", folder / f"out.{kind}"
    WRITERS[given]["Polars"](pl.from_pandas(frame), source)
    if kind in READERS:
        bench.compare(
            f"{case}, read",
            lambda: find_points(read_table(source)).values,
            bound(READERS[kind], lambda _, read: read(source)[columns].to_numpy()),
            np.allclose,
        )
    if kind != "txt":
        points = find_points(table := read_table(source))
        results = {"cluster": np.arange(len(frame)) % 40}
        results["strength"] = shapes.uniform(len(frame), 1).ravel()
        frame = pd.concat([frame, pd.DataFrame(results)], axis=1)
        frames = {"pandas": frame, "Polars": pl.from_pandas(frame)}
        bench.compare(
            f"{case}, written",
            lambda: write_table(target, table, points, results),
            bound(WRITERS[kind], lambda name, write: write(frames[name], target)),
        )


def bound(peers: Mapping[str, Any], call: Callable[[str, Any], Any]) -> dict[str, Any]:
    return {name: partial(call, name, function) for name, function in peers.items()}


def saved_results(bench: Bench, folder: Path) -> None:
    bench.table("A saved result of 1,000,000 rows")
    if bench.wants("written") or bench.wants("read"):
        clusters, path = valleys.cluster(shapes.blobs(MILLION)), folder / "run.npz"
        valleys.save(clusters, path)
        bench.compare("written", lambda: valleys.save(clusters, path), {})
        bench.compare("read", lambda: valleys.load(path), {})
