import numpy as np
import pytest

import plots
import samples
import valleys
from valleys import extract


@pytest.mark.parametrize(("angle", "width"), [(120, 0.025), (150, 0.1)])
def test_valleys_equal_those_of_cyoptics(angle, width):
    bars = samples.reference_table("elki-0.7.1/nested2d.optics_m10.order.csv")["reachability"]
    path = f"cyoptics/nested2d.gradient_m10_t{angle}_w{width}.clusters.csv"
    expected = samples.reference_table(path).tolist()

    clusters = extract.gradient(plots.of_bars(bars, min_samples=10), angle, width=width)

    assert set(plots.spans(clusters)) == {(s, e + 1) for s, e, spurious in expected if not spurious}


@pytest.mark.parametrize("strays", [[], [500], [500, 2000]])
def test_strays_at_the_end_of_the_plot_leave_the_last_valley(strays):
    ordering = valleys.optics(np.c_[np.r_[0:5, 20:25, strays]], 2)
    assert extract.gradient(ordering).labels.tolist() == [0] * 5 + [1] * 5 + [-1] * len(strays)


def textbook(bars, angle, width):
    bars = np.minimum(bars, 1e60)
    stack, end, pending, spans = [0], -1, [], []
    for i in range(1, len(bars) - 1):
        u, v = bars[i] - bars[i - 1], bars[i + 1] - bars[i]
        cosine = -(width**2 + u * v) / np.sqrt((width**2 + u**2) * (width**2 + v**2))
        if cosine <= np.cos(np.radians(angle)):
            continue
        if u > v:
            spans += pending
            pending = []
            if stack and bars[stack[-1]] <= bars[i]:
                stack.pop()
            while stack and bars[stack[-1]] < bars[i]:
                spans.append((stack.pop(), end))
            spans += [(top, end) for top in stack[-1:]]
            stack += [i] * bool(v < 0)
        elif v > 0:
            end, pending = i, [(top, i) for top in stack[-1:]]
    spans += [(start, len(bars) - 1) for start in stack if bars[start] > bars[-1]]
    return [{(start, end + 1) for start, end in each if end > start} for each in (spans, pending)]


def test_valleys_equal_the_textbooks():
    for ordering, _, rng in plots.cases(200, weighted=False):
        angle, width = rng.uniform(100, 170), rng.uniform(0.01, 0.5)
        clusters = extract.gradient(ordering, angle, width=width, min_cluster_size=2)
        expected, last = (
            {span for span in spans if plots.is_connected(ordering, *span)}
            for spans in textbook(ordering.plot, angle, width)
        )
        expected |= {span for span in last if all(start < span[0] for start, _ in expected)}
        assert set(plots.spans(clusters)) == expected
