"""For each switch, a small trial in which its two extremes make the package run different lines.

Kernels cannot be watched, so this runs in a process of its own, with Numba's compiler off.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pllay_ref
from pllay_ref._core.switches import Switch
from property_tests.soak.case import Size
from property_tests.soak.switches import SWITCHES, extremes, forced
from property_tests.soak.trials import ANY_SIZE, STAGES, Trial

ROUNDS = 200  # the most trials of one stage
_ALONE = 6  # the first rounds are for the stages with cases of their own


def telling_trials():
    """The trial for each switch that has one."""
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-m", __name__],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PLLAY_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return {name: _trial(*found) for name, found in json.loads(run.stdout).items()}


def _trial(stage, seed):
    """Other switches are forced too, since one may lie on a route that another opens."""
    return Trial(stage, Size.small, seed, extremes(seed))


def _lines(trial, name, value):
    """How often each line of the package runs."""
    counts, root, before = Counter(), str(Path(pllay_ref.__file__).parent), sys.gettrace()

    def count(frame, event, argument):
        counts[frame.f_code.co_filename, frame.f_lineno] += 1
        return count

    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.startswith(root) else None)
    try:
        trial.run(**{name: value})
    finally:
        sys.settrace(before)
    return counts


def _folder(name):
    return name.rsplit(".", 2)[0]


def _search():
    """A stage goes on while a switch waits in a folder that it, or so far no stage, has used."""
    names, read = {switch: name for name, switch in SWITCHES.items()}, set()
    Switch.value = property(
        lambda switch: read.add(names[switch]) or vars(switch)["value"],
        lambda switch, value: vars(switch).update(value=value),
    )
    found, folders = {}, defaultdict(set)
    for seed in range(ROUNDS):
        for stage in STAGES if seed >= _ALONE else ANY_SIZE:
            waiting = SWITCHES.keys() - found
            others = set().union(*folders.values()) - folders[stage]
            if not waiting or (seed > _ALONE and others.issuperset(map(_folder, waiting))):
                continue
            trial = _trial(stage, seed)
            case = trial.case
            with forced(trial.switches):
                read.clear()
                case.run()
                used = set(read)
            folders[stage].update(map(_folder, used))
            for name in sorted(used & waiting):
                switch = SWITCHES[name]
                if _lines(trial, name, switch.low) != _lines(trial, name, switch.high):
                    found[name] = stage, seed
    return found


if __name__ == "__main__":
    print(json.dumps(_search()))
