"""What a comparison found, and what it could not judge."""

import re
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

_SHOWN = 4
# What a known failure may say of how a case goes wrong.
SYMPTOMS = ("values", "gradients", "exception", "timeout")
# The hints that begin so describe an error, which varies from case to case, and name no convention.
_GUESSES = ("the error is", "the gradient is")


@dataclass(frozen=True)
class Finding:
    """One way in which the candidate is wrong.

    Attributes
    ----------
    check
        "exception", "timeout", "state", "shape", "finite", "values", "gradient" or "parameters".
    message
        What differs, where, and by how much.
    sample
        The sample's index in the batch; empty for the whole input.
    nearby
        Whether it showed at the nearby input, and not at the given one.
    backward
        Whether it showed in the pullback.
    input
        The batch on which it showed.
    traceback
        For an exception, the backend's own frames.

    Examples
    --------
    >>> from pllay_ref import Negate, oracle
    >>> oracle.compare(Negate(), lambda x: (x, None), [1.0]).findings[0].check
    'values'
    """

    check: str
    message: str
    sample: tuple[int, ...] = ()
    nearby: bool = False
    backward: bool = False
    input: Any = field(default=None, repr=False, compare=False)
    traceback: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        places = [name_samples([self.sample])] if self.sample else []
        if self.nearby:
            places.append("nearby input")
        return f"{', '.join([self.check, *places])}: {self.message}"


class Verdict(ABC):
    """True, in a test or an `if`, only where it is `ok`."""

    @property
    @abstractmethod
    def ok(self) -> bool:
        """Whether it is a pass."""

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> None:
        """Raise an `AssertionError` with the whole text, unless it is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))


@dataclass(frozen=True, repr=False)
class Report(Verdict):
    """What `compare` returns. It is `ok` if nothing was wrong and every sample was judged.

    Attributes
    ----------
    title
        The stage, the precision and the number of samples.
    findings
        Each `Finding`. Judging stops after 20.
    unjudged
        What could be judged at no input.
    notes
        The limits of a pass, such as a gradient that is 0.
    hints
        The known conventions that explain the findings.
    unoffered
        The parameters for which the candidate gave no gradient.
    tied
        The number of samples whose gradient is right by another branch than the reference's.
    deferred
        The number of samples that were left, in whole or in part, to the nearby input.
    values_only
        Whether the candidate gave `None` for its pullback.
    declined
        The reason in the candidate's `Unsupported`, if it raised one.
    offered
        False if the backend has nothing for a stage with these settings.

    Examples
    --------
    >>> from pllay_ref import Negate, oracle
    >>> oracle.compare(Negate(), lambda x: (-x, None), [1.0, 2.0])
    <Negate in float64, 1 sample: ok, values only>
    """

    title: str
    findings: tuple[Finding, ...] = ()
    unjudged: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    unoffered: tuple[str, ...] = ()
    tied: int = 0
    deferred: int = 0
    values_only: bool = False
    declined: str = ""
    offered: bool = True

    @property
    def ok(self) -> bool:
        return not (self.findings or self.unjudged or self.declined)

    @property
    def aspect(self) -> str:
        """What did not pass: "values", or if those are right, "gradients"."""
        forward = self.values_only or not all(finding.backward for finding in self.findings)
        return "values" if forward else "gradients"

    @property
    def check(self) -> str:
        """That of the first finding, if there is one."""
        return self.findings[0].check if self.findings else ""

    @property
    def symptoms(self) -> tuple[str, ...]:
        """Those of `SYMPTOMS` that it has, if it is not `ok`."""
        return (self.aspect, self.check) if self.check in SYMPTOMS[2:] else (self.aspect,)

    @property
    def kind(self) -> tuple[str, ...]:
        """What two reports share if they fail alike. An exception keeps its type and its line."""
        if self.check != "exception":
            return (self.check,)
        message, frames = self.findings[0].message, self.findings[0].traceback
        wording = " ".join(re.findall("[A-Za-z]+", message.partition("\n")[0])[:10])
        return self.check, wording, frames.rpartition("File ")[2]

    @property
    def conventions(self) -> set[str]:
        """The hints that name a definite misreading."""
        return {hint for hint in self.hints if not hint.startswith(_GUESSES)}

    def _head(self) -> str:
        if self.declined:
            return f"{self.title}: DECLINED ({self.declined})"
        verdict = "WRONG" if self.findings else "NOT JUDGED" if self.unjudged else "ok"
        if self.ok and self.values_only:
            verdict += ", values only"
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
        # A program's own error text keeps its lines.
        lines = [self._head(), *map(wrap.fill, "\n".join(lines).splitlines())]
        if self.findings and (frames := self.findings[0].traceback):
            lines += ["  traceback, the most recent call last:", textwrap.indent(frames, "  ")]
        return "\n".join(lines)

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
    return f"{'samples' if len(names) > 1 else 'sample'} {', '.join(names[:6])}{more}"


def counted(count: int, noun: str) -> str:
    """As in "1 case" and "2 cases"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
