"""GUDHI has no build for Python 3.15. There, a test or a module that imports it is skipped."""

import sys

import pytest


class _Skipping:
    """The last finder, so it is asked only for what is not installed."""

    def find_spec(self, name, path, target=None):
        if name == "gudhi":
            pytest.skip("GUDHI is not installed", allow_module_level=True)


if sys.version_info >= (3, 15):
    sys.meta_path.append(_Skipping())
