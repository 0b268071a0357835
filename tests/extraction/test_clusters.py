"""What holds for the result of every method."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naive
import plots
from valleys import extract
from valleys.extraction.clustering import from_labels
from valleys.extraction.spans import from_spans
from wellformed import assert_well_formed

METHODS = {
    "gradient": extract.gradient,
    "maxima": extract.maxima,
    "ranges": lambda ordering: extract.ranges(ordering, [(len(ordering) // 2, len(ordering))]),
    "single": lambda ordering: extract.stable(ordering, allow_single_cluster=True),
    "stable": extract.stable,
    "threshold": lambda ordering: extract.threshold(
        ordering, min(np.sort(ordering.core_distances)[len(ordering) // 2], ordering.max_eps)
    ),
    "xi": extract.xi,
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@every_method
def test_results_are_well_formed(method):
    for ordering, _, _ in plots.cases(100):
        assert_well_formed(method(ordering))


@every_method
@pytest.mark.parametrize(
    "ordering",
    [
        plots.line(7, min_samples=1),
        plots.line(7, 7, 7, 7, 7, 7, min_samples=3),
        plots.line(0, 10, 20, 30, 40, 50, min_samples=2, max_eps=1),
    ],
    ids=["one row", "all equal", "no core point"],
)
def test_degenerate_plots_give_results_that_print(method, ordering):
    clusters = method(ordering)
    assert_well_formed(clusters)
    assert f"{clusters.n_clusters} cluster" in repr(clusters)
    assert "parent" in repr(clusters.tree)
    assert "<th>extent</th>" in clusters.summary()._repr_html_()


@every_method
@pytest.mark.parametrize("unit", [2.0**-300, 2.0**300])
def test_the_unit_does_not_matter(method, unit):
    for ordering, _, _ in plots.cases(20):
        scaled = naive.optics(
            ordering.points * unit, ordering.min_samples, ordering.max_eps * unit, ordering.weights
        )
        assert_array_equal(method(scaled).labels, method(ordering).labels)


@every_method
def test_pickling_keeps_the_labels_and_the_ordering(method):
    clusters = method(plots.line(0, 1, 2, 3, 4, 50, 51, 52, 53, 54, min_samples=2))
    restored = pickle.loads(pickle.dumps(clusters))
    assert_array_equal(restored.labels, clusters.labels)
    assert_array_equal(method(restored.ordering).labels, clusters.labels)


@pytest.mark.parametrize("name", ["gradient", "maxima", "stable", "threshold", "xi"])
def test_parameters_repeat_the_result(name):
    for ordering, _, _ in plots.cases(10):
        clusters = METHODS[name](ordering)
        repeated = extract.METHODS[clusters.method](ordering, **clusters.parameters)
        assert_array_equal(repeated.labels, clusters.labels)


@pytest.mark.parametrize(
    ("name", "options"),
    [("stable", {}), ("xi", {"xi": 1e-9}), ("maxima", {"window": 1, "ratio": 1, "similar": 1})],
)
def test_very_deep_hierarchy(name, options):
    levels = 50_000
    bars = np.ones(2 * levels)
    bars[::2] = np.arange(levels) + 2
    bars[0] = np.inf
    clusters = extract.METHODS[name](plots.of_bars(bars), min_cluster_size=2, **options)
    depth = clusters.tree.depth.max()
    assert depth >= levels - 3
    assert_array_equal(clusters.labels_at(depth), np.arange(2 * levels) // 2)


def test_heights_of_spans_are_their_highest_inner_bars():
    for ordering, _, _ in plots.cases(50):
        clusters = extract.gradient(ordering)
        expected = [ordering.plot[a + 1 : b].max(initial=0) for a, b in plots.spans(clusters)]
        assert_array_equal(clusters.tree.height, expected)


def test_span_inside_two_that_cross_gives_the_label():
    clusters = from_spans(plots.of_bars(np.ones(8)), np.array([[0, 6], [2, 8], [3, 5]]), "mine", {})
    assert_array_equal(clusters.labels, [-1, -1, -1, 0, 0, -1, -1, -1])


def test_labels_alone_give_a_flat_tree():
    ordering = plots.line(0, 10, 1, 12, 3, 50, min_samples=2)
    clusters = extract.Clusters.of(from_labels(ordering, np.array([1, 0, 1, 0, 1, -1]), "mine", {}))
    assert plots.spans(clusters) == [(3, 5), (0, 3)]
    assert_array_equal(clusters.tree.height, [2, 2])
    assert_well_formed(clusters)


def test_strength_falls_with_density_even_beside_duplicates():
    clusters = extract.threshold(plots.line(0, 0, 1, 3, 7, 90, min_samples=2), 5)
    assert_array_equal(clusters.strength, [1, 1, 1, 0.5, 0.25, 0])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("threshold", {"eps": -1}, r"eps.*\[0, inf\], not -1"),
        ("threshold", {"eps": np.nan}, r"eps.*\[0, inf\], not nan"),
        ("threshold", {"eps": "1"}, r"eps.*\[0, inf\], not '1'"),
        ("threshold", {"n_clusters": 0}, "n_clusters.*at least 1"),
        ("threshold", {"n_clusters": 1.5}, "n_clusters must be a whole number"),
        ("xi", {"xi": 1}, r"xi.*\(0, 1\)"),
        ("xi", {"min_cluster_size": 0.5}, r"min_cluster_size.*\[2, inf\)"),
        ("maxima", {"ratio": 0}, r"ratio.*\(0, 1\]"),
        ("maxima", {"similar": 2}, r"similar.*\(0, 1\]"),
        ("maxima", {"window": 0}, "window.*at least 1"),
        ("gradient", {"angle": 180}, r"angle.*\(0, 180\)"),
        ("gradient", {"width": 0}, r"width.*\(0, inf\)"),
        ("stable", {"cluster_selection_method": "best"}, "'eom', 'leaf'"),
        ("stable", {"cluster_selection_epsilon": -1}, r"epsilon.*\[0, inf\]"),
        ("stable", {"max_cluster_size": 0}, r"max_cluster_size.*\[1, inf\]"),
    ],
)
def test_parameter_out_of_range_is_told_the_range(name, options, message):
    with pytest.raises(ValueError, match=message):
        extract.METHODS[name](plots.line(0, 1, 2, min_samples=2), **options)


@pytest.mark.parametrize("name", ["gradient", "linkage", "maxima", "stable", "threshold", "xi"])
def test_only_plots_of_distances_are_accepted(name):
    with pytest.raises(TypeError, match=r"Expected an Ordering.*not ndarray"):
        getattr(extract, name)(np.zeros((3, 2)))
    with pytest.raises(ValueError, match="has a level"):
        getattr(extract, name)(replace(plots.line(0, 1, min_samples=2), levels=np.ones(2, int)))
