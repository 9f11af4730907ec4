"""Backends: objects that give a candidate for each stage that they have."""

import difflib
import importlib
import inspect
import os
import pkgutil
import sys
from functools import partial
from typing import Any

import numpy as np

from ..._nested.padded import padded_vjp
from ..._nested.tree import map_parts
from ...compose import Sequential, pull_through
from ...diagrams import Diagrams
from ...stage import Gradients, Stage
from ..judge.candidate import Candidate, as_gradients
from ..judge.compare import read_accuracy
from ..precision import read_dtype
from ..record import RECORDS


def reference(stage: Stage, diagrams: bool | None = None) -> Candidate:
    """`stage` itself as a candidate, to wrap or to fill a gap in a backend with.

    Parameters
    ----------
    stage
        Any stage.
    diagrams
        True for a stage of your own that takes `Diagrams`, and does not say so in `takes`.

    Examples
    --------
    >>> from pllay_ref import Cubical, oracle
    >>> bars, pullback = oracle.reference(Cubical(1))([0.0, 2.0, 1.0])
    >>> bars.tolist()
    [[[0.0, inf], [1.0, 2.0]]]
    """
    return lambda x: padded_vjp(stage, x, Diagrams if diagrams else None)


def load_backend(name: str) -> Any:
    """A backend by its name, from the current folder or the path. A class is instantiated.

    Parameters
    ----------
    name
        "module:attribute", "file.py:attribute", or a module that is itself the backend.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> oracle.load_backend("types:SimpleNamespace")
    namespace()
    """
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


def loader_of(backend: Any, name: str | None) -> str | None:
    """An expression that gives `backend`, which was loaded as `name`, in another process."""
    if type(backend).__module__.startswith("pllay_ref.oracle."):
        return f"oracle.{backend!r}"
    name = name or _name_of(backend)
    return name and f"oracle.load_backend({name!r})"


def refuse_misspellings(backend: Any) -> None:
    """A function whose name is almost that of a stage that `backend` lacks would go unchecked."""
    lacking = {name.lower(): name for name in RECORDS if not hasattr(backend, name)}
    for name in sorted(set(dir(backend)) - set(RECORDS)):
        close = difflib.get_close_matches(name.lower(), lacking, 1, 0.8)
        if close and name[0].isupper() and inspect.isroutine(getattr(backend, name)):
            raise ValueError(
                f"the backend has {name}, which is no stage: rename it to {lacking[close[0]]}, or "
                "if it is a helper, start its name in lower case"
            )


def _name_of(backend: Any) -> str | None:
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


def dtype_of(backend: Any) -> Any:
    """The precision that `backend` declares."""
    return read_dtype(getattr(backend, "dtype", np.float64))


def accuracy_of(backend: Any, name: str) -> float:
    """The relative error that `backend` declares for a stage, or 0."""
    declared = getattr(backend, "accuracy", {})
    if not hasattr(declared, "keys") or set(declared) - set(RECORDS):
        raise ValueError(
            f'backend.accuracy is {declared!r}: write it as {{"WassersteinLoss": 0.01}}'
        )
    return read_accuracy(declared.get(name, 0), f"backend.accuracy[{name!r}]")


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


def offer(backend: Any, stage: Stage, name: str | None = None) -> Candidate | None:
    """The candidate that the suite gets from `backend` for `stage`, or `None`.

    Parameters
    ----------
    backend, stage
        A backend, and the reference stage. Diagrams get the rows that its `shapes` declare.
    name
        The backend's attribute, if it is not the name of the stage's class, as for a fused row.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from pllay_ref import Rips, oracle
    >>> oracle.offer(SimpleNamespace(Cubical=oracle.reference), Rips()) is None
    True
    """
    name = name or type(stage).__name__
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
        back: Any
        y, back = candidate(map_parts(filled, x))

        def pullback(dy: Any) -> Gradients:
            dx, params = as_gradients(back(dy))
            return Gradients(map_parts(lambda p, g: g[..., : p.shape[-2], :], x, dx), params)

        return y, back and pullback

    return fixed


def chain(backend: Any, pipeline: Sequential) -> Any:
    """A candidate made of a backend's own stages in turn, or `NotImplemented` if it lacks one.

    Parameters
    ----------
    backend, pipeline
        A backend, and the reference `Sequential`.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> class Backend:
    ...     Cubical = Landscape = staticmethod(oracle.reference)
    ...     def CubicalLandscape(self, stage):
    ...         return oracle.chain(self, stage)
    >>> oracle.check(Backend, ["CubicalLandscape"], cases=2).require()
    """
    candidates = [offer(backend, stage) for stage in pipeline.stages]
    if any(part is None for part in candidates):
        return NotImplemented

    def candidate(x: Any) -> Any:
        pullbacks: list[Any] = []
        for part in filter(None, candidates):
            x, back = part(x)
            pullbacks.append(back)
        steps = [lambda dy, back=back: as_gradients(back(dy)) for back in pullbacks]
        return x, partial(pull_through, steps) if all(pullbacks) else None

    return candidate
