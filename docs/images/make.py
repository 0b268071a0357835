"""Remake the pictures of the README and the manual: ``python docs/images/make.py``.

The screenshot needs Playwright, and Chromium on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import valleys
from valleys import extract, plot

HERE = Path(__file__).resolve().parent
PLACES = HERE.parents[1] / "examples" / "places.csv"
INPUTS = HERE.parents[1] / "tests" / "reference" / "inputs"


def shrink(path: Path) -> None:
    """Keep 256 colours, which takes a third of the bytes."""
    image = Image.open(path).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)


def save(name: str) -> None:
    plt.savefig(HERE / f"{name}.png", dpi=170)
    plt.close()
    shrink(HERE / f"{name}.png")


def places() -> None:
    X = np.loadtxt(
        PLACES, delimiter=",", quotechar='"', skiprows=1, usecols=(4, 5), encoding="utf-8"
    )
    clusters = valleys.cluster(X, metric="earth")
    plot.overview(clusters)
    save("overview")
    plot.dendrogram(clusters, max_leaves=28)
    save("dendrogram")


def hot_spots() -> None:
    """The steps of maps.md."""
    towns = valleys.read(PLACES)
    spots = extract.threshold(valleys.cluster(towns).ordering, share=0.5)
    outlines = spots.outlines().to_frame()
    _, (whole, part) = plt.subplots(
        1, 2, figsize=(9, 3.3), width_ratios=[1.75, 1], layout="constrained"
    )
    for ax, size in (whole, 0.25), (part, 1.2):
        outlines.plot(ax=ax, facecolor="#f6c9a8", edgecolor="#c2410c", linewidth=0.7)
        ax.scatter(towns["lon"], towns["lat"], size, "#334155", linewidths=0)
        ax.set(xlabel="", ylabel="")
        ax.tick_params(labelsize=7)
    part.set(xlim=(-81, -69.5), ylim=(36.5, 44))
    save("hot-spots")


def droplets() -> None:
    """A vapour and four droplets, of which one lies on a wall and one on an edge."""
    rng = np.random.default_rng(0)
    centres = [[0, 0, 15], [30, 16, 8], [12, 20, 22], [17, 8, 10]]
    centres = np.repeat(centres, [900, 600, 400, 200], axis=0)
    atoms = np.vstack([rng.normal(centres, 1.1), rng.uniform(0, 30, (400, 3))]) % 30
    _, axes = plt.subplots(1, 2, figsize=(8, 4.3), layout="constrained")
    for ax, title, params in zip(axes, ["box=30", "No box"], [{"box": 30}, None], strict=True):
        ordering = valleys.optics(atoms, min_samples=8, metric_params=params)
        plot.points(extract.threshold(ordering, eps=1.5), ax=ax, columns=(0, 1))
        ax.set(aspect=1, xlabel="x", ylabel="y")
        ax.set_title(title, loc="left", fontsize=9)
    save("droplets")


def tutorial() -> None:
    """The data and the steps of tutorial.md."""
    rng = np.random.default_rng(0)
    X = np.vstack(
        [
            rng.normal((0, 0), 0.15, (150, 2)),
            rng.normal((1, 0.3), 0.15, (150, 2)),
            rng.normal((6, 2), 0.8, (300, 2)),
            rng.uniform((-2, -2), (10, 6), (60, 2)),
        ]
    )
    ordering = valleys.optics(X, min_samples=10)
    clusters = extract.auto(ordering)
    plot.overview(clusters)
    save("tutorial-overview")

    _, rows = plt.subplots(2, 2, figsize=(9, 4.4), layout="constrained", width_ratios=[2, 1])
    for (left, right), eps in zip(rows, [0.15, 0.6], strict=True):
        plot.reachability(extract.threshold(ordering, eps), ax=left)
        plot.points(extract.threshold(ordering, eps), ax=right)
    save("tutorial-thresholds")

    _, axes = plt.subplots(1, 3, figsize=(9, 2.3), layout="constrained")
    for ax, min_samples in zip(axes, [2, 10, 100], strict=True):
        plot.reachability(valleys.optics(X, min_samples), ax=ax, log=True)
        ax.set_title(f"min_samples={min_samples}", loc="left", fontsize=9)
    save("tutorial-smoothing")

    plot.outliers(clusters, valleys.outliers.find(X).scores, top=15)
    save("outliers")


def subspaces() -> None:
    clusters = valleys.dish(np.loadtxt(INPUTS / "subspace3d.csv", delimiter=",", skiprows=1))
    _, axes = plt.subplot_mosaic(
        "abc;ddd;eee", figsize=(9, 7.6), height_ratios=[2.7, 2.2, 2.7], layout="constrained"
    )
    for key, columns in zip("abc", [(0, 1), (0, 2), (1, 2)], strict=True):
        plot.points(clusters, ax=axes[key], columns=columns)
    plot.levels(clusters, ax=axes["d"])
    plot.hierarchy(clusters, ax=axes["e"])
    save("dish")


def explorer() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "page.html")
        command = ["valleys", "explore", PLACES]
        subprocess.run([sys.executable, "-m", *command, "-o", path], check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 780}, device_scale_factor=1.5)
        page.goto(path.as_uri())
        page.locator("#points .ticks span").first.wait_for()
        page.screenshot(path=HERE / "explorer.png")
    shrink(HERE / "explorer.png")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for make in places, hot_spots, droplets, subspaces, explorer, tutorial:
        make()
