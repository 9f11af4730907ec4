"""Backends: objects that give a candidate for each stage that they have."""

import importlib
import os
import pkgutil
import sys
from typing import Any

import numpy as np

from .._core.padded import padded_vjp
from .._core.tree import map_parts
from ..compose import Sequential, prefixed
from ..diagrams import Diagrams
from ..stage import Gradients, Stage
from .answers import Candidate
from .comparison import read_dtype
from .record import RECORDS


def reference(stage: Stage, diagrams: bool | None = None) -> Candidate:
    """`stage` itself as a candidate. `diagrams=True` stands in for `stage.takes = Diagrams`."""
    return lambda x: padded_vjp(stage, x, Diagrams if diagrams else None)


def load_backend(name: str) -> Any:
    """The backend `"module:attribute"`, from the current folder or the path. A class is called."""
    if os.getcwd() not in sys.path and "" not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    module, _, attribute = name.partition(":")
    if module.endswith(".py"):  # as a shell completes it
        folder, module = os.path.split(os.path.abspath(module.removesuffix(".py")))
        while os.path.isfile(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
        sys.path.insert(0, folder)
    try:
        backend = pkgutil.resolve_name(f"{module}:{attribute}")
        return backend() if isinstance(backend, type) else backend
    except Exception as error:  # importing runs the user's code
        raise ValueError(
            f"cannot load the backend {name!r}, which must be module:attribute: "
            f"{type(error).__name__}: {error}"
        ) from error


def name_of(backend: Any) -> str | None:
    """A name under which `load_backend` finds `backend` in another process, if it has one."""
    for key, module in sys.modules.copy().items():
        members = getattr(module, "__dict__", {})
        if members.get("__name__") in ("__main__", "__mp_main__"):  # the running script
            continue
        if module is backend:
            return key
        for attribute, value in list(members.items()):
            stateless = value is type(backend) and not getattr(backend, "__dict__", True)
            if (value is backend or stateless) and attribute.isidentifier():
                # pytest imports a test file under a name that only pytest can find.
                place = os.path.relpath(members["__file__"]) if "@pytest_ar" in members else key
                return f"{place}:{attribute}"
    return None


def dtype_of(backend: Any) -> np.dtype:
    """The precision that `backend` declares."""
    return read_dtype(getattr(backend, "dtype", np.float64))


def shape_of(backend: Any, name: str) -> tuple[int | None, ...] | None:
    """The input shape that `backend` declares for a stage: a batch axis, then a sample's axes."""
    shapes = getattr(backend, "shapes", {})
    if not hasattr(shapes, "keys") or set(shapes) - (set(RECORDS) - {"Each"}):
        raise ValueError(f"backend.shapes is {shapes!r}: it must map stages' names to shapes")
    if (shape := shapes.get(name)) is None:
        return None
    valid = isinstance(shape, tuple | list) and len(shape) > 1
    if not valid or not all(n is None or (isinstance(n, int) and n > 0) for n in shape):
        raise ValueError(
            f"backend.shapes[{name!r}] is {shape!r}: give the batch axis, then a sample's axes, "
            "each a positive number or None, as in (None, 28, 28)"
        )
    return tuple(shape)


def offer(backend: Any, stage: Stage) -> Candidate | None:
    """The candidate that `backend` has for `stage`, or `None`. Diagrams get its fixed rows."""
    name = type(stage).__name__
    if (make := getattr(backend, name, None)) in (None, NotImplemented):
        return None
    try:
        candidate = make(stage)
        if candidate is NotImplemented:
            return None
        if not callable(candidate):
            raise TypeError(f"backend.{name} returned {candidate!r}, not a candidate")
    except Exception as error:
        return _raising(error)
    shape = shape_of(backend, name)
    if shape and len(shape) == 4 and shape[2] and Diagrams in np.ravel(stage.takes):
        return _with_rows(candidate, shape[2])
    return candidate


def _raising(error: Exception) -> Candidate:
    """A backend that fails to make a candidate is wrong in the same way as one that fails in it."""

    def candidate(x: Any) -> Any:
        raise error

    return candidate


def _with_rows(candidate: Candidate, rows: int) -> Candidate:
    def filled(padded: Any) -> Any:
        return np.pad(padded, [*[(0, 0)] * (padded.ndim - 2), (0, rows - padded.shape[-2]), (0, 0)])

    def fixed(x: Any) -> Any:
        y, back = candidate(map_parts(filled, x))

        def pullback(dy: Any) -> Gradients:
            dx, params = as_gradients(back(dy))
            return Gradients(map_parts(lambda p, g: g[..., : p.shape[-2], :], x, dx), params)

        return y, pullback

    return fixed


def as_gradients(result: Any) -> Gradients:
    """What a pullback returned, with or without the parameters' gradients."""
    return result if isinstance(result, Gradients) else Gradients(result, {})


def chain(backend: Any, pipeline: Sequential) -> Any:
    """A candidate for `pipeline` made of the backend's own stages, or `NotImplemented`."""
    candidates = [offer(backend, stage) for stage in pipeline.stages]
    if any(part is None for part in candidates):
        return NotImplemented

    def candidate(x: Any) -> Any:
        pullbacks = []
        for part in filter(None, candidates):
            x, back = part(x)
            pullbacks.append(back)

        def pullback(dy: Any) -> Gradients:
            params = []
            for back in reversed(pullbacks):
                dy, own = as_gradients(back(dy))
                params.append(own)
            return Gradients(dy, prefixed(params[::-1]))

        return x, pullback

    return candidate
