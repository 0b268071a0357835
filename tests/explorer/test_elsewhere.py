"""One user's visit in Firefox, WebKit and JupyterLab.

These tests are slow, and run only when asked. They need Debian's firefox-esr, webkit2gtk-driver and
xvfb, and geckodriver, which conda-forge has.

    pip install -e ".[test,browsers]"
    VALLEYS_ALL_BROWSERS=1 xvfb-run -a pytest tests/explorer/test_elsewhere.py
"""

import csv
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import valleys
from browsing import Explorer, command

pytestmark = pytest.mark.skipif(
    not os.environ.get("VALLEYS_ALL_BROWSERS"), reason="slow: set VALLEYS_ALL_BROWSERS=1"
)

PLACES = Path(__file__).parents[2] / "examples" / "places.csv"
ENTER = "\ue007"  # As WebDriver spells the key.
# WebDriver has no way to take a download.
DOWNLOAD = """const done = arguments[0];
URL.createObjectURL = (blob) => blob.text().then(done);
HTMLAnchorElement.prototype.click = () => {};
document.getElementById("download").click();"""


def program(name):
    return shutil.which(name) or pytest.fail(f"This test needs `{name}` on the PATH.")


@pytest.fixture(params=["firefox", "webkit"])
def start(request, tmp_path, monkeypatch):
    """Start a browser, each time with the same profile, in which to open a file of ``tmp_path``."""
    from selenium import webdriver

    monkeypatch.chdir(tmp_path)
    (profile := tmp_path / "profile").mkdir()

    def start():
        if request.param == "firefox":
            options = webdriver.FirefoxOptions()
            options.binary_location = shutil.which("firefox") or program("firefox-esr")
            options.arguments.extend(["-headless", "-profile", str(profile)])
            # As for users, each file has its own storage. Automation would turn that off.
            options.set_preference("security.fileuri.strict_origin_policy", True)
            driver = webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))
        else:
            service = webdriver.WebKitGTKService(program("WebKitWebDriver"))
            driver = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)
        driver.implicitly_wait(30)
        driver.set_window_size(1366, 860)
        return driver

    return start


class Visit:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def open(self, name):
        self.driver.get(Path(name).resolve().as_uri())
        self.find("#points .ticks span")

    def rename(self, label, name):
        self.find(f"#table tr[data-label='{label}'] .size").click()
        self.find("#name").send_keys(name, ENTER)

    def downloaded(self, column):
        lines = csv.DictReader(io.StringIO(self.driver.execute_async_script(DOWNLOAD)))
        return np.array([line.get(column, "") for line in lines])


def test_a_visit_from_a_file(start):
    from selenium.webdriver import ActionChains, Keys

    command(f"valleys cluster '{PLACES}' --save run.npz")
    command("valleys explore run.npz -o page.html")
    clusters = valleys.load("run.npz")
    with start() as driver:
        visit = Visit(driver)
        visit.open("page.html")
        find = visit.find
        driver.execute_script("window.errors = []; onerror = (text) => errors.push(text)")
        assert_array_equal(visit.downloaded("cluster").astype(int), clusters.labels)

        visit.rename(1, "mine")
        assert_array_equal(visit.downloaded("cluster_name") == "mine", clusters.labels == 1)
        find("#eps").send_keys(Keys.BACKSPACE * 9, "35km", ENTER)
        cut = valleys.extract.threshold(clusters.ordering, 35_000)
        assert_array_equal(visit.downloaded("cluster").astype(int), cut.labels)
        find("#bars [data-key='0']").click()
        # The line takes its new place at the next frame.
        driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        ActionChains(driver).drag_and_drop_by_offset(find(".threshold"), 0, 20).perform()
        assert float(find("#eps").get_property("value")) < 30_000
        ActionChains(driver).drag_and_drop_by_offset(find("#bars canvas"), 80, 0).perform()
        assert 400 < int(find("#selected").text.split()[0]) < 900
        find("#search").send_keys("canon")
        assert visit.text("#typical mark") == "Cañon"
        driver.save_screenshot("page.png")
        find("#show-code").click()
        find("[data-copy=python]").click()
        assert find("[data-copy=python]").text == "Copied"
        assert driver.execute_script("return window.errors") == []


def test_work_from_a_file_outlasts_a_reload_other_pages_and_the_browser(start, request):
    points = np.random.default_rng(0).normal(size=(90, 2)) + 9 * (np.arange(90) % 3)[:, None]
    ordering = valleys.optics(points, 5)
    clusters = valleys.extract.threshold(ordering, n_clusters=3).filled()
    valleys.explore(clusters, "page.html")
    valleys.explore(valleys.extract.xi(ordering), "other.html")

    def assert_names_are_back(visit):
        assert "as you left them" in visit.text("#notice")
        assert_array_equal(visit.downloaded("name") == "mine", clusters.labels == 1)

    with start() as driver:
        (visit := Visit(driver)).open("page.html")
        visit.rename(1, "mine")
        driver.refresh()
        visit.find("#points .ticks span")
        assert_names_are_back(visit)
        visit.open("other.html")
        visit.rename(0, "elsewhere")
        valleys.explore(clusters, "page.html", title="Made anew")
        visit.open("page.html")
        assert_names_are_back(visit)
    if "firefox" in request.node.name:  # Under automation, WebKit keeps nothing on disk.
        with start() as driver:
            (visit := Visit(driver)).open("page.html")
            assert_names_are_back(visit)


@pytest.fixture
def jupyter(tmp_path):
    """The address of a JupyterLab that serves ``tmp_path``, and asks no other host for anything."""
    home, token = tmp_path / ".jupyter", secrets.token_hex()
    folders = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    line = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(line, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            while not (home / f"jpserver-{server.pid}-open.html").exists():
                assert server.poll() is None
                time.sleep(0.5)
            address = json.loads((home / f"jpserver-{server.pid}.json").read_text())["url"]
            yield f"{address}lab/tree/visit.ipynb?token={token}"
        finally:
            server.terminate()


def test_a_visit_in_jupyterlab(browser, jupyter, tmp_path):
    import nbformat

    cells = [
        "import numpy as np, valleys\n"
        "X = np.random.default_rng(0).normal(size=(300_000, 2))\n"
        "X[:100] += 20\n"
        "valleys.explore(valleys.extract.threshold(valleys.optics(X[:300], 5), 3))",
        "valleys.explore(valleys.optics(X, 5))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "visit.ipynb")
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    page.set_default_timeout(90_000)
    page.goto(jupyter)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run").click()
    page.get_by_text("Run All Cells", exact=True).click()

    link = page.locator(".jp-OutputArea a").first
    assert (tmp_path / link.inner_text()).stat().st_size > 5e6
    frame = page.frame_locator("iframe[title='valleys explorer']")
    frame.locator("#table tr[data-label='0']").click()
    frame.locator("#name").fill("far")
    frame.locator("#keep").click()
    page.screenshot(path=tmp_path / "page.png")
    page.get_by_role("button", name="Save and create checkpoint").click()
    page.get_by_text("Saving completed").wait_for()
    page.reload()

    expect(frame.locator("#table .given")).to_have_text("far", timeout=120_000)
    assert [row["name"] for row in Explorer(page).download(frame)] == ["far"] * 100 + [""] * 200
    with page.expect_download() as download:
        page.get_by_role("link", name="download it").click()
    assert Path(download.value.path()).read_bytes() == (tmp_path / link.inner_text()).read_bytes()
    link.click()
    page.get_by_text("Trust HTML").click()
    page.frame_locator(".jp-HTMLViewer iframe").locator("#bars .ticks span").first.wait_for()
