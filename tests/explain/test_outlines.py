import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import samples
import valleys
from valleys.explain.outlines.grid import _grow
from valleys.extraction.clustering import from_labels
from valleys.space.metrics.sphere import EARTH_RADIUS

GLOBE = pyproj.Geod(a=EARTH_RADIUS, f=0)


def outlined(points, labels=0, **options):
    """Outline clusters that are given, and check what must hold of any outlines."""
    ordering = valleys.optics(points, min_samples=2, **options)
    labels = np.broadcast_to(labels, len(points)).copy()
    outlines = valleys.Clusters.of(from_labels(ordering, labels, "ranges", {})).outlines()

    x, y = points.T[1::-1] if options.get("metric") == "earth" else points.T[:2]
    assert len(outlines) == labels.max() + 1
    assert shapely.is_valid(outlines.polygons).all()
    assert set(shapely.get_type_id(outlines.polygons)) == {shapely.GeometryType.MULTIPOLYGON}
    assert shapely.intersects_xy(outlines.polygons[labels], x, y)[labels >= 0].all()
    assert (outlines.area > 0).all()
    assert_allclose(outlines.density * outlines.area, np.bincount(labels + 1)[1:])
    return outlines


def ring(rng, inner, outer, rows=3000):
    """Directions in degrees and distances, spread evenly between two radii."""
    return rng.uniform(0, 360, rows), np.sqrt(rng.uniform(inner**2, outer**2, rows))


def around(latitude, longitude, directions, metres):
    x, y, _ = GLOBE.fwd(*np.broadcast_arrays(longitude, latitude, directions, metres))
    return np.column_stack([y, x])


@pytest.mark.parametrize("radius", [1, 4.5, 6])
def test_growing_is_dilation_by_a_disc(radius):
    image = np.pad(np.random.default_rng(0).random((30, 40)) < 0.01, 7)
    disc = np.hypot(*np.mgrid[-6:7, -6:7]) <= radius
    assert_array_equal(_grow(image, radius), ndimage.binary_dilation(image, disc))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["blobs", "lattice", "duplicates", "equal", "collinear", "exponential"]),
    st.sampled_from([1e-9, 1, 1e12]),
    st.sampled_from([0, 1e7]),
)
def test_any_points_with_any_labels_are_held(seed, shape, scale, offset):
    rng = np.random.default_rng(seed)
    points = samples.points(shape, rng, 60, 2) * scale + offset
    outlined(points, rng.permutation(np.arange(60) % rng.integers(2, 30)) - 1)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from([-90, -89.999, -60, 0, 80, 89.5, 90]),
    st.sampled_from([-180, -179.99, 0, 33, 180]),
    st.sampled_from([0, 1, 300, 1e5, 2.5e6, 8e6, 2e7]),
    st.sampled_from([2, 7, 200]),
)
def test_places_anywhere_are_held(seed, latitude, longitude, metres, rows):
    places = around(latitude, longitude, *ring(np.random.default_rng(seed), 0, metres, rows))
    places[0] = latitude, longitude
    west, south, east, north = outlined(places, metric="earth")[0].bounds
    assert -180 <= west < east <= 180 and -90 <= south < north <= 90


def test_a_ring_has_its_hole_and_a_horseshoe_its_gap():
    directions, radii = ring(np.random.default_rng(0), 8, 10)
    points = radii[:, None] * np.c_[np.cos(np.radians(directions)), np.sin(np.radians(directions))]

    [whole] = outlined(points)[0].geoms
    [cut] = outlined(points[directions > 60])[0].geoms

    assert (len(whole.interiors), len(cut.interiors)) == (1, 0)
    assert_allclose([whole.area, cut.area], np.pi * 36 * np.array([1, 5 / 6]), rtol=0.15)


@pytest.mark.parametrize("centre", [(30, 10), (-17, 180), (90, 0), (-90, 0), (89.3, -100)])
def test_a_ring_of_places_is_the_same_anywhere(centre):
    outlines = outlined(around(*centre, *ring(np.random.default_rng(0), 6e4, 1e5)), metric="earth")

    assert not shapely.intersects_xy(outlines[0], centre[1], centre[0])
    assert_allclose(outlines.area, np.pi * (1e10 - 36e8), rtol=0.15)
    drawn, _ = GLOBE.geometry_area_perimeter(shapely.segmentize(outlines[0], 0.1))
    assert_allclose(outlines.area, drawn, rtol=1e-3)


def test_stars_are_cut_at_right_ascension_zero():
    stars = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    stars[:, 0] %= 360
    outlines = outlined(stars, metric="sky")
    assert (outlines[0].bounds[::2], outlines.unit, outlines.crs) == ((0, 360), "deg", None)
    assert_allclose(outlines.area, 4, rtol=0.15)


def test_a_droplet_in_the_corner_of_a_box_is_in_all_four():
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 3)) % 10
    outlines = outlined(points, metric_params={"box": 10})
    assert outlines[0].bounds == (0, 0, 10, 10)
    assert_allclose(outlines.area, 4, rtol=0.15)


def test_far_parts_of_one_cluster_are_not_bridged():
    points = np.random.default_rng(0).random((1000, 2))
    points[500:] += 20
    assert outlined(points).area < 8


def test_copies_get_small_outlines_that_keep_apart():
    places = np.repeat([[52.5, 13.4], [52.5001, 13.4], [-17, 180], [90, 0]], 20, axis=0)
    outlines = outlined(places, np.arange(80) // 20, metric="earth")
    assert not outlines[0].intersects(outlines[1])
    assert (outlines.area < 100).all()
    places[1, 0] += 1e-7  # As geocoders round.
    assert_allclose(outlined(places, np.arange(80) // 20, metric="earth").area, outlines.area, 0.01)


def test_a_frame_is_outlined_in_its_own_units_with_its_gaps_and_weights():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"bill": rng.normal(np.repeat([30, 50], 100)), "birds": 2})
    frame["mass"] = rng.normal(4000, 500, 200)
    frame.loc[3, "mass"] = None
    clusters = valleys.cluster(frame, scale="standard", sample_weight="birds")

    outlines, kept = clusters.outlines(), clusters.labels >= 0

    assert shapely.contains_xy(outlines[clusters.labels], frame.bill, frame.mass)[kept].all()
    assert outlines.count.sum() == 2 * kept.sum()
    assert_allclose(outlines.to_frame().area, outlines.area)
    assert shapely.geometry.shape(outlines.__geo_interface__["features"][0]) == outlines[0]


def test_no_clusters_have_no_outlines_and_four_columns_are_refused():
    assert len(valleys.extract.threshold(valleys.optics(np.eye(2), 2), 0.1).outlines()) == 0
    with pytest.raises(ValueError, match="Outlines need places"):
        valleys.extract.threshold(valleys.optics(np.eye(4), 2), 2).outlines()
