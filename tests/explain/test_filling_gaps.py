import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import valleys
from valleys.explain.filling import nearest_by_known
from valleys.runtime.job import Job
from valleys.space.space import check_space

GROUP = np.repeat([0, 1], [100, 200])


@pytest.fixture
def bills():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"bill": rng.normal(20 + 30 * GROUP, 2), "tip": rng.normal(5 * GROUP, 0.4)}
    )
    frame.loc[::10, "tip"], frame.loc[5::10, "bill"] = np.nan, -9999
    return frame


@pytest.mark.parametrize("weight", [None, 2])
def test_rows_with_gaps_and_codes_are_placed(bills, tmp_path, weight):
    clusters = valleys.cluster(bills, sample_weight=weight)
    valleys.save(clusters, tmp_path / "run.npz")

    assert_array_equal(clusters.labels[::5], -1)
    for filled in clusters.filled(), valleys.load(tmp_path / "run.npz").filled():
        assert_array_equal(filled.labels, clusters.labels[[1, -1]][GROUP])
        assert_array_equal(filled.tree.label[filled.nodes], filled.labels)
        assert_array_equal(filled.summary()["size"], np.bincount(filled.labels) * (weight or 1))


def test_rows_with_nothing_to_go_by_stay_noise(bills):
    bills.loc[0, "bill"] = np.nan
    places = pd.DataFrame({"lat": bills["bill"].clip(lower=0), "lon": bills["tip"]})

    assert valleys.cluster(bills, fill_noise=True).n_noise == 1
    assert valleys.cluster(places, fill_noise=True).n_noise == 30


@pytest.mark.parametrize(("metric", "params"), [("euclidean", {}), ("cityblock", {"w": [1, 9, 3]})])
def test_the_nearest_point_is_that_of_all_pairs(metric, params):
    rng = np.random.default_rng(0)
    points, gapped = rng.normal(size=(2, 300, 3))
    gapped[rng.random(gapped.shape) < [0.9, 0.3, 0.2]] = np.nan

    with Job(1) as job:
        found = nearest_by_known(check_space(points, metric, params), GROUP, gapped, job)

    for row, nearest in zip(gapped, found, strict=True):
        weights = np.isfinite(row) * np.array(params.get("w", 1))
        distances = cdist(np.nan_to_num([row]), points, metric, w=weights)
        assert nearest == (distances.argmin() if weights.any() else -1)
