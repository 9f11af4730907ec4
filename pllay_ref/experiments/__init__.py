"""The papers' experiments: data sets, models, and sweeps over them."""

import importlib
from typing import Any

from .._core.checks import choice
from .experiment import Experiment
from .settings import vary

NAMES = ("orbit5k", "orbit100k", "mnist", "mpeg7", "graphs", "moons")


def get(name: str, protocol: str = "tuned", **settings: Any) -> Experiment:
    """One of the package's experiments, to pass to `sweep`.

    Parameters
    ----------
    name : str
        "orbit5k", "orbit100k", "mnist", "mpeg7", "graphs" or "moons".
    protocol : str
        "tuned" for our settings. The first three also have "paper", for the authors'.
    **settings
        New values, such as `m0=0.05` or `epochs=5`, for every part of every model that has a
        setting of that name. An unknown name raises an error that lists the known ones.

    Examples
    --------
    >>> from pllay_ref import experiments
    >>> experiments.get("orbit5k", "paper", g="affine").default_models
    ('mlp', 'mlp+p')
    """
    protocols = importlib.import_module(f"{__name__}.{choice(name, 'name', NAMES)}").PROTOCOLS
    return vary(protocols[choice(protocol, f"the protocol of {name}", protocols)], settings)
