"""Remake the pictures of real data: ``python docs/images/jobs.py FOLDER``.

The folder is that of the benchmarks, with ``banking.npz``, ``cloud*.npz`` and ``penguins_raw.csv``.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from make import save
from scipy import ndimage
from sklearn.preprocessing import normalize

import valleys
from valleys import plot


def questions(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Banking77's unit vectors, texts and classes."""
    data = np.load(next(folder.rglob("banking.npz")))
    return normalize(data["X"].astype(np.float32)), data["text"], data["y"]


def topics(folder: Path) -> None:
    vectors, texts, _ = questions(folder)
    clusters = valleys.cluster(vectors)
    _, ax = plt.subplots(figsize=(9, 5), layout="constrained")
    plot.points(clusters, ax=ax)
    for number in ax.texts[:]:
        number.remove()
    positions, found = clusters.ordering.layout.map(), clusters.describe(list(texts))
    room, taken = np.ptp(positions, axis=0) * [0.2, 0.06], []
    for topic in sorted(found, key=lambda topic: -topic.size):
        centre = np.median(positions[clusters.labels == topic.label], axis=0)
        if all((abs(centre - other) > room).any() for other in taken):
            taken.append(centre)
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            ax.text(*centre, topic.name, fontsize=7, ha="center", va="bottom", bbox=box)
    ax.set_aspect("auto")
    ax.set_axis_off()
    save("topics")


def changes(folder: Path) -> None:
    """Alternate questions make two months, and the first lacks four of the topics."""
    vectors, texts, classes = questions(folder)
    held_out = np.random.default_rng(0).choice(np.unique(classes), 4, replace=False)
    is_later = np.arange(len(classes)) % 2 == 1
    first, second = (
        {"text": texts[rows], "vector": list(vectors[rows])}
        for rows in (~is_later & ~np.isin(classes, held_out), is_later)
    )
    earlier = valleys.cluster(first)
    earlier = earlier.named({topic.label: topic.name for topic in earlier.describe(first)})
    plot.changes(valleys.cluster(second, previous=earlier))
    save("changes")


def table(folder: Path) -> None:
    penguins = valleys.read(next(folder.rglob("penguins_raw.csv")))
    plot.overview(clusters := valleys.cluster(penguins))
    save("table")
    plot.profiles(clusters, penguins)
    save("profiles")


def scan(folder: Path) -> None:
    """What stands over 6 ft above the lowest point nearby."""
    feet = np.load(next(folder.rglob("cloud*.npz")))["X"] / 100
    feet -= feet.min(axis=0)
    cells = tuple((feet[:, :2] // 10).astype(int).T)
    ground = np.full([cell.max() + 1 for cell in cells], np.inf)
    np.minimum.at(ground, cells, feet[:, 2])
    above = feet[feet[:, 2] > ndimage.minimum_filter(ground, 3)[cells] + 6]
    _, ax = plt.subplots(figsize=(9, 4), layout="constrained")
    plot.points(valleys.cluster(dict(zip("xyz", above.T, strict=True))), ax=ax)
    save("scan")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for make in table, scan, topics, changes:
        make(Path(sys.argv[1]))
