"""Each of `loops` represents its bar.

It has no boundary, its last cell to enter is the bar's birth, and it is a boundary at the death and
not before. The loops of the bars that are alive at one time are a basis of H1 at that time.
All of this is linear algebra over Z/2 on a complex that is listed here, with no persistence.
"""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Alpha, Cubical, LowerStar, Simplicial, closure
from property_tests.evidence import count, non_trivial
from property_tests.inputs import generators
from tests.persistence.complexes import POLICIES, PROJECTIVE_PLANE

LEVELS = st.sampled_from([3, 6, 10**6])


def rank(chains):
    """The rank over Z/2 of some sets of edges."""
    basis = {}
    for chain in chains:
        while chain and max(chain) in basis:
            chain = chain ^ basis[max(chain)]
        if chain:
            basis[max(chain)] = chain
    return len(basis)


def rim(*corners):
    return {tuple(sorted(edge)) for edge in zip(corners, [*corners[1:], corners[0]], strict=True)}


def assert_represents(loops, spans, edges, faces):
    """`edges` maps each edge to its time, and `faces` lists pairs of a time and a boundary.

    `spans` holds the times of each bar's birth and death.
    """
    cycles = [{tuple(sorted(edge)) for edge in loop} for loop in loops]
    for loop, cycle, (birth, death) in zip(loops, cycles, spans, strict=True):
        assert len(cycle) == len(loop)
        assert not any(n % 2 for n in Counter(v for edge in loop for v in edge).values())
        assert max(edges[edge] for edge in cycle) == birth
        before = [boundary for time, boundary in faces if time < death]
        assert rank([*before, cycle]) == rank(before) + 1
        if death < math.inf:
            filled = [boundary for time, boundary in faces if time <= death]
            assert rank([*filled, cycle]) == rank(filled)
    for now in {birth for birth, _ in spans}:
        filled = [boundary for time, boundary in faces if time <= now]
        alive = [cycle for cycle, (b, d) in zip(cycles, spans, strict=True) if b <= now < d]
        assert rank(filled + alive) == rank(filled) + len(alive)
    count(cycles)


def tied_and_masked(rng, shape, levels):
    return np.where(rng.random(shape) < 0.05, np.inf, rng.integers(levels, size=shape))


def times_of(values):
    """Entries enter by value, then in C order, and masked ones never."""
    places = sorted(np.ndindex(values.shape), key=values.__getitem__)
    return {p: time if values[p] < np.inf else math.inf for time, p in enumerate(places)}


def spans_of(stage, x, times):
    """With "max", an essential bar is closed at a cell that does not fill its loop."""
    kept = type(stage)(*stage_arguments(stage), essential="keep")(x)
    spans = [
        tuple(times.get(tuple(cell), math.inf) for cell in cells)
        for cells in zip(*(part.tolist() for part in kept.critical(1)), strict=True)
    ]
    rows, last = [], np.max(x, where=x < np.inf, initial=-np.inf)
    for bar, cells, span in zip(kept.intervals(1), kept.critical(1)[0], spans, strict=True):
        end = {"keep": np.inf, "drop": -np.inf, "max": last}[stage.essential]
        if bar[0] < (death := bar[1] if bar[1] < np.inf else end):
            rows.append((bar[0], death, cells.tolist(), span))
    return [row[-1] for row in sorted(rows)]


def stage_arguments(stage):
    on_pixels = isinstance(stage, Cubical)
    return (stage.ndim, None, stage.construction) if on_pixels else (stage.simplices,)


