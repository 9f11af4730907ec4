"""The distance to measure of weights on a grid's own nodes, Eq. (5).

One table of offsets, sorted by length, serves every node. The kernels take a strip of neighbouring
nodes of several samples at once, stored side by side, so their inner loops vectorise.
"""

import math
from typing import Any

import numpy as np

from .._core.checks import cotangent, number
from .._core.jit import inline, kernel, subroutine
from .._core.limits import require_memory
from .._core.switches import Switch
from .._core.threads import abandoned, checkpoint, interruptibly, map_chunks
from .._core.types import Array, Index
from ..grid import Grid
from ..stage import Gradients, Pullback, Stage
from .dtm import DTM, read_weights, refuse_overflow, require_neighbours, weights_tangent

_WIDTH = Switch(64, low=1, high=4096)  # nodes in a strip, times samples
_SHORTEST_STRIP = Switch(4, low=1, high=4096)  # a strip is otherwise an eighth of a row
# The offsets between two checks of whether a strip has its mass, one less than a power of two.
_UNCHECKED = Switch(7, low=0, high=2**30 - 1)
# Where D^r spans more bits than this, Eq. (3) does the work: it rescales at each node.
_TABLE_BITS = Switch(400, low=-1, high=400)
_EPS = float(np.finfo(np.float64).eps)


