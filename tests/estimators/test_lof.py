import pickle

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal

import naive
import samples
import valleys

POINTS, NEW = np.random.default_rng(0).standard_t(3, size=(2, 200, 3))


@pytest.mark.parametrize("options", [{}, {"n_neighbors": 5, "contamination": 0.1, "p": 1}])
def test_results_equal_scikit_learns_where_no_distances_tie(options):
    ours = valleys.LocalOutlierFactor(novelty=True, **options).fit(POINTS)
    theirs = sklearn.neighbors.LocalOutlierFactor(novelty=True, **options).fit(POINTS)
    ours = pickle.loads(pickle.dumps(ours))
    for name in "negative_outlier_factor_", "offset_", "n_neighbors_", "n_samples_fit_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert ours.effective_metric_ == theirs.effective_metric_
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-7)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))
    for queries in None, NEW:
        graphs = [model.kneighbors_graph(queries, 4, mode="distance") for model in (ours, theirs)]
        assert type(graphs[0]) is type(graphs[1])
        assert_allclose(graphs[0].toarray(), graphs[1].toarray())


@pytest.mark.parametrize("shape", ["lattice", "duplicates", "equal"])
@pytest.mark.parametrize("count", [1, 4, 30])
def test_kneighbors_puts_lower_rows_first_among_ties(shape, count):
    points = samples.points(shape, np.random.default_rng(0), 90, 2)
    model, matrix = valleys.LocalOutlierFactor().fit(points), naive.distances(points)
    for queries in points, None:
        distances, rows = model.kneighbors(queries, count)
        assert_array_equal(rows, np.argsort(matrix, kind="stable")[:, :count])
        assert_array_equal(distances, np.sort(matrix)[:, :count])
        np.fill_diagonal(matrix, np.inf)


def test_after_identical_rows_only_their_copy_is_no_outlier():
    model = valleys.LocalOutlierFactor(3, novelty=True).fit(np.ones((9, 2)))
    assert_array_equal(model.negative_outlier_factor_, -1)
    assert_array_equal(model.predict([[1, 1], [1, 2]]), [1, -1])
    assert np.isfinite(model.score_samples([[1, 2]])).all()


@pytest.mark.parametrize("contamination", [0, 0.6, "most"])
def test_contamination_out_of_range_is_refused(contamination):
    with pytest.raises(ValueError, match=r"contamination.*\(0, 0.5\]"):
        valleys.LocalOutlierFactor(contamination=contamination).fit(POINTS)
