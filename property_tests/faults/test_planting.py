"""Quick checks that the catalogue still fits the source, and that the harness can tell."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from property_tests.evidence import assert_at_most, assert_attains, ledger, non_trivial
from property_tests.faults.planting import FAULTS, ROOT, Fault, planted


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_changes_one_place(name):
    fault = FAULTS[name]
    source = (ROOT / "pllay_ref" / fault.file).read_text(encoding="utf-8")
    assert ast.dump(ast.parse(fault.planted_in(source))) != ast.dump(ast.parse(source))
    assert (ROOT / "property_tests" / f"test_{fault.suspect}.py").exists()


def test_a_fault_is_taken_out_again(tmp_path):
    path = tmp_path / "pllay_ref" / "a.py"
    path.parent.mkdir()
    path.write_text("x = 1")
    written = path.stat().st_mtime_ns
    with planted(Fault("a.py", "1", "2", ""), tmp_path):
        assert path.read_text() == "x = 2"
    assert (path.read_text(), path.stat().st_mtime_ns) == ("x = 1", written)


def test_vacuous_loose_and_false_claims_fail():
    @non_trivial(0.1)
    @given(st.floats(0, 1))
    def vacuous(bound):
        assert_at_most(0, bound, size=1)

    with pytest.raises(AssertionError, match="vacuous"):
        vacuous()
    with pytest.raises(AssertionError, match="off by"):
        assert_attains(1 - 1e-9, 1, size=1)
    with pytest.raises(AssertionError, match="exceeds"):
        assert_at_most(1 + 1e-9, 1, size=1)
    ledger.clear()  # these were no evidence for any claim
