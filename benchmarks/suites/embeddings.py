"""From embeddings to clusters, beside EVoC: time, memory, the first call, and quality.

VALLEYS_BENCH_ROWS lists the sizes, as in 20000,200000,1000000. EVoC takes minutes on the last.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from suites.scale import on_disk

import texts
import valleys
from harness import Bench, in_process, installed, once, peer, show_seconds

ROWS = [int(rows) for rows in os.environ.get("VALLEYS_BENCH_ROWS", "20000").split(",")]
EXACT_UP_TO = 200_000
GIGABYTE = 10**9


def run(bench: Bench) -> None:
    for rows in ROWS:
        compare(bench, rows)
    bench.table("Embeddings: the first call after installing")
    bench.report("cluster, 6,000 x 384", lambda: first_call(texts.vectors(bench.folder, 6000)))
    kinds = {"tuning sets": tuning_sets, "their TF-IDF": tfidf_sets}
    kinds |= {"wide fields": field_sets, "unseen sets": unseen_sets}
    for title, sets in kinds.items():
        bench.table(f"Embeddings: ARI on {title}")
        if bench.folder and bench.wants(""):
            score(bench, sets(bench.folder))
    shapes_in_noise(bench)


def beside_evoc(bench: Bench, rows: int = 20_000) -> None:
    bench.table("Topics against EVoC")
    rows = bench.rows(rows)
    if bench.wants(case := texts.name(bench.folder, rows)):
        points = texts.vectors(bench.folder, rows)
        programs = {"valleys": valleys.cluster, "EVoC": by_evoc}
        for program in programs.values() if installed("evoc") else ():
            program(points[:6000])  # Loading kernels would otherwise spoil a long run.
        calls = {name: partial(program, points) for name, program in programs.items()}
        bench.compare(case, calls.pop("valleys"), calls)


def by_evoc(points: np.ndarray) -> np.ndarray:
    return peer("evoc").EVoC().fit_predict(points)


def many_beside_evoc(bench: Bench) -> None:
    beside_evoc(bench, 200_000)


def compare(bench: Bench, rows: int) -> None:
    beside_evoc(bench, rows)
    made = cache(lambda: texts.vectors(bench.folder, rows))
    case = texts.name(bench.folder, rows)
    bench.table("Embeddings: the peak of memory")
    bench.report(case, lambda: memory(made()))
    bench.table("Embeddings: the approximate search beside the exact one")
    if rows <= EXACT_UP_TO:
        bench.report(case, lambda: approximate(made()))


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
    for path in [*folder.glob("real/images*.npz"), *folder.rglob("digits.npz")]:
        data = np.load(path)
        yield path.stem, data["X"].astype(np.float32), data["y"]


def tfidf_sets(folder: Path) -> Iterator[tuple[str, Any, np.ndarray]]:
    for path in sorted(folder.glob("embeddings/*.npz")):
        data, weigh = np.load(path), TfidfVectorizer(stop_words="english", min_df=2).fit_transform
        yield f"{path.stem}, TF-IDF", weigh(data["text"]), data["y"]


def field_sets(folder: Path) -> Iterator[tuple[str, Any, np.ndarray]]:
    for path in sorted(folder.glob("fields/*.npz")):
        if (data := np.load(path))["X"].shape[1] >= 20:
            yield path.stem, data["X"].astype(np.float32), data["y"]


def unseen_sets(folder: Path) -> Iterator[tuple[str, Any, np.ndarray]]:
    for path in [*folder.rglob("text*.npz"), *sorted(folder.glob("unseen/*.npz"))]:
        data = np.load(path)
        yield path.stem, data["X"].astype(np.float32), data["y"]


def score(bench: Bench, sets: Iterator[tuple[str, Any, np.ndarray]]) -> None:
    table = []
    for name, points, classes in sets:
        count, default = len(np.unique(classes)), valleys.cluster(points)
        labels = {
            "No parameter": default.labels,
            "Told the count": valleys.extract.auto(default.ordering, count).labels,
            "k-means, told the count": KMeans(count, n_init=3, random_state=0).fit_predict(points),
        }
        scores = {key: adjusted_rand_score(classes, found) for key, found in labels.items()}
        table.append(scores | {"Less 1% of the rows": agreement(points, default.labels)})
        bench.row({"Set": name} | {key: f"{ari:.2f}" for key, ari in table[-1].items()})
    if table:
        means = {key: f"{np.mean([row[key] for row in table]):.3f}" for key in table[0]}
        bench.row({"Set": "Mean"} | means)


def agreement(points: Any, labels: np.ndarray, draws: int = 5) -> float:
    """The mean index between some labels and those of the same data less 1% of its rows."""
    samples = np.random.default_rng(2027).random((draws, len(labels))) > 0.01
    found = (valleys.cluster(points[kept]).labels for kept in samples)
    return np.mean([*map(adjusted_rand_score, (labels[kept] for kept in samples), found)])


def generated(random: np.random.Generator) -> Iterator[tuple[str, Any, np.ndarray]]:
    """One sample of each kind that a layout alone gets wrong, with its classes."""
    rows, columns = (round(10 ** random.uniform(*ends)) for ends in [(2.4, 3.6), (2.15, 2.8)])
    noise, whole = random.normal(size=(rows, columns)), np.zeros(rows, int)
    angles, radius = random.uniform(0, 2 * np.pi, rows), random.uniform(6, 30)

    def in_noise(shape: np.ndarray) -> np.ndarray:
        return noise + np.pad(shape, ((0, 0), (0, columns - shape.shape[1])))

    ring, halves = radius * np.c_[np.cos(angles), np.sin(angles)], np.arange(rows) % 2
    yield "A ring", in_noise(ring), whole
    yield "A stripe", in_noise(radius * angles[:, None]), whole
    yield "Two rings", in_noise(np.c_[ring, 25 * halves]), halves
    stretch = np.arange(1, columns + 1) ** -random.uniform(0.2, 1.2)
    yield "A stretched Gaussian", noise * stretch, whole
    yield "A skewed cloud", in_noise(random.exponential(50, (rows, random.integers(5, 40)))), whole
    count = random.integers(2, 7)
    groups = np.arange(rows) % count
    yield "Groups in a row", in_noise(random.uniform(8, 12) * groups[:, None]), groups
    topics = np.where(random.random(rows) < random.uniform(0.1, 0.7), -1, groups)
    centres = np.r_[random.normal(size=(count, columns)), np.zeros((1, columns))]
    yield "Topics among unrelated rows", normalize(centres[topics] + 1.2 * noise), topics
    chances = 1 / (np.arange(2000) + random.integers(2, 100))
    counts = random.multinomial(random.integers(6, 40), chances / chances.sum(), rows)
    yield "Texts of random words", TfidfTransformer().fit_transform(counts), whole


def shapes_in_noise(bench: Bench, seeds: int = 20) -> None:
    """These samples were looked at while the rule was designed."""
    bench.table("Embeddings: generated shapes in many columns")
    right: Counter[str] = Counter()
    for seed in range(seeds * bench.wants("")):
        for name, points, classes in generated(np.random.default_rng(seed)):
            labels = valleys.cluster(points).labels
            is_right = labels.max() == classes.max() and np.mean(labels[classes >= 0] < 0) < 0.1
            if classes.any():
                is_right &= adjusted_rand_score(classes, labels) > 0.9
                is_right &= np.mean((labels < 0) == (classes < 0)) > 0.95
            right[name] += int(is_right)
    for name, count in right.items():
        bench.row({"Case": name, "Right": f"{count} of {seeds}"})
