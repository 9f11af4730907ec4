import pytest

pytest.importorskip("torch")

from .segmentation import TEST, score, train


def test_betti_matching_mends_walls_and_leaves_the_dice_score():
    # The script's first seed, for a quarter of its steps.
    (dice, error), (new_dice, new_error) = (score(train(w, 0, 150), TEST, 0) for w in (0, 0.01))
    assert new_error < 0.8 * error and new_dice == pytest.approx(dice, abs=0.02)
