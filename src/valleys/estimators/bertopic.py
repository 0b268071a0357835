"""Letting BERTopic ask our models for probabilities.

BERTopic (0.17) offers no way to register a model. It asks whether the model is an instance of the
hdbscan package's class, and then calls that package's functions on it. Two functions of its own
hold all of that, so we wrap those two. Any other model passes through them as before.
"""

import sys
from functools import wraps
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from valleys.pipeline.clusters import Clusters


class SoftClusterer(BaseEstimator):
    """An estimator with ``probabilities_``, which BERTopic would take for memberships.

    Its ``fit`` must call ``register``.
    """

    clusters_: Clusters

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        register()

    def _answer_bertopic(self, function: str, *points: Any) -> Any:
        """Return what the hdbscan package's function of this name would."""
        shares = self.clusters_.membership(*points)
        shares = shares if isinstance(shares, np.ndarray) else shares.toarray()
        if function != "approximate_predict":
            return shares
        labels = self.clusters_.predict(*points)
        return labels, shares.max(axis=1, initial=0) * (labels >= 0)


def register() -> None:
    """Make BERTopic, if it has been imported, put its questions to a ``SoftClusterer`` itself."""
    # Importing it again waits for any thread that is still at it.
    module: Any = sys.modules.get(name := "bertopic._bertopic") and import_module(name)
    is_supported = getattr(module, "is_supported_hdbscan", None)
    delegate = getattr(module, "hdbscan_delegator", None)
    if is_supported is None or delegate is None or hasattr(delegate, "knows_valleys"):
        return

    @wraps(is_supported)
    def is_ours_or_supported(model: Any) -> bool:
        return isinstance(model, SoftClusterer) or is_supported(model)

    @wraps(delegate)
    def ask_ours_or_delegate(model: Any, func: str, embeddings: Any = None) -> Any:
        if not isinstance(model, SoftClusterer):
            return delegate(model, func, embeddings)
        return model._answer_bertopic(func, *([] if embeddings is None else [embeddings]))

    ask_ours_or_delegate.__dict__["knows_valleys"] = True
    module.is_supported_hdbscan = is_ours_or_supported
    module.hdbscan_delegator = ask_ours_or_delegate
