import numpy as np
import pytest

import valleys
from valleys.ordering.plan import exact_seconds
from valleys.search import costs
from valleys.space.space import check_space


def seconds(rows, columns, n_jobs=1, metric="euclidean"):
    points = np.random.default_rng(0).random((rows, columns), np.float32)
    return exact_seconds(check_space(points, metric), n_jobs)


@pytest.mark.parametrize(
    ("columns", "metric", "growth"), [(2, "euclidean", 2), (300, "cosine", 4), (2, "canberra", 4)]
)
def test_the_estimate_grows_as_the_search_does(columns, metric, growth):
    more, fewer = (seconds(rows, columns, metric=metric) for rows in (80_000, 40_000))
    assert more == pytest.approx(growth * fewer, rel=0.1)


def test_the_points_are_probed_only_if_the_wait_may_be_long(monkeypatch):
    space = check_space(np.random.default_rng(0).random((4000, 20)))
    probed = exact_seconds(space)
    monkeypatch.setattr(costs, "probe", pytest.fail)
    assert probed <= exact_seconds(space, short=60) <= 60


def test_threads_help_only_the_searches_that_use_them():
    assert seconds(2000, 300, 4) == pytest.approx(seconds(2000, 300) / 4)
    assert seconds(200, 3, 4, np.dot) == seconds(200, 3, 1, np.dot)


@pytest.mark.parametrize(
    ("shape", "options", "search", "walk"),
    [
        ((300, 2), {}, "all pairs", "rows"),
        ((9000, 2), {}, "tree", "lists"),
        ((9000, 2), {"min_samples": 500}, "tree", "tree"),
        ((3000, 40), {}, "tiles", "lists"),
        ((3000, 40), {"min_samples": 1000}, "tiles", "rows"),
        ((3000, 40), {"metric_params": {"box": 1}}, "tree", "lists"),
        ((3000, 2), {"metric": "canberra"}, "all pairs", "rows"),
        ((50, 50), {"metric": "precomputed"}, "matrix", "rows"),
    ],
)
def test_the_plan_suits_the_input(shape, options, search, walk):
    plan = valleys.plan(np.random.default_rng(0).random(shape), **options)
    assert (plan.search.name, plan.walk) == (search, walk)
    assert search in str(plan)
