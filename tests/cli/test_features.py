"""Boxes, the sky, time, and what the summary says of each cluster."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import valleys

GROUPS = np.repeat([0, 1], 30)


def assert_groups(labels, groups=GROUPS):
    assert_array_equal(pd.factorize(labels)[0], groups)
    assert labels.min() >= 0


def jitter(size, columns=2):
    return np.random.default_rng(0).uniform(-size, size, (len(GROUPS), columns))


def test_a_box_joins_a_droplet_across_its_walls(run):
    atoms = (jitter(0.4, 3) + 5 * GROUPS[:, None]) % 10
    lines = [f"{at + 1} 1 {x:.4f} {y:.4f} {z:.4f} 0.{at}" for at, (x, y, z) in enumerate(atoms)]
    top = "ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS pp pp pp\n0 10\nITEM: ATOMS id type x y z vx"
    Path("frame.dump").write_text("\n".join([top, *lines]))

    assert_groups(run.rows("cluster frame.dump --box 10,10,10 --eps 1.5")["cluster"])
    assert run.facts("cluster frame.dump --box 10,10,none --eps 1.5")["n_clusters"] == 3
    assert "box=10,10,10" in run("cluster frame.dump --box 10 --eps 1.5").stdout
    assert "distort" in run.error("cluster frame.dump --box 10 --scale range")


@pytest.mark.parametrize(
    "names", [["ra", "dec"], ["_RAJ2000", "_DEJ2000"], ["RA (deg)", "Dec (deg)"]]
)
def test_stars_across_zero_are_one_cluster(run, names):
    stars = (jitter(0.05) + np.array([[0, 10], [40, 10]])[GROUPS]) % 360
    pd.DataFrame(stars, columns=names).assign(mag=jitter(3)[:, 0]).iloc[:, ::-1].to_csv("in.csv")

    assert_groups(run.rows("cluster in.csv --eps 3arcmin")["cluster"])
    facts = run.facts("cluster in.csv --eps 0.05")
    assert (facts["metric"], facts["columns"]) == ("sky", names)


@pytest.fixture
def quakes(run):
    """Two sequences in one place, in January and in March."""
    frame = pd.DataFrame(jitter(0.05) + np.array([35, 139]), columns=["lat", "lon"])
    hours = np.tile(np.arange(30) * 12, 2) + GROUPS * 60 * 24
    return frame.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"))


@pytest.mark.parametrize(
    "spell",
    [
        lambda when: when,
        lambda when: when.dt.strftime("%d/%m/%Y %I:%M %p"),
        lambda when: when.astype("datetime64[ms]").astype("int64"),
    ],
)
def test_time_parts_sequences_in_one_place(run, quakes, spell):
    quakes.assign(when=spell(quakes["when"])).to_csv("in.csv", index=False)
    line = "cluster in.csv --time when --eps 50km --within 2d"

    assert_groups(run.rows(f"{line} --save run.npz")["cluster"])
    assert_groups(run.rows("predict run.npz in.csv")["cluster"])
    for source in line, "cluster run.npz":
        first, second = run.facts(source)["clusters"]
        assert (first["first"], first["last"]) == ("2024-01-01", "2024-01-15T12:00:00")
        assert second["first"] == "2024-03-01"
    assert "2024-01-15T12:00:00" in run(line).stdout


def test_time_in_a_frame(quakes):
    clusters = valleys.cluster(quakes, time="when", metric_params={"speed": 50_000 / 172_800})
    cut = valleys.extract.threshold(clusters.ordering, 50_000)
    assert_groups(cut.labels)
    assert_groups(cut.predict(quakes))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time when --eps 5km", "go together"),
        ("--time when --within 2d", "needs --eps"),
        ("--time when --within 2 --eps 5km", "needs a unit"),
        ("--time when --within 2m --eps 5km", "90min"),
        ("--time step --within 2d --eps 5km", "bare number"),
        ("--eps 3arcmin", "--metric sky"),
    ],
)
def test_units_that_do_not_fit_are_refused(run, quakes, flags, message):
    quakes.assign(step=range(60)).to_csv("in.csv", index=False)
    assert message in run.error(f"cluster in.csv {flags}")


def test_clusters_are_described_by_all_columns(run, birds):
    birds = birds.assign(nest=np.repeat(["hedge", "cliff"], 60), tag='"1,234"')
    birds.loc[0, "mass (g)"] = np.nan
    birds.to_csv("birds.csv", index=False)
    expected = valleys.cluster(birds).describe(birds)

    for found, told in zip(run.facts("cluster birds.csv")["clusters"], expected, strict=True):
        assert (found["name"], found["description"]) == (told.name, told.line)
        assert found["typical"] == [row + 1 for row in told.typical]
    assert "hedge" in run("cluster birds.csv").stdout


def test_stability_and_filled_noise(run, stops):
    clusters = valleys.extract.threshold(valleys.cluster(stops).ordering, 150)

    found = run.facts("cluster stops.csv --eps 150m --stability")["clusters"]
    filled = run.rows("cluster stops.csv --eps 150m --fill-noise")["cluster"]

    assert [each["stability"] for each in found] == clusters.stability().tolist()
    assert_array_equal(filled.fillna(-1), clusters.filled().labels)
    assert filled.min() == 0


def test_many_columns_are_laid_out_unless_a_distance_is_given(run):
    vectors = (jitter(1, 40) + 3 * np.eye(2, 40)[GROUPS]).astype(np.float32)
    np.save("vectors.npy", vectors)
    expected = valleys.cluster(vectors, layout=True)

    rows = run.rows("cluster vectors.npy --layout yes --save run.npz")

    assert_array_equal(rows["reachability"], expected.ordering.reachability)
    assert_array_equal(rows["cluster"], expected.labels)
    assert_array_equal(run.rows("predict run.npz vectors.npy")["cluster"], expected.labels)
    assert "the layout's" in run("cluster run.npz").stdout
    assert run.facts("cluster vectors.npy --layout yes --method stable")["layout"]
    assert not run.facts("cluster vectors.npy --eps 5")["layout"]
    assert "--layout yes" in run.error("cluster run.npz --eps 5")
    assert "takes no --layout" in run.error("cluster vectors.npy --layout yes --algorithm dish")


def test_the_summary_names_the_layers_and_the_option_that_picks_one(run):
    line = np.repeat([0, 12, 100, 112], 50) + np.random.default_rng(0).normal(size=200)
    np.save("line.npy", line)
    layers = valleys.cluster(line[:, None]).layers

    assert "--n-clusters N" in run("cluster line.npy --save run.npz").stdout
    assert run.facts("cluster line.npy")["layers"] == [layer.n_clusters for layer in layers]
    for file in "line.npy", "run.npz":
        rows = run.rows(f"cluster {file} --n-clusters {layers[0].n_clusters}")
        assert_array_equal(rows["cluster"], layers[0].labels)
