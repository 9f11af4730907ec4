"""A JAX function as a candidate for the oracle, and a stage as a JAX function."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.tree import parts
from ..diagrams import Diagrams
from ..oracle.padded import Candidate, reference, takes_diagrams
from ..oracle.trees import map_parts
from ..stage import Gradients, Stage

jax = require("jax", "jax")


def candidate(function: Callable[..., Any], params: Mapping[str, Any] | None = None) -> Candidate:
    """A candidate of `function(x)`, or of `function(x, params)` if given `stage.params`.

    JAX's 64-bit mode is on during the call if `compare` is given float64, and off otherwise.
    """

    def run(x: Any) -> tuple[Any, Callable[[Any], Gradients]]:
        dtype = next((np.asarray(part).dtype for part in parts(x)), np.dtype(np.float64))
        own = (
            [{name: np.array(a, dtype) for name, a in params.items()}] if params is not None else []
        )
        with jax.enable_x64(dtype == np.float64):
            y, back = jax.vjp(function, *jax.tree.map(jax.numpy.asarray, [x, *own]))

        def pullback(dy: Any) -> Gradients:
            with jax.enable_x64(dtype == np.float64):
                dy = jax.tree.map(lambda out, d: jax.numpy.asarray(d, out.dtype), y, dy)
                dx, *rest = jax.tree.map(np.asarray, back(dy))
            return Gradients(dx, rest[0] if rest else {})

        return jax.tree.map(np.asarray, y), pullback

    return run


def stage_function(stage: Stage, shape: tuple[int, ...] | None = None) -> Callable[..., Any]:
    """`stage` as `f(x, params=None)`, for `jax.grad`, `jax.jit` and `jax.vmap`, run on the host.

    `x` is an array or a pair, with diagrams padded; the output must be one array. `params` replaces
    the parameters that `stage` has now. The output's `shape` is found by a run on constant input,
    unless it is given.
    """
    if not isinstance(stage, Stage):
        raise TypeError(f"stage must be a Stage, not {type(stage).__name__}")
    stage = copy.deepcopy(stage)

    def host(x: Any, params: Any) -> Any:
        own = copy.deepcopy(stage) if params else stage
        for name, value in params.items():
            own.params[name][...] = value
        return reference(own)(x)

    def forward(x: Any, params: Any) -> Any:
        like = jax.ShapeDtypeStruct(_shape(stage, x) if shape is None else shape, _dtype(x))
        return _on_host(lambda x, params: host(x, params)[0], like, x, params)

    def backward(saved: Any, dy: Any) -> Any:
        # A pullback cannot cross into compiled code, so the forward pass runs once more.
        return _on_host(lambda x, params, dy: tuple(host(x, params)[1](dy)), saved, *saved, dy)

    function = jax.custom_vjp(forward)
    function.defvjp(lambda x, params: (forward(x, params), (x, params)), backward)

    def call(x: Any, params: Mapping[str, Any] | None = None) -> Any:
        given = dict(stage.params if params is None else params)
        wanted = {name: array.shape for name, array in stage.params.items()}
        if (found := {name: np.shape(array) for name, array in given.items()}) != wanted:
            raise ValueError(f"params has the shapes {found}: it must have {wanted}")
        return function(*jax.tree.map(_floating, (x, given)))

    return call


def _floating(array: Any) -> Any:
    array = jax.numpy.asarray(array)
    return array if jax.numpy.issubdtype(array.dtype, jax.numpy.floating) else array.astype(float)


def _dtype(x: Any) -> Any:
    return jax.numpy.result_type(*jax.tree.leaves(x))


def _on_host(function: Callable[..., Any], like: Any, *arguments: Any) -> Any:
    """`function` of NumPy arrays, whose results take the shapes and dtypes of `like`.

    Arrays cross as bytes: the callback may run on a thread whose 64-bit mode is off, and JAX would
    then round them to float32.
    """
    kinds, results = (
        jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), tree)
        for tree in (arguments, like)
    )

    def run(*raw: Any) -> Any:
        arrays = jax.tree.map(
            lambda b, a: np.array(b).view(a.dtype).reshape(a.shape).astype(np.float64), raw, kinds
        )
        return jax.tree.map(
            lambda y, a: np.array(y, a.dtype, order="C")[..., None].view(np.uint8),
            function(*arrays),
            results,
        )

    raw = jax.tree.map(lambda a: jax.lax.bitcast_convert_type(a, np.uint8), arguments)
    wanted = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct((*a.shape, a.dtype.itemsize), np.uint8), results
    )
    found = jax.pure_callback(run, wanted, *raw, vmap_method="sequential")
    return jax.tree.map(lambda b, a: jax.lax.bitcast_convert_type(b, a.dtype), found, results)


def _shape(stage: Stage, x: Any) -> tuple[int, ...]:
    """The shape of the output. Weights cannot be all 0, and a distance matrix cannot be all 1."""
    errors = []
    for value in (1.0, 0.0):
        constant = jax.tree.map(lambda a, value=value: np.full(a.shape, value), x)
        try:
            y = stage(
                map_parts(Diagrams.from_padded, constant) if takes_diagrams(stage) else constant
            )
        except ValueError as error:
            errors.append(error)
            continue
        if not isinstance(y, np.ndarray):
            raise TypeError(
                f"the stage gives {type(y).__name__}, but JAX needs one array of a known shape: "
                "end a pipeline with a layer such as Landscape"
            )
        return y.shape
    raise ValueError(
        f"{errors[0]} (if only constant input is refused, give stage_function the output's shape)"
    ) from errors[0]
