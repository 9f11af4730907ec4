"""Rules that turn gradients into steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from .._core.checks import finite_array, number
from .._core.types import Array

_EPSILON = 1e-8  # keeps a step finite where all gradients so far were 0

_INTERVALS = {
    "rate": "(0, inf)",
    "weight_decay": "[0, inf)",
    "momentum": "[0, 1)",
    "memory": "[0, 1)",
    "epsilon": "(0, inf)",
}


@dataclass(frozen=True)
class Optimizer(ABC):
    """The base of the optimizers, which hold settings alone. A subclass writes `rule`.

    The running averages belong to what `start` returns, so no run inherits another's.

    Parameters
    ----------
    rate : float
        The size of a step.
    weight_decay : float
        Each step also shrinks the parameters by the share `rate * weight_decay`, as in AdamW.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> class Signs(nn.Optimizer):
    ...     def rule(self, shape):
    ...         return np.sign
    >>> x = np.array([1.0])
    >>> step = Signs(0.25).start({"x": x})
    >>> step({"x": [4.0]})
    >>> x.tolist()
    [0.75]
    """

    rate: float = 1e-3
    weight_decay: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        for name in vars(self).keys() & _INTERVALS.keys():
            number(getattr(self, name), name, _INTERVALS[name])

    def start(self, params: Mapping[str, Array]) -> "Descent":
        """A function that takes gradients, named as `params`, and moves those arrays in place.

        Parameters
        ----------
        params : mapping of float arrays
            Such as `model.params`. The function's second argument, if given, multiplies the rate.
        """
        return Descent(self, params)

    @abstractmethod
    def rule(self, shape: tuple[int, ...]) -> Callable[[Array], Array]:
        """For one array: the map from each gradient in turn to the direction to move against."""


class Descent:
    """One run of an optimizer. An array that has several names gets the sum of their gradients."""

    def __init__(self, optimizer: Optimizer, params: Mapping[str, Array]) -> None:
        self._optimizer = optimizer
        groups: dict[int, tuple[Array, list[str]]] = {}
        for name, array in params.items():
            if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
                raise TypeError(f"parameter {name!r} must be an array of floats, to move in place")
            groups.setdefault(id(array), (array, []))[1].append(name)
        self._groups = [(a, names, optimizer.rule(a.shape)) for a, names in groups.values()]
        self._shapes = {name: array.shape for name, array in params.items()}

    def __call__(self, gradients: Mapping[str, Array], factor: float = 1) -> None:
        """Take one step, at `factor` times the optimizer's rate."""
        grads = {
            name: finite_array(g, f"the gradient of {name!r}") for name, g in gradients.items()
        }
        if (shapes := {name: g.shape for name, g in grads.items()}) != self._shapes:
            raise ValueError(f"the gradients have shapes {shapes}: they must be {self._shapes}")
        rate = factor * self._optimizer.rate
        for array, (first, *others), rule in self._groups:
            direction = rule(sum((grads[name] for name in others), grads[first]))
            if self._optimizer.weight_decay:
                array *= 1 - rate * self._optimizer.weight_decay
            array -= rate * direction


def _blend(average: Array, new: Array, memory: float) -> None:
    """`average = memory * average + (1 - memory) * new`, in place and with no temporary."""
    average -= new
    average *= memory
    average += new


@dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent with heavy-ball momentum.

    Parameters
    ----------
    rate : float
        The size of a step.
    momentum : float
        A step follows `v = momentum * v + gradient`.
    weight_decay : float
        Each step also shrinks the parameters by the share `rate * weight_decay`, as in AdamW.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> x = np.array([1.0])
    >>> nn.SGD(0.1).start({"x": x})({"x": [4.0]})
    >>> x.round(3).tolist()
    [0.6]
    """

    rate: float = 1e-2
    momentum: float = 0.9

    def rule(self, shape: tuple[int, ...]) -> Callable[[Array], Array]:
        velocity = np.zeros(shape)
        return lambda gradient: np.add(self.momentum * velocity, gradient, out=velocity)


@dataclass(frozen=True)
class RMSprop(Optimizer):
    """Each gradient over its running root mean square (Tieleman and Hinton, 2012).

    Parameters
    ----------
    rate : float
        The size of a step.
    memory : float
        The share of the mean square that a step keeps.
    epsilon : float
        Added to the root. Keras, which the paper trains with, has 1e-7.
    weight_decay : float
        Each step also shrinks the parameters by the share `rate * weight_decay`, as in AdamW.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> x = np.array([1.0])
    >>> nn.RMSprop(0.1).start({"x": x})({"x": [4.0]})
    >>> x.round(3).tolist()
    [0.684]
    """

    memory: float = 0.9
    epsilon: float = _EPSILON

    def rule(self, shape: tuple[int, ...]) -> Callable[[Array], Array]:
        square = np.zeros(shape)

        def direction(gradient: Array) -> Array:
            _blend(square, gradient * gradient, self.memory)
            return gradient / (np.sqrt(square) + self.epsilon)

        return direction


@dataclass(frozen=True)
class Adam(Optimizer):
    """The running mean of the gradient over its running root mean square (Kingma and Ba, 2015).

    Parameters
    ----------
    rate : float
        The size of a step.
    momentum, memory : float
        Their `beta1` and `beta2`: the shares of the mean and of the mean square that a step keeps.
    weight_decay : float
        Each step also shrinks the parameters by the share `rate * weight_decay`, as in AdamW.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> x = np.array([1.0])
    >>> nn.Adam(0.1).start({"x": x})({"x": [4.0]})
    >>> x.round(3).tolist()
    [0.9]
    """

    momentum: float = 0.9
    memory: float = 0.999

    def rule(self, shape: tuple[int, ...]) -> Callable[[Array], Array]:
        mean, square, steps = np.zeros(shape), np.zeros(shape), 0

        def direction(gradient: Array) -> Array:
            nonlocal steps
            steps += 1
            _blend(mean, gradient, self.momentum)
            _blend(square, gradient * gradient, self.memory)
            # Both averages start at 0, and are divided by the weight that they have gathered.
            root = math.sqrt(1 - self.memory**steps)
            return mean / (np.sqrt(square) + _EPSILON * root) * (root / (1 - self.momentum**steps))

        return direction
