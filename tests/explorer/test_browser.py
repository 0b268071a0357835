"""The charts and the labels of the page, in headless Chromium."""

import csv
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import naive
import samples
import valleys
from browsing import HOSTILE, POINTS, command
from valleys import extract
from valleys.explorer import packing
from valleys.plot.colours import PALETTE, cluster_colours


def test_dragging_the_threshold_recolours_both_charts_as_python_would(explorer, ordering):
    explorer.show(extract.threshold(ordering, eps=5))
    before = explorer.colours("points")
    line = explorer.page.get_by_role("slider", name="Threshold").bounding_box()

    explorer.drag((600, line["y"] + line["height"] / 2), explorer.place("bars", 0.5, 0.55))

    expected = extract.threshold(ordering, explorer.height())
    assert_array_equal(explorer.labels(), expected.labels)
    assert explorer.page.text_content("#clusters") == f"{expected.n_clusters} clusters"
    assert explorer.page.text_content("#noise").startswith(f"{expected.n_noise} noise")
    assert explorer.colours("points") == set(cluster_colours(expected)) != before
    assert explorer.colours("bars") == set(cluster_colours(expected))


@pytest.mark.parametrize("exact_rows", [0, packing.EXACT_ROWS], ids=["rounded", "in full"])
def test_labels_equal_pythons_at_ties_border_points_and_limits(explorer, monkeypatch, exact_rows):
    monkeypatch.setattr(packing, "EXACT_ROWS", exact_rows)
    rng = np.random.default_rng(1)
    points = samples.points("rounded", rng, 300, 2)
    ordering = naive.optics(points, 6, max_eps=0.6, weights=rng.integers(4, size=300))
    explorer.show(ordering)

    for eps in 0, 0.1, 0.2, np.sort(ordering.border_distances)[60], 0.3, 7:
        height = explorer.type_height(eps)

        assert height == pytest.approx(min(eps, 0.6), rel=0 if exact_rows else 1e-3, abs=0)
        assert_array_equal(explorer.labels(), extract.threshold(ordering, height).labels)


def test_a_brushed_span_is_highlighted_and_kept_under_its_name(explorer, ordering):
    clusters = extract.ranges(ordering, [(0, 300), (300, 900)])
    explorer.show(clusters)

    explorer.drag(explorer.place("bars", 0.5, 0.9), explorer.place("bars", 0.7, 0.9))

    later = explorer.span()
    assert later == pytest.approx((450, 630), abs=1)
    assert explorer.colours("points") == {cluster_colours(clusters)[1]}
    explorer.keep("=1+1")
    explorer.drag(explorer.place("bars", 0.6, 0.9), explorer.place("bars", 0.1, 0.9))
    earlier = explorer.span()
    explorer.keep(HOSTILE)
    explorer.page.get_by_role("button", name="Take them too").click()
    expected = extract.ranges(ordering, [earlier, (earlier[1], later[1])]).labels
    rows = explorer.download()
    assert [int(row["cluster"]) for row in rows] == expected.tolist()
    assert [row["name"] for row in rows] == [[HOSTILE, "'=1+1", ""][label] for label in expected]
    exec(explorer.code()[0], names := {"X": POINTS})
    assert_array_equal(names["labels"], expected)
    explorer.page.get_by_label("Remove this cluster").first.click()
    assert explorer.page.text_content("#clusters") == "1 cluster"


def test_the_code_and_the_command_repeat_each_methods_labels(explorer):
    lines = [f"place {row};{x};{1000 * y}" for row, (x, y) in enumerate(POINTS[::3])]
    lines[5] = "unknown;;"
    Path("my table.csv").write_text("\n".join(["name;mass_g;wing_mm", *lines]))
    command("valleys explore 'my table.csv' --scale range --min-samples 6 --xi 0.1 -o page.html")
    explorer.open()
    explorer.drag(explorer.place("bars", 0.2, 0.95), explorer.place("bars", 0.4, 0.95))
    explorer.keep("")
    seen = set()

    for index in range(explorer.page.locator("#method option").count()):
        explorer.page.select_option("#method", index=index)
        shown, (python, line) = [row["cluster"] for row in explorer.download()], explorer.code()

        command(line)
        with Path(shlex.split(line)[-1]).open() as file:
            assert [row["cluster"] for row in csv.DictReader(file)] == shown
        exec(python, names := {})
        assert [*map(str, names["labels"])] == [label or "-1" for label in shown]
        seen.add(tuple(shown))
    assert len(seen) >= 6


def test_the_slider_goes_through_the_layers_and_the_code_repeats_each(explorer):
    rng = np.random.default_rng(0)
    points = np.repeat([0, 12, 100, 112, 1000, 1012], 40)[:, None] + rng.normal(size=(240, 2))
    np.save("groups.npy", points)
    command("valleys explore groups.npy -o page.html")
    explorer.open()
    layers, slider = (
        valleys.cluster(points).layers,
        explorer.page.get_by_label("Layer, from coarse"),
    )
    counts = [layer.n_clusters for layer in layers]
    assert len(layers) > 1 and counts[int(slider.input_value())] == 6
    explorer.type_height(3)

    for step, layer in enumerate(layers):
        slider.press("ArrowRight" if step else "Home")

        assert_array_equal(explorer.labels(), layer.labels)
        python, line = explorer.code()
        exec(python, names := {})
        assert_array_equal(names["labels"], layer.labels)
        command(line)
        with Path("groups-clusters.csv").open() as file:
            assert_array_equal([int(row["cluster"]) for row in csv.DictReader(file)], layer.labels)


