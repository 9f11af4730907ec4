"""A PyTorch function as a candidate for the oracle, and a stage as a PyTorch module."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.tree import leaves, parts, rebuild
from ..oracle.padded import Candidate, reference
from ..stage import Gradients, Stage

torch = require("torch", "torch")


def _numpy(tensor: Any) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float64, copy=True).numpy()


def _tensors(x: Any) -> list[Any]:
    """The tensors in a tensor, a pair or a list."""
    if isinstance(x, list | tuple):
        return [tensor for item in x for tensor in _tensors(item)]
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"expected a tensor, or a tuple or list of them, not {type(x).__name__}")
    return [x]


def _like(x: Any, items: Iterable[Any]) -> Any:
    """`items`, nested as the tensors or arrays of `x` are."""
    rest = iter(items)
    return type(x)(_like(part, rest) for part in x) if isinstance(x, list | tuple) else next(rest)


def candidate(
    function: Callable[..., Any], params: Mapping[str, Any] | None = None, device: Any = "cpu"
) -> Candidate:
    """A candidate of `function(x)`, or of `function(x, params)` if given `stage.params`.

    Its tensors are on `device`, and in the precision that `compare` is given.
    """

    def run(x: Any) -> tuple[Any, Callable[[Any], Gradients]]:
        inputs = [torch.tensor(np.array(p), device=device, requires_grad=True) for p in parts(x)]
        dtype = inputs[0].dtype if inputs else torch.float64
        own = {
            name: torch.tensor(np.array(array), dtype=dtype, device=device, requires_grad=True)
            for name, array in (params or {}).items()
        }
        with torch.enable_grad():
            y = function(_like(x, inputs), *[own] * (params is not None))
        outputs, sources = _tensors(y), [*inputs, *own.values()]

        def pullback(dy: Any) -> Gradients:
            pairs = [(o, torch.tensor(d).to(o)) for o, d in zip(outputs, leaves(dy), strict=True)]
            found = [torch.zeros_like(source) for source in sources]
            # An output that is cut off from the graph has the gradient 0, rightly or not.
            if linked := [(o, d) for o, d in pairs if o.requires_grad]:
                ends, cotangents = zip(*linked, strict=True)
                found = torch.autograd.grad(
                    ends, sources, cotangents, retain_graph=True, materialize_grads=True
                )
            grads = [_numpy(tensor) for tensor in found]
            dx = rebuild(x, grads[: len(inputs)])
            return Gradients(dx, dict(zip(own, grads[len(inputs) :], strict=True)))

        return _like(y, map(_numpy, outputs)), pullback

    return run


class _Bridge(torch.autograd.Function):  # type: ignore[name-defined]
    @staticmethod
    def forward(ctx: Any, run: Any, inputs: int, *tensors: Any) -> Any:
        """`tensors` are so many `inputs`, which alone decide the output's type, then parameters."""
        outputs, ctx.pullback = run([_numpy(tensor) for tensor in tensors])
        ctx.kinds = [(tensor.device, tensor.dtype) for tensor in tensors]
        floating = [kind for kind in ctx.kinds[:inputs] if kind[1].is_floating_point]
        device, dtype = floating[0] if floating else ("cpu", torch.get_default_dtype())
        device = tensors[0].device if tensors else device
        return tuple(torch.tensor(y, dtype=dtype, device=device) for y in outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *cotangents: Any) -> Any:
        grads = ctx.pullback([_numpy(tensor) for tensor in cotangents])
        pairs = zip(grads, ctx.kinds, strict=True)
        return None, None, *(torch.tensor(g).to(*kind) for g, kind in pairs)


class StageModule(torch.nn.Module):  # type: ignore[name-defined]
    """Any stage as a module. Diagrams go in and come out padded; the work is done on the CPU.

    The module owns a copy of the stage's parameters, with "_" for "." in their names.
    `diagrams=True` says that a stage of your own takes `Diagrams`.
    """

    def __init__(self, stage: Stage, diagrams: bool | None = None) -> None:
        super().__init__()
        if not isinstance(stage, Stage):
            raise TypeError(f"stage must be a Stage, not {type(stage).__name__}")
        self._stage, self._diagrams = copy.deepcopy(stage), diagrams
        # An array that two stages share is one parameter, under its first name.
        first: dict[int, str] = {}
        self._owners = {n: first.setdefault(id(a), n) for n, a in self._stage.params.items()}
        for name in first.values():
            tensor = torch.tensor(self._stage.params[name])
            self.register_parameter(name.replace(".", "_"), torch.nn.Parameter(tensor))

    def _parameter(self, name: str) -> Any:
        return getattr(self, self._owners[name].replace(".", "_"))

    def _with(self, arrays: Iterable[np.ndarray]) -> Stage:
        stage = copy.deepcopy(self._stage) if self._owners else self._stage
        for name, array in zip(self._owners, arrays, strict=True):
            stage.params[name][...] = array
        return stage

    def to_stage(self) -> Stage:
        """The stage with the module's present parameters, such as for `save`."""
        return self._with(_numpy(self._parameter(name)) for name in self._owners)

    def forward(self, x: Any) -> Any:
        inputs, result = _tensors(x), []

        def run(arrays: list[np.ndarray]) -> Any:
            stage = self._with(arrays[len(inputs) :])
            y, back = reference(stage, self._diagrams)(_like(x, arrays))
            result.append(y)

            def pullback(cotangents: list[np.ndarray]) -> list[np.ndarray]:
                dx, params = back(_like(y, cotangents))
                return [*leaves(dx), *(params[name] for name in self._owners)]

            return parts(y), pullback

        outputs = _Bridge.apply(run, len(inputs), *inputs, *map(self._parameter, self._owners))
        return _like(result[0], outputs)

    def extra_repr(self) -> str:
        return " ".join(repr(self._stage).split())
