"""A candidate judged at one input: its values, then its gradients, sample by sample."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.types import Array
from ..._nested.padded import pad, rows_of
from ..._nested.tree import map_parts, parts, rebuild
from ...diagrams import Diagrams
from ...stage import Stage
from ..flattening import (
    as_gradient,
    batch_depth,
    checked_vjp,
    cut,
    flat,
    gaps,
    largest,
    per_leaf,
    pieces,
)
from ..record import enclose
from ..reports.differences import wrong_gradient, wrong_values
from ..reports.findings import Finding
from ..ties.branches import Branches, total
from ..ties.membership import excess
from ..tolerances import COARSEST, NOISE, rounding_of
from . import cotangents
from .candidate import Candidate, Fault, Unsupported, call, read_gradients, read_output

_ENOUGH = 20  # findings, after which the rest of a batch is not examined

PARAMETERS = -1  # stands beside the samples' numbers for the parameters, which they share


class Trial:
    """`stage` at `x`, which `dtype` holds exactly. `run` fills in the verdicts."""

    def __init__(
        self, stage: Stage, x: Any, dtype: Any, nearby: bool = False, reverse: bool = False
    ) -> None:
        self.reverse = reverse  # the candidate gets diagrams in reverse, with their filling first
        self.stage, self.x, self.dtype, self.nearby = stage, x, dtype, nearby
        self.rounding = rounding_of(dtype)
        self.y, self._pullback = checked_vjp(stage, x)
        self.depth = batch_depth(stage, x, self.y)
        self.inputs, self.outputs = pieces(x, self.depth), pieces(self.y, self.depth)
        self._enclosures: dict[int, Any] = {}
        self.findings: list[Finding] = []
        self.undecided: dict[int, str] = {}  # why a sample could not be judged
        self.tied: set[int] = set()  # samples that are right by another branch than ours
        self.nonzero: set[int] = set()  # samples with a gradient that is not 0
        self.offered: set[str] = set()  # parameters
        self.values_only = False
        self.declined: Unsupported | None = None
        self.output: Any = None  # the candidate's, once it could be read
        self.gradients: tuple[Array, Array] | None = None  # ours and theirs, of a wrong sample

    def run(
        self, candidate: Candidate, source: Any, only: Collection[int] | None = None
    ) -> "Trial":
        """`source` of the cotangents: a generator, or what `cotangents.draw` gave."""
        chosen = [i for i in range(len(self.inputs)) if only is None or i in only]
        backward = False
        try:
            with np.errstate(all="ignore"):
                x = pad(self.x, self.dtype)
                x = map_parts(_reversed_rows, self.x, x) if self.reverse else x
                result = call(candidate, x, "the candidate")
                is_pair = isinstance(result, tuple | list) and len(result) == 2
                if not is_pair or not (result[1] is None or callable(result[1])):
                    raise Fault(
                        "shape", "the candidate must return the pair (y, pullback), or (y, None)"
                    )
                arrays, theirs = read_output(self.y, result[0], self.rounding)
                self.output = rebuild(self.y, theirs, gradient=True)
                apart = [gaps(*pair) for pair in zip(parts(self.y), theirs, strict=True)]
                self._values(chosen, apart)
                backward, self.values_only = True, result[1] is None
                if not self.findings and not self.values_only:
                    # Another process answers all cotangents at once, so it brings its own.
                    source = getattr(result[1], "cotangents", source)
                    shared = only is None or PARAMETERS in only
                    self._backward(result[1], arrays, apart, source, chosen, shared)
        except Unsupported as refusal:
            self.declined = None if self.findings else refusal
        except Fault as fault:
            check, message = fault.args
            self.findings.append(Finding(check, message, (), self.nearby, backward, self.x))
        return self

    def _find(self, check: str, i: int, message: str) -> None:
        index = () if i == PARAMETERS else self.inputs[i].index
        self.findings.append(Finding(check, message, index, self.nearby, check != "values", self.x))

    def _enclosure(self, i: int) -> Any:
        if i not in self._enclosures:
            self._enclosures[i] = enclose(self.stage, self.inputs[i].value, self.dtype)
        return self._enclosures[i]

    def _values(self, chosen: list[int], apart: list[Array]) -> None:
        by_sample = pieces(rebuild(self.y, apart, gradient=True), self.depth)
        for i in chosen:
            ours, gap = self.outputs[i].value, flat(by_sample[i].value).max(initial=0.0)
            size = largest(flat(ours))
            if gap <= self.rounding * size or len(self.findings) >= _ENOUGH:
                continue
            allowed = max(self._enclosure(i).error, self.rounding * size)
            if allowed == np.inf:
                self.undecided[i] = "rounding can make the reference's output jump"
            elif gap > allowed:
                theirs = pieces(self.output, self.depth)[i].value
                self._find(
                    "values", i, f"{wrong_values(ours, theirs)}, where {allowed:.2g} is allowed"
                )
            elif gap > COARSEST * size > 0:
                self.undecided[i] = f"the output is too ill-conditioned for {self.dtype}"

    def _backward(
        self,
        pullback: Any,
        arrays: list[Array],
        apart: list[Array],
        source: Any,
        chosen: list[int],
        shared: bool,
    ) -> None:
        if isinstance(source, np.random.Generator):
            shortest = [2 * np.where(np.isfinite(gap), gap, 0) for gap in apart]
            source = cotangents.draw(self.y, shortest, self.dtype, source)
        for k, name in enumerate(cotangents.NAMES):
            each = zip(parts(self.y), arrays, apart, (stack[k] for stack in source), strict=True)
            table = [_cotangent(*row) for row in each]
            given = rebuild(self.y, [row[0].astype(self.dtype) for row in table], gradient=True)
            dy = Branches(flat([row[1] for row in table]), flat([row[2] for row in table]))
            ours = self._pullback(as_gradient(self.y, dy.centre))
            theirs, params = read_gradients(
                self.stage, self.x, call(pullback, given, "the pullback"), self.reverse
            )
            self.offered |= set(params)
            self._gradients(name, dy, flat(ours.input), theirs, chosen)
            if shared and not self.findings:
                self._parameters(name, dy, ours.params, params)
            if self.findings:
                return

    def _branches(
        self, i: int, dy: Branches, thorough: bool
    ) -> tuple[Branches, dict[str, Branches]]:
        own = replace(dy.take(self.outputs[i].columns), thorough=thorough)
        if np.isinf(own.tolerance).any():
            own = replace(
                own, undecided="its bars are too far from the reference's for the cotangent"
            )
        return self._enclosure(i).back(own)

    def _gradients(
        self, name: str, dy: Branches, ours: Array, theirs: Array, chosen: list[int]
    ) -> None:
        for i in chosen:
            like, columns = self.inputs[i].value, self.inputs[i].columns
            if ours[columns].any():
                self.nonzero.add(i)
            pair = ours[columns], theirs[columns]
            if len(self.findings) >= _ENOUGH or self._close(like, *pair):
                continue
            for thorough in (False, True):
                if not (
                    problem := self._judge(i, like, self._branches(i, dy, thorough)[0], pair[1])
                ):
                    break
            else:
                self._find("gradient", i, f"under the {name} cotangent, {problem}")
                self.gradients = self.gradients or (cut(like, pair[0])[0], cut(like, pair[1])[0])

    def _parameters(
        self, name: str, dy: Branches, ours: dict[str, Array], theirs: dict[str, Array]
    ) -> None:
        """A parameter's gradient is a sum over the samples, and so is the set of right ones."""
        keys = [k for k, g in theirs.items() if not self._close(g, ours[k].ravel(), g.ravel())]
        problems: dict[str, str] = {}
        for thorough in (False, True):
            if not keys:
                return
            sets = [self._branches(i, dy, thorough)[1] for i in range(len(self.inputs))]
            for key in keys:
                right, like = total([own[key] for own in sets]), self.stage.params[key]
                problems[key] = self._judge(PARAMETERS, like, right, theirs[key].ravel())
            keys = [key for key in keys if problems[key]]
        for key in keys:
            self._find(
                "parameters", PARAMETERS, f"{key!r}, under the {name} cotangent, {problems[key]}"
            )

    def _close(self, like: Any, ours: Array, theirs: Array) -> bool:
        return bool((np.abs(theirs - ours) <= self.rounding * per_leaf(like, ours)).all())

    def _judge(self, i: int, like: Any, right: Branches, theirs: Array) -> str:
        """What is wrong with a gradient that differs from the reference's, if anything."""
        if not np.isfinite(right.tolerance).all():
            self.undecided[i] = right.undecided or "the reference's gradient is not finite nearby"
            return ""
        size = per_leaf(like, right.extent)
        allowed = per_leaf(like, right.tolerance) + self.rounding * size
        off = np.abs(theirs - right.centre)
        # Terms of the size of output over input may cancel to 0, and leave nothing but tolerance.
        y = self.y if i == PARAMETERS else self.outputs[i].value
        terms = largest(flat(y)) / per_leaf(like, flat(like), lambda a: largest(a) or 1.0)
        if (
            (off > NOISE * self.rounding * np.maximum(size, terms)) & (allowed > COARSEST * size)
        ).any():
            reason = f"the gradient is too ill-conditioned for {self.dtype}"
        else:
            reason = right.undecided if (off > allowed).any() else ""
        if (left := excess(right, theirs, allowed)) is None:
            self.undecided[i] = "it has too many ties"
            return ""
        if not left.any():
            if reason:
                self.undecided[i] = reason
            elif (off > allowed).any():
                self.tied.add(i)
            return ""
        return wrong_gradient(like, right, theirs, left, allowed)


def _reversed_rows(part: Any, padded: Array) -> Array:
    return padded[..., ::-1, :].copy() if isinstance(part, Diagrams) else padded


def _cotangent(part: Any, array: Array, gap: Array, drawn: Array) -> tuple[Array, Array, Array]:
    """One part's cotangent for the candidate, for the reference, and how far these two differ."""
    if not isinstance(part, Diagrams):
        return drawn, drawn, np.zeros_like(drawn)
    gap = gap[..., : part.max_dim + 1]
    tolerance = np.where(
        2 * gap > drawn[..., cotangents.SHORTEST], np.inf, 4 * gap / drawn[..., cotangents.WIDTH]
    )
    ours = rows_of(part, cotangents.on_bars(drawn, part.padded()))
    by_row = tolerance.reshape(part.size, part.max_dim + 1)[part.sample, part.dim]
    return cotangents.on_bars(drawn, array), ours, by_row.repeat(2)
