"""`Cubical`, then `PLLay`, and back, in a framework: the peer is the same stage in NumPy."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from pllay_ref import Cubical, PLLay, Sequential

from ..measure import MissingDataError
from ..peers import Peer


def in_numpy(stage, images):
    y, pullback = stage.vjp(images)
    return pullback(2 * y).input


def two_modules(stage, images):
    import torch

    from pllay_ref.frameworks.torch import StageModule

    torch.set_num_threads(1)
    model = torch.nn.Sequential(*map(StageModule, stage.stages))
    x = torch.tensor(images, requires_grad=True)
    return lambda: torch.autograd.grad(model(x).square().sum(), [x, *model.parameters()])[0].numpy()


def under_jit(stage, images):
    import jax

    from pllay_ref.frameworks.jax import stage_function

    function = stage_function(stage)
    # The cotangent depends on the output, so the compiler cannot drop the forward pass.
    slopes = jax.jit(jax.grad(lambda x, params: (function(x, params) ** 2).sum(), (0, 1)))
    arguments = jax.device_put((images, stage.params))
    return lambda: np.asarray(slopes(*arguments)[0])


def row(bridge, blur):
    noise = np.random.default_rng(0).random((8, 256, 256))
    images = gaussian_filter(noise, (0, blur, blur)).astype(np.float32)
    stage = Sequential(Cubical(2), PLLay.fit(Cubical(2)(images), 32, rng=0))
    try:
        ours = bridge(stage, images)
    except ImportError as error:
        raise MissingDataError(f"it needs {error.name}") from error
    reference = partial(in_numpy, stage, images)
    return ours, Peer("NumPy", [reference], tolerance=1e-4 * np.abs(reference()).max())


ROWS = {
    "two PyTorch modules, 8 images of 256² of noise": partial(row, two_modules, 0),
    "two PyTorch modules, 8 smooth images of 256²": partial(row, two_modules, 4),
    "`jax.jit`, 8 images of 256² of noise": partial(row, under_jit, 0),
    "`jax.jit`, 8 smooth images of 256²": partial(row, under_jit, 4),
}
