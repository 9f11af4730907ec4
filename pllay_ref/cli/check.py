"""`pllay check`, `pllay vectors` and `pllay verify`: judge another implementation."""

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import Any


def add_parsers(commands: Any) -> None:
    check = commands.add_parser("check", help="judge a Python backend on generated cases")
    check.add_argument("backend", metavar="MODULE:BACKEND", help="such as my_layers:backend")
    check.add_argument(
        "--known", type=Path, metavar="FILE", help='known failures, as {"Rips": ["translated"]}'
    )
    vectors = commands.add_parser("vectors", help="write cases for a backend in another language")
    vectors.add_argument("folder", metavar="DIR", help="a new or empty folder")
    vectors.add_argument(
        "--dtype", choices=("float64", "float32"), default="float64", help="the backend's precision"
    )
    verify = commands.add_parser("verify", help="judge the answers to `pllay vectors`")
    verify.add_argument("folder", metavar="DIR", help="the folder that `pllay vectors` wrote")
    for parser, run in ((check, _check), (vectors, _vectors), (verify, _verify)):
        parser.add_argument("--stages", type=_names, metavar="A,B", help="only these stages")
        parser.set_defaults(run=run)
    for parser in (check, verify):
        parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    for parser, cases in ((check, 40), (vectors, 8)):
        text = "generic cases, and cases with ties, for each stage (default: %(default)s)"
        parser.add_argument("--cases", type=int, default=cases, metavar="N", help=text)
        parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _check(arguments: argparse.Namespace) -> int:
    from ..oracle import check

    a = arguments
    try:
        known = a.known and json.loads(a.known.read_bytes())
    except ValueError as error:
        raise ValueError(f"{a.known} is not valid JSON: {error}") from error
    with contextlib.redirect_stdout(sys.stderr):  # what a backend prints must not spoil the JSON
        result = check(a.backend, a.stages, a.cases, a.seed, True, known)
    return _show(result, a.json)


def _vectors(arguments: argparse.Namespace) -> int:
    from ..oracle import write_vectors

    a = arguments
    names = write_vectors(a.folder, a.stages, a.cases, a.seed, a.dtype)
    print(f"wrote {len(names)} cases to {a.folder}: put each one's results in its answer/ folder")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from ..oracle import verify

    return _show(verify(arguments.folder, arguments.stages), arguments.json)


def _show(result: Any, as_json: bool) -> int:
    text = json.dumps(result.as_dict(), indent=1) if as_json else str(result)
    encoding = sys.stdout.encoding or "utf-8"  # a Windows pipe has no √
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return 0 if result.ok else 1
