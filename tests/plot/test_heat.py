import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import valleys
from valleys import plot


@pytest.fixture(scope="module")
def shops():
    """Two kinds, with a gap in the first row."""
    rng, kind = np.random.default_rng(0), np.repeat([0, 1], [121, 80])
    frame = pd.DataFrame(
        {"area_m": rng.normal(50 + 200 * kind, 5), "rent": rng.normal(9 - 6 * kind, 0.2)}
    )
    frame.loc[0, "rent"] = np.nan
    return frame.assign(
        noise=rng.normal(size=201), open=1 - kind, town=np.where(kind, "$a$", "Ely")
    )


@pytest.fixture(scope="module")
def clusters(shops):
    return valleys.cluster(shops, columns=["area_m", "rent"])


def read(ax):
    """Return the cells' texts and colours' values, by the titles of their rows and columns."""
    columns, rows = (
        [each.get_text() for each in found()] for found in (ax.get_xticklabels, ax.get_yticklabels)
    )
    cells = np.reshape([text.get_text() for text in ax.texts[:-1]], (len(columns), -1)).T
    shifts = ax.collections[0].get_array().reshape(cells.shape)
    return (pd.DataFrame(each, rows, columns) for each in (cells, shifts))


def test_cells_hold_medians_and_shares_and_are_coloured_against_all_rows(clusters, shops):
    small, large = clusters.labels[[1, -1]]
    named = clusters.named({small: "Small", large: "Large"})

    cells, shifts = read(plot.profiles(named, shops, ax=Figure().add_subplot(), max_columns=4))

    rows = [f"{small} Small (120 rows)", f"{large} Large (80 rows)", "All rows"]
    assert list(cells.columns) == ["area (m)", "rent", "open: 1", "town: Ely"]
    assert cells["open: 1"][rows].tolist() == ["all", "none", "60%"]
    assert float(cells["rent"][rows[1]]) == pytest.approx(shops.rent[121:].median(), abs=0.06)
    assert np.sign(shifts.loc[rows[:2]]).to_numpy().tolist() == [[-1, 1, 1, 1], [1, -1, -1, -1]]


def test_only_the_largest_clusters_are_shown_and_a_note_says_so(clusters):
    ax = plot.profiles(clusters, ax=Figure().add_subplot(), max_clusters=1)

    assert [name[2:] for name in next(read(ax)).index[:-1]] == ["(120 rows)"]
    assert "largest of 2 clusters" in ax.texts[-1].get_text()


def test_the_overview_of_a_table_has_profiles_and_that_of_places_has_none(clusters, shops):
    places = valleys.cluster({"lat": shops.rent, "lon": shops.area_m / 10})
    for result, count in (clusters, 4), (places, 3):
        figure = Figure()
        assert len(plot.overview(result, ax=figure.add_subplot())) == 3
        assert len(figure.axes) == count


def test_another_frame_is_refused(clusters, shops):
    with pytest.raises(ValueError, match="has 200 rows, but 201 were clustered"):
        plot.profiles(clusters, shops[1:])


def test_the_found_outliers_are_ringed_in_the_tables_units(shops):
    frame = shops[["area_m", "rent"]].copy()
    frame.loc[9] = 900, 4

    ax = plot.outliers(valleys.outliers.find(frame), ax=Figure().add_subplot(), top=1)

    assert ax.texts[0].get_text() == "9"
    assert ax.texts[0].xy == pytest.approx((900, 4))


def test_categories_that_formed_the_clusters_are_shown_by_name(shops):
    clusters = valleys.cluster(shops, 5, columns=["area_m", "town"], eps=0.2)

    cells, _ = read(plot.profiles(clusters, ax=Figure().add_subplot()))

    assert sorted(cells["town: Ely"]) == ["60%", "all", "none"]
