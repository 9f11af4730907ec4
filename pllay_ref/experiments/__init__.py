"""The papers' experiments: data sets, models, and sweeps over them."""

import importlib

from .._core.checks import choice
from .experiment import Experiment

NAMES = ("orbit5k", "mnist", "mpeg7", "graphs", "moons")


def get(name: str) -> Experiment:
    """The experiment of that name: `EXPERIMENT` in the module of that name."""
    return importlib.import_module(f"{__name__}.{choice(name, 'name', NAMES)}").EXPERIMENT
