import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, label

from pllay_ref import (
    BettiMatching,
    Cubical,
    WassersteinLoss,
    check_gradient,
    literal,
    set_memory_limit,
)
from tests.losses import authors

PUBLISHED = BettiMatching(2, "low", "drop")
RING = np.pad(np.zeros((1, 1)), 1, constant_values=1)

# The first pixel sets the density of a mask, since cavities and components need different ones.
KINDS = {
    "distinct": lambda p, g: (p, g),
    "near": lambda p, g: (p, p + 0.2 * g),
    "tied": lambda p, g: (np.floor(4 * p**3), np.floor(3 * p**3 + g**3)),
    "binary": lambda p, g: (1.0 * (p > p.flat[0]), 1.0 * (p + 0.2 * (g - 0.5) > p.flat[0])),
    "against a mask": lambda p, g: (0.7 * p + 0.3 * (g > p.flat[0]), 1.0 * (g > p.flat[0])),
    "smooth": lambda p, g: (gaussian_filter(p, 0.7), gaussian_filter(p + 0.5 * g, 0.7) / 1.5),
}


def images(kind, shape, seed):
    return KINDS[kind](*np.random.default_rng(seed).random((2, *shape)))


def listed(bars):
    births, deaths = (map(tuple, pixels.tolist()) for pixels in (bars.births, bars.deaths))
    return list(zip(bars.dim.tolist(), births, deaths, strict=True))


def matches(p, g):
    """The matching by sublevel sets, in the form of the twin's."""
    ours, theirs, *unmatched = map(listed, BettiMatching(p.ndim, "low", "drop").matching(p, g))
    return [sorted(zip(ours, theirs, strict=True)), *map(sorted, unmatched)]


@pytest.mark.parametrize(
    ("p", "g", "expected"),
    [
        ([[0, 0.9, 0.2, 0.8, 1, 1, 1]] * 2, [[0, 1, 0, 1, 1, 1, 1]] * 2, 0.1),
        ([[0, 0.9, 0.2, 0.8, 1, 1, 1]] * 2, [[0, 1, 1, 1, 1, 1, 0]] * 2, 1.49),
        ([[0.1, 0.2, 0.1], [0.3, 0.8, 0.1], [0.1, 0.1, 0.1]], 1 - RING, 0.27),
    ],
)
def test_worked_values(p, g, expected):
    assert PUBLISHED((p, g)) == pytest.approx(expected, rel=1e-14)
    assert literal.betti_matching(p, g, "low", "drop") == pytest.approx(expected, rel=1e-14)


