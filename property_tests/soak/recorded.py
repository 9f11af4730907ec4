"""Small cases of any stage, from its record in the oracle. A new stage is so tried by itself."""

from functools import cache

import numpy as np

from pllay_ref import Diagrams
from pllay_ref.oracle import Draw
from pllay_ref.oracle.flattening import as_gradient, distance, flat, largest
from pllay_ref.oracle.record import run_twin
from property_tests.soak.case import Case, choose
from property_tests.tolerances import rounding


def recorded(record, rng, size, turn):
    """The output is held to the twin's, and the gradient to that with no switch forced."""
    record.case(usual := Draw(0, size=4))
    chosen = {name: choose(rng, *options) for name, options in usual.options.items()}
    traits = "unbatched", *choose(rng, (), ("ties",), ("masks",))
    stage, x = record.case(Draw(int(rng.integers(2**32)), traits, chosen, 4))
    # A layer works through a batch in blocks, so it gets its sample twice.
    twice = isinstance(x, Diagrams) and stage.gives is not Diagrams

    def run():
        y, pullback = stage.vjp(Diagrams.stack([x, x]) if twice else x)
        return y, flat(pullback(as_gradient(y, 1 + np.arange(len(flat(y))) % 3.0)).input)

    @cache
    def expected():
        twin = run_twin(stage, x, record)
        return np.stack([twin, twin]) if twice else twin, run()[1]

    def judge(result):
        (y, gradient), (twin, usual) = result, expected()
        gap = distance(y, twin)
        assert gap <= rounding(max(largest(flat(y)), largest(flat(x)))), f"it is off by {gap}"
        if "ties" not in traits:  # where matchings tie, each route may take another
            gap = np.abs(gradient - usual).max(initial=0)
            assert gap <= rounding(largest(usual)), f"the gradient is off by {gap}"

    return Case(str(stage), run, judge)
