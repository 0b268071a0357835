from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import naive
import samples
from valleys import extract
from valleys.plot import profile
from valleys.plot.colours import NOISE

heights = st.floats(0, allow_nan=False)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(heights, st.integers(0, 3)), min_size=1), st.integers(1, 9), st.data())
def test_a_thinned_bar_is_the_highest_of_its_positions(plot, count, data):
    heights, colours = map(np.array, zip(*plot, strict=True))
    start = data.draw(st.integers(0, len(plot) - 1))
    stop = data.draw(st.integers(start + 1, len(plot)))

    bars = profile.thin(heights, colours, start, stop, count)

    assert (bars.edges[0], bars.edges[-1]) == (start, stop)
    assert len(bars.peaks) == min(count, stop - start)
    for bar, part in enumerate(map(slice, bars.edges[:-1], bars.edges[1:])):
        clustered = colours[part] != NOISE
        assert bars.peaks[bar] == heights[part].max()
        assert bars.floors[bar] == heights[part][clustered].max(initial=0)
        assert bars.colours[bar] in (colours[part][clustered] if clustered.mean() >= 0.5 else [0])


@pytest.mark.parametrize("log", [None, False, True])
@pytest.mark.parametrize("shape", samples.SHAPES)
def test_the_scale_holds_every_peak(shape, log):
    ordering = naive.optics(samples.points(shape, np.random.default_rng(0), 60, 2), 3)

    scale = profile.choose_scale(ordering, log=log)

    assert 0 <= scale.low < scale.high < np.inf
    assert ordering.plot[1:].max() < scale.high


@pytest.mark.parametrize("far", [30, 1e4])
def test_an_outlier_does_not_flatten_the_valleys(far):
    rng = np.random.default_rng(0)
    blobs = rng.normal(size=(200, 2)) + np.repeat([[0, 0], [9, 0]], 100, axis=0)
    ordering = naive.optics(np.vstack([blobs, [[far, far]]]), 5)

    shares = profile.choose_scale(ordering).share(ordering.plot)

    assert shares[100] - np.median(shares) > 0.15


def test_bars_that_are_all_alike_are_told_apart():
    ordering = naive.optics(np.random.default_rng(0).normal(size=(80, 500)), 5)

    assert np.ptp(profile.choose_scale(ordering).share(ordering.plot[1:])) > 0.6


def test_level_bars_sort_by_level_and_then_by_length():
    rng = np.random.default_rng(0)
    ordering = naive.optics(rng.normal(size=(50, 2)), 2)
    ordering = replace(ordering, levels=np.append(-1, rng.integers(3, size=49)))
    levels = ordering.levels[ordering.order][1:]

    heights = profile.bar_heights(ordering)

    assert np.isinf(heights[0])
    np.testing.assert_array_equal(np.floor(heights[1:]), levels)
    assert (np.diff(heights[1:][np.lexsort((ordering.plot[1:], levels))]) >= 0).all()


def test_a_bracket_lies_above_those_within_it():
    ordering = naive.optics(samples.reference_input("nested2d"), 10)
    clusters = extract.xi(ordering)

    lids = profile.brackets(clusters, profile.choose_scale(ordering))

    assert {lid[:2] for lid in lids} <= {*zip(clusters.tree.start, clusters.tree.stop, strict=True)}
    nested = [(a, b) for a in lids for b in lids if a != b and a[0] <= b[0] and b[1] <= a[1]]
    assert nested
    assert all(outer[2] > inner[2] for outer, inner in nested)
