"""Stages that learn nothing, as scikit-learn transformers."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.checks import as_real
from .._core.types import Array
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.persistence_image import PersistenceImage
from ..nn.samples import count, take
from ..stage import Stage
from .frames import with_index_of
from .inputs import read, refuse_channels_last
from .parameters import StageEstimator


class _Transformer(TransformerMixin):
    """scikit-learn wraps each `transform`, to put its rows in the container that was asked for.

    A subclass's own `transform` therefore gets a data frame from this one, and gives it its index.
    """

    _n_features_out = property(lambda self: self.n_features_out_)  # scikit-learn's name for it

    def transform(self, X: Any) -> Any:
        return self._apply(read(self, X, fitting=False))


class StageTransformer(_Transformer, StageEstimator):
    """A stage with no learnable part. It gives one row of features a sample, or `Diagrams`.

    Parameters
    ----------
    stage : Stage
        Its settings are nested parameters, by name and position: `stage__0__m0`.

    Examples
    --------
    >>> from pllay_ref import Cubical, Landscape, Sequential
    >>> from pllay_ref.sklearn import StageTransformer
    >>> stage = Sequential(Cubical(1, essential="drop"), Landscape([2, 3], 1, dims=(0,)))
    >>> StageTransformer(stage).fit_transform([[0, 5, 1], [0, 1, 2]]).tolist()
    [[1.0, 2.0], [0.0, 0.0]]
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the columns of `X`, and `n_features_out_`, which is `None` for `Diagrams`."""
        batch = read(self, X, fitting=True)
        output = self._apply(take(batch, np.arange(min(1, count(batch, "X")))))
        self.n_features_out_ = None if isinstance(output, Diagrams) else output.shape[1]
        return self

    def transform(self, X: Any) -> Array | Diagrams:
        """The stage's output for each sample along the first axis of `X`."""
        return with_index_of(X, super().transform(X))

    def _gives_rows(self) -> bool:
        if hasattr(self, "n_features_out_"):
            return self.n_features_out_ is not None
        return getattr(self.stage, "gives", None) is not Diagrams

    # scikit-learn puts the output in a data frame only if this method is there.
    @available_if(_gives_rows)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`stagetransformer0`, `stagetransformer1`, …; absent if the stage gives `Diagrams`."""
        return ClassNamePrefixFeaturesOutMixin.get_feature_names_out(self, input_features)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what holds the rows. `Diagrams` stay as they are."""
        if transform is not None:  # The inherited method is absent while the stage gives those.
            self._sklearn_output_config = {"transform": transform}
        return self

    def _apply(self, batch: Any) -> Array | Diagrams:
        if not isinstance(self.stage, Stage):
            raise TypeError(f"stage must be an instance of Stage, not {self.stage!r}")
        if self.stage.params:
            raise ValueError(
                f"stage has the learnable parameters {list(self.stage.params)}, which scikit-learn "
                "would leave untrained: end it with a Landscape, or use PLLayClassifier or nn.fit"
            )
        refuse_channels_last(self.stage, batch)
        output, samples = self.stage(batch), count(batch, "X")
        if not isinstance(output, Diagrams):
            output = as_real(output, "the stage's output")
        if output.shape[:1] != (samples,):
            raise ValueError(
                f"X has {samples} samples, but the stage gave shape {output.shape}: pass a batch "
                "whose samples keep their axes, and join stages with Sequential in one transformer"
            )
        return output if isinstance(output, Diagrams) else _rows(output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        return tags


class _LayerTransformer(ClassNamePrefixFeaturesOutMixin, _Transformer, BaseEstimator):
    """`Diagrams` to rows, by a layer whose range `fit` takes from the training bars."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the layer to the diagrams `X`."""
        diagrams = read(self, X, fitting=True)
        self._fit(diagrams)
        self.n_features_out_ = self._apply(diagrams[:1]).shape[1]
        return self

    def transform(self, X: Any) -> Array:
        """One flat row for each sample of the diagrams `X`."""
        check_is_fitted(self)
        return with_index_of(X, super().transform(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class LandscapeTransformer(_LayerTransformer):
    """`Diagrams` to rows of landscapes, which `fit` samples where the training bars are.

    A row has `len(dims) * k_max * samples` features.

    Parameters
    ----------
    k_max, samples, dims
        As for `Landscape.fit`: the number of levels, the length of `t`, and the dimensions.

    Attributes
    ----------
    landscape_ : Landscape
        The fitted stage.

    Examples
    --------
    >>> from pllay_ref import Cubical
    >>> from pllay_ref.sklearn import LandscapeTransformer
    >>> diagrams = Cubical(1)([[0, 5, 1], [0, 3, 2]])
    >>> LandscapeTransformer(k_max=2, samples=10).fit_transform(diagrams).shape
    (2, 20)
    """

    def __init__(self, k_max: int = 5, samples: int = 100, dims: Any = None) -> None:
        self.k_max = k_max
        self.samples = samples
        self.dims = dims

    def _fit(self, diagrams: Diagrams) -> None:
        self.landscape_ = Landscape.fit(diagrams, self.k_max, self.samples, self.dims)

    def _apply(self, diagrams: Diagrams) -> Array:
        return _rows(self.landscape_(diagrams))


class PersistenceImageTransformer(_LayerTransformer):
    """`Diagrams` to rows of persistence images, which `fit` lays over the training bars.

    A row has `len(dims) * shape[0] * shape[1]` features.

    Parameters
    ----------
    shape, dims
        As for `PersistenceImage.fit`: the pixels along the births and along the lengths, and the
        dimensions.

    Attributes
    ----------
    image_ : PersistenceImage
        The fitted stage.

    Examples
    --------
    >>> from pllay_ref import Cubical
    >>> from pllay_ref.sklearn import PersistenceImageTransformer
    >>> diagrams = Cubical(1)([[0, 5, 1], [0, 3, 2]])
    >>> PersistenceImageTransformer(shape=(4, 5)).fit_transform(diagrams).shape
    (2, 20)
    """

    def __init__(self, shape: Any = (20, 20), dims: Any = None) -> None:
        self.shape = shape
        self.dims = dims

    def _fit(self, diagrams: Diagrams) -> None:
        self.image_ = PersistenceImage.fit(diagrams, self.shape, self.dims)

    def _apply(self, diagrams: Diagrams) -> Array:
        return _rows(self.image_(diagrams))


def _rows(output: Array) -> Array:
    return output.reshape(len(output), math.prod(output.shape[1:]))
