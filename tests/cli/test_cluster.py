import io
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import samples
import valleys
from valleys.cli import options, streams
from valleys.files.write import Output


def places(stops):
    return stops[["lat", "lon"]][:121].to_numpy()


def test_with_no_option_the_rows_come_back_with_the_librarys_result(run, stops):
    rows = run.rows("cluster stops.csv")
    expected = valleys.cluster(places(stops), metric="earth")

    pd.testing.assert_frame_equal(rows[stops.columns], stops)
    assert_array_equal(rows["cluster"][:121], expected.labels)
    assert_array_equal(rows["strength"][:121], expected.strength)
    assert_array_equal(rows["order"][:121], expected.ordering.positions)
    assert_array_equal(rows["reachability"][:121], expected.ordering.reachability)
    assert_array_equal(rows["core_distance"][:121], expected.ordering.core_distances)
    assert rows.iloc[121, 5:].isna().all()


def test_the_summary_states_what_was_used(run, stops):
    text = run("cluster stops.csv").stdout
    for part in ["122, of which 1", "lat, lon", "earth", "none", "min_samples=4", "3 clusters"]:
        assert part in text

    facts = run.facts("cluster stops.csv")
    assert [facts[name] for name in ("n_rows", "n_missing", "n_noise")] == [122, 1, 1]
    assert (facts["columns"], facts["metric"]) == (["lat", "lon"], "earth")
    for cluster in facts["clusters"]:
        assert cluster["size"] == 40
        assert cluster["centre"] == places(stops)[cluster["representative"] - 1].tolist()


def test_unlike_units_are_scaled_unless_the_user_says_no(run, birds):
    assert run.rows("cluster birds.csv")["cluster"].tolist() == [0] * 60 + [1] * 60
    unscaled = run.rows("cluster birds.csv --scale none")
    assert_array_equal(
        unscaled["reachability"], valleys.cluster(birds, scale="none").ordering.reachability
    )


def test_a_dash_is_standard_input_and_output(run, stops):
    result = run("cluster - -o -", input=Path("stops.csv").read_bytes())

    assert pd.read_csv(io.StringIO(result.stdout))["cluster"].max() == 2
    assert "3 clusters" in result.stderr


@pytest.mark.parametrize(
    ("flags", "method", "parameters"),
    [
        ("--eps 150m", "threshold", {"eps": 150}),
        ("--eps 2.5km", "threshold", {"eps": 2500}),
        ("--n-clusters 2", "auto", {"n_clusters": 2}),
        ("--method auto --min-cluster-size 30", "auto", {"min_cluster_size": 30}),
        ("--method threshold --n-clusters 2", "threshold", {"n_clusters": 2}),
        ("--xi 0.2 --min-cluster-size 9", "xi", {"xi": 0.2, "min_cluster_size": 9}),
        ("--ranges 0:40,50:70", "ranges", {"spans": [(0, 40), (50, 70)]}),
        ("--method maxima --set ratio=0.5", "maxima", {"ratio": 0.5}),
        ("--min-cluster-size 50", "auto", {"min_cluster_size": 50}),
        ("--method stable --min-cluster-size 50", "stable", {"min_cluster_size": 50}),
        ("--method gradient", "gradient", {}),
        ("--algorithm deliclu --method stable", "stable", {}),
        ("--algorithm hdbscan --set cluster_selection_method=leaf", "stable",
         {"cluster_selection_method": "leaf"}),
    ],
)  # fmt: skip
def test_each_method_by_option(run, stops, flags, method, parameters):
    ordering = valleys.optics(places(stops), 6, metric="earth")
    expected = valleys.extract.METHODS[method](ordering, **parameters)
    labels = run.rows(f"cluster stops.csv --min-samples 6 {flags}")["cluster"]
    assert_array_equal(labels[:121], expected.labels)


@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ("dbscan --eps 0.06", valleys.DBSCAN(eps=0.06)),
        ("hdbscan --min-cluster-size 8", valleys.HDBSCAN(min_cluster_size=8)),
    ],
)
def test_dbscan_and_hdbscan_give_their_estimators_labels(run, flags, estimator):
    points = np.random.default_rng(1).random((400, 2))
    np.save("points.npy", points)
    labels = run.rows(f"cluster points.npy --algorithm {flags} --save run.npz")["cluster"]

    assert_array_equal(labels, estimator.fit_predict(points))
    assert_array_equal(run.rows("predict run.npz points.npy")["cluster"], labels)


