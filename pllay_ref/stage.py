"""The protocol that every stage follows."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._core.checks import finite_array
from ._core.description import Described
from ._core.types import Array

# A file can name a class only by its public name in one of these modules.
_NAMESPACES = {"": "pllay_ref", "nn": "pllay_ref.nn"}


class Gradients(NamedTuple):
    """What a pullback returns.

    Attributes
    ----------
    input
        The input's gradient, in its structure. For `Diagrams` it is shaped like `.bars`.
    params : dict
        The gradient of each of `stage.params`, under the same name.

    Examples
    --------
    >>> from pllay_ref import Negate
    >>> y, pullback = Negate().vjp([1.0, 2.0])
    >>> pullback([1.0, 0.0])
    Gradients(input=array([-1.,  0.]), params={})
    """

    input: Any
    params: dict[str, Array]


Pullback: TypeAlias = Callable[[Any], Gradients]


class Parameters(MutableMapping[str, Array]):
    """Names of live arrays. Assigning to a name writes into its array, so it is never lost."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._arrays:
            raise KeyError(f"there is no parameter {name!r}: the names are {list(self)}")
        live, new = self._arrays[name], finite_array(value, f"parameter {name!r}")
        if new.shape != live.shape:
            raise ValueError(f"parameter {name!r} must have shape {live.shape}, not {new.shape}")
        live[...] = new

    def __delitem__(self, name: str) -> None:
        raise TypeError(f"parameter {name!r} cannot be removed")

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return repr(self._arrays)


class Stage(Described, ABC):
    """A step that maps an input to an output, and hands back its own derivative.

    `stage(x)` is the output, and `stage.vjp(x)` the output with a pullback. A subclass writes
    `vjp`, and keeps each argument of its constructor in an attribute of the same name. In a
    built-in stage these settings cannot be changed: build another.

    Attributes
    ----------
    params : mapping
        Names of the live float64 arrays that the stage learns. Write into them, or assign to a
        name. Any finite values are valid.
    takes, gives
        `np.ndarray` or `Diagrams`; a stage that takes a pair has a tuple of two.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Gradients, Stage
    >>> class Scale(Stage):
    ...     def __init__(self):
    ...         self.params = {"factor": np.array([2.0])}
    ...
    ...     def vjp(self, x):
    ...         x, a = np.array(x, dtype=float), self.params["factor"].copy()
    ...         return a * x, lambda dy: Gradients(a * dy, {"factor": np.array([np.sum(x * dy)])})
    >>> y, pullback = Scale().vjp([1.0, 2.0])
    >>> pullback(np.ones(2))
    Gradients(input=array([2., 2.]), params={'factor': array([3.])})
    """

    takes: Any = np.ndarray  # or `Diagrams`, or a tuple of the two for a pair
    gives: Any = np.ndarray  # or `Diagrams`
    params: MutableMapping[str, Array] = Parameters({})

    @abstractmethod
    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        """The output `y`, and its pullback: the vector-Jacobian product.

        The pullback maps the gradient of a loss with respect to `y`, the cotangent, to `Gradients`.
        It can be called many times, and later writes to `x` or the parameters do not change it.

        Parameters
        ----------
        x
            One sample, an array with batch axes first, or a list of samples of any sizes.
        """

    def __call__(self, x: Any) -> Any:
        return self.vjp(x)[0]

    def tangent(self, x: Any, direction: Any) -> Any:
        """`direction`, altered so that small steps from `x` both ways along it are valid input.

        Only a stage with a constrained input overrides this. `direction` is shaped like a gradient.
        """
        return direction

    def split(self) -> "tuple[Stage | None, Stage | None]":
        """A fixed stage and a learnable one that, in turn, equal this; either may be `None`.

        The learnable one shares this stage's parameters. Training computes the fixed one once.
        """
        return (None, self) if self.params else (self, None)


def snapshot(stage: Stage) -> dict[str, Array]:
    """Checked copies of the parameters, so that later writes cannot reach a pullback."""
    return {name: finite_array(a, f"parameter {name!r}") for name, a in stage.params.items()}


def built_in(name: str) -> type | None:
    """The stage, or `Grid`, with the public name `name`, such as "PLLay" or "nn.Dense"."""
    space, _, short = name.rpartition(".")
    if space not in _NAMESPACES or not short[:1].isupper():
        return None
    kind = getattr(importlib.import_module(_NAMESPACES[space]), short, None)
    return kind if isinstance(kind, type) and issubclass(kind, Described) else None


def public_name(kind: type) -> str | None:
    """The inverse of `built_in`. A class of the user's own has none."""
    names = (f"{space}.{kind.__name__}".lstrip(".") for space in _NAMESPACES)
    return next((name for name in names if built_in(name) is kind), None)
