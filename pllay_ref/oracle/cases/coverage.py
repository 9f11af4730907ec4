"""The cases of one row: in general position, full of ties, and with each trait that it asks about.

Coverage is by construction. Each trait is drawn with the usual settings, and then with each other
option in turn, so that no setting hides what another would show. Only the numbers are by chance.
"""

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...compose import Composite
from ...diagrams import Diagrams
from ..record import RECORDS, Case, Record
from .draw import Draw

KINDS = ("generic", "ties", "edge")
FULL = 40  # from this many `cases` on, every trait meets every option
# Traits that show more as a pair. `torch.cdist`, for one, cancels only in a large cloud.
TOGETHER = [
    ("masks", "ties"),
    ("thin", "ties"),
    ("translated", "large"),
    ("on-query", "one-neighbour"),
]
# What is usually wrong with a backend that fails only with a trait.
CAUSES = {
    "translated": "cancellation far from the origin, as in x·x + y·y - 2 x·y: subtract first",
    "near-ties": "float32 inside, or a tolerance: values 1e-9 apart are taken for equal",
    "torsion": "homology over another field than Z/2, such as GUDHI's default Z/11",
    "apex": "a sample on a tent's apex: the slopes of its two sides must share the cotangent",
    "on-query": "a point on a query: the slope of a distance of 0 must be finite",
    "tiny": "an absolute epsilon or cut-off",
    "huge": "a large finite number that stands in for inf, or an overflow",
    "large": "a fixed buffer, or another algorithm past some size",
    "negative": "0 is taken for the least value, or for filling",
    "hollow": "the classes of a complex's top dimension are left out, as by default in GUDHI",
}
_PATIENCE = 20  # cases drawn for each one wanted, as a backend may decline most
_USUAL, _BLOCK = 7, 20  # the size of most cases, and how many in a row share a size


@dataclass
class Drawn:
    """A case and its description. Whoever cannot use it sets `declined`, and gets another."""

    case: Case
    kind: str
    traits: tuple[str, ...]  # its traits, then "name=option" for each of its settings
    unusual: tuple[str, ...]  # those of them in which it departs from the usual generic case
    source: Draw
    smaller: Callable[[], Iterator[Case]]  # draws small cases of the same description
    declined: bool = False


def read_stages(names: Any) -> list[str]:
    """The chosen rows, or all for `None`, in the order in which stages follow each other."""
    chosen = list(RECORDS if names is None else [names] if isinstance(names, str) else names)
    if not chosen or set(chosen) - set(RECORDS):
        raise ValueError(f"the stages are {chosen}: choose among {', '.join(read_stages(None))}")

    def place(name: str) -> tuple[bool, ...]:
        kind = RECORDS[name].stage
        takes = kind.takes if isinstance(kind.takes, tuple) else (kind.takes,)
        return issubclass(kind, Composite), Diagrams in takes, kind.gives is Diagrams

    return sorted((name for name in RECORDS if name in chosen), key=place)


def draw_cases(
    row: str | Record,
    cases: int = FULL,
    seed: int = 0,
    dtype: Any = np.float64,
    shape: tuple[int | None, ...] | None = None,
    ragged: bool = False,
) -> Iterator[Drawn]:
    """`cases` generic cases, as many with ties, and the edge cases.

    Below `FULL`, there are at most three times `cases` of the last, with each trait in turn.
    `shape` is a backend's fixed one, and `ragged` says that it takes lists.
    """
    record = RECORDS[row] if isinstance(row, str) else row
    asked: dict[str, None] = {}

    def make(traits: tuple[str, ...], chosen: dict[str, Any], number: int, size: int) -> Drawn:
        label = zlib.crc32(f"{record.name} {traits} {sorted(chosen.items())}".encode())
        d = Draw([seed, label, number], traits, chosen, size, shape, dtype)
        case = record.case(d)
        asked.update(d.asked)
        taken = {f"{k}={d.setting(k, *v)}": d.setting(k, *v) != v[0] for k, v in d.options.items()}
        kind = {(): "generic", ("ties",): "ties"}.get(traits, "edge")
        unusual = (*traits, *(word for word in taken if taken[word]))

        def smaller() -> Iterator[Case]:
            kept = tuple(trait for trait in traits if trait != "large")
            return (make(kept, chosen, n, 1 + n // 6).case for n in range(24))

        return Drawn(case, kind, (*(traits or ["generic"]), *taken), unusual, d, smaller)

    if not (yield from _cycle(make, (), cases, seed)):
        return
    yield from _cycle(make, ("ties",), cases, seed)
    deque(_cover(make, (), 0), 0)  # some traits are asked about only under some settings
    plan: list[tuple[str, ...]]
    plan = [(trait,) for trait in asked if trait != "ties" and (ragged or trait != "ragged")]
    plan += [pair for pair in TOGETHER if set(pair) <= set(asked)]
    covers = [_cover(make, traits, n) for n in range(max(cases // FULL, 1)) for traits in plan]
    yield from itertools.islice(_in_turn(covers), 3 * cases if cases < FULL else None)


def words_of(record: Record) -> list[str]:
    """All the traits and options that the cases of `record` can have."""
    found = {word for drawn in draw_cases(record, ragged=True) for word in drawn.traits}
    return sorted(found, key=lambda word: ("=" in word, word))


def _choices(queue: deque[dict[str, Any]], chosen: dict[str, Any], d: Draw) -> None:
    """Queue each choice of settings that departs from `chosen` in one more."""
    for name, options in d.options.items():
        if name not in chosen:
            queue.extend(c for option in options[1:] if (c := chosen | {name: option}) not in queue)


def _cycle(make: Callable[..., Drawn], traits: tuple[str, ...], cases: int, seed: int) -> Any:
    """All choices of settings, the most usual first; then those that were taken, again and again.

    It returns the number of cases that were taken.
    """
    queue: deque[dict[str, Any]] = deque([{}])
    taken: list[dict[str, Any]] = []
    for number in range(_PATIENCE * max(cases, 10)):
        if len(taken) == cases or not (queue or taken or number < _PATIENCE):
            break
        block, new = len(taken) // _BLOCK, bool(queue)
        chosen = queue.popleft() if new else taken[number % len(taken)] if taken else {}
        drawn = make(traits, chosen, number, 2 + (seed + 2 * block) % 8 if block else _USUAL)
        yield drawn
        if not drawn.declined:
            taken.append(chosen)
        if new:
            _choices(queue, chosen, drawn.source)
    return len(taken)


def _cover(make: Callable[..., Drawn], traits: tuple[str, ...], number: int) -> Iterator[Drawn]:
    """Cases with `traits`, until each option of each setting was in one that was taken."""
    queue: deque[dict[str, Any]] = deque([{}])
    covered: set[str] = set()
    while queue:
        chosen = queue.popleft()
        if chosen and {f"{name}={option}" for name, option in chosen.items()} <= covered:
            continue
        drawn = make(traits, chosen, number, _USUAL)
        if set(traits) <= set(drawn.source.asked):
            yield drawn
            covered.update(() if drawn.declined else drawn.traits)
        _choices(queue, chosen, drawn.source)


def _in_turn(sources: list[Iterator[Drawn]]) -> Iterator[Drawn]:
    for row in itertools.zip_longest(*sources):
        yield from (drawn for drawn in row if drawn is not None)
