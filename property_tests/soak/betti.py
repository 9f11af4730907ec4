"""The case of `BettiMatching`. Beyond the twin's reach, GUDHI has the bars of either image.

Which of them are matched is then known only from its authors' code, if that is installed.
"""

from functools import cache

import numpy as np
from numpy.testing import assert_array_equal

from pllay_ref import BettiMatching, literal
from property_tests.soak import witnesses
from property_tests.soak.case import Case, choose
from property_tests.tolerances import rounding
from tests.losses import authors
from tests.losses.test_betti_matching import KINDS, authors_bars, images, listed


def betti_matching(rng, size, turn):
    ndim, essential = 2 + turn % 2, choose(rng, "match", "drop")
    side = size.pick(rng, 25, 1000, 12_000, 100_000) ** (1 / ndim)
    shape = (side * rng.uniform(0.7, 1.3, ndim)).astype(int).clip(2).tolist()
    pair = images(choose(rng, *KINDS), shape, rng.integers(2**32))

    def run():
        stage = BettiMatching(ndim, "low", essential)
        return stage.matching(*pair), stage(pair)

    @cache
    def barcodes():
        """Under `"match"`, an image that is nowhere below the highest value has no bar."""
        highest, policy = np.max(pair), "keep" if essential == "match" else "drop"
        found = [witnesses.cubical(image, ndim - 1, "V", policy) for image in pair]
        rows = [[[k, *bar] for k, part in enumerate(f) for bar in part.intervals] for f in found]
        return [sorted(row for row in own if row[1] < highest) for own in rows]

    @cache
    def partners():
        if not size:
            return sorted(literal.betti_matches(*pair)[0])
        result = authors.betti_matching().compute_matching(*pair)
        return sorted(zip(*(authors_bars(result, f"input{i}_matched") for i in "12"), strict=True))

    twin = cache(lambda: literal.betti_matching(*pair, "low", essential))

    def judge(result):
        found, loss = result
        for side, expected in enumerate(barcodes()):
            rows = np.concatenate([np.c_[part.dim, part.bars] for part in found[side::2]])
            assert_array_equal(sorted(rows.tolist()), expected, f"the bars of image {side}")
        if essential == "drop" and (not size or authors.betti_matching()):
            ours = sorted(zip(*map(listed, found[:2]), strict=True))
            assert ours == partners(), "other bars are matched"
        if not size:
            assert abs(loss - twin()) <= rounding(twin()), f"the loss is {loss}, not {twin()}"

    return Case(f"BettiMatching{ndim, essential} on {shape}", run, judge)


CASES = {"BettiMatching.bars": betti_matching}
