import dask.array as da
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import valleys
from wellformed import assert_well_formed


def in_noise(shape, random, columns=200):
    axes = np.linalg.qr(random.normal(size=(columns, shape.shape[1])))[0].T
    return shape @ axes + random.normal(size=(len(shape), columns))


def ring(random, rows, radius):
    angles = random.uniform(0, 2 * np.pi, rows)
    return radius * np.c_[np.cos(angles), np.sin(angles)]


WHOLES = {
    "ring": lambda random: in_noise(ring(random, 600, 15), random),
    "stripe": lambda random: in_noise(random.uniform(0, 150, (600, 1)), random),
    "stretched": lambda random: random.normal(size=(250, 300)) / np.arange(1, 301),
    "blunt": lambda random: in_noise(random.beta(2, 2, (900, 8)) * np.r_[150, [60] * 7], random),
    "skewed": lambda random: in_noise(random.exponential(50, (600, 8)), random),
}


@pytest.mark.parametrize("name", WHOLES)
def test_what_has_no_dip_stays_whole(name):
    for seed in range(4):
        assert valleys.cluster(WHOLES[name](np.random.default_rng(seed))).n_clusters == 1


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_does_not_matter(unit):
    X = unit * WHOLES["skewed"](np.random.default_rng(0))
    assert valleys.cluster(X, layout=True).n_clusters == 1


def test_two_rings_are_two_clusters_also_when_saved(tmp_path):
    random, y = np.random.default_rng(0), np.arange(800) % 2
    clusters = valleys.cluster(in_noise(np.c_[ring(random, 800, 20), 20 * y], random))
    assert adjusted_rand_score(y, clusters.labels) == 1
    assert_well_formed(clusters)
    valleys.save(clusters, tmp_path / "run.npz")
    ordering = valleys.load(tmp_path / "run.npz").ordering
    assert_array_equal(valleys.extract.auto(ordering).labels, clusters.labels)
    assert valleys.extract.auto(ordering, n_clusters=6).n_clusters == 6


def test_groups_in_a_row_stay_apart():
    random, y = np.random.default_rng(0), np.arange(6).repeat(150)
    clusters = valleys.cluster(in_noise(7.0 * y[:, None], random))
    assert clusters.n_clusters == 6 and adjusted_rand_score(y, clusters.labels) > 0.9


def among_unrelated(count, random):
    y = np.arange(8).repeat(70)
    topics = random.normal(size=(8, 160))[y] + random.normal(0, 1.2, (len(y), 160))
    return normalize(np.r_[topics, random.normal(size=(count, 160))]), np.r_[y, [-1] * count]


@pytest.mark.parametrize("count", [150, 560, 1500])
def test_unrelated_rows_are_noise_however_many(count):
    X, y = among_unrelated(count, random := np.random.default_rng(0))
    clusters = valleys.cluster(X)
    assert clusters.n_clusters == 8 and adjusted_rand_score(y, clusters.labels) > 0.97
    assert (clusters.labels[y < 0] < 0).mean() > 0.97
    assert (clusters.predict(normalize(random.normal(size=(100, 160)))) < 0).mean() > 0.9
    assert (clusters.predict(X[y >= 0] + 1e-3) >= 0).mean() > 0.97


def test_dask_gives_the_same_labels():
    X, _ = among_unrelated(560, np.random.default_rng(0))
    with Client(processes=False, n_workers=1, dashboard_address=None):
        labels = valleys.cluster(da.from_array(X, (500, -1))).labels
    assert_array_equal(labels, valleys.cluster(X).labels)


def texts(random, own_words):
    """Of six words in each text, some are among its topic's 12, and the rest are anyone's."""
    y, counts = np.arange(1500) % 10, np.zeros((1500, 900))
    own = 12 * y[:, None] + random.integers(12, size=(len(y), own_words))
    words = np.c_[own, random.integers(120, 900, (len(y), 6 - own_words))]
    np.add.at(counts, (np.arange(len(y))[:, None], words), 1)
    counts[0] = 0  # A text with no known word.
    return TfidfTransformer().fit_transform(counts), y


def test_short_texts_get_their_topics():
    X, y = texts(np.random.default_rng(0), own_words=2)
    clusters = valleys.cluster(X)
    assert adjusted_rand_score(y, clusters.labels) > 0.9
    layout = clusters.ordering.layout
    assert layout.nodes[0] not in layout.neighbours


def test_texts_of_random_words_stay_whole():
    assert valleys.cluster(texts(np.random.default_rng(0), own_words=0)[0]).n_clusters == 1
