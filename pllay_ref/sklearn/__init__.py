"""Stages and PLLay as scikit-learn estimators. This package needs the `sklearn` extra."""

from .._core.extras import require

require("sklearn", "sklearn")

from .predictors import PLLayClassifier, PLLayRegressor  # noqa: E402
from .transformers import LandscapeTransformer, PersistenceImageTransformer, StageTransformer  # noqa: E402

__all__ = [
    "LandscapeTransformer",
    "PLLayClassifier",
    "PLLayRegressor",
    "PersistenceImageTransformer",
    "StageTransformer",
]
