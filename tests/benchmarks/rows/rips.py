"""Rips."""

from functools import partial

from pllay_ref import Rips

from .. import inputs
from ..inputs import gaussian, lattice, uniform
from ..peers import gudhi_rips, redzed_rips, ripser_rips


def rips(clouds, peer, **settings):
    clouds, stage = clouds.reshape(-1, *clouds.shape[-2:]), Rips(**settings)
    return partial(stage, clouds), peer(clouds, stage)


ROWS = {
    "Rips, an orbit of 1,000 points": lambda: rips(inputs.orbits(1), ripser_rips),
    "Rips, the same orbit": lambda: rips(inputs.orbits(1), redzed_rips),
    "Rips, a noisy circle of 500": lambda: rips(inputs.noisy_circle(500), redzed_rips),
    "Rips, 500 Gaussian points in 16-D": lambda: rips(gaussian(500, 16), redzed_rips),
    "Rips to H2, 200 points on a sphere": lambda: rips(inputs.sphere(200), gudhi_rips, max_dim=2),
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
}
