"""How well ``cluster(rows, previous=earlier)`` carries clusters over.

    python benchmarks/lasting.py SET.npz... [--chain]

Each file has the points X and their classes y. Half of the rows, less a tenth of the classes, are
the earlier data, and the other half is the later. With --chain, twelve samples of all classes
follow each other, and nothing should change.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import valleys

SEEDS, MOST_ROWS, MONTHS = 3, 10_000, 12


def timed(*arguments, **options):
    start = time.process_time()
    return valleys.cluster(*arguments, **options), time.process_time() - start


def with_new_classes(X, y, rng):
    classes = rng.permutation(np.unique(y[y >= 0]))
    is_new = np.isin(y, classes[: max(1, len(classes) // 10)])
    is_later = rng.random(len(y)) >= 0.5
    earlier = valleys.cluster(X[~is_later & ~is_new])
    X, y, is_new = X[is_later], y[is_later], is_new[is_later]
    (fresh, fresh_time), (later, later_time) = timed(X), timed(X, previous=earlier)
    predicted, in_new = earlier.predict(X), later.labels > earlier.labels.max()
    scored = y >= -1
    fresh_score, later_score = (
        adjusted_rand_score(y[scored], each.labels[scored]) for each in (fresh, later)
    )
    doubt = -csr_array(earlier.membership(X)).max(axis=1).toarray()
    return {
        "kept": np.mean((later.labels == predicted)[~is_new & (predicted >= 0)]),
        "found": in_new[is_new].mean(),
        "false": in_new[~is_new].mean(),
        "behind": fresh_score - later_score,
        "time": later_time / fresh_time,
        "doubted": np.mean(predicted[is_new] < 0),
        "others": np.mean(predicted[~is_new] < 0),
        "AUC": roc_auc_score(is_new, doubt),
    }


def along_a_chain(X, _, rng):
    """The first run has a third of the rows, and each later one a third of the others."""
    first, others = np.split(rng.permutation(len(X)), [len(X) // 3])
    start = latest = valleys.cluster(X[first])
    events = 0
    for _ in range(MONTHS):
        rows = X[rng.choice(others, len(others) // 3, replace=False)]
        latest = valleys.cluster(rows, previous=latest)
        events += np.count_nonzero(latest.changes["change"] != "kept")
    predicted = start.predict(rows)
    return {"events": events, "kept": np.mean((latest.labels == predicted)[predicted >= 0])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--chain", action="store_true")
    arguments, means = parser.parse_args(), []
    trial, seeds = (along_a_chain, 1) if arguments.chain else (with_new_classes, SEEDS)
    for path in arguments.sets:
        with np.load(path) as file:
            X, y = file["X"][:MOST_ROWS].astype(np.float32), file["y"][:MOST_ROWS]
            X = X / np.linalg.norm(X, axis=1, keepdims=True) if "text" in file else X
        valleys.cluster(X[::2], previous=valleys.cluster(X[1::2]))  # Loads the kernels.
        trials = [trial(X, y, np.random.default_rng(seed)) for seed in range(seeds)]
        if not means:
            print(" " * 20, *(f"{name:>8}" for name in trials[0]))
        means.append(np.mean([[*each.values()] for each in trials], axis=0))
        print(f"{path.stem:20}", *(f"{figure:8.3f}" for figure in means[-1]))
    print(f"{'Mean':20}", *(f"{figure:8.3f}" for figure in np.mean(means, axis=0)))


if __name__ == "__main__":
    main()
