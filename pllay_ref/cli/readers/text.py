"""What a file of text stands for: points, an image, distances, a graph or a diagram."""

import math
import re
from contextlib import suppress
from pathlib import Path

from .array import interpret, is_distances
from .columns import are_column_numbers, is_axis, named_columns, usual_columns
from .diagram import is_diagram, read_diagram
from .formats import read_format
from .graph import may_be_edges, named_edges, read_graph, unnamed_edges
from .reading import Options, Reading
from .table import Table, read_lines, split_table

_SCANS = (".xyz", ".xyzn", ".xyzrgb")  # after x, y and z come normals or colours
_is_endless = re.compile(r"(?i)\+?inf(inity)?|[\d.]+e\+?(38|308)").fullmatch


def read_text(path: Path, options: Options) -> Reading:
    kinds = "points image distances graph diagram"
    options.allow("columns separator decimal skip", kinds, "a table")
    lines = read_lines(path)
    if reading := read_format(lines, options):
        return reading
    table = split_table(lines, options)
    chosen = [] if options.columns is None else named_columns(options.columns, table.names)
    kind = options.kind or ("points" if chosen else _kind(table, options))
    if kind == "graph":
        chosen = chosen or named_edges(table) or unnamed_edges(table)
        return read_graph(table, chosen, options)
    if kind == "diagram":
        chosen = chosen or _named_bars(table) or _usual_columns(table, kind)
        rows = table.numbers(chosen, options.decimal, infinite=True)
        return read_diagram(rows, table.notes(chosen))
    if path.suffix.lower() in _SCANS and kind == "points" and not any(table.names):
        chosen = chosen or _usual_columns(table, kind)[:3]
    return _read_numbers(table, chosen or _usual_columns(table, kind), kind, options)


def _kind(table: Table, options: Options) -> str:
    """Points, unless the header or an infinite death shows something else."""
    if sum(bool(is_axis(name)) for name in table.names) > 1:
        return "points"
    if named_edges(table):
        return "graph"
    if _named_bars(table):
        return "diagram"
    titled = any("persistence diagram" in text.casefold() for text in table.above.values())
    if _has_essential_bars(table, options):
        chosen = _usual_columns(table, "diagram")
        if len(chosen) > 2 or titled:
            return "diagram"
        endless = [*map(bool, map(_is_endless, table.columns[chosen[1]]))]
        raise ValueError(
            f"line {table.lines[endless.index(True)]} ends in infinity, as a bar of a persistence "
            "diagram does: give --as diagram or, if the lines are points, remove that one"
        )
    if may_be_edges(table):
        raise ValueError(
            "its lines may be the edges 'i j length' of a graph, or points in 3-D: "
            "give --as graph, or --as points --columns 1,2,3"
        )
    return "points"


def _named_bars(table: Table) -> list[int]:
    names = [name.casefold() for name in table.names]
    wanted = ["(homology.?)?(dim(ension)?s?|degree)", "births?(.?times?)?", "deaths?(.?times?)?"]
    found = [[j for j, name in enumerate(names) if re.fullmatch(w, name)][:1] for w in wanted]
    return [j for one in found for j in one] if found[1] and found[2] else []


def _has_essential_bars(table: Table, options: Options) -> bool:
    if any(any(map(_is_endless, column)) for column in table.columns[1:4]):
        with suppress(ValueError):  # the fault is reported when the table is read as points
            return is_diagram(
                table.numbers(_usual_columns(table, "diagram"), options.decimal, True)
            )
    return False


def _usual_columns(table: Table, kind: str) -> list[int]:
    return usual_columns(table.names, table.columns, kind == "points")


def _read_numbers(table: Table, chosen: list[int], kind: str, options: Options) -> Reading:
    """Points, an image or a matrix, with a note or a refusal where it may be something else."""
    guessed = not options.kind
    square = guessed and len(chosen) == len(table.lines) > 3
    values = table.numbers(chosen, options.decimal, infinite=kind != "points" or square)
    notes = table.notes(chosen)
    if square and is_distances(values, notes):
        kind = "distances"
    elif guessed and len(chosen) not in (2, 3):
        notes.append("it could be a signal, an image or a matrix (--as image, --as distances)")
    elif (
        guessed
        and not any(table.names)
        and len(chosen) == 2
        and (values[:, 0] < values[:, 1]).all()
    ):
        notes.append("each line rises, so it could be a persistence diagram (--as diagram)")
    if table.whole_pairs and not (any(table.names) or options.separator or options.decimal):
        cells = (cell for j in chosen for cell in table.columns[j])
        if table.lines[0] - 1 in table.above or any(re.match(r"0\d|-0$", c) for c in cells):
            remedy = "give --decimal comma for one, or --separator comma for two"
            raise ValueError(f"line {table.lines[0]} may be one number or two: {remedy}")
        notes.append("it could be one column with decimal commas (--decimal comma)")
    first = [column[0] for column in table.columns]
    headless = options.skip is None and not any(table.names) and len(values) > 1
    if headless and are_column_numbers(first) and len(first) > 1:
        line = table.lines[0]
        notes.append(f"line {line} is data here, but could be pandas' header (--skip {line})")
    triangular = math.isqrt(8 * values.size + 1) ** 2 == 8 * values.size + 1
    if guessed and len(values) == 1 and triangular and values.size > 3 and values.min() >= 0:
        raise ValueError(
            f"its one line of {values.size} numbers may be condensed distances: save the matrix "
            "that scipy.spatial.distance.squareform makes of it, or give --as image for a signal"
        )
    return interpret(
        values.ravel() if kind == "image" and len(chosen) == 1 else values, kind, notes
    )
