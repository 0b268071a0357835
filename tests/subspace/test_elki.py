"""Agreement with ELKI 0.6.0, the last release that computes these methods as published."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import samples
import valleys


def elki(run, part):
    return pd.read_csv(
        samples.REFERENCE / "elki-0.6.0" / f"{run}.{part}.csv", dtype={"parents": str}
    )


def renumbered(run):
    points = samples.reference_input(run.split(".")[0])
    ids = samples.highest_first(len(points))
    return points[ids], ids


def narrow(vectors):
    return np.array([[digit == "1" for digit in vector[1:]] for vector in vectors])


@pytest.mark.parametrize(
    ("run", "method", "settings"),
    [
        ("subspace3d.hisc_k30", "hisc", (29, 0.002)),
        ("subspace4d.hisc_k25", "hisc", (24, 0.002)),
        ("subspace6d.hisc_k25", "hisc", (24, 0.003)),
        ("oriented3d.hico_mu10_k15", "hico", (10, 14, 0.85, 0.25)),
        ("oriented3d.hico_mu5_k20", "hico", (5, 19, 0.95, 0.15)),
        ("subspace4d.hico_mu8_k16", "hico", (8, 15, 0.9, 0.25)),
        ("subspace6d.dish_maxint", "dish", (0.005, 25)),
    ],
)
def test_local_models_and_ordering_are_the_same(run, method, settings):
    points, ids = renumbered(run)
    clusters = getattr(valleys, method)(points, *settings)
    ordering, local, expected = clusters.ordering, elki(run, "local"), elki(run, "order")

    if method == "hico":
        assert_array_equal(clusters.local_dimensions, local["local_dim"][ids])
    else:
        assert_array_equal(clusters.preferences, narrow(local["pref"])[ids])
    assert_array_equal(ids[ordering.order], expected["id"])
    assert_array_equal(ordering.levels[ordering.order], expected["level"])
    assert_array_equal(ids[ordering.predecessor[ordering.order[1:]]], expected["predecessor"][1:])
    assert_allclose(ordering.plot, expected["reachability"], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(("columns", "min_samples"), [(3, 30), (4, 25), (6, 25)])
@pytest.mark.parametrize(("name", "strategy"), [("maxint", "max_intersection"), ("apriori",) * 2])
def test_dish_finds_the_same_clusters_and_parents(columns, min_samples, name, strategy):
    run = f"subspace{columns}d.dish_{name}"
    points, ids = renumbered(run)
    clusters = valleys.dish(points, 0.005, min_samples, strategy)
    labels, expected = elki(run, "labels")["label"].to_numpy()[ids], elki(run, "clusters")

    assert adjusted_rand_score(labels, clusters.labels) >= (0.96 if name == "apriori" else 1)
    # ELKI's number for each of our clusters, and last for the noise.
    theirs = [
        np.bincount(labels[clusters.labels == one.label]).argmax() for one in clusters.subspaces
    ]
    assert_array_equal([one.narrow for one in clusters.subspaces], narrow(expected["pref"])[theirs])
    theirs.append(len(expected) - 1)
    assert {(theirs[child], theirs[parent]) for child, parent in clusters.edges} == {
        (child, int(parent))
        for child, parents in expected["parents"].dropna().items()
        for parent in parents.split(";")
    }
