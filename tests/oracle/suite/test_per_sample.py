"""`per_sample`, on the reference's own bars and on what libraries get wrong."""

import numpy as np
import pytest

from pllay_ref import Cubical, oracle

STAGE = Cubical(2)
IMAGES = np.random.default_rng(0).random((2, 3, 5, 4))


def intervals(image):
    return [STAGE(image).intervals(dim) for dim in (0, 1)]


@pytest.mark.parametrize(
    "x",
    [
        IMAGES[0, 0],
        IMAGES[0],
        IMAGES,
        [IMAGES[0, 0], IMAGES[0, 1, 1:]],
        [IMAGES[0], IMAGES[1, :, 1:]],
    ],
)
def test_every_kind_of_batch(x):
    report = oracle.compare(STAGE, oracle.per_sample(intervals, 2), x)
    assert report.ok and report.values_only and not report.declined


def test_an_empty_batch_is_declined():
    report = oracle.compare(STAGE, oracle.per_sample(intervals, 2), IMAGES[:0])
    assert report.declined == "an empty batch"


def test_empty_dimensions_may_have_any_form_or_be_left_out():
    found = iter([[[(0, 1)]], [[], np.zeros((0, 2))], [np.zeros(0), [(2, 3), (4, np.inf)]]])
    y, _ = oracle.per_sample(lambda _: next(found), 1)(np.zeros((3, 9)))
    assert y.shape == (3, 2, 2, 2) and y[y[..., 1] > 0].tolist() == [[0, 1], [2, 3], [4, np.inf]]


@pytest.mark.parametrize(
    ("bars", "message"),
    [
        ([[(0.8, 0.6)], []], "the bar (0.8, 0.6)"),
        ([np.ones((2, 3)), []], "H0 have shape (2, 3)"),
        (np.ones((2, 2)), "return [h0, h1, ...]"),
    ],
)
def test_wrong_bars_are_not_mended(bars, message):
    report = oracle.compare(STAGE, oracle.per_sample(lambda _: bars, 2), IMAGES[0])
    assert message in report.findings[0].message
