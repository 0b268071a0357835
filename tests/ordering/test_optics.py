import numpy as np
import pytest

import naive
import samples
import valleys
from valleys.ordering import optics as engine
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.space.space import check_space


def random_case(shape, seed, most_rows=200):
    """Points, min_samples, max_eps and weights. The radius is often exactly some distance."""
    rng = np.random.default_rng([seed, list(samples.SHAPES).index(shape)])
    rows = int(rng.integers(1, most_rows))
    points, weights = (
        samples.points(shape, rng, rows, rng.integers(1, 5)),
        samples.weights(rng, rows),
    )
    if weights is not None:
        weights[0] += 1
    total = rows if weights is None else int(weights.sum() - 1e-9) or 1
    min_samples = min(total, rng.choice([1, 2, 3, 4, 5, 10, 50, rows]))
    distance = naive.distances(points[rng.integers(rows, size=2)])[0, 1]
    return points, min_samples, rng.choice([np.inf, np.inf, distance, distance / 5]), weights


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_equals_the_textbook(shape):
    for seed in range(300):
        case = random_case(shape, seed)
        naive.assert_same_ordering(valleys.optics(*case, n_jobs=1 + seed % 2), naive.optics(*case))


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("walk", [engine._walk_near, engine._walk_all])
def test_walks_without_lists_equal_the_textbook(shape, walk):
    for seed in range(40):
        points, min_samples, max_eps, weights = case = random_case(shape, seed)
        with Job() as job:
            search = choose_search(check_space(points, sample_weight=weights), job)
            walked = walk(search, min_samples, max_eps)
            ordering = engine.assemble(search, walked, min_samples, max_eps)
        naive.assert_same_ordering(ordering, naive.optics(*case))
