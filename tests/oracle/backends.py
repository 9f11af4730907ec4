"""Right backends made of the reference itself, which take other branches at ties."""

import numpy as np

from pllay_ref import Diagrams, Gradients, oracle
from pllay_ref._nested.tree import leaves, rebuild


class Same:
    """The reference, with its results rounded to `dtype`."""

    ragged = True

    def __init__(self, dtype=np.float64):
        self.dtype = dtype

    def __getattr__(self, name):
        if name not in oracle.RECORDS:
            raise AttributeError(name)
        return self.candidate

    def candidate(self, stage):
        def run(x):
            y, pullback = oracle.reference(stage)(x)

            def back(dy):
                dx, params = pullback(dy)
                return Gradients(self.round(dx), {k: self.round(v) for k, v in params.items()})

            return self.round(y), back

        return run

    def round(self, x):
        return rebuild(x, [leaf.astype(self.dtype) for leaf in leaves(x)])


class Shaken(Same):
    """The reference a few roundings from the input, where ties break in some other valid way.

    With several `draws`, an array's gradient is their mean: a convex combination of branches.
    """

    def __init__(self, dtype=np.float64, draws=1):
        self.dtype, self.draws = dtype, draws

    def candidate(self, stage):
        if any(getattr(s, "threshold", np.inf) < np.inf for s in getattr(stage, "stages", [stage])):
            return NotImplemented  # shaking would take edges over the threshold
        exact, rng = Same.candidate(self, stage), np.random.default_rng(1)
        size = np.finfo(self.dtype).eps * (64 if self.dtype == np.float64 else 1)

        def shake(x):
            arrays = leaves(x)
            noise = [
                (np.where(a < np.inf, a, 0) + 1e-9) * rng.uniform(-1, 1, a.shape) for a in arrays
            ]
            if Diagrams in np.ravel(stage.takes):  # filling stays filling
                pairs = zip(arrays, noise, strict=True)
                return rebuild(
                    x, [np.sort(a + size * n * (a[..., :1] < a[..., 1:])) for a, n in pairs]
                )
            noise = (
                leaves(stage.tangent(x, rebuild(x, noise))) if any(map(np.size, arrays)) else noise
            )
            return rebuild(x, [a + size * n for a, n in zip(arrays, noise, strict=True)])

        def run(x):
            bars_out = stage.gives is Diagrams
            results = [exact(shake(x)) for _ in range(1 if bars_out else self.draws)]

            def pullback(dy):
                grads = [back(dy) for _, back in results]
                inputs = zip(*(leaves(g.input) for g in grads), strict=True)
                params = {k: np.mean([g.params[k] for g in grads], axis=0) for k in stage.params}
                return Gradients(rebuild(x, [np.mean(g, axis=0) for g in inputs]), params)

            return results[0][0], pullback

        return run


class Chained(Shaken):
    """Each stage of a pipeline is shaken, and rounded, on its own."""

    def Sequential(self, stage):
        return oracle.chain(self, stage)
