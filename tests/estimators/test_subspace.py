import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import planted
import valleys


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(planted.along_axes(np.random.default_rng(0), 3).points, columns=[*"abc"])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("HiSC", (20, 0.002, 0.003)), ("HiCO", (5, 9, 0.9, 0.2)), ("DiSH", (0.005, 30, "apriori"))],
)
def test_estimators_hold_the_result_of_their_function(name, settings, frame):
    fitted = clone(getattr(valleys, name)(*settings)).fit(frame)
    clusters = getattr(valleys, name.lower())(frame, *settings)

    assert_array_equal(fitted.labels_, clusters.labels)
    assert_array_equal(fitted.ordering_, clusters.ordering.order)
    for attribute in "levels", "reachability", "predecessor":
        assert_array_equal(getattr(fitted, f"{attribute}_"), getattr(clusters.ordering, attribute))
    restored = pickle.loads(pickle.dumps(fitted))
    assert repr(restored.subspaces_) == repr(clusters.subspaces)
    assert_array_equal(restored.predict(frame), clusters.predict(frame))


def test_chosen_values_are_attributes_and_not_parameters(frame):
    fitted = valleys.DiSH().fit(frame * 1000)

    assert fitted.eps is None
    assert fitted.eps_ == pytest.approx(4, rel=0.2)
    assert fitted.min_samples_ == fitted.clusters_.parameters["min_samples"]
