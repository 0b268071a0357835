import json
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse

import samples
import valleys

POINTS = samples.points("blobs", np.random.default_rng(0), 60, 2)


def contents(value):
    if is_dataclass(value):
        return type(value), {
            each.name: contents(getattr(value, each.name)) for each in fields(value)
        }
    return value.toarray() if sparse.issparse(value) else value


@pytest.fixture
def path(tmp_path):
    valleys.save(valleys.cluster(POINTS), tmp_path / "run.npz")
    return tmp_path / "run.npz"


@pytest.mark.parametrize(
    "make",
    [
        lambda: valleys.optics(POINTS, 4, 1.5, np.arange(60) % 3),
        lambda: valleys.optics(POINTS, 4, metric="mahalanobis"),
        lambda: valleys.optics(sparse.csr_array(POINTS), 4),
        lambda: valleys.optics(np.abs(POINTS[:, :1] - POINTS[:, 0]), 4, metric="precomputed"),
        lambda: valleys.extract.stable(valleys.optics(POINTS)),
        lambda: valleys.extract.ranges(valleys.optics(POINTS), [(0, 9), (20, 30)]),
        lambda: valleys.hico(POINTS),
        lambda: valleys.dish(POINTS),
    ],
)
def test_a_result_comes_back_whole(tmp_path, make):
    result = make()
    valleys.save(result, tmp_path / "result")
    assert_equal(contents(valleys.load(tmp_path / "result")), contents(result))


def test_a_frames_own_statistics_may_be_the_parameters_of_its_metric(path):
    frame = pd.DataFrame(POINTS, columns=["bill", "wing"])
    clusters = valleys.cluster(frame, metric="seuclidean", metric_params={"V": frame.var()})
    valleys.save(clusters, path)

    assert_array_equal(valleys.load(path).predict(frame), clusters.labels)


def test_a_function_as_metric_is_left_out(path):
    ordering = valleys.optics(POINTS[:12], 3, metric=lambda a, b: abs(a - b).sum())
    valleys.save(valleys.extract.threshold(ordering, 5), path)
    loaded = valleys.load(path)

    assert_array_equal(loaded.ordering.reachability, ordering.reachability)
    with pytest.raises(ValueError, match="function"):
        loaded.predict(POINTS)


def test_damage_anywhere_gives_an_error_or_changes_nothing(path):
    whole, expected = path.read_bytes(), contents(valleys.load(path))
    rng = np.random.default_rng(0)
    for at in rng.integers(len(whole), size=100):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_equal(contents(valleys.load(path)), expected)
            except ValueError as error:
                assert "damaged" in str(error)


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").item())
    change(header, arrays)
    np.savez(path, header=json.dumps(header), **arrays)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=99), "Upgrade"),
        (lambda header, _: header.update(result={"Popen": {}}), "damaged"),
        (lambda _, arrays: arrays.update({"result.labels": np.array([{}])}), "damaged"),
        (lambda _, arrays: arrays["result.ordering.predecessor"].fill(60), "rows"),
        (lambda _, arrays: arrays["result.ordering.order"].fill(0), "rows"),
    ],
)
def test_a_file_that_we_did_not_write_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        valleys.load(path)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="pickle"):
        valleys.save(replace(valleys.load(path), names={0: object()}), path)
    assert path.read_bytes() == before
