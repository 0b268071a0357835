"""For the tests and the documentation's examples alike: no windows, and no figures left open."""

import os
import sys

import pytest

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def searched(monkeypatch):
    """Send small inputs to the searches too, and not to the walk over all pairs."""
    monkeypatch.setattr("valleys.search.costs.is_small", lambda space: False)


@pytest.fixture(params=["all pairs", "searched"])
def either_way(request):
    if request.param == "searched":
        request.getfixturevalue("searched")
