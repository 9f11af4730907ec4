import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import Cubical, Height, ImageHeight, LowerStar, Sequential, check_gradient
from pllay_ref.literal.height import height, image_height
from pllay_ref.persistence.simplicial.complex import closure

DIRECTIONS = np.array([[1, 0, 0], [3, -4, 12], [-0.2, 0.1, 0.0]])
CUP = np.array([[1, 0, 1], [1, 0, 1], [1, 1, 1]])


@given(arrays(float, (2, 4, 3), elements=st.integers(-9, 9)))
def test_heights_equal_the_literal_twin(clouds):
    expected = [[height(cloud, u) for u in DIRECTIONS] for cloud in clouds]
    assert_allclose(Height(DIRECTIONS)(clouds), expected, atol=1e-13)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=4)).filter(np.any))
def test_image_heights_equal_the_literal_twin(image):
    directions = DIRECTIONS[:, : image.ndim]
    expected = [image_height(image, u) for u in directions]
    assert_allclose(ImageHeight(directions)(image), expected, atol=1e-14)


def test_a_number_of_directions_goes_round_the_circle():
    assert_array_equal(Height(4)([[2, 3]]), [[2], [3], [-2], [-3]])


def test_one_vector_of_any_length_adds_no_axis():
    for length in (1e-200, 1e200):
        assert_array_equal(Height([0, length])([[2, 3], [4, 5]]), [3, 5])
    assert ImageHeight([0, 1])(np.ones((5, 2, 3))).shape == (5, 2, 3)


def test_ragged_and_empty_batches():
    for stage, samples in (
        (Height(3), [np.eye(2), np.ones((4, 2))]),
        (ImageHeight(3), [CUP, CUP[1:]]),
    ):
        y, pullback = stage.vjp(samples)
        np.testing.assert_equal(y, [stage(sample) for sample in samples])
        grads = pullback([np.ones_like(part) for part in y]).input
        assert [g.shape for g in grads] == [sample.shape for sample in samples]
        assert stage([]) == stage.vjp([])[1]([]).input == []
        assert stage(np.ones((0, 4, 2))).shape[:3] == (0, 3, 4)


def test_the_gradient_reaches_a_mesh_through_persistence():
    strip = closure([(i, i + 1, i + 2) for i in range(10)])
    meshes = np.random.default_rng(0).normal(size=(2, 12, 3))
    stage = Sequential(Height(DIRECTIONS), LowerStar(strip))
    assert check_gradient(stage, meshes).norms["input"] > 0.1
    assert check_gradient(Height(DIRECTIONS[1]), [meshes[0], meshes[1, :5]]).norms["input"] > 0.1


def test_an_image_has_no_gradient_and_any_brightness():
    assert check_gradient(ImageHeight(3), CUP).norms == {"input": 0}
    assert_array_equal(ImageHeight(3)(255 * CUP), ImageHeight(3)(CUP))


def test_a_cup_has_two_prongs_from_above_only():
    diagrams = Sequential(ImageHeight(4), Cubical(2, 0, "V", "max"))(CUP)
    assert [len(d.bars) for d in diagrams] == [2, 1, 1, 1]
    # The barycentre is (8/7, 1), and the tips are furthest from it.
    assert_allclose(diagrams[0].bars, np.array([[-8, 6]] * 2) / np.hypot(8, 7))


def test_diagrams_of_a_shape_equal_those_of_gudhi():
    gudhi = pytest.importorskip("gudhi")
    heights = ImageHeight(5)(np.random.default_rng(0).random((12, 9)) < 0.7)
    for f, ours in zip(heights, Cubical(2, 0, "V")(heights), strict=True):
        peer = [bar for k, bar in gudhi.CubicalComplex(vertices=f).persistence() if k == 0]
        assert_array_equal(ours.intervals(0), sorted(peer))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Height([[1, 0], [0, 0]]), "zeros"),
        (lambda: Height([]), "directions has shape"),
        (lambda: Height(0), "number of directions"),
        (lambda: Height(4)(np.ones((5, 3))), "2 coordinates"),
        (lambda: Height(4).vjp([np.eye(2)])[1]([]), "list of 1"),
        (lambda: ImageHeight(4)([CUP, 0 * CUP]), "sample 1 is blank"),
        (lambda: ImageHeight(4)(CUP + 0.5), "not binary"),
        (lambda: ImageHeight(10**6)(np.ones((999, 999))), "memory"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
