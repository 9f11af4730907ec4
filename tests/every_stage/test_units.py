"""With ranges and scales taken from the data, the unit of length does not matter."""

import numpy as np
import pytest

from pllay_ref import Cubical, Grid, PLLay, PointDTM, Rips, Sequential, nn

random = np.random.default_rng(0)
LABELS = np.arange(60) % 2


def shape(hollow):
    angles = random.uniform(0, 2 * np.pi, random.integers(40, 70))
    radii = random.normal(1, 0.05, len(angles)) if hollow else np.sqrt(random.random(len(angles)))
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


CLOUDS = [shape(label) for label in LABELS]
RADII = np.hypot(*(np.indices((11, 11)) - 5))
IMAGES = [abs(RADII - 3 * label) + random.normal(0, 0.2, RADII.shape) for label in LABELS]
TOPOLOGIES = {
    "rips": (CLOUDS, lambda x: Rips()),
    "dtm": (CLOUDS, lambda x: Sequential(PointDTM(Grid.around(x, (16, 16)), 0.1), Cubical(2))),
    "images": (IMAGES, lambda x: Cubical(2)),
}


def held_out_scores(name, g, unit=1.0, origin=0.0):
    data, make = TOPOLOGIES[name]
    x = [unit * (sample + origin) for sample in data]
    topology = make(x[:40])
    model = Sequential(topology, PLLay.fit(topology(x[:40]), 8, g, rng=0), nn.Dense(8, 2, rng=0))
    nn.fit(model, x[:40], LABELS[:40], optimizer=nn.Adam(0.01), epochs=25)
    return model(x[40:])


@pytest.mark.parametrize("g", ["affine", "log"])
@pytest.mark.parametrize("name", TOPOLOGIES)
def test_metres_or_microns_give_the_same_classifier(name, g):
    scores = held_out_scores(name, g)
    assert nn.accuracy(scores, LABELS[40:]) >= 0.9
    for unit, origin in ((1e6, 0), (1e-9, 0), (1e3, 100)):
        np.testing.assert_allclose(held_out_scores(name, g, unit, origin), scores, atol=1e-5)
