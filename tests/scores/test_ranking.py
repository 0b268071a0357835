import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from valleys.scores.ranking import highest_rows


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-np.inf, 0, 1, 2, np.inf, np.nan])), st.integers(1, 8))
def test_the_highest_rows_are_the_first_of_a_stable_sort(scores, count):
    present = [row for row, score in enumerate(scores) if not np.isnan(score)]
    expected = sorted(present, key=lambda row: -scores[row])[:count]
    assert highest_rows(np.array(scores, float), count).tolist() == expected
