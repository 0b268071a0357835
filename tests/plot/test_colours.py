import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from scipy.spatial.distance import pdist

import naive
import samples
from valleys import extract
from valleys.plot.colours import NOISE, PALETTE, cluster_colours, row_colours

# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@pytest.mark.parametrize("vision", VISION)
def test_colour_blind_readers_can_tell_all_colours_apart(vision):
    linear = ((to_rgba_array(PALETTE)[:, :3] + 0.055) / 1.055) ** 2.4
    seen = (linear @ np.transpose(VISION[vision])).clip(0, 1)
    x, y, z = np.cbrt(seen @ TO_XYZ.T / TO_XYZ.sum(axis=1)).T

    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > 14


@pytest.fixture(scope="module")
def ordering():
    return naive.optics(samples.reference_input("nested2d"), 4)


@pytest.mark.parametrize("method", ["auto", "xi", "stable", "maxima", "gradient"])
def test_neighbours_in_the_plot_differ_and_only_noise_is_grey(ordering, method):
    clusters = extract.METHODS[method](ordering)
    colours, labels = row_colours(clusters)[ordering.order], clusters.labels[ordering.order]

    np.testing.assert_array_equal(colours == NOISE, labels < 0)
    np.testing.assert_array_equal(
        np.diff(colours[labels >= 0]) != 0, np.diff(labels[labels >= 0]) != 0
    )


def test_a_nested_valley_differs_from_the_one_around_it(ordering):
    inner = [(start, start + 10) for start in range(10, 400, 20)]

    around, *within = cluster_colours(extract.ranges(ordering, [(0, 500), *inner]))

    assert around not in within
    assert np.diff(within).all()


def test_the_colours_of_a_cut_take_turns_as_in_the_explorer(ordering):
    clusters = extract.threshold(ordering, n_clusters=12)

    np.testing.assert_array_equal(cluster_colours(clusters), 1 + np.arange(12) % (len(PALETTE) - 1))
