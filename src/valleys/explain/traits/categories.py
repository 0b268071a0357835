"""Columns of categories, and empty cells: the values that a cluster has more than its share of."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from valleys.explain.traits.base import Finding, Groups, Trait, count_values, percent, plain
from valleys.runtime.arrays import Flags, Integers
from valleys.tables.cells import is_missing

EMPTY = "empty"
_LEAST_EXCESS = 0.15  # Of the share inside over the share outside.
_NAMING_SHARE = 0.6
# These say nothing without their column's name.
_is_bare = re.compile(
    rf"yes|no|true|false|none|other|unknown|low|medium|high|{EMPTY}|.?.?|\S*\d.*", re.I
).fullmatch


def find_categories(column: str, cells: pa.ChunkedArray, groups: Groups) -> Finding:
    encoded = cells.combine_chunks().dictionary_encode()
    spellings = [EMPTY if is_missing(cell) else cell for cell in encoded.dictionary.to_pylist()]
    # People type one category in several cases. It goes by the first spelling.
    first: dict[str, int] = {}
    spellings.append(EMPTY)
    same = [first.setdefault(cell.strip().casefold(), at) for at, cell in enumerate(spellings)]
    codes = np.array(same)[encoded.indices.fill_null(-1).to_numpy()]
    return find_values(column, codes, spellings.__getitem__, groups)


def find_gaps(column: str, is_empty: Flags, groups: Groups) -> list[Finding]:
    if not is_empty.any():
        return []
    return [find_values(column, is_empty.astype(np.intp), ["", EMPTY].__getitem__, groups, [0])]


def find_values(
    column: str,
    codes: Integers,
    spell: Callable[[int], str],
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
        name, values = plain(column), [spell(code) for code in own.values.tolist()]
        share, overall = float(own.inside.sum()), float(own.overall.sum())
        text = f"{name}: {percent(share)} {' or '.join(map(plain, values))}"
        text += f" against {percent(overall)}" * (share < 0.9)
        short = re.sub(r"(?<=\w) \(.*\)$", "", plain(values[0]))
        short = f"{name} {short}" if _is_bare(short) else short
        facts = {"values": values, "share": share, "against": overall}
        short *= bool(own.inside[0] >= _NAMING_SHARE)
        return Trait(column, "category", text, short, min(float(scores[label]), 1), facts)

    return Finding(scores, trait)
