"""Score the default clustering beside its peers, and print the tables of docs/inside/density.md."""

import argparse
import csv
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

import fields
import labelled
import valleys
from harness import Bench, installed

Method = Callable[[np.ndarray, int], np.ndarray]  # Takes the points and the true count.
SETS_PER_FAMILY = 10
RECORDED = {
    "Leiden": "leiden_ari",
    "Mixture by BIC": "gmm_bic_ari",
    "k-means, told": "kmeans_told_ari",
}


def default(points: np.ndarray, _: int) -> np.ndarray:
    return valleys.cluster(points).labels


def extraction(name: str) -> Method:
    """Another method with its defaults, on the ordering that the default chose."""
    return lambda X, _: valleys.extract.METHODS[name](valleys.cluster(X).ordering).labels


def methods(peers: bool, others: bool) -> dict[str, Method]:
    chosen: dict[str, Method] = {
        "valleys": default,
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
        for name, family in (labelled.FAMILIES | fields.FAMILIES).items():
            yield name, [family(np.random.default_rng(seed)) for seed in range(SETS_PER_FAMILY)]
        return
    for path in sorted(folder.glob("*.npz")):
        yield path.stem, [load(path)]


def load(path: Path) -> labelled.Labelled:
    with np.load(path) as data:
        points = data["X"]
        return points.astype(np.promote_types(points.dtype, "f4")), data["y"]


def score(fit: Method, points: np.ndarray, truth: np.ndarray) -> float:
    """Rows whose label is -2 are clustered, but not scored."""
    labels, is_scored = fit(points, len(np.unique(truth[truth >= 0]))), truth > -2
    return adjusted_rand_score(truth[is_scored], labels[is_scored])


def agreement(points: np.ndarray) -> float:
    """The mean index between the result and those for three samples of 99% of the rows."""
    labels, kept = valleys.cluster(points).labels, np.random.default_rng(0).random((3, len(points)))
    pairs = ((labels[rows], valleys.cluster(points[rows]).labels) for rows in kept > 0.01)
    return np.mean([adjusted_rand_score(*pair) for pair in pairs])


def recorded_peers(folder: Path | None) -> dict[str, dict[str, float]]:
    """The scores that the folder's scores.csv has for the peers that were not run here."""
    if folder is None or not (path := folder / "scores.csv").exists():
        return {}
    with path.open() as file:
        return {
            row["name"]: {peer: float(row[key]) for peer, key in RECORDED.items() if key in row}
            for row in csv.DictReader(file)
        }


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
        help=".npz files with points X and labels y (-1: noise, -2: none); by default, generated",
    )
    parser.add_argument("--no-peers", action="store_true", help="leave out the other libraries")
    parser.add_argument("--methods", action="store_true", help="add the other extraction methods")
    parser.add_argument("--drop", action="store_true", help="compare with 99%% of the rows too")
    parser.add_argument("--obvious", type=int, metavar="N", help="count obvious cases instead")
    arguments = parser.parse_args()
    if arguments.obvious:
        count_obvious(arguments.obvious)
        return
    if arguments.folder and not any(arguments.folder.glob("*.npz")):
        parser.error(f"there is no .npz file in {arguments.folder}")

    bench, chosen = Bench(None, ""), methods(not arguments.no_peers, arguments.methods)
    bench.table("Adjusted Rand index, with noise as one label")

    def show(name: str, scores: dict[str, float]) -> None:
        bench.row({"Data": name} | {method: f"{value:z.2f}" for method, value in scores.items()})

    rows, recorded = [], {} if arguments.no_peers else recorded_peers(arguments.folder)
    for name, sets in groups(arguments.folder):
        row = {key: np.mean([score(fit, *each) for each in sets]) for key, fit in chosen.items()}
        if arguments.drop:
            row["against 99% of the rows"] = np.mean([agreement(X) for X, _ in sets])
        rows.append(row | recorded.get(name, {}))
        show(name, rows[-1])
    show("**Mean**", {key: np.mean([row[key] for row in rows]) for key in rows[0]})


if __name__ == "__main__":
    main()
