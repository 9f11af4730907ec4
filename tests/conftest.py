import os
from pathlib import Path

import pytest

import tests.profiles
import tests.without_gudhi  # noqa: F401


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("PLLAY_DATA"):
        pytest.skip("PLLAY_DATA does not name the folder of public data sets")
    return Path(os.environ["PLLAY_DATA"])
