"""The C++ of Betti matching's authors, from `pip install --no-deps topolosses==0.2.0`.

Its package imports PyTorch and more, so the compiled module is loaded by its path.
"""

import functools
import importlib.util
from pathlib import Path


@functools.cache
def betti_matching():
    """The compiled module, or `None` if it is not installed. It can be loaded only once."""
    package = importlib.util.find_spec("topolosses")
    if package is None:
        return None
    path = next(Path(package.origin).parent.rglob("betti_matching*.so"))
    spec = importlib.util.spec_from_file_location("betti_matching", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
