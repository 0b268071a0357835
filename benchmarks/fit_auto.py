"""Fit the two classifiers of the default clustering, and write them into the package.

The sets are those of training.py. It takes about ten minutes.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

import logistic
import targets
import training
import valleys
from logistic import Cases
from valleys.auto import default_min_samples
from valleys.auto.density import classifier
from valleys.auto.density.basins import Basins, find_basins
from valleys.auto.density.evidence import PLAIN, Evidence, gather_evidence
from valleys.auto.density.graph import Graph, make_graph
from valleys.auto.density.hierarchy import rank_splits
from valleys.auto.density.noise import Slopes
from valleys.runtime.job import Job

FOLDER = Path(classifier.__file__).parent / "fitted"
JOB = Job(1)
# The families' shares of the loss, where those are not 1.
SHARES = {"scene": 5, "noisy scene": 3, "islands": 3, "published": 9, "one shape": 2}
SHARES |= {"crowd": 3, "crowns": 2, "sheet": 2, "faint spots": 2, "mosaic": 3}
SPLIT_SHARES = SHARES | {"groups": 20, "single": 14, "large": 2, "few rows": 3, "measurements": 2}
NOISE_SHARES = SHARES | {"groups": 6, "single": 6}


class Sample(NamedTuple):
    family: str
    truth: np.ndarray  # By point. Of a cell's scattered points only one has a class, the rest -2.
    graph: Graph
    basins: Basins
    evidence: Evidence


def samples(paths: list[Path]) -> Iterator[Sample]:
    """Some sets also come as an ordering without points, or as points without coordinates."""
    for number, (family, case) in enumerate(training.examples(paths)):
        count = default_min_samples(case.points, case.weights)
        ordering = valleys.optics(case.points, count, sample_weight=case.weights, n_jobs=1)
        is_plain = case.weights is None and "repeated" not in case.story
        for space in [ordering.space("auto"), None][: 1 + (is_plain and number % 7 == 0)]:
            graph = make_graph(ordering, space, JOB, None)
            basins, truth = find_basins(graph, JOB), np.full(len(graph.heights), -2)
            truth[graph.point_of_row] = case.truth
            evidence = gather_evidence(graph, basins, JOB, has_axes=number % 25 > 0)
            yield Sample(family, truth, graph, basins, evidence)


def label_splits(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return the right verdicts and their costs: the loss of score, and a little for any error."""
    splits, is_member, count = sample.evidence.splits, sample.truth >= 0, sample.truth.max() + 1
    cells = sample.basins.of_point[is_member], sample.truth[is_member]
    table = coo_array((np.ones(is_member.sum()), cells), shape=(len(splits.heights) + 1, count))
    is_real = targets.between_classes(splits, table.tocsr().tocoo())
    if sample.family in training.OBVIOUS or not np.ptp(cells[1]):
        return is_real, np.where(is_real, max(1, count / 10) ** -0.3, 1.0)
    is_real, worth = targets.improved(splits.basins, table.toarray(), is_real)
    return is_real, worth + np.where(is_real, 0.1, 0.06) / count


def stacked(statistics: classifier.Statistics, names: list[str], count: int) -> np.ndarray:
    values = np.empty((count, len(names)), np.float32)
    for column, name in enumerate(names):
        values[:, column] = statistics.get(name, 0)
    return values


def pooled(parts: list[tuple[str, Cases]], shares: dict[str, int]) -> Cases:
    sizes = Counter(family for family, _ in parts)
    scaled = (
        cases._replace(costs=cases.costs * shares.get(family, 1) / sizes[family])
        for family, cases in parts
    )
    return Cases._make(map(np.concatenate, zip(*scaled, strict=True)))


def split_cases(all_samples: Iterable[Sample]) -> tuple[list[str], list[tuple[str, Cases]]]:
    names, parts = [], []
    for sample in all_samples:
        statistics = sample.evidence.statistics
        if count := len(sample.evidence.splits.heights):
            names = max(names, [*statistics], key=len)
            interest = np.exp(np.minimum(statistics["gap"] + statistics.get("dip", 0), 5))
            is_real, costs = label_splits(sample)
            costs[sample.evidence.beyond_chance > PLAIN] *= 1e-9
            parts.append((sample.family, statistics, count, is_real, costs, interest))
    return names, [
        (family, Cases(stacked(statistics, names, count), *rest))
        for family, statistics, count, *rest in parts
    ]


def fit_splits(names: list[str], cases: Cases) -> classifier.Classifier:
    """Nearly all splits are plainly false. A first, rough fit finds those that are not."""
    cases = cases._replace(interest=np.where(cases.is_true, np.exp(5), cases.interest))
    rough = logistic.fit(names, cases, fits=1, units=32, steps=4000, ridge=5e-5)
    odds = rough.log_odds(dict(zip(names, cases.values.T, strict=True)), len(cases.values))
    doubt = np.exp(-np.logaddexp(0, np.where(cases.is_true, odds, -odds)) / 2)
    cases = cases._replace(interest=doubt + np.where(cases.is_true, 0.01, 0.002))
    return logistic.fit(names, cases, fits=4, units=48, steps=30_000, ridge=6e-5)


def noise_cases(all_samples: Iterable[Sample]) -> tuple[list[str], list[tuple[str, Cases]]]:
    """Draw a few hundred points of each set, most of them sparse ones."""
    rng, names, parts = np.random.default_rng(0), [], []
    for family, truth, graph, basins, evidence in all_samples:
        hierarchy = rank_splits(evidence, basins.of_point, np.diff(basins.starts) * 1.0, JOB)
        slopes = Slopes(graph, basins, evidence.splits, hierarchy.join(hierarchy.is_real)[0])
        points = slopes.sparse[
            (truth[slopes.sparse] > -2) & slopes.may_be_background(slopes.sparse)
        ]
        if not len(points):
            continue
        statistics = slopes.measure(points)
        names, interest = [*statistics], 1 + np.clip(statistics["height"], 0, 4) ** 2
        chances = np.minimum(1, interest / interest.sum() * (250 if -1 in truth else 70))
        drawn = rng.random(len(points)) < chances
        values, costs = stacked(statistics, names, len(points)), 1 / chances / len(truth)
        is_stray = truth[points] == -1
        # A lost member is the worse error where groups are obvious, or there is little to go by.
        costs[~is_stray] *= 7 if graph.nearest is None else 3 if family in training.OBVIOUS else 1
        cases = values, is_stray, costs, interest
        parts.append((family, Cases._make(each[drawn] for each in cases)))
    return names, parts


def fit_noise(names: list[str], cases: Cases) -> classifier.Classifier:
    return logistic.fit(names, cases, fits=4, units=16, steps=15_000, ridge=6e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="*", help=".npz files with points X and labels y")
    paths = parser.parse_args().sets
    names, parts = split_cases(samples(paths))
    logistic.save(fit_splits(names, pooled(parts, SPLIT_SHARES)), FOLDER / "splits.json")
    names, parts = noise_cases(samples(paths))
    logistic.save(fit_noise(names, pooled(parts, NOISE_SHARES)), FOLDER / "noise.json")


if __name__ == "__main__":
    main()
