"""The training samples in a form that depends on neither their order nor how repeats are given."""

import hashlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .._core.types import Array, Index
from ..diagrams import Diagrams

# A head is judged on diagrams that it has not seen, so each is left out with all its repeats. If
# there are no more than this many, they say too little of each other, and one repeat is left out.
_FEW = 30
_MOST_PARTS = 1000  # larger weights would leave no penalty


class Distinct(NamedTuple):
    """The `rows` to train on, each with the mean target and the total weight of its repeats."""

    rows: Index
    targets: Array
    weights: Array  # their sum is that of `parts`
    parts: Array  # leaving a row out takes away one of this many equal parts of its weight
    noise: Array  # the variance of each mean target, as far as repeats that disagree show it


def distinct(
    diagrams: Diagrams, targets: Array, sample_weight: Array, class_weight: Any, merge: bool
) -> Distinct:
    """The samples of some weight. With `merge`, those of equal diagrams are one."""
    weights = sample_weight / sample_weight.max() * class_weight
    if not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise ValueError("class_weight must be finite, not negative, and above zero for a class")
    groups = defaultdict(list)
    for row in np.flatnonzero(weights).tolist():
        groups[_key(diagrams, row) if merge else (row, b"")].append(row)
    members = [groups[key] for key in sorted(groups)]
    means = np.array([np.average(targets[rows], 0, weights[rows]) for rows in members])
    totals, counts = (
        np.array([w[rows].sum() for rows in members]) for w in (weights, sample_weight)
    )
    parts = counts.clip(1, _MOST_PARTS) if len(members) <= _FEW else np.ones(len(members))
    first = np.array([rows[0] for rows in members])
    repeats = np.maximum(counts, list(map(len, members)))
    scatter = sum(
        count * np.average(np.square(targets[rows] - mean).sum(axis=1), 0, weights[rows])
        for rows, mean, count in zip(members, means, repeats, strict=True)
        if np.ptp(targets[rows], axis=0).any()
    )
    noise = scatter / ((repeats - 1).sum() or 1) / repeats
    return Distinct(first, means, totals / totals.sum() * parts.sum(), parts, noise)


def _key(diagrams: Diagrams, row: int) -> tuple[float, bytes]:
    """It is equal for equal diagrams. Its first part orders them alike in any unit."""
    channels = diagrams.size // len(diagrams)
    own = slice(*diagrams.sample.searchsorted([row * channels, (row + 1) * channels]))
    bars, channel, dim = diagrams.bars[own], diagrams.sample[own] % channels, diagrams.dim[own]
    digest = hashlib.sha256(bars.tobytes() + channel.tobytes() + dim.tobytes()).digest()
    return bars[np.isfinite(bars)].sum(), digest
