from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from valleys.tables.dates import read_dates
from valleys.tables.frames import as_table
from valleys.tables.kinds import kinds

SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%SZ", "%Y/%m/%d %H:%M:%S", "%d.%m.%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p", "%d/%m/%y %H:%M:%S", "%d %B %Y, %H:%M:%S", "%b %d, %Y %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT", "%d-%b-%Y %H:%M:%S", "%Y:%m:%d %H:%M:%S",
]  # fmt: skip


def seconds(cells, order=None):
    table = as_table({"when": cells})
    table.origin.dates = order
    return read_dates(table, 0)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), max_size=5),
    st.sampled_from(SPELLINGS),
)
def test_any_spelling_gives_the_same_times(times, spelling):
    times = [each.replace(microsecond=0, tzinfo=UTC) for each in [*times, datetime(2024, 3, 25)]]
    cells = [each.strftime(spelling) for each in times]

    assert seconds(cells).tolist() == [each.timestamp() for each in times]
    assert kinds(as_table({"when": cells})) == ["date"]


@pytest.mark.parametrize(
    "cell",
    [
        date(2024, 3, 5), datetime(2024, 3, 5), "2024-03-05T01:30+01:30", "5 März 2024",
        "4.3.2024 23:30 -00:30", "March 5th, 2024", "2024年3月5日", 20240305, 1709596800000,
    ],
)  # fmt: skip
def test_zones_languages_and_numbers(cell):
    assert_array_equal(seconds([cell, None]), [1709596800, np.nan])


def test_an_open_order_of_day_and_month_is_asked_about():
    with pytest.raises(ValueError, match=r"'01/02/1970'.*dates='dmy'"):
        seconds(["01/01/1970", "01/02/1970"])
    with pytest.raises(ValueError, match="one order"):
        seconds(["13/01/1970", "01/13/1970"])
    assert [seconds(["01/02/1970"], order)[0] / 86400 for order in ("dmy", "mdy")] == [31, 1]


def test_what_no_calendar_has_is_no_date():
    assert np.isnan(seconds(["30.02.2024", "soon", "2024-01-01 25:00"])).all()
    assert seconds([0.5, 3]) is None
