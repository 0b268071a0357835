"""Draw time against rows beside the peers, into docs/images/growth.png."""

from functools import partial
from pathlib import Path

import hdbscan_rs
import matplotlib.pyplot as plt
import quitefastmst
import sklearn.cluster

import shapes
import valleys
from harness import timed

SIZES = [200, 1000, 5000, 20_000, 100_000, 300_000, 1_000_000, 3_000_000]
# Each program's call, colour, and the most rows that it gets through in seconds.
PROGRAMS = {
    "scikit-learn: OPTICS": (sklearn.cluster.OPTICS(min_samples=10).fit, "#d55e00", 20_000),
    "hdbscan-rs: HDBSCAN": (hdbscan_rs.HDBSCAN(10, min_samples=10).fit_predict, "#009e73", 10**6),
    "quitefastmst: spanning tree": (partial(quitefastmst.mst_euclid, M=9), "#e69f00", SIZES[-1]),
    "valleys: OPTICS": (partial(valleys.optics, min_samples=10), "#0072b2", SIZES[-1]),
}


def main() -> None:
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name, (call, colour, limit) in PROGRAMS.items():
        sizes = [rows for rows in SIZES if rows <= limit]
        seconds = [timed(partial(call, shapes.blobs(rows))).seconds for rows in sizes]
        axes.loglog(sizes, seconds, "o-", color=colour, markersize=4, label=name)
    axes.set(xlabel="Rows (2-D blobs, min_samples=10, no radius)", ylabel="Seconds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "growth.png", dpi=150)


if __name__ == "__main__":
    main()
