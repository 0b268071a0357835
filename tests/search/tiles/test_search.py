import numpy as np
import pytest
from scipy.sparse import csr_array

import naive
import samples
from valleys.ordering.optics import order_sites
from valleys.runtime.job import Job
from valleys.search.tiles.search import TileSearch
from valleys.space.space import check_space


def by_tiles(points, min_samples, max_eps=np.inf, weights=None, n_jobs=2, **metric):
    space = check_space(points, sample_weight=weights, **metric)
    with Job(n_jobs) as job:
        return order_sites(TileSearch(space, space.embedding, job), min_samples, max_eps)


def random_case(shape, seed):
    rng = np.random.default_rng([seed, list(samples.SHAPES).index(shape)])
    rows, columns = int(rng.integers(1, 300)), rng.choice([1, 2, 5, 16, 21])
    points, weights = samples.points(shape, rng, rows, columns), samples.weights(rng, rows)
    if weights is not None:
        weights[0] += 1
    total = rows if weights is None else int(weights.sum() - 1e-9) or 1
    min_samples = min(total, rng.choice([1, 2, 3, 5, 10, 50, rows]))
    distance = naive.distances(points[rng.integers(rows, size=2)])[0, 1]
    return points, min_samples, rng.choice([np.inf, np.inf, distance, distance / 5]), weights


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("store", [np.asarray, csr_array])
def test_equals_the_textbook(shape, store):
    for seed in range(30):
        points, *rest = random_case(shape, seed)
        actual = by_tiles(store(points), *rest, n_jobs=1 + seed % 2)
        naive.assert_same_ordering(actual, naive.optics(points, *rest))
