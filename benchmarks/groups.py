"""What ``by`` costs, and what ``known`` gains.

    python benchmarks/groups.py by [--groups 10000] [--threads 1]
    python benchmarks/groups.py known SET.npz...

A set has ``X`` and ``y``, in which -1 is noise and -2 is a row that is not scored.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import valleys

ROWS, KNOWN_ROWS, DRAWS = 100, 3, 3  # In a group; of a class; for a set.


def seconds(data: dict[str, Any], threads: int, **settings: Any) -> float:
    """On one thread this is processor time, which other programs hardly sway."""
    clock = time.process_time if threads == 1 else time.perf_counter
    valleys.cluster({name: data[name][: 50 * ROWS] for name in data}, n_jobs=threads, **settings)
    start = clock()
    valleys.cluster(data, n_jobs=threads, **settings)
    return clock() - start


def time_groups(count: int, threads: int) -> None:
    """Each group has three Gaussians in one square, and the rows are shuffled."""
    rng = np.random.default_rng(0)
    group = rng.permutation(np.arange(count).repeat(ROWS))
    part = rng.integers(3, size=len(group))
    x, y = rng.normal(rng.uniform(0, 30, (count, 3, 2))[group, part]).T
    plane, places = {"x": x, "y": y}, {"lat": 50 + x / 1000, "lon": y / 1000}
    timed = places | {"t": rng.normal(3600 * part, 300)}
    print("| Case | Ungrouped | Grouped | Ratio |\n| --- | --- | --- | --- |")
    for case, data, settings in (
        ("A cut", plane, {"eps": 0.5}),
        ("A cut of places", places, {"eps": "50m"}),
        ("A cut of places and times", timed, {"eps": "50m", "time": "t", "within": 600}),
        ("The default", plane, {}),
    ):
        whole = seconds(data, threads, **settings)
        grouped = seconds(data | {"group": group}, threads, by="group", **settings)
        print(f"| {case} | {whole:.2f} s | {grouped:.2f} s | {grouped / whole:.1f} |", flush=True)


def scores(X: Any, y: Any, plain: Any, share: float, seed: int) -> list[float]:
    """The ARI of the other rows without and with three known rows of this share of the classes."""
    rng, classes, known = np.random.default_rng(seed), np.unique(y[y >= 0]), np.full(len(y), -1)
    for each in rng.permutation(classes)[: int(np.ceil(share * len(classes)))]:
        known[rng.permutation(np.flatnonzero(y == each))[:KNOWN_ROWS]] = each
    is_scored, helped = (known < 0) & (y > -2), valleys.cluster(X, known=known).labels
    return [adjusted_rand_score(y[is_scored], labels[is_scored]) for labels in (plain, helped)]


def score_known(paths: list[Path]) -> None:
    print("| Set | Default | All classes known | Half of them |\n| --- | --- | --- | --- |")
    table = []
    for path in paths:
        with np.load(path) as held:
            X, y = held["X"].astype(np.float32), held["y"]
        plain = valleys.cluster(X).labels
        every, half = (
            np.mean([scores(X, y, plain, share, seed) for seed in range(DRAWS)], axis=0)
            for share in (1, 0.5)
        )
        table.append([every[0], every[1] - every[0], half[1] - half[0]])
        print("| {} | {:.3f} | {:+.3f} | {:+.3f} |".format(path.stem, *table[-1]), flush=True)
    print("| Mean | {:.3f} | {:+.3f} | {:+.3f} |".format(*np.mean(table, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["by", "known"])
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--groups", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if options.what == "by":
        time_groups(options.groups, options.threads)
    else:
        score_known(options.sets)
