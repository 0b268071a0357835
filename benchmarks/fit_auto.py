"""Fit the two MLPs of the default clustering, and write them into the package.

The sets are those of training.py. It takes about twelve minutes on two cores.
"""

import argparse
import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import quality
from numpy.random import Generator
from scipy.sparse import coo_array

import fit_mlp
import targets
import training
import valleys
from fit_mlp import Cases
from valleys.auto.density import mlp
from valleys.auto.density.basins import Basins, find_basins
from valleys.auto.density.evidence import SURE, Evidence, gather_evidence
from valleys.auto.density.graph import Graph, graph_of_ordering, graph_of_sample
from valleys.auto.density.sample import draw_sample, join_near_copies
from valleys.auto.density.significance import judge
from valleys.auto.density.slopes import Slopes
from valleys.auto.density.splits import sum_by_node
from valleys.auto.min_samples import default_min_samples
from valleys.runtime.job import Job

FOLDER = Path(mlp.__file__).parent / "fitted"
JOB = Job(1)
FOLDS = 3
# The families' shares of the loss, where those are not 1.
SHARES = {"scene": 5, "noisy scene": 3, "islands": 3, "published": 9, "one shape": 2}
SHARES |= {"crowd": 3, "crowns": 2, "sheet": 2, "faint spots": 2, "mosaic": 3, "road users": 2}
SPLIT_SHARES = SHARES | {"groups": 45, "single": 24, "large": 2, "few rows": 3, "measurements": 2}
SPLIT_SHARES |= {"small curves": 2, "markers": 0.5, "walks": 0.4, "lattice": 7, "published": 18}
SPLIT_SHARES |= {"real": 1.5}  # Each field.
# These only tell of noise.
SPLIT_SHARES |= dict.fromkeys(["clumpy", "settlements", "stays", "unequal groups"], 0)
NOISE_SHARES = SHARES | {"groups": 15, "single": 6, "star field": 2, "crowded tails": 3}
NOISE_SHARES |= {"haloes": 6, "localisations": 0.5, "clumpy": 4, "settlements": 4, "stays": 2}
NOISE_SHARES |= {"unequal groups": 6}


Drawn = tuple[dict[str, np.ndarray], ...]  # A set's statistics, and the rest of its ``Cases``.


class Measured(NamedTuple):
    graph: Graph
    basins: Basins
    evidence: Evidence
    truth: np.ndarray  # By point. Of a cell's scattered points only one has a class, and others -2.
    labelled: np.ndarray  # By basin: its rows with a label or that are noise, and all its rows.


def measure(cases: Iterable[training.obvious.Case]) -> Iterator[Measured]:
    """Some sets also come as an ordering without points, or as points without coordinates."""
    for number, case in enumerate(cases):
        count = default_min_samples(case.points, case.weights)
        ordering = valleys.optics(case.points, count, sample_weight=case.weights, n_jobs=1)
        sample = draw_sample(ordering.space("auto"), JOB)
        graphs = [graph_of_sample(join_near_copies(sample, JOB) or sample, ordering, JOB)]
        if case.weights is None and number % 7 == 0:
            graphs.append(graph_of_ordering(ordering))
        elif case.weights is None and number % 14 == 1:  # As if copies filled every core.
            graphs.append(graph_of_ordering(valleys.optics(case.points, 1, n_jobs=1)))
        for graph in graphs:
            basins, truth = find_basins(graph, JOB), np.full(len(graph.heights), -2)
            truth[graph.point_of_row] = case.truth
            of_row, count = basins.of_point[graph.point_of_row], len(basins.starts) - 1
            labelled = np.c_[*(np.bincount(of_row, case.truth > low, count) for low in (-2, -3))]
            evidence = gather_evidence(graph, basins, JOB, has_axes=number % 25 > 0)
            yield Measured(graph, basins, evidence, truth, labelled)


