"""OPTICS in many columns and on sparse rows, and how well the search is chosen."""

import numpy as np
import sklearn.cluster
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import shapes
import texts
import valleys
from harness import Bench, in_process, show_seconds
from valleys.ordering.optics import order_sites
from valleys.runtime.job import Job
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


def run(bench: Bench) -> None:
    against_the_product(bench)
    other_metrics(bench)
    against_scikit_learn(bench)
    memory(bench)
    choice(bench)


def triangle(points: np.ndarray) -> None:
    """The float32 dot products of each 1,024 rows with themselves and all later rows."""
    for start in range(0, len(points), 1024):
        points[start : start + 1024] @ points[start:].T


def beside_the_product(bench: Bench, case: str, points: np.ndarray, metric: str) -> None:
    points = points.astype(np.float32)
    bench.compare(
        case,
        lambda: valleys.optics(points, 10, metric=metric),
        {"NumPy": lambda: triangle(points)},
    )


def against_the_product(bench: Bench) -> None:
    bench.table("OPTICS against one triangle of the product")
    rows = bench.rows(19_000)
    vectors = texts.vectors(bench.folder, rows)
    beside_the_product(bench, texts.name(bench.folder, rows), vectors, "euclidean")
    for case, points in bench.real("text", "images"):
        beside_the_product(bench, case, points, "euclidean")


def other_metrics(bench: Bench) -> None:
    bench.table("Other metrics against one triangle of the product")
    for case, points in bench.real("text", "images"):
        for metric in "cosine", "manhattan", "chebyshev":
            beside_the_product(bench, f"{case}, {metric}", points, metric)


def documents(rows: int, words: int) -> sparse.csr_matrix:
    """TF-IDF of texts on twenty topics, whose words follow Zipf's law."""
    rng, vocabulary = np.random.default_rng(0), 30_000
    owners = np.arange(rows).repeat(1 + rng.poisson(words, rows))
    shares = 1 / np.arange(1, vocabulary + 1)
    terms = rng.choice(vocabulary, len(owners), p=shares / shares.sum())
    terms = (terms + (rng.random(len(owners)) < 0.4) * (owners % 20) * 1000) % vocabulary
    return TfidfTransformer().fit_transform(
        sparse.csr_matrix((np.ones(len(owners)), (owners, terms)))
    )


def against_scikit_learn(bench: Bench) -> None:
    bench.table("Sparse rows against scikit-learn")
    matrix, peer = documents(10_000, 30), sklearn.cluster.OPTICS(min_samples=10, metric="cosine")
    bench.compare(
        "TF-IDF, 10,000 texts of 30 words, cosine",
        lambda: valleys.optics(matrix, 10, metric="cosine"),
        {"scikit-learn": lambda: peer.fit(matrix)},
        lambda ours, theirs: np.allclose(ours.core_distances, theirs.core_distances_),
    )


def in_own_process(points: str) -> str:
    """The time, and the peak of the whole process, which also made the data."""
    usage = in_process(
        "-c",
        "import numpy as np, scipy.sparse, shapes, time, valleys\n"
        f"points = {points}\n"
        "start = time.perf_counter()\n"
        "valleys.optics(points, 10)\n"
        "print(time.perf_counter() - start, points.data.nbytes)",
    )
    seconds, size = map(float, usage.output.split())
    peak = usage.peak_bytes
    return f"{show_seconds(seconds)}; {peak / 1e6:,.0f} MB for {size / 1e6:,.1f} MB of data"


def memory(bench: Bench) -> None:
    bench.table("Peak memory")
    for case, points in {
        "Generated vectors, 50,000 x 384": "shapes.embeddings(50_000)",
        "20,000 one-hot rows, sparse": "scipy.sparse.eye_array(20_000, format='csr')",
        "20,000 one-hot rows, dense": "np.eye(20_000, dtype=np.float32)",
    }.items():
        bench.report(case, lambda: in_own_process(points))


def by_search(kind: type, points: np.ndarray) -> valleys.Ordering:
    space = check_space(points)
    with Job() as job:
        return order_sites(kind(space, job), 10, np.inf)


def choice(bench: Bench) -> None:
    bench.table("The automatic choice against the better of our searches")
    cases = dict(bench.real("table"))
    for shape, widths in ("uniform", (4, 8, 16)), ("blobs", (8, 32, 128)), ("curve", (50, 784)):
        for columns in widths:
            cases[f"{shape}, 20,000 x {columns}"] = getattr(shapes, shape)(20_000, columns)
    for case, points in cases.items():
        bench.compare(
            case,
            lambda: valleys.optics(points, 10),
            {
                "tree": lambda: by_search(TreeSearch, points),
                "tiles": lambda: by_search(TileSearch, points),
            },
            lambda ours, theirs: np.array_equal(ours.order, theirs.order),
        )
