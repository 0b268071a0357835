"""BERTopic's recipe, on vectors that are given, so that no language model is needed."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import hdbscan as package
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

import valleys
from valleys.compat import hdbscan

require = import_module if os.environ.get("VALLEYS_REQUIRE_BERTOPIC") else pytest.importorskip
bertopic = require("bertopic")

SUBJECTS = ["card arrived post", "exchange rate euro", "pin blocked code", "refund shop item"]
RNG = np.random.default_rng(0)
CLASSES = np.repeat(np.arange(4), [60, 90, 70, 80])
# Every tenth text is far out, beyond the others on its subject.
VECTORS = 10 * np.eye(8)[CLASSES] + RNG.normal(0, 0.3, (300, 8))
VECTORS[::10] *= RNG.uniform(3, 6, (30, 1))
TEXTS = [" ".join(RNG.choice(SUBJECTS[each].split(), 5)) for each in CLASSES]


def fit(model, **options):
    topics = bertopic.BERTopic(umap_model=PCA(8), hdbscan_model=model, **options)
    labels, probabilities = topics.fit_transform(TEXTS, VECTORS)
    return topics, np.array(labels), probabilities


@pytest.fixture(
    scope="module", params=[hdbscan.HDBSCAN(15, prediction_data=True), valleys.HDBSCAN(15)]
)
def fitted(request):
    return fit(request.param, calculate_probabilities=True)


def test_probabilities_have_a_column_for_each_topic(fitted):
    topics, labels, probabilities = fitted

    assert probabilities.shape == (300, 4)
    assert_array_equal(probabilities.argmax(axis=1)[labels >= 0], labels[labels >= 0])
    assert {word for word, _ in topics.get_topic(0)[:3]} == {*SUBJECTS[1].split()}


def test_outliers_go_to_their_own_topics(fitted):
    topics, labels, probabilities = fitted

    reduced = topics.reduce_outliers(
        TEXTS, labels.tolist(), probabilities=probabilities, strategy="probabilities"
    )

    assert len({*CLASSES[labels < 0]}) == 4
    assert_array_equal(reduced, np.array([3, 0, 2, 1])[CLASSES])


def test_transform_repeats_the_fit(fitted):
    topics, labels, probabilities = fitted

    new_labels, new_probabilities = topics.transform(TEXTS, VECTORS)

    assert_array_equal(new_labels, labels)
    assert_allclose(new_probabilities, probabilities, atol=1e-6)


def test_a_saved_model_works_in_a_new_process_without_the_package(fitted, tmp_path):
    topics, _, probabilities = fitted
    topics.save(str(tmp_path / "model"), serialization="pickle")
    np.save(tmp_path / "vectors.npy", VECTORS)
    program = (
        "import sys; sys.modules['hdbscan'] = None; import bertopic, numpy as np;"
        "topics = bertopic.BERTopic.load('model');"
        "np.save('found.npy', topics.transform(['text'] * 300, np.load('vectors.npy'))[1])"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(valleys.__file__).parents[1])}

    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)

    assert_allclose(np.load(tmp_path / "found.npy"), probabilities, atol=1e-6)


def test_the_default_stands_in_for_both_umap_and_hdbscan():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(4, 200))[CLASSES] + rng.normal(size=(300, 200))
    topics = bertopic.BERTopic(
        umap_model=bertopic.dimensionality.BaseDimensionalityReduction(),
        hdbscan_model=valleys.AutoCluster(),
        calculate_probabilities=True,
    )

    labels, probabilities = topics.fit_transform(TEXTS, vectors)

    assert topics.hdbscan_model.clusters_.layout is not None
    assert_array_equal(labels, np.array([3, 0, 2, 1])[CLASSES])
    assert_array_equal(probabilities.argmax(axis=1), labels)
    assert_array_equal(topics.transform(TEXTS[:70], vectors[:70] + 0.01)[0], labels[:70])


def test_without_all_probabilities_each_text_has_one():
    topics, _, probabilities = fit(hdbscan.HDBSCAN(15))

    assert_allclose(topics.transform(TEXTS, VECTORS)[1], probabilities, atol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_packages_own_model_still_goes_to_the_package(fitted):
    topics, _, probabilities = fit(
        package.HDBSCAN(15, prediction_data=True), calculate_probabilities=True
    )

    expected = package.all_points_membership_vectors(topics.hdbscan_model)
    assert_allclose(np.sort(probabilities), np.sort(expected))
