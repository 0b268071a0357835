import pickle

import numpy as np
from numpy.testing import assert_array_equal

from valleys.runtime.job import Job
from valleys.search.kept import KeptSearch
from valleys.space.space import check_space


def core_distances(kept):
    with Job(2) as job:
        return kept.on(job).neighbours(3).radii


def test_search_serves_later_jobs_and_stays_out_of_a_pickle():
    points = np.random.default_rng(0).normal(size=(40_000, 2))
    kept = KeptSearch(check_space(points))
    first = core_distances(kept)

    saved = pickle.dumps(kept)

    assert len(saved) < 1.1 * points.nbytes
    assert_array_equal(core_distances(kept), first)
    assert_array_equal(core_distances(pickle.loads(saved)), first)
