"""Plant each fault in a temporary copy of the package, and name the test that catches it."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from .planting import FAULTS, catcher, copy_project


def main():
    parser = argparse.ArgumentParser(prog="python -m property_tests.faults", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="FAULT", help="from catalogue.toml; default all"
    )
    names = parser.parse_args().names or list(FAULTS)
    if unknown := [name for name in names if name not in FAULTS]:
        parser.error(f"there is no fault {unknown[0]!r}: choose from {', '.join(FAULTS)}")

    caught = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        copy_project(folder)
        for name in names:
            try:
                test = catcher(FAULTS[name], folder)
            except (RuntimeError, ValueError, subprocess.TimeoutExpired) as error:
                print(f"{name:42} UNDECIDED: {error}", flush=True)
            else:
                print(f"{name:42} {test or 'SURVIVED'}", flush=True)
                caught += test is not None
    print(f"{caught} of {len(names)} faults were caught.")
    return int(caught < len(names))


if __name__ == "__main__":
    sys.exit(main())
