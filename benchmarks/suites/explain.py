"""Descriptions, stability, membership and validity, and the stand-in for the hdbscan package."""

from functools import cache, partial
from types import ModuleType

import numpy as np
from joblib.externals.loky import get_reusable_executor

import shapes
import valleys
from harness import Bench, Likeness, alike, peer
from valleys.compat import hdbscan


def run(bench: Bench) -> None:
    headline(bench)
    million(bench, "describe", "membership", "filled")


def headline(bench: Bench) -> None:
    bench.table("Against the hdbscan package")
    soft_clustering(bench, shapes.blobs(bench.rows(30_000), 5))
    validity(bench)
    million(bench, "validity", "stability")


def million(bench: Bench, *methods: str) -> None:
    bench.table("Explaining the default clusters")
    points = shapes.blobs(bench.rows(1_000_000))
    clusters = cache(partial(valleys.cluster, points))
    for method in methods:
        if bench.wants(case := f"`{method}`, blobs, {len(points):,} x 2"):
            validity = partial(valleys.validity, points, clusters().labels)
            bench.compare(case, getattr(clusters(), method, validity), {})


def soft_clustering(bench: Bench, points: np.ndarray) -> None:
    def fit(module: ModuleType) -> np.ndarray:
        model = module.HDBSCAN(15, prediction_data=True, core_dist_n_jobs=-1).fit(points)
        module.all_points_membership_vectors(model)
        return model.labels_

    bench.compare(
        f"The stand-in's fit with all memberships, blobs, {len(points):,} x 5",
        partial(fit, hdbscan),
        {"hdbscan": lambda: fit(peer("hdbscan"))},
        alike,
    )
    # The package's idle workers would keep this process from ending for five minutes.
    get_reusable_executor().shutdown()


def validity(bench: Bench) -> None:
    [(name, table)] = bench.real("table")
    blobs, table = shapes.blobs(bench.rows(20_000)), table[:6000].astype(float)
    for case, points in {
        f"`validity`, blobs, {len(blobs):,} x 2": blobs,
        f"`validity`, the first {len(table):,} of {name}": table,
    }.items():
        if bench.wants(case):
            labels = valleys.HDBSCAN(len(points) // 100).fit(points).labels_
            bench.compare(
                case,
                lambda: valleys.validity(points, labels).score,
                {"hdbscan": lambda: peer("hdbscan").validity_index(points, labels)},
                lambda ours, theirs: Likeness(
                    abs(ours - theirs) < 0.01, f"{ours:.3f} and {theirs:.3f}"
                ),
            )
