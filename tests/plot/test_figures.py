import io
from dataclasses import replace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_array_equal

import naive
import samples
import valleys
from valleys import extract, plot
from valleys.ordering.value import Ordering
from valleys.plot.colours import PALETTE, cluster_colours, row_colours
from valleys.space.metric import Metric

pytestmark = pytest.mark.filterwarnings("error")

FIGURES = {
    "reachability": plot.reachability,
    "points": plot.points,
    "spanning_tree": plot.spanning_tree,
    "dendrogram": plot.dendrogram,
    "outliers": lambda result, **more: plot.outliers(result, result.ordering.reachability, **more),
}


@pytest.fixture(scope="module")
def clusters():
    return extract.auto(naive.optics(samples.reference_input("nested2d"), 10))


def saved(figure, kind):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format=kind)
    return file.getvalue()


def texts(ax):
    return [text.get_text() for text in ax.texts]


def bars_at(ax, x, y):
    """The colours of the shapes that cover a place."""
    return [
        to_hex(bar.get_facecolor()) for bar in ax.patches if bar.get_path().contains_point((x, y))
    ]


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_returns_the_given_axes_and_touches_nothing_else(clusters, name):
    figure, ax = plt.subplots()
    settings = dict(matplotlib.rcParams)

    assert FIGURES[name](clusters, ax=ax) is ax
    assert plt.get_fignums() == [figure.number]
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(
    ("points", "max_eps"),
    [
        ([[1, 2]], np.inf),
        ([[0, 0], [1, 0], [5, 5]], np.inf),
        ([[0], [10], [20]], 1),
        (np.full((9, 4), 3.7), np.inf),
        (samples.points("exponential", np.random.default_rng(0), 40, 3), np.inf),
    ],
    ids=["one", "three", "all infinite", "all equal", "vast range"],
)
def test_odd_data_draws(points, max_eps):
    result = extract.threshold(naive.optics(points, min(2, len(points)), max_eps), eps=1)
    figure, axes = plt.subplots(len(FIGURES))

    for draw, ax in zip(FIGURES.values(), axes, strict=True):
        draw(result, ax=ax)
    figure.canvas.draw()

    assert all(np.isfinite(ax.axis()).all() for ax in axes)


def test_bars_dots_and_funnels_have_their_labels_colour(clusters):
    ordering, colours = clusters.ordering, np.array(PALETTE)[row_colours(clusters)]

    dots, _, bars = plot.overview(clusters)
    funnels = plot.dendrogram(clusters)

    foot = bars.get_ylim()[0] * 1.01
    for position in range(0, len(ordering), 7):
        assert bars_at(bars, position + 0.5, foot) == [colours[ordering.order[position]]]
    for line in dots.lines:
        assert_array_equal(line.get_xydata(), ordering.points[colours == line.get_color()])
    assert sum(len(line.get_xdata()) for line in dots.lines) == len(ordering)
    filled = {to_hex(ink) for shapes in funnels.collections[2:] for ink in shapes.get_facecolor()}
    assert filled == {PALETTE[colour] for colour in [0, *cluster_colours(clusters)]}
    assert sorted(texts(funnels)) == [*map(str, range(clusters.n_clusters))]


def test_the_threshold_its_unit_and_infinite_bars_are_marked():
    ordering = naive.optics([[0], [100], [200], [5000], [5100], [9000]], 2, max_eps=400)

    ax = plot.reachability(extract.threshold(replace(ordering, metric=Metric("earth")), eps=150))

    lines = {line.get_label(): line for line in ax.lines}
    assert_array_equal(lines["Infinite"].get_xdata(), [0.5, 3.5, 5.5])
    assert lines["Threshold"].get_ydata()[0] == 150
    assert "ε = 150 m" in texts(ax)


def test_nested_clusters_get_brackets_and_flat_ones_none(clusters):
    nested, flat = extract.xi(clusters.ordering), extract.threshold(clusters.ordering, eps=0.5)

    assert plot.reachability(nested).collections[0].get_segments()
    assert not plot.reachability(flat).collections[0].get_segments()


def test_each_point_is_joined_to_its_predecessor(clusters):
    points, predecessor = clusters.ordering.points, clusters.ordering.predecessor

    edges = plot.spanning_tree(clusters).collections[0].get_segments()

    expected = np.hstack([points, points[predecessor]])[predecessor >= 0]
    assert sorted(np.reshape(edges, (-1, 4)).tolist()) == sorted(expected.tolist())


@pytest.mark.parametrize("max_leaves", [1, 5, 12])
def test_the_dendrogram_keeps_to_its_leaves(max_leaves):
    ordering = naive.optics(np.random.default_rng(0).random((400, 2)), 2)

    branches = len(plot.dendrogram(ordering, max_leaves=max_leaves).collections[0].get_segments())

    assert max_leaves <= branches <= 2 * max_leaves - 1


def test_the_highest_scores_are_ringed():
    points = np.random.default_rng(0).random((50, 2))
    scores = np.append(np.nan, np.arange(49.0))

    ax = plot.outliers(points, scores, top=3, names=[f"${row}$" for row in range(50)])

    rings = ax.collections[0]
    assert texts(ax)[0] == "$49$"
    assert_array_equal(rings.get_offsets(), points[[49, 48, 47]])
    assert (np.diff(rings.get_sizes()) < 0).all()
    with pytest.raises(ValueError, match="one entry for each of 50 rows"):
        plot.outliers(points, scores[1:])