@settings(max_examples=settings().max_examples // 2)
@given(
    st.sampled_from([*KINDS]),
    st.tuples(*[st.integers(1, 6)] * 2) | st.tuples(*[st.integers(1, 4)] * 3),
    st.integers(0, 2**32),
    st.sampled_from(["high", "low"]),
    st.sampled_from(["match", "keep", "drop"]),
)
def test_equals_the_literal_twin(kind, shape, seed, foreground, essential):
    p, g = images(kind, shape, seed)
    assert matches(p, g) == [*map(sorted, literal.betti_matches(p, g))]
    stage = BettiMatching(len(shape), foreground, essential)
    assert_allclose(stage((p, g)), literal.betti_matching(p, g, foreground, essential), rtol=1e-13)
    assert_allclose(stage((p, g)), stage((g, p)), rtol=1e-13)
    assert stage((p, p)) == 0


def authors_bars(result, name):
    births, deaths = (getattr(result, f"{name}_{end}_coordinates") for end in ("birth", "death"))
    return [
        (dim, tuple(birth), tuple(death))
        for dim in range(len(births))
        for birth, death in zip(births[dim].tolist(), deaths[dim].tolist(), strict=True)
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("ndim", "longest"), [(2, 24), (3, 11)])
def test_equals_its_authors_code(kind, ndim, longest):
    witness = authors.betti_matching() or pytest.skip("topolosses is not installed")
    shapes = np.random.default_rng(0).integers(2, longest, (40, ndim)).tolist()
    dims_matched = set()
    for seed, shape in enumerate([*shapes, [2 * longest] * ndim]):
        p, g = images(kind, shape, seed)
        result = witness.compute_matching(p, g)
        ours, theirs = (authors_bars(result, f"input{i}_matched") for i in (1, 2))
        unmatched = (sorted(authors_bars(result, f"input{i}_unmatched")) for i in (1, 2))
        assert matches(p, g) == [sorted(zip(ours, theirs, strict=True)), *unmatched]
        dims_matched |= {dim for dim, _, _ in ours}
    assert dims_matched == set(range(ndim))


@pytest.mark.parametrize("shape", [(9, 12), (6, 7, 5)])
@pytest.mark.parametrize(("foreground", "sign"), [("low", 1), ("high", -1)])
def test_its_bars_are_those_of_cubical_and_lie_on_their_pixels(shape, foreground, sign):
    pair = images("near", shape, 0)
    found = BettiMatching(len(shape), foreground).matching(*pair)
    for side, image in enumerate(pair):
        dim, bars, births, deaths = map(np.concatenate, zip(*found[side::2], strict=True))
        expected = Cubical(len(shape), construction="V")(sign * image)
        assert_array_equal(sign * bars[np.lexsort((*(sign * bars).T[::-1], dim))], expected.bars)
        assert_array_equal(image[*births.T], bars[:, 0])
        finite = np.isfinite(bars[:, 1])
        assert_array_equal(image[*deaths[finite].T], bars[finite, 1])
        assert deaths[~finite].tolist() == [[-1] * len(shape)]


def test_a_ring_in_the_wrong_place_costs():
    left, right = np.pad(RING, [(0, 0), (0, 4)]), np.pad(RING, [(0, 0), (4, 0)])
    assert WassersteinLoss()((Cubical(2)(-left), Cubical(2)(-right))) == 0
    assert BettiMatching(2)((left, right)) == 4
    assert BettiMatching(2, essential="keep")((left, right)) == 2


def test_a_blank_prediction_is_not_free():
    blank, blob = np.zeros((3, 3)), 1 - RING
    assert BettiMatching(2)((blank, blob)) == BettiMatching(2)((blank + 1, blank)) == 1
    assert BettiMatching(2, essential="keep")((blank, blob)) == 2
    assert BettiMatching(2, essential="drop")((blank, blob)) == 0


def test_a_single_object_is_checked_for_its_place():
    assert BettiMatching(2)(([[1, 0, 0]], [[0, 0, 1]])) == 2


def test_images_on_one_scale_are_taken():
    blank, stage = np.zeros((3, 3)), BettiMatching(2)
    assert stage((255 * RING, 255 * RING)) == 0
    assert stage((blank, 255 * RING)) == stage((255 * RING, blank)) == 2 * 255**2
    assert stage((1.5 * RING - 0.25, RING)) > 0


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("holes", [False, True], ids=["objects", "holes"])
@pytest.mark.parametrize("corners", [[2], [2, 8], [0]], ids=["one", "two", "at the border"])
@pytest.mark.parametrize("noise", [1e-6, 0.1])
def test_a_false_speck_falls_and_weaker_true_objects_rise(ndim, holes, corners, noise):
    """A hole is the same in the background, where a ridge joins it to the speck before the rim."""
    shape, speck = (16, 16, 5)[:ndim], (13, 3, 2)[:ndim]
    for seed in range(5):
        random, target = np.random.default_rng(seed), np.zeros(shape)
        for i in corners:
            target[(slice(i + holes, i + 4),) * 2 + (slice(1, 4),) * (ndim - 2)] = 1
        prediction = 0.8 * target + noise * (random.random(shape) - target)
        prediction[speck] = 0.9
        ridge = prediction[(slice(3, 13), *speck[1:])]
        ridge[ridge < 0.2] = 0.2 if holes else ridge[ridge < 0.2]
        pair = (1 - prediction, 1 - target) if holes else (prediction, target)
        step = BettiMatching(ndim).vjp(pair)[1](1.0).input[0] * (1 if holes else -1)
        assert step[speck] < -1
        objects, count = label(target)
        assert all(step[objects == k + 1].max() > 0.7 for k in range(count))


@pytest.mark.parametrize("shape", [(16, 16), (7, 7, 7)])
@pytest.mark.parametrize("seed", range(10))
def test_between_masks_it_matches_as_many_features_as_the_published_loss(shape, seed):
    """That loss misses a component, so the witness for those is the labelled union."""
    p, g = images("binary", shape, seed)
    ours, published = (
        np.bincount(BettiMatching(len(shape), essential=e).matching(p, g)[0].dim, minlength=3)
        for e in ("match", "drop")
    )
    union = label(np.maximum(p, g))[0]
    assert ours.tolist() == [len(np.intersect1d(union[p > 0], union[g > 0])), *published[1:]]


@pytest.mark.parametrize("shape", [(16, 16), (7, 7, 7)])
def test_between_masks_it_counts_the_wrong_features(shape):
    pair, stage = [mask > 0 for mask in images("binary", shape, 0)], BettiMatching(len(shape))
    found = stage.matching(*pair)
    wrong = len(found.unmatched_prediction.dim) + len(found.unmatched_target.dim)
    assert stage(tuple(pair)) == wrong > 0


@pytest.mark.parametrize(
    "stage", [BettiMatching(2), PUBLISHED, BettiMatching(3), BettiMatching(3, "low")], ids=repr
)
def test_batches_and_their_gradients(stage):
    p, g = images("near", (2, 1, *(4, 5, 4)[: stage.ndim]), 0)
    assert_array_equal(stage((p, g)), [[stage((p[i, 0], g[i, 0]))] for i in range(2)])
    assert_array_equal(stage((p, g[0, 0])), stage((p, g[[0, 0]])))
    ragged = tuple([x[0, 0], x[1, 0, 1:]] for x in (p, g))
    for x in (p, g), (p, g[0, 0]), ragged:
        assert check_gradient(stage, x).norms["input"] > 0


@pytest.mark.parametrize("target", [np.zeros((0, 3, 3)), RING])
def test_an_empty_batch(target):
    loss, pullback = BettiMatching(2).vjp((np.zeros((0, 3, 3)), target))
    assert loss.shape == (0,)
    assert_array_equal(pullback(loss).input[1], 0 * target, strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: BettiMatching(1), ValueError, "2 or 3"),
        (lambda: BettiMatching(2, essential="max"), ValueError, "essential"),
        (
            lambda: BettiMatching(2)((12 * RING - 6, RING)),
            ValueError,
            "prediction.*logits.*sigmoid",
        ),
        (lambda: BettiMatching(2)((12 * RING - 6, 255 * RING)), ValueError, "logits"),
        (lambda: BettiMatching(2)((0.9 * RING, 255 * RING)), ValueError, "divide target by 255"),
        (lambda: BettiMatching(2)((255 * RING, RING)), ValueError, "prediction reaches 255"),
        (lambda: PUBLISHED((12 * RING - 6, RING)), ValueError, "logits"),
        (lambda: BettiMatching(2, essential="keep")((RING, 255 * RING)), ValueError, "by 255"),
        (lambda: PUBLISHED(RING), TypeError, "pair"),
        (lambda: PUBLISHED((RING, RING[1:])), ValueError, "same shape"),
        (lambda: PUBLISHED((np.ones((2, 1, 3, 3)), np.ones((2, 3, 3)))), ValueError, "channels"),
        (lambda: PUBLISHED((RING, RING + np.inf)), ValueError, "target.*inf"),
        (lambda: PUBLISHED((RING[:0], RING[:0])), ValueError, "needs a pixel"),
        (lambda: PUBLISHED((-1e200 * RING, RING / 2)), ValueError, "overflows"),
        (lambda: PUBLISHED.matching(RING[None], RING), ValueError, "pick a sample"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_work_over_the_memory_limit_is_refused():
    set_memory_limit(2**22)
    try:
        with pytest.raises(ValueError, match="Betti matching needs"):
            PUBLISHED((np.zeros((200, 200)), np.zeros((200, 200))))
    finally:
        set_memory_limit(None)