@pytest.mark.parametrize("method", ["threshold", "ranges"])
def test_wide_valleys_differ_in_colour_however_many_specks_lie_between(explorer, method):
    sizes = [200, *[2] * 7, 200, *[2] * 15, 200]
    points = np.repeat(10.0 * np.arange(len(sizes)), sizes)[:, None]
    ordering, stops = naive.optics(points, 2), np.cumsum(sizes)
    parameter = 1 if method == "threshold" else np.column_stack([stops - sizes, stops])
    explorer.show(clusters := extract.METHODS[method](ordering, parameter))

    styles = [explorer.row(label).get_attribute("style") for label in range(len(sizes))]

    colours = cluster_colours(clusters)
    assert styles == [f"--colour: {PALETTE[colour]};" for colour in colours]
    assert len({*colours[[0, 8, 24]]}) == 3 and np.diff(colours).all()


def test_the_charts_zoom_and_pan_and_a_line_of_the_table_zooms_both(explorer, ordering):
    explorer.show(clusters := extract.auto(ordering))
    page, whole = explorer.page, {chart: explorer.ticks(chart) for chart in ("points", "bars")}

    for chart in whole:
        page.mouse.move(*explorer.place(chart, 0.5, 0.95))
        page.mouse.wheel(0, -400)
        zoomed = explorer.ticks(chart)
        page.locator(f"#{chart}").get_by_text("Pan", exact=True).click()
        explorer.drag(explorer.place(chart, 0.5, 0.95), explorer.place(chart, 0.3, 0.95))
        assert len({whole[chart], zoomed, explorer.ticks(chart)}) == 3
        page.locator(f"#{chart}").get_by_text("Reset").click()
        assert explorer.ticks(chart) == whole[chart]
    page.click("#table tr[data-label='1']")

    assert all(explorer.ticks(chart) != whole[chart] for chart in whole)
    assert explorer.colours("points") == {cluster_colours(clusters)[1]}
    assert page.text_content("#selected") == f"{np.sum(clusters.labels == 1)} rows"


def test_hovering_shows_the_row_as_text_and_marks_it_in_both_charts(explorer):
    grid = np.argwhere(np.ones((3, 3)))
    ordering = replace(naive.optics(grid, 2), columns=(HOSTILE, "y"))
    explorer.show(ordering, rows={HOSTILE: [f"{row}{HOSTILE}" for row in range(9)]}, title=HOSTILE)

    explorer.page.mouse.move(*explorer.place("points", 0.5, 0.96))

    card = {"Row": "5", "Cluster": "0", "Reachability": "1", HOSTILE: f"5{HOSTILE}"}
    assert explorer.tooltip() == card
    expect(explorer.page.locator("#bars .marker")).to_be_visible()
    assert explorer.page.text_content("h1") == explorer.page.text_content("#x-name") == HOSTILE
    assert explorer.page.locator("img").count() == 0


def test_the_keyboard_is_enough(explorer, ordering):
    explorer.show(extract.threshold(ordering, eps=0.5))
    page, keys, whole = explorer.page, explorer.page.keyboard, explorer.ticks("bars")

    def tab_to(selector):
        for _ in range(60):
            keys.press("Tab")
            if page.evaluate("(one) => document.activeElement.matches(one)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#from")
    keys.type("10")
    for text in "90", "mine\n":
        keys.press("Tab")
        keys.type(text)
    assert page.text_content("#table .given") == "mine"
    tab_to("#bars canvas")
    keys.type("..+")
    keys.press("ArrowLeft")
    keys.type("0.")
    assert explorer.tooltip()["Row"] == str(ordering.order[2])
    keys.type("+")
    assert explorer.ticks("bars") != whole
    tab_to("[role=slider]")
    keys.press("ArrowUp")
    assert 0.5 < explorer.height() < 0.6
    assert_array_equal(explorer.labels(), extract.threshold(ordering, explorer.height()).labels)


def test_the_page_fits_a_laptop_follows_the_theme_and_shows_the_tree(explorer, ordering):
    explorer.show(ordering)
    page = explorer.page

    def picture():
        explorer.painted()
        return page.locator("#points canvas").evaluate("(canvas) => canvas.toDataURL()")

    light = picture()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    dark = picture()
    page.check("#tree")
    assert len({light, dark, picture()}) == 3
    page.uncheck("#tree")
    page.click("#theme")
    assert picture() == light
    assert page.locator("html").evaluate("(all) => [all.scrollWidth, all.scrollHeight]") == [
        1280,
        640,
    ]


