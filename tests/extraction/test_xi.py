from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import cluster_optics_xi

import plots
from valleys import extract
from valleys.extraction.spans import from_spans
from valleys.extraction.xi import classic_xi

NESTED = (0, 1, 2, 3, 8, 9, 10, 11, 100, 101, 102, 103, 108, 109, 110, 111)


def classic(ordering, xi=0.05, min_cluster_size=2, **options):
    arrays = ordering.reachability, ordering.predecessor, ordering.order
    return classic_xi(
        *arrays,
        xi=xi,
        min_samples=ordering.min_samples,
        min_cluster_size=min_cluster_size,
        **options,
    )


def assert_equals_scikit_learn(reachability, predecessor, order, rng):
    options = {
        "xi": rng.choice([0, 0.001, 0.05, 0.2, 0.5]),
        "min_samples": int(rng.integers(2, 6)),
        "min_cluster_size": int(rng.integers(2, 6)),
        "predecessor_correction": bool(rng.integers(2)),
    }
    with np.errstate(all="ignore"):
        expected_labels, expected_hierarchy = cluster_optics_xi(
            reachability=reachability, predecessor=predecessor, ordering=order, **options
        )
    labels, hierarchy = classic_xi(reachability, predecessor, order, **options)
    assert_array_equal(hierarchy, expected_hierarchy.reshape(-1, 2))
    assert_array_equal(labels, expected_labels)
    ordering = replace(plots.of_bars(reachability), order=order)
    assert_array_equal(from_spans(ordering, hierarchy + np.array([0, 1]), "xi", {}).labels, labels)


def test_classic_rules_equal_scikit_learns_on_orderings():
    for ordering, _, rng in plots.cases(200):
        if len(ordering) > 5:
            arrays = ordering.reachability, ordering.predecessor, ordering.order
            assert_equals_scikit_learn(*arrays, rng)


def test_classic_rules_equal_scikit_learns_on_any_bars():
    rng = np.random.default_rng(0)
    for trial in range(300):
        order = rng.permutation(80)
        wandering = np.exp(np.cumsum(rng.normal(0, 0.15, 80)).round(1))
        reachability = np.empty(80)
        reachability[order] = wandering if trial % 2 else rng.choice([0, 1, 1, 2, 3, np.inf], 80)
        assert_equals_scikit_learn(reachability, rng.integers(-1, 80, 80), order, rng)


def test_more_valleys_than_rows_are_all_reported():
    hierarchy = classic(plots.of_bars([5, 1, 2] * 20), xi=0)[1]
    assert len(hierarchy) == 20 * 21 // 2


def test_rim_rule_only_lowers_the_ends_of_the_classic_valleys():
    for ordering, _, _ in plots.cases(200, weighted=False):
        bars, expected = ordering.plot, set()
        for start, end in classic(ordering, min_cluster_size=3)[1].tolist():
            while bars[end] > bars[start]:
                end -= 1
            if end - start + 1 >= 3:
                expected.add((start, end + 1))
        assert set(plots.spans(extract.xi(ordering, min_cluster_size=3))) == expected


def test_far_point_is_noise_whether_it_comes_first_or_last():
    values = (0, 1, 2, 3, 50, 51, 52, 53, 500)
    last, first = plots.line(*values, min_samples=3), plots.line(*values[::-1], min_samples=3)
    assert_array_equal(extract.xi(last).labels, [0, 0, 0, 0, 1, 1, 1, 1, -1])
    assert_array_equal(extract.xi(first).labels, [-1, 0, 0, 0, 0, 1, 1, 1, 1])
    assert classic(last)[0][-1] == 1


def test_point_reached_from_outside_leaves_the_valley_when_rows_are_shuffled():
    order = np.random.default_rng(0).permutation(10)
    positions = np.argsort(order)
    bars = np.array([np.inf, 1, 1, 1, 1, 10, 1, 1, 1, 12])
    sources = np.append(-1, order[[0, 1, 2, 3, 4, 5, 6, 7, 0]])
    labels, _ = classic_xi(
        bars[positions], sources[positions], order, xi=0.05, min_samples=3, min_cluster_size=3
    )
    assert_array_equal(labels[order], [0, 0, 0, 0, 0, 1, 1, 1, 1, -1])


def test_nested_valleys_give_labels_at_each_depth():
    clusters = extract.xi(plots.line(*NESTED, min_samples=2))
    assert_array_equal(clusters.tree.parent, [-1, 0, 1, 1, 0, 4, 4])
    assert_array_equal(clusters.tree.height, [89, 5, 1, 1, 5, 1, 1])
    for depth, count in enumerate([1, 2, 4, 4]):
        assert_array_equal(clusters.labels_at(depth), np.repeat(np.arange(count), 16 // count))
    assert_array_equal(clusters.labels, clusters.labels_at(2))


@pytest.mark.parametrize(("min_cluster_size", "count"), [(4, 4), (5, 2), (9, 1)])
def test_parents_stand_in_for_valleys_that_are_too_small(min_cluster_size, count):
    clusters = extract.xi(plots.line(*NESTED, min_samples=2), min_cluster_size=min_cluster_size)
    assert_array_equal(clusters.labels, np.repeat(np.arange(count), 16 // count))


def test_infinite_and_zero_bars_bound_valleys():
    unreachable = plots.line(0, 1, 2, 3, 50, 51, 52, 53, 500, min_samples=3, max_eps=5)
    duplicates = plots.line(4, 4, 4, 4, 9, 9, 9, 9, min_samples=3)
    for ordering in unreachable, duplicates:
        assert plots.groups(extract.xi(ordering).labels) == [[0, 1, 2, 3], [4, 5, 6, 7]]
