from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

import naive
import valleys
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.nearest_rows import nearest_rows
from valleys.space.space import check_space

REFERENCE = Path(__file__).parents[1] / "reference" / "r-cluster"


def textbook(queries, points, categorical):
    """Gower's definition, with the ranges of the points."""
    gaps = np.abs(queries[:, None] - points[None])
    ranges = np.nanmax(points, axis=0) - np.nanmin(points, axis=0)
    return np.nanmean(np.where(categorical, np.sign(gaps), gaps / ranges), axis=2)


def mixed(rng, rows):
    numbers = rng.normal(size=(rows, 2)).round(rng.integers(0, 3))
    return np.hstack([numbers, rng.integers(0, [2, 5, 40], (rows, 3))]), np.arange(5) >= 2


@pytest.fixture
def customers():
    rng, segment = np.random.default_rng(0), np.repeat([0, 1], 40)
    return pd.DataFrame(
        {
            "spend": rng.normal(100 + 200 * segment, 10),
            "plan": np.array(["basic", "gold"])[segment],
            "is_new": segment == 0,
        }
    )


@pytest.mark.parametrize("name", ["whole", "gapped"])
@pytest.mark.parametrize("weights", [None, [1, 2.5, 0.5, 1, 0, 3]])
def test_equals_daisy(name, weights):
    sizes = pd.CategoricalDtype(["S", "M", "L"], ordered=True)
    frame = pd.read_csv(REFERENCE / f"{name}.csv", dtype={"size": sizes})
    pairs = pd.read_csv(REFERENCE / f"{name}.distances.csv")["weighted" if weights else "plain"]

    space = check_space(frame, "gower", {"w": weights})
    found = space.metric.definition.measure(space.points, space.metric)(space.points)
    ordering = valleys.optics(frame, 3, metric="gower", metric_params={"w": weights})

    assert_allclose(found, squareform(pairs), atol=1e-14)
    assert_allclose(ordering.core_distances, naive.core_distances(squareform(pairs), 3))


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_equals_all_pairs_bit_for_bit(seed, either_way):
    rng = np.random.default_rng(seed)
    points, categorical = mixed(rng, rng.integers(20, 150))
    params = {"categorical": categorical}
    space = check_space(points, "gower", params)
    matrix = space.metric.definition.measure(points, space.metric)(points)

    ordering = valleys.optics(points, 4, metric="gower", metric_params=params)

    assert_allclose(matrix, textbook(points, points, categorical), atol=1e-15)
    naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, 4, np.inf))


@pytest.mark.parametrize(("fit_gaps", "search"), [(0, "tree"), (0.2, "all pairs")])
@pytest.mark.parametrize("query_gaps", [0, 0.2])
def test_new_rows_are_measured_by_the_columns_that_they_have(fit_gaps, search, query_gaps):
    rng = np.random.default_rng(0)
    (points, categorical), (queries, _) = mixed(rng, 200), mixed(rng, 30)
    for table, share in (points, fit_gaps), (queries, query_gaps):
        table[:, 1:][rng.random((len(table), 4)) < share] = np.nan
    space = check_space(points, "gower", {"categorical": [2, 3, 4]})

    with Job(1) as job:
        chosen = choose_search(space, job)
        distances, _ = nearest_rows(chosen, 3, space.outside(queries))

    assert search in chosen.name
    assert_allclose(distances, np.sort(textbook(queries, points, categorical))[:, :3], atol=1e-15)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas, pa.table, pd.DataFrame.to_numpy, lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.to_dict("list"), lambda frame: frame.to_numpy().astype(str),
        lambda frame: frame.astype({"plan": "category"}).set_axis(np.arange(80) * 2),
        lambda frame: pl.from_pandas(frame).cast({"plan": pl.Categorical}),
    ],
)  # fmt: skip
def test_every_container_gives_the_same(customers, convert):
    expected = valleys.optics(customers, metric="gower")
    naive.assert_same_ordering(valleys.optics(convert(customers), metric="gower"), expected)


@pytest.mark.parametrize("has_gap", [False, True])
@pytest.mark.parametrize(
    "model",
    [valleys.DBSCAN(0.1), valleys.HDBSCAN(20), valleys.OPTICS(cluster_method="dbscan", eps=0.1)],
)
def test_estimators_fit_categories_and_predict_unseen_ones(customers, model, has_gap):
    customers.loc[: has_gap - 1, "plan"] = None
    new = pd.DataFrame({"spend": [300, 100, np.nan, 300], "plan": ["gold", None, "gold", "trial"]})

    labels = model.set_params(metric="gower").fit_predict(customers)
    predicted = model.predict(new.assign(is_new=[False, True, False, False]))

    assert_array_equal(labels, np.repeat([labels[0], 1 - labels[0]], 40))
    assert_array_equal(predicted[:3], labels[[-1, 0, -1]])
    assert predicted[3] == -1


def test_levels_are_saved(customers, tmp_path):
    clusters = valleys.extract.threshold(valleys.optics(customers, metric="gower"), eps=0.1)
    valleys.save(clusters, tmp_path / "run.npz")
    assert_array_equal(valleys.load(tmp_path / "run.npz").predict(customers[50:]), 1)


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        ([[1, 0.5], [2, 1.5]], {"categorical": [1]}, "whole"),
        ([[1, 0], [2, 1]], {"categorical": [2]}, "positions among the 2 columns"),
        ([[1, 0], [2, 1]], {"w": [0, 0]}, "above 0"),
        ([[1, "a"], ["b", 2]], {}, "numbers alone or text alone"),
        ([[np.inf, "a"], [1, "b"]], {}, "infinity"),
        (csr_array(np.eye(2)), {}, "dense"),
    ],
)
def test_bad_input_is_named(X, params, message):
    with pytest.raises(ValueError, match=message):
        valleys.optics(X, 2, metric="gower", metric_params=params)
