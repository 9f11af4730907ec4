import numpy as np
import pytest

from pllay_ref import LowerStar, Rips, closure, nn, plot

SQUARE = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
RING = LowerStar(closure([(0, 1), (1, 2), (2, 3), (3, 0)]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.landscapes(Rips()(SQUARE), 1, [0, 1]), TypeError, "must be a Landscape"),
        (lambda: plot.diagram(Rips()(SQUARE), weights=[1]), ValueError, "one for each"),
        (lambda: plot.cloud([1, 2]), ValueError, "pass one cloud"),
        (lambda: plot.field(SQUARE, "axes"), TypeError, "must be a Grid"),
        (lambda: plot.loops(nn.ReLU(), SQUARE), TypeError, "has no loops"),
        (lambda: plot.loops(RING, [0, 1, 2, 3]), ValueError, "no coordinates"),
        (lambda: plot.loops(RING, [0, 1, 2, 3], points=SQUARE[:3]), ValueError, "one for each"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
