"""The large run: no false alarm on the independent backends, in both precisions.

    python -m tests.frameworks.witness --data DIR [--frameworks torch jax] [--count 1000]

DIR holds MNIST's `t10k-images-idx3-ubyte.gz`.
"""

import argparse
import importlib
import itertools
import sys
import time
from pathlib import Path

import numpy as np

from pllay_ref import Cubical, Grid, Landscape, PLLay, Sequential, WeightDTM, oracle
from pllay_ref.experiments.digits import read_idx


def pipelines():
    """The paper's layers on a digit's values, and on its DTM."""
    grid = Grid([(-1, 1)] * 2, (28, 28))
    raw = PLLay(Landscape(np.linspace(0.05, 0.95, 18), 3), 4, rng=0)
    smooth = PLLay(Landscape(np.linspace(0.06, 0.3, 25), 2), 4, rng=0)
    return {
        "raw": Sequential(Cubical(2), raw),
        "dtm": Sequential(WeightDTM(grid, 0.05), Cubical(2), smooth),
    }


def digit_reports(backend, stage, digits, batch=4):
    for start in range(0, len(digits), batch):
        x = digits[start : start + batch]
        yield oracle.compare(stage, oracle.offer(backend, stage), x, backend.dtype)


def on_digits(backend, stage, digits):
    reports = list(digit_reports(backend, stage, digits))
    alarms = [report for report in reports if not report.ok]
    tied, deferred = (sum(getattr(r, key) for r in reports) for key in ("tied", "deferred"))
    return alarms, f"{len(digits)} digits, {tied} on other branches, {deferred} left to nearby"


def on_cases(backend, count):
    stages = sum(hasattr(backend, name) for name in oracle.RECORDS)
    result = oracle.check(backend, cases=-(-count // (3 * stages)))
    done = sum(n for row in result.passed.values() for key, n in row.items() if key != "values")
    return result.failures, f"{done} cases"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--frameworks", nargs="+", default=["torch", "jax"])
    parser.add_argument("--inputs", nargs="+", default=["generated", "raw", "dtm"])
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    digits = read_idx(arguments.data / "t10k-images-idx3-ubyte.gz", 3)[: arguments.count] / 255
    failed = False
    for framework, inputs, dtype in itertools.product(
        arguments.frameworks, arguments.inputs, ("float64", "float32")
    ):
        backend = getattr(importlib.import_module(f"{__package__}.{framework}_backend"), dtype)
        start = time.process_time()
        if inputs == "generated":
            alarms, summary = on_cases(backend, arguments.count)
        else:
            alarms, summary = on_digits(backend, pipelines()[inputs], digits)
        seconds = time.process_time() - start
        line = f"{framework} {dtype} {inputs}: {len(alarms)} alarms in {summary}, {seconds:.0f} s"
        print(*alarms, line, sep="\n", flush=True)
        failed |= bool(alarms)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
