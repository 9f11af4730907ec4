"""A classifier and a regressor that train a PLLay."""

import contextlib
import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from .. import nn
from .._core.types import Array
from ..compose import Flatten, Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay, StructureElements
from ..stage import Stage
from .inputs import read
from .parameters import StageEstimator


def _for_every_channel(landscape: Landscape, diagrams: Diagrams) -> Landscape:
    """`landscape`, with an equal share of its samples where the bars of each channel are."""
    count, found = len(landscape.t), []
    for channel in np.ndindex(diagrams.shape[1:]):
        with contextlib.suppress(ValueError):  # a channel with no finite bar needs no samples
            found.append(Landscape.fit(diagrams[:, *channel], 1, count, landscape.dims).t)
    t = np.sort(found or [landscape.t], axis=None).reshape(count, -1)
    return Landscape(t[:, t.shape[1] // 2], landscape.k_max, landscape.dims)


def _by_channel(levels: Array) -> Stage:
    """What gives each channel of `(samples, ..., dims, k_max, t)` a pooled spread of 1."""
    channels = levels.reshape(len(levels), -1, math.prod(levels.shape[-3:])).swapaxes(0, 1)
    fitted = [nn.Standardize.fit(channel, pooled=True) for channel in channels]
    statistics = np.stack([np.broadcast_arrays(own.mean, own.spread) for own in fitted], axis=1)
    return nn.Standardize(*statistics.reshape(2, *levels.shape[1:]))


@dataclass(eq=False, repr=False)
class _PLLayEstimator(StageEstimator):
    """What both estimators share: the topology, a PLLay, a rectifier and a dense layer."""

    topology: Stage | None = None
    _: KW_ONLY
    units: int = 32
    k_max: int = 5
    samples: int = 100
    dims: Any = None
    g: str = "affine"
    rate: float = 0.003
    weight_decay: float = 0.1
    epochs: int = 60
    batch_size: int = 16
    random_state: Any = None

    def _train(self, x: Any, targets: Any, outputs: int, **options: Any) -> Sequential:
        """A trained stage, from the batch `x` to `outputs` scores. It sets `history_`."""
        if not isinstance(self.topology, Stage | None):
            raise TypeError(f"topology must be a Stage such as Rips(), not {self.topology!r}")
        front = [] if self.topology is None else [copy.deepcopy(self.topology)]
        diagrams = nn.predict(Sequential(*front), x)
        if not isinstance(diagrams, Diagrams):
            raise TypeError(
                "the layer needs Diagrams: give a topology that ends in a persistence stage, such "
                "as Rips() for point clouds or Cubical(2) for images, or pass Diagrams as X"
            )
        if getattr(self, "n_features_in_", 2) < 2:
            raise ValueError("X has 1 feature(s), and one number has no shape: give a series a row")
        if len(diagrams) != len(targets):
            raise ValueError(f"X has {len(diagrams)} samples, and y {len(targets)}: give one each")
        seed = self.random_state
        if not isinstance(seed, np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        random = np.random.default_rng(seed)
        landscape = Landscape.fit(diagrams, self.k_max, self.samples, self.dims)
        layer: Stage
        if len(diagrams.shape) == 1:
            layer = PLLay.fit(diagrams, self.units, self.g, random, landscape)
        else:  # a sample has several diagrams, and its channels need not share a unit
            landscape = _for_every_channel(landscape, diagrams)
            levels = nn.predict(landscape, diagrams)
            scaling = _by_channel(levels)
            elements = StructureElements.fit(scaling(levels), self.units, self.g, random)
            layer = Sequential(landscape, scaling, elements)
        last = nn.Dense(math.prod(diagrams.shape[1:]) * self.units, outputs, random)
        last.params["weight"][...] = 0  # so that no random function of the input is left over
        head = layer, Flatten(len(diagrams.shape)), nn.ReLU(), last
        model = Sequential(*front, *head)
        through = any(stage.params for stage in front)
        self.history_ = nn.fit(
            model if through else Sequential(*head),
            x if through else diagrams,
            targets,
            validation=None,
            optimizer=nn.Adam(self.rate, weight_decay=self.weight_decay),
            epochs=self.epochs,
            batch_size=self.batch_size,
            anneal=True,
            rng=random,
            **options,
        )
        return model

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "stage_")
        return nn.predict(self.stage_, read(self, X, fitting=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.three_d_array = self.topology is not None
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class PLLayClassifier(ClassifierMixin, _PLLayEstimator):
    """A classifier that trains a `PLLay`, a rectifier and a dense layer on the cross-entropy.

    Ranges and scales come from the training data. `X` is an array, or a list of samples of any
    sizes. The labels may be numbers or strings.

    Parameters
    ----------
    topology : Stage, optional
        From the samples to `Diagrams`. Without one, `X` is `Diagrams`. Its settings are nested
        parameters, such as `topology__threshold`. If it has parameters, a copy is trained too.
    units, g
        As for `PLLay`: the number of structure elements, and "affine" or "log".
    k_max, samples, dims
        As for `Landscape.fit`: the number of levels, the length of `t`, and the dimensions.
    rate, weight_decay : float
        Adam's settings. The rate falls to 0 along half a cosine.
    epochs, batch_size : int
        The number of passes over the samples, and of samples in a step.
    class_weight : dict or "balanced", optional
        What each label's samples count in the loss. "balanced" gives each class the same total.
    random_state : int, RandomState or Generator, optional
        Seeds the first parameters and the shuffling.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the columns of `predict_proba`.
    stage_ : Sequential
        The trained model, from `X` to a score for each of `classes_`. It can be passed to `save`.
    history_ : nn.History
        The loss of each epoch.

    Examples
    --------
    >>> from pllay_ref import Cubical
    >>> from pllay_ref.sklearn import PLLayClassifier
    >>> series, kinds = [[0, 5, 0], [0, 1, 2, 5]] * 8, ["two valleys", "one"] * 8
    >>> model = PLLayClassifier(Cubical(1), random_state=0).fit(series, kinds)
    >>> model.predict([[0, 3, 5, 2, 0]]).tolist()
    ['two valleys']
    """

    class_weight: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the samples `X` and their labels `y`."""
        x, y = read(self, X, fitting=True), column_or_1d(_targets(y, None), warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class: give samples of two or more")
        weights = compute_class_weight(self.class_weight, classes=classes, y=y)
        self.stage_ = self._train(x, labels, len(classes), class_weight=weights)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability for the samples `X`, as `(len(X), len(classes_))`."""
        return softmax(self._scores(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each sample of `X`."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on tables, whose classes differ in no shape
        return tags


class PLLayRegressor(RegressorMixin, _PLLayEstimator):
    """A regressor that trains a `PLLay`, a rectifier and a dense layer on the squared error.

    Ranges and scales come from the training data, those of the targets too. `X` is an array, or a
    list of samples of any sizes. `y` has one value a sample, or a row of them.

    Parameters
    ----------
    topology, units, k_max, samples, dims, g, rate, weight_decay, epochs, batch_size, random_state
        As for `PLLayClassifier`.

    Attributes
    ----------
    stage_ : Sequential
        The trained model, from `X` to `(samples, targets)` in the targets' own units. It can be
        passed to `save`.
    history_ : nn.History
        The loss of each epoch, on the standardised targets.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Cubical
    >>> from pllay_ref.sklearn import PLLayRegressor
    >>> peaks = np.linspace(1000, 5000, 40)
    >>> series = [[0, peak, 0] for peak in peaks]
    >>> PLLayRegressor(Cubical(1), random_state=0).fit(series, peaks).score(series, peaks) > 0.99
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the samples `X` and their targets `y`."""
        x, y = read(self, X, fitting=True), _targets(y, np.float64)
        rows = y.reshape(len(y), -1)
        units = nn.Standardize.fit(rows)
        model = self._train(x, units(rows), rows.shape[1], loss=nn.squared_error)
        last = model.stages[-1].params
        last["weight"] = last["weight"] * units.spread
        last["bias"] = last["bias"] * units.spread + units.mean
        self.stage_, self._target_shape = model, y.shape[1:]
        return self

    def predict(self, X: Any) -> Array:
        """The predicted targets of the samples `X`, shaped as `y` was."""
        return self._scores(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = True  # on tables, whose targets depend on no shape
        return tags


def _targets(y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    return check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
