"""From embeddings to clusters, beside EVoC: time, memory, the first call, and quality.

VALLEYS_BENCH_ROWS lists the sizes, as in 20000,200000,1000000. EVoC takes minutes on the last.
"""

import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from suites.scale import on_disk, once

import shapes
import valleys
from harness import Bench, in_process, installed, show_seconds

ROWS = [int(rows) for rows in os.environ.get("VALLEYS_BENCH_ROWS", "20000").split(",")]
EXACT_UP_TO = 200_000
GIGABYTE = 10**9


def run(bench: Bench) -> None:
    for rows in ROWS:
        compare(bench, rows)
    bench.table("Embeddings: the first call after installing")
    bench.report("cluster, 6,000 x 384", lambda: first_call(vectors(bench.folder, 6000)))
    for title, sets in ("tuned on", tuning_sets), ("not tuned on", unseen_sets):
        bench.table(f"Embeddings: ARI on the sets that the layout was {title}")
        if bench.folder and bench.wants(""):
            score(bench, sets(bench.folder))


@cache
def real_vectors(folder: Path | None) -> np.ndarray | None:
    paths = [*sorted(folder.glob("embeddings/*.npz")), *folder.rglob("text*.npz")] if folder else []
    if not paths:
        return None
    points = normalize(np.vstack([np.load(path)["X"].astype(np.float32) for path in paths]))
    return np.random.default_rng(0).permutation(points)


def vectors(folder: Path | None, rows: int) -> np.ndarray:
    """Real vectors; or if those are too few, noisy mixtures of one with two of its neighbours."""
    real, random = real_vectors(folder), np.random.default_rng(0)
    if real is None:
        return shapes.embeddings(rows)
    if rows <= len(real):
        return real[:rows]
    neighbours = NearestNeighbors(n_neighbors=10).fit(real).kneighbors(return_distance=False)
    points = np.empty((rows, real.shape[1]), np.float32)
    for block in np.array_split(points, rows // 10_000):
        own = random.integers(len(real), size=(len(block), 1))
        parts = np.c_[own, neighbours[own, random.integers(10, size=(len(block), 2))]]
        mixed = np.einsum("rp,rpc->rc", random.dirichlet([1, 1, 1], len(block)), real[parts])
        block[:] = normalize(mixed + random.normal(0, 0.02, mixed.shape))
    return points


def compare(bench: Bench, rows: int) -> None:
    made = cache(lambda: vectors(bench.folder, rows))
    kind = "generated vectors" if real_vectors(bench.folder) is None else "text vectors"
    case = f"{kind}, {rows:,} x 384"
    bench.table("Embeddings: cluster beside EVoC")
    if bench.wants(case):
        peers = {"EVoC": lambda: by_evoc(made())} if installed("evoc") else {}
        for warm_up in valleys.cluster, *[by_evoc] * len(peers):
            warm_up(made()[:6000])
        bench.compare(case, lambda: valleys.cluster(made()), peers)
    bench.table("Embeddings: the peak of memory")
    bench.report(case, lambda: memory(made()))
    bench.table("Embeddings: the approximate search beside the exact one")
    if rows <= EXACT_UP_TO:
        bench.report(case, lambda: approximate(made()))


def by_evoc(points: np.ndarray) -> np.ndarray:
    from evoc import EVoC

    return EVoC().fit_predict(points)


def memory(points: np.ndarray) -> str:
    with on_disk(points) as path:
        usage = in_process(
            "-c", f"import numpy, valleys; valleys.cluster(numpy.load({str(path)!r}))"
        )
    return f"the data and {(usage.peak_bytes - points.nbytes) / GIGABYTE:.2f} GB"


def approximate(points: np.ndarray) -> str:
    runs = []
    for is_approximate in False, True:
        valleys.optics(points[:6000], 10, approximate=is_approximate)
        runs.append(once(lambda: valleys.optics(points, 10, approximate=is_approximate)))
    exact, rough = runs
    return (
        f"{show_seconds(rough.seconds)} against {show_seconds(exact.seconds)}, "
        f"{exact.seconds / rough.seconds:.1f} times as fast, recall {rough.result.recall:.3f}"
    )


def first_call(points: np.ndarray) -> str:
    with on_disk(points) as path, tempfile.TemporaryDirectory() as empty:
        call = f"import numpy, valleys; valleys.cluster(numpy.load({str(path)!r}))"
        return show_seconds(in_process("-c", call, environment={"NUMBA_CACHE_DIR": empty}).seconds)


def tuning_sets(folder: Path) -> Iterator[tuple[str, Any, np.ndarray]]:
    for path in sorted(folder.glob("embeddings/*.npz")):
        data = np.load(path)
        yield path.stem, normalize(data["X"].astype(np.float32)), data["y"]
    for path in [*folder.rglob("images*.npz"), *folder.rglob("digits.npz")]:
        data = np.load(path)
        yield path.stem, data["X"].astype(np.float32), data["y"]


def unseen_sets(folder: Path) -> Iterator[tuple[str, Any, np.ndarray]]:
    for path in sorted(folder.glob("embeddings/*.npz")):
        data, weigh = np.load(path), TfidfVectorizer(stop_words="english", min_df=2).fit_transform
        yield f"{path.stem}, TF-IDF", weigh(data["text"]), data["y"]
    for path in [*folder.rglob("text*.npz"), *sorted(folder.glob("unseen/*.npz"))]:
        data = np.load(path)
        yield path.stem, data["X"].astype(np.float32), data["y"]


def score(bench: Bench, sets: Iterator[tuple[str, Any, np.ndarray]]) -> None:
    table = []
    for name, points, classes in sets:
        count, default = len(np.unique(classes)), valleys.cluster(points)
        labels = {
            "No parameter": default.labels,
            "Without a layout": valleys.cluster(points, layout=False).labels,
            "Told the count": valleys.extract.auto(default.ordering, count).labels,
            "k-means, told the count": KMeans(count, n_init=3, random_state=0).fit_predict(points),
        }
        table.append([adjusted_rand_score(classes, found) for found in labels.values()])
        bench.row(
            {"Set": name} | {key: f"{ari:.2f}" for key, ari in zip(labels, table[-1], strict=True)}
        )
    if table:
        means = zip(labels, np.mean(table, axis=0), strict=True)
        bench.row({"Set": "Mean"} | {key: f"{ari:.3f}" for key, ari in means})
