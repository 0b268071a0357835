"""The explanations of results whose points are not the user's rows: scaled, padded or laid out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import valleys

RNG = np.random.default_rng(0)
CLASSES = np.arange(300) // 100


@pytest.fixture(params=["fitted", "loaded"])
def cluster(request, tmp_path):
    def fit(*arguments, **options):
        clusters = valleys.cluster(*arguments, **options)
        valleys.save(clusters, tmp_path / "run.npz")
        return valleys.load(tmp_path / "run.npz") if request.param == "loaded" else clusters

    return fit


def test_a_scaled_frame_with_gaps_is_explained_by_its_own_rows_and_units(cluster):
    frame = pd.DataFrame(
        RNG.normal(np.outer(CLASSES + 1, [1000, 0.1]), [50, 0.005]), columns=["mass_g", "wing_m"]
    )
    frame.loc[[0, 150], "wing_m"], frame["site"] = (
        np.nan,
        np.array(["north", "south", "east"])[CLASSES],
    )
    clusters, is_complete = cluster(frame), frame["wing_m"].notna()
    last = clusters.labels[-1]

    for found in clusters.describe(), clusters.describe(frame):
        assert "mass 3,000 g against 2,000" in found[last].line
        assert all((clusters.labels[list(each.typical)] == each.label).all() for each in found)
    shares = clusters.membership()
    assert_allclose(clusters.membership(frame[::-1]), shares[::-1])
    assert_array_equal(shares.any(axis=1), is_complete)
    assert_array_equal(clusters.filled().labels[is_complete], shares.argmax(axis=1)[is_complete])
    assert_array_equal(clusters.filled().labels[[0, 150]], clusters.labels[[1, 151]])
    assert clusters.stability().min() > 0.9


def test_a_layout_is_explained_by_the_rows_behind_it(cluster):
    X = RNG.normal(size=(300, 30)) + 12 * np.eye(30)[CLASSES]
    clusters = cluster(X, layout=True)

    trait = clusters.describe()[clusters.labels[-1]].traits[0]
    assert trait.column == "x2" and trait.facts["value"] == pytest.approx(12, abs=0.4)
    assert_array_equal(clusters.membership(X + 0.01).argmax(axis=1), clusters.filled().labels)
    assert clusters.stability(4).min() > 0.9


def test_the_groups_that_a_layout_makes_of_noise_are_unstable():
    X = np.random.default_rng(0).normal(size=(400, 30))
    ordering = valleys.cluster(X, layout=True).ordering

    assert valleys.extract.xi(ordering, 0.02).stability(4).mean() < 0.3
