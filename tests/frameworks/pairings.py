"""Which input entries are births and deaths, according to GUDHI and ripser.

A table is `(samples, dimensions, rows, 2)`. Its entries index a sample's values followed by 0 and
`inf`, so -2 stands for 0, as in filling, and -1 for `inf`.
"""

import gudhi
import numpy as np
from ripser import ripser

ZERO, NEVER = -2, -1


def table(samples, dims):
    """From each sample's pairs in each dimension. Few sizes of table mean few compilations."""
    longest = max((len(pairs) for sample in samples for pairs in sample), default=0)
    result = np.full((len(samples), dims, 4 ** int(np.log2(max(longest, 1)) // 2 + 1), 2), ZERO)
    for i, sample in enumerate(samples):
        for dim, pairs in enumerate(sample):
            result[i, dim, : len(pairs)] = np.reshape(pairs, (-1, 2))
    return result


def close(pairs, values, essential, present):
    """Apply the policy for essential bars; `present` marks the values that enter."""
    extended = np.append(values, [0, np.inf])
    present = np.append(present, [True, False])
    last = np.where(present[:-2], values, -np.inf).argmax() if present[:-2].any() else ZERO
    end = {"keep": NEVER, "max": last}.get(essential)
    pairs = [(b, d if present[d] else end) for b, d in pairs if present[b]]
    return [(b, d) for b, d in pairs if d is not None and extended[b] < extended[d]]


def cubical(images, stage):
    samples = []
    for image in np.asarray(images, dtype=np.float64):
        # GUDHI counts in Fortran order, so it gets the transpose.
        if stage.construction == "T":
            complex_ = gudhi.CubicalComplex(top_dimensional_cells=image.T)
            complex_.compute_persistence(homology_coeff_field=2)
            finite, essential = complex_.cofaces_of_persistence_pairs()
        else:
            complex_ = gudhi.CubicalComplex(vertices=image.T)
            complex_.compute_persistence(homology_coeff_field=2)
            finite, essential = complex_.vertices_of_persistence_pairs()
        values, sample = image.ravel(), []
        for dim in range(stage.max_dim + 1):
            pairs = list(finite[dim]) if dim < len(finite) else []
            pairs += [(b, NEVER) for b in (essential[dim] if dim < len(essential) else [])]
            sample.append(close(pairs, values, stage.essential, values < np.inf))
        samples.append(sample)
    return table(samples, stage.max_dim + 1)


def rips(lengths, n, stage):
    """`lengths` holds each sample's edges `i < j`. ripser gets their ranks, which float32 holds."""
    samples = []
    for values in np.asarray(lengths, dtype=np.float64):
        # Of equal edges the later comes first, unlike in the reference.
        order = len(values) - 1 - np.argsort(values[::-1], kind="stable")
        matrix = np.zeros((n, n))
        matrix[np.triu_indices(n, 1)] = np.argsort(order) + 1
        present = (values <= stage.threshold) & (values < np.inf)
        options = {"maxdim": stage.max_dim, "thresh": present.sum() + 0.5}
        diagrams = ripser(matrix + matrix.T, distance_matrix=True, **options)["dgms"]
        edge = {0: ZERO, np.inf: NEVER} | {rank + 1: e for rank, e in enumerate(order)}
        samples.append(
            [
                close([(edge[b], edge[d]) for b, d in bars], values, stage.essential, present)
                for bars in diagrams
            ]
        )
    return table(samples, stage.max_dim + 1)
