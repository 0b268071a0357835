"""The manual's figures are the measured ones, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    path
    for folder in (".", "docs", "docs/inside", "benchmarks", "examples")
    for path in (ROOT / folder).glob("*.md")
)


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("publish")


def test_the_published_figures_are_those_of_the_data_file(publish):
    for path, fill in publish.PAGES.items():
        text = path.read_text("utf-8")
        assert text == fill(text, publish.results.load()), "Run benchmarks/publish.py."


def test_a_new_run_replaces_only_its_own_rows(publish, tmp_path):
    path = tmp_path / "results.json"
    for date, case, ratio in [("1", "a", "2"), ("2", "b", "1,500"), ("3", "a", "0.5")]:
        cells = {"Case": case, "Peer": "1 s, other", "Times as fast": ratio}
        publish.results.store("T", cells, {"date": date}, path)

    data = publish.results.load(path)
    page = publish.fill_page("<!-- figures: T -->\n| old |\n\n<!-- figures: losses -->\n", data)

    assert list(data["runs"]) == ["2", "3"]
    assert "| a | 1 s, other | 0.5 |\n| b | 1 s, other | 1,500 |\n" in page
    assert page.endswith("| --- | --- | --- |\n| T | a | other |\n")
    assert "old" not in page


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []
