"""A stage as a JAX function, and a JAX function as a candidate for the oracle."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.switches import Switch
from .._nested.padded import unpad
from .._nested.tree import parts
from ..stage import Gradients, Parameters, Pullback, Stage
from ._host import COMPLEX, FIRST_ORDER, Candidate, bars_table, host_vjp, private_copy, stage_input

__all__ = ["candidate", "pad_bars", "stage_function"]

jax = require("jax", "jax")

# How many forward passes may await their backward pass. Each holds a pullback's arrays.
_WAITING = Switch(8, low=0, high=1024)

jax.tree_util.register_pytree_with_keys(
    Parameters,
    lambda params: ([(jax.tree_util.DictKey(n), a) for n, a in params.items()], tuple(params)),
    lambda names, arrays: Parameters(dict(zip(names, arrays, strict=True))),
)


def stage_function(stage: Stage, shape: tuple[int, ...] | None = None) -> Callable[..., Any]:
    """A stage as a function `f(x, params=None)` for `jax.grad`, `jax.jit` and `jax.vmap`.

    `x` is an array, a ragged batch as a list, or a pair, which can also be passed as in
    `f(prediction, target)`. Diagrams go in padded, as `(..., dimensions, rows, 2)`. `params` is
    `stage.params` or a dictionary like it, whose values replace those that the stage has now.

    The stage runs on the host in float64. A second derivative and forward mode raise an error.

    Parameters
    ----------
    stage : Stage
        Its output must be one array, so end a pipeline with a layer or a loss.
    shape : tuple of int, optional
        The shape of the output. By default it is found by one run on constant input.

    Examples
    --------
    >>> import jax
    >>> from pllay_ref import Cubical, Landscape, Sequential
    >>> from pllay_ref.frameworks.jax import stage_function
    >>> f = stage_function(Sequential(Cubical(2), Landscape([0.25], k_max=1, dims=(1,))))
    >>> ring = jax.numpy.array([[0.0, 0, 0], [0, 0.375, 0], [0, 0, 0]])
    >>> jax.grad(lambda x: f(x).sum())(ring)[1].tolist()
    [0.0, 1.0, 0.0]
    """
    stage = private_copy(stage)
    # An array that two stages share is read from its last name, which gets the whole gradient.
    last = {id(array): name for name, array in stage.params.items()}
    owners = {name: last[id(array)] for name, array in stage.params.items()}
    output_shape = functools.lru_cache(functools.partial(_output_shape, stage))

    host = _Host(stage)

    def output(run: Callable[..., Any], x: Any, params: Any) -> Any:
        arrays, nesting = jax.tree.flatten(x)
        found = output_shape(nesting, *(a.shape for a in arrays)) if shape is None else shape
        return _on_host(run, jax.ShapeDtypeStruct(found, jax.numpy.result_type(*arrays)), x, params)

    function = jax.custom_vjp(lambda x, params: output(host.values, x, params))
    function.defvjp(
        lambda x, params: (output(host.forward, x, params), (x, params)),
        lambda saved, dy: _on_host(host.backward, saved, *saved, dy),
    )

    def call(x: Any, *others: Any, params: Mapping[str, Any] | None = None) -> Any:
        if others and isinstance(others[-1], Mapping | None):
            others, params = others[:-1], others[-1]
        given = dict(stage.params if params is None else params)
        wanted = {name: array.shape for name, array in stage.params.items()}
        if (found := {name: np.shape(array) for name, array in given.items()}) != wanted:
            raise ValueError(f"params has the shapes {found}: it must have {wanted}")
        tied = {name: given[owner] for name, owner in owners.items()}
        arguments = jax.tree.map(_floating, (stage_input(stage, x, others), tied))
        return function(*_varying_as(arguments, arguments))

    return call


class _Host:
    """A stage's two passes on NumPy arrays.

    A pullback cannot cross into compiled code, so it waits here, and is found again by its input.
    JAX may skip, repeat or reorder passes. If none is waiting, the forward pass runs once more.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._waiting: list[tuple[Any, Pullback]] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> Any:
        return _Host, (self._stage,)

    def values(self, x: Any, params: Any) -> Any:
        return self._vjp(x, params)[0]

    def forward(self, x: Any, params: Any) -> Any:
        self._take((x, params))  # `jax.checkpoint` runs the same pass twice
        y, pullback = self._vjp(x, params)
        own = jax.tree.map(np.array, (x, params))  # JAX may use their memory again
        with self._lock:
            self._waiting.insert(0, (own, pullback))
            del self._waiting[_WAITING.value :]
        return y

    def backward(self, x: Any, params: Any, dy: Any) -> Any:
        pullback = self._take((x, params)) or self._vjp(x, params)[1]
        found = jax.tree.leaves(tuple(pullback(np.array(dy, np.float64))))
        return jax.tree.unflatten(jax.tree.structure((x, params)), found)

    def _vjp(self, x: Any, params: Any) -> tuple[Any, Pullback]:
        return host_vjp(self._stage, *jax.tree.map(lambda a: np.array(a, np.float64), (x, params)))

    def _take(self, arguments: Any) -> Pullback | None:
        arrays, nesting = jax.tree.flatten(arguments)
        with self._lock:
            for place, (given, _) in enumerate(self._waiting):
                others, other_nesting = jax.tree.flatten(given)
                if nesting == other_nesting and all(map(np.array_equal, arrays, others)):
                    return self._waiting.pop(place)[1]
        return None


