import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import valleys

SEGMENT = np.repeat([0, 1, 2], 100)


@pytest.fixture
def survey():
    """Three kinds of people, each of whom mostly gives their kind's answer."""
    rng = np.random.default_rng(0)
    answers = np.where(rng.random((8, 300)) < 0.85, SEGMENT, rng.integers(3, size=(8, 300)))
    questions = ["work", "home", "car", "pet", "food", "sport", "news", "music"]
    words = np.array(["often", "none", "seldom"])[answers]
    return pd.DataFrame(dict(zip(questions, words, strict=True)))


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "spend": rng.lognormal(3 + 2 * SEGMENT, 0.3),
            "visits": rng.normal(10 + 10 * SEGMENT),
            "plan": np.array(["free", "plus", "gold"])[SEGMENT],
            "has_app": 1 * (SEGMENT > 0),
        }
    )


def test_a_table_of_categories_alone_gets_gowers_distance(survey):
    survey = survey.mask(np.random.default_rng(1).random(survey.shape) < 0.03)
    survey.loc[0] = None

    clusters = valleys.cluster(
        survey.assign(id=range(300), version=3), n_clusters=3, fill_noise=True
    )

    assert clusters.selection.metric == "gower"
    assert clusters.selection.left_out == {"id": "ids", "version": "constant"}
    assert adjusted_rand_score(SEGMENT, clusters.labels) > 0.9
    assert clusters.selection.kept.sum() == 299


def test_categories_form_clusters_only_when_asked(customers):
    plain = valleys.cluster(customers).selection
    named = valleys.cluster(customers, columns=["spend", "plan"]).selection
    asked = valleys.cluster(customers, metric="gower").selection

    assert (plain.metric, plain.left_out) == (
        "euclidean",
        {"plan": "categories", "has_app": "flags"},
    )
    assert (named.metric, named.columns) == ("gower", ("spend", "plan"))
    assert asked.treatments == {
        "spend": ["logarithm"], "visits": ["range"], "plan": ["categories"],
        "has_app": ["categories"],
    }  # fmt: skip


def test_flags_stay_where_they_are_most_of_a_table(customers):
    rng = np.random.default_rng(0)
    flags = {f"likes_{letter}": rng.integers(2, size=300) for letter in "abcde"}
    assert valleys.cluster(customers.assign(**flags)).selection.width == 8


def test_without_scaling_it_is_the_distance_of_optics(customers):
    customers["plan"] = pd.Categorical(customers["plan"], ["free", "plus", "gold"], ordered=True)
    customers["joined"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(SEGMENT**2, "D")
    customers.loc[::9, "visits"] = np.nan
    coded = customers.fillna({"visits": -9999})

    clusters = valleys.cluster(coded, 5, columns=list(coded), metric="gower", eps=0.2)

    expected = valleys.optics(customers, 5, metric="gower")
    assert_allclose(clusters.ordering.core_distances, expected.core_distances)
    assert clusters.selection.treatments["plan"] == ["ranks"]


@pytest.mark.parametrize("layout", ["auto", False])
def test_new_rows_may_have_gaps_and_unseen_categories(customers, tmp_path, layout):
    valleys.save(valleys.cluster(customers, metric="gower", layout=layout), tmp_path / "run.npz")
    clusters, new = valleys.load(tmp_path / "run.npz"), customers.iloc[[0, 150, 299]]

    assert adjusted_rand_score(SEGMENT, clusters.labels) > 0.95
    expected = clusters.labels[new.index]
    for rows in new.iloc[:, ::-1], new.to_numpy(), new.assign(plan=None), new.assign(spend=np.nan):
        assert_array_equal(clusters.predict(rows), expected)
    unseen = clusters.predict(new.assign(plan="trial"))
    assert ((unseen == expected) | (unseen == -1)).all()
    assert "plan: all free" in clusters.describe()[expected[0]].line


def test_a_file_and_a_frame_spell_categories_alike(customers, tmp_path):
    customers["has_app"] = customers["has_app"].astype(bool)
    customers.loc[::7, "plan"] = None
    written = customers.assign(plan=" " + customers["plan"].fillna("?"))
    written.to_csv(tmp_path / "in.csv", index=False)

    one, other = (
        valleys.cluster(table, metric="gower")
        for table in (customers, valleys.read(tmp_path / "in.csv"))
    )

    assert one.selection.levels == other.selection.levels
    assert_array_equal(one.labels, other.labels)


def test_another_scaling_is_refused(customers):
    with pytest.raises(ValueError, match="distort the gower metric"):
        valleys.cluster(customers, metric="gower", scale="standard")


def test_what_cannot_be_compared_is_refused(customers):
    with pytest.raises(ValueError, match="'spend' holds words"):
        valleys.cluster(customers, metric="gower").predict(customers.assign(spend="much"))
    with pytest.raises(ValueError, match="'vector' holds vectors"):
        valleys.cluster(customers.assign(vector=[[0.5] * 4] * 300), columns=["plan", "vector"])


@pytest.mark.parametrize(
    ("rows", "questions", "slips", "has_numbers"),
    [
        (600, 4, 0.03, False),
        (600, 4, 0.15, False),
        (400, 16, 0.15, False),
        (300, 5, 0.1, True),
        (3000, 5, 0.1, True),
    ],
)
def test_no_combination_of_answers_is_a_cluster_or_noise(rows, questions, slips, has_numbers):
    rng, kind = np.random.default_rng(0), np.arange(rows) % 3
    odd = rng.integers(3, size=(questions, rows))
    answers = np.where(rng.random(odd.shape) < slips, odd, kind)
    frame = pd.DataFrame(answers.T, columns=[*"abcdefghijklmnop"[:questions]]).astype("category")
    if has_numbers:
        frame = frame.assign(spend=rng.normal(5 * kind), age=rng.normal(size=rows))
    assert adjusted_rand_score(kind, valleys.cluster(frame, metric="gower").labels) > 0.85


def test_many_flags_beside_a_number_show_their_classes():
    rng, kind = np.random.default_rng(0), np.arange(1200) % 3
    chances = np.where(rng.random((3, 30)) < 0.5, 0.9, 0.1)[kind]
    names = [f"likes_{first}{second}q" for first in "abcde" for second in "abcdef"]
    frame = pd.DataFrame(1 * (rng.random(chances.shape) < chances), columns=names)
    clusters = valleys.cluster(frame.assign(age=rng.normal(40, 10, 1200)))
    assert adjusted_rand_score(kind, clusters.labels) > 0.9
