"""From distinct rows to a Layout: the graph, its outliers and cliques, and then the positions."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.distinct import Distinct
from valleys.auto.layout import graph, lattice, outliers
from valleys.auto.layout.draw import CLUSTERING, WORDS, find_start, seeded_noise
from valleys.auto.layout.forces import Positions, relax
from valleys.auto.layout.gaps import find_cliques, lean_on
from valleys.auto.layout.value import Layout
from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.memory import require_memory
from valleys.space.space import Space

HasClusters = Callable[[Integers], bool]  # Of some rows. If so, they are no background.

_BYTES_PER_EDGE, _BYTES_PER_CELL = 70, 2  # At the peak, beside the points.


def lay_out(
    space: Space, distinct: Distinct, columns: int, count: int, has_clusters: HasClusters, job: Job
) -> tuple[Layout, list[Positions]]:
    """Lay the distinct rows out from so many starts. The Layout has the first one's positions."""
    found, ratios = _connect(space, distinct, has_clusters, job)
    edges, seeds = found.edges(), range(count)
    shapes = [lattice.anchor_distances(space, found.rows, at, job) for at in seeds if found.step]
    values: Iterable[Any] = (seeded_noise(ratios, seed) for seed in seeds)
    if shapes:
        values = (shape + noise / 8 for shape, noise in zip(shapes, values, strict=True))
    starts = [find_start(edges, each, columns, job) for each in values]
    layouts = relax(edges, starts, [WORDS if found.words else CLUSTERING], job)
    for seed, shape in enumerate(shapes):
        layouts[seed] = lattice.in_order(layouts[seed], shape, space)
    return replace(found, positions=layouts[0]), layouts


def _connect(
    space: Space, distinct: Distinct, has_clusters: HasClusters, job: Job
) -> tuple[Layout, Floats]:
    """Returns a Layout with no positions yet, and the ratio of each node's two nearest lengths."""
    rows, is_copied = distinct.rows, not (space.is_chunked or space.is_sparse) and space.transform
    count = graph.count_neighbours(len(rows), words := graph.count_words(space, rows))
    cells = space.points.shape[1] if is_copied else 0
    needed = len(rows) * (count * _BYTES_PER_EDGE + cells * _BYTES_PER_CELL)
    require_memory(needed, f"Laying out {len(rows):,} rows")
    rows, neighbours, lengths, recall = graph.find_graph(space, rows, count, job)
    lengths **= (exponent := graph.length_exponent(space))
    typical = outliers.typical_distances(space, rows, space, rows, job) ** exponent
    neighbours = outliers.without_unrelated(neighbours, lengths, typical)
    outliers.without_blanks(neighbours, lengths)
    if step := 0.0 if words else lattice.lattice_step(space, distinct.rows):
        lengths, typical = lattice.blurred(lengths, step), lattice.blurred(typical, step)
    growth = graph.growth_by_rank(steps := graph.find_steps(neighbours, lengths))
    affinities = graph.find_affinities(neighbours, steps, None if words else growth)
    scores = outliers.score_outliers(lengths, typical)
    is_background = outliers.find_background(neighbours, scores)
    # On a lattice, each step makes a mode of the scores.
    is_background &= is_background.any() and not (step or has_clusters(rows[is_background]))
    is_outlier = outliers.find_outliers(neighbours, scores, is_background)
    cliques, is_apart = find_cliques(neighbours, lengths, growth, is_outlier)
    is_between = lean_on(is_apart, neighbours, affinities) & (cliques < 0)
    nodes = np.empty(len(rows), INDEX)
    nodes[distinct.of_rows[rows]] = np.arange(len(rows))
    return Layout(
        nodes=nodes[distinct.of_rows],
        rows=rows,
        positions=np.empty((len(rows), 0), np.float32),
        neighbours=neighbours,
        affinities=affinities,
        outlier_scores=scores,
        is_outlier=(is_outlier | is_between) & ~is_apart,
        cliques=cliques,
        is_apart=is_apart,
        exponent=exponent,
        step=step,
        words=words,
        recall=recall,
        points=None if space.is_precomputed else space.points,
        metric=space.metric,
        columns=space.columns,
    ), np.exp(-steps[:, 0], dtype=float)
