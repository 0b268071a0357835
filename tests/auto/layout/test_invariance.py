"""Wide inputs that mean the same get the same partition."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.preprocessing import normalize

import valleys
from valleys.auto.layout import graph

SEEDS = range(3)


def blended(seed, rows=900):
    """Topics that shade into each other, so that there is no one right count."""
    random = np.random.default_rng(seed)
    latent = random.normal(size=(30, 12))[random.integers(30, size=rows)]
    return (latent + random.normal(0, 0.6, latent.shape)) @ random.normal(size=(12, 48)), random


def overlapping(seed, rows=800, columns=40):
    """Eight groups with no gaps between them."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 8
    centres = 7 / 2**0.5 * np.eye(8, columns) @ np.linalg.qr(random.normal(size=(columns,) * 2))[0]
    return centres[y] + random.normal(size=(rows, columns)), y


def labels(X, **options):
    clusters = valleys.cluster(X, **options)
    assert clusters.ordering.layout and clusters.n_clusters > 1
    return clusters.labels


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (np.asarray, {}),
        (lambda X: (X / 3).round(), {}),
        (lambda X: (X / 3).round().clip(-2, 2), {}),
        (csr_array, {"metric": "cosine"}),
        (lambda X: X > 0, {"metric": "jaccard"}),
        (lambda X: cdist(X, X), {"metric": "precomputed"}),
        (np.asarray, {"n_clusters": 17}),
        (np.asarray, {"min_cluster_size": 60}),
    ],
    ids=["dense", "ties", "grades", "sparse", "flags", "a matrix", "a count", "a size"],
)
def test_a_shuffle_changes_nothing(convert, options):
    X, random = blended(0, 600)
    X, weights = np.r_[X, X[:50]], random.integers(4, size=650) / 2
    order = random.permutation(650)
    first = labels(convert(X), sample_weight=weights, **options)[order]
    second = labels(convert(X[order]), sample_weight=weights[order], **options)
    assert agreement(first, second) == 1
    assert_array_equal(first < 0, second < 0)


def test_nor_do_a_shuffle_threads_or_workers_change_the_approximate_search(monkeypatch):
    monkeypatch.setattr(graph, "_ALL_PAIRS", 0)
    X, random = blended(0, 4500)
    order = random.permutation(len(X))
    expected = labels(X, n_jobs=1)[order]
    assert agreement(expected, labels(X[order], n_jobs=3)) == 1
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        assert agreement(expected, labels(da.from_array(X[order], (1700, -1)))) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_of_no_weight_change_nothing(seed):
    X, random = blended(seed)
    others = np.r_[X[:300] + random.normal(size=(300, 48)), random.normal(90, 1, (40, 48))]
    found = labels(np.r_[X, others], sample_weight=np.r_[np.ones(900), np.zeros(340)])
    assert agreement(labels(X), found[:900]) == 1
    assert np.mean(found[900:1200] == found[:300]) > 0.85 and (found[1200:] < 0).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_way_of_writing_rows_down_moves_only_a_few(seed):
    X, _ = blended(seed)
    expected = labels(X)
    assert agreement(expected, labels(X * 2.54 + 1000)) > 0.97
    assert agreement(expected, labels(np.c_[np.full((900, 5), 7), X, np.zeros((900, 999))])) > 0.97
    assert agreement(expected, labels(cdist(X, X), metric="precomputed")) > 0.9


def test_a_few_rows_less_move_only_a_few():
    samples = [blended(seed)[0] for seed in range(6)]
    found = [agreement(labels(X)[9:], labels(X[9:])) for X in samples]
    assert np.mean(found) > 0.92 and min(found) > 0.8


@pytest.mark.parametrize("far", [999, 1e12])
def test_a_wild_cell_or_a_far_row_is_noise_and_changes_no_other(far):
    X, _ = overlapping(0)
    expected, cell = labels(X), X.copy()
    cell[0, 0] = far
    for found in labels(cell), labels(np.r_[X[:1] + far, X[1:]]):
        assert found[0] < 0 and agreement(expected[1:], found[1:]) > 0.97


