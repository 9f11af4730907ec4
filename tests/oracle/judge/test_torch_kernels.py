"""The PyTorch adapter copies between arrays and tensors, which must hide no fault of a kernel."""

import numpy as np
import pytest

from pllay_ref import nn, oracle

torch = pytest.importorskip("torch")


def relu(fault):
    """A `torch.autograd.Function` that reaches past autograd, as a native kernel does."""
    shared = {}

    def read(tensor, name):
        if fault != f"strides of the {name}":
            return tensor.detach()
        return tensor.detach().as_strided(tensor.shape, tensor.contiguous().stride())

    def written(tensor, name):
        if fault != f"reused {name}":
            return tensor
        return shared.setdefault(name, tensor).data.copy_(tensor)

    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mask = shared["mask"] = read(x, "input") > 0
            y = read(x, "input") * ctx.mask
            if fault == "in place":
                x.data.copy_(y)
            return written(y, "output")

        @staticmethod
        def backward(ctx, dy):
            mask = shared["mask"] if fault == "shared mask" else ctx.mask
            return written(read(dy, "cotangent") * mask, "gradient")

    return Kernel.apply


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (None, ": ok"),
        ("strides of the input", "wrong on a transposed view"),
        ("strides of the cotangent", "wrong on a transposed view"),
        ("in place", "wrote into its input"),
        ("reused output", "changed the output of the first"),
        ("reused gradient", "changed the gradient of the first"),
        ("shared mask", "a second call comes before the pullback"),
    ],
)
def test_a_fault_of_state_or_strides_shows_through_the_adapter(fault, text):
    from pllay_ref.frameworks.torch import candidate

    x = np.random.default_rng(0).normal(size=(2, 3, 4))
    report = oracle.compare(nn.ReLU(), candidate(relu(fault)), x, np.float32)
    assert text in " ".join(str(report).split())
