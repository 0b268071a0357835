"""Columns of categories, and empty cells: the values that a cluster has more than its share of."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from valleys.explain.traits.base import Finding, Groups, Trait, count_values, percent, plain
from valleys.runtime.arrays import Flags, Floats, Integers
from valleys.tables import names
from valleys.tables.cells import is_missing

EMPTY = "empty"
_LEAST_EXCESS = 0.15  # Of the share inside over the share outside.
_NAMING_SHARE = 0.6
_MOST_CODES, _ROWS_OF_A_CODE = 10, 5
# These say nothing without their column's name.
_is_bare = re.compile(
    rf"yes|no|true|false|none|other|unknown|low|medium|high|{EMPTY}|.?.?|\S*\d.*", re.I
).fullmatch


def encode_cells(cells: pa.ChunkedArray) -> tuple[Integers, list[str]]:
    """Return a code for each row, and the codes' spellings."""
    encoded = cells.combine_chunks().dictionary_encode()
    spellings = [EMPTY if is_missing(cell) else cell for cell in encoded.dictionary.to_pylist()]
    # People type one category in several cases. It goes by the first spelling.
    first: dict[str, int] = {}
    spellings.append(EMPTY)
    same = [first.setdefault(cell.strip().casefold(), at) for at, cell in enumerate(spellings)]
    return np.array(same)[encoded.indices.fill_null(-1).to_numpy()], spellings


def encode_numbers(
    column: str, values: Floats, is_matrix: bool
) -> tuple[Integers, list[str]] | None:
    """Do the same for flags, codes and grades, whose mean or median would say little.

    Those are 0 and 1, or a few much repeated whole numbers under a name that is no amount's.
    """
    for some in values[:1000], values:  # The first rows rule out most columns.
        distinct = np.unique(some[np.isfinite(some)])
        if len(distinct) > _MOST_CODES or (distinct % 1).any():
            return None
    are_repeated = len(values) >= _ROWS_OF_A_CODE * len(distinct)
    are_codes = are_repeated and not (is_matrix or names.is_amount(column))
    if not (are_codes or distinct.tolist() == [0, 1]) or len(distinct) < 2:
        return None
    codes = np.where(np.isfinite(values), distinct.searchsorted(values), len(distinct))
    return codes, [*(f"{value + 0:.0f}" for value in distinct), EMPTY]


def without_aside(value: str) -> str:
    """Drop what ends a value in brackets, such as a species' Latin name."""
    return re.sub(r"(?<=\w) \(.*\)$", "", value[:200])


def find_gaps(column: str, is_empty: Flags, groups: Groups) -> list[Finding]:
    if not is_empty.any():
        return []
    return [find_values(column, is_empty.astype(np.intp), ["", EMPTY], groups, [0])]


def find_values(
    column: str,
    codes: Integers,
    spellings: Sequence[str],
    groups: Groups,
    silent: Sequence[int] = (),
) -> Finding:
    """Find each cluster's one or two most telling codes, other than the ``silent`` ones."""
    sizes = groups.by_group(groups.groups, groups.weights)
    counts = count_values(groups.groups, codes, groups.weights, sizes)
    n_values = np.count_nonzero(np.bincount(codes))
    is_large = counts.inside - counts.outside >= _LEAST_EXCESS
    is_perfect = (counts.inside - counts.outside > 1 - 1e-9) & (groups.sizes[counts.labels] > 1)
    is_sure = groups.beats_chance(counts.evidence, n_values) | is_perfect
    counts = counts.take(is_large & is_sure & ~np.isin(counts.values, silent))
    counts, starts = counts.ranked(counts.inside - counts.outside, groups.count)
    is_shown = np.arange(len(counts.labels)) < starts[counts.labels] + 2
    scores = groups.totals(counts.labels + 1, (counts.inside - counts.outside) * is_shown)[0]

    def trait(label: int) -> Trait:
        own = counts.take(slice(starts[label], min(starts[label] + 2, starts[label + 1])))
        name, values = plain(column), [spellings[code] for code in own.values.tolist()]
        share, overall = float(own.inside.sum()), float(own.overall.sum())
        text = f"{name}: {percent(share)} {' or '.join(map(plain, values))}"
        if values[0].lstrip("-").isdecimal():  # "74% 1" would be hard to read.
            text = f"{name} is {' or '.join(map(plain, sorted(values)))} in {percent(share)}"
        text += f" against {percent(overall)}" * (share < 0.9)
        short = without_aside(plain(values[0]))
        short = f"{name} {short}" if _is_bare(short) else short
        facts = {"values": values, "share": share, "against": overall}
        short *= bool(own.inside[0] >= _NAMING_SHARE)
        return Trait(column, "category", text, short, min(float(scores[label]), 1), facts)

    return Finding(scores, trait)
