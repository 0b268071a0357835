import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from valleys.cli import main


class Command:
    """Runs a command line in this process."""

    def __call__(self, line, **settings):
        result = CliRunner().invoke(main, shlex.split(line), **settings)
        assert result.exit_code == 0, result.output
        return result

    def facts(self, line):
        return json.loads(self(f"{line} --json").stdout, parse_constant=pytest.fail)

    def rows(self, line):
        self(f"{line} -o rows.csv")
        return pd.read_csv("rows.csv", dtype={"id": str})

    def error(self, line):
        result = CliRunner().invoke(main, shlex.split(line))
        assert result.exit_code != 0
        assert isinstance(result.exception, SystemExit)
        assert result.stdout == ""
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def stops(run):
    """Write stops.csv: three spots 50 m wide, a far point in row 121, and no place in row 122."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[52.50, 13.40], [52.52, 13.40], [52.50, 13.45]], 40, axis=0)
    places = np.vstack([centres + rng.normal(0, 3e-4, (120, 2)), [[53, 14], [np.nan, 13]]])
    table = pd.DataFrame({"id": [f"{row:03}" for row in range(122)], "name": "Straße"})
    table[["lat", "lon"]] = places.round(6)
    table["visits"] = rng.integers(1, 4, 122)
    table.to_csv("stops.csv", index=False)
    return table


@pytest.fixture
def birds(run):
    """Write birds.csv: two kinds that differ in millimetres, under noise in grams."""
    rng = np.random.default_rng(0)
    bills = rng.normal(np.repeat([30, 50], 60), 1)
    table = pd.DataFrame({"bill (mm)": bills, "mass (g)": rng.normal(4000, 500, 120)}).round(2)
    table.to_csv("birds.csv", index=False)
    return table
