import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("hot_spots.py", r"\d\d+ hot spots hold 3,7\d\d of 7,423 points(?s:.*)Wrote"),
        ("topics.py", r"\d\d+ topics among(?s:.*)(random,? variable|variable, random)"),
        ("odd_rows.py", r"178 rows(?s:.*)Row 122: .*, where rows"),
    ],
)
def test_an_example_does_its_job(script, expected, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
