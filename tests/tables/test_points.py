import numpy as np
import pytest
from numpy.testing import assert_allclose

from valleys.tables import names
from valleys.tables.points import find_points
from valleys.tables.scaling import choose_scaling


@pytest.mark.parametrize(
    ("header", "pairs"),
    [
        (["Lng", "LAT"], [(1, 0)]),
        (["stop_lat", "stop_lon", "route_long_name"], [(0, 1)]),
        (["decimalLatitude", "decimalLongitude"], [(0, 1)]),
        (["Latitude (°N)", "Longitude (°E)", "lat_error"], [(0, 1)]),
        (["GPSLatitude", "GPSLongitude"], [(0, 1)]),
        (["INTPTLAT", "INTPTLONG"], [(0, 1)]),
        (["Lat_N", "Long_E"], [(0, 1)]),
        (["经度", "纬度"], [(1, 0)]),
        (["lat", "lon", "lat_err", "lon_err"], [(0, 1)]),
        (["latency", "longest", "latest", "flat", "salon"], []),
    ],
)
def test_places_are_known_by_their_names(header, pairs):
    assert names.places(header) == pairs


def test_a_pair_is_used_alone_with_latitude_first(table_of):
    table = table_of("lon,size,lat\n100,5.5,10\n101,6.5,11\n")
    for columns in ([], ["lon", "lat"]):
        points = find_points(table, columns)
        assert (points.metric, points.values.tolist()) == ("earth", [[10, 100], [11, 101]])


def test_two_pairs_are_asked_about(table_of):
    with pytest.raises(ValueError, match=r"'from_lat', 'from_lon'. or columns=.'to_lat', 'to_lon'"):
        find_points(table_of("from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n"))


def test_degrees_out_of_range_name_the_row_and_the_way_out(table_of):
    table = table_of("lat,lon\n,1\n5,1\n95,1\n")
    with pytest.raises(ValueError, match=r"Row 3 has 95 .*metric='euclidean'"):
        find_points(table)
    assert find_points(table, metric="euclidean").values.tolist() == [[5, 1], [95, 1]]


def test_ids_labels_and_earlier_results_are_left_out_and_named(table_of):
    points = find_points(
        table_of(
            "n,Sample Number,zone,rooms,size,class,rare,cluster,strength\n"
            "1,17,007,3,1.5,1,,0,0.5\n2,90,120,8,2.5,1,,0,0.7\n3,41,300,3,7.5,2,1.5,1,0.1\n"
        )
    )

    assert points.indices == (3, 4)
    assert list(points.notes) == [
        "Left out n (row numbers); Sample Number, zone (ids); class (labels); "
        "rare (mostly empty); cluster, strength (earlier results)."
    ]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Sale date", [45301.5, 45388.25, 45302], "dates"),
        ("when", [20240105, 20231230, 20240105], "dates"),
        ("mobile", [4915112345678, 4917698765432, 4930123456789], "phone numbers"),
        ("CUSTOMERID", [17850, 13047, 17850], "ids"),
        ("code2", [17850, 13047, 17850], "ids"),
        ("true_label", [0, 1, 0], "labels"),
        ("y", [0, 1, 0], "labels"),
        ("mass", ["3.5 kg", "4 kg", "2.5 kg"], "numbers with letters"),
        ("NO2", [40, 12, 77], None),
        ("lipid", [40, 12, 77], None),
        ("depth_m", [1, 2, 3], None),
        ("sales to date", [5.5, 1200.25, 80], None),
        ("budget", [20_000_000, 150_000_000, 9_000_000], None),
    ],
)
def test_dates_and_codes_are_told_from_measurements(table_of, name, cells, reason):
    rows = (f"{at}.5,{at * at}.5,{cell}\n" for at, cell in enumerate(cells))
    points = find_points(table_of(f"x1,x2,{name}\n{''.join(rows)}"))

    assert points.indices == ((0, 1) if reason else (0, 1, 2))
    assert list(points.notes) == ([f"Left out {name} ({reason})."] if reason else [])


def test_other_columns_do_not_stand_in_for_places_in_one_cell(table_of):
    cell = '"52.520, -13.405"'
    with pytest.raises(ValueError, match="'where' has two coordinates"):
        find_points(table_of(f"where,visits\n{cell},3\n{cell},8\n"))
    assert find_points(table_of(f"where,x,y\n{cell},3,1\n{cell},8,2\n")).indices == (1, 2)


