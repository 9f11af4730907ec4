"""H0 and H1 of a cloud in the plane, in about linear time (after Clémot et al., arXiv:2502.20215).

- `faces` finds the edges with empty lunes in the Delaunay triangulation, and the faces between.
- `covering` finds the edge that fills each face, and `holes` pairs those edges with the births.
- `near_ties` says whether rounding may have broken the geometry that all this rests on.
"""
