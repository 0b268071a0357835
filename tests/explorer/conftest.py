import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import naive
from browsing import POINTS, Explorer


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
    with browser.new_context(viewport={"width": 1280, "height": 640}) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        yield Explorer(page)
    assert not errors
    assert set(requests) == {(tmp_path / "page.html").resolve().as_uri()}


@pytest.fixture(scope="module")
def ordering():
    return naive.optics(POINTS, 10)
