import re
import subprocess
import sys

import numpy as np
import pytest

import naive
import samples
from valleys import extract
from valleys.plot.terminal import sketch


@pytest.mark.parametrize("rows", [1, 3, 200])
@pytest.mark.parametrize("shape", ["blobs", "equal", "exponential"])
def test_the_sketch_fits_its_box_with_or_without_colour(shape, rows):
    ordering = naive.optics(samples.points(shape, np.random.default_rng(0), rows, 2), 1)
    clusters = extract.threshold(ordering, eps=1)

    plain, coloured = (sketch(clusters, 40, 5, colour).splitlines() for colour in (False, True))

    assert len(plain) == 6
    assert max(map(len, plain)) <= 40
    assert [re.sub(r"\x1b\[[\d;]*m", "", line).rstrip() for line in coloured] == plain


def test_a_single_peak_shows():
    ordering = naive.optics(np.r_[0:300, 400:700][:, None], 2)

    top = sketch(ordering, width=40).splitlines()[0].partition("┤")[2]

    assert len(top.split()) == 2  # The first bar, and the one between the two runs.


def test_neither_the_sketch_nor_the_explorer_loads_matplotlib():
    code = "import sys, valleys.plot.terminal, valleys.explorer; print('matplotlib' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
