"""Dask beside one machine, and the approximate search beside the exact one.

These runs are long, so each is timed once, after a small one that warms the processes.
"""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import shapes
import texts
import valleys
from harness import Bench, Timed, in_process, installed, once, show_seconds, timed

MIN_SAMPLES = 10
MEGABYTE = 10**6


class Remote(NamedTuple):
    seconds: list[float]  # Of each run.
    digest: str
    client_bytes: int  # What the run added to the client's memory, at its peak.
    traffic: int  # Bytes from worker to worker, in one run.


def run(bench: Bench) -> None:
    if installed("distributed"):
        two_workers(bench)
        bench.table("Dask, with more data than a worker's memory")
        bench.report("generated vectors, 26,000 x 4096 in float64", outgrow_memory)
    bench.table("The approximate search")
    for label, points in bench.real("text", "images"):
        compare_approximate(bench, label, lambda: points)
    rows = bench.rows(200_000)
    make = partial(texts.vectors, bench.folder, rows)
    compare_approximate(bench, texts.name(bench.folder, rows), make)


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


def be_client(address: str, path: str, rows: int, runs: int) -> None:
    """Run in a process of its own, whose memory is then the client's alone."""
    from distributed import Client

    def order_once() -> tuple[float, str]:
        seconds, ordering = once(lambda: valleys.optics(lazily(path, rows), MIN_SAMPLES))
        return seconds, digest(ordering)

    with Client(address):
        valleys.optics(lazily(path, min(rows, 3000)), MIN_SAMPLES)
        before = psutil.Process().memory_info().rss
        seconds, digests = zip(*(order_once() for _ in range(runs)), strict=True)
    print(json.dumps([seconds, "".join({*digests}), before]))


def on_cluster(path: Path, rows: int, runs: int, memory_limit: Any = "auto") -> Remote:
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs="ERROR",
        ) as cluster,
        Client(cluster) as client,
    ):
        call = f"be_client({cluster.scheduler_address!r}, {str(path)!r}, {rows}, {runs})"
        usage = in_process("-c", f"from suites.scale import be_client; {call}")
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    seconds, found, before = json.loads(usage.output)
    return Remote(seconds, found, usage.peak_bytes - before, sum(sent.values()) // runs)


def locally(points: np.ndarray) -> Timed:
    seconds, ordering = timed(lambda: valleys.optics(points, MIN_SAMPLES, n_jobs=2))
    return Timed(seconds, digest(ordering))


def two_workers(bench: Bench) -> None:
    bench.table("Dask with two one-thread workers, against two local threads")
    many, million = bench.rows(32_000), bench.rows(2_000_000)
    for case, make in {
        f"blobs, {million:,} x 3": partial(shapes.blobs, million, 3),
        texts.name(bench.folder, many): partial(texts.vectors, bench.folder, many),
    }.items():
        if not bench.wants(case):
            continue
        local = locally(points := make())
        with on_disk(points) as path:
            remote = on_cluster(path, len(points), 3)
        if remote.digest != local.result:
            bench.faults.append(f"{case} differs on Dask")
        bench.row(
            {
                "Case": case,
                "Dask": show_seconds(min(remote.seconds)),
                "Times as long": f"{min(remote.seconds) / local.seconds:.2f}",
                "A new cluster's first run": show_seconds(remote.seconds[0]),
                "Traffic": f"{remote.traffic / points.nbytes:.1f} x the data",
                "Client memory": f"{remote.client_bytes / len(points):,.0f} bytes a row",
            }
        )


def outgrow_memory() -> str:
    points, limit = shapes.embeddings(26_000, 4096).astype(float), 800 * MEGABYTE
    with on_disk(points) as path:
        remote = on_cluster(path, len(points), 1, limit)
    if remote.digest != locally(points).result:
        raise AssertionError("The cluster's result differs from one machine's.")
    return (
        f"{points.nbytes / MEGABYTE:,.0f} MB on two workers of {limit // MEGABYTE} MB: "
        f"{show_seconds(remote.seconds[0])}, client {remote.client_bytes / MEGABYTE:,.0f} MB"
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
