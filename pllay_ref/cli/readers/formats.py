"""The text formats of other persistence software, whose lines are not all points."""

import math
import re
from collections import Counter
from itertools import dropwhile, islice

import numpy as np

from .array import interpret
from .columns import is_numeric, parse
from .reading import Options, Reading, require_size
from .refusals import MESH

_OFF = re.compile(r"(ST)?C?N?4?n?OFF").fullmatch
_ATOM = re.compile(r"\s*([A-Za-z]\w{0,3}|\d{1,3})(\s+[-+]?\d*\.?\d\S*){3}").match

Words = dict[int, list[str]]  # the words of each line that has any, by its number from 1


def read_format(lines: list[str], options: Options) -> Reading | None:
    """The points of an OFF file or Ripser's distances; `None` if `lines` are a plain table."""
    # Read as a table, the faces and normals of an STL or OBJ file would pass for points.
    starts = Counter(line.lstrip().partition(" ")[0] for line in lines)
    if min(starts["facet"], starts["vertex"]) or (starts["v"] > 2 and starts["f"] + starts["vn"]):
        raise ValueError(MESH)
    if options.skip is None:
        _refuse_molecule(lines)
    split = ((n, re.findall(r"[^\s,;]+", line.split("#")[0])) for n, line in enumerate(lines, 1))
    rows = ((n, words) for n, words in split if words and n > (options.skip or 0))
    data = dropwhile(lambda row: not (_OFF(row[1][0]) or any(map(is_numeric, row[1][:3]))), rows)
    top = dict(islice(data, 3))  # a plain table is told from these, and the rest is not split
    first, lengths = next(iter(top.values()), [""]), [len(words) for words in top.values()]
    if _OFF(first[0]):
        return _off(top | dict(rows), options)
    if options.kind in (None, "distances") and not (options.columns or options.decimal == "comma"):
        steps = set(np.diff(lengths).tolist())
        if steps in ({1}, {-1}):
            return _triangle(top | dict(rows), options)
    if options.skip is None and first in (["1"], ["2"], ["3"], ["4"]) and lengths == [1, 1, 1]:
        _refuse_perseus([word for words in (top | dict(rows)).values() for word in words])
    return None


def _numbers(rows: Words, infinite: bool) -> np.ndarray:
    lines = np.repeat(list(rows), [len(words) for words in rows.values()])
    words = [word for words in rows.values() for word in words]
    return parse(words, ".", False, infinite, lambda i: f"a value on line {lines[i]}")


def _off(rows: Words, options: Options) -> Reading:
    """The keyword; for nOFF, the dimension; the counts of points, faces and edges; the points."""
    options.allow("", "points", "an OFF file")
    head = rows.pop(min(rows))
    while rows and len(head) < 3 + head[0].endswith("nOFF"):
        head += rows.pop(min(rows))
    dimension = head.pop(1) if head[0].endswith("nOFF") and head[1:] else None
    if head[2:3] != ["0"] or "4" in head[0]:
        raise ValueError(MESH)
    widths = {len(words) for words in rows.values()}
    if head[1] != str(len(rows)) or len(widths) != 1:
        raise ValueError(f"it announces {head[1][:20]!r} points, but not as many equal rows follow")
    # Colours and normals follow the coordinates. GUDHI writes plain OFF in any dimension.
    width = int(dimension) if dimension else None if head[0] == "OFF" else 3
    points = _numbers(rows, False).reshape(len(rows), -1)[:, :width]
    return interpret(points, "points", ["an OFF file without faces"])


def _triangle(rows: Words, options: Options) -> Reading | None:
    """Lines of 1, 2, 3, ... numbers are the lower half of a matrix, and the reverse its upper."""
    lengths, rising = [len(words) for words in rows.values()], list(range(1, len(rows) + 1))
    if lengths not in (rising, rising[::-1]) or not (len(rows) > 2 or options.kind):
        return None
    if not all(is_numeric(words[0]) for words in rows.values()):
        return None  # a title and a header above a short table
    lower = lengths == rising
    values = _numbers(rows, True)
    ends = np.cumsum(lengths)
    has_diagonal = not values[ends - 1 if lower else ends - lengths].any()
    n = len(rows) + (not has_diagonal)
    require_size((n, n))
    matrix, half = np.zeros((n, n)), np.tri(n, k=has_diagonal - 1, dtype=bool)
    matrix[half if lower else half.T] = values
    side, diagonal = "lower" if lower else "upper", "with" if has_diagonal else "without"
    note = f"from line {min(rows)}, the {side} triangle of a matrix, {diagonal} its diagonal"
    return interpret(matrix + matrix.T, "distances", [note])


def _refuse_molecule(lines: list[str]) -> None:
    """Chemical XYZ: the number of atoms, a comment, and an element with its place for each."""
    count = int(lines[0]) if re.fullmatch(r"\s*\d{1,9}\s*", lines[0]) else 0
    atoms = lines[2 : 2 + count]
    if len(atoms) == count > 0 and all(map(_ATOM, atoms)):
        more = any(map(str.strip, lines[2 + count :]))
        frames = f"keep its first {count + 2} lines, and " if more else ""
        raise ValueError(
            f"it is a molecule in the chemical XYZ format: for the places of its atoms, {frames}"
            "give --skip 2 --columns 2,3,4"
        )


def _refuse_perseus(words: list[str]) -> None:
    """The number of axes, their sizes (negative if periodic), and the pixels: one a line.

    Programs differ on the meaning of -1 and of the sizes' signs, so we do not choose one.
    """
    start = 1 + int(words[0])
    sizes = [abs(int(word)) for word in words[1:start] if re.fullmatch(r"-?\d{1,9}", word)]
    if len(sizes) == start - 1 and math.prod(sizes) == len(words) - start:
        shape = tuple(sizes[::-1])
        raise ValueError(
            f"its first {start} lines are a header in Perseus's format: save np.loadtxt(FILE)"
            f"[{start}:].reshape{shape} with np.save, and give --as image; "
            "or, if they are data, give --skip 0"
        )