def _varying_as(sources: Any, tree: Any) -> Any:
    """`tree`, which under `jax.shard_map` is marked as differing wherever one of `sources` does.

    A result from the host has lost that mark. On a parameter that all devices share, the mark makes
    JAX sum their gradients. A choice between equal values sets it in any version of JAX.
    """
    tracers = [a for a in jax.tree.leaves(sources) if isinstance(a, jax.core.Tracer)]
    if not tracers:
        return tree
    always = jax.numpy.concatenate([a.ravel()[:0] == 0 for a in tracers]).all()
    return jax.tree.map(lambda a: jax.numpy.where(always, a, jax.lax.stop_gradient(a)), tree)


def _floating(array: Any) -> Any:
    array = jax.numpy.asarray(array)
    if jax.numpy.iscomplexobj(array):
        raise TypeError(COMPLEX.format(array.dtype))
    return array if jax.numpy.issubdtype(array.dtype, jax.numpy.floating) else array.astype(float)


def _on_host(function: Callable[..., Any], like: Any, *arguments: Any) -> Any:
    """`function` of NumPy's views of arrays. Its results take the shapes and dtypes of `like`."""
    if not any(isinstance(a, jax.core.Tracer) for a in jax.tree.leaves(arguments)):
        # Outside `jit` and `vmap` nothing has to be compiled, and an error keeps its type.
        found = function(*jax.tree.map(np.asarray, arguments))
        return jax.tree.map(lambda y, a: jax.numpy.asarray(_rounded(y, a.dtype)), found, like)
    kinds, results = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), (arguments, like)
    )

    def run(*raw: Any) -> Any:
        arrays = jax.tree.map(lambda b, a: np.asarray(b).view(a.dtype).reshape(a.shape), raw, kinds)
        return jax.tree.map(as_words, function(*arrays), results)

    def as_words(y: Any, kind: Any) -> np.ndarray:
        words = _words(kind)
        return _rounded(y, kind.dtype).reshape(-1).view(words.dtype).reshape(words.shape)

    @jax.custom_jvp
    def cross(*arguments: Any) -> Any:
        raw = jax.tree.map(lambda a: jax.lax.bitcast_convert_type(a, _words(a).dtype), arguments)
        found = jax.pure_callback(
            run, jax.tree.map(_words, results), *raw, vmap_method="sequential"
        )
        return jax.tree.map(lambda b, a: jax.lax.bitcast_convert_type(b, a.dtype), found, results)

    @cross.defjvp
    def refuse(primals: Any, tangents: Any) -> Any:
        # Words are whole numbers to JAX, so without this rule the derivative would be 0.
        raise NotImplementedError(FIRST_ORDER)

    return _varying_as(arguments, cross(*arguments))


