"""Run the benchmarks, and print them as Markdown."""

import argparse
import os
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

import pllay_ref

from . import comparisons, costs
from .measure import Bench

SECTIONS = {
    "peers": comparisons.against_peers,
    "threads": costs.threads,
    "backward": costs.backward,
    "small": costs.small_calls,
    "growth": costs.growth,
    "interrupt": costs.interrupt,
    "startup": costs.startup,
}
PACKAGES = [
    "numpy",
    "scipy",
    "numba",
    "gudhi",
    "cripser",
    "ripser",
    "redzed-tda",
    "geoph",
    "giotto-ph",
    "persim",
    "perseus-tda",
    "persist0-tda",
    "pot",
    "topolosses",
]


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"{model[1] if model else platform.processor()}, {os.cpu_count()} CPUs, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, pllay_ref {pllay_ref.__version__}, {versions}."
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)"
    )
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the rows that match")
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="the least time to spend on a row (default: 1)"
    )
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for a busy machine: count CPU time, and leave out what needs the wall clock",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}: choose from {', '.join(SECTIONS)}")
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    bench = Bench(clock, arguments.seconds, arguments.rows)
    print(machine(), "CPU time." if arguments.cpu_time else "Wall-clock time.")
    with threadpool_limits(1):
        for name in arguments.sections or SECTIONS:
            if not (arguments.cpu_time and name in ("threads", "interrupt")):
                pllay_ref.set_threads(1)
                SECTIONS[name](bench)


main()
