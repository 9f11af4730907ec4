"""Distances and losses."""

from functools import partial

from pllay_ref import bottleneck

from .. import inputs, peers


def distance(a, b):
    return partial(bottleneck, a, b), peers.gudhi_bottleneck(a, b)


ROWS = {
    "bottleneck, 1,000 bars each": lambda: distance(*inputs.bars(1000)),
}