def test_vectors_written_as_text_are_a_matrix(table_of):
    points = find_points(table_of('tokens,embedding\n7,"[0.5, -1, 2e-3]"\n9,\n4,"[1, 2, 3]"\n'))

    assert points.values.tolist() == [[0.5, -1, 0.002], [1, 2, 3]]
    assert points.kept.tolist() == [True, False, True]


def test_an_axis_that_counts_is_no_row_number(table_of):
    assert find_points(table_of("x,y\n1,5\n2,9\n3,4\n")).indices == (0, 1)


def test_a_stray_word_costs_its_row_and_is_reported(table_of):
    points = find_points(table_of("w,y\n1.5,2\n2.5,oops\n3.5,NA\n4.5,7\n5.5,7\n"))

    assert points.kept.tolist() == [True, False, False, True, True]
    assert "'y' has 1 cell with no number: the first is 'oops' in row 2" in points.notes[1]
    assert points.notes[0] == "Values are missing in y (2)."


def test_a_column_of_words_is_refused_as_a_coordinate(table_of):
    with pytest.raises(ValueError, match="'52N' in row 1"):
        find_points(table_of("lat,lon,size\n52N,13E,1\n48N,11E,2\n"))


def test_a_row_of_units_or_totals_is_no_point(table_of):
    table = table_of("name,x,y\n,m,m\na,1.5,2\nb,2.5,5\nc,1,1\nTotal,5,8\n")
    assert find_points(table).kept.tolist() == [False, True, True, True, False]
    assert find_points(table_of("name,x,y\na,1.5,2\nb,2.5,5\nTotal,3,3\n")).kept.all()
    table = table_of("name,x,y\na,1.5,2\nb,2.5,5\nMean Street,2,3.5\nAverage,2,3.5\nTotal,6,10.5\n")
    assert find_points(table).kept.tolist() == [True, True, True, False, False]


def test_places_at_zero_are_missing_unless_others_lie_near(table_of):
    text = "lat,lon\n0,0\n0.0,0.0\n52,13\n"
    assert find_points(table_of(text)).kept.tolist() == [False, False, True]
    assert find_points(table_of(text + "0.1,0\n")).kept.all()


def test_weights_are_no_coordinate(table_of):
    points = find_points(table_of("x,Count\n1.5,7\n2.5,\n3.5,2\n"), weight="count")
    assert (points.values.tolist(), points.weights.tolist()) == ([[1.5], [3.5]], [7, 2])
    with pytest.raises(ValueError, match=r"Row 2 has -1 .* negative"):
        find_points(table_of("x,w\n1.5,7\n2.5,-1\n"), weight="w")


def test_columns_are_found_by_loose_name_or_by_number(table_of):
    table = table_of("Body Mass,a,a\n1,2,3\n")
    assert [table.find("body_mass"), table.find("3")] == [0, 2]
    with pytest.raises(ValueError, match="Columns 2 and 3"):
        table.find("a")
    with pytest.raises(ValueError, match="The columns are: Body Mass, a, a"):
        table.find("b")


@pytest.mark.parametrize(
    ("header", "spreads", "scaled"),
    [
        (["x", "y", "z"], [900, 30, 1], [900, 30, 1]),
        (["Easting", "Northing", "Elevation"], [900, 30, 1], [900, 30, 1]),
        (["Easting", "Northing", "zone"], [900, 30, 0], [900, 30, 0]),
        (["length_mm", "depth_mm"], [90, 1], [90, 1]),
        (["column1", "column2", "column3"], [90, 80, 1], [90, 80, 1]),
        (["a", "b"], [3, 2], [3, 2]),
        (["length (mm)", "mass (g)", "same"], [5, 800, 0], [1, 1, 0]),
        (["column1", "column2"], [5, 800], [1, 1]),
        (["x", "y", "z", "intensity"], [10, 5, 1, 900], [1, 0.5, 0.1, 1]),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e200])
def test_unlike_units_are_scaled_and_one_space_is_not(header, spreads, scaled, unit):
    values = np.array([spreads, np.negative(spreads)]) * float(unit)
    scaling = choose_scaling(values, header, "auto")

    assert_allclose(scaling.apply(values)[0], values[0] if scaled == spreads else scaled)
    assert_allclose(scaling.undo(scaling.apply(values)), values)


def test_the_users_scaling_overrides(table_of):
    table = table_of("x,y\n0.5,0\n1.5,100\n")
    assert find_points(table, scale="standard").values.tolist() == [[-1, -1], [1, 1]]
    assert find_points(table, scale="range").values.tolist() == [[0, 0], [1, 1]]
