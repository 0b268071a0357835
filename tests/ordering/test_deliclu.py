import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import naive
import samples
import valleys
from valleys.search.tree.search import TreeSearch


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_equals_the_textbook(shape):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = rng.integers(1, 200)
        points = samples.points(shape, rng, rows, rng.choice([1, 2, 3, 9]))
        weights = None if seed % 2 else rng.integers(20, size=rows) / 4 + (np.arange(rows) < 50)
        min_samples = min(rows, rng.choice([1, 2, 3, 5, 10, 50]))
        naive.assert_same_ordering(
            valleys.deliclu(points, min_samples, sample_weight=weights),
            naive.optics(points, min_samples, weights=weights),
        )


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(60_000, 2), (8000, 5)])
def test_confirms_optics_at_sizes_beyond_the_textbook(shape, rows, columns):
    rng = np.random.default_rng(0)
    rows = rows // 10 if shape == "exponential" else rows
    points, min_samples = samples.points(shape, rng, rows, columns), 2 + len(shape)
    ordering = valleys.deliclu(points, min_samples)
    naive.assert_same_ordering(valleys.optics(points, min_samples), ordering)


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "earth"])
def test_equals_optics_in_other_metrics(metric):
    points = np.random.default_rng(0).uniform(-90, 90, size=(3000, 2)).round()
    ordering = valleys.deliclu(points, metric=metric)
    naive.assert_same_ordering(ordering, valleys.optics(points, metric=metric))


def test_lists_that_do_not_fit_at_once_give_the_same_result(monkeypatch):
    points = np.random.default_rng(0).normal(size=(2000, 2)).round(1)
    expected = valleys.optics(points, 8)
    monkeypatch.setattr(TreeSearch, "edge_budget", lambda *_: 3000)
    naive.assert_same_ordering(valleys.deliclu(points, 8), expected)


@pytest.mark.parametrize(("name", "min_samples"), [("nested2d", 10), ("ties2d", 5)])
def test_equals_elkis_once_ties_fall_its_way(name, min_samples):
    # ELKI leaves ties to its queue. With the rows in its order, they fall the same way here.
    expected = samples.reference_table(f"elki-0.7.1/{name}.deliclu_m{min_samples}.order.csv")
    ordering = valleys.deliclu(samples.reference_input(name)[expected["id"]], min_samples)
    assert ordering.order.tolist() == list(range(len(expected)))
    assert_allclose(ordering.plot, expected["reachability"], rtol=1e-9)


@pytest.mark.parametrize(
    ("data", "metric"),
    [(np.eye(6), "precomputed"), (np.eye(6), "hamming"), (sparse.eye_array(6), "euclidean")],
)
def test_input_without_coordinates_is_sent_to_optics(data, metric):
    with pytest.raises(ValueError, match=r"deliclu needs the coordinates.*Use optics"):
        valleys.deliclu(data, metric=metric)
