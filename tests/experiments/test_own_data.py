import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref.experiments.own_data import from_clouds, from_images
from pllay_ref.experiments.sweeps import sweep

LABELS = np.array(["solid", "hollow"] * 20)


def balls(ndim, sizes=(80,)):
    """Solid and hollow balls in turn, far from the unit cube."""
    random, clouds = np.random.default_rng(0), []
    for i, label in enumerate(LABELS):
        points = random.normal(size=(sizes[i % len(sizes)], ndim))
        radii = 1 if label == "hollow" else random.random((len(points), 1)) ** (1 / ndim)
        clouds.append(500 + 30 * radii * points / np.linalg.norm(points, axis=1, keepdims=True))
    return clouds


def discs():
    radius = np.hypot(*np.mgrid[-4.5:5, -6.5:7])
    ink = (radius < 4.5) & ((radius > 2.5) | (LABELS == "solid")[:, None, None])
    return ink * np.random.default_rng(0).integers(200, 256, ink.shape, dtype=np.uint8)


def accuracies(experiment, models=None):
    return {run["model"]: run["accuracy"] for run in sweep(experiment, models)}


def test_ragged_clouds_with_a_wild_point_go_through_every_model_that_fits():
    clouds = balls(2, sizes=(70, 80, 90))
    clouds[0][0] = 1e6
    experiment = from_clouds(clouds, LABELS, m0=0.05, side=16, batch_size=4)
    assert {"mlp+p", "cnn+p", "pointnet", "multiscale"} <= set(experiment.models)
    assert min(accuracies(experiment, experiment.models).values()) > 0.9


def test_clouds_in_space_have_no_cnn():
    experiment = from_clouds(balls(3), LABELS, m0=0.05, side=8)
    assert "cnn" not in experiment.models
    assert accuracies(experiment)["mlp+p"] == 1


@pytest.mark.parametrize("protocol", ["tuned", "paper"])
def test_images_of_any_shape_and_a_given_test_set(protocol):
    images = discs()
    swapped = images[:6], LABELS[1:7]
    experiment = from_images(images[6:], LABELS[6:], swapped, protocol, batch_size=4, epochs=8)
    assert set(accuracies(experiment, ["mlp+p", "cnn+p"]).values()) == {0}


def test_one_wild_image_does_not_dim_the_others():
    images = discs().astype(float)
    expected = images / images.max()
    images[3, 0, 0], expected[3, 0, 0] = 1e6, 1
    assert_allclose(from_images(images, LABELS).load(None).x, expected)


@pytest.mark.parametrize("sizes", [(80,), (70, 90)])
def test_noise_replaces_its_share_of_the_points(sizes):
    experiment = from_clouds(balls(2, sizes), LABELS)
    clean, noisy = (
        np.concatenate(*split.test.features.values())
        for noise in (0, 0.25)
        for split in [experiment.prepare(experiment.load(None), ["pointnet"], noise, 0, print)]
    )
    assert (clean != noisy).mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: from_clouds(balls(4), LABELS), "DTMRips"),
        (lambda: from_clouds(balls(2), LABELS[1:]), "each with one label"),
        (lambda: from_clouds(balls(2), np.arange(40)), "three samples or more"),
        (lambda: from_clouds(balls(2), LABELS, (balls(2), ["new"] * 40)), "new has 0 samples"),
        (lambda: from_clouds(balls(2), LABELS, depth=1), "no setting 'depth'"),
        (lambda: from_images(discs() - 1.0, LABELS), "shift the ground"),
        (lambda: from_images(0 * discs(), LABELS), "sample 0 is blank"),
        (lambda: from_images(discs(), LABELS, (discs()[:, 1:], LABELS)), "pad or resize"),
        (lambda: sweep(from_images(discs(), LABELS), data="folder"), "leave out the folder"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
