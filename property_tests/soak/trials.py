"""A trial is a case and the switches that are forced on it. One line of text names it."""

from functools import lru_cache, partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from pllay_ref.oracle import RECORDS
from property_tests.soak import betti, distances, graphs, loops, measures, persistence
from property_tests.soak.case import Size
from property_tests.soak.recorded import recorded
from property_tests.soak.switches import SWITCHES, forced

ANY_SIZE = persistence.CASES | graphs.CASES | measures.CASES | distances.CASES
ANY_SIZE |= loops.CASES | betti.CASES
STAGES = ANY_SIZE | {
    name: partial(recorded, record)
    for name, record in RECORDS.items()
    if record.twin and name not in ANY_SIZE
}


@lru_cache(maxsize=1)  # a case keeps its witness's answer, for the next switches
def _case(stage, size, seed):
    return STAGES[stage](np.random.default_rng([crc32(stage.encode()), size, seed]), size, seed)


class Trial(NamedTuple):
    stage: str
    size: Size
    seed: int
    switches: dict

    @property
    def case(self):
        return _case(self.stage, self.size, self.seed)

    def at_extremes(self, name):
        """The trial with this switch low, and with it high."""
        values = SWITCHES[name].low, SWITCHES[name].high
        return [self._replace(switches=self.switches | {name: value}) for value in values]

    def run(self):
        case = self.case
        with forced(self.switches):
            return case.run()

    def check(self):
        """Raise unless the package and the witness agree."""
        try:
            self.case.judge(self.run())
        except Exception as error:
            error.add_note(str(self))
            raise

    def __str__(self):
        forcing = (f"{name}={value!r}" for name, value in self.switches.items())
        words = self.stage, self.size.name, str(self.seed), *forcing
        return f"python -m property_tests.soak --again {' '.join(words)}"

    @classmethod
    def read(cls, stage, size, seed, *forcing):
        """From the words that follow `--again`."""
        values = dict(word.split("=") for word in forcing)
        numbers = {n: int(v) if v.lstrip("-").isdigit() else float(v) for n, v in values.items()}
        return cls(stage, Size[size], int(seed), numbers)
