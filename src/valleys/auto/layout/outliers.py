"""Rows that are unrelated even to their nearest neighbours."""

import numpy as np

from valleys.auto.layout.graph import NEIGHBOURS, SAMPLE, distances_to, sample_of
from valleys.runtime.arrays import INDEX, Flags, Floats, Integers
from valleys.runtime.job import Job
from valleys.space.space import Space

NOVEL = 2.33  # One fitted row in a hundred has a greater novelty.
_FEWEST_TO_COMPARE = 30
_CLOSEST = 5  # The neighbours that tell how closely a row is attached.
_FENCE = 1.5  # Tukey's, in interquartile ranges. It is also the least factor over the neighbours.
_LEAST_FACTOR = 1.8  # Over the median.
_ROUNDS, _TAIL = 4, 0.05
_TWO_MODES = 0.85  # Of the variance, between them. A Gaussian has 0.64 there, and a box 0.75.


def typical_distances(
    space: Space, node_rows: Integers, queries: Space, rows: Integers, job: Job
) -> Floats:
    """For some rows of the queries, the upper quartile of the distances to a few random nodes."""
    if len(node_rows) < NEIGHBOURS or (space.is_precomputed and queries.is_sparse):
        return np.full(len(rows), np.inf)
    distances = distances_to(space, sample_of(node_rows, NEIGHBOURS), queries, rows, job)
    return np.sort(distances)[:, 3 * NEIGHBOURS // 4]


def without_unrelated(neighbours: Integers, lengths: Floats, typical: Floats) -> Integers:
    """Drop the neighbours that tie with all other rows, as texts do that share no word."""
    is_tied = np.abs(lengths - typical[:, None].clip(max=1e300)) <= 1e-6 * lengths
    return np.where(is_tied, INDEX(-1), neighbours)


def without_blanks(neighbours: Integers, lengths: Floats) -> None:
    """Take off all lists the nodes that have none of their own.

    A text with no known word is a row of zeros, which is nearer to most texts than any other is.
    """
    is_blank = np.append((neighbours < 0).all(axis=1), False)[neighbours]
    rows = np.flatnonzero(is_blank.any(axis=1))
    neighbours[is_blank], lengths[is_blank] = -1, np.inf
    order = is_blank[rows].argsort(axis=1, kind="stable")
    for table in neighbours, lengths:
        table[rows] = np.take_along_axis(table[rows], order, axis=1)


def score_outliers(lengths: Floats, typical: Floats) -> Floats:
    """The length to each row's closest neighbours, stretched as it nears that to a random row.

    In many columns an unrelated row's neighbours are hardly farther off than anyone's. But they are
    almost as far off as a random row. For unit vectors, the square of this goes as the odds against
    the neighbours' cosine.
    """
    closest = lengths[:, :_CLOSEST]
    is_listed = closest < np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = closest.sum(axis=1, where=is_listed) / is_listed.sum(axis=1)
        scores = reach / np.sqrt(1 - (reach / typical) ** 2)
    return np.where(reach == 0, 0, np.nan_to_num(scores, nan=np.inf, posinf=np.inf))


def find_background(neighbours: Integers, scores: Floats) -> Flags:
    """Mark the nodes that may be unrelated, though too many for the fence. Their scores are a mode.

    Unlike the rows of a sparse cluster, they list the others half as often as by chance, or more.
    """
    is_high = _upper_mode(scores)
    return is_high & (
        is_high.any() and np.mean(~is_high[neighbours[is_high]]) > np.mean(~is_high) / 2
    )


def find_outliers(neighbours: Integers, scores: Floats, is_background: Flags) -> Flags:
    """Mark the outlying nodes. Among many of them, some have only each other as neighbours."""
    is_outlier = is_background.copy()
    for _ in range(_ROUNDS):
        is_outlier |= are_outliers(scores, neighbours, scores, is_outlier)
    return is_outlier


def _upper_mode(scores: Floats) -> Flags:
    """Mark the higher of two modes of the log scores, by Otsu's method. With one, mark none."""
    logs = np.sort(np.log(scores[:: 1 + len(scores) // SAMPLE].clip(1e-120, 1e120)))
    logs = logs.clip(*np.quantile(logs, [_TAIL, 1 - _TAIL]))
    below = np.arange(1, len(logs))
    between = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * below[::-1])
    if between.max(initial=0) <= _TWO_MODES * logs.var():
        return np.zeros(len(scores), bool)
    return scores > np.exp(logs[between.argmax() :][:2].mean())


def are_outliers(own: Floats, neighbours: Integers, scores: Floats, known: Flags) -> Flags:
    """Mark the rows whose log scores pass Tukey's fence, and are far above their neighbours'.

    The second test spares a group that is merely sparse. A quarter of the neighbours must fail it,
    by being closely attached or known outliers.
    """
    sample = scores if known.all() else scores[~known]
    sample = sample[:: 1 + len(sample) // SAMPLE].clip(1e-120, 1e120)
    low, usual, high = np.quantile(sample, [0.25, 0.5, 0.75], method="lower")
    fence = max(high * min(high / low, 1e9) ** _FENCE, usual * _LEAST_FACTOR)
    if known.any():  # They may be a mode of their own, which begins below the fence.
        fence = min(fence, np.quantile(scores[known], _TAIL, method="higher"))
    is_outlier = own.clip(max=1e120) > fence
    around = np.append(np.where(known, 0, scores), np.inf)[neighbours[is_outlier, :_CLOSEST]]
    quartile = np.sort(around)[:, around.shape[1] // 4]
    is_outlier[is_outlier] = own[is_outlier] > _FENCE * quartile
    return is_outlier | (neighbours < 0).all(axis=1)


def novelty(
    own: Floats, nearest: Integers, scores: Floats, neighbours: Integers, known: Flags
) -> Floats:
    """How unusually far new rows are from their ``nearest`` nodes, as a normal deviate.

    A layout gives any row a place among the others, so only this tells a new topic from an old one.
    """

    def excess(scores_of_rows: Floats, around: Integers) -> Floats:
        # Half of the neighbours' own level is excused: all of it would let loose clusters take any
        # row, and none would reject their own.
        levels = np.log(np.where(around < 0, usual, scores[around]).clip(1e-120, 1e120))
        return np.log(scores_of_rows.clip(1e-120, 1e120)) - np.median(levels, axis=1) / 2

    nodes = np.flatnonzero(~known)
    if len(nodes := nodes[:: 1 + len(nodes) // SAMPLE]) < _FEWEST_TO_COMPARE:
        return np.zeros(len(own))
    usual = np.median(scores[nodes])
    middle, high = np.quantile(excess(scores[nodes], neighbours[nodes, :NEIGHBOURS]), [0.5, 0.99])
    return NOVEL * (excess(own, nearest[:, :NEIGHBOURS]) - middle) / max(high - middle, 1e-9)
