"""Each explanation of any result, however odd its rows: a sound answer or a clear refusal."""

import json

import numpy as np
import pytest
from scipy import sparse
from test_public import assert_often_accepted, attempt

import valleys
from wellformed import assert_well_formed

pytestmark = pytest.mark.filterwarnings("error")


def described(dice):
    _, clusters = dice.clusters()
    if (found := attempt(clusters.describe)) is not None:
        assert len(json.loads(json.dumps(found.to_json(), allow_nan=False))) == clusters.n_clusters
    return found


def resampled(dice):
    _, clusters = dice.clusters()
    if (scores := attempt(clusters.stability, 2)) is not None:
        assert scores.shape == (clusters.n_clusters,)
        assert ((scores >= 0) & (scores <= 1 + 1e-9)).all()
    return scores


def shared_out(dice):
    X, clusters = dice.clusters()
    if (shares := attempt(clusters.membership, dice.pick(None, X))) is not None:
        shares = shares.toarray() if sparse.issparse(shares) else shares
        assert shares.shape == (X.shape[0], clusters.n_clusters)
        assert (shares >= 0).all() and (shares.sum(axis=1) <= 1 + 1e-9).all()
    return shares


def filled(dice):
    _, clusters = dice.clusters()
    if (found := attempt(clusters.filled)) is not None:
        assert_well_formed(found)
        assert not found.n_noise and found.n_clusters == clusters.n_clusters
    return found


def scored(dice):
    X, options = dice.arguments(valleys.validity)
    labels = dice.rng.integers(-1, dice.pick(2, 3, 9), X.shape[0])
    if found := attempt(valleys.validity, X, labels, dimension=dice.pick(None, 2), **options):
        assert np.abs([found.score, *found.clusters]).max() <= 1 + 1e-9
    return found


@pytest.mark.parametrize("trial", [described, resampled, shared_out, filled, scored])
def test_odd_results_are_explained_soundly(trial):
    assert_often_accepted(trial, 30)
