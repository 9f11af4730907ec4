"""Holds any stage's pullback against finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._core.types import Array, Seed
from ._nested.tree import leaves, parts, rebuild
from .diagrams import Diagrams
from .stage import Stage

_EPS = float(np.finfo(np.float64).eps)
_RTOL = 1e-6  # what differences must agree to, relative to the slope
_NOISIEST = 1e-4  # rounding beyond this share of the slope could hide an error of 0.1%
_STEPS = [10.0**-k for k in range(3, 10)]  # relative to the spread of the values
_NEARBY = (1e-3, 1e-2, 1e-2, 1e-1)  # how far to move off a kink, likewise


class GradientError(AssertionError):
    """A pullback disagrees with finite differences, or cannot be held against them.

    Examples
    --------
    >>> from pllay_ref import GradientError
    >>> issubclass(GradientError, AssertionError)
    True
    """


@dataclass(frozen=True)
class GradientCheck:
    """A passed check. Its keys are `"input"` and the names of the parameters."""

    norms: dict[str, float]  # of each gradient that was checked: 0 proves little
    kinks: tuple[str, ...]  # those that had a kink at the given point, and were checked nearby


class _Sizes(NamedTuple):
    """What decides whether finite differences can see a slope."""

    terms: float  # this times eps bounds the rounding of the output
    variation: float  # how much the output's entries differ among themselves
    offset: float  # how many spreads the moved values lie from the origin


def check_gradient(stage: Stage, x: Any, rng: Seed = 0) -> GradientCheck:
    """Hold the gradients of the input and of each parameter against finite differences.

    At a kink no gradient is the right one, so the check moves to a nearby point and says so in its
    result. Where the stage refuses a free step, it moves equal entries together. Parameters are
    moved in place, and put back.

    Parameters
    ----------
    stage : Stage
        Any stage, or a network.
    x
        An input of the stage.
    rng : int or Generator
        Draws the directions of the steps.

    Returns
    -------
    GradientCheck
        `.norms` has the norm of each gradient that was checked, and `.kinks` the names of those
        that were checked nearby.

    Raises
    ------
    GradientError
        If a gradient is wrong, or if rounding could hide an error of 0.1% in it.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Cubical, check_gradient
    >>> check_gradient(Cubical(2), np.random.default_rng(0).random((5, 5))).norms["input"] > 0
    True
    """
    random = np.random.default_rng(rng)
    saved = {name: array.copy() for name, array in stage.params.items()}
    try:
        norms = _check_point(stage, x, ["input", *saved], random)
        kinks = tuple(name for name in ["input", *saved] if name not in norms)
        for distance in _NEARBY:
            if not (left := [name for name in kinks if name not in norms]):
                break
            for name, array in saved.items():
                stage.params[name][...] = array + distance * _noise(array, random)
            moved = _moved(x, _input_direction(stage, x, random), distance)
            norms |= _check_point(stage, moved, left, random)
    finally:
        for name, array in saved.items():
            stage.params[name][...] = array
    if left := [name for name in kinks if name not in norms]:
        raise GradientError(
            f"{left} cannot be judged: at x and at all points tried nearby, the stage is not "
            "smooth, or rounding hides its slope. If x is far from the origin, centre it"
        )
    return GradientCheck(norms, kinks)


def _peak(array: Array) -> float:
    return float(np.abs(array).max(initial=0, where=np.isfinite(array)))


def _width(array: Array) -> float:
    """The range of the finite values, or 0 if they are equal but for rounding."""
    finite = array[np.isfinite(array)]
    width = float(np.ptp(finite)) if finite.size else 0.0
    return width if width > 16 * _EPS * _peak(array) else 0.0


def _spread(array: Array) -> float:
    return _width(array) or _peak(array) or 1.0


def _noise(array: Array, random: np.random.Generator) -> Array:
    return _spread(array) * random.uniform(-1, 1, array.shape) * np.isfinite(array)


def _gentle_noise(array: Array, random: np.random.Generator) -> Array:
    """A smooth function of the values, so a small step keeps zeros, signs, ties and order."""
    values = np.where(np.isfinite(array), array, 0)
    angles = values[..., None] / (np.abs(values).max(initial=0) or 1) * random.uniform(1, 4, 3)
    return values * np.sin(angles + random.uniform(0, 2 * np.pi, 3)).mean(axis=-1)


def _input_direction(stage: Stage, x: Any, random: np.random.Generator) -> list[Array]:
    """A random direction, or a gentle one where a later stage constrains the input."""
    direction = []
    for part, leaf in zip(parts(x), leaves(x), strict=True):
        noise = _noise(leaf, random)
        if isinstance(part, Diagrams):  # no bar may turn over
            noise *= np.minimum(np.diff(leaf) / _spread(leaf), 1)
        direction.append(noise)
    direction = leaves(stage.tangent(x, rebuild(x, direction, gradient=True)))
    try:
        for step in (-_STEPS[0], _NEARBY[-1]):
            stage(_moved(x, direction, step))
    except ValueError:
        return [_gentle_noise(leaf, random) for leaf in leaves(x)]
    return direction


def _moved(x: Any, direction: list[Array], step: float) -> Any:
    return rebuild(x, [leaf + step * v for leaf, v in zip(leaves(x), direction, strict=True)])


def _functional(y: Any, random: np.random.Generator) -> Callable[[Any], tuple[Array, list[Array]]]:
    """A random smooth function of outputs like `y`: it gives the terms of a sum, and cotangents."""
    weights = [random.standard_normal(leaf.shape) for leaf in leaves(y)]
    spreads = [_spread(leaf) for leaf in leaves(y)]

    def functional(y: Any) -> tuple[Array, list[Array]]:
        terms, cotangents = [np.zeros(0)], []
        for part, leaf, weight, spread in zip(parts(y), leaves(y), weights, spreads, strict=True):
            if isinstance(part, Diagrams):
                term, weight = _of_bars(part, spread)
            else:
                weight = weight * np.isfinite(leaf)
                term = weight * np.where(np.isinf(leaf), 0, leaf)
            terms.append(term.ravel())
            cotangents.append(weight)
        return np.concatenate(terms), cotangents

    return functional


def _of_bars(diagrams: Diagrams, spread: float) -> tuple[Array, Array]:
    """A term for each bar that vanishes on the diagonal, so rows may swap, appear and vanish."""
    birth, death = diagrams.bars.T
    finite = np.isfinite(death)
    death = np.where(finite, death, birth)
    length = np.where(finite, death - birth, spread)
    angle = (birth + 2 * death) / spread + 2.4 * diagrams.sample + 1.1 * diagrams.dim + 0.3
    along, across = -length / spread * np.sin(angle), np.cos(angle)
    d_birth = np.where(finite, along - across, 3 * along)
    return length * across, np.column_stack([d_birth, finite * (2 * along + across)])


def _checked(grads: Any, x: Any, stage: Stage) -> dict[str, list[Array]]:
    """The gradients by name, once their structure is right and their entries finite."""
    if set(grads.params) != set(stage.params):
        raise GradientError(f"gradients for {list(grads.params)}, not for {list(stage.params)}")
    found = {"input": leaves(grads.input)} | {k: leaves(v) for k, v in grads.params.items()}
    for name, arrays in found.items():
        wanted = [a.shape for a in leaves(x if name == "input" else stage.params[name])]
        if (shapes := [a.shape for a in arrays]) != wanted:
            raise GradientError(f"the gradient of {name} has shapes {shapes}, not {wanted}")
        if not all(np.isfinite(a).all() for a in arrays):
            raise GradientError(f"the gradient of {name} is not finite")
    return found


def _check_point(
    stage: Stage, x: Any, names: list[str], random: np.random.Generator
) -> dict[str, float]:
    """The norms of those gradients that could be judged at `x`."""
    y, pullback = stage.vjp(x)
    functional = _functional(y, random)
    terms, cotangents = functional(y)
    grads = _checked(pullback(rebuild(y, cotangents, gradient=True)), x, stage)
    size = _dot_abs(cotangents, leaves(y)) + _dot_abs(grads["input"], leaves(x))
    size += np.abs(terms).sum() + sum(_dot_abs(grads[k], [a]) for k, a in stage.params.items())
    variation = sum(np.abs(c).sum() * _width(a) for c, a in zip(cotangents, leaves(y), strict=True))
    norms = {}
    for name in names:
        if name == "input":
            gradient = grads[name]
            directions = [_input_direction(stage, x, random) for _ in range(2)]
        else:
            live = stage.params[name]  # an array that has several names takes all their gradients
            gradient = [np.sum([grads[k][0] for k, a in stage.params.items() if a is live], 0)]
            directions = [[_noise(live, random)] for _ in range(2)]
        directions.append([(u + v) / 2 for u, v in zip(*directions, strict=True)])

        def change(direction: list[Array], step: float, name: str = name) -> float:
            if name == "input":
                moved = stage(_moved(x, direction, step))
            else:
                live, start = stage.params[name], stage.params[name].copy()
                live += step * direction[0]
                moved = stage(x)
                moved = rebuild(moved, leaves(moved))  # it may be a view of the parameter
                live[...] = start
            return float(functional(moved)[0].sum() - terms.sum())

        values = leaves(x if name == "input" else stage.params[name])
        offset = max((_peak(a) / _spread(a) for a in values), default=0.0)
        if _judge(name, change, gradient, directions, _Sizes(size, variation, offset)):
            norms[name] = _norm(gradient)
    return norms


def _dot_abs(a: list[Array], b: list[Array]) -> float:
    return sum(np.abs(u * np.where(np.isinf(v), 0, v)).sum() for u, v in zip(a, b, strict=True))


def _norm(arrays: list[Array]) -> float:
    return float(np.hypot.reduce(np.concatenate([[0.0], *arrays], axis=None)))


def _judge(
    name: str,
    change: Callable[[list[Array], float], float],
    gradient: list[Array],
    directions: list[list[Array]],
    sizes: _Sizes,
) -> bool:
    """True if the gradient is right; False at a kink, or where rounding hides the slope.

    The differences are judged first, with no regard to the gradient. They show a derivative if
    both sides agree, two step lengths agree, and the last direction gives the mean of the others.
    """
    products = [[g * v for g, v in zip(gradient, d, strict=True)] for d in directions]
    claimed = np.array([sum(p.sum() for p in product) for product in products], dtype=float)
    for step in _STEPS:
        f = np.array([[change(d, step * s) for d in directions] for s in (1, 0.5, -0.5, -1)]) / step
        wide, narrow = (f[0] - f[3]) / 2, f[1] - f[2]
        slopes = (4 * narrow - wide) / 3
        corner = 4 * (f[1] + f[2]) - (f[0] + f[3])
        scale = max(np.abs(slopes).max(), _norm(products[0]))
        rounding = 16 * _EPS * (sizes.terms + sizes.offset * scale) / step
        if rounding > _NOISIEST * scale and not (step == _STEPS[0] and _flat(f, scale, sizes)):
            break
        tolerance = _RTOL * scale + rounding
        roughness = [*corner, *(wide - narrow), slopes[2] - slopes[:2].mean()]
        if np.abs(roughness).max() <= tolerance:
            worst = np.abs(slopes - claimed).argmax()
            if abs(slopes[worst] - claimed[worst]) > 4 * tolerance:
                raise GradientError(
                    f"the gradient of {name} is wrong: along a random direction the pullback gives "
                    f"{claimed[worst]:.9g}, and finite differences give {slopes[worst]:.9g}"
                )
            return True
    return False


def _flat(differences: Array, slope: float, sizes: _Sizes) -> bool:
    """Whether the longest step shows a slope of 0, and was long enough to show any other."""
    grain = _EPS / _STEPS[0]
    if grain * sizes.offset > _NOISIEST:
        return False
    if not sizes.variation:
        return not differences.any()
    return slope <= 16 * grain * sizes.terms <= _NOISIEST * sizes.variation
