"""scikit-learn's `X` as the batch that a stage takes."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from .._core.batch import is_list_batch
from .._core.checks import as_real
from ..compose import Sequential
from ..diagrams import Diagrams
from ..filtrations.height import ImageHeight
from ..filtrations.negate import Negate
from ..persistence.cubical.stage import Cubical
from ..stage import Stage

_MOST_COLOURS = 4  # red, green, blue and opacity
_KEEP_AXES = Negate, ImageHeight  # a sample's last axes pass through these


def read(estimator: Any, X: Any, fitting: bool) -> Any:
    """What a stage takes for the samples of `X`.

    A table, with one sample in each row, gets scikit-learn's own checks of its width and its
    columns' names. Where each sample is a data frame, those frames must have the same columns.
    """
    if fitting:
        for name in ("n_features_in_", "feature_names_in_", "_sample_columns"):
            vars(estimator).pop(name, None)
    if issparse(X):
        raise TypeError("X is one sparse matrix: pass an array, or a list of samples")
    batch = _batch(X)
    if not isinstance(batch, np.ndarray) or batch.ndim > 2 or _holds_samples(X):
        if not isinstance(X, Diagrams):
            _check_columns(estimator, X, fitting)
        return batch
    if fitting or hasattr(estimator, "n_features_in_"):
        table = validate_data(
            estimator, X, reset=fitting, ensure_all_finite=False, ensure_min_samples=int(fitting)
        )
    else:  # `fit` saw no table, or was not needed, so there are no columns to compare
        table = check_array(X, ensure_all_finite=False, ensure_min_samples=0)
    if (missing := np.isnan(table).any(axis=1)).any():  # inf may be a mask, so the stage decides
        raise ValueError(f"X holds NaN in sample {missing.argmax()}: give it a finite value")
    return table


def refuse_channels_last(stage: Stage, batch: Any) -> None:
    """Refuse colour images, and the like, whose rows `Cubical` would take for the channels."""
    cubical = next((step for step in _steps(stage) if not isinstance(step, _KEEP_AXES)), None)
    if (
        not isinstance(cubical, Cubical)
        or not isinstance(batch, np.ndarray | list)
        or not len(batch)
    ):
        return
    shape, ndim = np.shape(batch[0]), cubical.ndim
    if len(shape) > ndim and shape[-1] <= _MOST_COLOURS < shape[-ndim - 1]:
        move = "[np.moveaxis(x, -1, 0) for x in X]"
        move = move if isinstance(batch, list) else "np.moveaxis(X, -1, 1)"
        raise ValueError(
            f"a sample of X has shape {shape}, whose last axis looks like a channel axis, but "
            f"Cubical({ndim}) would read {shape[-ndim - 1]} channels of shape {shape[-ndim:]}: put "
            f"the channel axis first, with {move}. If those are the channels, pass their "
            "Diagrams as X, with no topology"
        )


def _steps(stage: Stage) -> list[Stage]:
    if isinstance(stage, Sequential):
        return [step for part in stage.stages for step in _steps(part)]
    return [stage]


def _holds_samples(X: Any) -> bool:
    """Whether `X` is a column of series. It is no table, even where their lengths are equal."""
    if isinstance(X, list | tuple):
        return is_list_batch(X) or (isinstance(X, tuple) and is_list_batch(list(X)))
    cells = np.asarray(X)
    return cells.dtype == object and not any(map(np.isscalar, cells.flat))


def _batch(X: Any) -> Any:
    """scikit-learn splits `X` along its first axis, so each item is a sample, whatever holds it."""
    if isinstance(X, Diagrams):
        return X
    samples = X if isinstance(X, list | tuple) else np.asanyarray(X)
    if isinstance(samples, np.ndarray):
        if not samples.ndim:
            raise TypeError(f"X must be an array or a list of samples, not {type(X).__name__}")
        if samples.dtype != object or (samples.ndim == 2 and any(map(np.isscalar, samples.flat))):
            return samples
        if samples.ndim == 2 and samples.shape[1] == 1:  # a frame whose one column holds them
            samples = samples[:, 0]
    if len(samples) and all(isinstance(x, Diagrams) for x in samples):
        return Diagrams.stack(samples)
    if len(samples) and all(_is_pair(x) for x in samples):
        return tuple(map(_batch, zip(*samples, strict=True)))
    if any(map(issparse, samples)):
        return list(samples)
    arrays = [as_real(x, f"X[{i}]") for i, x in enumerate(samples)]
    return np.stack(arrays) if len({a.shape for a in arrays}) == 1 else arrays


def _is_pair(x: Any) -> bool:
    return isinstance(x, tuple) and len(x) == 2 and np.ndim(x[0]) > np.ndim(x[1])


def _check_columns(estimator: Any, samples: Any, fitting: bool) -> None:
    """Refuse a data frame that has columns of the first one, but not just those in that order."""
    expected = getattr(estimator, "_sample_columns", None)
    for i, sample in enumerate(samples if hasattr(samples, "__iter__") else ()):
        frame = sample[0] if _is_pair(sample) else sample
        if hasattr(frame, "columns"):
            columns = list(frame.columns)
            expected = expected or columns
            if columns != expected and set(columns) & set(expected):
                raise ValueError(
                    f"X[{i}] has the columns {columns}: give it just these, in the order {expected}"
                )
    if fitting:
        estimator._sample_columns = expected
