"""A candidate judged at one input: its values, then its gradients, sample by sample."""

import copy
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
from ..precision import nearest, storage_of
from ..record import enclose
from ..reports.differences import wrong_gradient, wrong_values
from ..reports.findings import Finding
from ..ties.branches import Branches, total
from ..ties.membership import excess
from ..tolerances import COARSEST, NOISE, SLOPE, rounding_of, underflow_of
from . import cotangents
from .candidate import (
    Candidate,
    Fault,
    Unsupported,
    call,
    own_frames,
    read_gradients,
    read_output,
    read_pair,
    watch,
)

_ENOUGH = 20  # findings, after which the rest of a batch is not examined

PARAMETERS = -1  # stands beside the samples' numbers for the parameters, which they share


class Trial:
    """`stage` at `x`, which `dtype` holds exactly. `run` fills in the verdicts."""

    def __init__(
        self,
        stage: Stage,
        x: Any,
        dtype: Any,
        nearby: bool = False,
        reverse: bool = False,
        accuracy: float = 0.0,
    ) -> None:
        self.reverse = reverse  # the candidate gets diagrams in reverse, with their filling first
        self.stage, self.x, self.dtype, self.nearby = stage, x, dtype, nearby
        self.rounding, self.accuracy = rounding_of(dtype), accuracy
        self.y, self._pullback = checked_vjp(stage, x)
        self.depth = batch_depth(stage, x, self.y)
        self.inputs, self.outputs = pieces(x, self.depth), pieces(self.y, self.depth)
        self._enclosures: dict[int, Any] = {}
        self._right: dict[str, Array] = {}  # a gradient that has passed, under each cotangent
        self._clear()

    def _clear(self) -> None:
        self.findings: list[Finding] = []
        self.undecided: dict[int, str] = {}  # why a sample could not be judged
        self.tied: set[int] = set()  # samples that are right by another branch than ours
        self.approximate: set[int] = set()  # samples that are right only to the `accuracy`
        self.nonzero: set[int] = set()  # samples with a gradient that is not 0
        self.offered: set[str] = set()  # parameters
        self.values_only = False
        self.is_remote = False  # another process has answered, and all cotangents at once
        self.declined: Unsupported | None = None
        self.output: Any = None  # the candidate's, once it could be read
        self.gradients: tuple[Array, Array] | None = None  # ours and theirs, of a wrong sample
        self.error: Array | None = None  # of the values, or else of the last gradient

    def run(
        self, candidate: Candidate, source: Any, only: Collection[int] | None = None
    ) -> "Trial":
        """`source` of the cotangents: a generator, or what `cotangents.draw` gave."""
        self.candidate, self.source = candidate, source
        chosen = [i for i in range(len(self.inputs)) if only is None or i in only]
        backward = False
        try:
            with np.errstate(all="ignore"):
                x = pad(self.x, storage_of(self.dtype))
                x = map_parts(_reversed_rows, self.x, x) if self.reverse else x
                require_unwritten = watch(x, "its input")
                y, pullback = read_pair(call(candidate, x, "the candidate"))
                require_unwritten("the candidate")
                arrays, theirs = read_output(self.y, y, self.rounding)
                self.output = rebuild(self.y, theirs, gradient=True)
                apart = [gaps(*pair) for pair in zip(parts(self.y), theirs, strict=True)]
                self.error = flat(apart)
                self._values(chosen, apart)
                backward, self.values_only = True, pullback is None
                if not self.findings and pullback is not None:
                    self.is_remote = hasattr(pullback, "cotangents")
                    self.source = getattr(pullback, "cotangents", source)
                    shared = only is None or PARAMETERS in only
                    self._backward(pullback, arrays, apart, chosen, shared)
                    require_unwritten("the pullback")
        except Unsupported as refusal:
            self.declined = None if self.findings else refusal
        except Fault as fault:
            check, message = fault.args
            frames = own_frames(fault.__cause__) if check == "exception" else ""
            self.findings.append(Finding(check, message, (), self.nearby, backward, self.x, frames))
        return self

    def again(self, candidate: Candidate) -> "Trial":
        """A trial of another candidate, at the same input and under the same cotangents."""
        other = copy.copy(self)
        other._clear()
        return other.run(candidate, self.source)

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
            exact = self.rounding * size + underflow_of(self.dtype)
            if gap <= exact or len(self.findings) >= _ENOUGH:
                continue
            if self.accuracy:
                self.approximate.add(i)
                if gap <= exact + self.accuracy * size:
                    continue
            allowed = max(self._enclosure(i).error, exact) + self.accuracy * size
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
        chosen: list[int],
        shared: bool,
    ) -> None:
        if isinstance(self.source, np.random.Generator):
            shortest = [2 * np.where(np.isfinite(gap), gap, 0) for gap in apart]
            self.source = cotangents.draw(self.y, shortest, self.dtype, self.source)
        for k, name in enumerate(cotangents.NAMES):
            drawn = (stack[k] for stack in self.source)
            each = zip(parts(self.y), arrays, apart, drawn, strict=True)
            table = [_cotangent(*row) for row in each]
            held = [nearest(row[0], self.dtype).astype(storage_of(self.dtype)) for row in table]
            given = rebuild(self.y, held, gradient=True)
            require_unwritten = watch(given, "its cotangent")
            dy = Branches(flat([row[1] for row in table]), flat([row[2] for row in table]))
            ours = self._pullback(as_gradient(self.y, dy.centre))
            theirs, params = read_gradients(
                self.stage, self.x, call(pullback, given, "the pullback"), self.reverse
            )
            require_unwritten("the pullback")
            self.offered |= set(params)
            answer = np.concatenate([theirs, *params.values()], axis=None)
            if np.array_equal(answer, self._right.get(name, np.nan)):
                continue
            self.error = theirs - flat(ours.input)
            self._gradients(name, dy, flat(ours.input), theirs, chosen)
            if shared and not self.findings and not self.approximate:
                self._parameters(name, dy, ours.params, params)
            if self.findings:
                return
            self._right[name] = answer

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
            if i in self.approximate:
                problem = self._along_input(i, dy, *pair)
            else:
                problem = self._judge(i, like, self._branches(i, dy, False)[0], pair[1])
                if problem:  # it stands only if it outlasts every probe
                    problem = self._judge(i, like, self._branches(i, dy, True)[0], pair[1])
            if problem:
                self._find("gradient", i, f"under the {name} cotangent, {problem}")
                self.gradients = self.gradients or (cut(like, pair[0])[0], cut(like, pair[1])[0])

    def _along_input(self, i: int, dy: Branches, ours: Array, theirs: Array) -> str:
        """An approximation may take another matching, say, whose gradient is far from ours.

        If the input is scaled, though, the two results keep their ratio. So the two gradients must
        have about the same slope along the input itself.
        """
        x, y = (np.nan_to_num(flat(z[i].value), posinf=0) for z in (self.inputs, self.outputs))
        own = dy.take(self.outputs[i].columns)
        size = max(abs(ours @ x), np.abs(own.centre) @ np.abs(y))
        allowed = min(SLOPE * self.accuracy, 0.5) * size + own.tolerance[y != 0] @ np.abs(y[y != 0])
        if abs((theirs - ours) @ x) <= allowed + self.rounding * np.abs(ours) @ np.abs(x):
            return ""
        return f"the slope along the input is {theirs @ x:.4g}, not {ours @ x:.4g}"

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
        allowed = (self.rounding + self.accuracy) * per_leaf(like, ours) + underflow_of(self.dtype)
        return bool((np.abs(theirs - ours) <= allowed).all())

    def _judge(self, i: int, like: Any, right: Branches, theirs: Array) -> str:
        """What is wrong with a gradient that differs from the reference's, if anything."""
        if not np.isfinite(right.tolerance).all():
            self.undecided[i] = right.undecided or "the reference's gradient is not finite nearby"
            return ""
        size = per_leaf(like, right.extent)
        allowed = per_leaf(like, right.tolerance) + self.rounding * size + underflow_of(self.dtype)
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
