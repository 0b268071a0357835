"""Distances from some rows to all, for the searches that look at every pair."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import WIDTH, where
from valleys.space.checks import is_sparse
from valleys.space.embedding import Embedding
from valleys.space.formulas import (
    BrayCurtis,
    Canberra,
    Folded,
    Formula,
    Fraction,
    Gapped,
    Mismatches,
    Overlap,
    as_blocks,
    fill_row,
)
from valleys.space.metric import BOOLEAN, Metric

# Takes a table, and gives a new row of distances for each of its rows.
Measure = Callable[[Any], Floats]

_FRACTIONS = {
    "dice": Fraction(both_below=2.0),
    "jaccard": Fraction(),
    "matching": Fraction(neither_below=1.0),
    "rogerstanimoto": Fraction(one_above=2.0, one_below=2.0, neither_below=1.0),
    "russellrao": Fraction(neither_above=1.0, neither_below=1.0),
    "sokalsneath": Fraction(one_above=2.0, one_below=2.0),
    "yule": Fraction(is_yule=True),
}


class Compiled:
    """A measure that kernels can use too. ``encode`` puts a table as its formula reads it."""

    def __init__(
        self,
        points: Any,
        encode: Callable[[Any], Any],
        kind: Callable[..., Formula],
        *terms: Any,
        rows: Integers | None = None,
    ) -> None:
        rows = np.arange(len(points)) if rows is None else rows
        self.encode, self.size, self.blocks = encode, len(rows), as_blocks(points, rows, encode)
        self.formula = kind(self.blocks, *terms)

    def __call__(self, table: Any) -> Floats:
        rows, size = read_only(self.encode(table)), self.size
        out = np.empty(len(rows) * size + WIDTH)
        _fill_rows(self.formula, rows, size, out)
        return out[:-WIDTH].reshape(len(rows), size)


def copies_coincide(metric: Metric) -> bool:
    """Whether identical rows are always at distance 0, so that they can share a site."""
    return metric.name not in ("callable", "nan_euclidean", "precomputed", "russellrao")


def measure_embedded(points: Any, rows: Integers, embedding: Embedding) -> Measure:
    """``measure_against`` for some dense rows, under a rule whose curve is flat or a root."""
    return Compiled(points, embedding.coordinates, Folded, embedding.rule, rows=rows)


def measure_against(points: Any, metric: Metric) -> Measure:
    """Prepare the points for a metric with no embedding, and return its measure."""
    name, params = metric.name, metric.params
    if metric.function is not None:
        return _by_function(points, metric.function, params)
    if name == "correlation":
        return _by_correlation(points, params["w"] / params["w"].sum())
    if "w" in params:
        return _by_scipy(points, metric)
    if name == "nan_euclidean":
        encode = partial(_with_gaps, missing=params.get("missing_values", np.nan))
        return Compiled(points, encode, Gapped, bool(params.get("squared")))
    if name in BOOLEAN:
        return Compiled(points, _as_bits, Overlap, _FRACTIONS[name], float(points.shape[1]))
    if name == "hamming":
        return _by_mismatches(points)
    kind: Any = {"canberra": Canberra, "braycurtis": BrayCurtis}[name]
    return Compiled(points, partial(np.ascontiguousarray, dtype=float), kind)


@kernel
def _fill_rows(formula: Formula, rows: Any, size: int, out: Floats) -> None:
    for row in range(len(rows)):
        fill_row(formula, rows, row, size, out, row * size)


def _by_function(points: Any, function: Callable[..., float], params: Mapping[str, Any]) -> Measure:
    def rows_of(table: Any) -> list[Any]:
        if is_sparse(table):
            return [table[[row]] for row in range(table.shape[0])]
        # The function gets copies, so it cannot change the user's data.
        return list(table.astype(float))

    others = rows_of(points)

    def measure(table: Any) -> Floats:
        values = [function(row, other, **params) for row in rows_of(table) for other in others]
        distances = np.array(values, dtype=float)
        if not (distances >= 0).all():
            raise ValueError(
                f"The metric function returned {distances[~(distances >= 0)][0]}, "
                "but a distance is 0 or more."
            )
        return distances.reshape(table.shape[0], len(others))

    return measure


def _with_gaps(table: Any, missing: float) -> Floats:
    return np.where(table == missing, np.nan, table).astype(float, copy=False)


def _as_bits(table: Any) -> Integers:
    octets = np.packbits(table != 0, axis=1)
    words = np.zeros((len(table), -(-octets.shape[1] // 8)), np.int64)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


def _by_mismatches(points: Any) -> Measure:
    values, columns = np.unique(points).astype(float), points.shape[1]
    width = len(values).bit_length() + 1
    codes_in_word = 63 // width
    lowest_bits = sum(1 << width * place for place in range(codes_in_word))
    spare_bits = lowest_bits << width - 1

    def encode(table: Any) -> Integers:
        words = np.zeros((len(table), -(-columns // codes_in_word)), np.int64)
        _fill_codes(read_only(table), values, width, words)
        return words

    terms = spare_bits - lowest_bits, spare_bits, float(columns)
    return Compiled(points, encode, Mismatches, *terms)


@kernel
def _fill_codes(table: Any, values: Floats, width: int, words: Integers) -> None:
    """A cell's code is its place among the sorted values, from 1; or 0 if it is not among them."""
    for row in range(len(table)):
        for axis in range(table.shape[1]):
            cell, place, span = table[row, axis], 0, len(values)
            while span > 1:
                place += where(values[place + span // 2] <= cell, span // 2, 0)
                span -= span // 2
            word = axis % words.shape[1]
            code = where(values[place] == cell, place + 1, 0)
            words[row, word] = words[row, word] << width | code


def _by_correlation(points: Any, shares: Floats) -> Measure:
    """The weighted correlation, for which SciPy would call Python on every pair."""

    def centre(table: Any) -> Floats:
        table = table.astype(float)
        return table - np.vecdot(table, shares)[:, None]

    others = centre(points)
    weighted = others * shares
    squares = np.vecdot(others, weighted)

    def measure(table: Any) -> Floats:
        rows = centre(table)[:, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            cosines = np.vecdot(rows, weighted) / np.sqrt(np.vecdot(rows, rows * shares) * squares)
        return np.fmax(1 - cosines, 0).clip(max=2)

    return measure


def _by_scipy(points: Any, metric: Metric) -> Measure:
    from scipy.spatial.distance import cdist

    kind = bool if metric.name in BOOLEAN else float
    name: Any = "hamming" if metric.name == "matching" else metric.name
    others = points.astype(kind, copy=False)

    def measure(table: Any) -> Floats:
        distances = cdist(table.astype(kind), others, name, **metric.params)
        # NaN comes from 0 / 0, between two rows of zeros.
        return np.fmax(distances, 0, out=distances)

    return measure
