import numpy as np
import pytest
from numpy.testing import assert_array_equal

from valleys.tables.frames import as_table
from valleys.tables.points import find_points

NORTH, EAST = np.linspace(48.1, 48.9, 30), np.linspace(2.1, 2.7, 30)


@pytest.mark.parametrize(
    ("metric", "columns", "expected"),
    [
        ("earth", {"Long": EAST, "y": NORTH}, [NORTH, EAST]),
        ("earth", {"y": NORTH, "Long": EAST}, [NORTH, EAST]),
        ("earth", {"x": EAST, "Lat": NORTH}, [NORTH, EAST]),
        ("earth", {"one": NORTH, "two": EAST}, [NORTH, EAST]),
        ("sky", {"dec": NORTH, "angle": EAST}, [EAST, NORTH]),
        ("euclidean", {"angle": EAST, "Lat": NORTH}, [EAST, NORTH]),
    ],
)
def test_one_telling_name_orders_the_columns(metric, columns, expected):
    points = find_points(as_table(columns), list(columns), metric=metric, scale="none")
    assert_array_equal(points.values.T, expected)
