import html
import re
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import naive
import valleys
from valleys import extract
from valleys.explorer.packing import DIGITS, height_steps
from valleys.explorer.recipe import extraction_code, is_repeatable, python_recipe
from valleys.plot.subject import check_subject

POINTS = np.random.default_rng(0).normal(size=(60, 2))
sizes = st.floats(0, 1e300)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(sizes, sizes)
def test_rounded_heights_compare_as_the_true_ones_with_a_rounded_threshold(height, other):
    eps = float(f"{height:.{DIGITS}g}")
    heights = np.array([height, other, eps, *np.nextafter(eps, [0, np.inf]), 0, np.inf])

    steps = height_steps(heights, DIGITS, [])

    np.testing.assert_array_equal(steps[steps.searchsorted(heights)] <= eps, heights <= eps)


def test_the_page_is_one_file_that_refers_to_no_other(tmp_path):
    page = valleys.explore(naive.optics(POINTS, 4), tmp_path / "page.html")

    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [page.html]
    assert not re.search(r"https?:|\bsrc=|@import|^import ", page.html, re.MULTILINE)
    assert html.escape(page.html) in page._repr_html_()


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [({"name": ["a"]}, ValueError, "rows has 1 rows"), ("name", TypeError, "data frame")],
)
def test_rows_that_do_not_fit_are_refused(rows, error, message):
    with pytest.raises(error, match=message):
        valleys.explore(naive.optics(POINTS, 4), rows=rows)


@pytest.mark.parametrize("more", [{"max_eps": 0.9}, {"sample_weight": np.arange(60) % 3}])
@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("xi", {"xi": np.float64(0.1)}),
        ("stable", {"min_cluster_size": 6}),
        ("ranges", {"spans": np.array([[3, 20], [30, 41]])}),
        ("ranges", {"spans": [[(3, 20), (50, 52)], (30, 41)]}),
        ("threshold", {"n_clusters": 2}),
        ("maxima", {}),
        ("gradient", {}),
    ],
)
def test_the_python_code_gives_the_labels_again(method, parameters, more):
    clusters = extract.METHODS[method](valleys.optics(POINTS, 4, **more), **parameters)
    names = {"valleys": valleys, "X": POINTS, "clusters": clusters}

    exec(python_recipe(check_subject(clusters)).python, names)
    again = eval(extraction_code(clusters)["python"], names)

    np.testing.assert_array_equal(again.labels, clusters.labels)


def test_the_python_code_fills_the_noise_again():
    ordering = valleys.optics(POINTS, 4)
    clusters = extract.threshold(ordering, 0.4).filled()

    again = eval(extraction_code(clusters)["python"], {"valleys": valleys, "ordering": ordering})

    assert is_repeatable(clusters)
    np.testing.assert_array_equal(again.labels, clusters.labels)


def test_a_page_too_large_for_a_cell_is_saved_and_linked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("valleys.explorer.page.INLINE_LETTERS", 1000)
    ordering = naive.optics(POINTS, 4)

    for page in valleys.explore(ordering, "my #1.html"), valleys.explore(ordering, title="Other"):
        link = re.search('href="(.*?)"', page._repr_html_())[1]
        assert (tmp_path / unquote(link)).read_text("utf-8") == page.html
    assert len(list(tmp_path.iterdir())) == 2


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr("valleys.explorer.rows.ROW_LIMIT", 59)

    with pytest.raises(ValueError, match="at most 59 rows"):
        valleys.explore(naive.optics(POINTS, 4))
