import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from valleys.tables import cells
from valleys.tables.numbers import read_numbers

numberlike = st.text("00179., -", max_size=9) | st.from_regex(
    r"\(?\$?[0-9]{1,4}([,.][0-9]{3})?([,.][0-9]{1,3})?\)?", fullmatch=True
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(numberlike, min_size=1, max_size=20))
def test_the_cells_tallied_as_numbers_are_those_that_arrow_reads(sample):
    read = np.isfinite(read_numbers(pa.chunked_array([sample]), ".")).sum()
    tally = cells.tally(sample)

    assert tally.numbers == sum(map(cells.is_number, sample)) == read
    assert tally.words == sum(map(cells.is_word, sample))


def test_a_leading_zero_proves_the_decimal_mark():
    leads = [cells.tally([cell]).point_lead for cell in ["9,876", "0,876", "9.876", "0.876"]]
    assert leads == [0, -1, 0, 1]
