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
is_label = re.compile(
    r"(?i)#|id|idx|index|no\.?|nr\.?|row|point|name|labels?|class|cluster|target|date|unnamed: 0"
).fullmatch
_GROUPS = {".": ", '\u00a0\u202f", ",": ". '\u00a0\u202f"}  # between thousands, by decimal mark


def named_columns(wanted: str, names: list[str]) -> list[int]:
    """`wanted` lists names, or positions from 1, with commas."""
    known = {name.casefold(): j for j, name in enumerate(names) if names.count(name) == 1 and name}
    known |= {str(j + 1): j for j in range(len(names))}
    words = [word.strip().casefold() for word in wanted.split(",")]
    if unknown := [word for word in words if word not in known]:
        offered = listing([repr(name) if name else str(j) for j, name in enumerate(names, 1)])
        raise ValueError(f"--columns: {unknown[0]!r} is not one column: they are {offered}")
    return [known[word] for word in words]


def usual_columns(names: list[str], columns: list[tuple[str, ...]], points: bool) -> list[int]:
    """Those named x, y and z; or else all that hold numbers, but for indices and labels."""
    axes = {j: match[1].lower() for j, name in enumerate(names) if (match := is_axis(name))}
    if points and sorted(axes.values()) in (["x", "y"], ["x", "y", "z"]):
        return sorted(axes, key=axes.__getitem__)
    # One number makes a column numeric: its other cells are then faults, and are reported.
    numeric = [j for j, column in enumerate(columns) if any(map(is_numeric, column))]
    whole = {j for j in numeric if not any(re.search(r"[.,]0*[1-9]", c) for c in columns[j])}
    chosen = [j for j in numeric if not (j in whole and is_label(names[j]))]
    if len(chosen) > 1 and chosen[0] == 0 and 0 in whole and 0 not in axes:
        first = columns[0]
        if not names[0] and any(names) and len(set(first)) == len(first):
            return chosen[1:]  # the index of a data frame
        counts = [int(cell) - i for i, cell in enumerate(first) if re.fullmatch(r"-?\d+", cell)]
        if points and len(counts) == len(first) > 3 and len(set(counts)) == 1:
            others = listing([str(j + 1) for j in chosen[1:]], ",")
            raise ValueError(
                f"column 1 counts the rows, so it may be no coordinate: give --columns {others} "
                f"to leave it out, or --columns 1,{others} to keep it"
            )
    return chosen or numeric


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
