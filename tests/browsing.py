"""The explorer page, as a user handles it through Playwright."""

import csv
import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import samples
import valleys
from valleys.cli import main
from valleys.plot.colours import PALETTE

POINTS = samples.reference_input("nested2d")
HOSTILE = """</script><img src=x onerror="console.error(1)"> <!-- "q" 'q' $data ${script} \\ é"""
COUNT_PIXELS = """(canvas, colours) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(data.buffer);
  const wanted = new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  return Array.from(wanted, (one) => pixels.reduce((count, pixel) => count + (pixel === one), 0));
}"""

RECORD_TEXTS = """(canvas) => {
  const context = canvas.getContext("2d");
  window.written = {};
  context.fillText = (text, x, y) => {
    const half = context.measureText(text).width / 2;
    window.written[text] = [x - half, y - 9, x + half, y + 1];
  };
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

    def select(self, start, stop):
        self.page.keyboard.press("Escape")
        self.page.fill("#from", str(start))
        self.page.fill("#to", str(stop))

    def row(self, label):
        return self.page.locator(f"#table tr[data-label='{label}']")

    def focused(self, selector):
        return self.page.evaluate("(one) => document.activeElement.matches(one)", selector)

    def written(self, chart):
        """The texts on a chart as it is painted anew, each with its left, top, right and bottom."""
        self.page.locator(f"#{chart} canvas").evaluate(RECORD_TEXTS)
        self.page.click("#theme")
        self.painted()
        return self.page.evaluate("window.written")

    def keep(self, name):
        self.page.fill("#name", name)
        self.page.click("#keep")

    def enter(self, name):
        self.page.fill("#name", name)
        self.page.press("#name", "Enter")

    def tick(self, *labels):
        for label in labels:
            self.row(label).get_by_role("checkbox").click()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def save(self, button):
        """Put the file that a button gives into the current folder."""
        with self.page.expect_download() as download:
            self.page.click(button)
        download.value.save_as(name := download.value.suggested_filename)
        return name

    def download(self, frame=None):
        with self.page.expect_download() as download:
            (frame or self.page).get_by_role("button", name="Download labels").click()
        with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def labels(self):
        return [int(row["cluster"]) for row in self.download()]

    def names(self):
        return [row.get("cluster_name", row.get("name", "")) for row in self.download()]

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


def command(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
    assert result.exit_code == 0, result.output
