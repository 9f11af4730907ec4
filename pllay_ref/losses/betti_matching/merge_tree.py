"""The lowest and the highest dimension: how parts merge, and which of two parts a merge ends.

The merges depend only on the order of the links, and the elder rule only on the order of the nodes.
So one union-find serves an image's own pairs and its image pairs alike.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Index, Mask
from ...persistence.union_find import find
from .cells import strides


class MergeTree(NamedTuple):
    """The merges of a growing graph, whose nodes are named by pixels."""

    links: np.ndarray  # (k,): the cells that join two parts, in the order in which they do
    roots: np.ndarray  # (k, 2): a node that stands for each part; the first then stands for both
    others: np.ndarray  # the cells that join nothing, in the order in which they were tried


def components(shape: tuple[int, ...], edges: np.ndarray) -> MergeTree:
    """How `edges`, in turn, join the vertices."""
    return _tree(edges, strides(shape), np.arange(np.prod(shape), dtype=np.int32))


def cavities(shape: tuple[int, ...], walls: np.ndarray, is_top: Mask) -> MergeTree:
    """How taking `walls` away, in turn, joins the top cells and the outside (Alexander duality).

    A wall lies between the top cell at its own corner and the one a step back along its normal.
    Where there is no such top cell, the index lands on a pixel that is last along some axis, by
    wrapping around if it is negative. Those pixels are not `is_top`, and together are the outside.
    """
    normals = strides(shape) if len(shape) == 3 else strides(shape)[::-1]
    nodes = np.arange(len(is_top), dtype=np.int32)
    return _tree(np.ascontiguousarray(walls), -normals, np.where(is_top, nodes, nodes[-1]))


def _tree(links: np.ndarray, steps: Index, parent: np.ndarray) -> MergeTree:
    joining, others = np.empty_like(parent), np.empty_like(links)
    roots = np.empty((len(parent), 2), np.int32)
    count = _union_find(links, steps, parent, joining, roots, others)
    return MergeTree(joining[:count], roots[:count], others[: len(links) - count])


@kernel
def _union_find(
    links: np.ndarray,
    steps: Index,
    parent: np.ndarray,
    joining: np.ndarray,
    roots: np.ndarray,
    others: np.ndarray,
) -> int:
    """Fill the three arrays of a `MergeTree`, and count its merges.

    The link `4 * node + axis` leads from `node` to `node + steps[axis]`. `parent` is a forest with
    one tree for each part, and `height` bounds the height of the tree below each root.
    """
    height, count = np.zeros(len(parent), np.int8), 0
    for i, link in enumerate(links):
        a, b = find(parent, link >> 2), find(parent, (link >> 2) + steps[link & 3])
        if a == b:
            others[i - count] = link
            continue
        if height[a] < height[b]:
            a, b = b, a
        parent[b] = a
        height[a] += height[a] == height[b]
        joining[count], roots[count, 0], roots[count, 1] = link, a, b
        count += 1
    return count


@kernel
def ages(levels: np.ndarray, sign: int) -> Index:
    """Each node's key `sign * (level * 2**32 + name)`, which is the less the elder the node is.

    With `sign` 1 the elder cell is the earlier by level and then by name, and with -1 the later.
    The level -1 is the outside, which is the eldest of all, with the key `-2**62`.
    """
    keys = np.empty(len(levels), np.int64)
    for node in range(len(levels)):
        key = sign * ((np.int64(levels[node]) << 32) + 4 * node)
        keys[node] = key if levels[node] >= 0 else -(2**62)
    return keys


@kernel
def elder_rule(roots: np.ndarray, levels: np.ndarray, sign: int) -> np.ndarray:
    """For each merge, the name of the eldest cell of the younger part, which the merge ends.

    `eldest` holds, for each node that stands for a part, the least of the `ages` in that part.
    """
    eldest, ended = ages(levels, sign), np.empty(len(roots), np.int32)
    for i in range(len(roots)):
        a, b = eldest[roots[i, 0]], eldest[roots[i, 1]]
        eldest[roots[i, 0]], ended[i] = min(a, b), (sign * max(a, b)) & (2**32 - 1)
    return ended
