"""The case of `loops`. Its witness is linear algebra over Z/2, on edges as the bits of integers."""

from collections import Counter
from functools import cache, partial
from itertools import combinations, product

import gudhi
import numpy as np
from scipy.spatial.distance import pdist, squareform

from pllay_ref import Alpha, Cubical, LowerStar, Rips, Simplicial
from property_tests.soak import inputs
from property_tests.soak.case import Case, choose
from property_tests.test_loops import smallest_radius
from property_tests.tolerances import rounding

# Each kind gives a stage's maker, a sample, and the times of the edges and of the polygons.


def _on_vertices(values, polygons):
    edges = {edge for corners in polygons for edge in _rim(corners)}
    return {cell: max(values[v] for v in cell) for cell in [*edges, *polygons]}


def _image(construction, rng, size):
    ndim, pixels = choose(rng, 2, 2, 3), size.pick(rng, 60, 300, 2000, 6000)
    image = inputs.values(rng, shape := (2 + int((pixels / ndim) ** (1 / ndim)),) * ndim)
    if construction == "T":  # the nerve of the closed pixels: those around one corner all meet
        around = [product(*[(i, i + 1) for i in p]) for p in np.ndindex(*np.subtract(shape, 1))]
        polygons = {corners for pixels in around for corners in combinations(pixels, 3)}
    else:
        units = combinations(np.eye(ndim, dtype=int), 2)
        squares = (p + np.array([0 * a, a, a + b, b]) for a, b in units for p in np.ndindex(shape))
        polygons = [tuple(map(tuple, s.tolist())) for s in squares if (s[2] < shape).all()]
    return partial(Cubical, ndim, 1, construction), image, _on_vertices(image, polygons)


def _rips(d, rng, size):
    draw = choose(rng, inputs.generic_cloud, inputs.awkward_cloud, inputs.ring)
    cloud = draw(rng, size.pick(rng, 12, 25, 45, 70) + 3, d)
    lengths = squareform(pdist(cloud))
    threshold = choose(rng, np.inf, float(rng.choice(lengths.ravel())))
    lengths[lengths > threshold] = np.inf
    cells = [cell for k in (2, 3) for cell in combinations(range(len(cloud)), k)]
    times = {cell: max(lengths[edge] for edge in combinations(cell, 2)) for cell in cells}
    return partial(Rips, 1, threshold, "euclidean"), cloud, times


def _alpha(rng, size):
    """The loops are those of the Čech filtration, on the Delaunay triangulation."""
    d = choose(rng, 2, 3)
    cloud = inputs.generic_cloud(rng, size.pick(rng, 30, 200, 1500, 6000) // d + 5, d)
    tree = gudhi.AlphaComplex(points=cloud, precision="exact").create_simplex_tree()
    cells = [tuple(cell) for cell, _ in tree.get_skeleton(2) if len(cell) > 1]
    return Alpha, cloud, {cell: smallest_radius(cloud[[*cell]]) for cell in cells}


def _complex(stage, rng, size):
    simplices = inputs.complex_(rng, size.pick(rng, 80, 500, 3000, 10_000))
    if stage is LowerStar:
        x = inputs.values(rng, max(map(max, simplices)) + 1)
        times = [x[[*simplex]].max() for simplex in simplices]
    else:
        x = times = inputs.monotone(simplices, inputs.values(rng, len(simplices)))
    times = {s: time for s, time in zip(simplices, times, strict=True) if len(s) in (2, 3)}
    return partial(stage, simplices), x, times


KINDS = [partial(_image, "T"), partial(_image, "V"), partial(_rips, 2), partial(_rips, 3), _alpha]
KINDS += [partial(_complex, LowerStar), partial(_complex, Simplicial)]


def _rim(corners):
    return [tuple(sorted(edge)) for edge in zip(corners, [*corners[1:], corners[0]], strict=True)]


def _reduced(chain, boundaries):
    """What the `boundaries` leave of `chain`, and the latest time of those that were added."""
    latest = -np.inf
    while chain.bit_length() in boundaries:
        boundary, time = boundaries[chain.bit_length()]
        chain, latest = chain ^ boundary, max(latest, time)
    return chain, latest


def loops(rng, size, turn):
    """Each loop is a closed walk that is complete at its bar's birth, and filled at its death."""
    build, x, times = KINDS[turn % len(KINDS)](rng, size)
    cells = sorted((cell for cell in times if times[cell] < np.inf), key=times.get)
    numbers = {edge: i for i, edge in enumerate(cell for cell in cells if len(cell) == 2)}

    def run():
        stage = build()
        return stage(x).intervals(1), stage.loops(x)

    @cache
    def boundaries():
        """A basis of them, by their last edges. Each is new at its time."""
        basis = {}
        for corners in (cell for cell in cells if len(cell) > 2):
            if chain := _reduced(sum(1 << numbers[edge] for edge in _rim(corners)), basis)[0]:
                basis[chain.bit_length()] = chain, times[corners]
        return basis

    def judge(result):
        for row, (bar, loop) in enumerate(zip(*result, strict=True)):
            steps = [[tuple(v) if loop.ndim > 2 else v for v in step] for step in loop.tolist()]
            assert Counter(a for a, _ in steps) == Counter(b for _, b in steps), f"{row} is open"
            edges = {tuple(sorted(step)) for step in steps}
            assert len(edges) == len(steps), f"loop {row} has an edge twice"
            left, filled = _reduced(sum(1 << numbers[edge] for edge in edges), boundaries())
            span = max(map(times.get, edges)), np.inf if left else filled
            slack = rounding(1) if build is Alpha else 0
            assert np.allclose(span, bar, rtol=slack, atol=0), f"loop {row} spans {span}, not {bar}"

    return Case(f"the loops of {getattr(build, 'func', build).__name__} on {x.shape}", run, judge)


CASES = {"loops": loops}
