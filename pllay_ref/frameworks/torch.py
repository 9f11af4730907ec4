"""A stage as a PyTorch module, and a PyTorch function as a candidate for the oracle."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.types import Array
from .._nested.tree import map_parts, parts, rebuild
from ..diagrams import Diagrams
from ..stage import Gradients, Pullback, Stage
from ._host import Candidate, bars_table, host_vjp, private_copy, stage_input, with_params
from ._settings import Settings
from ._torch_autograd import Call, stack_padded, tensors_in, to_numpy
from ._torch_mirror import Mirror

__all__ = ["StageModule", "candidate", "pad_bars"]

torch = require("torch", "torch")


class StageModule(torch.nn.Module):  # type: ignore[name-defined]
    """Any stage as a PyTorch module.

    Call it on a tensor, or on a ragged batch as a list, a tuple or a nested tensor. A stage that
    takes a pair can also be called as `loss(prediction, target)`. Diagrams go in and come out
    padded, as `(..., dimensions, rows, 2)`.

    The work is done on the CPU in float64. The output has the input's device and type, except that
    under autocast it is at least float32. The module works under `torch.compile`, where it breaks
    the graph, and under `torch.func.grad`, `vmap` and `jacrev`. A second derivative and forward
    mode raise `NotImplementedError`, and so does an export or a trace.

    The numbers that `fit` chooses, such as `t` and `scale`, are buffers, which stay in float64 when
    the module is converted. Structure, such as `k_max`, comes from `stage` alone.

    Parameters
    ----------
    stage : Stage
        The module keeps a copy. It owns the parameters, in float64 until you convert the module,
        under their names with `_` for `.`.
    diagrams : bool, optional
        Whether the stage takes `Diagrams`. By default `stage.takes` says so.

    Examples
    --------
    >>> import torch
    >>> from pllay_ref import Cubical, Landscape, Sequential
    >>> from pllay_ref.frameworks.torch import StageModule
    >>> layer = StageModule(Sequential(Cubical(2), Landscape([0.25], k_max=1, dims=(1,))))
    >>> ring = torch.tensor([[0.0, 0, 0], [0, 0.375, 0], [0, 0, 0]], requires_grad=True)
    >>> layer(ring).sum().backward()
    >>> ring.grad[1].tolist()
    [0.0, 1.0, 0.0]
    """

    _version = 2  # of the `state_dict`: from 2 on, it always holds the buffers

    def __init__(self, stage: Stage, diagrams: bool | None = None) -> None:
        super().__init__()
        self._stage, self._diagrams = private_copy(stage), diagrams
        self._settings = Settings(self._stage)
        self._blank: set[str] = set()  # buffers that left the meta device without being loaded
        # An array that two stages share is one parameter, under its first name.
        first: dict[int, str] = {}
        self._owners = {n: first.setdefault(id(a), n) for n, a in self._stage.params.items()}
        device = torch.empty(0).device  # that of an enclosing `with torch.device(...)`
        dtype = torch.float64 if _has_float64(device) else torch.float32
        for name in first.values():
            tensor = torch.tensor(self._stage.params[name], dtype=dtype)
            self.register_parameter(name.replace(".", "_"), torch.nn.Parameter(tensor))
        for name, array in self._settings.fitted.items():
            self.register_buffer(name, _in_float64(torch.tensor(array, device="cpu"), device))

    def _parameter(self, name: str) -> Any:
        return getattr(self, self._owners[name].replace(".", "_"))

    def _fitted(self) -> list[Any]:
        return [getattr(self, name) for name in self._settings.fitted]

    def reset_parameters(self) -> None:
        """Give the parameters and buffers the values of the stage that the module was made from.

        Examples
        --------
        >>> import torch
        >>> from pllay_ref import nn
        >>> from pllay_ref.frameworks.torch import StageModule
        >>> with torch.device("meta"):
        ...     module = StageModule(nn.Dense(3, 2))
        >>> module.to_empty(device="cpu").reset_parameters()
        >>> module.bias.tolist()
        [0.0, 0.0]
        """
        tensors = [*map(self._parameter, self._owners), *self._fitted()]
        arrays = [*self._stage.params.values(), *self._settings.fitted.values()]
        for tensor, array in zip(tensors, arrays, strict=True):
            if not _is_loaded(tensor):
                tensor.detach().copy_(torch.tensor(array, device="cpu"))

    def to_stage(self) -> Stage:
        """The stage with the module's present parameters and settings, such as for `save`.

        Examples
        --------
        >>> from pllay_ref import Rips
        >>> from pllay_ref.frameworks.torch import StageModule
        >>> StageModule(Rips(max_dim=2)).to_stage().max_dim
        2
        """
        stage = self._settings.stage_with([to_numpy(tensor) for tensor in self._fitted()])
        return with_params(stage, {name: to_numpy(self._parameter(name)) for name in self._owners})

    @torch.compiler.disable
    def forward(self, x: Any, *others: Any) -> Any:
        """The stage's output for `x`, or for the tuple of all arguments if there are several."""
        x = stage_input(self._stage, _unnested(x), tuple(map(_unnested, others)))
        if self._stage.takes is Diagrams and isinstance(x, list) and tensors_in(x):
            x = stack_padded(x)
        inputs, settings, names = tensors_in(x), self._settings, list(self._owners)
        nesting = map_parts(lambda _: np.empty(0), x)
        takes = {None: None, True: Diagrams, False: np.ndarray}[self._diagrams]
        count, learned = len(inputs), len(inputs) + len(names)

        def vjp(arrays: list[Array]) -> Any:
            params = dict(zip(names, arrays[count:learned], strict=True))
            stage = settings.stage_with(arrays[learned:])
            y, back = host_vjp(stage, rebuild(nesting, arrays), params, takes)

            def pullback(dy: Any) -> list[Array]:
                dx, d_params = back(dy)
                return [*parts(dx), *(d_params[name] for name in names)]

            return y, pullback

        tensors = [*inputs, *map(self._parameter, names)]
        device = tensors[0].device if tensors else torch.device("cpu")
        call = Call(vjp, learned, _output_type(inputs), device, self._stage.gives is Diagrams)
        return call([*tensors, *self._fitted()])

    def __setattr__(self, name: str, value: Any) -> None:
        """Fill the buffers that Transformers did not find in a checkpoint of an earlier release.

        It builds on the meta device, assigns marked tensors for what it finds and arbitrary ones
        for the rest, and at last marks the module. It never calls `_load_from_state_dict`.
        """
        if name in self.__dict__.get("_buffers", ()) and name in self._settings.fitted:
            if getattr(self, name).is_meta and not _is_loaded(value):
                self._blank.add(name)
        elif name == "_is_hf_initialized":
            is_earlier = any(map(_is_loaded, [*self.parameters(), *self.buffers()]))
            numbers = self._settings.fitted | (self._settings.added_later() if is_earlier else {})
            while self._blank:
                blank = self._blank.pop()
                getattr(self, blank).copy_(torch.tensor(numbers[blank], dtype=torch.float64))
        super().__setattr__(name, value)

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        """Behind `.to`, `.half` and `.to_empty`. Buffers change their device, and nothing else."""
        before = dict(zip(self._settings.fitted, self._fitted(), strict=True))

        def convert(tensor: Any) -> Any:
            name = next((name for name, buffer in before.items() if buffer is tensor), None)
            if name is None:
                return fn(tensor)
            device = fn(tensor.float()).device
            if tensor.is_meta:
                tensor = torch.tensor(self._settings.fitted[name], device="cpu")
            return _in_float64(tensor, device)

        return super()._apply(convert, recurse)

    def _load_from_state_dict(
        self,
        state_dict: Any,
        prefix: str,
        metadata: Any,
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        """Earlier releases wrote no settings, or the structure too. `state_dict` is a copy."""
        if metadata.get("version", 1) < 2:
            for name, value in self._settings.added_later().items():
                state_dict.setdefault(prefix + name, torch.tensor(value, dtype=torch.float64))
            for name, array in self._settings.fitted.items():
                own = getattr(self, name)
                state_dict.setdefault(prefix + name, torch.tensor(array) if own.is_meta else own)
            for name, array in self._settings.structure().items():
                saved = state_dict.pop(prefix + name, None)
                if saved is not None and not _is_same(to_numpy(saved), array):
                    errors.append(
                        f"structure mismatch for {prefix}{name}: it is {to_numpy(saved)} in the "
                        f"checkpoint, and {array} in the current model."
                    )
        super()._load_from_state_dict(
            state_dict, prefix, metadata, strict, missing, unexpected, errors
        )
        self._blank.clear()

    def extra_repr(self) -> str:
        try:
            stage = self._settings.stage_with([to_numpy(tensor) for tensor in self._fitted()])
        except (RuntimeError, TypeError, ValueError):  # The buffers cannot be read, or are invalid.
            stage = self._stage
        return " ".join(repr(stage).split())


def _is_loaded(tensor: Any) -> bool:
    """Transformers initialises after it has loaded, and marks what must be left alone."""
    return getattr(tensor, "_is_hf_initialized", False)


def _is_same(saved: Array, own: np.ndarray) -> bool:
    """Up to the rounding of an average of checkpoints."""
    return saved.shape == own.shape and np.allclose(saved, own, rtol=1e-9, atol=0)


def _has_float64(device: Any) -> bool:
    return device.type != "mps"  # Apple's GPUs


def _in_float64(tensor: Any, device: Any) -> Any:
    return tensor.to(device if _has_float64(device) else "cpu", torch.float64)


def _unnested(x: Any) -> Any:
    """`x`, with each nested tensor as the list of its samples."""
    if isinstance(x, tuple):
        return tuple(map(_unnested, x))
    return list(x.unbind()) if getattr(x, "is_nested", False) else x


def _output_type(inputs: list[Any]) -> Any:
    """That of the first floating input. Like PyTorch's losses, a stage opts out of autocast."""
    first = next((tensor for tensor in inputs if tensor.is_floating_point()), None)
    if first is None:
        return torch.get_default_dtype()
    autocast = first.dtype.itemsize < 4 and torch.is_autocast_enabled(first.device.type)
    return torch.float32 if autocast else first.dtype


def candidate(
    function: Callable[..., Any], params: Mapping[str, Any] | None = None, device: Any = "cpu"
) -> Candidate:
    """A PyTorch function as a candidate for the oracle. Autograd gives its pullback.

    Parameters
    ----------
    function : callable
        Takes the stage's input as tensors, in the precision that the oracle is checking, and
        returns its output. Diagrams are padded, as `(..., dimensions, rows, 2)`.
    params : mapping, optional
        Pass `stage.params` to have `function(x, params)` called, with a dictionary of tensors,
        and the parameters' gradients checked too.
    device : str or torch.device
        Where the tensors are put.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Negate, oracle
    >>> from pllay_ref.frameworks.torch import candidate
    >>> oracle.compare(Negate(), candidate(lambda x: -x), np.eye(3)).ok
    True
    """

    mirror = Mirror(device)

    def run(x: Any) -> tuple[Any, Pullback]:
        inputs = [mirror.tensor(part).requires_grad_() for part in parts(x)]
        dtype = inputs[0].dtype if inputs else torch.float64
        own = {
            name: torch.tensor(np.array(array), dtype=dtype, device=device, requires_grad=True)
            for name, array in (params or {}).items()
        }
        with torch.enable_grad():
            given = rebuild(x, inputs)
            y = function(given) if params is None else function(given, own)
        outputs, sources = tensors_in(y), [*inputs, *own.values()]

        def pullback(dy: Any) -> Gradients:
            pairs = [(o, mirror.tensor(d, o)) for o, d in zip(outputs, parts(dy), strict=True)]
            found = [torch.zeros_like(source) for source in sources]
            # An output that is cut off from the graph has the gradient 0, rightly or not.
            if linked := [(o, d) for o, d in pairs if o.requires_grad]:
                ends, cotangents = zip(*linked, strict=True)
                found = torch.autograd.grad(
                    ends, sources, cotangents, retain_graph=True, materialize_grads=True
                )
            grads = [mirror.array(tensor) for tensor in found]
            mirror.refresh()
            return Gradients(rebuild(x, grads), dict(zip(own, grads[len(inputs) :], strict=True)))

        output = map_parts(mirror.array, y)
        mirror.refresh()
        return output, pullback

    return run


def pad_bars(
    samples: Iterable[Iterable[Any]], dims: int | None = None, rows: int | None = None
) -> Any:
    """Each sample's bars as one padded batch, `(len(samples), dims, rows, 2)`, differentiably.

    Parameters
    ----------
    samples : list of lists of tensors
        `samples[i][k]` holds the births and deaths of sample `i` in dimension `k`, `(bars, 2)`.
    dims : int, optional
        The number of dimensions. Those that a sample lacks are empty. By default, the most that
        any sample has.
    rows : int, optional
        The number of rows; the spare ones hold the bar (0, 0). By default, as many as needed.

    Examples
    --------
    >>> import torch
    >>> from pllay_ref.frameworks.torch import pad_bars
    >>> pad_bars([[torch.tensor([[0.0, 1], [0, 2]])], [torch.tensor([[3.0, 4]])]]).tolist()
    [[[[0.0, 1.0], [0.0, 2.0]]], [[[3.0, 4.0], [0.0, 0.0]]]]
    """
    arrays, table = bars_table(samples, dims, rows)
    bars = torch.cat(arrays) if arrays else torch.zeros(0, 2)
    return torch.nn.functional.pad(bars, (0, 0, 1, 0))[torch.from_numpy(table)]
