"""Columns of text: the words that a cluster's rows have, and that the other rows lack."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.explain.traits.base import Finding, Groups, Trait, count_values, plain
from valleys.runtime.arrays import Integers
from valleys.tables.cells import is_missing

_WORDS_SHOWN, _WORDS_IN_NAME = 5, 3
_READ_CHARACTERS = 2000  # Of each cell.
_LEAST_SHARE = 0.05
# The marks that stay are those of "isn't", "C++" and "C#".
_BETWEEN_WORDS = r"[^\pL\pM\pN'+#]+"
# A cluster of questions does have more "how" than others, but that is not what it is about. In
# other languages only the scores keep such words back.
_FUNCTION_WORDS = """
    a about after again all also am an and any are aren't as at be because been before being but
    by can can't cannot could couldn't did didn't do does doesn't doing don't for from get getting
    got had has hasn't have haven't having he her here him his how i i'd i'll i'm i've if in into
    is isn't it it's its just like may me might more much must my need no not of off on only or
    other our out please shall she should so some than that that's the their them then there
    there's these they this those to too us use used using very want was wasn't way we were what
    what's when where which while who why will with won't would you your
"""


def find_words(column: str, cells: pa.ChunkedArray, groups: Groups) -> Finding:
    rows, group, weights, sampled = groups.sample
    owners, codes, words = _split(cells.take(rows).combine_chunks())
    sizes = groups.by_group(group, weights)
    counts = count_values(group[owners], codes, weights[owners], sizes)
    # Only the words that a cluster has several times had a chance to stand out in it.
    rows_with = counts.inside * (sizes[1:] * sampled)[counts.labels]
    n_tried = np.count_nonzero(rows_with > 1.5) // groups.count
    is_sure = groups.beats_chance(counts.evidence * sampled[counts.labels], n_tried)
    is_sure |= (counts.inside - counts.outside > 1 - 1e-9) & (rows_with > 1.5)
    is_telling = (counts.inside >= _LEAST_SHARE) & (counts.inside >= 1.5 * counts.outside)
    counts = counts.take(is_sure & is_telling & (rows_with > 1.5))
    # Each word's part in the divergence of the cluster's words from those of all rows.
    counts, starts = counts.ranked(
        counts.inside * np.log(counts.inside / counts.overall), groups.count
    )
    scores = np.zeros(groups.count)
    np.maximum.at(scores, counts.labels, counts.inside - counts.outside)

    def trait(label: int) -> Trait:
        chosen: dict[str, float] = {}
        for entry in range(starts[label], starts[label + 1]):
            word = plain(words[int(counts.values[entry])].as_py(), 30)
            if not any(_are_one_word(word, other) for other in chosen):
                chosen[word] = float(counts.inside[entry])
            if len(chosen) == _WORDS_SHOWN:
                break
        text, short = ", ".join(chosen), ", ".join([*chosen][:_WORDS_IN_NAME])
        facts = {"words": [*chosen], "shares": [*chosen.values()]}
        return Trait(column, "words", text, short, float(scores[label]), facts)

    return Finding(scores, trait)


def _split(cells: pa.Array) -> tuple[Integers, Integers, pa.Array]:
    """Return a row and a word's code for each distinct word of each row, and the words."""
    text = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, _READ_CHARACTERS))
    lists = pc.split_pattern_regex(pc.replace_substring(text, "\u2019", "'"), _BETWEEN_WORDS)
    encoded = pc.utf8_trim(lists.flatten(), "'").dictionary_encode()
    words, codes = encoded.dictionary, encoded.indices.to_numpy()
    is_function = pc.is_in(
        words, pa.array([*_FUNCTION_WORDS.split(), "na", "nan", "null"], words.type)
    )
    is_word = pc.and_not(pc.match_substring_regex(words, r"\pL.|.\pL|\p{Han}"), is_function)
    counts = is_word.to_numpy(zero_copy_only=False)[codes]
    owners, base = pc.list_parent_indices(lists).to_numpy(), max(len(words), 1)
    owners, codes = np.divmod(np.unique(owners[counts] * base + codes[counts]), base)
    return owners, codes, words


def _are_one_word(one: str, other: str) -> bool:
    """Whether two words differ only in their endings, as "arrive" and "arrived" do."""
    shorter, longer = sorted([one, other], key=len)
    stem = shorter[: max(4, len(shorter) - 2)]
    is_inflected = len(stem) >= 4 and longer.startswith(stem) and len(longer) - len(stem) <= 5
    return is_inflected or longer == shorter + "s"


def are_names(sample: list[str]) -> bool:
    """Whether a column's cells are short and mostly distinct, as those of towns or products are."""
    is_short = sum(len(cell) <= 30 for cell in sample) >= 0.9 * len(sample)
    return is_short and len(set(sample)) >= 0.9 * len(sample) > 0


def examples(column: str, cells: list[str]) -> list[Trait]:
    """Name a cluster's typical rows."""
    if not (values := list(dict.fromkeys(cell for cell in cells if not is_missing(cell)))):
        return []
    text = f"such as {', '.join(plain(value, 30) for value in values)}"
    return [Trait(column, "examples", text, "", 0.0, {"values": values})]
