"""The soak reports a wrong result, and its line repeats it."""

import pytest

from pllay_ref.persistence import order
from pllay_ref.persistence.cubical import stage
from property_tests.soak.__main__ import main


def test_it_counts_its_cases(capsys):
    assert main(["--minutes", "0.002", "--stages", "Negate"]) == 0
    assert "0 disagreements" in capsys.readouterr().out


def test_it_prints_a_line_that_repeats_a_fault_with_only_the_switch_to_blame(monkeypatch, capsys):
    def faulty(diagrams, sources, batch):
        return scatter(diagrams, sources * (order._SMALL.value > 1), batch)

    scatter = stage.scatter
    monkeypatch.setattr(stage, "scatter", faulty)
    monkeypatch.setattr("time.process_time", iter(range(10**6)).__next__)  # a second a case
    monkeypatch.setattr("property_tests.soak.__main__.SHARES", (0, 1, 0, 0))
    assert main(["--minutes", "0.3", "--stages", "Cubical"]) == 1
    line = next(line for line in capsys.readouterr().out.splitlines() if "--again" in line)
    *_, stage_name, _, _, forcing = words = line.split()[3:]
    assert (stage_name, forcing) == ("Cubical", "persistence.order._SMALL=1")
    with pytest.raises(AssertionError, match="the gradient of sample"):
        main(words)
    assert main(words[:-1]) == 0
