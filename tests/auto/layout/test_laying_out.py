from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import valleys
from wellformed import assert_well_formed


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def topics(count=12, size=100, columns=160, spread=2.0, seed=0):
    """Topics that overlap so much that the density has no dips."""
    random = np.random.default_rng(seed)
    y = np.arange(count).repeat(size)
    X = random.normal(size=(count, columns))[y] + random.normal(0, spread, (len(y), columns))
    return unit(X).astype(np.float32), y


@pytest.fixture(scope="module")
def fitted():
    X, y = topics(size=120)
    is_new = np.arange(len(X)) % 6 == 0
    return valleys.cluster(X[~is_new]), X[~is_new], y[~is_new], X[is_new], y[is_new]


def test_topics_are_found_in_a_layout(fitted):
    clusters, X, y, _, _ = fitted
    assert_well_formed(clusters)
    assert adjusted_rand_score(y, clusters.labels) > 0.97
    assert "heights in a layout" in repr(clusters) and "layout" in repr(clusters.ordering)
    assert_array_equal(clusters.ordering.layout.points, X)


def test_the_ordering_is_the_exact_one_of_the_layout(fitted):
    clusters, X, *_ = fitted
    plain = valleys.optics(valleys.layout(X, 8), clusters.ordering.min_samples)
    assert_array_equal(plain.order, clusters.ordering.order)
    assert_array_equal(plain.reachability, clusters.ordering.reachability)


def test_new_rows_get_their_topics_and_unrelated_ones_none():
    X, y = topics(size=120, spread=1)
    clusters = valleys.cluster(X[::2])
    assert_array_equal(clusters.predict(X[::2]), clusters.labels)
    assert adjusted_rand_score(y, clusters.predict(X)) > 0.99
    unrelated = unit(np.random.default_rng(1).normal(size=(100, X.shape[1])))
    assert (clusters.predict(unrelated) < 0).mean() > 0.9


def test_a_saved_layout_predicts_and_maps_alike(fitted, tmp_path):
    clusters, X, _, new, _ = fitted
    valleys.save(clusters, tmp_path / "run.npz")
    loaded = valleys.load(tmp_path / "run.npz")
    assert_array_equal(loaded.predict(new), clusters.predict(new))
    assert_array_equal(loaded.ordering.layout.map(), valleys.layout(X))


def test_a_damaged_layout_is_refused(fitted, tmp_path):
    valleys.save(fitted[0], tmp_path / "run.npz")
    arrays = dict(np.load(tmp_path / "run.npz"))
    arrays["result.ordering.layout.neighbours"][3, 3] = 10**6
    np.savez(tmp_path / "run.npz", **arrays)
    with pytest.raises(ValueError, match="its layout"):
        valleys.load(tmp_path / "run.npz")


def test_unrelated_vectors_are_noise():
    X, y = topics(15, 150, 64, spread=0.7)
    X = np.r_[X, unit(np.random.default_rng(1).normal(size=(200, 64)))]
    labels = valleys.cluster(X, layout=True).labels
    assert adjusted_rand_score(y, labels[: len(y)]) == 1
    assert (labels[len(y) :] < 0).mean() > 0.8 and labels.max() == 14


