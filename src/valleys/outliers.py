"""Outlier scores, one for each row. A larger score is more of an outlier.

Examples
--------
>>> import valleys
>>> valleys.outliers.lof([[0], [1], [2], [3], [20]], n_neighbors=2).argmax()
np.int64(4)
"""

from valleys.pipeline.public import scoring
from valleys.scores.factors import lof, optics_of
from valleys.scores.glosh import glosh as _glosh

glosh = scoring(_glosh, __name__)

__all__ = ["glosh", "lof", "optics_of"]
