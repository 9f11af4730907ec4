"""`pllay inspect FILE`: the longest bars of an image, an array or a table of points."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any


def add_parsers(commands: Any) -> None:
    parser = commands.add_parser(
        "inspect",
        help="the longest bars of an image, a .npy array or a table of points",
        description="Print the longest bars of FILE with their critical cells.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="an image, a .npy array, or a table in text")
    add(
        "--top", type=_count(1, "all"), default=10, metavar="N", help="bars a dimension: 10, or all"
    )
    add("--json", action="store_true", help="print one JSON object instead of the table")
    add("--plot", type=Path, metavar="OUT", help="draw the input, diagram and landscapes to OUT")

    add = parser.add_argument_group("what is computed").add_argument
    add(
        "--filtration",
        choices=("sublevel", "superlevel", "rips", "alpha", "dtm", "dtm-dark"),
        help="default: sublevel for an image, rips for points; the paper uses dtm",
    )
    add("--max-dim", type=_count(0), metavar="D", help="the highest homology dimension")
    add("--threshold", type=float, metavar="T", help="rips: the longest edge")
    add("--m0", type=float, help="dtm: the share of the mass (default 0.05)")
    add("--nodes", type=_count(2), metavar="N", help="dtm: nodes a side (default 200, in 3-D 40)")

    add = parser.add_argument_group("how FILE is read").add_argument
    kinds = ("points", "image", "colour", "distances", "graph", "diagram")
    add("--as", dest="kind", choices=kinds, help="what an array or a table holds")
    add("--frame", type=_count(0, "all"), metavar="N", help="a frame, from 0, or all as a volume")
    add(
        "--channel",
        type=_count(0, "red", "green", "blue", "alpha"),
        metavar="C",
        help="red, green, blue or alpha, not the grey; or a TIFF stack's channel, from 0",
    )
    add("--background", choices=("white", "black", "mask"), help="behind transparent pixels")
    add("--columns", metavar="A,B", help="a table's columns, by name or by position from 1")
    add("--separator", choices=("comma", "semicolon", "tab", "space", "bar"))
    add("--decimal", choices=("point", "comma"), help="the other mark may then group thousands")
    add("--skip", type=_count(0), metavar="N", help="the number of lines above a table's data")


def _count(least: int, *words: str) -> Callable[[str], int | str]:
    def convert(text: str) -> int | str:
        if text.isdecimal() and int(text) >= least:
            return int(text)
        if text in words:
            return text
        other = "".join(f", or {word}" for word in words)
        raise argparse.ArgumentTypeError(f"give a whole number from {least}{other}, not {text!r}")

    return convert


def run(arguments: argparse.Namespace) -> int:
    from .analysis import analyse
    from .overview import draw
    from .readers import Options, read

    a = arguments
    if a.plot and a.plot.exists() and a.file.exists() and a.plot.samefile(a.file):
        raise ValueError(f"--plot {a.plot} would overwrite the input: choose another name")
    reading = read(a.file, Options(**{f.name: getattr(a, f.name) for f in fields(Options)}))
    analysis = analyse(reading, a.filtration, a.max_dim, a.threshold, a.m0, a.nodes)
    report = {
        "file": str(a.file),
        "kind": reading.kind,
        "shape": reading.values.shape,
        "read": reading.notes,
        **analysis.report(None if a.top == "all" else a.top),
    }
    text = json.dumps(report, allow_nan=False) if a.json else _text(report)
    encoding = sys.stdout.encoding or "utf-8"  # it may lack a letter of the file's title
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    if a.plot:
        draw(reading, analysis, a.file.name, a.plot)
    return 0


def _text(report: dict[str, Any]) -> str:
    name = report["file"] if report["file"].isprintable() else repr(report["file"])
    summary, *details = report["read"]
    lines = [f"{name}: {summary}", *(f"  {note}" for note in details), report["method"]]
    for dim, count in enumerate(report["counts"]):
        bars = [bar for bar in report["bars"] if bar["dim"] == dim]
        shown = f", the {len(bars)} longest" if len(bars) < count else ""
        lines += ["", f"H{dim}: {count} {'bar' if count == 1 else 'bars'}{shown}"]
        if not bars:
            continue
        rows = [("birth", "death", "length", "born at", "dies at"), *map(_row, bars)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  " + "  ".join(map(str.rjust, row, widths)) for row in rows]
    return "\n".join(lines)


def _row(bar: dict[str, Any]) -> tuple[str, ...]:
    values = [math.inf if bar[key] is None else bar[key] for key in ("birth", "death", "length")]
    cells = [bar.get(f"{end}_at", bar[f"{end}_cell"]) for end in ("birth", "death")]
    return (
        *map(_number, values),
        *("-" if cell is None else f"({', '.join(map(_number, cell))})" for cell in cells),
    )


def _number(x: float) -> str:
    return str(x) if isinstance(x, int) else f"{x:.7g}"
