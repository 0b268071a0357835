"""A lidar scan through the command, DBSCAN on it beside Open3D, and outlines."""

import tempfile
from functools import partial
from pathlib import Path

import laspy
import numpy as np
import pyproj

import shapes
import valleys
from harness import Bench, Timed, in_process, installed, show_seconds, timed

SCAN_ROWS = 10_000_000
STEP = 0.01  # Of the stored coordinates, in feet.
EPS, MIN_SAMPLES = 4.0, 10


def run(bench: Bench) -> None:
    round_trip(bench)
    round_trip(bench, SCAN_ROWS)
    dbscan(bench)
    outlines(bench)


def scan(bench: Bench, count: int) -> np.ndarray:
    """Copies of a real scan side by side, in feet."""
    [(_, tile)] = bench.real("cloud")
    tile = np.round(tile - tile.min(axis=0)).astype(float)
    copies = -(-count // len(tile))
    rows, columns = np.divmod(np.arange(copies), int(np.ceil(np.sqrt(copies))))
    shifts = np.c_[rows, columns, 0 * rows] * tile.max(axis=0)
    return STEP * (shifts[:, None] + tile).reshape(-1, 3)[:count]


def write_scan(points: np.ndarray, path: Path) -> None:
    rng, header = np.random.default_rng(0), laspy.LasHeader(point_format=1, version="1.2")
    header.scales, header.offsets = [STEP] * 3, [636_000, 849_000, 0]
    header.add_crs(pyproj.CRS(2992))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = (points + header.offsets).T
    cloud.intensity = rng.integers(0, 255, len(points))
    cloud.classification = rng.integers(1, 3, len(points))
    cloud.gps_time = np.arange(len(points)) * 1e-5
    cloud.write(path)


def round_trip(bench: Bench, count: int = 1_000_000) -> None:
    count = bench.rows(count)
    bench.table("A LAZ read, clustered and written")
    if not bench.wants(case := f"{count:,} points"):
        return
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "scan.laz"), Path(folder, "labelled.laz")
        write_scan(points := scan(bench, count), source)
        valleys.cluster(points[:20_000])
        clustering = timed(lambda: valleys.cluster(points).labels)

        def through_laspy() -> None:
            cloud = laspy.read(source)
            cloud.add_extra_dim(laspy.ExtraBytesParams("cluster", np.int32))
            cloud.cluster = clustering.result
            cloud.write(target)

        def in_python() -> None:
            table = valleys.read(source)
            valleys.write(valleys.cluster(table), target, table)

        def by_command() -> Timed:
            arguments = "-m", "valleys", "cluster", str(source), "-o", str(target)
            return Timed(in_process(*arguments).seconds)

        by_command()  # It may compile.
        plumbing = timed(through_laspy).seconds
        for route, call in ("in Python", in_python), ("by the command", by_command):
            seconds = timed(call).seconds
            cells = {"Case": f"{case}, {route}", "valleys": show_seconds(seconds)}
            cells["laspy, adding the labels"] = show_seconds(plumbing)
            cells["`cluster` alone"] = show_seconds(clustering.seconds)
            cells["Beyond laspy, in times `cluster`"] = (
                f"{(seconds - plumbing) / clustering.seconds:.2f}"
            )
            bench.row(cells)


def dbscan(bench: Bench) -> None:
    count = bench.rows(SCAN_ROWS)
    bench.table("DBSCAN on a scan")
    if not bench.wants(case := f"{count:,} points, eps={EPS:g} ft, min_samples={MIN_SAMPLES}"):
        return
    points, peers = scan(bench, count), {}
    eps = EPS + STEP / 1000  # Open3D leaves out the points at exactly eps, so let there be none.
    if installed("open3d"):
        import open3d

        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
        peers["Open3D"] = lambda: np.asarray(cloud.cluster_dbscan(eps, MIN_SAMPLES))
    model = valleys.DBSCAN(eps, min_samples=MIN_SAMPLES, n_jobs=-1)
    model.fit(points[:20_000])
    bench.compare(
        case,
        partial(model.fit_predict, points),
        peers,
        lambda ours, theirs: ours.max() == theirs.max() and ((ours < 0) == (theirs < 0)).all(),
    )


def outlines(bench: Bench) -> None:
    count = bench.rows(1_000_000)
    bench.table(f"Outlines for {count:,} points")
    cases = {
        "blobs": (shapes.blobs, "euclidean"),
        "generated places": (shapes.degrees, "earth"),
    }
    for name, (make, metric) in cases.items():
        if not bench.wants(name):
            continue
        default = valleys.cluster(make(count), metric=metric)
        half = valleys.extract.threshold(default.ordering, share=0.5)
        for method, clusters in ("the default", default), ("a share of 50%", half):
            seconds = show_seconds(timed(clusters.outlines).seconds)
            cells = {"Clusters": f"{clusters.n_clusters:,}", "`outlines`": seconds}
            bench.row({"Case": f"{name}, {method}", **cells})
