import numpy as np
from numpy.testing import assert_array_equal

import plots
from valleys import extract


def textbook(bars, weights, ratio, least, window, similar):
    """Return the spans of the tree, and those of its leaves."""

    def is_peak(i):
        highest = bars[max(1, i - window) : i + window + 1].max()
        return np.isinf(bars[i]) or (bars[i - 1] < bars[i] == highest)

    def is_large(start, stop):
        return weights[start:stop].sum() > least - 1e-9

    def split(start, stop, peaks, made_at):
        for used, peak in enumerate(peaks):
            sides = bars[start + 1 : peak], bars[peak + 1 : stop]
            if all(side.mean() <= ratio * bars[peak] for side in sides if len(side)):
                kept = [side for side in [(start, peak), (peak, stop)] if is_large(*side)]
                if not kept:
                    break
                if made_at is None or bars[peak] < similar * made_at:
                    spans.add((start, stop))
                for low, high in kept:
                    split(low, high, [i for i in peaks[used:] if low < i < high], bars[peak])
                return
        spans.add((start, stop))
        leaves.add((start, stop))

    spans, leaves = set(), set()
    if is_large(0, len(bars)):
        peaks = sorted(filter(is_peak, range(1, len(bars))), key=lambda i: -bars[i])
        split(0, len(bars), peaks, None)
    return spans, leaves


def test_tree_equals_the_textbooks():
    for ordering, _, rng in plots.cases(200):
        ratio, similar = rng.uniform(0.5, 1, 2)
        least, window = int(rng.integers(2, 7)), int(rng.integers(1, 5))
        weights = plots.weights_of(ordering)[ordering.order]
        spans, leaves = (
            {span for span in found if plots.is_connected(ordering, *span)}
            for found in textbook(ordering.plot, weights, ratio, least, window, similar)
        )

        clusters = extract.maxima(
            ordering, ratio, min_cluster_size=least, window=window, similar=similar
        )

        assert set(plots.spans(clusters)) == spans
        expected = [list(range(*leaf)) for leaf in sorted(leaves)]
        assert plots.groups(clusters.labels[ordering.order]) == expected


def test_splits_of_similar_height_give_siblings():
    ordering = plots.of_bars([np.inf, 1, 1, 10, 1, 1, 9.5, 1, 1, 5, 1, 1])
    tree = extract.maxima(ordering, min_cluster_size=2).tree
    assert_array_equal(tree.start, [0, 0, 3, 6, 6, 9])
    assert_array_equal(tree.parent, [-1, 0, 0, 0, 3, 3])


def test_a_huge_bar_does_not_drown_the_means_after_it():
    ordering = plots.of_bars([np.inf, 1, 1, 1e30, 1, 1, 1.1, 1, 1])
    labels = extract.maxima(ordering, min_cluster_size=2).labels
    assert_array_equal(labels, [0, 0, 0, 1, 1, 1, 1, 1, 1])