@pytest.mark.parametrize("construction", "TV")
@pytest.mark.parametrize("shape", [(7, 8), (4, 4, 3)])
@non_trivial(0.4)
@given(rng=generators, levels=LEVELS, essential=POLICIES)
def test_loops_of_an_image(shape, construction, rng, levels, essential):
    image = tied_and_masked(rng, shape, levels)
    times = times_of(image)
    if construction == "T":  # the nerve of the closed pixels: those around one corner all meet
        around = [product(*[(i, i + 1) for i in p]) for p in np.ndindex(*np.subtract(shape, 1))]
        polygons = {corners for pixels in around for corners in combinations(pixels, 3)}
    else:
        units = combinations(np.eye(len(shape), dtype=int), 2)
        squares = [(p, p + a, p + a + b, p + b) for a, b in units for p in np.array([*times])]
        polygons = {tuple(tuple(p.tolist()) for p in square) for square in squares}
        polygons = {square for square in polygons if square[2] in times}
    faces = [(max(map(times.get, corners)), rim(*corners)) for corners in polygons]
    edges = {edge: max(map(times.get, edge)) for _, boundary in faces for edge in boundary}
    stage = Cubical(len(shape), None, construction, essential)
    loops = [[[*map(tuple, edge)] for edge in loop.tolist()] for loop in stage.loops(image)]
    assert_represents(loops, spans_of(stage, image, times), edges, faces)


def some_complex(rng):
    if rng.random() < 0.2:
        return PROJECTIVE_PLANE
    tops = [rng.permutation(12)[: rng.integers(2, 4)] for _ in range(40)]
    simplices = closure([*tops, (11,), rng.permutation(12)[:4]])
    return [simplices[i] for i in rng.permutation(len(simplices))]


def assert_simplicial(loops, spans, times):
    edges = {simplex: time for simplex, time in times.items() if len(simplex) == 2}
    faces = [(time, rim(*simplex)) for simplex, time in times.items() if len(simplex) == 3]
    assert_represents([loop.tolist() for loop in loops], spans, edges, faces)


@non_trivial(0.6)
@given(rng=generators, levels=LEVELS, essential=POLICIES)
def test_loops_of_values_on_vertices(rng, levels, essential):
    stage = LowerStar(some_complex(rng), essential)
    values = tied_and_masked(rng, max(map(max, stage.simplices)) + 1, levels)
    vertices = times_of(values)
    times = {simplex: max(vertices[v,] for v in simplex) for simplex in stage.simplices}
    assert_simplicial(stage.loops(values), spans_of(stage, values, vertices), times)


@non_trivial(0.6)
@given(rng=generators, levels=LEVELS)
def test_loops_of_values_on_simplices(rng, levels):
    simplices = some_complex(rng)
    own = dict(zip(simplices, tied_and_masked(rng, len(simplices), levels), strict=True))
    values = np.array([max(own[f] for f in own if {*f} <= {*s}) for s in simplices])
    order = sorted(range(len(values)), key=lambda i: (values[i], len(simplices[i])))
    times = {simplices[i]: time for time, i in enumerate(order) if values[i] < np.inf}
    stage = Simplicial(simplices)
    assert_simplicial(stage.loops(values), spans_of(stage, values, times), times)


def smallest_radius(corners):
    """Of the ball around two or three points."""
    *shorter, longest = sorted(((p - q) ** 2).sum() for p, q in combinations(corners, 2))
    if longest >= sum(shorter):
        return math.sqrt(longest) / 2
    a, b = shorter
    return math.sqrt(a * b * longest / (4 * a * b - (a + b - longest) ** 2))


@pytest.mark.parametrize("d", [2, 3])
@non_trivial(0.6)
@given(rng=generators, side=st.sampled_from([5, 1000]))
def test_loops_of_a_cloud_in_the_whole_cech_complex(d, rng, side):
    """Whole coordinates make equal radii equal as floats."""
    points = rng.integers(side, size=(13, d))
    simplices = [*combinations(range(13), 2), *combinations(range(13), 3)]
    times = {simplex: smallest_radius(points[[*simplex]]) for simplex in simplices}
    cells = zip(*(part.tolist() for part in Alpha()(points).critical(1)), strict=True)
    spans = [(times[tuple(birth)], times[tuple(death)]) for birth, death in cells]
    assert_simplicial(Alpha().loops(points), spans, times)
