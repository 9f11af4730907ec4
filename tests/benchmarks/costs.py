"""Us against ourselves: threads, backward passes, small calls, growth, Ctrl-C and start-up."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial

import numpy as np

from pllay_ref import (
    Alpha,
    Cubical,
    Diagrams,
    Grid,
    PLLay,
    PointDTM,
    Rips,
    WeightDTM,
    set_threads,
)

from . import inputs
from .inputs import DIGIT_LANDSCAPE, DIGIT_M0, ORBIT_GRID, ORBIT_M0, digit_grid, orbits, uniform
from .measure import duration, megabytes, peak_memory, times

# A row makes a stage and its input.
BATCHES = {
    "WeightDTM, 1,024 digits": lambda: (WeightDTM(digit_grid(), DIGIT_M0), inputs.digits(1024)),
    "PointDTM, 256 orbits": lambda: (PointDTM(ORBIT_GRID, ORBIT_M0), orbits(256)),
    "Cubical, 4,096 random 28×28 images": lambda: (Cubical(2), uniform(4096, 28, 28)),
    "Cubical, 16 random 32³ volumes": lambda: (Cubical(3), uniform(16, 32, 32, 32)),
    "Rips, 40 orbits": lambda: (Rips(), orbits(40)),
    "Alpha, 40 orbits": lambda: (Alpha(), orbits(40)),
    "Landscape, 4,096 diagrams": lambda: (DIGIT_LANDSCAPE, Cubical(2)(uniform(4096, 28, 28))),
    "1,024 digits to landscapes": lambda: (inputs.digit_pipeline(), inputs.digits(1024)),
    "256 orbits to landscapes": lambda: (inputs.orbit_pipeline(), orbits(256)),
}


def _backward(stage, x):
    """The backward pass as a call, with a cotangent that is nowhere zero."""
    y, pullback = stage.vjp(x)
    return partial(pullback, np.ones_like(y.bars if isinstance(y, Diagrams) else y))


def _both_ways(stage, x):
    return _backward(stage, x)()


def threads(bench):
    def measure(make):
        stage, x = make()

        def call(count):
            set_threads(count)
            y = stage(x)
            return y.bars if isinstance(y, Diagrams) else y

        if not np.array_equal(call(1), call(2)):
            raise SystemExit(f"{stage} gives another answer on two threads")
        two, one, ratio = bench.in_turns(partial(call, 2), partial(call, 1))
        return [duration(one), duration(two), times(ratio)]

    columns = ["work", "one thread", "two threads", "speed-up"]
    bench.table("Two cores", columns, BATCHES, measure)


def backward(bench):
    def measure(make):
        stage, x = make()
        forth, back, ratio = bench.in_turns(partial(stage.vjp, x), _backward(stage, x))
        return [duration(forth), duration(back), times(ratio)]

    columns = ["work", "forward", "backward", "backward over forward"]
    bench.table("Backward passes", columns, BATCHES, measure)


SMALL = {
    "WeightDTM, 5×5": lambda: (WeightDTM(digit_grid(5), 0.3), uniform(5, 5)),
    "PointDTM, 8 points on 5×5": lambda: (PointDTM(Grid([(0, 1)] * 2, (5, 5)), 0.3), uniform(8, 2)),
    "Cubical, 5×5": lambda: (Cubical(2), uniform(5, 5)),
    "Rips, 8 points": lambda: (Rips(), uniform(8, 2)),
    "Alpha, 8 points": lambda: (Alpha(), uniform(8, 2)),
    "Landscape, of 5×5": lambda: (DIGIT_LANDSCAPE, Cubical(2)(uniform(5, 5))),
    "PLLay, 4 units": lambda: (PLLay(DIGIT_LANDSCAPE, 4, rng=0), Cubical(2)(uniform(5, 5))),
}


def small_calls(bench):
    def hundred(call):
        return lambda: [call() for _ in range(100)]

    def measure(make):
        stage, x = make()
        forth, back, _ = bench.in_turns(hundred(partial(stage, x)), hundred(_backward(stage, x)))
        return [duration(forth / 100), duration(back / 100)]

    bench.table("One small sample", ["work", "forward", "backward"], SMALL, measure)


def _sparse_rips(points):
    return Rips(threshold=inputs.twenty_neighbours(points)), uniform(points, 2)


def _weight_dtm(side):
    return WeightDTM(digit_grid(side), DIGIT_M0), uniform(side, side)


# How many times more work the job needs, a stage and input for any size, and the two sizes.
GROWTH = {
    "Cubical, 256 → 2,560 images": (10, lambda n: (Cubical(2), uniform(n, 28, 28)), 256, 2560),
    "Cubical, 1024² → 3238² pixels": (10, lambda n: (Cubical(2), uniform(n, n)), 1024, 3238),
    "Cubical, 64³ → 138³ voxels": (10, lambda n: (Cubical(3), uniform(n, n, n)), 64, 138),
    "Rips, an orbit of 1,000 → 10,000 points": (
        10,
        lambda n: (Rips(), orbits(1, n)),
        1000,
        10_000,
    ),
    "Rips, 500 → 5,000 Gaussian points in 16-D (edges)": (
        100,
        lambda n: (Rips(), inputs.gaussian(n, 16)),
        500,
        5000,
    ),
    "Rips to H2, 200 → 431 points on a sphere (triangles)": (
        10,
        lambda n: (Rips(2), inputs.sphere(n)),
        200,
        431,
    ),
    "Rips, 10,000 → 100,000 points with 20 neighbours each": (10, _sparse_rips, 10_000, 100_000),
    "WeightDTM, 28² → 280² pixels (pixels × neighbours)": (10_000, _weight_dtm, 28, 280),
    "PointDTM, 64 → 640 orbits": (
        10,
        lambda n: (PointDTM(ORBIT_GRID, ORBIT_M0), orbits(n)),
        64,
        640,
    ),
    "64 → 640 digits to landscapes": (
        10,
        lambda n: (inputs.digit_pipeline(), inputs.digits(n)),
        64,
        640,
    ),
    "64 → 640 orbits to landscapes": (10, lambda n: (inputs.orbit_pipeline(), orbits(n)), 64, 640),
}


def growth(bench):
    def measure(row):
        factor, make, *sizes = row
        calls = [partial(_both_ways, *make(size)) for size in sizes]
        calls[0]()  # compiling takes memory too
        little, much = map(peak_memory, calls)
        short, long, ratio = bench.in_turns(*calls)
        return [
            f"{factor:,}×",
            f"{duration(short)} → {duration(long)} ({times(ratio)})",
            f"{megabytes(little)} → {megabytes(much)} ({times(much / little)})",
        ]

    columns = ["work, forward and backward", "the job grows", "time", "peak memory"]
    bench.table("Growth", columns, GROWTH, measure)


LONG = {
    "WeightDTM, 2,000 images of 100×100": lambda: (_weight_dtm(100)[0], uniform(2000, 100, 100)),
    "Cubical, 50 random 64³ volumes": lambda: (Cubical(3), uniform(50, 64, 64, 64)),
    "Rips, 1,000 orbits": lambda: (Rips(), orbits(1000)),
    "Rips to H2, one cloud of 800 points on a sphere": lambda: (Rips(2), inputs.sphere(800)),
    "10,000 orbits to landscapes": lambda: (inputs.orbit_pipeline(), orbits(10_000)),
}


def _latency(stage, x, count, delay=0.3):
    """From a SIGINT that this process sends itself, to the `KeyboardInterrupt` out of the call."""
    set_threads(count)
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    due = time.perf_counter() + delay
    try:
        timer.start()
        while True:
            stage(x)
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()
        for thread in threading.enumerate():  # What was abandoned must not slow the next row.
            if thread.daemon and type(thread).__module__.startswith("pllay_ref"):
                thread.join()


def interrupt(bench):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def measure(make):
        stage, x = make()
        stage(x[:1] if x.ndim > 2 else x[:100])  # Compiling is not timed.
        return [duration(max(_latency(stage, x, count) for _ in range(3))) for count in (1, 2)]

    columns = ["work", "one thread", "two threads"]
    bench.table("From Ctrl-C to the prompt, worst of three", columns, LONG, measure)


_FIRST_CALL = """
import time
start = time.{clock}()
import numpy as np
from pllay_ref import Cubical, Grid, Landscape, PLLay, PointDTM, Rips, Sequential, WeightDTM
grid = Grid([(0, 1)] * 2, (28, 28))
layer = Sequential({stages}, PLLay(Landscape(np.linspace(0, 0.3, 25), 2), 32, rng=0))
y, pullback = layer.vjp(np.random.default_rng(0).random({shape}))
pullback(np.ones_like(y))
print(time.{clock}() - start)
"""
FIRST_CALLS = {
    "PointDTM, Cubical, PLLay": ("PointDTM(grid, 0.02), Cubical(2)", (16, 100, 2)),
    "WeightDTM, Cubical, PLLay": ("WeightDTM(grid, 0.05), Cubical(2)", (16, 28, 28)),
    "Rips of 30 points, PLLay": ("Rips()", (1, 30, 2)),
    "Rips of 100 points, PLLay": ("Rips()", (16, 100, 2)),
    "Rips of 1,000 points in the plane, PLLay": ("Rips()", (2, 1000, 2)),
}


def startup(bench):
    def measure(row):
        script = _FIRST_CALL.format(clock=bench.clock.__name__, stages=row[0], shape=row[1])
        with tempfile.TemporaryDirectory() as cache:
            command, env = [sys.executable, "-c", script], os.environ | {"NUMBA_CACHE_DIR": cache}
            return [duration(float(subprocess.check_output(command, env=env))) for _ in range(2)]

    columns = ["imports, forward and backward, in a new process", "compiling", "from the cache"]
    bench.table("The first call", columns, FIRST_CALLS, measure)
