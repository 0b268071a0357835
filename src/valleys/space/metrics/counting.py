"""The metrics that count columns: Hamming's, and those of true and false."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers, read_only
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import Lanes, count_ones, larger, load, spread, where
from valleys.space.measures import Compiled, Measure, by_scipy
from valleys.space.metric import Definition, Metric, register


class Mismatches(NamedTuple):
    """The share of columns that differ. Words hold a code for each, with a spare bit above it."""

    blocks: Any
    code_bits: int
    spare_bits: int
    columns: float

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        count = spread(0.0)
        for word in range(rows.shape[1]):
            differences = load(self.blocks, (block, word, 0)) ^ rows[row, word]
            # Any difference in a code carries into its spare bit.
            count = count + count_ones((differences + self.code_bits) & self.spare_bits)
        return count / self.columns


class Fraction(NamedTuple):
    """A boolean metric: what a column counts for above and below the line. 0 / 0 counts as 0.

    A column is true in both rows, in one or in neither.
    """

    one_above: float = 1.0
    neither_above: float = 0.0
    both_below: float = 1.0
    one_below: float = 1.0
    neither_below: float = 0.0
    is_yule: bool = False  # That one has products instead.


class Overlap(NamedTuple):
    """A boolean metric. Words hold a bit for each column."""

    blocks: Any
    fraction: Fraction
    columns: float

    def measure(self, rows: Any, row: int, block: int) -> Lanes:
        both = one = trues = spread(0.0)
        for word in range(rows.shape[1]):
            words, own = load(self.blocks, (block, word, 0)), rows[row, word]
            both, one = both + count_ones(words & own), one + count_ones(words ^ own)
            trues = trues + count_ones(words)
        neither, terms = self.columns - both - one, self.fraction
        if terms.is_yule:
            crossed = (trues - both) * (one - (trues - both))
            return 2.0 * crossed / larger(both * neither + crossed, 1.0)
        above = terms.one_above * one + terms.neither_above * neither
        below = terms.both_below * both + terms.one_below * one + terms.neither_below * neither
        return above / larger(below, 1.0)


@dataclass(frozen=True, eq=False)
class Boolean(Definition):
    fraction: Fraction = field(kw_only=True)

    def measure(self, points: Any, metric: Metric) -> Measure:
        if "w" in metric.params:
            name = "hamming" if self.name == "matching" else self.name
            return by_scipy(points, name, metric.params["w"], bool)
        return Compiled(points, _as_bits, Overlap, self.fraction, float(points.shape[1]))


class Hamming(Definition):
    def measure(self, points: Any, metric: Metric) -> Measure:
        if "w" in metric.params:
            return by_scipy(points, self.name, metric.params["w"])
        return _by_mismatches(points)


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


_FRACTIONS = {
    "dice": Fraction(both_below=2.0),
    "jaccard": Fraction(),
    "matching": Fraction(neither_below=1.0),
    "rogerstanimoto": Fraction(one_above=2.0, one_below=2.0, neither_below=1.0),
    "russellrao": Fraction(neither_above=1.0, neither_below=1.0),
    "sokalsneath": Fraction(one_above=2.0, one_below=2.0),
    "yule": Fraction(is_yule=True),
}
BOOLEAN = tuple(_FRACTIONS)

register(Hamming("hamming", (), ("w",), is_triangular=True, packing=16))
for _name, _fraction in _FRACTIONS.items():
    _aliases = ("sokalmichener",) if _name == "rogerstanimoto" else ()
    _traits: Any = {"packing": 64, "copies_coincide": _name != "russellrao"}
    register(Boolean(_name, _aliases, ("w",), fraction=_fraction, **_traits))