def test_it_works_in_a_notebooks_frame(explorer, ordering):
    clusters = extract.xi(ordering)
    Path("page.html").write_text(valleys.explore(clusters)._repr_html_(), encoding="utf-8")

    explorer.page.goto(Path("page.html").resolve().as_uri())

    frame = explorer.page.frame_locator("iframe")
    frame.locator("#bars .ticks span").first.wait_for()
    assert_array_equal([int(row["cluster"]) for row in explorer.download(frame)], clusters.labels)


@pytest.mark.parametrize(
    "make",
    [
        lambda: extract.auto(naive.optics([[1, 2]], 1)),
        lambda: extract.xi(naive.optics(np.full((9, 3), 3.7), 2)),
        lambda: extract.stable(naive.optics([[0], [10], [20]], 2, max_eps=1)),
        lambda: extract.threshold(naive.optics(POINTS[:99] * 1e-100, 3), eps=np.inf),
        lambda: extract.xi(naive.optics_of_matrix(np.random.default_rng(0).random((30, 30)), 3)),
        lambda: valleys.dish(samples.reference_input("subspace3d")),
        lambda: valleys.OPTICS(cluster_method="dbscan", eps=0.3).fit(POINTS).clusters_,
    ],
    ids=[
        "one row",
        "all equal",
        "all infinite",
        "tiny unit",
        "no points",
        "subspaces",
        "plain cut",
    ],
)
def test_odd_results_open_and_give_their_labels(explorer, make):
    explorer.show(clusters := make())

    explorer.page.mouse.click(*explorer.place("bars", 0.5, 0.02))
    explorer.page.mouse.wheel(0, -3000)

    assert_array_equal(explorer.labels(), clusters.labels)


@pytest.mark.parametrize("log", [True, False])
def test_a_line_that_is_out_of_view_says_so_and_moves_from_its_true_height(explorer, ordering, log):
    explorer.show(extract.ranges(ordering, [(20, 60)]))
    explorer.page.set_checked("#log", log)
    before = explorer.type_height(round(ordering.plot[1:].max() / 2, 1))
    explorer.page.select_option("#method", label="Ranges")
    explorer.row(0).click()
    line = explorer.page.get_by_role("slider", name="Threshold")
    expect(line).to_have_class("threshold idle above")

    line.press("ArrowUp")

    assert before < explorer.height() < 1.1 * before
    expect(line).to_have_class("threshold")


def test_a_height_is_typed_as_in_the_command(explorer):
    explorer.show(valleys.optics(POINTS[::9], 4, metric="earth"))
    typed = {"35km": 35000, "2 MI": 3218.688, "150m": 150, "54,000 m": 54000, "1e3": 1000}

    assert {text: explorer.type_height(text) for text in typed} == typed


@pytest.mark.parametrize("text", ["35km", "0,5", "high", "-1"])
def test_a_height_that_cannot_be_read_changes_nothing_and_says_why(explorer, ordering, text):
    explorer.show(clusters := extract.threshold(ordering, eps=0.5))

    explorer.page.fill("#eps", text)
    explorer.page.press("#eps", "Enter")

    expect(explorer.page.locator("#notice")).to_contain_text(f"“{text}” is no height")
    assert_array_equal(explorer.labels(), clusters.labels)


def test_a_brush_that_starts_on_the_idle_line_selects(explorer, ordering):
    explorer.show(ordering)
    explorer.select(10, 90)
    explorer.keep("mine")
    explorer.painted()
    line = explorer.page.get_by_role("slider", name="Threshold").bounding_box()

    explorer.drag(*[(explorer.place("bars", x, 0)[0], line["y"] + 5) for x in (0.5, 0.7)])

    assert explorer.span() == pytest.approx((450, 630), abs=1)
    assert explorer.page.text_content("#table .given") == "mine"


@pytest.mark.parametrize("chart", ["bars", "points"])
@pytest.mark.parametrize("key", [",", "."])
def test_stepping_through_the_rows_starts_and_stays_in_view(explorer, ordering, chart, key):
    explorer.show(extract.ranges(ordering, [(500, 540)]))
    explorer.row(0).click()
    explorer.page.keyboard.press("Escape")
    explorer.painted()
    rows = set()

    for _ in range(3):
        explorer.page.press(f"#{chart} canvas", key)
        expect(explorer.page.locator(f"#{chart} .marker")).to_be_visible()
        rows.add(explorer.tooltip()["Row"])

    assert len(rows) == 3


def test_the_table_is_one_tab_stop(explorer, ordering):
    explorer.show(extract.ranges(ordering, [(0, 300), (300, 500), (500, 600)]))
    keys = explorer.page.keyboard
    explorer.row(0).focus()

    for key in "ArrowDown", "Enter", "ArrowDown", "Space", "Tab":
        keys.press(key)

    assert explorer.focused("#from")
    assert explorer.page.text_content("#selected") == "300 rows"
    keys.press("Shift+Tab")
    assert explorer.focused("[data-label='2']")
    keys.press("Shift+Tab")
    assert not explorer.focused("#table *")
