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

SEEDS = 200  # the most cases of one stage


def telling_trials():
    """The trial for each switch that has one."""
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-m", __name__],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PLLAY_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    found = json.loads(run.stdout)
    return {name: Trial(stage, Size.small, *rest) for name, (stage, _, *rest) in found.items()}


def _lines(trial):
    """How often each line of the package runs."""
    counts, root, before = Counter(), str(Path(pllay_ref.__file__).parent), sys.gettrace()

    def count(frame, event, argument):
        counts[frame.f_code.co_filename, frame.f_lineno] += 1
        return count

    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.startswith(root) else None)
    try:
        trial.run()
    finally:
        sys.settrace(before)
    return counts


def _family(name):
    """The folder of a switch, such as `distances` or `persistence.rips`; or its layer's module."""
    *folders, module, _ = name.split(".")
    return (module,) if folders == ["layers"] else tuple(folders[:2])


class _Search:
    def __init__(self):
        self.found, self.read = {}, set()
        self.used = defaultdict(set)  # the switches that each stage has read
        self.gates, self.tries = set(), Counter()  # a gate has an extreme that leads to others
        names = {switch: name for name, switch in SWITCHES.items()}
        Switch.value = property(
            lambda switch: self.read.add(names[switch]) or vars(switch)["value"],
            lambda switch, value: vars(switch).update(value=value),
        )

    def run(self):
        """The next case is of the stage with the most promise for each case that it has had."""
        cases = Counter()

        def priority(stage):
            """A family that no stage has used yet may be any stage's, and so gives hope."""
            unknown = self.waiting() - {_family(n) for used in self.used.values() for n in used}
            hope = 0 if not unknown else 10 if stage in ANY_SIZE else 1
            return 0 if cases[stage] == SEEDS else (self.promise(stage) + hope) / (1 + cases[stage])

        while priority(stage := max(STAGES, key=priority)):
            seed = cases[stage]
            self.explore(Trial(stage, Size.small, seed, extremes(seed)), set())
            cases[stage] += 1
        return self.found

    def waiting(self):
        return set(map(_family, SWITCHES.keys() - self.found))

    def promise(self, stage):
        """How many switches the stage has read, of the families in which some still wait."""
        waiting = self.waiting()
        return sum(_family(name) in waiting for name in self.used[stage])

    def explore(self, trial, seen):
        """Try the switches that `trial` reads beyond those `seen`, and go on through the gates."""
        run = trial.case.run
        with forced(trial.switches):
            self.read.clear()
            run()
            new = self.read - seen
        self.used[trial.stage] |= new
        for name in sorted(new):
            low, high = trial.at_extremes(name)
            if name not in self.found and _lines(low) != _lines(high):
                self.found[name] = trial
            if _family(name) in self.waiting() and (name in self.gates or self.tries[name] < 4):
                self.tries[name] += 1
                if self.explore(low, seen | new) | self.explore(high, seen | new):
                    self.gates.add(name)
        return bool(new)


if __name__ == "__main__":
    print(json.dumps(_Search().run()))
