import os
import subprocess
import sys

SCRIPT = """
import numba, numpy as np
from valleys.runtime.simd import add_products, to_halves
from valleys.runtime.simd import load, store
from valleys.search.settle import make_pool, select

pool = make_pool(100)
pool.distances[:100], pool.units[:] = np.random.default_rng(0).permutation(100), 1
assert select(pool, 100, 30) == 29

@numba.njit
def add_squares(values, totals):
    halves = to_halves(load(values, 0), load(values, 16))
    store(totals, 0, add_products(load(totals, 0), halves, halves))

values, totals = np.arange(-9, 23), np.ones(16, np.int32)
add_squares(values.astype(np.float32), totals.view(np.float32))
assert (totals == 1 + values[:16] ** 2 + values[16:] ** 2).all()
"""


def test_lanes_work_on_a_processor_without_wide_vectors():
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    ended = subprocess.run([sys.executable, "-c", SCRIPT], env=plain, capture_output=True)
    assert ended.returncode == 0, ended.stderr
