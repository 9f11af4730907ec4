"""The Wasserstein matching as a loss, which pulls diagrams toward a target."""

import math
from typing import Any

import numpy as np

from .._core.batch import sample_name
from .._core.checks import cotangent, homology_dims, number, pair
from .._core.limits import require_memory
from .._core.threads import map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..distances.ground import read_ground
from ..distances.problems import bytes_a_bar, match, seconds_to_match, table
from ..stage import Gradients, Pullback, Stage


class WassersteinLoss(Stage):
    r"""A loss that pulls diagrams toward target diagrams: $\sum_k W_q(D_k, T_k)^q$.

    It takes the tuple `(diagrams, targets)` of two `Diagrams`, and gives `(...)`. Their batch
    shapes broadcast as in NumPy, so one target serves a whole batch. The gradient is a pair, and
    holds the optimal matching fixed. See `wasserstein` for the distance.

    Essential bars pair off in order of birth, and cost the difference of their births. A sample and
    its target must have equally many in each dimension, or the loss would be infinite. Where they
    may not, close them on both sides at a value `top` beyond every bar:
    `Diagrams.from_padded(np.minimum(diagrams.padded(), top))`, or `bars.clamp(max=top)` in
    PyTorch.

    Parameters
    ----------
    q : float
        The exponent, finite and at least 1.
    dims : tuple of int, optional
        The dimensions $k$ that count. By default these are all that were computed.
    ground : {inf, 2}
        The norm in the plane. Under `inf`, a pair's gradient goes to the end at which its bars
        differ more, and in a tie to the births. Under the Euclidean norm 2 it goes to both ends.

    Notes
    -----
    Against an empty target the loss is the total persistence $\sum (d - b)^q$, over $2^q$ for the
    sup norm and over $2^{q/2}$ for the Euclidean one. Diagrams do not know where a feature lies: to
    compare two images in place, use `BettiMatching`.

    Examples
    --------
    >>> from pllay_ref import Diagrams, WassersteinLoss
    >>> diagrams = Diagrams.from_intervals([[[0, 4], [1, 2]]])
    >>> target = Diagrams.from_intervals([[[0, 5]]])
    >>> loss, pullback = WassersteinLoss().vjp((diagrams, target))
    >>> float(loss), pullback(1.0).input[0].tolist()
    (1.25, [[0.0, -2.0], [-0.5, 0.5]])
    """

    takes = (Diagrams, Diagrams)

    def __init__(self, q: float = 2, dims: Any = None, ground: float = math.inf) -> None:
        self.q = number(q, "q", "[1, inf)")
        self.dims = None if dims is None else homology_dims(dims)
        self.ground = read_ground(ground)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        first, second = pair(x, "diagrams, targets")
        sides = read_diagrams(first, ()), read_diagrams(second, (), "targets")
        dims = self.dims or tuple(range(max(side.max_dim for side in sides) + 1))
        diagrams, targets = read_diagrams(first, dims), read_diagrams(second, dims, "targets")
        try:
            shape = np.broadcast_shapes(diagrams.shape, targets.shape)
            same_samples = diagrams.size == targets.size < math.prod(shape)
            if same_samples and len(diagrams.shape) != len(targets.shape):
                raise ValueError  # a channel axis on one side alone would compare all pairs
        except ValueError:
            raise ValueError(
                f"diagrams has batch shape {diagrams.shape} and targets {targets.shape}: "
                "give one target, or one for each sample"
            ) from None
        sample, rows, costs = self._match(diagrams, targets, shape, dims)
        with np.errstate(over="ignore"):
            loss = np.bincount(sample, costs**self.q, minlength=math.prod(shape))
            steepness = self.q * costs ** (self.q - 1)
        if not (np.isfinite(loss).all() and np.isfinite(steepness).all()):
            raise ValueError(f"the loss overflows at q={self.q}: lower q, or scale the bars down")
        slopes = steepness[:, None, None] * self._slopes(diagrams.bars, targets.bars, rows, costs)

        def pullback(dy: Any) -> Gradients:
            weighted = cotangent(dy, shape).ravel()[sample, None, None] * slopes
            grads = []
            for side, bars in enumerate((diagrams.bars, targets.bars)):
                total = np.zeros((len(bars) + 1, 2))  # the last row stands for the diagonal
                for end in 0, 1:
                    np.add.at(total[:, end], rows[:, side], weighted[:, side, end])
                grads.append(total[:-1])
            return Gradients(tuple(grads), {})

        return loss.astype(np.float64, copy=False).reshape(shape), pullback

    def _match(
        self, diagrams: Diagrams, targets: Diagrams, shape: tuple[int, ...], dims: tuple[int, ...]
    ) -> tuple[Index, Index, Array]:
        """For every matched pair: its sample, its rows in the two tables or -1, and its cost."""
        size, count = math.prod(shape), len(dims)
        bars = sum(len(d.bars) * size / max(d.size, 1) for d in (diagrams, targets))
        require_memory(
            200 * bars + 500 * size * count, f"matching a batch of shape {shape}", "pass fewer"
        )
        (a, rows_a), (b, rows_b) = table(diagrams), table(targets)
        ours, theirs = (
            np.broadcast_to(d.spans(dims).reshape(*d.shape, count, 2), (*shape, count, 2))
            for d in (diagrams, targets)
        )
        spans = np.concatenate([ours, theirs], axis=-1).reshape(-1, 4)
        have, want = _essential_bars(a, spans[:, :2]), _essential_bars(b, spans[:, 2:])
        if (have != want).any():
            problem = int((have != want).argmax())
            raise ValueError(
                f"{sample_name(problem // count, shape)} has {have[problem]} essential bars in "
                f"dimension {dims[problem % count]} and its target has {want[problem]}, so the "
                "loss is infinite: close them on both sides at a value top beyond every bar, with "
                "Diagrams.from_padded(np.minimum(diagrams.padded(), top))"
            )

        def task(start: int, stop: int) -> tuple[Index, Index, Array]:
            pairs, costs, ends = match(a, b, spans[start:stop], self.q, self.ground)
            return (
                np.repeat(np.arange(start, stop) // count, np.diff(ends, prepend=0)),
                pairs,
                costs,
            )

        n, m = spans[:, 1] - spans[:, 0], spans[:, 3] - spans[:, 2]
        memory, work = bytes_a_bar(self.q) * (n + m).max(initial=0), "matching the largest sample"
        require_memory(memory, work, "drop the shortest bars")
        chunks = map_chunks(
            task, len(spans), seconds_to_match(len(spans), bars, float(n @ m)), memory
        )
        sample, pairs, costs = map(np.concatenate, zip(*chunks, strict=True))
        rows = np.append(rows_a, -1)[pairs[:, 0]], np.append(rows_b, -1)[pairs[:, 1]]
        return sample, np.column_stack(rows), costs

    def _slopes(self, bars: Array, targets: Array, rows: Index, costs: Array) -> Array:
        """The derivative of each pair's cost in its two bars, `(pairs, 2, 2)`."""
        alone = 0.5 if self.ground == math.inf else math.sqrt(0.5)
        slopes = np.tile([-alone, alone], (len(rows), 2, 1))
        both = (rows >= 0).all(axis=1)
        ours, theirs = bars[rows[both, 0]], targets[rows[both, 1]]
        apart = np.subtract(ours, theirs, out=np.zeros_like(ours), where=ours < np.inf)
        if self.ground == math.inf:
            widest = np.abs(apart).argmax(axis=1, keepdims=True) == np.arange(2)
            slopes[both, 0] = np.sign(apart) * widest
        else:
            slopes[both, 0] = apart / np.where(costs > 0, costs, 1)[both, None]
        slopes[both, 1] = -slopes[both, 0]
        return slopes


def _essential_bars(bars: Array, spans: Index) -> Index:
    """How many essential bars lie in each span."""
    places = np.flatnonzero(bars[:, 1] == np.inf).searchsorted(spans)
    return places[:, 1] - places[:, 0]
