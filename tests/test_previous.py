"""``previous``: later rows keep the earlier numbers, and only real changes are reported."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.stats import binom

import valleys
from valleys.cli import main
from valleys.tracking import carrying
from valleys.tracking.pool import chance_of_so_few

A, B, C, D = (0, 0), (14, 0), (0, 30), (40, 40)


def blobs(rng, *centres, size=150):
    """A centre may come with its own size."""
    parts = [rng.normal(centre[:2], 1, ((*centre, size)[2], 2)) for centre in centres]
    return np.vstack(parts)


def events(clusters):
    table = clusters.changes
    rows = zip(*(table[name].tolist() for name in ("label", "change", "other")), strict=True)
    return {label: (change, other) for label, change, other in rows if change != "kept"}


def label_at(clusters, *centres):
    return clusters.predict(np.array(centres, float)).tolist()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "settings",
    [{}, {"eps": 1.0}, {"share": 0.9}, {"method": "stable", "min_cluster_size": 20},
     {"n_clusters": 3}, {"algorithm": "dbscan", "eps": 1.0}],
    ids=str,
)  # fmt: skip
def test_a_new_cluster_gets_the_next_number_and_a_lost_one_leaves_a_gap(rng, settings):
    earlier = valleys.cluster(blobs(rng, A, B, C), **settings)
    a, b, c = label_at(earlier, A, B, C)

    later = valleys.cluster(blobs(rng, D, C, A), previous=earlier.named({b: "bee", c: "sea"}))

    assert events(later) == {b: ("gone", -1), 3: ("new", -1)}
    assert label_at(later, A, B, C, D) == [a, -1, c, 3]
    assert later.names == {c: "sea"}
    assert later.changes["name"].tolist()[b] == "bee"
    assert "x0" in later.changes["description"][3] or "x1" in later.changes["description"][3]
    assert later.method == earlier.method
    again = valleys.cluster(blobs(rng, A, B, C, D), previous=later)
    assert label_at(again, A, B, C, D) == [a, 4, c, 3]


@pytest.mark.parametrize(
    "later",
    [
        [(*A, 600), B, C], [(*A, 380), B, C], [(*A, 40), B, C], [(1.5, 0), B, C], [(-3, 0), B, C],
        [(*A, 3000), (*B, 3000), (*C, 3000)], [(*A, 12), (*B, 12), (*C, 12)],
    ],
    ids=["grown", "doubled", "shrunk", "moved", "moved far", "all larger", "all smaller"],
)  # fmt: skip
@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_grows_shrinks_or_moves_is_still_itself(later, seed):
    rng = np.random.default_rng(seed)
    earlier = valleys.cluster(blobs(rng, A, B, C))

    found = valleys.cluster(blobs(rng, *later), previous=earlier)

    assert events(found) == {}
    assert label_at(found, *(centre[:2] for centre in later)) == label_at(earlier, A, B, C)
    assert found.n_noise < 0.03 * len(found.labels)


def bar(rng, low, high, size):
    return np.column_stack([rng.uniform(low, high, size), rng.normal(0, 0.5, size)])


def test_a_cluster_whose_middle_empties_is_split(rng):
    earlier = valleys.cluster(np.vstack([bar(rng, 0, 12, 600), blobs(rng, C)])).named({0: "bar"})
    rows = np.vstack([bar(rng, 0, 5, 350), bar(rng, 8.5, 12, 250), blobs(rng, C)])

    later = valleys.cluster(rows, previous=earlier)

    assert events(later) == {0: ("split", -1), 2: ("split", 0)}
    assert label_at(later, (2, 0), (10, 0), C) == [0, 2, 1]
    assert later.names == {0: "bar"}


@pytest.mark.parametrize("how", ["bridged", "moved together"])
def test_clusters_whose_gap_fills_are_merged(rng, how):
    earlier = valleys.cluster(np.vstack([bar(rng, 0, 5, 350), bar(rng, 8, 12, 250), blobs(rng, C)]))
    left, right, top = label_at(earlier, (2, 0), (10, 0), C)
    rows = bar(rng, 0, 12, 800) if how == "bridged" else bar(rng, 3, 10, 600)

    later = valleys.cluster(np.vstack([rows, blobs(rng, C)]), previous=earlier.named({right: "r"}))

    assert events(later) == {left: ("merged", -1), right: ("merged", left)}
    assert label_at(later, (4, 0), (9, 0), C) == [left, left, top]
    assert later.names == {left: "r"}


def test_the_earlier_rows_keep_their_labels_when_more_are_added(rng):
    rows = np.vstack([blobs(rng, A, (5, 0), C), rng.uniform(-20, 50, (60, 2))])
    earlier = valleys.cluster(rows)

    later = valleys.cluster(np.vstack([rows, blobs(rng, A, (90, 90), size=40)]), previous=earlier)

    assert_array_equal(later.labels[: len(rows)], earlier.labels)
    assert events(later) == {earlier.n_clusters: ("new", -1)}


def topics(rng, classes, size=40):
    centres = np.random.default_rng(1).normal(size=(3, 150)).repeat(4, axis=0)
    centres += np.random.default_rng(2).normal(0, 0.7, (12, 150))
    return centres[np.repeat(classes, size)] + rng.normal(size=(len(classes) * size, 150))


def test_a_new_topic_is_found_beside_its_siblings(rng):
    earlier = valleys.cluster(topics(rng, range(11)))

    later = valleys.cluster(topics(rng, range(12)), previous=earlier)

    assert events(later) == {11: ("new", -1)}
    assert np.mean(later.labels == np.append(earlier.labels, [11] * 40)) > 0.98


def test_predict_and_membership_doubt_a_new_topic(rng):
    earlier, rows = valleys.cluster(topics(rng, range(11), 60)), topics(rng, range(12))

    labels, shares = earlier.predict(rows), earlier.membership(rows).max(axis=1)

    assert np.mean(labels[:-40] < 0) < 0.04 < 0.7 < np.mean(labels[-40:] < 0)
    assert np.median(shares[-40:]) < 0.1 < 0.7 < np.median(shares[:-40])


def test_a_chain_of_samples_changes_nothing_and_its_file_does_not_grow(rng, tmp_path):
    def month():
        rare = [(*D, size) for size in [rng.choice([0, 0, 4])] if size]
        return blobs(rng, A, (5, 0), B, C, *rare, size=80)

    first = valleys.cluster(blobs(rng, A, (5, 0), B, C, (*D, 7), size=80), eps=0.9, min_samples=4)
    a, b, c = label_at(first, A, B, C)
    latest, sizes = first.merged([b, c]).named({b: "both"}), []
    for _ in range(12):
        valleys.save(valleys.cluster(month(), previous=latest), tmp_path / "run.npz")
        latest = valleys.load(tmp_path / "run.npz")
        sizes.append((tmp_path / "run.npz").stat().st_size)

        assert {change for change, _ in events(latest).values()} <= {"gone"}
        assert events(latest).keys() <= {*label_at(first, D)}
        assert label_at(latest, A, B, C) == [a, b, b]
        assert latest.names == {b: "both"}
    assert max(sizes) < 1.05 * min(sizes)


def test_a_small_cluster_that_misses_months_comes_back_under_its_name(rng):
    earlier = valleys.cluster(blobs(rng, A, (*D, 12), size=400), eps=1.5).named({1: "rare"})

    between = earlier
    for _ in range(15):
        between = valleys.cluster(blobs(rng, A, size=40), previous=between)
    later = valleys.cluster(blobs(rng, A, (*D, 12), size=400), previous=between)

    assert (between.numbers.tolist(), events(between), events(later)) == ([0], {}, {})
    assert label_at(later, D) == [1]
    assert later.names == {1: "rare"}


@pytest.mark.parametrize("most_rows", [100_000, 200])
def test_the_order_of_the_rows_does_not_matter(rng, monkeypatch, most_rows):
    monkeypatch.setattr(carrying, "MOST_ROWS", most_rows)
    earlier = valleys.cluster(blobs(rng, A, (4, 0), C).round(1), eps=0.5)
    rows = blobs(rng, A, (4, 0), D).round(1)
    shuffle = rng.permutation(len(rows))

    one, other = (valleys.cluster(each, previous=earlier) for each in (rows, rows[shuffle]))

    assert_array_equal(one.labels[shuffle], other.labels)
    fresh = valleys.cluster(rows, **one.settings.given()).labels
    assert_array_equal(
        one.labels == earlier.n_clusters, fresh == fresh[np.abs(rows - D).sum(axis=1).argmin()]
    )


@pytest.mark.parametrize("form", [sparse.csr_array, np.float32], ids=["sparse", "float32"])
def test_later_rows_may_come_in_another_form(rng, form):
    earlier = valleys.cluster(sparse.csr_array(blobs(rng, A, B)))

    later = valleys.cluster(form(blobs(rng, B, A, D)), previous=earlier)

    assert events(later) == {2: ("new", -1)}
    assert events(valleys.cluster(blobs(rng, A, B, D), previous=later)) == {}


def shops(rng, *centres):
    table = pd.DataFrame(blobs(rng, *centres) * [1, 300], columns=["visits", "spend"])
    table["town"] = np.repeat([f"town {centre[0]}" for centre in centres], 150)
    table.loc[5, "spend"] = np.nan
    return table


def test_the_earlier_columns_and_scaling_are_used_again(rng):
    earlier = valleys.cluster(shops(rng, A, B, C))
    table = shops(rng, D, A, B, C).assign(age=rng.normal(40, 900, 600)).iloc[:, ::-1]

    later = valleys.cluster(table, previous=earlier)

    assert later.selection.columns == ("visits", "spend")
    assert later.selection.scaling == earlier.selection.scaling
    assert later.labels[5] == -1
    assert "town 40" in later.changes["description"][3]
    assert_array_equal(valleys.AutoCluster().fit(table, previous=earlier).labels_, later.labels)
    assert_array_equal(pickle.loads(pickle.dumps(later)).labels, later.labels)
    for wrong, message in [
        ({"metric": "cosine"}, "metric='euclidean'"),
        ({"columns": ["age", "spend"]}, "columns="),
        ({"scale": "range"}, "scale="),
    ]:
        with pytest.raises(ValueError, match=f"previous result has {message}"):
            valleys.cluster(table, previous=earlier, **wrong)
    with pytest.raises(ValueError, match="no column 'spend'"):
        valleys.cluster(table.drop(columns="spend"), previous=earlier)
    with pytest.raises(ValueError, match="has 3 columns"):
        valleys.cluster(np.eye(3), previous=earlier)
    with pytest.raises(TypeError, match="load"):
        valleys.cluster(table, previous="run.npz")


def test_all_that_follows_takes_gaps_in_the_numbers(rng, tmp_path):
    earlier = valleys.cluster(blobs(rng, A, B, C, (60, 0)))
    a, b, c, e = label_at(earlier, A, B, C, (60, 0))
    rows = blobs(rng, D, B, C, (60, 0))

    later = valleys.cluster(rows, previous=earlier.merged([b, e])).named({4: "=new"})

    numbers = sorted([b, c, 4])
    assert later.numbers.tolist() == later.summary()["label"].tolist() == numbers
    assert sorted(later.tree.label) == later.outlines().table()["cluster"].tolist() == numbers
    assert [each.label for each in later.describe()] == numbers
    assert later.describe()[4].name == later.describe().names[4] == "=new"
    assert later.outlines()[4].centroid.x > 30
    assert np.isnan(later.stability(2)).tolist() == [label in (a, e) for label in range(5)]
    assert later.stability(2)[numbers].min() > 0.9
    assert_array_equal(later.membership().argmax(axis=1), later.filled().labels)
    for name in "overview", "dendrogram", "spanning_tree", "changes":
        getattr(valleys.plot, name)(later)
    valleys.write(later, tmp_path / "out.csv", {"x": rows[:, 0], "y": rows[:, 1]})
    assert pd.read_csv(tmp_path / "out.csv")["cluster_name"][0] == "'=new"


def test_the_monthly_job_by_the_command(rng, tmp_path, monkeypatch):
    def run(line):
        ended = CliRunner().invoke(main, shlex.split(line))
        return ended.stdout if ended.exit_code == 0 else ended.stderr

    monkeypatch.chdir(tmp_path)
    shops(rng, A, B, C).to_csv("april.csv", index=False)
    shops(rng, D, A, B).to_csv("may.csv", index=False)
    run("cluster april.csv --save april.npz --name 0=Locals")

    text = run("cluster may.csv --previous april.npz --save may.npz -o out.csv --stability")
    facts = json.loads(run("cluster may.npz --json"))
    run("predict may.npz april.csv -o again.csv")

    assert "2 kept, 1 gone, 1 new" in text
    assert "town 40" in text.partition("new  description")[2]
    assert [each["change"] for each in facts["changes"]] == ["kept", "kept", "gone", "new"]
    assert [each["label"] for each in facts["clusters"]] == [0, 1, 3]
    assert pd.read_csv("out.csv")["cluster_name"][200] == "Locals"
    assert pd.read_csv("again.csv")["cluster_name"][0] == "Locals"
    assert "Drew" in run("plot may.npz --kind changes -o changes.png")
    assert "would change the input" in run("cluster may.csv --previous april.npz --save april.npz")
    assert "--metric euclidean" in run("cluster may.csv --previous april.npz --metric cosine")


def test_names_and_merges_are_checked(rng):
    clusters = valleys.cluster(blobs(rng, A, B, C)).named({1: "bee", 2: "sea"})

    assert clusters.merged([0, 2, 1]).names == {0: "sea"}
    assert clusters.named({1: None}).names == {2: "sea"}
    for edit, message in [
        (lambda: clusters.named({7: "x"}), "no cluster 7"),
        (lambda: clusters.merged([0, 1]).merged([1, 2]), "no cluster 1"),
        (lambda: clusters.merged([1]), "two clusters or more"),
        (lambda: clusters.merged(0, 1), "in a list"),
        (lambda: clusters.named(["a"]), "in a dict"),
    ]:
        with pytest.raises(ValueError, match=message):
            edit()


def test_the_test_is_the_binomial_one(rng):
    few, many = rng.integers(0, 30, (2, 50))

    assert np.allclose(chance_of_so_few(few, many, 3.0), binom.cdf(few, few + many, 0.75))


@pytest.mark.parametrize("settings", [{}, {"eps": 1.0}], ids=str)
def test_far_rows_take_no_number_from_their_nearest_neighbours(rng, settings):
    earlier = valleys.cluster(blobs(rng, A, B, C).round(), **settings)
    rows = np.vstack([blobs(rng, A, B, C).round(), [[-900, 0]], [[0, 200]] * 400])

    later = valleys.cluster(rows, previous=earlier)

    assert events(later) == {3: ("new", -1)}
    assert later.labels[450:452].tolist() == [-1, 3]


def test_counts_at_fixed_sites_are_compared_by_their_weights(rng):
    sites = np.stack(np.mgrid[:30, :30], axis=-1).reshape(-1, 2).astype(float)

    def counts(*centres):
        squares = np.square(sites[:, None] - centres).sum(axis=2)
        return rng.poisson(1 + 60 * np.exp(-squares / 10).sum(axis=1))

    earlier = valleys.cluster(sites, 80, eps=1, sample_weight=counts((7, 7), (22, 22)))
    same = valleys.cluster(sites, previous=earlier, sample_weight=counts((7, 7), (22, 22)))
    later = valleys.cluster(sites, previous=same, sample_weight=counts((7, 7), (7, 22)))

    assert events(same) == {}
    assert events(later) == {1: ("gone", -1), 2: ("new", -1)}


def test_a_few_heavy_rows_are_no_evidence(rng):
    def month(**options):
        return valleys.cluster(
            blobs(rng, A, B), sample_weight=rng.lognormal(2, 1.5, 300), **options
        )

    earlier = month(eps=1.5)

    assert [events(month(previous=earlier)) for _ in range(10)] == [{}] * 10


def test_categories_that_come_later_are_told_apart():
    def month(*kinds, **options):
        table = {"kind": np.repeat(kinds, 60), "age": np.tile(np.linspace(20, 30, 60), len(kinds))}
        return valleys.cluster(table, **options)

    first = month("a", "b", metric="gower", eps=0.1)
    second = month("a", "b", "x", previous=first)

    assert "x" in second.describe()[2].line
    assert events(month("a", "b", "y", previous=second)) == {2: ("gone", -1), 3: ("new", -1)}


def test_the_same_settings_may_be_given_every_month_but_no_others(rng):
    def month():
        places = pd.DataFrame(blobs(rng, A, B, size=40) / 1e4 + 50, columns=["lat", "lon"])
        return places.assign(t=pd.Timestamp("2024-01-01") + pd.to_timedelta(range(80), "min"))

    asked = {"time": "t", "eps": "30m", "within": "2h"}
    latest = valleys.cluster(month(), **asked)
    for again in asked, asked | {"eps": 30, "within": "120min"}, {}, asked:
        latest = valleys.cluster(month(), previous=latest, **again)
        assert (latest.n_clusters, events(latest)) == (2, {})
    for other in {"eps": 50}, {"n_clusters": 6}, {"min_samples": 9}, asked | {"within": "1h"}:
        with pytest.raises(ValueError, match="cannot be compared"):
            valleys.cluster(month(), previous=latest, **other)


def test_the_changes_follow_later_edits_and_filling(rng):
    earlier = valleys.cluster(blobs(rng, A, B), eps=0.4, fill_noise=True)

    later = valleys.cluster(blobs(rng, A, B, D), previous=earlier)
    first, last = label_at(later, A, D)
    merged = later.merged([first, last])

    assert later.changes["size_now"].sum() == 450
    assert events(merged)[last] == ("merged", first)
    assert merged.changes["size_now"][first] == np.count_nonzero(merged.labels == first)
    assert label_at(valleys.cluster(blobs(rng, A, B, D, C), previous=merged), D)[0] == first
    assert valleys.cluster(rng.uniform(200, 9000, (300, 2)), previous=merged).n_clusters == 0


def test_figures_show_the_names(rng):
    clusters = valleys.cluster(blobs(rng, A, B)).named({1: "Salem $x$"})

    for draw in valleys.plot.points, valleys.plot.reachability:
        assert {"0", "1 Salem $x$"} <= {text.get_text() for text in draw(clusters).texts}


def test_a_long_table_of_changes_prints_the_new_cluster_first():
    rows = np.random.default_rng(0).normal(50.0 * np.arange(41).repeat(40))[:, None]
    later = valleys.cluster(rows, previous=valleys.cluster(rows[:-40], eps=5))
    assert str(later.changes).splitlines()[1].split()[:2] == ["40", "new"]
    assert list(later.changes["label"]) == list(range(41))


@pytest.mark.parametrize("known", [None, np.r_[7, np.full(449, -1)]], ids=["plain", "known"])
def test_a_number_that_a_merge_retired_is_not_given_again(rng, known):
    earlier = valleys.cluster(blobs(rng, A, B, C), known=known).merged([0, 2])
    later = valleys.cluster(blobs(rng, A, B, C, D), previous=earlier)
    assert list(later.numbers) == [0, 1, 3]
