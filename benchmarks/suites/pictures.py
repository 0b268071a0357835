"""Drawing: each figure into each format, and the explorer page in Chromium."""

import io
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

import matplotlib.pyplot as plt
import numpy as np
from playwright.sync_api import sync_playwright
from scipy.cluster.hierarchy import dendrogram

import shapes
import valleys
from harness import Bench, show_seconds, timed
from valleys.plot.terminal import sketch

FIGURES: dict[str, Callable[[valleys.Clusters], object]] = {
    "reachability": valleys.plot.reachability,
    "points": valleys.plot.points,
    "spanning_tree": valleys.plot.spanning_tree,
    "dendrogram": valleys.plot.dendrogram,
    "outliers": lambda clusters: valleys.plot.outliers(clusters, clusters.ordering.core_distances),
    "overview": valleys.plot.overview,
}
DATA = {
    "200 blobs": lambda: shapes.blobs(200),
    "20,000 blobs": lambda: shapes.blobs(20_000),
    "1M blobs": lambda: shapes.blobs(1_000_000),
    "1M uniform": lambda: shapes.uniform(1_000_000),
    "200,000 blobs x 8": lambda: shapes.blobs(200_000, 8),
}


def plain_bars(clusters: valleys.Clusters) -> None:
    """As in scikit-learn's example for OPTICS: a dot for each row, in its cluster's colour."""
    heights, labels = clusters.ordering.plot, clusters.labels[clusters.ordering.order]
    for label in range(-1, clusters.n_clusters):
        positions = np.flatnonzero(labels == label)
        plt.plot(positions, heights[positions], ".")


def plain_points(clusters: valleys.Clusters) -> None:
    """A line of markers for each cluster, which is many times as fast as ``scatter``."""
    for label in range(-1, clusters.n_clusters):
        plt.plot(*clusters.ordering.points[clusters.labels == label].T, ".")


def plain_dendrogram(clusters: valleys.Clusters) -> None:
    dendrogram(valleys.extract.linkage(clusters.ordering), truncate_mode="lastp", p=50)


# What a user would write otherwise, and the size in inches of our figure.
PEERS = {
    "reachability": ("matplotlib", plain_bars, (7.5, 2.8)),
    "points": ("matplotlib", plain_points, (6, 5.3)),
    "dendrogram": ("SciPy", plain_dendrogram, (7.5, 3.6)),
}

# From the change of the field until the frame after the one in which the charts are painted.
CHANGE_THRESHOLD = """async (eps) => {
  const start = performance.now();
  const field = document.getElementById("eps");
  field.value = eps;
  field.dispatchEvent(new Event("change"));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return (performance.now() - start) / 1000;
}"""


@cache
def clustered(data: str) -> valleys.Clusters:
    return valleys.cluster(DATA[data](), min_samples=10)


def run(bench: Bench) -> None:
    plt.switch_backend("agg")
    bench.table("Figures, from the call to the file")
    for data in DATA:
        for name in FIGURES if "blobs" in data and " x " not in data else ["overview"]:
            if bench.wants(case := f"`{name}`, {data}"):
                files = {kind.upper(): drawn(name, data, kind) for kind in ("png", "svg", "pdf")}
                bench.row({"Case": case, **files})
    bench.table("Figures as PNG, beside plain ones of the same size")
    for data in "200 blobs", "20,000 blobs", "1M blobs":
        for name, (peer, draw, size) in PEERS.items():

            def plain(clusters: valleys.Clusters) -> None:
                plt.figure(figsize=size, dpi=150, layout="constrained")
                draw(clusters)

            bench.compare(
                f"`{name}`, {data}",
                lambda: render(FIGURES[name], data, "png"),
                {peer: lambda: render(plain, data, "png")},
            )
    bench.table("The plot in the terminal")
    bench.report(
        "1M blobs", lambda: show_seconds(timed(lambda: sketch(clustered("1M blobs"))).seconds)
    )
    bench.table("The explorer, in headless Chromium at 1366 x 768")
    for data in "20,000 blobs", "1M blobs", "1M uniform":
        if shutil.which("chromium") and bench.wants(data):
            bench.row({"Case": data, **explored(clustered(data))})


def render(draw: Callable[[valleys.Clusters], object], data: str, kind: str) -> int:
    """Draw a figure into a file in memory, and return its bytes."""
    draw(clustered(data))
    plt.gcf().savefig(file := io.BytesIO(), format=kind)
    plt.close()
    return file.tell()


def drawn(name: str, data: str, kind: str) -> str:
    seconds, size = timed(lambda: render(FIGURES[name], data, kind))
    return f"{show_seconds(seconds)}, {size / 1e6:.2f} MB"


def explored(clusters: valleys.Clusters) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "page.html")
        writing = timed(lambda: valleys.explore(clusters, path)).seconds
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#bars .ticks span")
        opening = time.perf_counter() - start
        heights = np.quantile(clusters.ordering.core_distances, np.linspace(0.05, 0.95, 10))
        changes = [page.evaluate(CHANGE_THRESHOLD, eps) for eps in heights.tolist()]
        return {
            "Written in": show_seconds(writing),
            "Size": f"{path.stat().st_size / 1e6:.1f} MB",
            "Opens in": show_seconds(opening),
            "Threshold change, median": show_seconds(median(changes)),
            "and slowest": show_seconds(max(changes)),
        }
