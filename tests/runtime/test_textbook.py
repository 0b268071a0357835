"""The tree and the tiles against the textbook, wherever kernels run: see tools/processors.sh."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import naive
import samples
import valleys
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.space.space import check_space

# By search: columns that lead to it, and rows for machine code and for Python.
SIZES = {"TreeSearch": (2, 1200, 150), "TileSearch": (260, 200, 50)}


@pytest.mark.parametrize("search", SIZES)
@pytest.mark.parametrize(
    ("shape", "min_samples"),
    [("blobs", 5), ("rounded", 20), ("duplicates", 9), ("collinear", 3), ("gaussian", 0.9)],
)
def test_a_search_equals_the_textbook(search, shape, min_samples, searched):
    columns, *sizes = SIZES[search]
    rows = sizes[numba.config.DISABLE_JIT]
    points = samples.points(shape, np.random.default_rng(0), rows, columns)
    count = int(min_samples * rows) if min_samples < 1 else min_samples

    ordering = valleys.optics(points, count)

    naive.assert_same_ordering(ordering, naive.optics(points, count))
    assert type(choose_search(check_space(points, "euclidean"), Job(1))).__name__ == search


def test_kernels_run_as_python_for_a_debugger():
    test = f"{__file__}::{test_a_search_equals_the_textbook.__name__}"
    command = [sys.executable, "-m", "pytest", "-q", test, "-k", "TreeSearch or blobs"]

    ended = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )

    assert ended.returncode == 0, ended.stdout
