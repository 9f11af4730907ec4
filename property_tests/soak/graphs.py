"""The case of `GraphBatch`. Each graph is held to a witness of its own."""

from functools import partial

import numpy as np

from pllay_ref import Gradients, GraphBatch, Stage, graph_simplices, literal
from pllay_ref.persistence.bars import ESSENTIAL
from property_tests.soak import inputs, witnesses
from property_tests.soak.barcodes import barcode_case
from property_tests.soak.case import choose


class _ByGraph(Stage):
    """`GraphBatch`, from a list with each graph's edges, on a list with each graph's values."""

    def __init__(self, edges, essential):
        self.edges, self.essential = edges, essential

    def vjp(self, x):
        sizes = [len(values) for values in x]
        firsts = np.cumsum([0, *sizes[:-1]])
        edges = np.vstack([own + first for own, first in zip(self.edges, firsts, strict=True)])
        stage = GraphBatch(edges[::-1], np.arange(len(x)).repeat(sizes), self.essential)
        diagrams, pullback = stage.vjp(np.concatenate(x))
        return diagrams, lambda dy: Gradients(np.split(pullback(dy).input, firsts[1:]), {})


def graph_batch(rng, size, turn):
    """A few large graphs or many small ones, sparse or dense, with loops and repeated edges."""
    vertices, essential = size.pick(rng, 30, 400, 8000, 80_000), ESSENTIAL[turn % 3]
    count = choose(rng, 1, 3, min(vertices // 20 + 1, 150))
    sizes = rng.integers(2, 2 * vertices // count + 3, count)
    edges = [rng.integers(n, size=(int(n * choose(rng, 0.5, 1, 4)), 2)) for n in sizes]
    for own in edges:
        own[0] = 0, 1  # with no edge, a witness would leave out H1
    samples = [inputs.values(rng, n) for n in sizes]

    def witness(x):
        own = next(own for own, sample in zip(edges, samples, strict=True) if sample is x)
        if not size:
            return literal.graph_batch(own, [0] * len(x), x, essential)[0]
        return witnesses.lower_star(graph_simplices(own, len(x)), x, essential)

    return barcode_case(
        f"GraphBatch({essential!r})",
        partial(_ByGraph, edges, essential),
        samples,
        witness,
        lambda x, cells, weights: np.bincount(cells[:, 0], weights, len(x)),
    )


CASES = {"GraphBatch": graph_batch}
