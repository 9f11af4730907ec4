"""The stages on a given complex or graph, and `ClassMargins`, which feeds `BoundaryPenalty`."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import (
    BoundaryPenalty,
    ClassMargins,
    Diagrams,
    Extended,
    GraphBatch,
    LowerStar,
    Simplicial,
    Stage,
    literal,
)
from ..._core.types import Array
from ..cases.draw import Draw
from ..judge.hints import essential_policies
from ..record import Case, Record, changed, register
from ..suite.shrink import without
from ..ties.cells import Selecting


def _simplicial(d: Draw) -> Case:
    simplices = d.complex(simplices=(d.fixed or [None])[0])
    sets = [set(simplex) for simplex in simplices]
    inside = np.array([[a <= b for a in sets] for b in sets])
    sizes = np.array([len(simplex) for simplex in simplices])

    def values() -> Array:
        own = d.levels((len(simplices),)) + sizes * d.scale * d.distinct
        return np.where(inside, own, -np.inf).max(axis=1)

    return Case(Simplicial(simplices, d.essential()), d.batch(values))


def _on_vertices(d: Draw, build: Callable[[Any], Stage]) -> Case:
    (n,) = d.axes(d.length() + 1)
    return Case(build(d.complex(n)), d.batch(lambda: d.levels((n,))))


def _extended(d: Draw) -> Case:
    part = d.setting("part", "ordinary", "relative", "extended+", "extended-")
    return _on_vertices(d, lambda simplices: Extended(simplices, part))


def _graph_batch(d: Draw) -> Case:
    (n,) = d.axes(2 * d.length() + 2)
    graph = (np.arange(n) > n // 2).astype(int)
    edges = [s for s in d.complex(n) if len(s) == 2 and graph[s[0]] == graph[s[1]]]
    return Case(GraphBatch(edges, graph, d.essential()), d.batch(lambda: d.levels((n,))))


def _graph_batch_twin(stage: GraphBatch, x: Array) -> Diagrams:
    graphs = literal.graph_batch(stage.edges, stage.graph, x, stage.essential)
    return Diagrams.stack(Diagrams.from_intervals(h.intervals for h in one) for one in graphs)


class _SelectingInGraphs(Selecting):
    """Values are tied only within one graph."""

    def forward(self) -> float:
        error = super().forward()
        ends = np.bincount(self.stage.graph).cumsum()
        self.cells = [
            replace(row, values=row.values[first:end], start=row.start + first)
            for row in self.cells
            for first, end in itertools.pairwise([0, *ends])
        ]
        return error


def _boundary_penalty(d: Draw) -> Case:
    (n,) = d.axes(2 * d.length() + 2)
    edges = [(d.between(max(i - 2, 0), i - 1), i) for i in range(1, n)]
    edges += [e for e in itertools.combinations(range(n), 2) if d.rng.random() < 0.3 / n]
    signs = d.rng.choice([-1.0, 1.0], n)
    return Case(BoundaryPenalty(sorted(set(edges))), d.batch(lambda: signs * d.values((n,))))


def _without_vertices(key: str, stage: Stage, axis: int, cut: list[int]) -> Stage:
    if axis != -1:
        return stage
    kept = [simplex for simplex in getattr(stage, key) if not set(simplex) & set(cut)]
    changes: dict[str, Any] = {key: [tuple(np.subtract(s, np.searchsorted(cut, s))) for s in kept]}
    if isinstance(stage, GraphBatch):
        changes["graph"] = np.delete(stage.graph, cut)
    return changed(stage, **changes)


def _without_simplices(stage: Simplicial, axis: int, cut: list[int]) -> Stage:
    return changed(stage, simplices=without(stage.simplices, cut)) if axis == -1 else stage


_complex = partial(
    Record,
    ties=Selecting,
    hints=essential_policies,
    shrinks=("simplices",),
    resized=partial(_without_vertices, "simplices"),
)
register(
    _complex(
        Simplicial,
        _simplicial,
        lambda s, x: literal.simplicial(s.simplices, x, s.essential),
        resized=_without_simplices,
    ),
    _complex(
        LowerStar,
        lambda d: _on_vertices(d, lambda simplices: LowerStar(simplices, d.essential())),
        lambda s, x: literal.lower_star(s.simplices, x, s.essential),
    ),
    _complex(
        GraphBatch,
        _graph_batch,
        _graph_batch_twin,
        ties=_SelectingInGraphs,
        shrinks=("edges",),
        resized=partial(_without_vertices, "edges"),
    ),
    _complex(Extended, _extended, lambda s, x: literal.extended(s.simplices, x, s.part)),
    Record(
        BoundaryPenalty,
        _boundary_penalty,
        lambda s, x: literal.boundary_penalty(x, s.edges),
        shrinks=("edges",),
        resized=partial(_without_vertices, "edges"),
    ),
    Record(
        ClassMargins,
        lambda d: Case(ClassMargins(), d.arrays(d.length(), d.count(2, 4))),
        lambda s, x: literal.class_margins(x),
    ),
)
