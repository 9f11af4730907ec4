"""Optional libraries, imported where they are used."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """`module`, or an `ImportError` that names the extra which installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs {error.name}: run pip install ".[{extra}]" in a clone of pllay_ref'
        ) from error
