"""The `pllay` command. Each module here adds its subcommands with `add_parsers`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .._core.checks import choice
from .._core.extras import require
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
        if picture := getattr(arguments, "plot", None):
            _check_picture(picture)
        return arguments.run(arguments)
    except (ValueError, OSError, ImportError) as error:
        print(f"pllay: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pllay: interrupted", file=sys.stderr)
        return 130


def _check_picture(path: Path) -> None:
    """Refuse now what would otherwise fail after the work."""
    canvas = require("matplotlib.backend_bases", "plot").FigureCanvasBase
    choice(path.suffix[1:].lower(), "the ending of --plot", canvas.get_supported_filetypes())
    if not path.parent.is_dir():
        raise FileNotFoundError(f"--plot: there is no folder {path.parent}: make it first")
