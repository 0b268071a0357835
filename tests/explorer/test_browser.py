"""The page as a user handles it, in headless Chromium."""

import csv
import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from playwright.sync_api import expect, sync_playwright

import naive
import samples
import valleys
from valleys import extract
from valleys.cli import main
from valleys.explorer import packing
from valleys.plot.colours import PALETTE, cluster_colours

POINTS = samples.reference_input("nested2d")
HOSTILE = """</script><img src=x onerror="console.error(1)"> <!-- "q" 'q' $data ${script} \\ é"""
COUNT_PIXELS = """(canvas, colours) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(data.buffer);
  const wanted = new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  return Array.from(wanted, (one) => pixels.reduce((count, pixel) => count + (pixel === one), 0));
}"""


class Explorer:
    def __init__(self, page):
        self.page = page

    def open(self, path="page.html"):
        self.page.goto(Path(path).resolve().as_uri())
        self.page.locator("#bars .ticks span").first.wait_for()

    def show(self, result, **more):
        valleys.explore(result, "page.html", **more)
        self.open()

    def place(self, chart, across, up):
        box = self.page.locator(f"#{chart} canvas").bounding_box()
        return box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def type_height(self, eps):
        self.page.fill("#eps", str(eps))
        self.page.press("#eps", "Enter")
        return self.height()

    def height(self):
        return float(self.page.input_value("#eps"))

    def span(self):
        return int(self.page.input_value("#from")), int(self.page.input_value("#to"))

    def keep(self, name):
        self.page.fill("#name", name)
        self.page.press("#name", "Enter")

    def download(self, frame=None):
        with self.page.expect_download() as download:
            (frame or self.page).get_by_role("button", name="Download labels").click()
        with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def labels(self):
        return [int(row["cluster"]) for row in self.download()]

    def code(self):
        self.page.click("#show-code")
        code = self.page.text_content("#python"), self.page.text_content("#command")
        self.page.keyboard.press("Escape")
        return code

    def painted(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def colours(self, chart):
        """The indices in the palette of the clusters' colours that a chart shows."""
        self.painted()
        colours = [[*bytes.fromhex(colour[1:]), 255] for colour in PALETTE[1:]]
        counts = self.page.locator(f"#{chart} canvas").evaluate(COUNT_PIXELS, colours)
        return set(1 + np.flatnonzero(counts))

    def ticks(self, chart):
        self.painted()
        return self.page.locator(f"#{chart} .ticks.x").inner_html()

    def tooltip(self):
        names, values = (
            self.page.locator(f"#tooltip {tag}").all_text_contents() for tag in ("dt", "dd")
        )
        return dict(zip(names, values, strict=True))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        excuse = pytest.fail if os.environ.get("VALLEYS_REQUIRE_BROWSER") else pytest.skip
        excuse("The explorer's tests need `chromium` on the PATH: apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def explorer(browser, tmp_path, monkeypatch):
    """A laptop's window. Each test also fails on an error in the console, or on any request."""
    monkeypatch.chdir(tmp_path)
    errors, requests = [], []
    with browser.new_page(viewport={"width": 1280, "height": 640}) as page:
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        yield Explorer(page)
    assert not errors
    assert set(requests) == {(tmp_path / "page.html").resolve().as_uri()}


@pytest.fixture(scope="module")
def ordering():
    return naive.optics(POINTS, 10)


def command(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
    assert result.exit_code == 0, result.output


def test_dragging_the_threshold_recolours_both_charts_as_python_would(explorer, ordering):
    explorer.show(extract.threshold(ordering, eps=5))
    before = explorer.colours("points")
    line = explorer.page.get_by_role("slider").bounding_box()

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
    expected = extract.ranges(ordering, [earlier, (earlier[1], later[1])]).labels
    rows = explorer.download()
    assert [int(row["cluster"]) for row in rows] == expected.tolist()
    assert [row["name"] for row in rows] == [[HOSTILE, "'=1+1", ""][label] for label in expected]
    exec(explorer.code()[0], names := {"valleys": valleys, "X": POINTS})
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
        with Path("labels.csv").open() as file:
            assert [row["cluster"] for row in csv.DictReader(file)] == shown
        if not seen:
            command(python.splitlines()[0].removeprefix("# First run:"))
        exec(python, names := {"valleys": valleys})
        assert [*map(str, names["labels"])] == shown[:5] + shown[6:]
        seen.add(tuple(shown))
    assert len(seen) >= 6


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
    assert page.text_content("#table tbody button") == "0 · mine"
    tab_to("#bars canvas")
    keys.type("+..")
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
