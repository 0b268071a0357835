import pytest

from valleys.files.read import read_table


@pytest.fixture
def table_of(tmp_path):
    def table_of(text):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "in.csv")

    return table_of
