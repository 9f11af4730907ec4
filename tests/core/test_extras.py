import sys

import pytest

from pllay_ref._core.extras import require


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        require("matplotlib", "plot")
