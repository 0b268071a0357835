"""HiSC, HiCO and DiSH: against ELKI, with no parameters, and on 50,000 rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import elki
import shapes
import valleys
from harness import Bench, Timed, in_process, show_seconds

METHODS = "hisc", "hico", "dish"
ELKI_LIMIT = 30  # Seconds. Past this, the ratio is a lower bound.


def run(bench: Bench) -> None:
    against_elki(bench)
    without_parameters(bench)
    large(bench)


def against_elki(bench: Bench) -> None:
    bench.table("Subspace methods against ELKI 0.7.1")
    for rows, columns in (3_000, 5), (10_000, 10):
        points, support = shapes.subspaces(rows, columns)[0], rows // 75
        dish = f"-algorithm clustering.subspace.DiSH -dish.epsilon 0.005 -dish.mu {support}"
        cases = {
            "HiSC": (
                partial(valleys.hisc, points, 29, 0.002),
                f"{elki.KD_TREE} -algorithm clustering.subspace.HiSC -hisc.k 30 -hisc.alpha 0.002",
            ),
            "HiCO": (
                partial(valleys.hico, points, 10, 19, 0.85, 0.25),
                f"{elki.KD_TREE} -algorithm clustering.correlation.HiCO -hico.mu 10 -hico.k 20",
            ),
            "DiSH": (partial(valleys.dish, points, 0.005, support), dish),
            "DiSH with Apriori": (
                partial(valleys.dish, points, 0.005, support, "apriori"),
                f"{dish} -dish.strategy APRIORI",
            ),
        }
        for name, (ours, arguments) in cases.items():
            if bench.wants(case := f"{name}, {rows:,} x {columns}"):
                bench.compare(case, ours, run_elki(points, arguments))


def run_elki(points: np.ndarray, arguments: str) -> dict[str, Callable[[], Timed]]:
    """Time ELKI, if it is installed, and return it as a peer that reports that time."""
    if not elki.installed():
        return {}
    seconds = elki.seconds(points, arguments, ELKI_LIMIT)
    return {"ELKI" if seconds < ELKI_LIMIT else "ELKI, stopped unfinished": partial(Timed, seconds)}


def without_parameters(bench: Bench) -> None:
    bench.table("Subspace methods with no parameters")
    points, labels, dimensions = shapes.subspaces(3_000, 5)

    def score(method: str) -> str:
        clusters = getattr(valleys, method)(points)
        right = np.mean((clusters.ordering.levels == dimensions)[labels >= 0])
        return (
            f"ARI {adjusted_rand_score(labels, clusters.labels):.2f}, {right:.0%} of levels right"
        )

    for method in METHODS:
        bench.report(f"`{method}`, 3,000 x 5", partial(score, method))


def large(bench: Bench) -> None:
    bench.table("Subspace methods on 50,000 rows, as a whole process")

    def usage(method: str) -> str:
        code = f"import shapes, valleys; valleys.{method}(shapes.subspaces(50_000, 5)[0])"
        used = in_process("-c", code)
        return f"{show_seconds(used.seconds)}, {used.peak_bytes / 1e6:,.0f} MB"

    for method in METHODS:
        bench.report(f"`{method}`, 50,000 x 5", partial(usage, method))