def gather_splits(family: str, cases: Iterable[training.obvious.Case]) -> list[Drawn]:
    rng, found = np.random.default_rng(0), []
    for graph, basins, evidence, truth, labelled in measure(cases):
        if len(evidence.splits.heights):
            is_real, costs = label_splits(family, truth, basins.of_point, evidence)
            # With only the ordering to go by, a false split is the worse error.
            costs[~is_real] *= 4 if graph.nearest is None else 1
            # Rows with no label may well be a class of their own.
            known, rows = sum_by_node(evidence.splits, labelled)[evidence.splits.nodes[:, 0]].T
            costs[~is_real] *= ((known + 1e-3) / (rows + 1e-3))[~is_real]
            found.append(draw_splits(rng, evidence, is_real, costs))
    return found


def gather_noise(family: str, cases: Iterable[training.obvious.Case]) -> list[Drawn]:
    """The clusters are those of the fitted splits, so that false ones can be found to be noise."""
    rng, found = np.random.default_rng(0), []
    for graph, basins, evidence, truth, _ in measure(cases):
        clusters = targets.clusters(evidence.splits.basins, judge(evidence, JOB).is_real)
        slopes = Slopes(graph, basins, evidence, clusters, JOB)
        if len(points := slopes.sparse[truth[slopes.sparse] > -2]):
            found.append(draw_points(rng, family, slopes, points, truth))
    return found


def gather(how: Callable, shares: dict[str, float], paths: list[Path]) -> dict[str, list[Drawn]]:
    """Measure the families side by side, in new processes that read the latest fit."""
    names = [name for name in training.families(paths) if shares.get(name, 1)]
    with get_context("spawn").Pool() as pool:
        return dict(zip(names, pool.map(partial(_gather, how, paths), names, 1), strict=True))


def _gather(how: Callable, paths: list[Path], family: str) -> list[Drawn]:
    return how(family, training.families(paths)[family])


