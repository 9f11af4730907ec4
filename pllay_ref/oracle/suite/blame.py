"""From a failing case to the first stage in it that goes wrong, and a small input for that."""

from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np

from ..._nested.padded import pad
from ..._nested.tree import parts
from ..cases.coverage import Drawn, Recipe
from ..cases.traits import CALLS, SIZES
from ..record import Case, record_of
from ..reports.findings import Report
from .row import Row
from .shrink import shrink

_HALVINGS = 9  # of the range in which a grown axis begins to fail
_BELOW = 6  # new cases that must pass somewhat below that length, for it to be a limit


class Narrowed(NamedTuple):
    blamed: str  # the first stage that goes wrong
    row: Row  # the one that takes `case`
    case: Case
    report: Report


def narrow(row: Row, drawn: Drawn, report: Report) -> Narrowed:
    """A small case that fails as `drawn` did, and if that raised, with the same exception."""
    found = Narrowed(row.name, row, Case(drawn.case.stage, report.findings[0].input), report)
    calls = tuple(trait for trait in drawn.recipe.traits if trait in CALLS)

    def fails(case: Case) -> Narrowed | None:
        other = found.row.judge(case, calls)
        if not other.findings or other.findings[0].nearby:
            return None
        # A smaller case fits more conventions by chance, so the hints must stay as they are.
        same = (other.kind, other.hints) == (found.report.kind, found.report.hints)
        return found._replace(case=case, report=other) if same else None

    if row.shape is None:  # cutting a case down can stall, where a new one is smaller
        found = next(filter(None, map(fails, drawn.smaller())), found)
    found = first_wrong(found, calls)
    resize = found.row.shape is None
    return fails(shrink(found.case, lambda case: fails(case) is not None, resize)) or found


def first_wrong(whole: Narrowed, traits: tuple[str, ...]) -> Narrowed:
    """The case of the first part of a pipeline that fails alone, or else `whole`."""
    for blamed, part in record_of(whole.case.stage).parts(whole.case):
        row = whole.row.inner(type(part.stage).__name__)
        if row.shape is None and (report := row.judge(part, traits)).findings:
            found = Narrowed(blamed, row, Case(part.stage, report.findings[0].input), report)
            # A beginning of a pipeline goes wrong at its last stage, as the shorter ones passed.
            return first_wrong(found, traits) if blamed == row.name else found
    return whole


def least_size(row: Row, drawn: Drawn, report: Report, trait: str) -> tuple[Drawn, Report, str]:
    """The case with the axis of `trait` about as short as still fails, and that limit in words.

    There are no words if shorter cases fail too: the fault then only grows likelier with the size.
    """
    recipe, size = drawn.recipe, SIZES[trait]

    def resized(length: int) -> Recipe:
        return replace(recipe, chosen={**recipe.chosen, trait: length})

    def counted(length: int) -> int:
        """An image has about as many pixels as were asked for."""
        case = resized(length).draw().case if size.of == "pixels" else None
        return np.size(parts(case.x)[0][0]) if case else length

    def is_alike(other: Report | None) -> TypeGuard[Report]:
        return other is not None and bool(other.findings) and other.kind == report.kind

    passes, fails = 1, size.length
    for _ in range(_HALVINGS):
        if (middle := (passes + fails) // 2) == passes:
            break
        shorter = resized(middle).draw()
        other = None if shorter.case is None else row.judge_drawn(shorter)
        if is_alike(other):
            drawn, report, fails = shorter, other, middle
        else:
            passes = middle
    below = (row.redrawn(resized(max(passes * 7 // 8, 1)), number) for number in range(_BELOW))
    if any(map(is_alike, below)):
        return drawn, report, ""
    shapes = " and ".join(str(np.shape(part)) for part in parts(pad(drawn.case.x))[:2])
    limit = f"it fails with {counted(fails):,} {size.of}, on an input of shape {shapes}, and not "
    limit += f"with {counted(passes):,}: a fixed buffer, a partial tile, or an index that wraps"
    return drawn, report, limit
