"""What a comparison found, and what it could not judge."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

_SHOWN = 4


@dataclass(frozen=True)
class Finding:
    """One way in which the candidate is wrong."""

    check: str  # "exception", "shape", "finite", "values", "gradient" or "parameters"
    message: str
    sample: tuple[int, ...] = ()  # empty for the whole input
    nearby: bool = False  # it showed at the nearby input, not at the given one
    backward: bool = False  # it showed in the pullback
    input: Any = field(default=None, repr=False, compare=False)  # the batch on which it showed

    def __str__(self) -> str:
        places = [name_samples([self.sample])] * bool(self.sample) + ["nearby input"] * self.nearby
        return f"{', '.join([self.check, *places])}: {self.message}"


class Verdict(ABC):
    """True, in a test or an `if`, only where it is `ok`."""

    @property
    @abstractmethod
    def ok(self) -> bool: ...

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> None:
        """Raise an `AssertionError` with the whole text, unless it is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))


@dataclass(frozen=True, repr=False)
class Report(Verdict):
    """The result of `compare`. It is `ok` if nothing was wrong and every sample was judged."""

    title: str
    findings: tuple[Finding, ...] = ()
    unjudged: tuple[str, ...] = ()  # what could be judged at no input
    notes: tuple[str, ...] = ()  # the limits of what was judged
    hints: tuple[str, ...] = ()  # known conventions that explain the findings
    unoffered: tuple[str, ...] = ()  # parameters for which the candidate gave no gradient
    tied: int = 0  # samples whose gradient is right, but by another branch than the reference's
    deferred: int = 0  # samples that were left, in whole or in part, to the nearby input

    @property
    def ok(self) -> bool:
        return not self.findings and not self.unjudged

    def _head(self) -> str:
        verdict = "WRONG" if self.findings else "NOT JUDGED" if self.unjudged else "ok"
        return f"{self.title}: {verdict}"

    def __str__(self) -> str:
        lines = [str(finding) for finding in self.findings[:_SHOWN]]
        if rest := self.findings[_SHOWN:]:
            samples = name_samples([f.sample for f in rest])
            lines.append(f"and {len(rest)} more findings, in {samples}")
        for label, items in (
            ("hint", self.hints),
            ("not judged", self.unjudged),
            ("note", self.notes),
        ):
            lines += [f"{label}: {item}" for item in items]
        wrap = textwrap.TextWrapper(
            100, "  ", "    ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join([self._head(), *map(wrap.fill, lines)])

    def __repr__(self) -> str:
        # pytest shows one line of a repr, so that line holds the first finding.
        first = [*self.findings[:1], *self.hints[:1], *self.unjudged[:1]]
        return f"<{'; '.join([self._head(), *map(str, first)])}>"


def name_samples(indices: list[tuple[int, ...]]) -> str:
    """As in "samples 0, 3 and 5 more"."""
    unique = list(dict.fromkeys(indices))
    if unique == [()]:
        return "the input"
    names = [str(index[0] if len(index) == 1 else index) for index in unique if index]
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return f"sample{'s' * (len(names) > 1)} {', '.join(names[:6])}{more}"
