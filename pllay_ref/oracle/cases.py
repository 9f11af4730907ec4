"""Seeded stages and inputs: in general position, full of ties, or at the edge of what is valid."""

import itertools
import math
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..filtrations.dtm import DTM, PointDTM
from ..filtrations.height import Height, ImageHeight
from ..filtrations.negate import Negate
from ..filtrations.weight_dtm import WeightDTM
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay, StructureElements
from ..layers.silhouette import Silhouette
from ..layers.slay import SLay
from ..losses.boundary_penalty import BoundaryPenalty, ClassMargins
from ..losses.wasserstein_loss import WassersteinLoss
from ..persistence.alpha.stage import Alpha
from ..persistence.cubical.stage import Cubical
from ..persistence.each import Each
from ..persistence.rips.stage import Rips
from ..persistence.simplicial.extended import PARTS, Extended
from ..persistence.simplicial.stage import LowerStar, Simplicial
from ..stage import Stage
from .draw import Draw

KINDS = ("generic", "ties", "edge")


class Case(NamedTuple):
    stage: Stage
    x: Any


def _point_dtm(d: Draw) -> Case:
    x = d.clouds()
    return Case(PointDTM(d.queries(d.width), d.m0(), d.r()), x)


def _weight_dtm(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(WeightDTM(d.grid(shape), d.m0(), d.r()), d.weights(shape))


def _dtm(d: Draw) -> Case:
    stage, points = _point_dtm(d)
    weights = [d.masses(p.shape[:1], 1) for p in points] if isinstance(points, list) else None
    pair = points, d.masses(points.shape[:-1], 1) if weights is None else weights
    return Case(DTM(stage.at, stage.m0, stage.r), pair)  # type: ignore[attr-defined]


def _cubical(d: Draw) -> Case:
    shape = d.image_shape()
    max_dim = d.pick(None, None, None, d.between(0, len(shape) - 1))
    return Case(Cubical(len(shape), max_dim, d.pick("T", "V"), d.essential()), d.images(shape))


def _rips(d: Draw) -> Case:
    threshold = d.pick(math.inf, math.inf, d.values(()).item() + 0.25 * d.scale)
    max_dim = d.pick(1, 1, 0, 1 if d.points > 16 else 2)
    if d.between(0, 2) or (d.fixed and d.fixed[0] != d.fixed[-1]):
        return Case(Rips(max_dim, threshold, "euclidean", d.essential()), d.clouds())
    return Case(Rips(max_dim, threshold, "precomputed", d.essential()), d.matrices())


def _layer(d: Draw, dims: int) -> PLLay:
    g, scale = d.pick("affine", "log"), d.pick(1, 3.5) / d.scale
    return d.trained(PLLay(Landscape(d.t(), d.between(1, 4), d.dims(dims)), d.units(), g, 0, scale))


def _on_diagrams(build: Callable[[Draw, int], Stage]) -> Callable[[Draw], Case]:
    def case(d: Draw) -> Case:
        x = d.diagrams()
        return Case(build(d, x.max_dim + 1), x)

    return case


def _slay(d: Draw, dims: int) -> Stage:
    bars = d.pick("finite", "finite", "essential")
    return SLay(d.units(), d.pick(0.1, 0.25), d.dims(dims), d.rng, bars, 1 / d.scale)


def _elements(d: Draw) -> Case:
    shape = d.axes(d.between(1, 2), d.between(1, 3), d.length())
    stage = StructureElements(shape, d.units(), d.pick("affine", "log"), 0, 2 / d.scale)
    return Case(d.trained(stage), d.batch(lambda: d.values(shape)))


def _wasserstein(d: Draw) -> Case:
    x, targets = d.diagrams(), d.diagrams()
    dims = d.dims(min(x.max_dim, targets.max_dim) + 1)
    shared = len(x.shape) == 1 and x.size and d.fixed is None and d.between(0, 1)
    return Case(WassersteinLoss(d.pick(2, 2, 1, 3), dims), (x, targets[0] if shared else targets))


def _simplicial(d: Draw) -> Case:
    simplices = d.complex(simplices=(d.fixed or [None])[0])
    inside = np.array([[set(a) <= set(b) for a in simplices] for b in simplices])
    sizes = np.array([len(simplex) for simplex in simplices])

    def values() -> Array:
        own = d.masked(d.values((len(simplices),))) + sizes * d.scale * (d.kind == "generic")
        return np.where(inside, own, -np.inf).max(axis=1)

    return Case(Simplicial(simplices, d.essential()), d.batch(values))


def _on_vertices(d: Draw, build: Callable[[Any], Stage]) -> Case:
    (n,) = d.axes(d.length() + 1)
    return Case(build(d.complex(n)), d.batch(lambda: d.masked(d.values((n,)))))


def _each(d: Draw) -> Case:
    sizes = [d.length() + 1 for _ in range(d.between(1, 3))]
    stages = [LowerStar(d.complex(n), d.essential()) for n in sizes]
    return Case(Each(stages), [d.masked(d.values((n,))) for n in sizes])


def _directions(d: Draw, width: int) -> Array:
    vectors = d.rng.normal(size=(d.between(1, 3), width))
    return vectors if d.kind == "generic" else np.where(vectors > 0, 1.0, -1.0)


def _height(d: Draw) -> Case:
    x = d.clouds()
    return Case(Height(_directions(d, d.width)), x)


def _image_height(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(
        ImageHeight(_directions(d, len(shape))),
        d.batch(lambda: d.support(shape).astype(np.float64)),
    )


def _boundary_penalty(d: Draw) -> Case:
    (n,) = d.axes(2 * d.length() + 2)
    edges = [(d.between(max(i - 2, 0), i - 1), i) for i in range(1, n)]
    edges += [e for e in itertools.combinations(range(n), 2) if d.rng.random() < 0.3 / n]
    signs = d.rng.choice([-1.0, 1.0], n)
    return Case(BoundaryPenalty(sorted(set(edges))), d.batch(lambda: signs * d.values((n,))))


def _class_margins(d: Draw) -> Case:
    shape = d.axes(d.length(), d.between(2, 4))
    return Case(ClassMargins(), d.batch(lambda: d.values(shape)))


def _filtration(d: Draw) -> tuple[list[Stage], Any]:
    """The stages that lead to diagrams in dimensions 0 and 1, and an input for them."""
    cloud = d.fixed is None or (len(d.fixed) == 2 and (d.fixed[1] or 2) <= 3)
    way = d.pick(*["weights", "values", "superlevel"], *["points", "rips"] * cloud)
    if way == "rips":
        return [Rips(1, essential=d.essential())], d.clouds()
    if way == "points":
        x = d.clouds()
        grid = d.grid([min(d.length(), 8 if d.width > 2 else 99) + 1 for _ in range(d.width)])
        return [PointDTM(grid, d.m0(), d.r()), Cubical(d.width, 1)], x
    shape = d.image_shape()
    cubical = Cubical(len(shape), 1, d.pick("T", "V"), d.essential())
    if way == "weights":
        return [WeightDTM(d.grid(shape), d.m0(), d.r()), cubical], d.weights(shape)
    x = d.images(shape)
    return ([cubical], x) if way == "values" else ([Negate(), cubical], Negate()(x))


def _sequential(d: Draw) -> Case:
    stages, x = _filtration(d)
    return Case(Sequential(*stages, _layer(d, 2)), x)


def _parallel(d: Draw) -> Case:
    stages, x = _filtration(d)
    return Case(Parallel(*(Sequential(*stages, _layer(d, 2)) for _ in range(2))), x)


def _flatten(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(Flatten(d.between(1, len(shape))), d.batch(lambda: d.values(shape)))


# In the order in which stages follow each other, so that a fault is met first at its source.
BUILDERS: dict[type[Stage], Callable[[Draw], Case]] = {
    PointDTM: _point_dtm,
    WeightDTM: _weight_dtm,
    DTM: _dtm,
    Negate: lambda d: Case(Negate(), d.images(d.image_shape())),
    Height: _height,
    ImageHeight: _image_height,
    Cubical: _cubical,
    Rips: _rips,
    Alpha: lambda d: Case(Alpha(d.pick(1, 1, 0, 2), d.essential()), d.clouds()),
    Simplicial: _simplicial,
    LowerStar: lambda d: _on_vertices(d, lambda s: LowerStar(s, d.essential())),
    Extended: lambda d: _on_vertices(d, lambda s: Extended(s, d.pick(*PARTS))),
    Each: _each,
    Landscape: _on_diagrams(lambda d, n: Landscape(d.t(), d.between(1, 4), d.dims(n))),
    Silhouette: _on_diagrams(lambda d, n: Silhouette(d.t(), d.pick(1, 1, 2, 0.5), d.dims(n))),
    StructureElements: _elements,
    PLLay: _on_diagrams(_layer),
    SLay: _on_diagrams(_slay),
    WassersteinLoss: _wasserstein,
    BoundaryPenalty: _boundary_penalty,
    ClassMargins: _class_margins,
    Flatten: _flatten,
    Sequential: _sequential,
    Parallel: _parallel,
}
STAGES = {kind.__name__: kind for kind in BUILDERS}


def read_stages(names: Any) -> list[str]:
    """The chosen stages' names, in the suite's order; all of them for `None`."""
    chosen = STAGES if names is None else [names] if isinstance(names, str) else list(names)
    if not chosen or set(chosen) - set(STAGES):
        raise ValueError(f"the stages are {list(chosen)}: choose among {', '.join(STAGES)}")
    return [name for name in STAGES if name in chosen]


def make_case(
    name: str,
    kind: str,
    number: int,
    size: int,
    seed: int = 0,
    shape: tuple[int | None, ...] | None = None,
    ragged: bool = False,
) -> Case:
    """Case `number` of a kind, with axes of up to `size`, or in a backend's fixed `shape`."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), KINDS.index(kind), number])
    return BUILDERS[STAGES[name]](Draw(rng, kind, number, size, shape, ragged))
