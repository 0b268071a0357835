"""Letting BERTopic ask our model for probabilities.

BERTopic (0.17) offers no way to register a model. It asks whether the model is an instance of the
hdbscan package's class, and then calls that package's functions on it. Two functions of its own
hold all of that, so we wrap those two. Any other model passes through them as before.
"""

import sys
from functools import wraps
from typing import Any

from valleys.compat.hdbscan import prediction


def register(model_class: type) -> None:
    """Make BERTopic, if it has been imported, send this class of model to our functions."""
    module: Any = sys.modules.get("bertopic._bertopic")
    is_supported = getattr(module, "is_supported_hdbscan", None)
    delegate = getattr(module, "hdbscan_delegator", None)
    if is_supported is None or delegate is None or hasattr(delegate, "knows_valleys"):
        return

    @wraps(is_supported)
    def is_ours_or_supported(model: Any) -> bool:
        return isinstance(model, model_class) or is_supported(model)

    @wraps(delegate)
    def call_ours_or_delegate(model: Any, func: str, embeddings: Any = None) -> Any:
        if not isinstance(model, model_class):
            return delegate(model, func, embeddings)
        ours: Any = model
        if not hasattr(ours, "prediction_data_"):
            ours.generate_prediction_data()
        return getattr(prediction, func)(model, *([] if embeddings is None else [embeddings]))

    call_ours_or_delegate.__dict__["knows_valleys"] = True
    module.is_supported_hdbscan, module.hdbscan_delegator = (
        is_ours_or_supported,
        call_ours_or_delegate,
    )