@pytest.mark.parametrize("rows", [1200, 9000])
def test_threads_change_nothing(rows):
    X, _ = topics(10, rows // 10, 40)
    assert_array_equal(valleys.layout(X, 8, n_jobs=1), valleys.layout(X, 8, n_jobs=3))


def test_the_map_keeps_neighbours_together():
    random = np.random.default_rng(0)
    X = random.random((1500, 2)) @ random.normal(size=(2, 30))
    assert trustworthiness(X, valleys.layout(X)) > 0.99


@pytest.mark.parametrize(
    ("convert", "metric"),
    [
        (lambda X: X.astype(np.float16), "euclidean"),
        (lambda X: (X * 300).round().astype(np.int8), "cosine"),
        (lambda X: X, "manhattan"),
        (lambda X: csr_array(X * (X > 0)), "cosine"),
        (lambda X: X > 0, "jaccard"),
        (lambda X: cdist(X, X), "precomputed"),
    ],
)
def test_any_rows_with_neighbours_can_be_laid_out(convert, metric):
    X, y = topics(6, 60, spread=1)
    clusters = valleys.cluster(convert(X), metric=metric, layout=True)
    assert adjusted_rand_score(y, clusters.labels) > 0.97
    assert_array_equal(clusters.predict(convert(X)), clusters.labels)


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_copies_share_a_place_and_count_as_weights_do(convert):
    X, y = topics(6, 80, spread=1.5)
    copies = np.random.default_rng(0).zipf(2, len(X)).clip(max=40)
    repeated = valleys.cluster(convert(X.repeat(copies, axis=0)))
    weighted = valleys.cluster(convert(X), sample_weight=copies)
    assert_array_equal(repeated.ordering.points, weighted.ordering.points.repeat(copies, axis=0))
    for labels in repeated.labels, weighted.labels.repeat(copies):
        assert adjusted_rand_score(y.repeat(copies), labels) > 0.97


@pytest.mark.parametrize("rows", [1, 2, 3, 7, 17, 40])
@pytest.mark.parametrize("is_alike", [False, True])
def test_a_handful_of_rows_is_one_cluster(rows, is_alike):
    X = np.ones((rows, 30)) if is_alike else np.random.default_rng(0).normal(size=(rows, 30))
    assert np.isfinite(valleys.layout(X)).all()
    assert valleys.cluster(X, layout=True).n_clusters == 1


@pytest.mark.parametrize(
    ("rows", "columns", "draw"),
    [
        (300, 384, "normal"),
        (2000, 200, "normal"),
        (2000, 10, "uniform"),
        (5000, 50, "uniform"),
        (3000, 50, "normal"),
        (3000, 100, "uniform"),
    ],
)
def test_a_sample_without_clusters_stays_whole(rows, columns, draw):
    X = getattr(np.random.default_rng(0), draw)(size=(rows, columns))
    clusters = valleys.cluster(X, layout=True)
    assert clusters.n_clusters == 1 and clusters.n_noise < 0.01 * rows


@pytest.mark.parametrize("sizes", [[10] * 150, [2500, 10, 12], [1500, 1500, 40, 10, 10, 300]])
def test_groups_far_apart_are_found_exactly_whatever_their_sizes(sizes):
    random, y = np.random.default_rng(0), np.arange(len(sizes)).repeat(sizes)
    X = random.normal(0, 3, (len(sizes), 150))[y] + random.normal(size=(len(y), 150))
    assert adjusted_rand_score(y, valleys.cluster(X).labels) == 1


def stripe():
    X = np.random.default_rng(0).normal(size=(1500, 40))
    X[:, 0] = np.linspace(0, 80, len(X))
    return X


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (topics(columns=12)[0], {}),
        (topics(columns=60, spread=0.3)[0], {}),
        (topics(3)[0], {"layout": False}),
        (topics(3)[0], {"max_eps": 5}),
        (kneighbors_graph(topics(3)[0], 30, mode="distance"), {"metric": "precomputed"}),
        (stripe(), {}),
        (topics(columns=40)[0] / np.arange(1, 41), {}),
        (topics(columns=2)[0] @ np.random.default_rng(0).normal(size=(2, 200)), {}),
    ],
    ids=[
        "few columns",
        "gaps",
        "told",
        "a radius",
        "a sparse graph",
        "a stripe",
        "few axes",
        "few dimensions",
    ],
)
def test_rows_are_not_laid_out_without_need(X, options):
    assert valleys.cluster(X, **options).ordering.layout is None


