"""Graph data sets in the format of the TU Dortmund collection (Morris et al. 2020)."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._core.types import Index
from ...graphs import read_edges

_EDGES = "_A.txt"


class Graphs(NamedTuple):
    """Simple graphs, as `GraphBatch` takes them, and their classes from 0."""

    name: str
    edges: Index
    graph: Index
    labels: Index


def read_graphs(folder: Path) -> Graphs:
    """The data set of `NAME_A.txt`, `NAME_graph_indicator.txt` and `NAME_graph_labels.txt`."""
    edge_file = _find(folder)
    name = edge_file.name.removesuffix(_EDGES)
    owner_file = edge_file.with_name(f"{name}_graph_indicator.txt")
    label_file = edge_file.with_name(f"{name}_graph_labels.txt")
    labels = _classes(label_file)
    owner = _numbers(owner_file, 1, len(labels), f"graphs in {label_file.name}")[:, 0]
    vertices = np.bincount(owner, minlength=len(labels))
    if not vertices.all():
        raise ValueError(
            f"{label_file} has {len(labels)} labels, but {owner_file.name} gives graph "
            f"{vertices.argmin() + 1} no vertex: give one label a graph, with no header"
        )
    edges = read_edges(_numbers(edge_file, 2, len(owner), f"vertices in {owner_file.name}"))
    for i, j in edges[owner[edges[:, 0]] != owner[edges[:, 1]]]:
        raise ValueError(
            f"{edge_file} joins vertex {i + 1} of graph {owner[i] + 1} to vertex {j + 1} of graph "
            f"{owner[j] + 1}: number the vertices from 1, as the lines of {owner_file.name}"
        )
    order = np.argsort(owner, kind="stable")  # a file may list the graphs' vertices in turns
    return Graphs(name, read_edges(order.argsort()[edges]), owner[order], labels)


def _find(folder: Path) -> Path:
    """The edge file, in `folder` or, as an archive unpacks, one level below."""
    for pattern in (f"[!.]*{_EDGES}", f"*/[!.]*{_EDGES}"):
        found = sorted(folder.glob(pattern))
        if len(found) > 1:
            names = ", ".join(str(path.relative_to(folder)) for path in found)
            raise ValueError(f"{folder} holds several data sets ({names}): name the folder of one")
        if found:
            return found[0]
    raise ValueError(f"{folder} holds no NAME{_EDGES}: name a folder with a data set in TU format")


def _lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if _fields(line)]
    if not lines:
        raise ValueError(f"{path} is empty: unpack or export it again")
    return lines


def _fields(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line)


def _numbers(path: Path, width: int, count: int, things: str) -> Index:
    """Lines of `width` numbers from 1 to `count`, counted from 0 instead."""
    rows = []
    for n, line in _lines(path):
        row = [_number(field) for field in _fields(line)]
        if len(row) != width or not all(x.is_integer() and 1 <= x <= count for x in row):
            raise ValueError(
                f"line {n} of {path} is {line[:40]!r}: it must be "
                f"{'a whole number' if width == 1 else 'two whole numbers'} from 1 to {count}, "
                f"the number of {things}"
            )
        rows.append(row)
    return np.array(rows, dtype=np.int64).reshape(-1, width) - 1


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _classes(path: Path) -> Index:
    """Labels are all names or all numbers, which compare by value: `1` and `+1.0` are one class."""
    lines = _lines(path)
    labels = [" ".join(_fields(line)) for _, line in lines]
    values = np.array([_number(label) for label in labels])
    named = np.isnan(values)
    if named.any() and not named.all():
        n, line = lines[named.argmax()]
        raise ValueError(
            f"line {n} of {path} is {line[:40]!r}, but other labels are numbers: give each graph "
            "a class, with no header"
        )
    return np.unique(labels if named.all() else values, return_inverse=True)[1]
