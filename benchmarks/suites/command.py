"""The command as a whole process, and each of its readers and writers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import shapes
import valleys
from harness import Bench, in_process, show_seconds, timed
from valleys.files.points import find_points
from valleys.files.read import read_table
from valleys.files.write import write_table

BY_HAND = """
import sys, pandas as pd, valleys
table = pd.read_csv(sys.argv[1], dtype={"id": str})
found = valleys.cluster(table[["lat", "lon"]], metric="earth")
table.assign(
    cluster=found.labels, strength=found.strength, order=found.ordering.positions,
    reachability=found.ordering.reachability, core_distance=found.ordering.core_distances,
).to_csv(sys.argv[2], index=False)
"""


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        start_up(bench, Path(folder))
        large_table(bench, Path(folder))
        formats(bench, Path(folder))


def stops(rows: int) -> pd.DataFrame:
    ids = pd.Series(np.arange(rows)).astype(str).str.zfill(7)
    lat, lon = (shapes.blobs(rows) / 10 + [45, 5]).round(6).T
    return pd.DataFrame({"id": ids, "name": "Stop " + ids, "lat": lat, "lon": lon})


def command(folder: Path, rows: int) -> list[str]:
    """Python's arguments for clustering a CSV of this many rows, which is made on first use."""
    path = folder / f"{rows}.csv"
    if not path.exists():
        stops(rows).to_csv(path, index=False)
    return ["-m", "valleys", "cluster", str(path), "-o", str(folder / "ours.csv")]


def seconds(arguments: list[str]) -> float:
    return timed(lambda: in_process(*arguments)).seconds


def start_up(bench: Bench, folder: Path) -> None:
    bench.table("The command's start-up")
    cold = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    bench.report("`--help`", lambda: show_seconds(seconds(["-m", "valleys", "--help"])))
    bench.report("1,000 rows", lambda: show_seconds(seconds(command(folder, 1000))))
    bench.report(
        "The first run after installing",
        lambda: show_seconds(in_process(*command(folder, 1000), environment=cold).seconds),
    )


def large_table(bench: Bench, folder: Path) -> None:
    bench.table("The command on a CSV of id, name, lat and lon")
    million, ours, theirs = 1_000_000, folder / "ours.csv", folder / "theirs.csv"
    script = ["-c", BY_HAND, str(folder / f"{million}.csv"), str(theirs)]
    bench.compare(
        "1,000,000 rows read, clustered and written",
        lambda: in_process(*command(folder, million)),
        {"`valleys.cluster` and pandas": lambda: in_process(*script)},
        lambda *_: pd.read_csv(ours)["cluster"].equals(pd.read_csv(theirs)["cluster"]),
    )
    bench.report(
        "Peak memory", lambda: f"{in_process(*command(folder, million)).peak_bytes / 1e9:.2f} GB"
    )
    bench.report(
        "Growth from 100,000 rows",
        lambda: (
            f"{seconds(command(folder, million)) / seconds(command(folder, 100_000)):.1f} times"
        ),
    )


def formats(bench: Bench, folder: Path) -> None:
    bench.table("Readers and writers")
    for name, rows, write, read in [
        ("csv", 1_000_000, "to_csv", pd.read_csv),
        ("csv.gz", 200_000, "to_csv", pd.read_csv),
        ("parquet", 1_000_000, "to_parquet", pd.read_parquet),
        ("xlsx", 20_000, "to_excel", lambda path: pd.read_excel(path, engine="openpyxl")),
    ]:
        if not bench.wants(f"{name}, {rows:,} rows"):
            continue
        frame, source, target = stops(rows), folder / f"in.{name}", folder / f"out.{name}"
        getattr(frame, write)(source, index=False)
        table = read_table(source)
        points = find_points(table)
        results = {"cluster": np.arange(rows) % 40, "strength": shapes.uniform(rows, 1).ravel()}
        bench.compare(
            f"{name}, {rows:,} rows, read",
            lambda: find_points(read_table(source)).values,
            {"pandas": lambda: read(source)[["lat", "lon"]].to_numpy()},
            np.allclose,
        )
        bench.compare(
            f"{name}, {rows:,} rows, written",
            lambda: write_table(target, table, points, results),
            {"pandas": lambda: getattr(frame.assign(**results), write)(target, index=False)},
        )

    if bench.wants("a saved result"):
        clusters, path = valleys.cluster(shapes.blobs(1_000_000)), folder / "run.npz"
        bench.compare(
            "a saved result, 1,000,000 rows, written", lambda: valleys.save(clusters, path), {}
        )
        bench.compare("a saved result, 1,000,000 rows, read", lambda: valleys.load(path), {})
