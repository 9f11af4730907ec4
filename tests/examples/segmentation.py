"""A small segmentation net, trained with and without Betti matching.

    python -m tests.examples.segmentation [--seeds 0 1 2 3 4] [--weights 0 0.01] [--steps 600]

The task is to find the walls between cells in a noisy picture, in which they fade here and there.
A gap of one pixel hardly changes the Dice score, but it joins two cells.
"""

import argparse

import numpy as np
import torch
from scipy import ndimage

from pllay_ref import BettiMatching
from pllay_ref.frameworks.torch import StageModule

SIDE, CELLS, BATCH = 32, 8, 8
TRAINING, VALIDATION, TEST = range(3)


def pictures(count, part, seed):
    """Noisy images and their masks, each `(count, 1, SIDE, SIDE)`."""
    rng = np.random.default_rng([part, seed])
    centres = rng.uniform(0, SIDE, (count, CELLS, 2, 1, 1))
    cell = np.square(np.indices((SIDE, SIDE)) - centres).sum(axis=2).argmin(axis=1)[:, None]
    window = (1, 1, 2, 2)
    masks = ndimage.maximum_filter(cell, window) != ndimage.minimum_filter(cell, window)
    fading = ndimage.gaussian_filter(rng.normal(size=masks.shape), (0, 0, 2, 2))
    contrast = (0.8 + 0.3 * fading / fading.std()).clip(0)
    images = contrast * masks + rng.normal(0, 0.3, masks.shape)
    return torch.tensor(images).float(), torch.tensor(masks).float()


def network():
    layers, width = [], 1
    for dilation in (1, 2, 2, 1):
        layers += [
            torch.nn.Conv2d(width, 12, 3, padding="same", dilation=dilation),
            torch.nn.ReLU(),
        ]
        width = 12
    return torch.nn.Sequential(*layers, torch.nn.Conv2d(width, 1, 1), torch.nn.Sigmoid())


def dice(prediction, mask):
    """Each image's overlap, from 0 to 1."""
    return 2 * (prediction * mask).sum((1, 2, 3)) / (prediction + mask).sum((1, 2, 3))


def train(weight, seed, steps):
    """Whatever the weight, a seed fixes the first parameters and the batches."""
    torch.manual_seed(seed)
    net, betti = network(), StageModule(BettiMatching(2))
    images, masks = pictures(512, TRAINING, seed)
    optimizer = torch.optim.Adam(net.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        batch = torch.randint(len(images), (BATCH,))
        prediction, mask = net(images[batch]), masks[batch]
        loss = 1 - dice(prediction, mask).mean()
        if weight and step >= steps // 3:  # Until the walls are roughly right, few bars match.
            loss = loss + weight * betti(prediction, mask).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return net


def score(net, part, seed):
    """The mean Dice score and number of wrong features of the thresholded predictions."""
    images, masks = pictures(200, part, seed)
    with torch.no_grad():
        found = (net(images) > 0.5).float()
    errors = BettiMatching(2)((found.numpy(), masks.numpy()))
    return dice(found, masks).mean().item(), errors.mean()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--weights", type=float, nargs="+", default=[0, 0.01])
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--validation", action="store_true", help="score on the validation set")
    given = parser.parse_args(arguments)
    part = VALIDATION if given.validation else TEST
    for weight in given.weights:
        scores = [score(train(weight, seed, given.steps), part, seed) for seed in given.seeds]
        for name, values in zip(("Dice", "wrong features"), np.transpose(scores), strict=True):
            each = " ".join(f"{value:.3f}" for value in values)
            print(f"weight {weight:g}, {name}: {values.mean():.3f} (by seed: {each})", flush=True)


if __name__ == "__main__":
    main()
