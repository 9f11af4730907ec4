"""Us and a peer in turns, on one core and the same input, once the answers are seen to agree."""

import numpy as np

from pllay_ref import Diagrams, bottleneck

from .measure import duration, times
from .rows import bridges, complexes, cubical, distances, pipelines, rips

COLUMNS = ["work, on one core", "peer", "ours", "theirs", "our speed over theirs"]


def disagreement(ours, theirs):
    """The largest difference of two arrays, or bottleneck distance of two batches of diagrams."""
    if not isinstance(ours, Diagrams):
        return np.abs(np.reshape(theirs, np.shape(ours)) - ours).max()
    worst = 0.0
    for sample, bars_by_dim in zip(ours, theirs, strict=True):
        for dim, bars in zip(range(ours.max_dim + 1), bars_by_dim, strict=True):
            bars = np.reshape(bars, (-1, 2))
            if not np.array_equal(sample.intervals(dim), bars[np.lexsort(bars.T[::-1])]):
                worst = max(worst, bottleneck(sample.intervals(dim), bars))
    return worst


def compare(bench, make):
    """The cells of a row."""
    ours, peer = make()
    answer, seconds = ours(), []
    for route in peer.routes:
        theirs, took = bench.timed(route)
        if not (error := disagreement(answer, peer.read(theirs))) <= peer.tolerance:
            raise SystemExit(f"our answer differs from that of {peer.name} by {error:.3g}")
        seconds.append(min(took, bench.timed(route)[1]) if took < 0.5 else took)
    our_time, their_time, ratio = bench.in_turns(ours, peer.routes[np.argmin(seconds)])
    return [peer.name, duration(our_time), duration(their_time), times(ratio)]


def against_peers(bench):
    for family in (cubical, rips, complexes, distances, pipelines, bridges):
        title = family.__doc__.splitlines()[0].rstrip(".")
        bench.table(title, COLUMNS, family.ROWS, lambda make: compare(bench, make))
