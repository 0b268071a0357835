"""The MLPs against the plain formula, and their files against what is measured."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import valleys
from valleys.auto.density.basins import find_basins
from valleys.auto.density.evidence import gather_evidence
from valleys.auto.density.graph import graph_of_sample
from valleys.auto.density.mlp import fitted
from valleys.auto.density.sample import draw_sample
from valleys.auto.density.slopes import Slopes
from valleys.runtime.job import Job


@pytest.mark.parametrize("name", ["splits", "noise"])
@pytest.mark.parametrize("count", [0, 1, 256, 700])
def test_log_odds_follow_the_formula(name, count):
    rng, mlp = np.random.default_rng(count), fitted(name)
    statistics = {each: rng.normal(0, 5, count) for each in mlp.names[1::2]}
    statistics |= {each: rng.normal(0, 5) for each in mlp.names[2::2]}

    odds = mlp.log_odds(statistics, count)

    values = np.array([np.full(count, statistics.get(each, 0)) for each in mlp.names]).T
    values = np.arcsinh(values).clip(mlp.low, mlp.high)
    hidden = np.maximum(values @ mlp.weights.T + mlp.biases, 0)
    assert_allclose(odds, hidden @ mlp.outputs + mlp.intercept, atol=1e-3)


def test_the_mlps_were_fitted_to_the_statistics_that_are_measured():
    ordering, job = valleys.optics(np.random.default_rng(0).normal(size=(300, 2))), Job(1)
    graph = graph_of_sample(draw_sample(ordering.space("auto"), job), ordering, job)
    basins = find_basins(graph, job)

    evidence = gather_evidence(graph, basins, job)
    slopes = Slopes(graph, basins, evidence, np.zeros(len(basins.starts) - 1, np.intp), job)

    assert [*evidence.statistics] == fitted("splits").names
    assert [*slopes.measure(slopes.sparse)] == fitted("noise").names
