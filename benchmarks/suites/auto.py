"""What choosing the parameters costs: `cluster` beside the ordering alone."""

from functools import partial

import numpy as np

import shapes
import valleys
from harness import Bench, show_seconds, timed


def run(bench: Bench) -> None:
    bench.table("`cluster(X)` beside `optics(X, 10)`")
    million = bench.rows(1_000_000)
    for shape in shapes.blobs, shapes.tracks:
        if bench.wants(case := f"{shape.__name__}, {million:,} x 2"):
            beside_the_ordering(bench, case, shape(million))
    for case, points in bench.real("places", "cloud", "table"):
        if bench.wants(case):
            beside_the_ordering(bench, case, points)


def beside_the_ordering(bench: Bench, case: str, points: np.ndarray) -> None:
    ordering = timed(partial(valleys.optics, points, 10))
    whole = timed(partial(valleys.cluster, points))
    bench.row(
        {
            "Case": case,
            "`cluster`": show_seconds(whole.seconds),
            "Times as long as `optics`": f"{whole.seconds / ordering.seconds:.2f}",
            "Clusters": f"{whole.result.n_clusters:,}",
        }
    )
