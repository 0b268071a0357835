import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import valleys
from valleys import extract
from valleys.explain.stability import best_jaccard

RNG = np.random.default_rng(0)
DISCS = RNG.random((900, 2)) + np.repeat([[0, 0], [4, 0], [0, 4]], 300, axis=0)
NOISE = RNG.random((2000, 2))
REAL = {
    "auto": {},
    "gradient": {"width": 1, "min_cluster_size": 100},
    "maxima": {"ratio": 0.3, "min_cluster_size": 50},
    "ranges": {"spans": [(0, 300), (300, 600), (600, 900)]},
    "stable": {"min_cluster_size": 50},
    "threshold": {"n_clusters": 3},
    "xi": {"xi": 0.5, "min_cluster_size": 50},
}


def test_overlaps_equal_those_of_sets():
    labels, others = RNG.integers(-1, 5, (2, 60))
    ours, theirs = ([{*np.flatnonzero(each == k)} for k in range(5)] for each in (labels, others))

    expected = [max(len(one & other) / len(one | other) for other in theirs) for one in ours]

    assert_allclose(best_jaccard(labels, others, np.ones(60), 5), expected)


@pytest.mark.parametrize("method", extract.METHODS)
def test_real_clusters_score_high_by_every_method(method):
    clusters = extract.METHODS[method](valleys.optics(DISCS, 10), **REAL[method])

    assert clusters.n_clusters == 3 and clusters.stability().min() > 0.9


@pytest.mark.parametrize(
    "cut",
    [
        lambda ordering: extract.threshold(ordering, np.quantile(ordering.core_distances, 0.3)),
        lambda ordering: extract.stable(ordering, 30, cluster_selection_method="leaf"),
        lambda ordering: extract.ranges(ordering, [(0, 1000), (1000, 2000)]),
    ],
)
def test_cuts_through_noise_score_about_a_half(cut):
    assert 0.35 < cut(valleys.optics(NOISE, 10)).stability().mean() < 0.65


def test_clusters_that_were_forced_on_the_default_are_unstable():
    scores = valleys.cluster(DISCS, n_clusters=6).stability()

    assert len(scores) == 6 and np.sort(scores)[:3].max() < 0.7


def test_each_layer_is_compared_with_its_like():
    pairs = valleys.cluster(np.vstack([DISCS, DISCS + 100]))

    layers = {layer.n_clusters: layer for layer in pairs.layers}
    assert layers[2].stability(4).min() > 0.9 and layers[6].stability(4).min() > 0.9


def test_spans_that_were_joined_are_as_stable_as_their_parts():
    clusters = extract.ranges(valleys.optics(DISCS, 10), [[(0, 300), (600, 900)], (300, 450)])

    assert_allclose(clusters.stability(), [1, 0.5], atol=0.15)


def test_it_is_repeatable_on_any_threads_and_after_saving(tmp_path, capsys):
    clusters = extract.xi(valleys.optics(NOISE, 10))
    valleys.save(clusters, tmp_path / "run.npz")

    scores = clusters.stability(3, n_jobs=1, progress=True)

    assert "Stability" in capsys.readouterr().err
    assert_array_equal(valleys.load(tmp_path / "run.npz").stability(3, n_jobs=4), scores)
    assert (clusters.stability(3, random_state=1) != scores).any()


def test_a_heavy_row_is_as_stable_as_its_copies():
    ordering = valleys.optics([[0], [10], [20]], 10, sample_weight=[100, 100, 10])

    scores = extract.threshold(ordering, 1).stability(100)

    assert_allclose(scores, [1, 1, 0.6], atol=0.1)


def test_filled_clusters_are_compared_with_filled_refits():
    clusters = extract.threshold(valleys.optics(DISCS, 40), 0.24)

    assert (
        clusters.n_clusters == 3 and clusters.n_noise and clusters.filled().stability().min() > 0.9
    )


def test_other_orderings_are_repeated_by_their_own_algorithm():
    lines = np.r_[np.c_[RNG.random(200), np.zeros(200)], np.c_[np.full(200, 2), RNG.random(200)]]

    assert valleys.hisc(lines).stability(2).min() > 0.9
    assert extract.stable(valleys.fast_optics(DISCS, 10), 100).stability(2).min() > 0.9


def test_no_cluster_tiny_data_and_no_points():
    ordering = valleys.optics([[0], [1], [2]], 2)

    assert extract.threshold(ordering, 0).stability().shape == (0,)
    assert 0 <= extract.threshold(ordering, 5).stability()[0] <= 1
    with pytest.raises(ValueError, match="needs the points"):
        extract.auto(valleys.optics(1 - np.eye(9), metric="precomputed")).stability()
    with pytest.raises(ValueError, match="n_resamples"):
        extract.threshold(ordering, 5).stability(0)
