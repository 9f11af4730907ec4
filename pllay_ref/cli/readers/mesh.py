"""Meshes, which are refused: read as tables, their counts and faces would pass for points."""

import re

SUFFIXES = {".dae", ".glb", ".gltf", ".mesh", ".msh", ".obj", ".off", ".ply", ".stl", ".vtk"}
REFUSAL = (
    "it is a mesh, not a table: save its vertices alone, as a .csv file with one point a line "
    "or with np.save"
)

_MAGIC = re.compile(r"ply|(ST)?C?N?4?n?OFF[\d\s]*")


def is_mesh(lines: list[str]) -> bool:
    """Whether `lines` begin as OFF or PLY do, or hold the vertices of an STL or OBJ file."""
    first = next(filter(None, (line.partition("#")[0].strip() for line in lines)), "")
    if _MAGIC.fullmatch(first):
        return True
    if first.startswith("solid"):
        return any(line.lstrip().startswith("facet normal") for line in lines)
    vertices = sum(line.startswith("v ") for line in lines)
    return vertices >= 3 and any(line.startswith(("f ", "vn ", "vt ")) for line in lines)
