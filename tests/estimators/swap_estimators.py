"""A pytest plugin that puts our names in scikit-learn's place, and leaves out some of its tests."""

import sklearn.cluster
import sklearn.neighbors

import valleys

PRIVATE = "tests scikit-learn's private code"
LEFT_OUT = {
    "test_extend_downward": PRIVATE,
    "test_extend_upward": PRIVATE,
    "test_the_extract_xi_labels": PRIVATE,
    "test_labelling_distinct": PRIVATE,
    "test_labelling_thresholding": PRIVATE,
    # These pin behaviour that we correct on purpose.
    "test_weighted_dbscan": "takes a negative weight, which we refuse",
    "test_hdbscan_sparse_distances_too_few_nonzero": "such a row is noise here, and no error",
    "test_hdbscan_sparse_distances_disconnected_graph": "we cluster each component",
    "test_hdbscan_default_copy_warning": "we never write to the input, so nothing will change",
    "test_lof_values": "drops one of two tied neighbours, where the paper keeps both",
    "test_lof_duplicate_samples": "expects a warning of wrong scores, and ours are right",
}


def pytest_configure():
    for name in ("OPTICS", "DBSCAN", "HDBSCAN", "dbscan"):
        setattr(sklearn.cluster, name, getattr(valleys, name))
    sklearn.neighbors.LocalOutlierFactor = valleys.LocalOutlierFactor


def pytest_collection_modifyitems(items):
    assert set(LEFT_OUT) <= {item.originalname for item in items}
    items[:] = [item for item in items if item.originalname not in LEFT_OUT]
    for module in {item.module for item in items}:
        for name in {"OPTICS", "DBSCAN", "HDBSCAN", "dbscan"} & set(vars(module)):
            assert getattr(module, name) is getattr(valleys, name)
