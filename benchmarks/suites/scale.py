"""Dask beside one machine, and the approximate search beside the exact one.

These runs are long, so each is timed once, after a small one that warms the processes.
"""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import shapes
import valleys
from harness import Bench, Timed, in_process, installed, show_seconds

MIN_SAMPLES = 10
# Lets the suite itself be tried quickly.
SHRINK = int(os.environ.get("VALLEYS_BENCH_SHRINK", "1"))
MEGABYTE = 10**6


class Remote(NamedTuple):
    seconds: float
    digest: str
    client_bytes: int  # What the run added to the client's memory, at its peak.
    traffic: int  # Bytes from worker to worker.


def run(bench: Bench) -> None:
    if installed("distributed"):
        bench.table("Dask, with one-thread workers on this machine")
        compare_workers(bench, "embeddings", shapes.embeddings, (100_000, 384), (1, 2))
        compare_workers(bench, "blobs", shapes.blobs, (5_000_000, 3), (2,))
        bench.table("Dask, with more data than a worker's memory")
        bench.report("embeddings, 26,000 x 4096 in float64", outgrow_memory)
    bench.table("The approximate search")
    for label, points in bench.real("text", "images"):
        compare_approximate(bench, label, lambda: points)
    for rows in 200_000 // SHRINK, 300_000 // SHRINK:
        compare_approximate(bench, f"embeddings, {rows:,} x 384", partial(shapes.embeddings, rows))
    bench.table("The approximate search alone")
    bench.report("embeddings, 1,000,000 x 384", approximate_million)


def once(call: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    result = call()
    return Timed(time.perf_counter() - start, result)


def digest(ordering: Any) -> str:
    arrays = ordering.order, ordering.reachability, ordering.core_distances, ordering.predecessor
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@contextmanager
def on_disk(points: np.ndarray) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "points.npy"), points)
        yield Path(folder, "points.npy")


def read_rows(path: str, start: int, stop: int) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[start:stop])


def lazily(path: str, rows: int) -> Any:
    """The first rows of a file, in blocks of 16 MB that the workers read."""
    import dask.array

    whole = np.load(path, mmap_mode="r")
    step, blocks = 16 * MEGABYTE // whole[0].nbytes, []
    for start in range(0, rows, step):
        block = dask.delayed(read_rows)(path, start, min(start + step, rows))
        shape = min(step, rows - start), whole.shape[1]
        blocks.append(dask.array.from_delayed(block, shape, whole.dtype))
    return dask.array.concatenate(blocks)


def be_client(address: str, path: str, rows: int) -> None:
    """Run in a process of its own, whose memory is then the client's alone."""
    from distributed import Client

    with Client(address):
        valleys.optics(lazily(path, 3000), MIN_SAMPLES)
        before = psutil.Process().memory_info().rss
        seconds, ordering = once(lambda: valleys.optics(lazily(path, rows), MIN_SAMPLES))
    print(json.dumps([seconds, digest(ordering), before]))


def on_cluster(path: Path, rows: int, workers: int, memory_limit: Any = "auto") -> Remote:
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs="ERROR",
        ) as cluster,
        Client(cluster) as client,
    ):
        call = f"be_client({cluster.scheduler_address!r}, {str(path)!r}, {rows})"
        usage = in_process("-c", f"from suites.scale import be_client; {call}")
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    seconds, found, before = json.loads(usage.output)
    return Remote(seconds, found, usage.peak_bytes - before, sum(sent.values()))


def locally(points: np.ndarray) -> Timed:
    valleys.optics(points[:3000], MIN_SAMPLES)
    seconds, ordering = once(lambda: valleys.optics(points, MIN_SAMPLES, n_jobs=2))
    return Timed(seconds, digest(ordering))


def compare_workers(
    bench: Bench, name: str, make: Any, shape: tuple[int, int], sizes: tuple[int, ...]
) -> None:
    rows, columns = shape[0] // SHRINK, shape[1]
    if not bench.wants(case := f"{name}, {rows:,} x {columns}"):
        return
    points = make(rows, columns)
    local = locally(points)
    with on_disk(points) as path:
        for workers in sizes:
            remote = on_cluster(path, rows, workers)
            if remote.digest != local.result:
                bench.disagreements.append(f"{case} on {workers} workers against one machine")
            bench.row(
                {
                    "Case": case,
                    "Workers": workers,
                    "Time": show_seconds(remote.seconds),
                    "Two local threads": show_seconds(local.seconds),
                    "Times as long": f"{remote.seconds / local.seconds:.2f}",
                    "Worker time a row": f"{1e6 * workers * remote.seconds / rows:.3g} µs",
                    "Traffic": f"{remote.traffic / points.nbytes:.1f} x the data",
                    "Client memory": f"{remote.client_bytes / rows:,.0f} bytes a row",
                }
            )


def outgrow_memory() -> str:
    points, limit = shapes.embeddings(26_000 // SHRINK, 4096).astype(float), 800 * MEGABYTE
    with on_disk(points) as path:
        remote = on_cluster(path, len(points), 2, limit)
    if remote.digest != locally(points).result:
        raise AssertionError("The cluster's result differs from one machine's.")
    return (
        f"{points.nbytes / MEGABYTE:,.0f} MB on two workers of {limit // MEGABYTE} MB: "
        f"{show_seconds(remote.seconds)}, client {remote.client_bytes / MEGABYTE:,.0f} MB"
    )


def compare_approximate(bench: Bench, case: str, make: Callable[[], np.ndarray]) -> None:
    if not bench.wants(case):
        return
    from sklearn.metrics import adjusted_rand_score

    points, runs = make(), []
    for approximate in False, True:
        valleys.cluster(points[:6000], approximate=approximate, layout=False)
        runs.append(once(lambda: valleys.cluster(points, approximate=approximate, layout=False)))
    exact, rough = runs
    automatic = (run.result.labels for run in runs)
    stable = (valleys.extract.stable(run.result.ordering, 25).labels for run in runs)
    bench.row(
        {
            "Case": case,
            "Exact": show_seconds(exact.seconds),
            "Approximate": show_seconds(rough.seconds),
            "Times as fast": f"{exact.seconds / rough.seconds:.1f}",
            "Recall": f"{rough.result.ordering.recall:.3f}",
            "ARI of `cluster`": f"{adjusted_rand_score(*automatic):.3f}",
            "ARI of `stable`": f"{adjusted_rand_score(*stable):.3f}",
        }
    )


def approximate_million() -> str:
    points = shapes.embeddings(1_000_000 // SHRINK)
    seconds, clusters = once(lambda: valleys.cluster(points, approximate=True, layout=False))
    return (
        f"{show_seconds(seconds)}, recall {clusters.ordering.recall:.3f}, "
        f"{clusters.n_clusters} clusters for 200 planted topics"
    )