def _words(kind: Any) -> Any:
    """The shape and dtype in which an array crosses to the host: float64 as pairs of words.

    The callback may run on a thread whose 64-bit mode is off, where JAX would round it to float32.
    """
    if kind.dtype == np.float64:
        return jax.ShapeDtypeStruct((*kind.shape, 2), np.uint32)
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype)


def _rounded(array: Any, dtype: Any) -> np.ndarray:
    with np.errstate(over="ignore"):  # As in JAX itself, what float16 cannot hold becomes inf.
        return np.array(array, dtype, order="C")


def _output_shape(stage: Stage, nesting: Any, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of the output. Weights cannot be all 0, and a distance matrix cannot be all 1."""
    errors = []
    for value in (1.0, 0.0):
        constant = jax.tree.unflatten(nesting, [np.full(shape, value) for shape in shapes])
        try:
            y = stage(unpad(stage.takes, constant))
        except ValueError as error:
            errors.append(error)
            continue
        if not isinstance(y, np.ndarray | np.generic):
            raise TypeError(
                f"the stage gives {type(y).__name__}, but JAX needs one array of a known shape: "
                "end a pipeline with a layer such as Landscape"
            )
        return y.shape
    raise ValueError(
        f"{errors[0]} (if only constant input is refused, give stage_function the output's shape)"
    ) from errors[0]


def candidate(function: Callable[..., Any], params: Mapping[str, Any] | None = None) -> Candidate:
    """A JAX function as a candidate for the oracle. `jax.vjp` gives its pullback.

    JAX's 64-bit mode is on during the call if the oracle is checking float64, and off otherwise.

    Parameters
    ----------
    function : callable
        Takes the stage's input as JAX arrays, and returns its output. Diagrams are padded, as
        `(..., dimensions, rows, 2)`.
    params : mapping, optional
        Pass `stage.params` to have `function(x, params)` called, with a dictionary of arrays, and
        the parameters' gradients checked too.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Negate, oracle
    >>> from pllay_ref.frameworks.jax import candidate
    >>> oracle.compare(Negate(), candidate(lambda x: -x), np.eye(3)).ok
    True
    """

    def run(x: Any) -> tuple[Any, Pullback]:
        dtype = next((np.asarray(part).dtype for part in parts(x)), np.dtype(np.float64))
        own = [] if params is None else [{n: np.array(a, dtype) for n, a in params.items()}]
        # `device_put` compiles nothing, where `asarray` would compile once for each shape.
        with jax.enable_x64(dtype == np.float64):
            y, back = jax.vjp(function, *jax.device_put([x, *own]))

        def pullback(dy: Any) -> Gradients:
            with jax.enable_x64(dtype == np.float64):
                dy = jax.device_put(jax.tree.map(lambda out, d: np.array(d, out.dtype), y, dy))
                dx, *rest = jax.tree.map(np.asarray, back(dy))
            return Gradients(dx, rest[0] if rest else {})

        return jax.tree.map(np.asarray, y), pullback

    return run


def pad_bars(
    samples: Iterable[Iterable[Any]], dims: int | None = None, rows: int | None = None
) -> Any:
    """Each sample's bars as one padded batch, `(len(samples), dims, rows, 2)`, differentiably.

    Parameters
    ----------
    samples : list of lists of arrays
        `samples[i][k]` holds the births and deaths of sample `i` in dimension `k`, `(bars, 2)`.
    dims : int, optional
        The number of dimensions. Those that a sample lacks are empty. By default, the most that
        any sample has.
    rows : int, optional
        The number of rows; the spare ones hold the bar (0, 0). By default, as many as needed. A
        fixed number saves compiling what follows for each new shape.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from pllay_ref.frameworks.jax import pad_bars
    >>> pad_bars([[jnp.array([[0.0, 1], [0, 2]])], [jnp.array([[3.0, 4]])]]).tolist()
    [[[[0.0, 1.0], [0.0, 2.0]]], [[[3.0, 4.0], [0.0, 0.0]]]]
    """
    arrays, table = bars_table(samples, dims, rows)
    bars = jax.numpy.concatenate(arrays or [np.zeros((0, 2))])
    return jax.numpy.pad(bars, ((1, 0), (0, 0)))[table]
