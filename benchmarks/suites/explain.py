"""Descriptions, stability, membership and validity, and the stand-in for the hdbscan package."""

from functools import partial
from types import ModuleType

import numpy as np
from sklearn.metrics import adjusted_rand_score

import shapes
import valleys
from harness import Bench, installed
from valleys.compat import hdbscan


def run(bench: Bench) -> None:
    million(bench)
    if installed("hdbscan"):
        import hdbscan as package

        soft_clustering(bench, package)
        validity(bench, package)


def million(bench: Bench) -> None:
    bench.table("Explaining the default clusters of 1,000,000 x 2 blobs")
    cases = "describe", "stability", "membership", "filled", "validity"
    if not any(bench.wants(f"`{case}`") for case in cases):
        return
    points = shapes.blobs(1_000_000)
    clusters = valleys.cluster(points)
    for case in cases[:-1]:
        bench.compare(f"`{case}`", getattr(clusters, case), {})
    bench.compare("`validity`", partial(valleys.validity, points, clusters.labels), {})


def soft_clustering(bench: Bench, package: ModuleType) -> None:
    def fit(module: ModuleType, points: np.ndarray) -> np.ndarray:
        model = module.HDBSCAN(15, prediction_data=True, core_dist_n_jobs=-1).fit(points)
        module.all_points_membership_vectors(model)
        return model.labels_

    bench.table("A fit with all membership vectors, through `valleys.compat.hdbscan`")
    cases = {f"blobs, {rows:,} x 5": shapes.blobs(rows, 5) for rows in (2000, 100_000)}
    for case, points in cases.items():
        peers = {"hdbscan": partial(fit, package, points)}
        bench.compare(
            case,
            partial(fit, hdbscan, points),
            peers,
            lambda *both: adjusted_rand_score(*both) > 0.95,
        )


def validity(bench: Bench, package: ModuleType) -> None:
    bench.table("DBCV")
    [(name, table)] = bench.real("table")
    cases = {f"blobs, {rows:,} x 2": shapes.blobs(rows) for rows in (2000, 20_000)}
    cases[f"the first 10,000 of {name}"] = table[:10_000].astype(float)
    for case, points in cases.items():
        if bench.wants(case):
            labels = valleys.HDBSCAN(len(points) // 100).fit(points).labels_
            bench.compare(
                case,
                lambda: valleys.validity(points, labels).score,
                {"hdbscan": partial(package.validity_index, points, labels)},
                lambda ours, theirs: abs(ours - theirs) < 0.01,
            )
