"""Layers, n_clusters and min_cluster_size."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys import extract
from wellformed import assert_well_formed


@pytest.fixture(scope="module")
def towns():
    """Three regions of four towns each."""
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(12), 150)
    centres = np.c_[200 * (truth // 4) + 10 * (truth % 2), 10 * (truth // 2 % 2)]
    return valleys.cluster(np.r_[rng.normal(centres), [[900, 900]]]), truth


def test_layers_nest_from_coarse_to_finer_than_the_default(towns):
    clusters, truth = towns
    counts = [layer.n_clusters for layer in clusters.layers]

    assert counts == sorted(set(counts)) and len(counts) <= 7
    assert {3, 12} < set(counts) and counts[-1] > 12
    assert clusters.layers[counts.index(12)] is clusters
    assert adjusted_rand_score(truth // 4, clusters.layers[counts.index(3)].labels[:-1]) == 1
    for coarse, fine in pairwise(clusters.layers):
        assert_well_formed(fine)
        assert len(set(zip(coarse.labels, fine.labels, strict=True))) == fine.n_clusters + 1
        assert_array_equal(extract.auto(clusters.ordering, fine.n_clusters).labels, fine.labels)


@pytest.mark.parametrize("count", [1, 2, 7, 12, 13, 60])
def test_any_count_in_the_range_is_had_with_no_search(towns, count, monkeypatch):
    monkeypatch.setattr("valleys.search.choice.SEARCHES", [])

    clusters = extract.auto(towns[0].ordering, n_clusters=count)

    assert (clusters.n_clusters, clusters.n_noise) == (count, 1)
    assert clusters.parameters == {"n_clusters": count}
    assert_well_formed(clusters)


def test_the_count_parts_classes_that_the_default_leaves_together():
    rng = np.random.default_rng(1)
    truth = np.repeat([0, 1, 2], 100)
    points = rng.normal(np.array([[0, 0], [3.2, 0], [30, 0]])[truth])

    assert adjusted_rand_score(truth, valleys.cluster(points, n_clusters=3).labels) > 0.8


def test_a_count_that_cannot_be_had_gets_the_range(towns):
    with pytest.raises(ValueError, match=r"from 1 to (\d+) clusters") as error:
        extract.auto(towns[0].ordering, n_clusters=1000)
    most = int(error.value.args[0].split()[-2])
    assert extract.auto(towns[0].ordering, n_clusters=most).n_clusters == most
    with pytest.raises(ValueError, match=r"from 3 to .* max_eps"):
        valleys.cluster(towns[0].ordering.points, n_clusters=2, max_eps=20)


@pytest.mark.parametrize("wrong", [{"n_clusters": 0}, {"n_clusters": 2.5}, {"min_cluster_size": 1}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        valleys.cluster([[0], [1]], **wrong)


@pytest.mark.parametrize(("least", "count"), [(100, 12), (500, 3), (1500, 1), (5000, 0)])
def test_no_cluster_is_smaller_than_the_least_size(towns, least, count):
    clusters = extract.auto(towns[0].ordering, min_cluster_size=least)

    assert clusters.n_clusters == count
    assert (np.bincount(clusters.labels + 1)[1:] >= least).all()


def test_a_small_group_far_from_a_large_one_is_noise_and_no_slope():
    rng = np.random.default_rng(0)
    points = rng.normal(np.repeat([[0, 0], [20, 0], [60, 0]], [300, 300, 20], axis=0))

    for clusters in valleys.cluster(points, min_cluster_size=50), valleys.cluster(points, 50):
        assert_array_equal(np.bincount(clusters.labels + 1), [20, 300, 300])


def test_a_saved_result_has_the_same_layers(towns, tmp_path):
    valleys.save(towns[0], tmp_path / "towns.npz")

    for saved, own in zip(
        valleys.load(tmp_path / "towns.npz").layers, towns[0].layers, strict=True
    ):
        assert_array_equal(saved.labels, own.labels)


def test_layers_keep_the_rows_of_a_frame_with_gaps(towns):
    frame = pd.DataFrame(towns[0].ordering.points, columns=["x", "y"])
    frame.loc[5, "x"] = np.nan

    layers = valleys.cluster(frame).layers

    assert len(layers) > 2
    assert all(len(layer.labels) == len(frame) and layer.labels[5] == -1 for layer in layers)


def test_another_method_is_its_own_layer(towns):
    clusters = extract.threshold(towns[0].ordering, 1)

    assert clusters.layers == [clusters]
