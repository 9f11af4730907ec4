"""A NumPy function and its pullback inside PyTorch's autograd and `torch.func`.

This follows PyTorch's guide "Extending torch.func with autograd.Function": the forward and the
backward pass are each a `Function` with `setup_context` and a rule for `vmap`, since only inside
`forward` are the tensors plain ones that NumPy can read.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.types import Array
from .._nested.tree import parts, rebuild
from ._host import COMPLEX, FIRST_ORDER

torch = require("torch", "torch")
proxy_tensor = require("torch.fx.experimental.proxy_tensor", "torch")

# Whether the running backward pass retains its graph. PyTorch has no public name for this.
_retaining = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)
# Whether `jacobian(vectorize=True)` has batched a tensor, by a `vmap` older than `torch.func`'s.
_is_vectorized = getattr(torch._C._functorch, "is_legacy_batchedtensor", lambda _: False)


def to_numpy(tensor: Any) -> Array:
    """A float64 copy of `tensor`. It is the one way to NumPy, so every refusal is here."""
    if tensor.is_complex():
        raise TypeError(COMPLEX.format(tensor.dtype))
    # A tracer would not see the work in NumPy, and would record its result as a constant.
    traced = torch.jit.is_tracing() or proxy_tensor.get_proxy_mode() is not None
    if traced or tensor.is_meta or isinstance(tensor, torch._subclasses.FakeTensor):
        raise NotImplementedError(
            "a stage runs in NumPy on real values, so it cannot be traced or exported, nor run on "
            "meta or fake tensors: export the parts of the model before and after it"
        )
    if _is_vectorized(tensor):
        raise NotImplementedError(
            "a stage does not take vectorize=True or is_grads_batched=True: "
            "leave that out, or use torch.func.jacrev"
        )
    if tensor.layout != torch.strided:
        raise TypeError(f"a stage takes dense tensors, not {tensor.layout}: call to_dense() first")
    return tensor.detach().cpu().to(torch.float64, copy=True).numpy()


def _to_tensor(array: Any, device: Any, dtype: Any) -> Any:
    # PyTorch takes no negative strides.
    return torch.tensor(np.asarray(array, order="C"), dtype=dtype, device=device)


def tensors_in(x: Any) -> list[Any]:
    """The parts of `x`, which must be tensors."""
    for part in (found := parts(x)):
        if not isinstance(part, torch.Tensor):
            raise TypeError(
                f"expected a tensor, or a tuple or list of them, not {type(part).__name__}: "
                "convert an array with torch.as_tensor, and Diagrams with .padded() before that"
            )
    return found


@dataclass
class Call:
    """One call of `vjp`, which takes a list of arrays and returns an output and a pullback."""

    vjp: Callable[[list[Array]], tuple[Any, Callable[[Any], list[Array]]]]
    variables: int  # how many of the arrays have a gradient; the rest are settings
    dtype: Any  # of the output
    device: Any  # of the output
    gives_diagrams: bool
    nesting: Any = None  # the output's, with empty arrays for its parts
    # Under `vmap` there is one pullback for each sample. A scalar tensor, the ticket, holds a
    # sample's place in this list, and `vmap` carries it from the forward to the backward pass.
    pullbacks: list[Any] = field(default_factory=list)

    def __call__(self, tensors: list[Any]) -> Any:
        _, *outputs = _Forward.apply(self, *tensors)
        return rebuild(self.nesting, outputs)


def _each_sample(function: Any, size: int, axes: Any, arguments: Any) -> list[Any]:
    """For each output of `function`, its values on the `size` samples that `vmap` has joined."""

    def sample(i: int) -> list[Any]:
        pairs = zip(arguments, axes, strict=True)
        return [a.select(axis, i) if isinstance(axis, int) else a for a, axis in pairs]

    return list(zip(*(function.apply(*sample(i)) for i in range(size)), strict=True))


def stack_padded(diagrams: Any) -> Any:
    """`torch.stack` for padded diagrams, which may differ in their numbers of rows."""
    rows = max(padded.shape[-2] for padded in diagrams)
    return torch.stack(
        [torch.nn.functional.pad(p, (0, 0, 0, rows - p.shape[-2])) for p in diagrams]
    )


class _Forward(torch.autograd.Function):  # type: ignore[name-defined]
    @staticmethod
    def forward(call: Call, *tensors: Any) -> Any:
        y, pullback = call.vjp([to_numpy(tensor) for tensor in tensors])
        ticket = torch.tensor(len(call.pullbacks), dtype=torch.float64, device="cpu")
        call.pullbacks.append(pullback)
        call.nesting = rebuild(y, [np.empty(0) for _ in parts(y)])
        return ticket, *(_to_tensor(a, call.device, call.dtype) for a in parts(y))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, outputs: Any) -> None:
        ctx.call, *tensors = inputs
        ctx.kinds = [(tensor.device, tensor.dtype) for tensor in tensors[: ctx.call.variables]]
        ctx.save_for_backward(outputs[0])

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, _: Any, *cotangents: Any) -> Any:
        # The ticket ties the gradient to the input in the graph, so a second derivative always
        # meets the error in `_Backward`. `once_differentiable` would give 0 for a fixed cotangent.
        (ticket,), needed = ctx.saved_tensors, ctx.needs_input_grad[1:]
        if any(needed[len(ctx.kinds) :]):
            raise NotImplementedError(
                "a stage has no derivative by its settings, which are the module's buffers: "
                "differentiate by its named_parameters() alone"
            )
        gradients = _Backward.apply(ctx.call, ctx.kinds, ticket, *cotangents)
        if not _retaining():  # A loss that is kept for a log must not keep the pullback's arrays.
            del ctx.call
        return None, *(gradients[i] if need else None for i, need in enumerate(needed))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError(FIRST_ORDER)

    @staticmethod
    def vmap(info: Any, axes: Any, call: Call, *tensors: Any) -> Any:
        tickets, *outputs = _each_sample(_Forward, info.batch_size, axes, (call, *tensors))
        stack = stack_padded if call.gives_diagrams else torch.stack
        return (torch.stack(tickets), *map(stack, outputs)), 0


class _Backward(torch.autograd.Function):  # type: ignore[name-defined]
    @staticmethod
    def forward(call: Call, kinds: Any, ticket: Any, *cotangents: Any) -> Any:
        dy = rebuild(call.nesting, map(to_numpy, cotangents))
        gradients = call.pullbacks[int(ticket)](dy)
        return tuple(_to_tensor(a, *kind) for a, kind in zip(gradients, kinds, strict=True))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, outputs: Any) -> None:
        """Nothing is saved, since there is no second derivative."""

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        raise NotImplementedError(FIRST_ORDER)

    jvp = backward

    @staticmethod
    def vmap(info: Any, axes: Any, *arguments: Any) -> Any:
        return tuple(map(torch.stack, _each_sample(_Backward, info.batch_size, axes, arguments))), 0
