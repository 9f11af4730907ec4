"""Us and a peer in turns, on one core and the same input, once the answers are seen to agree."""

from functools import partial

import numpy as np

from pllay_ref import Alpha, Cubical, Diagrams, LowerStar, PointDTM, Rips, bottleneck

from . import inputs, peers
from .inputs import gaussian, lattice, smooth, uniform
from .measure import duration, times, verdict
from .peers import cripser_cubical, gudhi_cubical, gudhi_rips, redzed_rips, ripser_rips

# A row is a target, and a function that makes the input and returns our call and the peer.


def cubical(images, peer):
    return partial(Cubical(images.ndim - 1), images), peer(images)


def rips(clouds, peer, **settings):
    clouds, stage = clouds.reshape(-1, *clouds.shape[-2:]), Rips(**settings)
    return partial(stage, clouds), peer(clouds, stage)


def dtm(clouds):
    return partial(PointDTM(inputs.ORBIT_GRID, inputs.ORBIT_M0), clouds), peers.gudhi_dtm(clouds)


def distance(a, b):
    return partial(bottleneck, a, b), peers.gudhi_bottleneck(a, b)


def pipeline(x, stage, peer):
    def both_ways():
        y, pullback = stage.vjp(x)
        pullback(np.ones_like(y))
        return y

    return both_ways, peer(x)


def alpha(clouds):
    return partial(Alpha(clouds.shape[-1] - 1), clouds), peers.gudhi_alpha(clouds)


def lower_star(side, reuse):
    triangles, values = inputs.torus(side), uniform(1, side * side)
    built = LowerStar.on_closure(triangles)
    peer = peers.gudhi_lower_star(values[0], triangles, reuse)
    return lambda: (built if reuse else LowerStar.on_closure(triangles))(values), peer


TARGETS = {
    "Cubical, 256 random 28×28 images": (1, lambda: cubical(uniform(256, 28, 28), gudhi_cubical)),
    "Cubical, the same images": (5, lambda: cubical(uniform(256, 28, 28), cripser_cubical)),
    "Cubical, a random 1024×1024 image": (
        5,
        lambda: cubical(uniform(1, 1024, 1024), cripser_cubical),
    ),
    "Cubical, a random 64³ volume": (1.5, lambda: cubical(uniform(1, 64, 64, 64), cripser_cubical)),
    "Rips, an orbit of 1,000 points": (10, lambda: rips(inputs.orbits(1), ripser_rips)),
    "Rips, the same orbit": (1, lambda: rips(inputs.orbits(1), redzed_rips)),
    "Rips, a noisy circle of 500": (1, lambda: rips(inputs.noisy_circle(500), redzed_rips)),
    "Rips, 500 Gaussian points in 16-D": (1, lambda: rips(gaussian(500, 16), redzed_rips)),
    "Rips to H2, 200 points on a sphere": (
        1,
        lambda: rips(inputs.sphere(200), gudhi_rips, max_dim=2),
    ),
    "PointDTM, 64 orbits on the 40×40 grid": (4, lambda: dtm(inputs.orbits(64))),
    "bottleneck, 1,000 bars each": (1, lambda: distance(*inputs.bars(1000))),
    "64 MNIST digits to landscapes, and back": (
        25,
        lambda: pipeline(inputs.digits(64), inputs.digit_pipeline(), peers.digit_pipeline),
    ),
    "64 orbits to landscapes, and back": (
        4,
        lambda: pipeline(inputs.orbits(64), inputs.orbit_pipeline(), peers.orbit_pipeline),
    ),
    "Alpha, 1,000 points in the plane": (1, lambda: alpha(uniform(1, 1000, 2))),
    "Alpha, 100,000 points in the plane": (1, lambda: alpha(uniform(1, 100_000, 2))),
    "LowerStar, a mesh of 100,489 vertices": (1, lambda: lower_star(317, reuse=True)),
}

OTHER_INPUTS = {
    "Cubical, 256 MNIST digits": lambda: cubical(inputs.digits(256), gudhi_cubical),
    "Cubical, the same digits": lambda: cubical(inputs.digits(256), cripser_cubical),
    "Cubical, 256 smooth 28×28 images": lambda: cubical(smooth(256, 28, 28), gudhi_cubical),
    "Cubical, 256 constant 28×28 images": lambda: cubical(np.ones((256, 28, 28)), gudhi_cubical),
    "Cubical, a smooth 1024×1024 image": lambda: cubical(smooth(1, 1024, 1024), cripser_cubical),
    "Cubical, a constant 1024×1024 image": lambda: cubical(
        np.ones((1, 1024, 1024)), cripser_cubical
    ),
    "Cubical, a 1024×1024 chessboard": lambda: cubical(
        np.indices((1, 1024, 1024)).sum(axis=0) % 2.0, cripser_cubical
    ),
    "Cubical, a smooth 64³ volume": lambda: cubical(smooth(1, 64, 64, 64), cripser_cubical),
    "Rips, an orbit of each of the five kinds": lambda: rips(inputs.orbits(5), redzed_rips),
    "Rips, a 32×32 lattice": lambda: rips(lattice(32, 32), redzed_rips),
    "Rips, 1,000 points in 10 places": lambda: rips(uniform(10, 2).repeat(100, 0), redzed_rips),
    "Rips, 256 clouds of 20 points": lambda: rips(uniform(256, 20, 2), redzed_rips),
    "Rips to H2, a 6×6×6 lattice": lambda: rips(lattice(6, 6, 6), gudhi_rips, max_dim=2),
    "Rips to H2, 200 Gaussian points in 16-D": lambda: rips(
        gaussian(200, 16), gudhi_rips, max_dim=2
    ),
    "Rips, 100,000 points with 20 neighbours each": lambda: rips(
        uniform(100_000, 2), gudhi_rips, threshold=inputs.twenty_neighbours(100_000)
    ),
    "PointDTM, 64 lattices of 1,000 points": lambda: dtm(np.tile(lattice(40, 25) / 40, (64, 1, 1))),
    "Alpha, 10,000 points in space": lambda: alpha(uniform(1, 10_000, 3)),
    "LowerStar, the mesh, with building the complex": lambda: lower_star(317, reuse=False),
}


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
    """The cells of a row, and our speed over the peer's."""
    ours, peer = make()
    answer, seconds = ours(), []
    for route in peer.routes:
        theirs, took = bench.timed(route)
        if not (error := disagreement(answer, peer.read(theirs))) <= peer.tolerance:
            raise SystemExit(f"our answer differs from that of {peer.name} by {error:.3g}")
        seconds.append(min(took, bench.timed(route)[1]) if took < 0.5 else took)
    our_time, their_time, ratio = bench.in_turns(ours, peer.routes[np.argmin(seconds)])
    return [peer.name, duration(our_time), duration(their_time), times(ratio)], ratio


COLUMNS = ["work, on one core", "peer", "ours", "theirs", "our speed over theirs"]


def targets(bench):
    def measure(row):
        target, make = row
        cells, ratio = compare(bench, make)
        return [*cells, verdict(times(target), ratio >= target)]

    bench.table("Against other libraries", [*COLUMNS, "target"], TARGETS, measure)


def other_inputs(bench):
    bench.table("Other kinds of input", COLUMNS, OTHER_INPUTS, lambda make: compare(bench, make)[0])
