"""The training samples in a form that depends on neither their order nor how repeats are given."""

import hashlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .._core.types import Array, Index
from ..diagrams import Diagrams


class Distinct(NamedTuple):
    """The `rows` to train on. Each stands for `copies` samples, which together have its weight."""

    rows: Index
    copies: Array
    weights: Array  # their sum is that of `copies`


def distinct(
    diagrams: Diagrams, targets: Array, sample_weight: Array, class_weight: Any, merge: bool
) -> Distinct:
    """The samples of some weight. With `merge`, those of equal diagrams and targets are one.

    Whole weights count as repeats, as scikit-learn has it, once their common factor is taken out.
    """
    weights, copies = sample_weight / sample_weight.max() * class_weight, np.ones(len(targets))
    if not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise ValueError("class_weight must be finite, not negative, and above zero for a class")
    if not (sample_weight % 1).any() and sample_weight.max() < 2**53:
        copies = sample_weight / np.gcd.reduce(sample_weight.astype(np.int64))
        weights = copies * class_weight
    groups = defaultdict(list)
    for row in np.flatnonzero(weights):
        groups[(*targets[row].tolist(), *_key(diagrams, row)) if merge else (row,)].append(row)
    members = [groups[key] for key in sorted(groups)]
    copies, weights = (np.array([own[rows].sum() for rows in members]) for own in (copies, weights))
    return Distinct(
        np.array([rows[0] for rows in members]), copies, weights / weights.sum() * copies.sum()
    )


def _key(diagrams: Diagrams, row: int) -> tuple[float, bytes]:
    """It is equal for equal diagrams. Its first part orders them alike in any unit."""
    channels = diagrams.size // len(diagrams)
    own = slice(*diagrams.sample.searchsorted([row * channels, (row + 1) * channels]))
    bars, places = (
        diagrams.bars[own],
        np.stack([diagrams.sample[own] % channels, diagrams.dim[own]]),
    )
    return bars[np.isfinite(bars)].sum(), hashlib.sha256(bars.tobytes() + places.tobytes()).digest()
