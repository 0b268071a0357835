"""Score the default clustering beside its peers, and print the tables that docs/auto.md shows."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

import labelled
import valleys
from harness import Bench, installed

Method = Callable[[np.ndarray, int], np.ndarray]  # Takes the points and the true count.
SETS_PER_FAMILY = 10


def extraction(name: str) -> Method:
    """Another method with its defaults, on the ordering that the default chose."""
    return lambda X, _: valleys.extract.METHODS[name](valleys.cluster(X).ordering).labels


def methods(peers: bool, others: bool) -> dict[str, Method]:
    chosen: dict[str, Method] = {
        "valleys": lambda X, _: valleys.cluster(X).labels,
        "told the count": lambda X, count: valleys.cluster(X, n_clusters=count).labels,
    }
    if others:
        chosen |= {name: extraction(name) for name in ("stable", "maxima", "gradient", "xi")}
    if peers:
        hdbscan = sklearn.cluster.HDBSCAN(copy=True)
        chosen["scikit-learn HDBSCAN"] = lambda X, _: hdbscan.fit_predict(X)
    if peers and installed("fast_hdbscan"):
        import fast_hdbscan

        chosen["PLSCAN"] = lambda X, _: fast_hdbscan.PLSCAN().fit(X).labels_
    return chosen


def groups(folder: Path | None) -> Iterator[tuple[str, list[labelled.Labelled]]]:
    """Yield each file's set, or else the sets of each generated family."""
    if folder is None:
        for name, family in labelled.FAMILIES.items():
            yield name, [family(np.random.default_rng(seed)) for seed in range(SETS_PER_FAMILY)]
        return
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as data:
            yield path.stem, [(data["X"], data["y"])]


def count_obvious(cases: int) -> None:
    """Print how many of the tests' obvious cases are right, on seeds that nothing else uses."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import obvious

    for make in obvious.groups, obvious.single:
        right = 0
        for case in map(make, range(50_000, 50_000 + cases)):
            labels = valleys.cluster(case.points, sample_weight=case.weights).labels
            right += obvious.is_right(case, labels)
        print(f"{make.__name__}: {right} of {cases} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help=".npz files with points X and labels y, -1 for noise; by default, generated sets",
    )
    parser.add_argument("--no-peers", action="store_true", help="leave out the other libraries")
    parser.add_argument("--methods", action="store_true", help="add the other extraction methods")
    parser.add_argument("--obvious", type=int, metavar="N", help="count obvious cases instead")
    arguments = parser.parse_args()
    if arguments.obvious:
        count_obvious(arguments.obvious)
        return
    if arguments.folder and not any(arguments.folder.glob("*.npz")):
        parser.error(f"there is no .npz file in {arguments.folder}")

    bench, chosen = Bench(None, ""), methods(not arguments.no_peers, arguments.methods)
    bench.table("Adjusted Rand index, with noise as one label")

    def show(name: str, scores: np.ndarray) -> None:
        cells = zip(chosen, scores, strict=True)
        bench.row({"Data": name} | {method: f"{score:z.2f}" for method, score in cells})

    means = []
    for name, sets in groups(arguments.folder):
        fits = chosen.values()
        scores = [[adjusted_rand_score(y, fit(X, y.max() + 1)) for fit in fits] for X, y in sets]
        means.append(np.mean(scores, axis=0))
        show(name, means[-1])
    show("**Mean**", np.mean(means, axis=0))


if __name__ == "__main__":
    main()
