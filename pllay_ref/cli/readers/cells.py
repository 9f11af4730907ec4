"""The numbers in a table's cells, whichever way their decimals are marked."""

import re
from collections.abc import Callable

import numpy as np

from ..._core.types import Array

# Digits and punctuation alone, but no date or time; or what programs write for a missing number.
_NUMERIC = re.compile(
    r"(?!.*\d[-/:]\d|\d\d?\.\d\d?\.\d{4}$)\W*\d[\d\W]*(e[-+]?\d+)?"
    r"|[-+]?(nan|inf|infinity)|#?n/?a|null|none|#[\w/]+[!?]",
    re.IGNORECASE,
)
_GROUPS = {".": ", '\u00a0\u202f", ",": ". '\u00a0\u202f"}  # between thousands, by decimal mark
_INFINITY = re.compile(r"\+?inf(inity)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_numeric(cell: str) -> bool:
    """Whether `cell` is meant as a number, even if it is not a valid one."""
    return _NUMERIC.fullmatch(cell) is not None


def parse(
    cells: list[str],
    decimal: str | None,
    separator: str,
    place: Callable[[int], str],
    infinite: bool,
) -> tuple[Array, str]:
    """The numbers in `cells`, and their decimal mark. `place(i)` says where cell `i` is.

    They are finite, but for the word "inf" if `infinite` is set.

    Thousands may be grouped only if `decimal` is given: otherwise a slip of the finger, 1.234 among
    decimal commas, would be read a thousand times too large.
    """
    mark = decimal or _decimal_mark(cells, separator, place)
    valid = _grammar(mark, grouped=bool(decimal)).fullmatch
    for i, cell in enumerate(cells):
        if not (valid(cell) or (infinite and _INFINITY.fullmatch(cell))):
            problem = f"{cell[:40]!r}, not a number" if cell else "empty"
            remedy = "correct it, remove the line, or choose other columns with --columns"
            if not decimal and any(_grammar(m, grouped=True).fullmatch(cell) for m in _GROUPS):
                remedy = (
                    "use one decimal mark; for thousands give --decimal point or --decimal comma"
                )
            raise ValueError(f"{place(i)} is {problem}: {remedy}")
    plain = str.maketrans(mark, ".", _GROUPS[mark])
    values = np.array([float(cell.translate(plain)) for cell in cells])
    for i in np.flatnonzero(np.isinf(values)).tolist():
        if not _INFINITY.fullmatch(cells[i]):
            raise ValueError(f"{place(i)} is too large a number")
    return values, mark


def _grammar(mark: str, grouped: bool) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_GROUPS[mark]}]\d{{3}})+)" if grouped else r"\d+"
    return re.compile(rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?")


def _decimal_mark(cells: list[str], separator: str, place: Callable[[int], str]) -> str:
    marked = {mark: [i for i, cell in enumerate(cells) if mark in cell] for mark in ".,"}
    mark = "," if len(marked[","]) > len(marked["."]) else "."
    # Semicolons go with decimal commas, and other separators with decimal points. The other mark,
    # if three digits always follow it, may group thousands.
    unusual = (mark == ",") != (separator == ";")
    doubtful = unusual and (mark == "," or len(marked[mark]) < len(cells))
    if doubtful and marked[mark] and all(_GROUPED.fullmatch(cells[i]) for i in marked[mark]):
        first = marked[mark][0]
        raise ValueError(
            f"{place(first)} is {cells[first]!r}, where {mark!r} may mark decimals or thousands: "
            "give --decimal point or --decimal comma"
        )
    return mark
