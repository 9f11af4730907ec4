"""Alpha and meshes."""

from functools import partial

from pllay_ref import Alpha, LowerStar

from .. import inputs, peers
from ..inputs import uniform


def alpha(clouds):
    return partial(Alpha(clouds.shape[-1] - 1), clouds), peers.gudhi_alpha(clouds)


def lower_star(side, reuse):
    triangles, values = inputs.torus(side), uniform(1, side * side)
    built = LowerStar.on_closure(triangles)
    peer = peers.gudhi_lower_star(values[0], triangles, reuse)
    return lambda: (built if reuse else LowerStar.on_closure(triangles))(values), peer


ROWS = {
    "Alpha, 1,000 points in the plane": lambda: alpha(uniform(1, 1000, 2)),
    "Alpha, 10,000 points in the plane": lambda: alpha(uniform(1, 10_000, 2)),
    "Alpha, 100,000 points in the plane": lambda: alpha(uniform(1, 100_000, 2)),
    "LowerStar, a mesh of 100,489 vertices": lambda: lower_star(317, reuse=True),
    "Alpha, 10,000 points in space": lambda: alpha(uniform(1, 10_000, 3)),
    "LowerStar, the mesh, with building the complex": lambda: lower_star(317, reuse=False),
}
