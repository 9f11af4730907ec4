"""Search at random for a disagreement between a stage and its witness."""

import argparse
import sys
import threading
import time
import warnings
from collections import Counter, defaultdict

import numpy as np
from tqdm import tqdm

from property_tests.soak.case import Size, choose
from property_tests.soak.switches import SWITCHES, extremes, in_between
from property_tests.soak.trials import ANY_SIZE, STAGES, Trial

SHARES = 0.45, 0.513, 0.035, 0.002  # of the sizes
PATIENCE = 120  # seconds, after which a case is named, since it may never end


def draw(rng, stages):
    """Large cases cross the switches by themselves. On most of the others some are forced."""
    stage, seed = choose(rng, *stages), int(rng.integers(2**32))
    size = Size(rng.choice(len(Size), p=SHARES)) if stage in ANY_SIZE else Size.small
    if size >= Size.large or seed % 11 >= 8:
        return Trial(stage, size, seed, {})
    return Trial(stage, size, seed, extremes(seed) if seed % 11 < 4 else in_between(seed))


def fault(trial):
    """What goes wrong in `trial`, in one line; or `None`."""
    try:
        trial.check()
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return None


def fewest_switches(trial):
    """`trial` without the switches that it fails without."""
    for name in [None, *trial.switches]:
        kept = {
            other: value for other, value in trial.switches.items() if name not in (None, other)
        }
        if kept != trial.switches and fault(fewer := trial._replace(switches=kept)):
            trial = fewer
    return trial


def table(counts):
    """The counts by stage and size, in Markdown. Stages that have only small cases share a row."""
    rows = defaultdict(Counter)
    others = f"{len({stage for stage, _ in counts} - ANY_SIZE.keys())} other stages"
    for (stage, size), count in counts.items():
        rows[stage if stage in ANY_SIZE else others][size] += count
    lines = [["stage", *(size.name for size in Size)], ["---", *["--:"] * len(Size)]]
    for name in [*ANY_SIZE, others]:
        if name in rows:
            lines.append([name, *(f"{rows[name][size]:,}" for size in Size)])
    return "\n".join("| {:18} | {:>7} | {:>7} | {:>7} | {:>7} |".format(*line) for line in lines)


def soak(minutes, seed, stages):
    """Search for so many minutes of CPU time, print the counts, and return the disagreements."""
    rng, counts, failures = np.random.default_rng(seed), Counter(), 0
    start = time.process_time()
    form = "{percentage:3.0f}% |{bar}| {n:.0f} of {total:.0f} s of CPU{postfix}"
    interval = 0.2 if sys.stderr.isatty() else 60
    with tqdm(total=60 * minutes, bar_format=form, mininterval=interval, miniters=0) as progress:
        while progress.n < progress.total:
            trial = draw(rng, stages)
            alarm = threading.Timer(PATIENCE, tqdm.write, [f"Still in\n    {trial}", sys.stderr])
            try:
                alarm.start()
                if fault(trial):
                    failures += 1
                    trial = fewest_switches(trial)
                    progress.write(f"{trial.stage}: {fault(trial)}\n    {trial}")
                    sys.stdout.flush()
            except KeyboardInterrupt:
                progress.write(f"Stopped in\n    {trial}")
                break
            finally:
                alarm.cancel()
            counts[trial.stage, trial.size] += 1
            progress.set_postfix_str(f"{counts.total():,} cases, {failures} wrong", refresh=False)
            progress.update(min(time.process_time() - start, progress.total) - progress.n)
    print(table(counts))
    print(
        f"{counts.total():,} cases and {len(SWITCHES)} switches, with the seed {seed}, in "
        f"{(time.process_time() - start) / 60:.1f} minutes of CPU: {failures} disagreements."
    )
    return failures


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m property_tests.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=1, help="of CPU time; default 1")
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    parser.add_argument("--stages", nargs="+", choices=STAGES, metavar="STAGE", help="default all")
    parser.add_argument("--again", nargs="+", metavar="WORD", help="repeat a case that was printed")
    options = parser.parse_args(arguments)
    if options.again:
        trial = Trial.read(*options.again)
        print(trial.case.text)
        trial.check()
        print("The stage and its witness agree.")
        return 0
    # The stages with kernels of their own get most of the cases.
    stages = options.stages or [*STAGES, *10 * list(ANY_SIZE)]
    return int(soak(options.minutes, options.seed, stages) > 0)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)  # as under pytest
    sys.exit(main())
