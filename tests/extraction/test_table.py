import numpy as np
import pandas as pd

from valleys.extract import Table


def test_converts_to_a_data_frame():
    frame = Table(label=np.arange(2), extent=np.array([0.5, 2])).to_frame()
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"label": [0, 1], "extent": [0.5, 2]}))


def test_long_table_prints_its_start_and_counts_the_rest():
    lines = repr(Table(label=np.arange(2030))).splitlines()
    assert [line.strip() for line in lines[-2:]] == ["29", "... and 2,000 more"]


def test_text_stays_text_in_a_notebook():
    table = Table({"<b>": np.array(["<i>"])})
    table.note = "<u>"
    page = table._repr_html_()
    assert all(f"&lt;{tag}&gt;" in page and f"<{tag}>" not in page for tag in "biu")
