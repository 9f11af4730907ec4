"""No switch changes a result: at either extreme, bars, cells and gradients are the twin's.

A kernel changes its ways only on large input, which the twins are too slow for. Forcing its
switches takes small input along those ways. Nothing here lists a switch.
"""

import pytest

from property_tests.soak.case import Size
from property_tests.soak.reach import telling_trials
from property_tests.soak.switches import SWITCHES, extremes
from property_tests.soak.trials import ANY_SIZE, STAGES, Trial


@pytest.mark.parametrize("stage", STAGES)
def test_all_switches_at_both_extremes(stage):
    for seed in range(16 if stage in ANY_SIZE else 1):
        for switches in [{}, *(extremes(seed, turn) for turn in range(3))]:
            Trial(stage, Size.small, seed, switches).check()


def test_each_switch_is_reached_and_right_at_both_extremes():
    trials = telling_trials()
    assert trials.keys() == SWITCHES.keys(), (
        f"in no case do the extremes of {sorted(SWITCHES.keys() - trials)} run different lines: "
        "move them further apart, or add a case to property_tests/soak"
    )
    for name, trial in trials.items():
        for extreme in trial.at_extremes(name):
            extreme.check()


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_lies_between_its_extremes(name):
    switch = SWITCHES[name]
    assert switch.low <= switch.value <= switch.high
    assert type(switch.low) is type(switch.value) is type(switch.high)
