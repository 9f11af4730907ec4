"""A TensorFlow function as a candidate for the oracle."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._core.extras import require
from .._nested.tree import leaves, parts, rebuild
from ..stage import Gradients, Pullback
from ._host import Candidate, bars_table

__all__ = ["candidate", "pad_bars"]

tf = require("tensorflow", "tensorflow")


def candidate(function: Callable[..., Any], params: Mapping[str, Any] | None = None) -> Candidate:
    """A TensorFlow function as a candidate for the oracle. A `GradientTape` gives its pullback.

    Parameters
    ----------
    function : callable
        Takes the stage's input as tensors, in the precision that the oracle is checking, and
        returns its output. Diagrams are padded, as `(..., dimensions, rows, 2)`. It may be a
        `tf.function` or a Keras layer.
    params : mapping, optional
        Pass `stage.params` to have `function(x, params)` called, with a dictionary of tensors,
        and the parameters' gradients checked too.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Negate, oracle
    >>> from pllay_ref.frameworks.tensorflow import candidate
    >>> oracle.compare(Negate(), candidate(lambda x: -x), np.eye(3)).ok
    True
    """

    def run(x: Any) -> tuple[Any, Pullback]:
        inputs = [tf.constant(np.array(part)) for part in parts(x)]
        dtype = inputs[0].dtype if inputs else tf.float64
        own = {name: tf.constant(np.array(a), dtype) for name, a in (params or {}).items()}
        sources = [*inputs, *own.values()]
        with tf.GradientTape(persistent=True) as tape:  # The oracle pulls back several times.
            tape.watch(sources)
            given = rebuild(x, inputs)
            y = function(given) if params is None else function(given, own)
            outputs = [tf.convert_to_tensor(part) for part in parts(y)]

        def pullback(dy: Any) -> Gradients:
            cotangents = [tf.constant(d, o.dtype) for o, d in zip(outputs, leaves(dy), strict=True)]
            # An output that is cut off from the tape has the gradient 0, rightly or not.
            found = tape.gradient(outputs, sources, cotangents, unconnected_gradients="zero")
            # The gradient of a gather is sparse, and may name a row more than once.
            grads = [tf.convert_to_tensor(gradient).numpy() for gradient in found]
            return Gradients(rebuild(x, grads), dict(zip(own, grads[len(inputs) :], strict=True)))

        return rebuild(y, (output.numpy() for output in outputs)), pullback

    return run


def pad_bars(
    samples: Iterable[Iterable[Any]], dims: int | None = None, rows: int | None = None
) -> Any:
    """Each sample's bars as one padded batch, `(len(samples), dims, rows, 2)`, differentiably.

    Parameters
    ----------
    samples : list of lists of tensors
        `samples[i][k]` holds the births and deaths of sample `i` in dimension `k`, `(bars, 2)`.
        The numbers of bars must be known, as they are outside `tf.function`.
    dims : int, optional
        The number of dimensions. Those that a sample lacks are empty. By default, the most that
        any sample has.
    rows : int, optional
        The number of rows; the spare ones hold the bar (0, 0). By default, as many as needed.

    Examples
    --------
    >>> import tensorflow as tf
    >>> from pllay_ref.frameworks.tensorflow import pad_bars
    >>> pad_bars([[tf.constant([[0.0, 1], [0, 2]])], [tf.constant([[3.0, 4]])]]).numpy().tolist()
    [[[[0.0, 1.0], [0.0, 2.0]]], [[[3.0, 4.0], [0.0, 0.0]]]]
    """
    arrays, table = bars_table(samples, dims, rows)
    # An empty tensor often has the default type, which `concat` would refuse beside another.
    bars = tf.concat([bars for bars in arrays if len(bars)] or arrays[:1] or [tf.zeros((0, 2))], 0)
    return tf.gather(tf.pad(bars, ((1, 0), (0, 0))), table)
