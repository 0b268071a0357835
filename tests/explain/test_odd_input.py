"""Each explanation of any result, however odd its rows: a sound answer or a clear refusal."""

import json

import numpy as np
import pytest
from scipy import sparse
from test_public import attempt, examples

import valleys
from wellformed import assert_well_formed

pytestmark = pytest.mark.filterwarnings("error")


@examples(30)
def test_any_result_can_be_explained(dice):
    X, clusters = dice.clusters()
    count = clusters.n_clusters

    if (found := attempt(clusters.describe)) is not None:
        assert len(json.loads(json.dumps(found.to_json(), allow_nan=False))) == count
    if (scores := attempt(clusters.stability, 2)) is not None:
        assert scores.shape == (count,) and ((scores >= 0) & (scores <= 1 + 1e-9)).all()
    if (shares := attempt(clusters.membership, dice.pick(None, X))) is not None:
        shares = shares.toarray() if sparse.issparse(shares) else shares
        assert shares.shape == (X.shape[0], count)
        assert (shares >= 0).all() and (shares.sum(axis=1) <= 1 + 1e-9).all()
    if (filled := attempt(clusters.filled)) is not None:
        assert_well_formed(filled)
        assert not filled.n_noise and filled.n_clusters == count


@examples(30)
def test_any_labels_can_be_scored(dice):
    X, options = dice.arguments(valleys.validity)
    labels = dice.rng.integers(-1, dice.pick(2, 3, 9), X.shape[0])

    if found := attempt(valleys.validity, X, labels, dimension=dice.pick(None, 2), **options):
        assert np.abs([found.score, *found.clusters]).max() <= 1 + 1e-9
