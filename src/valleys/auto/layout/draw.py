"""From a graph to positions: a start that has the coarse shape, and then the forces."""

from functools import partial

import numpy as np

from valleys.auto.layout.forces import Edges, Positions, Schedule, relax
from valleys.runtime.arrays import INDEX, Flags, Integers
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH, load, spread, store

COLUMNS = 8  # For clustering. From 5 to 16 the clusters score alike, and 2 tear them.
_SMOOTHING = 24  # Steps of diffusion. With 10, large clusters often started in two pieces.
# A weak push first lets the pieces of a cluster find each other.
_CLUSTERING = Schedule(30, 2, repulsion=2, softness=0.1), Schedule(50, 2, repulsion=6, softness=0.1)
# A map has less room. A soft push lets clusters pass through each other, and small steps at the end
# keep close encounters from throwing nodes out.
_MAPPING = Schedule(150, 2, repulsion=3, softness=1), Schedule(120, 0.3, repulsion=3, softness=0.1)
_FARTHEST = 6  # Median deviations from the middle, at the start.
_BLOCK = 1 << 13


def make_edges(neighbours: Integers, is_stray: Flags) -> Edges:
    """Link each node with its neighbours both ways. A stray follows its own, and pulls none."""
    from scipy.sparse import csr_array  # Every run imports this module, and few need SciPy.

    size, count = neighbours.shape
    is_edge = ~np.append(is_stray, True)[neighbours]
    starts = np.cumulative_sum(is_edge.sum(axis=1), include_initial=True)
    # By rank, so that only the order of the distances matters and any metric will do.
    weights = np.broadcast_to(np.arange(1, count + 1, dtype="f4") ** -0.5, is_edge.shape)[is_edge]
    graph = csr_array((weights, neighbours[is_edge], starts.astype(INDEX)), (size, size))
    back = graph.T.tocsr()
    back.data[is_stray[back.indices]] = 0
    graph = graph + back
    graph.data /= graph.sum(axis=1).repeat(np.diff(graph.indptr))
    return Edges(graph.indptr.astype(np.int64), graph.indices.astype(INDEX, copy=False), graph.data)


def draw(edges: Edges, columns: int, job: Job) -> Positions:
    """Lay a graph out in so many columns, for clustering."""
    positions = _principal_axes(_diffuse(edges, columns, job), columns)
    positions /= positions[:, 0].std() or 1
    return relax(edges, positions, _CLUSTERING, job)


def flatten(edges: Edges, positions: Positions, columns: int, job: Job) -> Positions:
    """Make a map in fewer columns. Starting from the layout keeps its clusters in one piece."""
    return relax(edges, _principal_axes(positions, columns), _MAPPING, job)


def _diffuse(edges: Edges, columns: int, job: Job) -> Positions:
    """Average noise along the edges. What is left is near the graph's leading eigenvectors."""
    random, parts = np.random.default_rng(0), []
    for _ in range(-(-2 * columns // WIDTH)):
        values = random.standard_normal((len(edges.starts) - 1, WIDTH), np.float32)
        spare = np.empty_like(values)
        for _ in range(_SMOOTHING):
            job.map(partial(_average, edges, values, spare), len(values), _BLOCK)
            values, spare = spare, values
        parts.append(values)
    # What is apart keeps its noise while the rest evens out. Unclipped, it would dwarf all else.
    values = np.hstack(parts)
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


def _principal_axes(values: Positions, columns: int) -> Positions:
    # How BLAS rounds depends on its number of threads, and einsum does not use it.
    centred = values - values.mean(axis=0, dtype=float)
    axes = np.linalg.eigh(np.einsum("ri,rj->ij", centred, centred))[1][:, ::-1][:, :columns]
    return np.einsum("ri,ij->rj", centred, axes * np.copysign(1, axes[0])).astype(np.float32)
