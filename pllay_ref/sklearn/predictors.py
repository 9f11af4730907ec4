"""A classifier and a regressor that train a PLLay."""

import copy
import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from .. import nn
from .._core.checks import integer
from .._core.types import Array
from ..compose import Flatten, Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay
from ..layers.standardize_bars import StandardizeBars
from ..nn.losses import sample_weights
from ..nn.samples import take
from ..stage import Stage
from .distinct import Distinct, distinct
from .features import ranked_features
from .head import kernel_ridge, temperature
from .inputs import read, refuse_channels_last
from .parameters import StageEstimator


@dataclass(eq=False, repr=False)
class _PLLayEstimator(StageEstimator):
    """What both estimators share: the topology, a PLLay beside fixed summaries, and a head."""

    topology: Stage | None = None
    _: KW_ONLY
    units: int = 32
    k_max: int = 5
    samples: int = 100
    dims: Any = None
    g: str = "affine"
    rate: float = 0.003
    weight_decay: float = 0.1
    epochs: int = 20
    batch_size: int = 16
    random_state: Any = None
    centres: int = 2000

    def _train(
        self, x: Any, targets: Array, sample_weight: Array, class_weight: Any = 1.0
    ) -> tuple[Sequential, Array, Distinct]:
        """A stage from the batch `x` to rows like `targets`, which for classes are one-hot.

        It comes with its leave-one-out predictions of the distinct samples, and sets `history_`.
        """
        if not isinstance(self.topology, Stage | None):
            raise TypeError(f"topology must be a Stage such as Rips(), not {self.topology!r}")
        centres, seed = integer(self.centres, "centres"), self.random_state
        if not isinstance(seed, np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        random = np.random.default_rng(seed)
        front = [] if self.topology is None else [copy.deepcopy(self.topology)]
        learns = any(stage.params for stage in front)
        diagrams = self._diagrams(front, x)
        if len(diagrams) != len(targets):
            raise ValueError(f"X has {len(diagrams)} samples, and y {len(targets)}: give one each")
        kept = distinct(diagrams, targets, sample_weight, class_weight, merge=not learns)
        diagrams = diagrams[kept.rows]
        if len(diagrams.shape) > 1:  # a sample's channels need not share a unit
            front.append(StandardizeBars.fit(diagrams))
            diagrams = front[-1](diagrams)

        landscape = Landscape.fit(diagrams, self.k_max, self.samples, self.dims)
        layer = PLLay.fit(diagrams, self.units, self.g, random, landscape)
        if learns:
            x = take(x, kept.rows)
            self._descend(Sequential(*front, layer), x, diagrams.shape[1:], kept, random)
            diagrams = self._diagrams(front, x)
        else:
            self._descend(layer, diagrams, diagrams.shape[1:], kept, random)
        features, rows = ranked_features(layer, diagrams, kept.targets, kept.weights)
        head, left_out = kernel_ridge(rows, kept, centres, random)
        return Sequential(*front, *features, *head), left_out, kept

    def _diagrams(self, front: list[Stage], x: Any) -> Diagrams:
        refuse_channels_last(Sequential(*front), x)
        diagrams = nn.predict(Sequential(*front), x)
        if not isinstance(diagrams, Diagrams):
            raise TypeError(
                "the layer needs Diagrams: give a topology that ends in a persistence stage, such "
                "as Rips() for point clouds or Cubical(2) for images, or pass Diagrams as X"
            )
        if getattr(self, "n_features_in_", 2) < 2:
            raise ValueError("X has 1 feature(s), and one number has no shape: give a series a row")
        return replace(diagrams, cells=None)  # the cells take more memory than the bars

    def _descend(
        self,
        model: Stage,
        x: Any,
        channels: tuple[int, ...],
        kept: Distinct,
        random: np.random.Generator,
    ) -> None:
        """Train `model`, which ends in the PLLay, under a rectifier and a dense layer."""
        last = nn.Dense(math.prod(channels) * self.units, kept.targets.shape[1], random)
        last.params["weight"][...] = 0  # so that no random function of the input is left over
        self.history_ = nn.fit(
            Sequential(model, Flatten(len(channels) + 1), nn.ReLU(), last),
            x,
            kept.targets,
            validation=None,
            loss=_cross_entropy if isinstance(self, ClassifierMixin) else nn.squared_error,
            optimizer=nn.Adam(self.rate, weight_decay=self.weight_decay),
            epochs=self.epochs,
            batch_size=self.batch_size,
            anneal=True,
            rng=random,
            sample_weight=kept.weights / kept.weights.mean(),
        )

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "stage_")
        scores = nn.predict(self.stage_, read(self, X, fitting=False))
        if scores.ndim > 2:
            raise ValueError(
                f"each sample of X has channels of shape {scores.shape[1:-1]} that those in fit "
                "lacked: give it the axes that they had"
            )
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.three_d_array = self.topology is not None
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class PLLayClassifier(ClassifierMixin, _PLLayEstimator):
    """A classifier of diagrams: a trained `PLLay` beside fixed summaries, under a kernel head.

    The PLLay is trained on the cross-entropy, under a rectifier and a dense layer. Those two then
    give way to a kernel ridge regression on the ranks of its outputs, of `BarStatistics` and of
    persistence images. Ranges, scales and the head's penalty come from the training data.

    `X` is an array, or a list of samples of any sizes. The labels may be numbers or strings.

    Parameters
    ----------
    topology : Stage, optional
        From the samples to `Diagrams`. Without one, `X` is `Diagrams`. Its settings are nested
        parameters, such as `topology__threshold`. If it has parameters, a copy is trained too.
    units, g
        As for `PLLay`: the number of structure elements, and "affine" or "log".
    k_max, samples, dims
        As for `Landscape.fit`: the number of levels, the length of `t`, and the dimensions. The
        summaries read the same dimensions.
    rate, weight_decay : float
        Adam's settings for the PLLay. The rate falls to 0 along half a cosine.
    epochs, batch_size : int
        The number of passes over the samples, and of samples in a step.
    class_weight : dict or "balanced", optional
        What each label's samples count in the loss. "balanced" gives each class the same total.
    random_state : int, RandomState or Generator, optional
        Seeds the first parameters, the shuffling and the choice of centres.
    centres : int
        The most training samples that the head keeps. Its time grows with their square.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the columns of `predict_proba`.
    stage_ : Sequential
        The trained model, from `X` to a score for each of `classes_`. It can be passed to `save`.
    history_ : nn.History
        The loss of each epoch of the PLLay's training.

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the samples `X` and their labels `y`.

        `sample_weight` is what each sample counts: a weight of 2 is as two copies of it.
        """
        x, y = read(self, X, fitting=True), column_or_1d(_targets(y, None), warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weights = sample_weights(sample_weight, len(y))
        totals = np.bincount(labels, weights)
        if np.count_nonzero(totals) < 2:
            raise ValueError("y has only one class of any weight: give samples of two or more")
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            by_label = totals.max() / np.where(totals > 0, totals, np.inf)[labels]
        else:
            by_label = compute_class_weight(self.class_weight, classes=classes, y=y)[labels]
        one_hot = np.equal.outer(labels, range(len(classes))).astype(float)
        model, left_out, kept = self._train(x, one_hot, weights, by_label)
        _rescale(model, temperature(left_out, kept), 0)
        self.stage_, self.classes_ = model, classes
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
    """The model of `PLLayClassifier`, trained on the squared error.

    Ranges and scales come from the training data, those of the targets too. `X` is an array, or a
    list of samples of any sizes. `y` has one value a sample, or a row of them.

    Parameters
    ----------
    topology, units, k_max, samples, dims, g, rate, weight_decay, epochs, batch_size, random_state
        As for `PLLayClassifier`.
    centres : int
        The most training samples that the head keeps.

    Attributes
    ----------
    stage_ : Sequential
        The trained model, from `X` to `(samples, targets)` in the targets' own units. It can be
        passed to `save`.
    history_ : nn.History
        The loss of each epoch of the PLLay's training, on the standardised targets.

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the samples `X` and their targets `y`.

        `sample_weight` is what each sample counts: a weight of 2 is as two copies of it.
        """
        x, y = read(self, X, fitting=True), _targets(y, np.float64)
        rows, weights = y.reshape(len(y), -1), sample_weights(sample_weight, len(y))
        units = nn.Standardize.fit(np.unique(rows[weights > 0], axis=0))
        model = self._train(x, units(rows), weights)[0]
        _rescale(model, units.spread, units.mean)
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


def _cross_entropy(scores: Array, shares: Array) -> tuple[float, Array]:
    """As `nn.cross_entropy`, against each class's share of a diagram's repeats."""
    log_p = log_softmax(scores, axis=1)
    return -np.vecdot(shares, log_p).mean(), (np.exp(log_p) - shares) / len(shares)


def _rescale(model: Sequential, factor: Any, offset: Any) -> None:
    """Make `model`, which ends in a dense layer, give `factor` times its output plus `offset`."""
    last = model.stages[-1].params
    last["weight"], last["bias"] = factor * last["weight"], factor * last["bias"] + offset


def _targets(y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    return check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
