import re
from pathlib import Path

from pllay_ref import _core


def test_the_core_imports_nothing_above_it():
    upward = re.compile(r"^\s*(from \.\.|(from|import) pllay_ref)", re.MULTILINE)
    files = list(Path(_core.__file__).parent.glob("*.py"))
    assert files and [file.name for file in files if upward.search(file.read_text("utf-8"))] == []
