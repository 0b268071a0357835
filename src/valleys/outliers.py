"""Outlier scores, one for each row. A larger score is more of an outlier.

Examples
--------
>>> import valleys
>>> valleys.outliers.find([[0], [1], [2], [3], [20]]).scores.argmax()
np.int64(4)
"""

from valleys.pipeline.outliers import Outliers, find
from valleys.pipeline.public import scoring
from valleys.scores.factors import lof, optics_of
from valleys.scores.glosh import glosh as _glosh

glosh = scoring(_glosh, __name__)

__all__ = ["Outliers", "find", "glosh", "lof", "optics_of"]
