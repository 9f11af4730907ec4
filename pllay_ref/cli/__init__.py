"""The `pllay` command. Each module here adds its subcommands with `add_parsers`."""

import argparse
import sys
from collections.abc import Sequence

from .._version import __version__
from . import check, experiment, inspect


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit status: 2 for bad input, 130 for Ctrl-C."""
    parser = argparse.ArgumentParser(prog="pllay", description="The reference PLLay.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (experiment, inspect, check):
        module.add_parsers(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments)
    except (ValueError, OSError, ImportError) as error:
        print(f"pllay: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pllay: interrupted", file=sys.stderr)
        return 130
