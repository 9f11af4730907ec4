"""What usually lies behind a failure that needs a certain trait or option."""

from typing import NamedTuple

from ..reports.findings import Report
from .known import Study

_NUMBERS = ("values", "gradient", "parameters", "finite")
_SLOPES = ("gradient", "finite")


class Cause(NamedTuple):
    text: str
    checks: tuple[str, ...] = _NUMBERS  # the findings that it can lead to
    control: str = ""  # a trait that is alike but for this cause, so that it must pass


CAUSES = {
    "translated": Cause(
        "cancellation far from the origin, as in x·x + y·y - 2 x·y: subtract first"
    ),
    "near-ties": Cause(
        "float32 inside, a tolerance, or squares that cancel: values 1e-9 apart are not told apart",
        control="ties",
    ),
    "torsion": Cause(
        "homology over another field than Z/2, such as GUDHI's default Z/11", ("values",), "large"
    ),
    "apex": Cause(
        "a sample on a tent's apex: the slopes of its two sides must share the cotangent", _SLOPES
    ),
    "on-query": Cause(
        "a point on a query: the slope of a distance of 0 must be finite", ("finite",)
    ),
    "tiny": Cause("an absolute epsilon or cut-off"),
    "huge": Cause("a large finite number that stands in for inf, or an overflow"),
    "large": Cause("a fixed buffer, or another algorithm past some size", (*_NUMBERS, "exception")),
    "negative": Cause("0 is taken for the least value, or for filling"),
    "hollow": Cause(
        "the classes of a complex's top dimension are left out, as by default in GUDHI", ("values",)
    ),
    "trained": Cause(
        "large parameters overflow, as in a softmax that does not subtract the largest logit",
        ("finite",),
    ),
    "four-axes": Cause("it is written for at most three axes", (*_NUMBERS, "shape", "exception")),
    "t=uneven": Cause("t is taken to be evenly spaced, which after Landscape.fit it is not"),
    "t=unsorted": Cause("t is taken to ascend", control="t=uneven"),
}


def likely_cause(study: Study, report: Report) -> str:
    """The causes that can lead to such a finding, and without whose trait the cases pass."""
    if not study.often or report.conventions:
        return ""
    return "; and ".join(
        cause.text
        for word, cause in CAUSES.items()
        if word in study.words
        and report.check in cause.checks
        and study.passes_without(word)
        and (not cause.control or study.passes_without(word, cause.control))
    )
