"""The Wasserstein matching as a loss, which pulls diagrams toward a target."""

from typing import Any

import numpy as np

from .._core.batch import sample_name
from .._core.checks import cotangent, homology_dims, number, pair
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..distances import wasserstein_matching
from ..resources import map_chunks, require_memory
from ..stage import Gradients, Pullback, Stage


class WassersteinLoss(Stage):
    """`(diagrams, targets)` to `(...)`: the sum over `dims` of `W_q^q` between their bars.

    The two batches broadcast, so one target serves a whole batch. `grads.input` is a pair. Where
    matched bars are as far apart in birth as in death, the births take the gradient.
    """

    takes = (Diagrams, Diagrams)

    def __init__(self, q: float = 2, dims: Any = None) -> None:
        self.q = number(q, "q", "[1, inf)")
        self.dims = None if dims is None else homology_dims(dims)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        first, second = pair(x, "diagrams, targets")
        highest = max(
            read_diagrams(first, ()).max_dim, read_diagrams(second, (), "targets").max_dim
        )
        dims = self.dims or tuple(range(highest + 1))
        diagrams, targets = read_diagrams(first, dims), read_diagrams(second, dims, "targets")
        try:
            shape = np.broadcast_shapes(diagrams.shape, targets.shape)
        except ValueError:
            raise ValueError(
                f"diagrams has batch shape {diagrams.shape} and targets {targets.shape}: "
                "give one target, or one for each sample"
            ) from None
        sample, rows, costs = self._match(diagrams, targets, shape, dims)
        with np.errstate(over="ignore"):
            loss = np.bincount(sample, costs**self.q, minlength=np.prod(shape, dtype=int))
            steepness = self.q * costs ** (self.q - 1)
        if not (np.isfinite(loss).all() and np.isfinite(steepness).all()):
            raise ValueError(f"the loss overflows at q={self.q}: lower q, or scale the bars down")
        slopes = steepness[:, None, None] * _cost_slopes(diagrams.bars, targets.bars, rows)

        def pullback(dy: Any) -> Gradients:
            weighted = cotangent(dy, shape).ravel()[sample, None, None] * slopes
            grads = []
            for side, bars in enumerate((diagrams.bars, targets.bars)):
                total = np.zeros((len(bars) + 1, 2))  # the last row stands for the diagonal
                np.add.at(total, rows[:, side], weighted[:, side])
                grads.append(total[:-1])
            return Gradients(tuple(grads), {})

        return loss.astype(np.float64, copy=False).reshape(shape), pullback

    def _match(
        self, diagrams: Diagrams, targets: Diagrams, shape: tuple[int, ...], dims: tuple[int, ...]
    ) -> tuple[Index, Index, Array]:
        """For every matched pair: its sample, its rows in the two tables or -1, and its cost."""
        size, count = np.prod(shape, dtype=int), len(dims)
        bars = sum(len(d.bars) * size / max(d.size, 1) for d in (diagrams, targets))
        require_memory(
            200 * bars + 500 * size * count, f"matching a batch of shape {shape}", "pass fewer"
        )
        spans = [
            np.broadcast_to(d.spans(dims).reshape(*d.shape, count, 2), (*shape, count, 2))
            .reshape(-1, 2)
            .tolist()
            for d in (diagrams, targets)
        ]

        def match(problem: int) -> tuple[Index, Index, Array]:
            a, b = np.arange(*spans[0][problem]), np.arange(*spans[1][problem])
            have, want = np.isinf(diagrams.bars[a]).sum(), np.isinf(targets.bars[b]).sum()
            if have != want:
                raise ValueError(
                    f"{sample_name(problem // count, shape)} has {have} essential bars in "
                    f"dimension {dims[problem % count]} and its target has {want}, so the loss is "
                    'infinite: compute both with essential="max", which closes such bars, or '
                    'with "drop", which leaves them out'
                )
            _, pairs, costs = wasserstein_matching(diagrams.bars[a], targets.bars[b], self.q)
            rows = np.column_stack([np.append(a, -1)[pairs[:, 0]], np.append(b, -1)[pairs[:, 1]]])
            return np.full(len(rows), problem // count), rows, costs

        entries = [(a[1] - a[0]) * (b[1] - b[0]) for a, b in zip(*spans, strict=True)]
        chunks = map_chunks(
            lambda start, stop: [match(problem) for problem in range(start, stop)],
            len(entries),
            seconds=5e-8 * sum(entries),
            memory=16 * max(entries, default=0),
        )
        none = (np.empty(0, np.int64), np.empty((0, 2), np.int64), np.empty(0))
        matched = [none, *(part for chunk in chunks for part in chunk)]
        sample, rows, costs = map(np.concatenate, zip(*matched, strict=True))
        return sample, rows, costs


def _cost_slopes(bars: Array, targets: Array, rows: Index) -> Array:
    """The derivative of each pair's cost in its two bars, `(pairs, 2, 2)`."""
    slopes = np.tile([-0.5, 0.5], (len(rows), 2, 1))  # of half a bar's length
    both = (rows >= 0).all(axis=1)
    ours, theirs = bars[rows[both, 0]], targets[rows[both, 1]]
    apart = np.subtract(ours, theirs, out=np.zeros_like(ours), where=ours < np.inf)
    widest = np.abs(apart).argmax(axis=1, keepdims=True) == np.arange(2)
    slopes[both, 0] = np.sign(apart) * widest
    slopes[both, 1] = -slopes[both, 0]
    return slopes
