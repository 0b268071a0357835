from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plots
from valleys import extract

ORDERING = plots.line(0, 10, 1, 11, 2, 12, 50, min_samples=2)


def test_labels_follow_the_spans_as_given():
    clusters = extract.ranges(ORDERING, [(3, 6), (0, 3)])
    assert_array_equal(clusters.labels, [1, 0, 1, 0, 1, 0, -1])


def test_outer_span_keeps_the_rest_of_its_rows():
    clusters = extract.ranges(ORDERING, [(0, 3), (0, 6)])
    assert_array_equal(clusters.labels, [0, 1, 0, 1, 0, 1, -1])
    assert_array_equal(clusters.tree.size, [6, 3])
    assert_array_equal(clusters.labels_at(0), [0, 0, 0, 0, 0, 0, -1])


def test_a_list_of_spans_is_one_cluster():
    clusters = extract.ranges(ORDERING, [(2, 4), [(0, 2), (5, 7)]])
    assert_array_equal(clusters.labels[ORDERING.order], [1, 1, 0, 0, -1, 1, 1])
    assert_array_equal(extract.ranges(ORDERING, **clusters.parameters).labels, clusters.labels)


def test_no_span_gives_no_cluster():
    assert extract.ranges(ORDERING, []).n_noise == 7


def test_spans_can_be_picked_from_a_plot_of_levels():
    assert extract.ranges(replace(ORDERING, levels=np.ones(7, int)), [(0, 3)]).n_noise == 4


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 4), (3, 6)], r"\(0, 4\) and \(3, 6\) overlap"),
        ([(0, 7), (0, 4), (1, 2), (3, 6)], r"\(0, 4\) and \(3, 6\) overlap"),
        ([(0, 3), (0, 3)], "no row of its own"),
        ([(0, 6), (0, 3), (3, 6)], r"\(0, 6\) has no row of its own"),
        ([(0, 8)], "0 <= start < stop <= 7"),
        ([(-1, 3)], "0 <= start < stop <= 7"),
        ([(3, 3)], "0 <= start < stop <= 7"),
        ([(0.5, 3)], "pairs of whole numbers"),
        ([0, 3], "pairs of whole numbers"),
        ([(0, 3), (4,)], "pairs of whole numbers"),
    ],
)
def test_bad_spans_are_named(spans, message):
    with pytest.raises(ValueError, match=message):
        extract.ranges(ORDERING, spans)
