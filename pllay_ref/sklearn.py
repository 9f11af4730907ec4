"""Stages as scikit-learn transformers. This module needs the `sklearn` extra."""

import math
from typing import Any, Self

import numpy as np

from ._core.checks import as_real
from ._core.extras import require
from ._core.types import Array
from .compose import Composite
from .diagrams import Diagrams
from .layers.landscape import Landscape
from .saving import construct
from .stage import Stage, settings

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, TransformerMixin  # noqa: E402
from sklearn.exceptions import NotFittedError  # noqa: E402
from sklearn.utils.metaestimators import available_if  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402


class StageTransformer(TransformerMixin, BaseEstimator):
    """A stage with no learnable part. It gives one row of features a sample, or `Diagrams`.

    The stage's settings are nested parameters, by name and position: `stage__0__m0`.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns nothing. The first sample gives `n_features_out_`: `None` for `Diagrams`."""
        output = self._apply(X, slice(1))
        self.n_features_out_ = None if isinstance(output, Diagrams) else output.shape[1]
        return self

    def transform(self, X: Any) -> Array | Diagrams:
        """The stage's output for each sample along the first axis of `X`."""
        return self._apply(X)

    def _gives_rows(self) -> bool:
        return getattr(self, "n_features_out_", 0) is not None

    # scikit-learn puts the output in a data frame only if this method is there.
    @available_if(_gives_rows)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`stagetransformer0`, `stagetransformer1`, …; absent if the stage gives `Diagrams`."""
        return _feature_names(self)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Chooses what holds the rows. `Diagrams` stay as they are."""
        return super().set_output(transform=transform) if self._gives_rows() else self

    def _apply(self, X: Any, part: slice | None = None) -> Array | Diagrams:
        if not isinstance(self.stage, Stage):
            raise TypeError(f"stage must be an instance of Stage, not {self.stage!r}")
        if self.stage.params:
            raise ValueError(
                f"stage has the learnable parameters {list(self.stage.params)}, which scikit-learn "
                "would leave untrained: end it with a Landscape, or train it with nn.fit"
            )
        batch, count = _batch(X)
        if part:
            batch = tuple(half[part] for half in batch) if type(batch) is tuple else batch[part]
            count = len(range(count)[part])
        output = self.stage(batch)
        if not isinstance(output, Diagrams):
            output = as_real(output, "the stage's output")
        if output.shape[:1] != (count,):
            raise ValueError(
                f"X has {count} samples, but the stage gave shape {output.shape}: pass a batch "
                "whose samples keep their axes, and join stages with Sequential in one transformer"
            )
        return output if isinstance(output, Diagrams) else _rows(output)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return _nested("stage", self.stage) if deep else {"stage": self.stage}

    def set_params(self, **params: Any) -> Self:
        """A nested name makes a new stage: the one that was passed in is never changed."""
        stage = self.stage
        for name in sorted(params, key=lambda name: name.count("__")):
            if name not in (known := _nested("stage", stage)):
                raise ValueError(f"Invalid parameter {name!r}: the names are {list(known)}")
            stage = _replaced(stage, name.split("__")[1:], params[name])
        self.stage = stage
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        return tags


class LandscapeTransformer(TransformerMixin, BaseEstimator):
    """`Diagrams` to rows of landscapes, whose range `fit` takes from the training diagrams."""

    def __init__(self, k_max: int = 5, samples: int = 100, dims: Any = None) -> None:
        self.k_max = k_max
        self.samples = samples
        self.dims = dims

    def fit(self, X: Any, y: Any = None) -> Self:
        """Sets `landscape_`, as `Landscape.fit` does."""
        diagrams = _batch(X)[0]
        self.landscape_ = Landscape.fit(diagrams, self.k_max, self.samples, self.dims)
        self.n_features_out_ = _rows(self.landscape_(diagrams[:1])).shape[1]
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`landscapetransformer0`, `landscapetransformer1`, …"""
        return _feature_names(self)

    def transform(self, X: Any) -> Array:
        """`(len(X), len(dims) * k_max * samples)`."""
        check_is_fitted(self)
        return _rows(self.landscape_(_batch(X)[0]))


def _feature_names(transformer: Any) -> np.ndarray:
    if not hasattr(transformer, "n_features_out_"):
        raise NotFittedError("the number of features depends on the data: call fit first")
    prefix = type(transformer).__name__.lower()
    return np.array([f"{prefix}{i}" for i in range(transformer.n_features_out_)], dtype=object)


def _batch(X: Any) -> tuple[Any, int]:
    """What a stage takes for the samples of `X`, and their number.

    scikit-learn splits `X` along its first axis, so each item is a sample whatever holds them.
    """
    if isinstance(X, Diagrams):
        return X, len(X)
    samples = X if isinstance(X, list | tuple) else np.asanyarray(X)
    if isinstance(samples, np.ndarray):
        if not samples.ndim:
            raise TypeError(f"X must be an array or a list of samples, not {type(X).__name__}")
        if samples.dtype != object:
            return samples, len(samples)
    if len(samples) and all(isinstance(x, Diagrams) for x in samples):
        return Diagrams.stack(samples), len(samples)
    if len(samples) and all(_is_pair(x) for x in samples):
        return tuple(_batch(half)[0] for half in zip(*samples, strict=True)), len(samples)
    arrays = [as_real(x, f"X[{i}]") for i, x in enumerate(samples)]
    return np.stack(arrays) if len({a.shape for a in arrays}) == 1 else arrays, len(arrays)


def _is_pair(x: Any) -> bool:
    return isinstance(x, tuple) and len(x) == 2 and np.ndim(x[0]) > np.ndim(x[1])


def _rows(output: Array) -> Array:
    return output.reshape(len(output), math.prod(output.shape[1:]))


def _parts(stage: Any) -> dict[str, Any]:
    if isinstance(stage, Composite):
        return {str(position): part for position, part in enumerate(stage.stages)}
    return settings(stage) if isinstance(stage, Stage) else {}


def _nested(name: str, value: Any) -> dict[str, Any]:
    found = {name: value}
    for key, part in _parts(value).items():
        found |= _nested(f"{name}__{key}", part)
    return found


def _replaced(stage: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    parts = _parts(stage)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], value)
    return construct(
        type(stage), {"stages": parts.values()} if isinstance(stage, Composite) else parts
    )
