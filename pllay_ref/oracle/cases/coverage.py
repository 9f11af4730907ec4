"""The cases of one row: in general position, full of ties, and with each trait that it asks about.

Coverage is by construction. Each trait is drawn with the usual settings, and then with each other
option in turn, so that no setting hides what another would show. Only the numbers are by chance.
"""

import itertools
import zlib
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...compose import Composite
from ...diagrams import Diagrams
from ..record import RECORDS, Case, Record
from .draw import Draw
from .traits import CALLS, GROWN, IMPOSED, TOGETHER

KINDS = ("generic", "ties", "edge")
FULL = 40  # from this many `cases` on, every trait meets every option, and the sizes are drawn
_PATIENCE = 20  # cases drawn for each one wanted, as a backend may decline most
_USUAL, _BLOCK = 7, 20  # the size of most cases, and how many in a row share a size


@dataclass(frozen=True)
class Recipe:
    """All that decides one case. `chosen` has the options that are not the usual ones."""

    record: Record
    seed: int = 0
    dtype: Any = np.float64
    shape: tuple[int | None, ...] | None = None
    traits: tuple[str, ...] = ()
    chosen: Mapping[str, Any] = field(default_factory=dict)
    number: int = 0
    size: int = _USUAL

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Those of its `Draw`."""
        label = f"{self.record.name} {self.traits} {sorted(self.chosen.items())}"
        seeds = [self.seed, zlib.crc32(label.encode()), self.number]
        return seeds, self.traits, dict(self.chosen), self.size, self.shape, self.dtype

    def draw(self) -> "Drawn":
        d, case = Draw(*self.arguments), None
        try:
            made = self.record.case(d)
            if set(self.traits) & set(IMPOSED) & set(d.asked):
                made.stage(made.x)
            if set(self.traits) <= {*d.asked, *CALLS, "ties"}:
                case = made
        except ValueError:
            if not set(self.traits) & set(IMPOSED):
                raise
        return Drawn(case, self, d)


@dataclass
class Drawn:
    """A case and its description. Whoever cannot use it sets `declined`, and gets another."""

    case: Any  # a `Case`, or `None` if the stage has none with these traits and settings
    recipe: Recipe
    source: Draw
    declined: bool = False

    @property
    def kind(self) -> str:
        return {(): "generic", ("ties",): "ties"}.get(self.recipe.traits, "edge")

    @property
    def settings(self) -> dict[str, Any]:
        """The option that it has of each setting."""
        return {name: self.source.setting(name, *own) for name, own in self.source.options.items()}

    @property
    def traits(self) -> tuple[str, ...]:
        """Its traits, then "name=option" for each of its settings."""
        return *(self.recipe.traits or ["generic"]), *as_words(self.settings)

    @property
    def unusual(self) -> tuple[str, ...]:
        """Those of its `traits` in which it departs from the usual generic case."""
        other = {k: v for k, v in self.settings.items() if v != self.source.options[k][0]}
        return *self.recipe.traits, *as_words(other)

    def smaller(self) -> Iterator[Case]:
        """Small cases of the same description."""
        kept = tuple(trait for trait in self.recipe.traits if trait not in ("large", *GROWN))
        recipes = (replace(self.recipe, traits=kept, number=n, size=1 + n // 6) for n in range(24))
        return filter(None, (recipe.draw().case for recipe in recipes))


def as_words(settings: Mapping[str, Any]) -> list[str]:
    return [f"{name}={option}" for name, option in settings.items()]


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
    in_process: bool = False,
    grown: bool = True,
) -> Iterator[Drawn]:
    """`cases` generic cases, as many with ties, the edge cases, and those with a `grown` axis.

    Below `FULL`, at most three times `cases` edge cases are taken, with each trait in turn, and no
    grown ones. `shape` is a backend's fixed one, and `ragged` says that it takes lists. Only a
    backend that is `in_process` can be called in other ways.
    """
    base = Recipe(RECORDS[row] if isinstance(row, str) else row, seed, dtype, shape)
    if not (taken := (yield from _cycle(base, cases))):
        return
    yield from _cycle(replace(base, traits=("ties",)), cases)
    asked = traits_of(base)
    left_out = {"ties", *GROWN} if ragged else {"ties", "ragged", *GROWN}
    plan: list[tuple[str, ...]] = [(trait,) for trait in asked if trait not in left_out]
    plan += [pair for pair in TOGETHER if set(pair) <= set(asked)]
    if in_process:
        plan += [(trait,) for trait in CALLS]
    rounds = range(max(cases // FULL, 1))
    covers = [_cover(replace(base, traits=traits, number=n)) for n in rounds for traits in plan]
    edges = 0
    for drawn in _in_turn(covers):
        yield drawn
        edges += not drawn.declined
        if cases < FULL and edges == 3 * cases:
            break
    if grown and cases >= FULL:
        yield from _grown(base, [t for t in GROWN if t in asked], taken, "large" in asked)


def traits_of(base: Recipe) -> list[str]:
    """The traits that a record asks about. It asks about some only under some settings."""
    return list({trait: None for drawn in _cover(base) for trait in drawn.source.asked})


def words_of(record: Record) -> list[str]:
    """All the traits and options that the cases of `record` can have."""
    cases = draw_cases(record, ragged=True, in_process=True, grown=False)
    found = {word for drawn in cases for word in (*drawn.traits, *drawn.source.asked)}
    return sorted(found, key=lambda word: ("=" in word, word))


def _choices(queue: deque[dict[str, Any]], chosen: dict[str, Any], d: Draw) -> None:
    """Queue each choice of settings that departs from `chosen` in one more."""
    for name, options in d.options.items():
        if name not in chosen:
            queue.extend(c for option in options[1:] if (c := chosen | {name: option}) not in queue)


def _cycle(base: Recipe, cases: int) -> Generator[Drawn, None, list[Drawn]]:
    """All choices of settings, the most usual first; then those that were taken, again and again.

    It returns the cases that were taken.
    """
    queue: deque[dict[str, Any]] = deque([{}])
    taken: list[Drawn] = []
    for number in range(_PATIENCE * max(cases, 10)):
        if len(taken) == cases or not (queue or taken or number < _PATIENCE):
            break
        block, new = len(taken) // _BLOCK, bool(queue)
        again = dict(taken[number % len(taken)].recipe.chosen) if taken else {}
        chosen = queue.popleft() if new else again
        size = 2 + (base.seed + 2 * block) % 8 if block else _USUAL
        drawn = replace(base, chosen=chosen, number=number, size=size).draw()
        yield drawn
        if not drawn.declined:
            taken.append(drawn)
        if new:
            _choices(queue, chosen, drawn.source)
    return taken


def _cover(base: Recipe) -> Iterator[Drawn]:
    """Cases with the traits of `base`, until each option was in one that was taken."""
    queue: deque[dict[str, Any]] = deque([{}])
    covered: set[str] = set()
    while queue:
        chosen = queue.popleft()
        if chosen and set(as_words(chosen)) <= covered:
            continue
        drawn = replace(base, chosen=chosen).draw()
        if chosen and set(drawn.traits) <= covered:  # one option has ruled out another
            continue
        if drawn.case is not None:
            yield drawn
            covered.update(() if drawn.declined else drawn.traits)
        _choices(queue, chosen, drawn.source)


def _grown(base: Recipe, sizes: list[str], taken: list[Drawn], large: bool) -> Iterator[Drawn]:
    """Each size with few choices of settings, which have all the options of the `taken` cases."""
    for size in sizes:
        # These two show only where there are many bars.
        traits = ("large", size) if size in ("many-levels", "checkerboard") and large else (size,)
        covered: set[str] = set()
        left = taken
        while left := [other for other in left if not set(other.traits) <= covered]:
            gains = [len(set(other.traits) - covered) for other in left]
            best = left.pop(gains.index(max(gains)) if covered else 0)
            drawn = replace(base, traits=traits, chosen=best.recipe.chosen).draw()
            if drawn.case is not None:
                yield drawn
                covered.update(best.traits)
    # A limit on a product of axes, such as the size of a launch, needs two of them.
    drawn = replace(taken[0].recipe, traits=("big-batch", "long-t")).draw()
    if drawn.case is not None:
        yield drawn


def _in_turn(sources: list[Iterator[Drawn]]) -> Iterator[Drawn]:
    for row in itertools.zip_longest(*sources):
        yield from (drawn for drawn in row if drawn is not None)
