import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import naive
import samples
import valleys
from valleys.cli import main
from valleys.explorer import rows


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"row {at},{x},{y}" for at, (x, y) in enumerate(samples.reference_input("nested2d"))]
    Path("in.csv").write_text("\n".join(["name,x,y", *lines[::5]]))


def run(line, succeeds=True):
    result = CliRunner().invoke(main, shlex.split(line))
    assert (result.exit_code == 0) == succeeds, result.output
    return result.output


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("out.png", b"\x89PNG", ""),
        ("out.PDF", b"%PDF", "--kind dendrogram"),
        ("out.svg", b"<?xml", "--kind outliers"),
        ("out.svg", b"<?xml", "--kind hierarchy --algorithm dish"),
    ],
)
def test_plot_writes_the_format_that_the_name_says(name, start, options):
    assert "min_samples" in run(f"plot in.csv -o {name} {options}")
    assert Path(name).read_bytes().startswith(start)


def test_a_saved_result_draws_as_its_table_does():
    run("cluster in.csv --eps 1 --save run.npz --plot first.png")
    run("plot run.npz -o second.png")

    assert Path("first.png").read_bytes() == Path("second.png").read_bytes()


def test_without_points_there_is_still_the_reachability_plot():
    valleys.save(naive.optics_of_matrix(naive.distances(np.arange(20)[:, None]), 3), "run.npz")

    run("plot run.npz -o out.svg")
    run("explore run.npz -o out.html")

    assert "Position in the order" in Path("out.svg").read_text("utf-8")
    assert "needs the points" in run("plot run.npz --kind points -o other.svg", succeeds=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plot in.csv -o out.doc", "must end in .png"),
        ("explore in.csv -o in.csv", "must end in .html"),
        ("plot in.csv -o missing/out.png", "does not exist"),
        ("plot in.csv --kind levels -o out.png", "Only hisc"),
        ("explore in.csv --hover age -o out.html", "There is no column 'age'"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(line, message):
    assert message in run(line, succeeds=False).splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("options", "most_rows", "held"),
    [
        ("", 1000, "the cells of name, x, y"),
        ("--hover name", 10, "the cells of name"),
        ("--hover none", 1000, "no other cells"),
        ("", 10, "the cells of name"),  # Of a long table, the words can still be searched.
    ],
)
def test_explore_says_which_cells_the_page_holds(monkeypatch, options, most_rows, held):
    monkeypatch.setattr(rows, "MOST_ROWS", most_rows)

    assert run(f"explore in.csv -o out.html {options}").rstrip().endswith(held)


@pytest.mark.parametrize(
    "options",
    [
        "--algorithm hdbscan --min-cluster-size 8",
        "--algorithm fast-optics --method maxima --set random_state=3 --set ratio=0.9",
        "--algorithm dish --eps 0.2",
        "--columns 3,x --scale range --separator , --max-eps 0.4 --xi 0.1",
        "--algorithm dbscan --eps 0.3",
        "--metric minkowski --set p=3 --max-eps 2 --columns y,x --header --ranges 5:40,50:90",
    ],
)
def test_the_pages_command_repeats_the_options_that_matter(options):
    run(f"explore in.csv {options} -o out.html")
    content = json.loads(re.search(r'id="data">(.*?)<', Path("out.html").read_text("utf-8"))[1])

    again = f"{content['recipe']['command']} {content['results'][0]['options']}"
    run(f"{again.removeprefix('valleys ')} -o again.csv")
    run(f"cluster in.csv {options} -o first.csv")

    assert Path("again.csv").read_text() == Path("first.csv").read_text()
    python = content["recipe"]["python"]
    if first := re.match("# First run: valleys (.*)", python):
        run(first[1])
    exec(python, names := {"valleys": valleys})
    labels = eval(content["results"][0]["python"], names).labels
    assert labels.tolist() == valleys.read("first.csv")["cluster"].cast("int64").to_pylist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ranges 0:9,20:30 --name 2=third", "no cluster 2. The clusters are: 0, 1"),
        ("--name Boston", "is not like 3=Boston"),
        ("--ranges @missing.txt", "Cannot read missing.txt"),
        ("--ranges 0:9+", "is not like 0:120"),
    ],
)
def test_wrong_names_and_ranges_are_refused(options, message):
    assert message in run(f"cluster in.csv {options} -o out.csv", succeeds=False)
    assert not Path("out.csv").exists()


def test_the_page_tells_of_no_folder_outside_the_current_one(monkeypatch):
    table = Path("in.csv").resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    run(f"explore '{table.as_posix()}' -o out.html")

    page = Path("out.html").read_text("utf-8")
    assert "valleys cluster in.csv" in page
    assert table.parent.name not in page
