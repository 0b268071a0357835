import sys
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import naive
import valleys
from valleys.space.checks import check_distances, is_sparse

POINTS = np.random.default_rng(0).integers(9, size=(40, 3))


def with_cell(value):
    points = POINTS.astype(float)
    points[[7, 20], 1] = value
    return points


def frozen(points):
    points = points.astype(float)
    points.flags.writeable = False
    return points


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        frozen,
        lambda points: points.repeat(2, axis=1)[:, ::2],
        lambda points: pd.DataFrame(points, dtype="Int64"),
        pl.DataFrame,
        *[np.dtype(kind).type for kind in ("u1", "i8", "f2", "f4", "longdouble")],
        lambda points: points.astype(">f8"),
    ],
)
def test_every_form_of_input_gives_one_result(convert):
    naive.assert_same_ordering(valleys.optics(convert(POINTS), 4), naive.optics(POINTS, 4))


def test_a_frame_s_names_are_kept():
    assert valleys.optics(pd.DataFrame(POINTS, columns=[*"xyz"]), 4).columns == ("x", "y", "z")


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (with_cell(np.nan), {}, "NaN, first in row 7, column 1"),
        (with_cell(-np.inf), {}, "infinity, first in row 7"),
        (sparse.csc_array(with_cell(np.nan)), {}, "NaN, first in row 7, column 1"),
        (np.ma.masked_equal(with_cell(-1), -1), {}, "NaN, first in row 7"),
        (with_cell(1e200), {}, "overflow"),
        (np.array([[-1e308], [1e308]] * 3), {"metric": "chebyshev"}, "overflow"),
        ([], {}, "no rows"),
        (np.empty((0, 2)), {}, "no rows"),
        (np.empty((9, 0)), {}, "no columns|0 feature"),
        ([[1, 2], [3, "n/a"]], {}, "text in row 1"),
        ([[1, 2], [3]], {}, "same number"),
        (np.zeros((9, 2, 2)), {}, "2 axes"),
        (np.zeros(9), {}, "reshape"),
        (POINTS * 1j, {}, "(?i)complex"),
        (np.broadcast_to(0.0, (2**31, 1)), {}, "limit is 2,147"),
        (POINTS, {"sample_weight": [1, 1, -1] + [1] * 37}, "row 2 has -1"),
        (POINTS, {"sample_weight": [1, 2]}, "each of the 40 rows"),
        (POINTS, {"sample_weight": 1e300}, "overflows"),
        (POINTS, {"sample_weight": 0.05}, "total weight"),
        (POINTS, {"min_samples": 41}, "no greater than"),
        (POINTS, {"min_samples": 0}, "min_samples"),
        (POINTS, {"min_samples": 2.5}, "min_samples"),
        (POINTS, {"max_eps": np.nan}, "max_eps"),
        (POINTS, {"n_jobs": 0}, "n_jobs"),
        (POINTS, {"metric": "euclid"}, "Unknown metric.*earth, euclidean"),
        (POINTS, {"metric_params": {"p": 3}}, "no parameter 'p'"),
        (POINTS, {"metric": "seuclidean", "metric_params": {"V": [1]}}, "shape"),
        (POINTS, {"metric": "mahalanobis", "metric_params": {"VI": -np.eye(3)}}, "definite"),
        (POINTS, {"metric": lambda one, other: np.nan}, "returned nan"),
        (POINTS, {"metric": "earth"}, "2 columns"),
        ([[0, 0]] * 5 + [[139.7, 35.7]], {"metric": "earth"}, "Row 5.*swapped"),
        ([[52.5, 13.4]] * 5, {"metric": "haversine"}, "radians.*earth"),
        (POINTS, {"metric": "precomputed"}, "square"),
        (-np.ones((9, 9)), {"metric": "precomputed"}, "Negative"),
        (np.full((9, 9), np.nan), {"metric": "precomputed"}, "NaN"),
    ],
)
def test_bad_input_names_its_cause(points, options, message):
    with pytest.raises(ValueError, match=message):
        valleys.optics(points, **options)


def test_a_job_beyond_the_memory_is_refused_with_the_estimate():
    with pytest.raises(MemoryError, match=r"about [\d,.]+ GB"):
        valleys.optics(np.broadcast_to(0.0, (2**30, 2**10)))


@pytest.mark.parametrize("wrap", [lambda thing: thing, lambda thing: [thing, thing]])
def test_what_only_looks_like_a_sequence_is_refused_unread(wrap):
    class Annotated:
        shape = 5000, 50

        def __len__(self):
            return 5000

        def __getitem__(self, _):
            pytest.fail("It was read.")

    with pytest.raises(ValueError, match="not Annotated"):
        valleys.cluster(wrap(Annotated()))


def test_a_half_imported_scipy_is_not_asked_about_an_array(monkeypatch):
    """Another thread may be in the middle of importing it."""
    monkeypatch.setitem(sys.modules, "scipy.sparse", ModuleType("scipy.sparse"))

    assert not is_sparse(np.ones((2, 2)))


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
def test_distances_that_rounding_took_below_zero_are_zero(form):
    given = form([[-1e-15, -2e-7, 0.9], [-2e-7, 0, 0.9], [0.9, 0.9, -1e-15]])

    assert check_distances(given).min() == 0
    assert given.min() < 0


@pytest.mark.parametrize("row", [[-1, 1e9], [-1e-9, 2e-9], [-1e-3, np.inf]])
def test_other_negative_distances_are_refused(row):
    with pytest.raises(ValueError, match="Negative values"):
        check_distances(np.array([row, row[::-1]]))
