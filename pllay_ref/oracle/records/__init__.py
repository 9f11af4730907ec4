"""The records of the package's stages. Each module here registers its own, and is found by name."""

import importlib
import pkgutil

from ..record import RECORDS

__all__ = ["RECORDS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
