"""Seeded odd inputs and parameters: each gives a well-formed result or a ValueError."""

import numpy as np
import pytest
from scipy import sparse

import naive
import samples
import valleys

MODELS = {
    "OPTICS": lambda pick: {
        "max_eps": pick(np.inf, 0, 1),
        "cluster_method": pick("xi", "dbscan", "auto", "stable", "maxima", "gradient"),
        "xi": pick(0, 0.05, 1),
    },
    "DeLiClu": lambda pick: {"cluster_method": pick("xi", "stable")},
    "FastOPTICS": lambda pick: {
        "cluster_method": pick("xi", "stable"),
        "n_projections": pick(1, 9),
    },
    "DBSCAN": lambda pick: {"eps": pick(1e-300, 1, np.inf)},
    "HDBSCAN": lambda pick: {
        "min_cluster_size": pick(2, 5, 99),
        "alpha": pick(1, 1, 0.5, 2),
        "cluster_selection_epsilon": pick(0, 1),
        "cluster_selection_method": pick("eom", "leaf"),
        "max_cluster_size": pick(None, 1, 9),
        "allow_single_cluster": pick(False, True),
        "store_centers": pick(None, None, "both"),
    },
}
SEEDS = 120
REFUSALS = ("min_samples", "sample_weight", "needs", "Cannot store", "n_neighbors", "too few")


def odd_input(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    points = samples.points(pick(*samples.SHAPES), rng, pick(1, 2, 3, 17, 60), pick(1, 2, 5))
    matrix = naive.distances(points)
    data, metric = pick(
        (points, "euclidean"),
        (points.astype(np.float32), "cosine"),
        (points, "hamming"),
        (sparse.csr_array(points), "euclidean"),
        (np.where(matrix < 3, matrix, np.inf), "precomputed"),
        (sparse.csr_array(np.where(matrix < 3, matrix, 0)), "precomputed"),
    )
    return pick, data, metric, samples.weights(rng, len(points))


def attempt(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except ValueError as error:
        assert any(word in str(error) for word in REFUSALS), error
        return None


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore:All reachability values are inf")
def test_labels_have_no_gaps_and_predict_invents_none(name):
    accepted = 0
    for seed in range(SEEDS):
        pick, data, metric, weights = odd_input(seed)
        model = getattr(valleys, name)(
            min_samples=pick(1, 2, 4), metric=metric, **MODELS[name](pick)
        )
        if attempt(model.fit, data, sample_weight=weights):
            accepted += 1
            labels = {-1, *model.labels_}
            assert labels == set(range(-1, len(labels) - 1))
            assert set(model.predict(data)) <= labels
            for values in vars(model).values():
                assert not (isinstance(values, np.ndarray) and np.isnan(values).any())
    assert accepted > SEEDS / 5


@pytest.mark.parametrize("score", [valleys.outliers.lof, valleys.outliers.optics_of])
def test_scores_are_finite_and_positive(score):
    accepted = 0
    for seed in range(SEEDS):
        pick, data, metric, weights = odd_input(seed)
        scores = attempt(score, data, pick(1, 2, 4), metric=metric, sample_weight=weights)
        if scores is not None:
            accepted += 1
            assert ((scores > 0) & (scores < np.inf)).all(), seed
    assert accepted > SEEDS / 5
