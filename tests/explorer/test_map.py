"""The chart of the points: what lies behind them, and the names among them."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

import valleys
from valleys import extract
from valleys.explorer.atlas import atlas_around
from valleys.plot.colours import PALETTE, cluster_colours

SEA, LAND = "#e9f2f9", "#ffffff"
COLOURS_IN = """(canvas, [left, top, right, bottom]) => {
  const { data } = canvas.getContext("2d").getImageData(left, top, right - left, bottom - top);
  const hex = (at) => [0, 1, 2].map((one) => data[at + one].toString(16).padStart(2, "0")).join("");
  return Array.from({ length: data.length / 4 }, (_, pixel) => `#${hex(4 * pixel)}`);
}"""


def colours_in(explorer, box):
    explorer.painted()
    return set(explorer.page.locator("#points canvas").evaluate(COLOURS_IN, box))


def test_fiji_stays_whole_beside_london_and_its_longitudes_read_as_usual(explorer):
    fiji = np.random.default_rng(0).normal([-17, 180], 1, (400, 2))
    fiji[:, 1] = (fiji[:, 1] + 180) % 360 - 180
    places = np.vstack([fiji, [51.5, -0.1]])
    explorer.show(valleys.optics(places, 5, metric="earth"))
    ticks = explorer.page.locator("#points .ticks.x span")

    longitudes = np.array([*map(float, ticks.all_text_contents())])

    assert longitudes[0] > 0 > longitudes[-1]
    assert abs(longitudes).min() > 160 and abs(longitudes).max() <= 180
    for _ in range(8):
        explorer.page.press("#points canvas", ",")
        card = explorer.tooltip()
        assert float(card["Longitude (°)"]) == pytest.approx(places[int(card["Row"]), 1], abs=1e-3)
    explorer.page.get_by_role("button", name="Show 1 far point").click()
    expect(ticks.get_by_text("0", exact=True)).to_be_visible()


@pytest.mark.parametrize(
    ("middle", "ground"),
    [
        ((48.9, 2.3), LAND),
        ((43, 5), SEA),
        ((47.6, -87.5), SEA),
        ((-17.8, 178), LAND),
        ((67, -178), LAND),
        ((-80, 100), LAND),
        ((42, 51), SEA),
    ],
    ids=["Paris", "Gulf of Lion", "Lake Superior", "Fiji", "Chukotka", "Antarctica", "Caspian"],
)
def test_land_and_water_lie_behind_places(explorer, middle, ground):
    corners = np.add(middle, [[-4, -6], [4, 6]])
    explorer.show(valleys.optics(corners, 2, metric="earth"))
    box = explorer.page.locator("#points canvas").bounding_box()
    x, y = box["width"] // 2, box["height"] // 2

    assert colours_in(explorer, [x, y, x + 1, y + 1]) == {ground}


@pytest.mark.parametrize(
    "frame", [((-96, -95), (29, 30)), ((-180, 180), (-90, 90)), ((-140, -130), (-50, -40))]
)
def test_the_coastlines_add_under_300_kb(frame):
    assert 100_000 < len(json.dumps(atlas_around(frame))) < 300_000


def test_no_number_covers_another_cluster_or_number(explorer):
    rng = np.random.default_rng(0)
    centres = np.vstack([[[0, 0], [1.1, 0.8], [2.2, 1.6], [1.1, -0.8], [2.2, 0]], [[30, 20]]])
    points = (centres[:, None] + rng.uniform(-0.2, 0.2, (6, 50, 2))).reshape(-1, 2)
    explorer.show(clusters := extract.threshold(valleys.optics(points, 5), 0.3))
    colours = [PALETTE[colour] for colour in cluster_colours(clusters)]

    written = explorer.written("points")

    assert len(written) >= 4
    for text, box in written.items():
        assert not colours_in(explorer, box) & set(colours) - {colours[int(text)]}
    boxes = np.array([*written.values()])
    overlaps = (boxes[:, None, :2] < boxes[:, 2:]) & (boxes[:, None, 2:] > boxes[:, :2])
    assert overlaps.all(axis=2).sum() == len(boxes)


def test_a_laid_out_result_is_on_its_map_with_the_layouts_heights(explorer):
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(3, 30)), 40, axis=0) + rng.normal(0, 0.2, (120, 30))
    explorer.show(clusters := valleys.cluster(vectors, layout=True))
    marker, places = explorer.page.locator("#points .marker"), []

    for _ in range(20):
        explorer.page.press("#bars canvas", ".")
        places.append([marker.bounding_box()["x"], -marker.bounding_box()["y"]])

    expected = valleys.layout(vectors)[clusters.ordering.order[:20]]
    assert (np.corrcoef(places, expected, rowvar=False)[[0, 1], [2, 3]] > 0.99).all()
    assert "Reachability in the layout" in explorer.tooltip()
    assert explorer.page.inner_text("#eps-name") == "Height (layout)"
