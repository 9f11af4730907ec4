"""One stage of one backend: its cases, and the verdict on each."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ..._core.limits import LimitError
from ..cases.coverage import Drawn, Recipe, draw_cases
from ..cases.traits import CALLS, GROWN
from ..judge.compare import examine
from ..precision import is_half
from ..record import Case
from ..reports.findings import Report
from ..reports.script import snippet
from .backend import accuracy_of, dtype_of, offer, shape_of
from .crashes import naming_crashes
from .guard import announced_if_slow, capped_memory

_OWN_SEED = 2**31  # of the cases that are drawn to study a failure
# How NumPy, the frameworks, C++ and the reference say that an input does not fit.
_NO_MEMORY = (
    "MemoryError",
    "LimitError",
    "allocate memory",
    "RESOURCE_EXHAUSTED",
    "OOM when",
    "bad_alloc",
)


class Miss(NamedTuple):
    """A case that did not pass."""

    drawn: Drawn
    report: Report
    column: str = ""
    entry: str | None = None  # the known failure that it matches

    @property
    def words(self) -> set[str]:
        """All that an entry of `known_failures` may say of it."""
        return {*self.drawn.traits, *self.report.symptoms}


class Row:
    """The stage `name` of `backend`. `loader` is an expression for the backend, if it has one."""

    def __init__(self, backend: Any, name: str, loader: str | None) -> None:
        self.backend, self.name, self.loader = backend, name, loader
        self.dtype, self.shape = dtype_of(backend), shape_of(backend, name)
        self.accuracy = accuracy_of(backend, name)
        self._in_process = bool(getattr(backend, "in_process", True))
        self._redrawn: dict[str, Report | None] = {}

    def inner(self, name: str) -> "Row":
        """Another stage of the same backend."""
        return self if name == self.name else Row(self.backend, name, self.loader)

    def cases(self, count: int, seed: int) -> Iterator[Drawn]:
        """What `draw_cases` gives for all that the backend declares."""
        ragged = bool(getattr(self.backend, "ragged", False))
        options = self.dtype, self.shape, ragged, self._in_process
        try:
            for drawn in draw_cases(self.name, count, seed, *options):
                if self.shape is not None:
                    drawn.case.stage(drawn.case.x)
                yield drawn
        except ValueError as error:
            if self.shape is None or isinstance(error, LimitError):
                raise
            raise ValueError(
                f"backend.shapes[{self.name!r}] is {self.shape}, but {error}"
            ) from error

    def judge(self, case: Case, traits: tuple[str, ...] = ()) -> Report:
        """The report on the backend's candidate. Every case of a run comes through here."""
        script = partial(snippet, case, self.dtype, self.loader, self.name, self.accuracy)
        with ExitStack() as guards:
            if self._in_process and "many-weights" in traits:
                guards.enter_context(announced_if_slow(f"{self.name} on its largest image"))
                guards.enter_context(capped_memory())
            return naming_crashes(partial(self._judge, case, traits), case, self.name, script)

    def _judge(self, case: Case, traits: tuple[str, ...]) -> Report:
        if (candidate := offer(self.backend, case.stage, self.name)) is None:
            return Report(self.name, declined="not offered", offered=False)
        calls, grown = [t for t in traits if t in CALLS], not set(GROWN).isdisjoint(traits)
        report = examine(case.stage, candidate, case.x, self.dtype, 0, self.accuracy, calls, grown)
        failure = report.findings[0].message if grown and report.check == "exception" else ""
        if any(words in failure for words in _NO_MEMORY):
            return Report(self.name, declined="it ran out of memory")
        return report

    def judge_drawn(self, drawn: Drawn) -> Report:
        return self.judge(drawn.case, drawn.recipe.traits)

    def redrawn(self, recipe: Recipe, number: int) -> Report | None:
        """The verdict on another case like `recipe`, the same whatever the run's seed.

        It is `None` if there is no such case, or if the case cannot tell right from wrong.
        """
        recipe = replace(recipe, seed=_OWN_SEED, number=number)
        if (key := repr(recipe.arguments)) not in self._redrawn:
            drawn = recipe.draw()
            report = None if drawn.case is None else self.judge_drawn(drawn)
            mute = report is None or report.declined or self.is_out_of_reach(drawn, report)
            self._redrawn[key] = None if mute else report
        return self._redrawn[key]

    def is_out_of_reach(self, drawn: Drawn, report: Report) -> bool:
        """Whether the case could not be judged, and the precision is to blame for that."""
        return bool(report.unjudged) and (drawn.kind == "edge" or is_half(self.dtype))
