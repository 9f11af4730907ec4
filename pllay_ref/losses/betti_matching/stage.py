"""The Betti matching loss of Stucki et al. (ICML 2023; in 3-D, arXiv:2407.04683)."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice, cotangent, integer, pair
from ..._core.limits import require_memory
from ..._core.threads import map_chunks
from ..._core.types import Array, Index
from ...stage import Gradients, Pullback, Stage
from .induced import Matches, induced_matching
from .placed import placed_matching

_MOST_PIXELS = 2**29 - 1  # the kernels name four cells a pixel with 32 bits
_BYTES_A_PIXEL = {2: 300, 3: 600}
_OTHER_SCALE = 10  # no prediction for a mask of 0 and 1 overshoots this far


class PixelBars(NamedTuple):
    """Bars of one image, with the pixels at which they are born and die.

    Attributes
    ----------
    dim : ndarray of shape (k,)
        Each bar's dimension: 0 for a component, 1 for a loop, 2 for a cavity.
    bars : ndarray of shape (k, 2)
        The image's values at the birth and the death. With `foreground="high"` they fall from
        birth to death. The essential bar dies at `-inf` then, and otherwise at `inf`.
    births, deaths : ndarray of shape (k, ndim)
        The coordinates of those pixels. The essential bar's death has -1.

    Examples
    --------
    >>> from pllay_ref import BettiMatching
    >>> ring = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
    >>> shared = BettiMatching(2).matching(ring, ring).matched_target
    >>> shared.dim.tolist(), shared.bars.tolist(), shared.deaths.tolist()
    ([0, 1], [[1.0, -inf], [1.0, 0.0]], [[-1, -1], [1, 1]])
    """

    dim: Index
    bars: Array
    births: Index
    deaths: Index


class BettiMatches(NamedTuple):
    """What `BettiMatching.matching` returns: four `PixelBars`, each in order of dimension.

    Attributes
    ----------
    matched_prediction, matched_target : PixelBars
        Row for row, the features that the two images share.
    unmatched_prediction : PixelBars
        The features that the prediction has and should not have.
    unmatched_target : PixelBars
        The features that it misses.

    Examples
    --------
    >>> from pllay_ref import BettiMatching
    >>> found = BettiMatching(2).matching([[1, 0, 1, 0, 0]], [[1, 0, 1, 0, 1]])
    >>> [len(bars.dim) for bars in found]
    [2, 2, 0, 1]
    """

    matched_prediction: PixelBars
    matched_target: PixelBars
    unmatched_prediction: PixelBars
    unmatched_target: PixelBars


class BettiMatching(Stage):
    r"""A loss between two images that compares their components, loops and cavities in place.

    It takes the tuple `(prediction, target)`, each `(..., *shape)`, and gives `(...)`. The two have
    the same shape, or the target is one image for the whole batch. The gradient is a pair.

    Two bars are matched if they are the same feature in the union of the two images (after Stucki
    et al., ICML 2023). So a ring in the wrong place costs, which it does not under
    `WassersteinLoss`. The loss is

    $$\sum_{\text{matched}} 2 \left((b - b')^2 + (d - d')^2\right)
    + \sum_{\text{unmatched}} (d - b)^2,$$

    over the bars of both images, and the gradient holds the matching fixed. Give both images on
    one scale, such as probabilities against a mask of 0 and 1: logits against a mask, and a mask
    on another scale than the prediction, are refused. Between two masks of 0 and 1 the default loss
    is the number of wrong features: each false or missed component, loop or cavity costs 1.

    Parameters
    ----------
    ndim : {2, 3}
        The number of axes of one image. Any axes before them are batch axes.
    foreground : {"high", "low"}
        `"high"` is for masks whose object is 1. `"low"` is by sublevel sets, as in `Cubical`.
    essential : {"match", "keep", "drop"}
        Each image has one bar that never dies, born at its strongest pixel.

        - `"match"` is our own variant. That bar ends at the weakest value of the two images, and
          is matched like any other. Components and cavities are matched by where they lie, so a
          false one never takes a true one's partner.
        - `"drop"` is the published loss, which leaves that bar out. A missed object can cost 0.
        - `"keep"` adds $2 (b - b')^2$ for the two such bars to it, wherever they lie.

    Notes
    -----
    Pixels of the foreground touch by their sides, not their corners: this is the V construction.
    Of a cell's equal pixels, the last in C order takes the gradient. The loss is symmetric and is 0
    for equal images. It can change when both images are flipped, and is not known to be continuous.

    Memory is about 300 bytes a pixel, or 600 a voxel, and an image has fewer than $2^{29}$ pixels.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import BettiMatching
    >>> left = np.zeros((3, 7))
    >>> left[:, :3] = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
    >>> float(BettiMatching(2)((left[:, ::-1], left)))  # a false piece and loop; two missed
    4.0
    >>> weak = left.copy()
    >>> weak[0, 1] = 0.75
    >>> loss, pullback = BettiMatching(2).vjp((weak, left))
    >>> float(loss), float(pullback(1.0).input[0][0, 1])
    (0.125, -1.0)
    """

    takes = (np.ndarray, np.ndarray)

    def __init__(self, ndim: int, foreground: str = "high", essential: str = "match") -> None:
        self.ndim = integer(ndim, "ndim")
        if self.ndim not in (2, 3):
            raise ValueError(f"ndim must be 2 or 3, not {ndim}: give a series as one row of pixels")
        self.foreground = choice(foreground, "foreground", ("high", "low"))
        self.essential = choice(essential, "essential", ("match", "keep", "drop"))

    def matching(self, prediction: Any, target: Any) -> BettiMatches:
        """The matched and the unmatched bars of one pair of images, with their pixels.

        Parameters
        ----------
        prediction, target : array_like
            Two images of the same shape, with `ndim` axes.

        Examples
        --------
        >>> from pllay_ref import BettiMatching
        >>> found = BettiMatching(2).matching([[1, 0, 0.5, 0]], [[1, 0, 0, 0]])
        >>> spurious = found.unmatched_prediction
        >>> spurious.dim.tolist(), spurious.bars.tolist(), spurious.births.tolist()
        ([0], [[0.5, 0.0]], [[0, 2]])
        """
        p, g = (batch.only() for batch in self._read(prediction, target))
        found = []
        for image, ends in zip((p, g, p, g), zip(*self._matches(p, g), strict=True), strict=True):
            dim, flat = np.repeat(range(self.ndim), [*map(len, ends)]), np.concatenate(ends)
            bars = np.append(image, self._sign * np.inf)[flat]
            pixels = np.stack(np.unravel_index(flat % image.size, image.shape), axis=-1)
            pixels[flat < 0] = -1
            found.append(PixelBars(dim, bars, pixels[:, 0], pixels[:, 1]))
        return BettiMatches(*found)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        predictions, targets = self._read(*pair(x, "prediction, target"))
        loss = np.empty(len(predictions))
        slopes_p, slopes_g = np.empty_like(predictions.values), np.empty_like(predictions.values)

        def solve(start: int, stop: int) -> None:
            for i in range(start, stop):
                own = slice(*predictions.starts[i : i + 2])
                p, g = predictions[i], targets[i if targets.shape else 0]
                with np.errstate(over="ignore", invalid="ignore"):
                    loss[i], slopes_p[own], slopes_g[own] = self._loss(p, g)

        seconds = len(predictions.values) * 5e-7 * 6 ** (self.ndim - 2)
        map_chunks(solve, len(loss), seconds, self._memory(predictions))
        if not np.isfinite(loss).all():
            raise ValueError("the loss overflows: scale the prediction and the target down")

        def pullback(dy: Any) -> Gradients:
            weights = cotangent(dy, predictions.shape).ravel().repeat(np.diff(predictions.starts))
            to_targets = weights * slopes_g
            if not targets.shape:
                to_targets = to_targets.reshape(-1, len(targets.values)).sum(axis=0)
            grads = predictions.restore(weights * slopes_p), targets.restore(to_targets)
            return Gradients(grads, {})

        return loss.reshape(predictions.shape), pullback

    @property
    def _sign(self) -> int:
        """The factor after which the foreground is low."""
        return 1 if self.foreground == "low" else -1

    def _matches(self, p: Array, g: Array) -> list[Matches]:
        """The bars of one pair by dimension. An essential bar's death is -1."""
        p, g = self._sign * p, self._sign * g
        if self.essential == "match":
            return placed_matching(p, g)
        components, *others = induced_matching(p, g)
        if self.essential == "keep":
            components = components._replace(
                matched_p=np.vstack([[p.argmin(), -1], components.matched_p]),
                matched_g=np.vstack([[g.argmin(), -1], components.matched_g]),
            )
        return [components, *others]

    def _memory(self, images: Batch) -> int:
        return _BYTES_A_PIXEL[self.ndim] * int(np.diff(images.starts).max(initial=0))

    def _loss(self, p: Array, g: Array) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss of one pair, and its flat gradients in `p` and in `g`."""
        values = np.concatenate([p.ravel(), g.ravel()])
        # Essential bars end at the weakest of all `values`: on a tie, in their own image.
        own = np.array([(self._sign * p).argmax(), p.size + (self._sign * g).argmax()])
        weakness = self._sign * values[own]
        last = np.where(weakness >= weakness[::-1], own, own[::-1])
        fields = map(np.concatenate, zip(*self._matches(p, g), strict=True))
        matched_p, matched_g, only_p, only_g = (
            np.where(ends < 0, last[side], ends + side * p.size)
            for ends, side in zip(fields, (0, 1, 0, 1), strict=True)
        )
        births, deaths = np.concatenate([only_p, only_g]).T
        apart = (values[matched_p] - values[matched_g]).ravel()
        lengths = values[deaths] - values[births]
        pixels = np.concatenate([matched_p.ravel(), matched_g.ravel(), births, deaths])
        terms = np.concatenate([4 * apart, -4 * apart, -2 * lengths, 2 * lengths])
        slopes = np.bincount(pixels, terms, len(values))
        loss = 2 * np.square(apart).sum() + np.square(lengths).sum()
        return loss, slopes[: p.size], slopes[p.size :]

    def _read(self, prediction: Any, target: Any) -> tuple[Batch, Batch]:
        predictions = Batch.read(prediction, self.ndim, "prediction")
        targets = Batch.read(target, self.ndim, "target")
        if targets.shape not in ((), predictions.shape):
            raise ValueError(
                f"prediction has batch shape {predictions.shape} and target {targets.shape}: "
                "give one target, or one for each sample, with the same axis for channels"
            )
        for batch in predictions, targets:
            batch.refuse_empty("an image needs a pixel")
        differs = (predictions.shapes != targets.shapes).any(axis=1)
        predictions.refuse_samples(differs, "its target must have the same shape")
        predictions.refuse_samples(np.diff(predictions.starts) > _MOST_PIXELS, "crop it")
        memory = self._memory(predictions) + 56 * len(predictions.values)
        require_memory(memory, "Betti matching", "pass fewer or smaller images")
        if len(predictions):
            _refuse_two_scales(predictions, targets)
            _refuse_two_scales(targets, predictions)
        return predictions, targets


def _refuse_two_scales(images: Batch, masks: Batch) -> None:
    """Raise an error if `masks` are plainly masks, and `images` plainly on another scale."""
    low, high, top = images.values.min(), images.values.max(), masks.values.max()
    if masks.values.min() < 0 or top < 1:
        return
    if top != 255 and not ((masks.values == 0) | (masks.values == top)).all():
        return
    like_logits = low < -1 or (low < 0 and high > 2)
    if like_logits and (top == 1 or (top == 255 and high < top / 2)):
        raise ValueError(
            f"{images.name} runs from {low:.3g} to {high:.3g}, as logits do, and {masks.name} is a "
            f"mask of 0 and {top:g}: apply a sigmoid or a softmax first"
        )
    if top > _OTHER_SCALE and low >= 0 and 0 < high <= 1:
        raise ValueError(
            f"{masks.name} is a mask of 0 and {top:g}, and {images.name} lies between 0 and 1: "
            f"divide {masks.name} by {top:g}"
        )
    if top == 1 and high > _OTHER_SCALE:
        raise ValueError(
            f"{images.name} reaches {high:g}, and {masks.name} is a mask of 0 and 1: bring "
            f"{images.name} to that scale, such as by dividing by 255"
        )
