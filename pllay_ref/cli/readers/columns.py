"""Which of a table's columns are coordinates, and the numbers in their cells."""

import math
import re
from collections.abc import Callable

import numpy as np

from ..._core.types import Array
from .reading import listing

# Digits and punctuation alone, but no date or time; or what programs write for a missing number.
# A cell like this is meant as a number, even if it is not a valid one.
is_numeric = re.compile(
    r"(?i)(?!.*\d[-/:]\d|\d\d?\.\d\d?\.\d{4}$)\W*\d[\d\W]*(e[-+]?\d+)?"
    r"|[-+]?(nan|inf|infinity)|#?n/?a|null|none|#[\w/]+[!?]"
).fullmatch
is_axis = re.compile(r"(?i)([xyz])($|[\s_(\[/].*)").fullmatch  # "x", "X (mm)", "x_um"
_is_plain_axis = re.compile(r"(?i)[xyz](\s*[(\[/].*)?").fullmatch
is_label = re.compile(
    r"(?i)#|id|idx|index|no\.?|nr\.?|row|point|name|labels?|class|cluster|target|date|unnamed: 0"
).fullmatch
_GROUPS = {".": ", '\u00a0\u202f", ",": ". '\u00a0\u202f"}  # between thousands, by decimal mark


def named_columns(wanted: str, names: list[str]) -> list[int]:
    """`wanted` lists names, or positions from 1, with commas."""
    folded = [name.casefold() for name in names]
    known = {name: j for j, name in enumerate(folded) if folded.count(name) == 1 and name}
    known |= {name: j for j, name in enumerate(names) if names.count(name) == 1 and name}
    known |= {str(j + 1): j for j in range(len(names))}
    words = [w if w in known else w.casefold() for w in map(str.strip, wanted.split(","))]
    if unknown := [word for word in words if word not in known]:
        offered = listing([repr(name) if name else str(j) for j, name in enumerate(names, 1)])
        raise ValueError(f"--columns: {unknown[0]!r} is not one column: they are {offered}")
    return [known[word] for word in words]


def data_columns(names: list[str], columns: list[tuple[str, ...]]) -> list[int]:
    """All that hold numbers, but for the index of a data frame, and labels."""
    numeric = _numeric_columns(columns)
    marks = [j for j in numeric if (j == 0 and has_index(names)) or is_label(names[j])]
    return [j for j in numeric if j not in marks or any(map(_is_fraction, columns[j]))]


def usual_columns(names: list[str], columns: list[tuple[str, ...]], points: bool) -> list[int]:
    """For `points`, those named x, y and z; or else the `data_columns`, if there are any."""
    chosen = data_columns(names, columns)
    square = len(chosen) == len(columns[0]) > 3
    if points and not (square and all(_value(columns[j][i]) == 0 for i, j in enumerate(chosen))):
        if axes := _axes(names):
            return axes
        if len(chosen) > 1 and chosen[0] == 0 and not is_axis(names[0]) and _counts(columns[0]):
            others = listing([str(j + 1) for j in chosen[1:]], ",")
            raise ValueError(
                f"column 1 counts the rows, so it may be no coordinate: give --columns {others} "
                f"to leave it out, or --columns 1,{others} to keep it"
            )
    return chosen or _numeric_columns(columns)


def has_index(names: list[str]) -> bool:
    """A data frame leaves its index without a name."""
    return any(names) and not names[0]


def are_column_numbers(cells: list[str]) -> bool:
    """Whether these are 0, 1, 2, ..., as pandas names columns that have no names."""
    return cells == [str(j) for j in range(len(cells))]


def _numeric_columns(columns: list[tuple[str, ...]]) -> list[int]:
    """One number makes a column numeric: its other cells are then faults, and are reported."""
    return [j for j, column in enumerate(columns) if any(map(is_numeric, column))]


def _axes(names: list[str]) -> list[int]:
    """The columns x, y and perhaps z. Beside a plain x and y, "x_err" is no axis."""
    for is_one in (is_axis, _is_plain_axis):
        axes = {j: name[0].lower() for j, name in enumerate(names) if is_one(name)}
        if sorted(axes.values()) in (["x", "y"], ["x", "y", "z"]):
            return sorted(axes, key=axes.__getitem__)
    return []


def _value(cell: str) -> float:
    """A rough reading, to tell what a column is for."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _is_fraction(cell: str) -> bool:
    """`np.savetxt` writes 12 as 1.2e+01."""
    return bool(re.search(r"[.,]0*[1-9]", cell)) and not _value(cell).is_integer()


def _counts(column: tuple[str, ...]) -> bool:
    start = _value(column[0])
    steps = (_value(cell) - start == i for i, cell in enumerate(column))
    return len(column) > 3 and start.is_integer() and all(steps)


def decimal_mark(cells: list[str], separator: str, place: Callable[[int], str]) -> str:
    """The mark that most cells have, unless it may group thousands: "1,234" between tabs."""
    mark = max(".,", key=lambda mark: sum(mark in cell for cell in cells))
    marked = [cell for cell in cells if mark in cell]
    # Semicolons go with decimal commas, and other separators with decimal points.
    unusual = (mark == ",") != (separator == ";") and (mark == "," or len(marked) < len(cells))
    if unusual and marked and all(re.fullmatch(r"[-+]?[1-9]\d?\d?[.,]\d{3}", c) for c in marked):
        raise ValueError(
            f"{place(cells.index(marked[0]))} is {marked[0]!r}, where {mark!r} may mark decimals "
            "or thousands: give --decimal point or --decimal comma"
        )
    return mark


def parse(
    cells: list[str], mark: str, grouped: bool, infinite: bool, place: Callable[[int], str]
) -> Array:
    """The numbers in `cells`, of which `place(i)` names one. "inf" is one only if `infinite`.

    Thousands are `grouped` only on request: otherwise a slip of the finger, 1.234 among decimal
    commas, would be read a thousand times too large.
    """
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_GROUPS[mark]}]\d{{3}})+)" if grouped else r"\d+"
    valid = re.compile(rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?").fullmatch
    plain = str.maketrans(mark, ".", _GROUPS[mark])
    values = np.array([float(cell.translate(plain)) if valid(cell) else math.nan for cell in cells])
    for i in np.flatnonzero(~np.isfinite(values)).tolist():
        if not (infinite and re.fullmatch(r"(?i)\+?inf(inity)?", cells[i])):
            problem = f"{cells[i][:40]!r}, not a number" if cells[i] else "empty"
            remedy = "correct it, remove the line, or choose other columns with --columns"
            if not grouped and re.search(r"\d\W\d{3}\b", cells[i]):
                remedy = "for grouped thousands, give --decimal point or --decimal comma"
            raise ValueError(f"{place(i)} is {problem}: {remedy}")
        values[i] = math.inf
    return values
