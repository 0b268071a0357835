"""scikit-learn's own tests and estimator checks, run against our estimators."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils import estimator_checks

import valleys

SUITES = [
    "sklearn.cluster.tests.test_optics",
    "sklearn.cluster.tests.test_dbscan",
    "sklearn.cluster.tests.test_hdbscan",
    "sklearn.neighbors.tests.test_lof",
]
ESTIMATORS = [
    valleys.AutoCluster(),
    valleys.OPTICS(),
    valleys.DBSCAN(),
    valleys.HDBSCAN(),
    valleys.LocalOutlierFactor(),
    valleys.DeLiClu(),
    valleys.FastOPTICS(),
    valleys.HiSC(),
    valleys.HiCO(),
    valleys.DiSH(),
]


def test_scikit_learns_own_tests_pass(tmp_path):
    # In a process of its own, so that the other tests keep scikit-learn as their oracle.
    folders = [str(Path(__file__).parent), str(Path(valleys.__file__).parents[1])]
    options = ["-q", "--tb=short", "-p", "swap_estimators", "-p", "no:cacheprovider"]
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *SUITES],
        cwd=tmp_path,
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(folders),
            "SKLEARN_RUN_FLOAT32_TESTS": "1",
        },
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


def left_out(estimator):
    if isinstance(estimator, valleys.HiSC | valleys.HiCO | valleys.DiSH):
        return {"check_clustering": "its round blobs lie in no subspace, so they are noise"}
    if isinstance(
        estimator,
        valleys.AutoCluster
        | valleys.OPTICS
        | valleys.DeLiClu
        | valleys.FastOPTICS
        | valleys.HDBSCAN,
    ):
        reason = "compares label numbers across row orders, and takes a weight of 0 for no row"
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    return {}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks_pass(estimator):
    estimator_checks.check_estimator(estimator, expected_failed_checks=left_out(estimator))
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