def test_a_distant_copy_has_the_same_clusters():
    X, _ = overlapping(0)
    expected = labels(X)
    assert agreement(np.r_[expected, expected + 99], labels(np.r_[X, X + 100])) > 0.97


@pytest.mark.parametrize("spread", [0.5, 0.01, 0])
def test_a_cluster_drawn_tighter_is_still_one(spread):
    X, y = overlapping(0)
    centre = X[y == 0].mean(axis=0)
    X[y == 0] = centre + spread * (X[y == 0] - centre)
    assert agreement(y, labels(X)) > 0.9


@pytest.mark.parametrize(
    ("rows", "columns"), [(999, 30), (1000, 19), (1000, 128), (1000, 129), (4096, 20), (4097, 20)]
)
def test_no_size_makes_the_clusters_collapse(rows, columns):
    X, y = overlapping(1, rows, columns)
    assert agreement(y, labels(X)) > 0.85


def identities(sizes, columns=160, spread=0.9):
    random, y = np.random.default_rng(0), np.arange(len(sizes)).repeat(sizes)
    rows = random.normal(size=(len(sizes), columns))[y]
    return normalize(rows + random.normal(0, spread, rows.shape)), y


@pytest.mark.parametrize(
    "sizes", [[3] * 60, [2] * 100, [*range(2, 11)] * 30, [300, 200, 40, *[2, 3, 5, 8] * 10]]
)
def test_people_with_few_faces_are_told_apart(sizes):
    X, y = identities(sizes, 512)
    found = labels(X)
    assert agreement(y, found) > 0.99 and found.max() == y.max()


def test_small_groups_with_no_plain_gaps_are_found():
    X, y = identities([4, 5, 6, 7] * 40, spread=1.6)
    assert agreement(y, labels(X)) > 0.9


@pytest.mark.parametrize(("singles", "least"), [(200, None), (200, 2), (3000, 2), (200, 5)])
def test_near_copies_are_found_among_single_rows(singles, least):
    sizes = np.r_[[*range(2, 9)] * 20, [1] * singles]
    X, y = identities(sizes, spread=0.2)
    expected = np.where(sizes[y] >= (least or 2), y, -1)
    assert agreement(expected, labels(X, min_cluster_size=least)) > 0.95


def test_a_pair_among_topics_is_a_cluster_only_beyond_a_wide_gap():
    X, _ = overlapping(0, columns=160)
    pair = np.random.default_rng(1).normal(size=160) + np.c_[[0, 0.01]]
    assert labels(np.r_[X, 1.6 * pair]).max() == 7
    assert np.bincount(labels(np.r_[X, 4 * pair])).tolist().count(2) == 1


def test_a_few_near_copies_within_topics_stay_in_them():
    X, y = overlapping(0, columns=160)
    X, y = np.r_[X, X[:80] + 1e-3], np.r_[y, y[:80]]
    assert (found := labels(X)).max() == 7 and agreement(y, found) > 0.85


@pytest.mark.parametrize("columns", [30, 200])
def test_groups_with_a_column_each_are_no_tails(columns):
    y = np.arange(800) % 8
    X = 5 * np.eye(8, columns)[y] + np.random.default_rng(0).normal(size=(800, columns))
    assert agreement(y, labels(X)) > 0.85


def test_the_tails_of_a_few_skewed_columns_among_many_are_one_cluster():
    X = np.random.default_rng(0).normal(size=(3000, 200))
    X[:, :17] += np.random.default_rng(1).exponential(50, (3000, 17))
    assert valleys.cluster(X).n_clusters == 1


@pytest.mark.parametrize("columns", [30, 200])
@pytest.mark.parametrize("kind", ["skewed", "flags"])
def test_independent_columns_have_no_clusters(kind, columns):
    X = np.random.default_rng(0).exponential(size=(1500, columns))
    assert valleys.cluster(X if kind == "skewed" else X > 1.5).n_clusters == 1


@pytest.mark.parametrize(("rows", "columns"), [(120, 10), (2000, 10), (900, 30)])
def test_a_box_is_not_cut_at_its_corners(rows, columns):
    for seed in range(4):
        box = np.random.default_rng(seed).uniform(-2, 2, (rows, columns))

        assert valleys.cluster(box).n_clusters == 1
