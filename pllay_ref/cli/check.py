"""`pllay check`, `pllay vectors` and `pllay verify`: judge another implementation."""

import argparse
import sys
from typing import Any


def add_parsers(commands: Any) -> None:
    check = commands.add_parser("check", help="judge a Python backend on generated cases")
    check.add_argument("backend", metavar="MODULE:BACKEND", help="such as my_layers:backend")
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
    for parser, cases in ((check, 40), (vectors, 8)):
        text = "cases of each kind (generic, ties, edge) for each stage (default: %(default)s)"
        parser.add_argument("--cases", type=int, default=cases, metavar="N", help=text)
        parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _check(arguments: argparse.Namespace) -> int:
    from ..oracle import check

    a = arguments
    return _show(check(a.backend, a.stages, a.cases, a.seed, progress=True))


def _vectors(arguments: argparse.Namespace) -> int:
    from ..oracle import write_vectors

    a = arguments
    names = write_vectors(a.folder, a.stages, a.cases, a.seed, a.dtype)
    print(f"wrote {len(names)} cases to {a.folder}: put each one's results in its answer/ folder")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from ..oracle import verify

    return _show(verify(arguments.folder, arguments.stages))


def _show(result: Any) -> int:
    encoding = sys.stdout.encoding or "utf-8"  # a Windows pipe has no √
    print(str(result).encode(encoding, "backslashreplace").decode(encoding))
    return 0 if result.ok else 1