def test_bad_options_are_named():
    X, _ = topics(2, 20)
    with pytest.raises(ValueError, match="layout must be"):
        valleys.cluster(X, layout="yes")
    for count in 0, 17, 2.5:
        with pytest.raises(ValueError, match="n_components must be"):
            valleys.layout(X, count)


@pytest.fixture(scope="module")
def themes():
    """Twelve topics in three themes."""
    random, y = np.random.default_rng(0), np.arange(12).repeat(100)
    centres = random.normal(0, 1.2, (3, 160)).repeat(4, axis=0) + random.normal(0, 0.8, (12, 160))
    return valleys.cluster(centres[y] + random.normal(0, 2, (len(y), 160))), y


def test_layers_nest_from_coarse_to_finer_than_the_default(themes):
    clusters, _ = themes
    layers = clusters.layers
    assert layers[0].n_clusters < clusters.n_clusters < layers[-1].n_clusters
    for coarse, fine in pairwise(layers):
        assert len({*zip(coarse.labels, fine.labels, strict=True)}) == len({*fine.labels})
        again = valleys.extract.auto(clusters.ordering, n_clusters=fine.n_clusters)
        assert_array_equal(again.labels, fine.labels)


def test_any_count_can_be_asked_for(themes):
    clusters, y = themes
    for count in [*range(1, 15), 60]:
        told = valleys.extract.auto(clusters.ordering, n_clusters=count)
        assert told.n_clusters == count
        assert_well_formed(told)
    assert adjusted_rand_score(y, valleys.extract.auto(clusters.ordering, 12).labels) > 0.9
    with pytest.raises(ValueError, match=r"from 1 to \d+ clusters"):
        valleys.extract.auto(clusters.ordering, n_clusters=1000)


@pytest.mark.parametrize(("count", "least"), [(None, 150), (None, 700), (7, 90), (20, 25)])
def test_no_cluster_is_smaller_than_asked(themes, count, least):
    found = valleys.extract.auto(themes[0].ordering, count, least)
    assert found.summary()["size"].min() >= least
    assert found.n_clusters == count or (count is None and found.n_clusters < 12)


def test_texts_that_share_no_word_are_noise():
    random, y = np.random.default_rng(0), np.arange(5).repeat(80)
    words = np.zeros((len(y) + 31, 300))
    for row, topic in enumerate(y):
        words[row, [*(50 * topic + random.integers(25, size=5)), random.integers(250)]] = 1
    words[400:430, 260:290] = np.eye(30)  # The last row has no word at all.
    X = csr_array(words / np.linalg.norm(words, axis=1, keepdims=True).clip(1))
    clusters = valleys.cluster(X)
    assert adjusted_rand_score(y, clusters.labels[:400]) > 0.97
    assert (clusters.labels[400:] < 0).all()
    places = clusters.ordering.layout.map()
    assert np.ptp(places) < 3 * np.ptp(places[:400])


def test_a_sparse_graph_of_few_neighbours_can_be_laid_out():
    X, y = topics(6, 60, spread=1)
    graph = kneighbors_graph(X, 10, mode="distance")
    labels = valleys.cluster(graph, metric="precomputed", layout=True).labels
    assert adjusted_rand_score(y, labels) > 0.97


@pytest.mark.parametrize("radius", [1e-9, 0.3])
def test_a_radius_counts_in_the_layout(radius):
    clusters = valleys.cluster(topics(4)[0], layout=True, max_eps=radius)
    is_beyond = np.isinf(clusters.ordering.core_distances) & (clusters.ordering.border_source < 0)
    assert is_beyond.any() and (clusters.labels[is_beyond] < 0).all()
    assert_well_formed(clusters)


def test_rows_without_weight_get_their_topics():
    X, y = topics(6, spread=1)
    weights = (np.arange(len(X)) % 3 > 0) * (y > 0) * 2.5
    clusters = valleys.cluster(X, sample_weight=weights)
    assert adjusted_rand_score(y[y > 0], clusters.labels[y > 0]) > 0.97
    assert clusters.n_clusters == 5
