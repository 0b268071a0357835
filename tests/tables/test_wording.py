"""Options in errors and notes are data, which Python and the command each spell in their way."""

import ast
import pickle
import re
from dataclasses import fields
from pathlib import Path

import pytest
from click.testing import CliRunner

import valleys
from valleys.cli import main
from valleys.cli.options import for_command
from valleys.files.reading import Reading
from valleys.pipeline.settings import Settings
from valleys.tables.wording import Message

PACKAGE = Path(valleys.__file__).parent


def nodes_below_the_command():
    """The explorer shows the command that gives its result, so it is a front end too."""
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] not in ("cli", "explorer"):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            yield from ((path.name, node) for node in nodes if node not in docstrings)


def test_messages_below_the_command_have_no_flags_and_name_only_real_options():
    known = {each.name for kind in (Settings, Reading) for each in fields(kind)}
    known |= {"scheduler", "previous"}
    named = set()
    for file, node in nodes_below_the_command():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            assert not re.search(r"(^|\s)--[a-z]", node.value), file
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Message":
            assert not isinstance(node.args[0], ast.JoinedStr), f"Use {{}} or + in {file}."
            named |= {*re.findall(r"\{(\w+)\}", getattr(node.args[0], "value", ""))}
    assert "columns" in named
    assert named <= known


@pytest.mark.parametrize(
    ("values", "python", "command"),
    [
        ({"columns": ["Y", "X"]}, "columns=['Y', 'X']", "--columns Y,X"),
        ({"columns": ["a b", "$c"]}, "columns=['a b', '$c']", "--columns 'a b,$c'"),
        ({"header": False}, "header=False", "--no-header"),
        ({"sample_weight": None}, "sample_weight=", "--weight"),
        ({"separator": ";"}, "separator=';'", "--separator ';'"),
        ({"algorithm": "fast_optics"}, "algorithm='fast_optics'", "--algorithm fast-optics"),
    ],
)
def test_each_front_end_spells_an_option(values, python, command):
    [name] = values
    error = pickle.loads(pickle.dumps(ValueError(Message("{" + name + "}", **values))))

    assert (str(error), for_command(error.args[0])) == (python, command)


def test_the_users_text_is_left_alone(tmp_path):
    (path := tmp_path / "in.csv").write_text("--scale {x} metric=\na\nb\n")
    told = "No column holds numbers: --scale {x} metric= (text). If these are not right, try "
    options = {"separator": ",", "header": True}

    with pytest.raises(ValueError, match=re.escape("--scale {x} metric= (text).")):
        valleys.cluster(valleys.read(path, **options))
    done = CliRunner().invoke(main, ["cluster", str(path), "--separator", ",", "--header"])
    assert told + "--separator or --skip-rows." in done.stderr


def test_a_saved_note_is_spelled_by_whoever_opens_it(tmp_path):
    places = {"x": [13.41, 13.42, 13.43, 13.44], "y": [52.51, 52.52, 52.53, 52.55]}
    valleys.save(valleys.cluster(places, 2), path := tmp_path / "run.npz")

    assert "give metric='earth'." in valleys.load(path).selection.notes[-1]
    assert "give --metric earth." in CliRunner().invoke(main, ["cluster", str(path)]).stdout
