"""Which of a table's columns are coordinates."""

import re

from .cells import is_numeric

_AXIS = re.compile(r"([xyz])($|[\s_(\[/].*)", re.IGNORECASE)  # "x", "X (mm)", "x_um"
_LABEL = re.compile(
    r"#|id|idx|index|no\.?|nr\.?|row|point|name|labels?|class|cluster|target|date|unnamed: 0",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"[.,]0*[1-9]")
_INTEGER = re.compile(r"[-+]?\d{1,20}")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def listing(items: list[str], joint: str = ", ", most: int = 6) -> str:
    return joint.join(items[:most]) + (f" and {len(items) - most} more" * (len(items) > most))


def count_known(names: list[str]) -> int:
    """How many of `names` say what their column is."""
    return sum(bool(_AXIS.fullmatch(name) or _LABEL.fullmatch(name)) for name in names)


def choose_columns(
    names: list[str], columns: list[list[str]], wanted: str | None, kind: str
) -> tuple[list[int], list[str]]:
    """The positions of the columns to read, and a note of those that are left out."""
    chosen = _named(wanted, names) if wanted is not None else _guess(names, columns, kind)
    left = sorted({j for j, column in enumerate(columns) if any(column)} - set(chosen))
    for j in left:
        if _SUMMARY.fullmatch(columns[j][-1]):
            raise ValueError(f"the last row is a {columns[j][-1]!r}, not a point: remove it")

    def titles(positions: list[int]) -> str:
        return listing(
            [f"{j + 1} {names[j][:20]!r}" if names[j] else f"{j + 1}" for j in positions]
        )

    rest = f"; left out: {titles(left)}" if left else ""
    return chosen, [f"columns read (--columns): {titles(chosen)}{rest}"]


def _named(wanted: str, names: list[str]) -> list[int]:
    """`wanted` lists names, or positions from 1, with commas."""
    chosen, folded = [], [name.casefold() for name in names]
    for word in (word.strip() for word in wanted.split(",")):
        if word.isdecimal() and 1 <= int(word) <= len(names):
            chosen.append(int(word) - 1)
        elif word and folded.count(word.casefold()) == 1:
            chosen.append(folded.index(word.casefold()))
        else:
            known = listing([repr(name) for name in names if name], most=20)
            raise ValueError(
                f"--columns: {word!r} is not one column: give positions from 1 to {len(names)}"
                + (f", or names from {known}" if known else "")
            )
    return chosen


def _guess(names: list[str], columns: list[list[str]], kind: str) -> list[int]:
    axes = {j: match[1].lower() for j, name in enumerate(names) if (match := _AXIS.fullmatch(name))}
    if kind == "points" and sorted(axes.values()) in (["x", "y"], ["x", "y", "z"]):
        return sorted(axes, key=axes.__getitem__)
    # One number makes a column numeric: its other cells are then faults, and are reported.
    numeric = [j for j, column in enumerate(columns) if any(map(is_numeric, column))]
    chosen = [j for j in numeric if not (_LABEL.fullmatch(names[j]) and _whole(columns[j]))]
    if len(chosen) > 1 and chosen[0] == 0 and 0 not in axes:
        distinct = len(set(columns[0])) == len(columns[0])
        if not names[0] and any(names) and _whole(columns[0]) and distinct:
            return chosen[1:]  # the index of a data frame
        if kind == "points" and _counts_rows(columns[0]):
            others = listing([str(j + 1) for j in chosen[1:]], ",")
            raise ValueError(
                f"column 1 counts the rows, so it may be no coordinate: give --columns {others} "
                f"to leave it out, or --columns 1,{others} to keep it"
            )
    return chosen or numeric


def _whole(column: list[str]) -> bool:
    return not any(map(_FRACTION.search, column))


def _counts_rows(column: list[str]) -> bool:
    """Whether `column` goes up by one from any integer."""
    if len(column) <= 3 or not all(map(_INTEGER.fullmatch, column)):
        return False
    return all(int(cell) == i for i, cell in enumerate(column, int(column[0])))
