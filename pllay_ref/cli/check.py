"""`pllay check`, `vectors`, `verify` and `clients`: judge another implementation."""

import argparse
import contextlib
import io
import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_DTYPES = "float64", "float32", "float16", "bfloat16"


def add_parsers(commands: Any) -> None:
    check = commands.add_parser("check", help="judge a backend on generated cases")
    either = check.add_mutually_exclusive_group(required=True).add_argument
    either("backend", nargs="?", metavar="MODULE:BACKEND", help="such as my_layers:backend")
    either("--command", metavar='"PROGRAM ARGS"', help="a backend in another process")
    add = check.add_argument_group("with --command").add_argument
    add("--dtype", choices=_DTYPES, help="its precision (default: float64)")
    add("--timeout", type=float, metavar="SECONDS", help="for one case (default: 60)")
    check.add_argument(
        "--known", type=Path, metavar="FILE", help='known failures, as {"Rips": ["translated"]}'
    )
    check.add_argument(
        "--write-known",
        type=Path,
        metavar="FILE",
        help="write the known failures that would turn the run green",
    )
    vectors = commands.add_parser("vectors", help="write cases for a backend in another language")
    vectors.add_argument("folder", metavar="DIR", help="a new or empty folder")
    vectors.add_argument(
        "--dtype", choices=_DTYPES, default="float64", help="the backend's precision"
    )
    verify = commands.add_parser("verify", help="judge the answers to `pllay vectors`")
    verify.add_argument("folder", metavar="DIR", help="the folder that `pllay vectors` wrote")
    verify.add_argument("--values-only", action="store_true", help="ask for no gradients")
    clients = commands.add_parser("clients", help="write the C and Python ends of --command")
    clients.add_argument("folder", nargs="?", default=".", metavar="DIR", help="(default: here)")
    clients.set_defaults(run=_clients)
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
    options = {key: value for key in ("dtype", "timeout") if (value := getattr(a, key)) is not None}
    if options and a.command is None:
        raise ValueError(
            "--dtype and --timeout need --command: a Python backend declares its dtype"
        )
    opened = contextlib.nullcontext(a.backend) if a.command is None else _served(a.command, options)
    _print_anything()
    rows = sys.stderr if a.json else sys.stdout
    # What a backend prints must not spoil the JSON.
    with opened as backend, contextlib.redirect_stdout(sys.stderr):
        result = check(backend, a.stages, a.cases, a.seed, rows, known)
    status = _show(result, a.json, result.details())
    if a.write_known:
        a.write_known.write_text(json.dumps(result.updated_known(), indent=2) + "\n", "utf-8")
        text = f"wrote {a.write_known}: pass it as --known"
        if result.inexcusable:
            text += f". No entry can excuse the failures of {', '.join(result.inexcusable)}"
        print(text, file=sys.stderr)
    return status


@contextlib.contextmanager
def _served(command: str, options: dict[str, Any]) -> Iterator[Any]:
    """The backend of `--command`. SIGTERM acts as Ctrl-C, so no program or folder is left."""
    from ..oracle import Command

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Command(command, **options) as backend:
            yield backend
    finally:
        signal.signal(signal.SIGTERM, before)


def _vectors(arguments: argparse.Namespace) -> int:
    from ..oracle import write_vectors

    a = arguments
    names = write_vectors(a.folder, a.stages, a.cases, a.seed, a.dtype)
    print(f"wrote {len(names)} cases to {a.folder}: put each one's results in its answer/ folder")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from ..oracle import verify

    a = arguments
    _print_anything()
    result = verify(a.folder, a.stages, a.values_only)
    return _show(result, a.json, str(result))


def _clients(arguments: argparse.Namespace) -> int:
    from ..oracle.external.command import copy_clients

    print("wrote", " and ".join(map(str, copy_clients(arguments.folder))))
    return 0


def _print_anything() -> None:
    """A Windows pipe has no √."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _show(result: Any, as_json: bool, text: str) -> int:
    print(json.dumps(result.as_dict(), indent=1) if as_json else text)
    return 0 if result.ok else 1
