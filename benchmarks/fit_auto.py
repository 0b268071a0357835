"""Fit the constants of the default clustering, and print them as the source has them.

The sets are those of a folder, the families of labelled.py, and the obvious cases of the tests,
with other seeds than the tests and the scores use. CMA-ES maximises their mean score.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cma
import numpy as np

import labelled
import valleys
from valleys.extract.auto import default_min_samples
from valleys.extract.auto.basins import Basins, find_basins
from valleys.extract.auto.graph import Graph, make_graph
from valleys.extract.auto.hierarchy import Hierarchy, lowest_saddles, rank_splits
from valleys.extract.auto.noise import Tails, find_noise, measure_sparseness
from valleys.extract.auto.significance import Evidence, Rule, gather_evidence, judge
from valleys.runtime.job import Job

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import obvious

SEEDS = range(100, 140)
# The families' shares of the score, where those are not 1.
SHARES = {
    "published": 10,
    "groups": 20,
    "single": 16,
    "few rows": 4,
    "steps": 4,
    "blurred curves": 2,
}
RANKING = "size", "edges"  # These order the splits, and so are fitted with the true count told.


@dataclass
class Sample:
    family: str
    name: str
    truth: np.ndarray  # By point.
    graph: Graph
    basins: Basins
    evidence: Evidence
    table: np.ndarray  # The points of each basin in each class, the background first.
    scores: dict[bytes, float] = field(default_factory=dict)

    def hierarchy(self, rule: Rule) -> Hierarchy:
        return rank_splits(self.evidence, rule, self.basins.of_point, self.table.sum(axis=1))

    def by_cluster(self, clusters: np.ndarray) -> np.ndarray:
        table = np.zeros((clusters.max() + 1, self.table.shape[1]))
        np.add.at(table, clusters, self.table)
        return table


def cases(folder: Path) -> Iterator[tuple[str, obvious.Case]]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as data:
            yield "published", obvious.Case(data["X"], data["y"], None, path.stem)
    for name, family in labelled.FAMILIES.items():
        for seed in range(SEEDS.start, SEEDS.stop + len(SEEDS) * (name in SHARES)):
            yield name, obvious.Case(*family(np.random.default_rng(seed)), None, f"{name} {seed}")
    yield from (("groups", obvious.groups(seed, 6000)) for seed in range(10_000, 10_300))
    yield from (("single", obvious.single(seed, 6000)) for seed in range(10_000, 10_700))
    yield from (("groups", obvious.groups(seed, 200)) for seed in range(20_000, 20_300))
    large = (obvious.single(seed, 60_000) for seed in range(20_000, 20_200))
    yield from (("single", case) for case in large if 15_000 < len(case.points) < 60_000)


def prepare(family: str, case: obvious.Case) -> Sample:
    count, job = default_min_samples(case.points, case.weights), Job(1)
    ordering = valleys.optics(case.points, count, sample_weight=case.weights, n_jobs=1)
    graph = make_graph(ordering, ordering.space("auto"), job, None)
    basins = find_basins(graph, job)
    truth = np.full(len(graph.heights), -2)  # Of a cell's scattered points, only one is scored.
    truth[graph.point_of_row] = case.truth
    table = np.zeros((len(basins.starts) - 1, 1 + (1 if family == "groups" else truth.max() + 1)))
    scored = truth > -2
    np.add.at(table, (basins.of_point[scored], (truth[scored] + 1).clip(max=len(table.T) - 1)), 1)
    return Sample(
        family, case.story, truth, graph, basins, gather_evidence(graph, basins, job), table
    )


def adjusted_rand(table: np.ndarray) -> float:
    both, one, other, whole = (
        np.sum(counts * (counts - 1)) for counts in (table, table.sum(0), table.sum(1), table.sum())
    )
    chance = one * other / whole
    return 1.0 if (one + other) / 2 == chance else (both - chance) / ((one + other) / 2 - chance)


def score_splits(sample: Sample, rule: Rule) -> float:
    """Noise is not known yet, so the background passes for it, but in clusters of its own."""
    is_real = judge(sample.evidence, rule).is_real
    if sample.family in ("groups", "single"):
        count = sample.truth.max() + 1
        error = abs(is_real.sum() + 1 - count)
        return 0.5 * (error == 0) + 0.5 / (1 + error * (4 / count + 0.2))
    if (key := is_real.tobytes()) not in sample.scores:
        hierarchy = sample.hierarchy(rule)
        sample.scores[key] = with_noise(sample.by_cluster(hierarchy.join(hierarchy.is_real)[0]))
    return sample.scores[key]


def score_ranking(sample: Sample, rule: Rule) -> float:
    hierarchy = sample.hierarchy(rule)
    is_kept = np.arange(len(hierarchy.ends))[::-1] < sample.truth.max()
    return with_noise(sample.by_cluster(hierarchy.join(is_kept)[0]))


def with_noise(table: np.ndarray) -> float:
    noise = table[:, 0] * np.where(2 * table[:, 0] < table.sum(axis=1), 1, 0.7)
    table = np.vstack([table, np.zeros(table.shape[1])])
    table[:, 0] += np.append(-noise, noise.sum())
    return adjusted_rand(table)


def noise_scorer(rule: Rule) -> Callable[[Sample, Tails], float]:
    known = {}

    def score(sample: Sample, tails: Tails) -> float:
        if id(sample) not in known:
            hierarchy = sample.hierarchy(rule)
            clusters = hierarchy.join(hierarchy.is_real)[0]
            saddles = lowest_saddles(sample.evidence, clusters)
            sparseness = measure_sparseness(sample.graph, sample.basins, clusters, saddles, Job(1))
            known[id(sample)] = sparseness, clusters[sample.basins.of_point] + 1
        sparseness, labels = known[id(sample)]
        is_noise, truth = find_noise(sample.graph, sparseness, tails), sample.truth
        if sample.family in ("groups", "single"):
            lost = is_noise[truth >= 0].mean()
            kept = 1 - is_noise[truth == -1].mean() if (truth == -1).any() else 0
            return 1 - min(1, 3 * lost + 0.3 * (lost > 0.02) + 0.5 * kept)
        width, scored = truth.max() + 2, truth > -2
        cells = (np.where(is_noise, 0, labels) * width + truth + 1)[scored]
        table = np.bincount(cells, minlength=(labels.max() + 1) * width)
        return adjusted_rand(table.reshape(-1, width).astype(float))

    return score


def by_family(samples: list[Sample], score: Callable, constants: tuple) -> dict[str, float]:
    scores: dict[str, list[float]] = {}
    for sample in samples:
        scores.setdefault(sample.family, []).append(score(sample, constants))
    return {family: float(np.mean(each)) for family, each in scores.items()}


def fit(samples: list[Sample], score: Callable, start, names: list[str], rounds: int):
    steps = np.array([0.1 + 0.12 * abs(getattr(start, name)) for name in names])
    steps = np.minimum(steps, [0.04 if name == "edge_points" else np.inf for name in names])

    def constants(shift):
        values = np.array([getattr(start, name) for name in names]) + shift * steps
        values = [
            abs(v) if n.endswith(("_points", "clump")) else v
            for n, v in zip(names, values, strict=True)
        ]
        return start._replace(**{n: round(float(v), 2) for n, v in zip(names, values, strict=True)})

    # Most sets are so clear that no constant near these changes their score. They are left out.
    probes = [
        constants(shift) for shift in np.random.default_rng(0).normal(0, 0.8, (14, len(names)))
    ]
    close = [each for each in samples if len({score(each, probe) for probe in probes}) > 1]
    sizes = Counter(each.family for each in samples)
    shares = [SHARES.get(each.family, 1) / sizes[each.family] for each in close]

    def loss(shift) -> float:
        tried = constants(shift)
        # A score moves in steps, so without the small ridge penalty the search chases single sets.
        return 0.003 * shift @ shift - np.dot(shares, [score(each, tried) for each in close])

    search = cma.CMAEvolutionStrategy(np.zeros(len(names)), 0.55, {"seed": 1, "verbose": -9})
    for _ in range(rounds):
        shifts = search.ask()
        search.tell(shifts, [loss(shift) for shift in shifts])
    fitted = constants(search.mean)
    for each in start, fitted:
        print(each, {name: round(s, 3) for name, s in by_family(samples, score, each).items()})
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".npz files with points X and labels y")
    parser.add_argument("--rounds", type=int, default=40)
    arguments = parser.parse_args()
    samples = [prepare(*each) for each in cases(arguments.folder)]
    rule = Rule()
    tests = [name for name in rule._fields if name not in RANKING]
    rule = fit(samples, score_splits, rule, tests, arguments.rounds)
    classes = [sample for sample in samples if sample.family not in ("groups", "single")]
    rule = fit(classes, score_ranking, rule, list(RANKING), arguments.rounds // 2)
    fit(samples, noise_scorer(rule), Tails(), list(Tails._fields), arguments.rounds)


if __name__ == "__main__":
    main()