def test_a_file_on_standard_input_is_not_overwritten(stops):
    with Path("stops.csv").open() as file:
        command = [sys.executable, "-m", "valleys", "cluster", "-", "-o", "stops.csv"]
        ended = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert "would change the input" in ended.stderr


def test_the_options_offer_every_method():
    assert set(options.METHODS) == set(valleys.extract.METHODS)


def test_fast_optics_repeats_itself(run, birds):
    line = "cluster birds.csv --algorithm fast-optics"
    assert run.facts(line)["algorithm"] == "fast_optics"
    pd.testing.assert_frame_equal(run.rows(line), run.rows(line))


@pytest.mark.parametrize("algorithm", ["hisc", "hico", "dish"])
def test_subspace_algorithms_are_run_saved_and_described(run, algorithm):
    points = samples.reference_input("subspace3d")
    pd.DataFrame(points, columns=["x", "y", "z"]).to_csv("in.csv", index=False)
    expected = getattr(valleys, algorithm)(points)

    rows = run.rows(f"cluster in.csv --algorithm {algorithm} --save run.npz")

    assert_array_equal(rows["cluster"], expected.labels)
    assert_array_equal(rows["level"], expected.ordering.levels)
    assert "equations" in run("cluster run.npz").stdout
    assert "settled" in run.error("cluster run.npz --eps 1")
    for source in ("run.npz", f"in.csv --algorithm {algorithm}"):
        assert run.facts(f"cluster {source} --ranges 0:90")["n_noise"] == len(points) - 90


def test_weights_and_metrics(run, stops):
    rows = run.rows("cluster stops.csv --weight visits --metric manhattan --min-samples 9")
    weights = stops["visits"][:121]
    expected = valleys.optics(places(stops), 9, sample_weight=weights, metric="manhattan")
    assert_array_equal(rows["core_distance"][:121], expected.core_distances)


def test_a_matrix_of_distances(run):
    line = np.r_[0:10, 100:110]
    np.save("distances.npy", np.abs(line[:, None] - line))
    assert run.facts("cluster distances.npy --metric precomputed --eps 5")["n_clusters"] == 2


def test_the_output_can_be_clustered_again(run, birds):
    run("cluster birds.csv -o once.csv")
    rows = run.rows("cluster once.csv")
    assert_array_equal(rows["reachability_2"], rows["reachability"])


