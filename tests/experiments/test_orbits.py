import numpy as np
import pytest

from pllay_ref.experiments.orbits import TWISTS, histograms, orbits, twist_orbits


def test_y_is_updated_with_the_new_x():
    # x = (0.5 + 2.5 / 4) mod 1 = 1/8, then y = 0.5 + 2.5 * 7/64
    orbit = twist_orbits(np.array([[0.5, 0.5]]), np.array([2.5]), 2)
    assert orbit.tolist() == [[[0.5, 0.5], [0.125, 0.7734375]]]


def test_each_cloud_is_an_orbit_of_its_label_in_an_order_of_its_own():
    clouds, labels = orbits(2, 100, rng=0)
    assert np.bincount(labels).tolist() == [2] * 5
    orders = set()
    for cloud, label in zip(clouds, labels, strict=True):
        images = twist_orbits(cloud, np.array(TWISTS[label]), 2)[:, 1]
        point, successor = np.nonzero((images[:, None] == cloud).all(axis=2))
        assert len(point) == 99
        assert (successor == point + 1).sum() < 10
        orders.add(tuple(successor))
    assert len(orders) == 10


def test_noise_replaces_its_share_of_the_same_orbits():
    clean, noisy = (orbits(2, 1000, noise, rng=0)[0] for noise in (0, 0.3))
    replaced = clean != noisy
    assert (replaced[..., 0] == replaced[..., 1]).all()
    assert replaced.mean() == pytest.approx(0.3, abs=0.02)
    assert noisy[replaced].var() == pytest.approx(1 / 12, abs=0.005)


def test_histograms_equal_numpy():
    clouds = orbits(1, 300, rng=0)[0]
    clouds[0, :2] = [[1, 1], [0, 1]]
    counts = [np.histogram2d(*cloud.T, bins=8, range=[(0, 1)] * 2)[0] for cloud in clouds]
    np.testing.assert_array_equal(histograms(clouds, 8)[:, 0], np.tanh(np.divide(counts, 2)))
    with pytest.raises(ValueError, match="must lie in"):
        histograms(clouds + 1)
