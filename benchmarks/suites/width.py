"""OPTICS over sizes, columns, `min_samples` and shapes, to find cells where the cost jumps."""

import quitefastmst

import shapes
import valleys
from harness import Bench, show_seconds, timed

SIZES = 200, 20_000, 1_000_000
SHAPES = "uniform", "heavy_tailed", "tracks", "lattice", "sorted_rows"
# The largest product of rows and min_samples at which the peer still takes seconds.
PEER_LIMIT = 2e7


def cell(shape: str, rows: int, columns: int, min_samples: int) -> str:
    """Our time, and in brackets how many times as fast that is as the peer's spanning tree."""
    # Beyond a few columns, a million rows take either program minutes.
    if min_samples > rows or (rows > 20_000 and columns > 8):
        return ""
    points = getattr(shapes, shape)(rows, columns)
    ours = timed(lambda: valleys.optics(points, min_samples)).seconds
    if rows * min_samples > PEER_LIMIT or columns == 1:  # The peer refuses a single column.
        return show_seconds(ours)
    peer = timed(lambda: quitefastmst.mst_euclid(points, M=min_samples - 1)).seconds
    return f"{show_seconds(ours)} ({peer / ours:.1f})"


def add_row(bench: Bench, case: str, shape: str, columns: int = 2, min_samples: int = 10) -> None:
    if bench.wants(case):
        cells = {f"{rows:,} rows": cell(shape, rows, columns, min_samples) for rows in SIZES}
        bench.row({"Case": case, **cells})


def run(bench: Bench) -> None:
    bench.table("Width: our time, and how many times as fast as quitefastmst's spanning tree")
    for columns in 1, 2, 3, 5, 8, 16, 32, 64, 384:
        add_row(bench, f"blobs in {columns} column{'s' * (columns > 1)}", "blobs", columns)
    for min_samples in 2, 100, 1000:
        add_row(bench, f"blobs, `min_samples={min_samples}`", "blobs", min_samples=min_samples)
    for shape in SHAPES:
        add_row(bench, shape.replace("_", " "), shape)
    add_row(bench, "a curve in 50 columns", "curve", 50)