def test_plot(run, stops):
    run("cluster stops.csv --plot plot.svg")
    assert "<svg" in Path("plot.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster nowhere.csv", "nowhere.csv: No such file"),
        ("cluster empty.csv", "empty"),
        ("cluster words.csv", "No column holds numbers"),
        ("cluster stops.csv -c lat,long", "no column 'long'. The columns are: id, name, lat"),
        ("cluster stops.csv -o stops.csv", "would change the input"),
        ("cluster stops.csv --save words.csv", "must end in .npz"),
        ("cluster stops.csv --sheet first", "--sheet has no effect"),
        ("cluster arrays.npz", "save it as .npy"),
        ("cluster empty.csv -o nowhere/out.csv", "the folder nowhere does not exist"),
        ("cluster empty.csv -o out.doc", ".xlsx"),
        ("cluster stops.csv --metric nearness", "cosine"),
        ("cluster stops.csv --metric euclidean --eps 5km", "has a unit"),
        ("cluster stops.csv --eps far", "150m"),
        ("cluster stops.csv --eps 5 --method xi", "eps has no effect"),
        ("cluster stops.csv --set colour=red", "colour has no effect"),
        ("cluster stops.csv --eps 2km --max-eps 1km", "max_eps"),
        ("cluster stops.csv --method threshold", "--eps"),
        ("cluster stops.csv --algorithm dbscan", "--eps"),
        ("cluster stops.csv --algorithm dish", "--metric euclidean"),
        ("cluster stops.csv --min-samples 500", "min_samples"),
        ("cluster stops.csv --scale range", "distort"),
        ("cluster stops.csv --colums lat", "--columns"),
        ("cluster", "FILE"),
        ("clutter", "cluster"),
    ],
)
def test_an_error_is_one_line_and_leaves_no_file(run, stops, line, message):
    Path("empty.csv").touch()
    np.savez("arrays.npz", X=np.eye(2))
    Path("words.csv").write_text("a,b\nc,d\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    assert message in run.error(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_cells_cannot_command_the_terminal(run, stops):
    stops.assign(name="\x1b]0;title\x07").to_csv("stops.csv", index=False)
    assert "\x1b]" not in run("cluster stops.csv", color=True).stdout


def test_a_terminal_gets_progress_and_word_of_compiling(run, stops, monkeypatch):
    import numba

    from valleys.auto import order

    assert run("cluster stops.csv").stderr == ""
    monkeypatch.setattr(streams, "shows_progress", lambda: True)
    monkeypatch.setattr(order, "default_min_samples", lambda *_: numba.njit(lambda: 5)())
    shown = run("cluster stops.csv").stderr
    assert shown.count("Compiling") == 1
    assert "%|" in shown


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["cluster", "--help"], {"numpy"}),
        (["cluster", "stops.csv"], {"sklearn", "matplotlib", "pandas"}),
    ],
)
def test_the_command_loads_only_what_it_needs(stops, arguments, unwanted):
    script = (
        f"import sys, valleys.cli; valleys.cli.main({arguments}, standalone_mode=False); "
        f"sys.exit(len({unwanted} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_one_line_and_no_draft(
    run, stops, monkeypatch, ending, number
):
    def parts(output, *_):
        assert any(Path().glob(".valleys-*"))
        signal.raise_signal(number)

    monkeypatch.setattr(Output, "_joined", parts)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    try:
        assert run.error(f"cluster stops.csv -o out.{ending}") == "Error: Interrupted.\n"
    finally:
        signal.signal(signal.SIGINT, usual)
    assert [path.name for path in Path().iterdir()] == ["stops.csv"]


def test_a_distance_is_in_the_tables_units_unless_a_scaling_is_named(run, birds):
    run("cluster birds.csv --save run.npz")

    assert run.facts("cluster birds.csv --eps 150")["scaling"] == "none"
    assert "--scale adaptive" in run.error("cluster run.npz --eps 0.5")
    scaled = [
        run.rows(f"cluster {file} --eps 0.5 --scale adaptive") for file in ("birds.csv", "run.npz")
    ]
    pd.testing.assert_frame_equal(*scaled)


def test_categories_are_clustered_saved_and_predicted(run):
    rng, kind = np.random.default_rng(0), np.repeat([0, 1], 20)
    pets = {"mass": rng.normal(4 + 20 * kind), "sound": np.array(["purr", "bark"])[kind]}
    pd.DataFrame(pets).to_csv("pets.csv", index=False)
    pd.DataFrame({"sound": ["bark", "", "tweet"], "mass": [None, 4, 4]}).to_csv(
        "new.csv", index=False
    )

    facts = run.facts("cluster pets.csv --columns mass,sound --eps 0.1 --save run.npz")

    assert (facts["metric"], facts["treatments"]["sound"]) == ("gower", ["categories"])
    assert run.rows("predict run.npz new.csv")["cluster"].tolist() == [1, 0, -1]


def test_fill_noise_labels_rows_with_gaps(run):
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 50)
    bills = pd.DataFrame({"bill": rng.normal(30 * group), "tip": rng.normal(5 * group, 0.3)})
    bills.loc[[0, 1, 99], "tip"], bills.loc[0, "bill"] = np.nan, np.nan
    bills.to_csv("bills.csv", index=False)

    labels = run.rows("cluster bills.csv --fill-noise")["cluster"]

    assert np.isnan(labels[0])
    assert labels[[1, 99]].tolist() == labels[[2, 98]].tolist()
    assert (
        "2 placed by the columns that they have and 1 left"
        in run("cluster bills.csv --fill-noise").output
    )
    assert (
        sum(each["size"] for each in run.facts("cluster bills.csv --fill-noise")["clusters"]) == 99
    )