def label_splits(
    family: str, truth: np.ndarray, basins: np.ndarray, evidence: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """Return the right verdicts and their costs: the loss of score, and a little for any error."""
    splits, is_member, count = evidence.splits, truth >= 0, max(truth.max(), 0) + 1
    cells = basins[is_member], truth[is_member]
    table = coo_array((np.ones(is_member.sum()), cells), shape=(len(splits.heights) + 1, count))
    is_real = targets.between_classes(splits, table.tocsr().tocoo())
    if family in training.OBVIOUS or len(set(cells[1])) < 2:
        return is_real, np.where(is_real, max(1, count / 10) ** -0.3, 1.0)
    is_real, worth = targets.improved(splits.basins, table.toarray(), is_real)
    return is_real, worth + np.where(is_real, 0.1, 0.06) / count


def draw_splits(rng: Generator, evidence: Evidence, is_real, costs) -> Drawn:
    """Nearly all splits are plainly false, and a few of those can stand for the rest."""
    statistics = evidence.statistics
    interest = np.exp(np.minimum(statistics["gap"] + statistics.get("dip", 0), 5))
    interest[is_real] = np.exp(5)
    chances = np.minimum(1, (interest + statistics["size, smaller side"]) / 30)
    chances = chances**2 * (evidence.beyond_chance <= SURE) * ~evidence.is_plain
    return drawn(rng, statistics, chances, is_real, costs, interest)


def draw_points(rng: Generator, family: str, slopes: Slopes, points, truth) -> Drawn:
    """Draw a few hundred points, most of them sparse ones."""
    statistics, is_stray = slopes.measure(points), truth[points] == -1
    interest = 1 + np.clip(statistics["height"], 0, 4) ** 2
    chances = np.minimum(1, interest / interest.sum() * (250 if -1 in truth else 70))
    # A lost member is the worse error where groups are obvious, or there is little to go by.
    lost = 7 if slopes.graph.nearest is None else 3 if family in training.OBVIOUS else 1
    if family in training.OBVIOUS:  # There, a small group counts as much as any.
        sizes = np.bincount(truth + 2)
        dearer = (sizes[2:].mean() / sizes[truth[points] + 2]).clip(min=1)
        lost, chances = lost * dearer, np.minimum(1, chances * np.where(is_stray, 1, dearer))
    costs = np.where(is_stray, 1, lost * slopes.graph.counts[points]) / len(truth)
    return drawn(rng, statistics, chances, is_stray, costs, interest)


def drawn(rng: Generator, statistics: mlp.Statistics, chances, is_true, costs, interest) -> Drawn:
    kept = np.flatnonzero(rng.random(len(chances)) < chances)
    values = {
        name: np.float32(each[kept] if np.ndim(each) else each) for name, each in statistics.items()
    }
    return values, is_true[kept], costs[kept] / chances[kept], interest[kept]


def pooled(families: dict[str, list[Drawn]], shares: dict[str, float]) -> tuple[list[str], Cases]:
    names, parts = [*max((each[0] for sets in families.values() for each in sets), key=len)], []
    for family, sets in families.items():
        share = shares.get("real" if family.startswith("real ") else family, 1)
        for statistics, is_true, costs, interest in sets:
            values = np.empty((len(costs), len(names)), np.float32)
            for column, name in enumerate(names):
                values[:, column] = statistics.get(name, 0)
            parts.append((values, is_true, costs * share / len(sets), interest))
    return names, Cases._make(map(np.concatenate, zip(*parts, strict=True)))


def fit_splits(families: dict[str, list[Drawn]]) -> mlp.MLP:
    """A first, rough fit finds the splits that are in doubt."""
    names, cases = pooled(families, SPLIT_SHARES)
    rough = fit_mlp.fit(names, cases, fits=1, units=32, steps=4000, ridge=5e-5)
    odds = rough.log_odds(dict(zip(names, cases.values.T, strict=True)), len(cases.values))
    doubt = np.exp(-np.logaddexp(0, np.where(cases.is_true, odds, -odds)) / 2)
    cases = cases._replace(interest=doubt + np.where(cases.is_true, 0.01, 0.002))
    return fit_mlp.fit(names, cases, fits=8, units=48, steps=30_000, ridge=6e-5)


def fit_noise(families: dict[str, list[Drawn]]) -> mlp.MLP:
    return fit_mlp.fit(*pooled(families, NOISE_SHARES), fits=4, units=16, steps=15_000, ridge=6e-4)


def install(name: str, fitted: mlp.MLP, paths: list[Path]) -> None:
    """Write the file that the package reads, with the checksums of the public sets."""
    checksums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    fit_mlp.save(fitted, FOLDER / f"{name}.json", checksums)
    mlp.fitted.cache_clear()


def without(families: dict[str, list[Drawn]], fields: list[str]) -> dict[str, list[Drawn]]:
    return {name: sets for name, sets in families.items() if name not in fields}


def judge_fields(paths: list[Path], splits: dict, noise: dict) -> None:
    """Print each real set's score under fits that have seen no set of its field."""
    fields, scores = sorted(name for name in splits if name.startswith("real ")), []
    for left_out in (fields[fold::FOLDS] for fold in range(FOLDS)):
        install("splits", fit_splits(without(splits, left_out)), [])
        install("noise", fit_noise(without(noise, left_out)), [])
        for path in (path for path in paths if training.field_of(path) in left_out):
            scores.append(quality.score(quality.default, *quality.load(path)))
            print(f"{path.stem}: {scores[-1]:.2f}", flush=True)
    print(f"Mean: {np.mean(scores):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="*", help=".npz files with points X and labels y")
    parser.add_argument("--judge", action="store_true", help="also score fields that are left out")
    arguments = parser.parse_args()
    paths = sorted(arguments.sets, key=lambda path: path.name)

    splits = gather(gather_splits, SPLIT_SHARES, paths)
    install("splits", of_splits := fit_splits(splits), paths)
    noise = gather(gather_noise, NOISE_SHARES, paths)
    try:
        if arguments.judge:
            judge_fields(paths, splits, noise)
    finally:
        install("splits", of_splits, paths)
        install("noise", fit_noise(noise), paths)


if __name__ == "__main__":
    main()
