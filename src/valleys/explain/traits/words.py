"""Columns of text: the words that a cluster's rows have, and that the other rows lack."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from valleys.explain.traits.base import Finding, Groups, Trait, count_values, plain
from valleys.runtime.arrays import Integers
from valleys.tables.cells import is_missing

_WORDS_WEIGHED, _WORDS_SHOWN, _WORDS_IN_NAME = 12, 5, 3
_PHRASE_LENGTH = 30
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
# The like in Chinese, and the syllables in which Japanese writes its grammar.
_FUNCTION_CHARACTERS = r"[的了吗呢吧啊我你您他她它们是很]|什么|怎么|请问|\p{Hiragana}+"
_HAN = re.compile("[\u3400-\u9fff]")


class Tokens(NamedTuple):
    """The words of some cells in turn, each as its cell's number and its place in ``words``."""

    owners: Integers
    codes: Integers
    words: pa.Array


def find_words(column: str, cells: pa.ChunkedArray, groups: Groups) -> Finding:
    rows, group, weights, sampled = groups.sample
    by_group = group.argsort(kind="stable")
    rows, group, weights = rows[by_group], group[by_group], weights[by_group]
    tokens = _split(cells.take(rows).combine_chunks())
    firsts = tokens.owners.searchsorted(group.searchsorted(np.arange(groups.count + 2)))
    owners, codes = _once_a_cell(tokens)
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
        best = counts.take(slice(starts[label], starts[label + 1])).take(slice(_WORDS_WEIGHED))
        own = slice(firsts[label + 1], firsts[label + 2])
        words = tokens.words.take(best.values).to_pylist()
        phrases = {
            plain(_spell([words[at] for at in ranks]), _PHRASE_LENGTH): best.inside[ranks].min()
            for ranks in _phrases(tokens.owners[own], tokens.codes[own], best.values, words)
        }
        chosen = {phrase: float(phrases[phrase]) for phrase in _distinct([*phrases])[:_WORDS_SHOWN]}
        text, short = ", ".join(chosen), ", ".join([*chosen][:_WORDS_IN_NAME])
        facts = {"words": [*chosen], "shares": [*chosen.values()]}
        return Trait(column, "words", text, short, float(scores[label]), facts)

    return Finding(scores, trait)


def _split(cells: pa.Array) -> Tokens:
    text = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, _READ_CHARACTERS))
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(text, "\u2019", "'")
        text = pc.replace_substring_regex(text, _FUNCTION_CHARACTERS, " ")
        # Chinese has no spaces, so its words are looked for among the bigrams of characters, as in
        # Lucene's CJKAnalyzer: ABC becomes "A AB BC C".
        text = pc.replace_substring_regex(text, f"{_HAN.pattern}+", r" \0 ")
        text = pc.replace_substring_regex(text, _HAN.pattern, r"\0 \0")
    # Where a clause ends, an empty word keeps a phrase from running on.
    text = pc.replace_substring_regex(text, r"[,.;:!?]\s", " ' ")
    lists = pc.split_pattern_regex(text, _BETWEEN_WORDS)
    encoded = pc.utf8_trim(lists.flatten(), "'").dictionary_encode()
    owners = pc.list_parent_indices(lists).to_numpy()
    return Tokens(owners, encoded.indices.to_numpy(), encoded.dictionary)


def _once_a_cell(tokens: Tokens) -> tuple[Integers, Integers]:
    """Return a cell's number and a code for each distinct word of each cell that has a meaning."""
    owners, codes, words = tokens
    is_function = pc.is_in(
        words, pa.array([*_FUNCTION_WORDS.split(), "na", "nan", "null"], words.type)
    )
    is_word = pc.and_not(pc.match_substring_regex(words, r"\pL.|.\pL|\p{Han}"), is_function)
    counts, base = is_word.to_numpy(zero_copy_only=False)[codes], max(len(words), 1)
    return np.divmod(np.unique(owners[counts] * base + codes[counts]), base)


def _phrases(
    owners: Integers, codes: Integers, best: Integers, words: list[str]
) -> list[list[int]]:
    """Chain the best words that mostly follow each other, as "top" and "up" do, by their ranks."""
    at, ranks = np.nonzero(codes[:, None] == best)
    follows = (np.diff(at) == 1) & (np.diff(owners[at]) == 0)
    pairs = np.zeros((len(best), len(best)))
    np.add.at(pairs, (ranks[:-1][follows], ranks[1:][follows]), 1)
    uses = np.bincount(ranks, minlength=len(best))
    dice = 2 * pairs / np.add.outer(uses, uses)
    phrases = [[rank] for rank in range(len(best))]
    for one, other in sorted(np.argwhere(dice > 0.5).tolist(), key=lambda pair: -dice[*pair]):
        left, right = (next(each for each in phrases if rank in each) for rank in (one, other))
        joins = left is not right and (left[-1], right[0]) == (one, other)
        if _HAN.match(words[one]):  # The bigrams of one word are about equally common.
            joins &= words[one][-1] == words[other][0] and dice[one, other] > 0.8
        if joins and len(_spell([words[rank] for rank in left + right])) <= _PHRASE_LENGTH:
            phrases.remove(right)
            left += right
    return sorted(phrases, key=min)


def _spell(words: list[str]) -> str:
    """Join words with spaces, and bigrams by the character that they share."""
    phrase = words[0]
    for word in words[1:]:
        phrase += word[1:] if _HAN.match(word) and phrase[-1] == word[0] else f" {word}"
    return phrase


def _distinct(phrases: list[str]) -> list[str]:
    """Leave out those whose words have come before, and characters that another phrase holds."""
    kept: list[str] = []
    for phrase in phrases:
        said = " ".join(kept).split()
        is_said = all(any(_are_one_word(one, other) for other in said) for one in phrase.split())
        is_part = _HAN.match(phrase) and sum(phrase in other for other in phrases) > 1
        kept += [phrase] * (not is_said and not is_part)
    return kept


def _are_one_word(one: str, other: str) -> bool:
    """Whether two words differ only in their endings, as "arrive" and "arrived" do."""
    shorter, longer = sorted([one, other], key=len)
    stem = shorter[: max(4, len(shorter) - 2)]
    is_inflected = len(stem) >= 4 and longer.startswith(stem) and len(longer) - len(stem) <= 5
    return is_inflected or longer in (shorter, shorter + "s")


def are_names(sample: list[str]) -> bool:
    """Whether a column's cells are short and mostly distinct, as those of towns or products are."""
    is_short = sum(
        len(cell) + 2 * len(_HAN.findall(cell[:31])) <= 30 for cell in sample
    ) >= 0.9 * len(sample)
    return is_short and len(set(sample)) >= 0.9 * len(sample) > 0


def examples(column: str, cells: list[str], is_naming: bool) -> list[Trait]:
    """Name some of a cluster's rows. The first may give its name to the cluster."""
    if not (values := list(dict.fromkeys(cell for cell in cells if not is_missing(cell)))):
        return []
    text = f"such as {', '.join(plain(value, 30) for value in values)}"
    short = plain(values[0], 30) * is_naming
    return [Trait(column, "examples", text, short, 0.0, {"values": values})]