def test_the_overview_takes_one_subplot_or_three(clusters):
    figure, (other, ax) = plt.subplots(2)
    three = tuple(plt.subplots(3)[1])

    assert [other, *plot.overview(clusters, ax=ax)] == figure.axes
    assert plot.overview(clusters, ax=three) == three


def test_a_fitted_estimator_draws_as_its_clusters(clusters):
    fitted = valleys.OPTICS(min_samples=10).fit(clusters.ordering.points)

    assert texts(plot.reachability(fitted)) == texts(plot.reachability(fitted.clusters_))


def test_users_text_stays_text(clusters):
    names = (r"$\nonsense{$ and $x^2$", "</text> & 'quotes'")

    page = saved(plot.points(replace(clusters.ordering, columns=names)).figure, "svg").decode()

    assert f">{names[0]}<" in page
    assert "&lt;/text&gt; &amp; 'quotes'" in page


def test_what_cannot_be_drawn_is_named(clusters):
    with pytest.raises(ValueError, match="needs the points"):
        plot.points(replace(clusters.ordering, points=None))
    with pytest.raises(TypeError, match="Expected Clusters"):
        plot.reachability([1, 2, 3])
    for figure in plot.levels, plot.hierarchy:
        with pytest.raises(ValueError, match="hisc, hico"):
            figure(clusters)


def test_the_graph_has_an_arrow_to_each_parent_and_the_levels_are_the_bars():
    found = valleys.dish(samples.reference_input("subspace3d"))

    graph, levels = plot.hierarchy(found), plot.levels(found)

    boxes = {box.get_position(): box.get_text() for box in graph.texts if box.get_text()}
    labels = {
        at: -1 if "Noise" in text else int(text.split()[1][:-1]) for at, text in boxes.items()
    }
    arrows = [[labels[arrow.xyann], labels[arrow.xy]] for arrow in graph.texts[len(boxes) :]]
    assert arrows == found.edges.tolist()
    for position in range(1, len(found.labels), 19):
        level = found.ordering.levels[found.ordering.order[position]]
        assert bars_at(levels, position + 0.5, level - 0.01)
        assert not bars_at(levels, position + 0.5, level + 0.99)


@pytest.fixture(scope="module")
def million():
    """A made-up ordering of scattered points, with one peak a single row wide."""
    count, rng = 1_000_000, np.random.default_rng(0)
    heights = 1 + rng.random(count)
    heights[[0, 654_321]] = np.inf, 4
    return Ordering(
        order=np.arange(count),
        reachability=heights,
        core_distances=np.ones(count),
        predecessor=np.arange(count) - 1,
        border_distances=np.full(count, np.inf),
        border_source=np.full(count, -1),
        min_samples=5,
        points=rng.random((count, 2)),
    )


@pytest.mark.parametrize("kind", ["svg", "pdf"])
def test_a_million_points_make_a_small_file(million, kind):
    figure = plot.overview(extract.threshold(million, eps=1.9995))[0].figure

    assert len(saved(figure, kind)) < 2_000_000


def test_thinning_hides_no_peak_and_zooming_restores_the_detail(million):
    ax = plot.reachability(million)
    ax.figure.canvas.draw()

    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    x, y = ax.transData.transform((654_321, 3.5)).astype(int)
    assert pixels[y, x - 1 : x + 2, 0].min() < 100
    ax.set_xlim(654_300, 654_400)
    assert [x for x in range(654_300, 654_400) if bars_at(ax, x + 0.5, 3.5)] == [654_321]


def test_longitudes_past_the_date_line_read_as_western_ones():
    ordering = valleys.optics([[-17, 178], [-17, 179], [-18, -178]], 2, metric="earth")

    ticks = [label.get_text() for label in plot.points(ordering).get_xticklabels()]

    assert {"179", "180", "\N{MINUS SIGN}179"} <= set(ticks)


def test_rows_without_a_value_are_left_out_and_the_others_keep_their_numbers():
    x = [np.nan, 0, 0.1, 0.2, 0.3, np.nan, 0.4, 9]
    clusters = valleys.cluster({"x": x, "y": x})

    plot.overview(clusters)
    ax = plot.outliers(clusters, np.array(x), top=1)

    assert ax.texts[0].get_text() == "7"


def test_a_laid_out_result_is_drawn_on_its_map_unless_columns_are_given():
    vectors = np.random.default_rng(0).normal(size=(90, 30)) + 9 * (np.arange(90) % 3)[:, None]
    clusters = valleys.cluster(vectors, layout=True)

    left, _, below = plot.overview(clusters)
    chosen = plot.points(clusters, columns=(29, 0))

    for ax, expected in (left, valleys.layout(vectors)), (chosen, vectors[:, [29, 0]]):
        drawn = np.vstack([line.get_xydata() for line in ax.lines])
        assert_array_equal(np.unique(drawn, axis=0), np.unique(expected, axis=0))
    assert below.get_ylabel() == "Reachability in the layout"
