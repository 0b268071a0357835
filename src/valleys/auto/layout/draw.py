"""From a graph to positions: a start that has the coarse shape, and then the forces."""

from functools import partial

import numpy as np

from valleys.auto.layout.forces import Edges, Positions, Schedule, relax
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH, load, spread, store

COLUMNS = 8  # For clustering. From 5 to 16 the clusters score alike, and 2 tear them.
_SMOOTHING = 40  # Steps of diffusion. With 10, large clusters often started in two halves.
# A harder push has more local minima, so that a few rows more or less give another layout.
CLUSTERING = Schedule(30, 2, repulsion=3, softness=0.5)
WORDS = CLUSTERING._replace(rate=3)  # Their many weak edges pull more evenly, and more slowly.
# A map has less room. A soft push lets clusters pass through each other, and small steps at the end
# keep close encounters from throwing nodes out.
_MAPPING = Schedule(150, 2, repulsion=3, softness=1), Schedule(120, 0.3, repulsion=3, softness=0.1)
_FARTHEST = 6  # Median deviations from the middle, at the start.
_BLOCK = 1 << 13


def make_edges(neighbours: Integers, affinities: Positions, is_outlier: Flags) -> Edges:
    """Link each node with its neighbours both ways. An outlier follows its own, and pulls none."""
    from scipy.sparse import csr_array  # Every run imports this module, and few need SciPy.

    size, is_edge = len(neighbours), ~np.append(is_outlier, True)[neighbours] & (affinities > 0)
    starts = np.cumulative_sum(is_edge.sum(axis=1), include_initial=True)
    ends, weights = neighbours[is_edge], affinities[is_edge]
    # In many dimensions a few hubs are everyone's neighbours, and would tie the clusters together.
    weights /= (1 + np.bincount(ends, weights).astype(np.float32))[ends]
    graph = csr_array((weights, ends, starts.astype(INDEX)), (size, size))
    back = graph.T.tocsr()
    back.data[is_outlier[back.indices]] = 0
    graph = graph + back
    graph.data /= graph.sum(axis=1).repeat(np.diff(graph.indptr))
    return Edges(graph.indptr.astype(np.int64), graph.indices.astype(INDEX, copy=False), graph.data)


def find_start(edges: Edges, values: Floats, columns: int, job: Job) -> Positions:
    """Positions that have the coarse shape of the graph, from ``WIDTH`` values for each node."""
    positions = principal_axes(_diffuse(edges, values.astype(np.float32), job), columns)
    return positions / (positions[:, 0].std() or 1)


def flatten(edges: Edges, positions: Positions, columns: int, job: Job) -> Positions:
    """Make a map in fewer columns. Starting from the layout keeps its clusters in one piece."""
    return relax(edges, [principal_axes(positions, columns)], _MAPPING, job)[0]


def seeded_noise(ratios: Floats, seed: int) -> Positions:
    """Random Fourier features of the two-NN ratios, and a little plain noise to part ties.

    A row so keeps its noise in another unit, in a matrix of distances, and when other rows come or
    go. The layouts of such data start alike, and end alike.
    """
    random, shape = np.random.default_rng(seed), (len(ratios), WIDTH)
    angles = np.outer(1 + ratios, random.uniform(1e3, 1e4, WIDTH)).astype(np.float32)
    return np.sin(angles) + (random.random(shape, np.float32) - 0.5) / 8


def _diffuse(edges: Edges, values: Positions, job: Job) -> Positions:
    """Average noise along the edges. What is left is near the graph's leading eigenvectors."""
    spare = np.empty_like(values)
    for _ in range(_SMOOTHING):
        job.map(partial(_average, edges, values, spare), len(values), _BLOCK)
        values, spare = spare, values
    # What is apart keeps its noise while the rest evens out. Unclipped, it would dwarf all else.
    sample = slice(None, None, 1 + len(values) // _BLOCK)
    values -= np.median(values[sample], axis=0)
    scale = np.median(np.abs(values[sample])) + np.float32(1e-20)
    return values.clip(-_FARTHEST * scale, _FARTHEST * scale) / scale


@kernel
def _average(edges: Edges, values: Positions, out: Positions, start: int, stop: int) -> None:
    for node in range(start, stop):
        total = spread(np.float32(0))
        for edge in range(edges.starts[node], edges.starts[node + 1]):
            total = total + load(values, (edges.nodes[edge], 0)) * edges.weights[edge]
        store(out, (node, 0), total)


def principal_axes(values: Positions, columns: int) -> Positions:
    # How BLAS rounds depends on its number of threads, and einsum does not use it.
    centred = values - values.mean(axis=0, dtype=float)
    axes = np.linalg.eigh(np.einsum("ri,rj->ij", centred, centred))[1][:, ::-1][:, :columns]
    return np.einsum("ri,ij->rj", centred, axes * np.copysign(1, axes[0])).astype(np.float32)