class WeightDTM(Stage):
    """The distance to measure of an image whose pixels are masses: Eq. (5) of the paper.

    Non-negative weights `(..., *grid.shape)` become values of the same shape. It is `DTM` with the
    grid's nodes as both the points and the queries, so it is low on and near bright pixels.

    Parameters
    ----------
    grid : Grid
        Where the pixels lie.
    m0 : float
        The share of the mass, in (0, 1], over which distances are averaged. More of it ignores
        more outliers, and blurs small holes.
    r : float
        The power of the mean, at least 1.

    Examples
    --------
    >>> from pllay_ref import Grid, WeightDTM
    >>> WeightDTM(Grid([(0, 3)], shape=(4,)), m0=0.5)([1, 0, 0, 1]).tolist()
    [0.0, 1.0, 1.0, 0.0]
    """

    def __init__(self, grid: Grid, m0: float, r: float = 2) -> None:
        if not isinstance(grid, Grid):
            raise TypeError(f"grid must be a Grid, not {type(grid).__name__}")
        self.grid = grid
        self.m0 = number(m0, "m0", "(0, 1]")
        self.r = number(r, "r", "[1, inf)")
        self._unit = min((h for h in grid.spacing if h), default=1.0)
        diameter = math.hypot(*(h * n for h, n in zip(grid.spacing, grid.shape, strict=True)))
        wide = max(self.r, 2) * math.log2(max(diameter / self._unit, 1)) > _TABLE_BITS.value
        self._general = DTM(grid, m0, r) if wide else None
        if not wide:
            self._offsets, self._powers = _offset_table(grid, self._unit, self.m0, self.r)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch, peaks = read_weights(x, self.grid.ndim)
        weights, shape = batch.stacked(self.grid.shape), (*batch.shape, *self.grid.shape)
        require_memory(48 * weights.size, f"a DTM of shape {shape}", "pass fewer samples")
        y, backward = (self._by_points if self._general else self._by_offsets)(
            weights.reshape(len(batch), self.grid.size), peaks
        )

        def pullback(dy: Any) -> Gradients:
            gradient = backward(cotangent(dy, shape).reshape(len(batch), self.grid.size))
            return Gradients(batch.restore(refuse_overflow(gradient, "the gradient")), {})

        return y.reshape(shape), pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        return weights_tangent(x, direction)

    def _by_points(self, weights: Array, peaks: Array) -> tuple[Array, Any]:
        assert self._general is not None
        nodes = np.broadcast_to(self.grid.nodes, (*weights.shape, self.grid.ndim))
        y, pullback = self._general.vjp((nodes, weights))
        shape = y.shape
        return y, lambda dy: pullback(dy.reshape(shape)).input[1]

    def _by_offsets(self, weights: Array, peaks: Array) -> tuple[Array, Any]:
        m0, r, unit = self.m0, self.r, self._unit
        # The strip depends on the grid alone, so the batch never changes the order of a sum.
        strip = min(max(self.grid.shape[-1] // 8, _SHORTEST_STRIP.value), _WIDTH.value)
        lanes = -(-_WIDTH.value // strip)
        table = self._offsets, self._powers, np.array(self.grid.shape), self.grid.size, strip
        seconds = 2e-10 * weights.size * (20 + self.grid.size * max(m0, 0.2))
        at_worst = 1e-9 * weights.size * self.grid.size  # with all the mass in a corner
        y, totals = np.empty(weights.shape), np.empty(len(weights))
        saved = np.empty((3, *weights.shape))

        def block(rows: slice) -> tuple[Array, Array, Array]:
            """`d^r`, `R^r` and `d` of a few samples, stored node by node."""
            return saved[0, rows].ravel(), saved[1, rows].ravel(), saved[2, rows].ravel()

        def forward(start: int, stop: int) -> None:
            for first in range(start, stop, lanes):
                rows = slice(first, min(first + lanes, stop))
                scaled = weights[rows] / peaks[rows, None]
                totals[rows] = scaled.sum(axis=1)
                shares = np.minimum(scaled / totals[rows, None], m0) / m0
                moment, reach, root = block(rows)
                _moments(shares.T.ravel(), *table, moment, reach)
                checkpoint()
                root[:] = np.sqrt(moment) if r == 2 else moment ** (1 / r)
                y[rows] = unit * root.reshape(weights.shape[1], -1).T

        def backward(dy: Array) -> Array:
            gradient = np.empty(dy.shape)

            def chunk(start: int, stop: int) -> None:
                for first in range(start, stop, lanes):
                    rows = slice(first, min(first + lanes, stop))
                    moment, reach, root = block(rows)
                    sums = _pull(dy[rows].T.ravel(), moment, reach, root, m0, *table)
                    checkpoint()
                    with np.errstate(over="ignore"):
                        mean = sums.reshape(dy.shape[1], -1).T / (r * m0 * totals[rows, None])
                        gradient[rows] = mean * unit / peaks[rows, None]

            interruptibly(lambda: map_chunks(chunk, len(dy), seconds / 2, multiple=lanes), at_worst)
            return gradient

        interruptibly(lambda: map_chunks(forward, len(weights), seconds, multiple=lanes), at_worst)
        return y, backward


def _offset_table(grid: Grid, unit: float, m0: float, r: float) -> tuple[Index, Array]:
    """Every offset between two nodes, shortest first, and its `D^r`, measured in `unit`s."""
    box = [2 * n - 1 for n in grid.shape]
    require_memory(
        8 * math.prod(box) * (2 * grid.ndim + 4), f"a DTM on {grid.shape} nodes", "use fewer nodes"
    )
    require_neighbours(grid.size, grid.size, m0, most=1e13)
    steps = np.ix_(*(np.arange(1 - n, n) for n in grid.shape))
    squares = np.ravel(sum((s * (h / unit)) ** 2 for s, h in zip(steps, grid.spacing, strict=True)))
    order = np.argsort(squares, kind="stable")
    offsets = np.stack(np.unravel_index(order, box), axis=1) - np.array(grid.shape) + 1
    return offsets, squares[order] ** (r / 2)


@subroutine
def _strip(index: int, shape: Index, strip: int, corner: Index) -> tuple[int, int]:
    """A strip's first node and its length. `corner` gets that node's coordinates."""
    per_row = (shape[-1] + strip - 1) // strip
    row, corner[-1] = index // per_row, index % per_row * strip
    node = row * shape[-1] + corner[-1]
    for axis in range(len(shape) - 2, -1, -1):
        row, corner[axis] = row // shape[axis], row % shape[axis]
    return node, min(strip, shape[-1] - corner[-1])


@inline
def _overlap(
    offsets: Index, k: int, shape: Index, corner: Index, length: int
) -> tuple[int, int, int]:
    """The part of a strip that offset `k` keeps on the grid: its start, image, and length."""
    last, row = len(shape) - 1, 0
    for axis in range(last):
        coordinate = corner[axis] + offsets[k, axis]
        if not 0 <= coordinate < shape[axis]:
            length = 0
        row = row * shape[axis] + coordinate
    column = corner[last] + offsets[k, last]
    skip = max(-column, 0)
    return skip, row * shape[last] + column + skip, min(length, shape[last] - column) - skip


@kernel
def _moments(
    shares: Array,
    offsets: Index,
    powers: Array,
    shape: Index,
    nodes: int,
    strip: int,
    moment: Array,
    reach: Array,
) -> None:
    """Fill in `d^r` and `R^r`, from the weights over `M`. All are `(nodes, samples)`, flat."""
    lanes, none = len(shares) // nodes, nodes * _EPS
    left = np.empty(len(shares))
    for j in range(len(shares)):  # `np.ones` and `fill` are slow to compile
        left[j], moment[j], reach[j] = 1.0, 0.0, 0.0
    corner = np.empty(len(shape), np.int64)
    for index in range(nodes // shape[-1] * ((shape[-1] + strip - 1) // strip)):
        if abandoned():
            break
        node, length = _strip(index, shape, strip, corner)
        waiting, end = node * lanes, (node + length) * lanes  # all before `waiting` have their mass
        for k in range(len(powers)):
            power = powers[k]
            skip, image, count = _overlap(offsets, k, shape, corner, length)
            if count > 0:
                # Unsigned indices need no test for wrapping around, which would stop vectorisation.
                at, source = np.uint64((node + skip) * lanes), np.uint64(image * lanes)
                for i in range(np.uint64(count * lanes)):
                    wanted = left[at + i]
                    taken = min(shares[source + i], wanted)
                    moment[at + i] += taken * power
                    reach[at + i] = max(reach[at + i], power if wanted > 0 else 0.0)
                    left[at + i] = wanted - taken if wanted - taken > none else 0.0
                if k & _UNCHECKED.value == 0:
                    while waiting < end and left[waiting] == 0:
                        waiting += 1
                    if waiting == end:
                        break


@kernel
def _pull(
    dy: Array,
    moment: Array,
    reach: Array,
    root: Array,
    m0: float,
    offsets: Index,
    powers: Array,
    shape: Index,
    nodes: int,
    strip: int,
) -> Array:
    """The sum over nodes of `dy d^(1 - r) ([D < R] (D^r - R^r) + m0 (R^r - d^r))`, for each weight.

    At `m0 = 1` the bracket is `D^r - d^r`, however far away the weight is.
    """
    lanes = len(dy) // nodes
    edge, cap = (moment, np.inf) if m0 == 1 else (reach, 0.0)
    sums, factor, dense = np.zeros(len(dy)), np.zeros(len(dy)), np.zeros(lanes)
    corner = np.empty(len(shape), np.int64)
    for index in range(nodes // shape[-1] * ((shape[-1] + strip - 1) // strip)):
        if abandoned():
            break
        node, length = _strip(index, shape, strip, corner)
        farthest = 0.0
        for j in range(node * lanes, (node + length) * lanes):
            if dy[j] != 0 and moment[j] > 0:
                factor[j] = dy[j] * root[j] / moment[j]
                dense[j % lanes] += factor[j] * m0 * (edge[j] - moment[j])
                farthest = max(farthest, edge[j] + cap)
        for k in range(len(powers)):
            power = powers[k]
            if power >= farthest:
                break
            skip, image, count = _overlap(offsets, k, shape, corner, length)
            if count > 0:
                at, target = np.uint64((node + skip) * lanes), np.uint64(image * lanes)
                for i in range(np.uint64(count * lanes)):
                    sums[target + i] += factor[at + i] * min(power - edge[at + i], cap)
    for node in range(nodes):
        for lane in range(lanes):
            sums[node * lanes + lane] += dense[lane]
    return sums
