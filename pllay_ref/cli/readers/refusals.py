"""Formats that are not read. Each is refused by its name, with a line that converts it."""

import re
from pathlib import Path

import numpy as np

MESH = "it is a mesh: save its vertices alone, as a table or with np.save"
_MESHES = (".dae", ".glb", ".gltf", ".mesh", ".msh", ".obj", ".ply", ".stl", ".vtk")
_DIPHA = (8067171840).to_bytes(8, "little")

_AS_IMAGE = "save {} with np.save, and give --as image"
_ATOMS = 'save [a.coord for a in Bio.PDB.{}().get_structure("", FILE)[0].get_atoms()] with np.save'
# A pattern for the first bytes, what such a file is, and the remedy.
_FORMATS = [
    (rb"\ANRRD000\d", "an NRRD image", _AS_IMAGE.format("pynrrd's nrrd.read(FILE)[0]")),
    (rb"(?s)\A.{128}DICM", "a DICOM image", _AS_IMAGE.format("pydicom.dcmread(FILE).pixel_array")),
    (
        rb"(?m)^ElementDataFile *=",
        "a MetaImage",
        _AS_IMAGE.format("SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(FILE))"),
    ),
    (
        rb"(?m)\Adata_(?s:.*)^_(entry|atom_site)\.",
        "an mmCIF molecule",
        _ATOMS.format("MMCIFParser"),
    ),
    (
        rb"(?m)^(ATOM  |HETATM)[ \d]{4}\d .{18}[-\d ]{4}\.\d{3}|^REMARK [ \d]{2}\d {3,}\r?$",
        "a PDB molecule",
        _ATOMS.format("PDBParser"),
    ),
    (
        rb"(?m)^persistence intervals in dim \d",
        "a diagram as Ripser prints it",
        "inspect the points or the distances that it came from",
    ),
    (rb"\A\x1f\x8b", "compressed with gzip", "unpack it first"),
    (rb"\A\x89HDF|\AMATLAB ", "an HDF5 or MATLAB file", "save one of its arrays with np.save"),
    (
        rb"\APK\x03\x04",
        "a zip archive",
        "save a spreadsheet as CSV in UTF-8, or one array of an .npz with np.save",
    ),
]


def refuse_by_name(path: Path, head: bytes) -> None:
    """Raise a `ValueError` if the file, which begins with `head`, is in one of these formats."""
    if path.suffix.lower() in _MESHES:
        raise ValueError(MESH)
    if head.startswith(_DIPHA):
        raise ValueError(f"it is in DIPHA's format: {_dipha_remedy(head)}")
    for pattern, name, remedy in _FORMATS:
        if re.search(pattern, head):
            raise ValueError(f"it is {name}: {remedy}")


def _dipha_remedy(head: bytes) -> str:
    """The header is in 64-bit words: the mark, the kind, a count, and an image's axes."""
    _, kind, count, ndim, *sides = np.frombuffer(head[:128].ljust(128, b"\0"), "<i8").tolist()
    if kind == 1 and 0 < ndim <= len(sides):
        shape = tuple(sides[:ndim][::-1])
        return _AS_IMAGE.format(f"np.fromfile(FILE, offset={32 + 8 * ndim}).reshape{shape}")
    if kind == 7:
        matrix = f"np.fromfile(FILE, offset=24).reshape({count}, {count})"
        return f"save {matrix} with np.save, and give --as distances"
    return "inspect the image or the distances that it came from"
