import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import valleys
from valleys.tables.frames import as_table
from valleys.tables.kinds import kinds

ROWS = 40
COLUMNS = {
    "key": [f"A{row:04}" for row in range(ROWS)],
    "mass": np.linspace(0.5, 9, ROWS).tolist(),
    "price": [f"R$ {row}.50" for row in range(ROWS)],
    "island": ["Biscoe", "Dream"] * (ROWS // 2),
    "note": [f"the card number {row} never arrived" for row in range(ROWS)],
    "day": [f"{row % 28 + 1}/03/2024" for row in range(ROWS)],
    "embedding": [[0.5, row, 2.0] for row in range(ROWS)],
    "where": [f"POINT ({row} 2)" for row in range(ROWS)],
    "paid": [True, False] * (ROWS // 2),
}


@pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch]
)
def test_every_kind_of_frame_gives_the_same_table(make):
    table = as_table(make(COLUMNS))

    assert table.names == list(COLUMNS)
    assert kinds(table) == [
        "id", "number", "number", "category", "text", "date", "vector", "geometry", "category"
    ]  # fmt: skip
    assert_array_equal(table.column(2), np.arange(ROWS) + 0.5)
    assert table.text(3) == COLUMNS["island"]
    assert table.vectors(6).tolist() == COLUMNS["embedding"]


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_a_series_is_one_column(make):
    assert as_table(make(["a", None])).text(0) == ["a", ""]


def test_what_only_pandas_can_hold():
    frame = pd.DataFrame(
        {
            0: [1.5, "?", None],
            1: pd.arrays.SparseArray([0, 0, 2.5]),
            2: pd.period_range("2024-01", periods=3, freq="M"),
            3: pd.Categorical([3, 1, 3]),
            4: pd.to_timedelta([1, 2, None], "min"),
        }
    ).set_axis(["a", "a", "month", 7, "wait"], axis=1)
    table = as_table(frame)

    assert table.names == ["a", "a", "month", "7", "wait"]
    assert_array_equal(table.numbers([0, 1]), [[1.5, 0], [np.nan, 0], [np.nan, 2.5]])
    assert [table.text(column, [0]) for column in (2, 3, 4)] == [["2024-01"], ["3"], ["0:01:00"]]
    assert kinds(table)[2:] == ["other", "category", "other"]


def test_what_is_no_frame_is_refused():
    with pytest.raises(TypeError, match="data frame"):
        as_table("rows.csv")
    with pytest.raises(ValueError, match="one length"):
        as_table({"a": [1], "b": [1, 2]})


def test_bins_long_numbers_and_another_byte_order_stop_nothing():
    values = np.random.default_rng(0).normal(size=(40, 2))
    frame = pd.DataFrame(values, columns=["a", "b"])
    binned = frame.assign(band=pd.qcut(frame.a, 3), left=pd.cut(frame.a, 3, right=False))
    long = pl.from_pandas(frame).with_columns(key=pl.int_range(40).cast(pl.Int128) + 10**30)
    swapped = {"a": values[:, 0].astype(">f8"), "b": values[:, 1]}

    for table in binned, pa.table(binned), binned.astype({"band": str}), long, swapped:
        assert valleys.cluster(table).selection.columns == ("a", "b")
    assert valleys.cluster({"vector": values.astype(">f4")}).selection.width == 2


def test_the_vectors_of_spark_are_read_dense_or_sparse():
    dense = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0]}
    thin = {"type": 0, "size": 3, "indices": [2], "values": [5.0]}
    zero = thin | {"indices": [], "values": []}

    for cells, rows in (
        ([dense, None, dense], [[1, 2, 3], [1, 2, 3]]),
        ([thin, dense, None, zero, thin], [[0, 0, 5], [1, 2, 3], [0, 0, 0], [0, 0, 5]]),
    ):
        clusters = valleys.cluster({"rank": np.arange(len(cells)) / 3, "features": cells}, 2)
        assert clusters.complete.ordering.points.tolist() == rows
