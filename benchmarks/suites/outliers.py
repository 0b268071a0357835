"""The default outlier score beside IsolationForest: its time, and its ranking of known outliers."""

from functools import partial

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

import valleys
from harness import Bench


def run(bench: Bench) -> None:
    speed(bench)
    ranking(bench)


def by_default(points: np.ndarray) -> np.ndarray:
    return valleys.outliers.find(points).scores


def by_forest(points: np.ndarray) -> np.ndarray:
    return -IsolationForest(n_jobs=-1, random_state=0).fit(points).score_samples(points)


def by_lof(points: np.ndarray) -> np.ndarray:
    return valleys.outliers.lof(scale(points.astype(float)))


def speed(bench: Bench) -> None:
    bench.table("Outlier scores beside IsolationForest")
    rows = bench.rows(1_000_000)
    for columns in 2, 5, 10:
        points = np.random.default_rng(0).normal(size=(rows, columns))
        peers = {"IsolationForest": partial(by_forest, points)}
        bench.compare(f"{rows:,} x {columns}", partial(by_default, points), peers)


def ranking(bench: Bench) -> None:
    """It needs the folder ``outliers``, whose files have the rows ``X`` and 1 in ``y`` for each."""
    paths = sorted(bench.folder.glob("outliers/*.npz")) if bench.folder else []
    bench.table("Known outliers, as the mean area under the ROC curve")
    for name, score in ("valleys", by_default), ("IsolationForest", by_forest), ("LOF", by_lof):
        if paths and bench.wants(name):
            areas = [roc_auc_score(each["y"], score(each["X"])) for each in map(np.load, paths)]
            bench.row({"Score": name, "Sets": len(areas), "AUC": f"{np.mean(areas):.3f}"})
