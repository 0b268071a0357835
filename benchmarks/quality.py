"""Score the default clustering beside its peers, and print the tables that docs/auto.md shows."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

import labelled
import valleys
from harness import Bench, installed

Method = Callable[[np.ndarray], np.ndarray]
SETS_PER_FAMILY = 10


def extraction(name: str) -> Method:
    """Another method with its defaults, on the ordering that the default chose."""
    return lambda X: valleys.extract.METHODS[name](valleys.cluster(X).ordering).labels


def methods(peers: bool, others: bool) -> dict[str, Method]:
    chosen: dict[str, Method] = {"valleys": lambda X: valleys.cluster(X).labels}
    if others:
        chosen |= {name: extraction(name) for name in ("stable", "maxima", "gradient", "xi")}
    if peers:
        chosen["scikit-learn OPTICS"] = sklearn.cluster.OPTICS().fit_predict
        chosen["scikit-learn HDBSCAN"] = sklearn.cluster.HDBSCAN(copy=True).fit_predict
    if peers and installed("fast_hdbscan"):
        import fast_hdbscan

        chosen["fast_hdbscan"] = lambda X: fast_hdbscan.HDBSCAN().fit(X).labels_
        chosen["PLSCAN"] = lambda X: fast_hdbscan.PLSCAN().fit(X).labels_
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
    arguments = parser.parse_args()
    if arguments.folder and not any(arguments.folder.glob("*.npz")):
        parser.error(f"there is no .npz file in {arguments.folder}")

    bench, chosen = Bench(None, ""), methods(not arguments.no_peers, arguments.methods)
    bench.table("Adjusted Rand index, with noise as one label")

    def show(name: str, scores: np.ndarray) -> None:
        cells = zip(chosen, scores, strict=True)
        bench.row({"Data": name} | {method: f"{score:z.2f}" for method, score in cells})

    means = []
    for name, sets in groups(arguments.folder):
        scores = [[adjusted_rand_score(y, fit(X)) for fit in chosen.values()] for X, y in sets]
        means.append(np.mean(scores, axis=0))
        show(name, means[-1])
    show("**Mean**", np.mean(means, axis=0))


if __name__ == "__main__":
    main()
