"""A pytest plugin that puts our names in the hdbscan package's place, and leaves out some tests."""

import hdbscan

from valleys.compat import hdbscan as ours

NAMES = [name for name in ours.__all__ if callable(getattr(ours, name))]
LEFT_OUT = {
    "test_hdbscan_approximate_predict": "pins the numbers of the labels, which follow our plot",
}


def pytest_configure():
    for name in NAMES:
        setattr(hdbscan, name, getattr(ours, name))


def pytest_collection_modifyitems(items):
    assert set(LEFT_OUT) <= {item.originalname for item in items}
    items[:] = [item for item in items if item.originalname not in LEFT_OUT]
    for name in NAMES:
        assert getattr(items[0].module, name) is getattr(ours, name)
