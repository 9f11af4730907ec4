"""The files of the field are read rightly, or refused by name with a remedy that works."""

import json
import re

import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
import trimesh
from scipy.spatial.distance import cdist

from pllay_ref import Rips
from pllay_ref.cli import main
from pllay_ref.cli.readers import Options, read

random = np.random.default_rng(0)
STACK = random.integers(0, 65536, (2, 6, 2, 16, 32), dtype=np.uint16)  # T, Z, C, Y, X
VOLUME = STACK[0, :, 0]
POINTS = random.random((7, 3))
DISTANCES = cdist(POINTS, POINTS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reading(tmp_path):
    def run(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, Options(**options))

    return run


@pytest.mark.parametrize(
    ("start", "rest", "message"),
    [
        ("", "general\n3 3 2\n1 2 1\n1 2 1\n", r"entry \(1, 2\) twice"),
        ("", "symmetric\n3 3 2\n2 1 1\n1 2 1\n", r"entry \(1, 2\) twice"),
        ("", f"general\n3 3 1\n{10**20} 2 1\n", "graph.mtx"),
        ("\ufeff", "general\n3 3 3\n1 2 1.5\n1 3 1\n2 3 2\n", "Matrix Market"),
    ],
)
def test_a_faulty_matrix_market_file_is_refused(start, rest, message, reading):
    with pytest.raises(ValueError, match=message):
        reading("graph.mtx", f"{start}%%MatrixMarket matrix coordinate real {rest}")


@pytest.mark.parametrize(
    ("kind", "sizes", "entry"),
    [
        ("coordinate real", "3 3 1", "1 2 1,5"),
        ("coordinate real", "3 3 1", "1 2 1.5D+02"),
        ("coordinate real", "3 3 1", "1 2 1 500"),
        ("coordinate real", "3 3 1", "1 2.5 1"),
        ("coordinate integer", "3 3 1", "1 2 1.5"),
        ("coordinate integer", "3 3 1", "1 2 1e3"),
        ("coordinate pattern", "3 3 1", "1 2 7"),
        ("array real", "1 1", "1,5"),
    ],
)
def test_a_matrix_market_entry_is_never_read_in_part(kind, sizes, entry, reading):
    with pytest.raises(ValueError, match=r"line 4, .* is no entry"):
        reading("a.mtx", f"%%MatrixMarket matrix {kind} general\n% a remark\n{sizes}\n{entry}\n")


def test_matrix_market_entries_as_they_are_typed(reading):
    lines = "% é", "", "3 3 3", " 1\t2  .5", "", "1 3 1.5E+1 % far", "2 3 2.", ""
    content = "\r\n".join(["%%MatrixMarket matrix coordinate real general", *lines])
    assert reading("a.mtx", content.encode()).values.data.tolist() == [0.5, 15, 2]


def test_an_image_of_complex_numbers_or_floats_in_a_pgm_is_refused(reading):
    tifffile.imwrite("waves.tif", 1j * DISTANCES)
    with pytest.raises(ValueError, match="no image of real numbers"):
        reading("waves.tif")
    with pytest.raises(ValueError, match=r"floats|cannot be read as an image"):
        reading("floats.pgm", b"Pf\n2 1\n-1\n" + np.float32([0.2, 0.8]).tobytes())


@pytest.mark.parametrize("form", [{"imagej": True}, {"ome": True}, {"compression": "zlib"}])
def test_channels_are_no_depth(form, reading):
    tifffile.imwrite("a.tif", STACK[0], metadata={"axes": "ZCYX"}, **form)
    first = reading("a.tif", frame="all")
    assert (first.values == VOLUME / 65535).all() and "channel 0 of 2" in first.notes[1]
    assert (reading("a.tif", frame=4, channel=1).values == STACK[0, 4, 1] / 65535).all()
    for channel in 2, "red":
        with pytest.raises(ValueError, match="--channel takes 0 to 1"):
            reading("a.tif", channel=channel)


def test_channels_may_come_before_depth_or_alone(reading):
    tifffile.imwrite("a.tif", STACK[0].swapaxes(0, 1), ome=True, metadata={"axes": "CZYX"})
    assert (reading("a.tif", frame="all", channel=1).values == STACK[0, :, 1] / 65535).all()
    tifffile.imwrite("a.tif", STACK[0, 0], imagej=True, metadata={"axes": "CYX"})
    assert (reading("a.tif", frame="all", channel=1).values == STACK[0, 0, 1] / 65535).all()


def test_time_and_depth_are_not_one_axis(reading):
    tifffile.imwrite("a.tif", STACK, imagej=True, metadata={"axes": "TZCYX"})
    assert (reading("a.tif", frame=7).values == STACK[1, 1, 0] / 65535).all()
    with pytest.raises(ValueError, match="several volumes"):
        reading("a.tif", frame="all")


@pytest.mark.parametrize(
    "form",
    [
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}, "byteorder": ">"},
        {"volumetric": True, "tile": (2, 16, 16)},
        {"metadata": None},
    ],
)
def test_a_volume_in_any_layout(form, reading):
    tifffile.imwrite("a.tif", VOLUME, **form)
    assert (reading("a.tif", frame="all").values == VOLUME / 65535).all()
    assert (reading("a.tif", frame=5).values == VOLUME[5] / 65535).all()


def test_a_stack_written_page_by_page(reading):
    for image in VOLUME:
        tifffile.imwrite("a.tif", image, append=True)
    assert (reading("a.tif", frame="all").values == VOLUME / 65535).all()


@pytest.mark.parametrize("metadata", [None, {}])
def test_a_thumbnail_is_not_the_image(metadata, reading):
    for name, kind in ("marked.tif", 1), ("unmarked.tif", 0):
        with tifffile.TiffWriter(name) as file:
            file.write(VOLUME[0, :5, :7], subfiletype=kind, metadata=metadata)
            file.write(VOLUME[1], metadata=metadata)
    assert (reading("marked.tif").values == VOLUME[1] / 65535).all()
    with pytest.raises(ValueError, match="may be a thumbnail: give --frame 1"):
        reading("unmarked.tif")
    assert (reading("unmarked.tif", frame=1).values == VOLUME[1] / 65535).all()


def test_a_palette_keeps_its_sixteen_bits(reading):
    tifffile.imwrite("a.tif", VOLUME[0], colormap=np.tile(np.arange(2**16, dtype="u2"), (3, 1)))
    assert (reading("a.tif").values == VOLUME[0] / 65535).all()


@pytest.mark.parametrize(
    ("dtype", "opaque"), [("u4", 2**32 - 1), ("u4", 65535), ("u2", 255), ("f4", 255), ("f8", 1)]
)
def test_an_opaque_array_is_its_colours(dtype, opaque, reading):
    colours = (random.random((5, 7, 3)) * opaque).astype(dtype)
    np.save("rgb.npy", colours)
    np.save("rgba.npy", np.dstack([colours, np.full((5, 7), opaque, dtype)]))
    assert (reading("rgba.npy").values == reading("rgb.npy").values).all()


def test_an_alpha_of_unknown_scale_is_refused(reading):
    np.save("a.npy", 255 * random.random((5, 7, 4)))
    with pytest.raises(ValueError, match="not within 0 to 1"):
        reading("a.npy")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_nifti(name, reading, tmp_path):
    image = nibabel.Nifti1Image(STACK[0].swapaxes(1, 3), np.eye(4))
    image.header.set_slope_inter(2, -5)
    nibabel.save(image, name)
    assert (reading(name, frame=1).values == 2.0 * STACK[0, :, 1].swapaxes(1, 2) - 5).all()
    whole = (tmp_path / name).read_bytes()
    for cut in 100, len(whole) - 99:
        with pytest.raises(ValueError, match=re.escape(name)):
            reading(name, whole[:cut], frame=1)
    nibabel.save(nibabel.Nifti2Image(np.array([[[1.0, np.nan]]]), np.eye(4)), name)
    assert reading(name).values.tolist() == [[[1, np.inf]]]


def bars(result):
    assert result.kind == "distances"
    return Rips(metric="precomputed")(result.values).bars


@pytest.mark.parametrize("form", [np.array, np.tril, np.triu])
def test_a_matrix_or_its_triangle_filled_with_zeros(form, reading):
    np.save("a.npy", form(DISTANCES))
    np.savetxt("a.txt", form(DISTANCES))
    scipy.io.mmwrite("dense.mtx", form(DISTANCES), precision=17)
    scipy.io.mmwrite("sparse.mtx", scipy.sparse.coo_array(form(DISTANCES)), precision=17)
    for name in "a.npy", "a.txt", "dense.mtx", "sparse.mtx":
        for kind in None, "distances":
            np.testing.assert_allclose(bars(reading(name, kind=kind)), Rips()(POINTS).bars)


RING = [(0, 1, 1.5), (1, 2, 0), (2, 3, 3), (3, 0, 2)]
RING_BARS = [[0, 1.5], [0, 2], [0, np.inf], [3, np.inf]]


@pytest.mark.parametrize(
    ("top", "form"),
    [
        ("source,target,weight\n", "{0},{1},{2}\n"),
        ("Source,Target,Type,Id,Weight\n", "n{0},n{1},Undirected,{0},{2}\n"),
        ("from;to;km\n", "1{0};1{1};{2}\n1{1};1{0};{2}\n"),
        ("# source target weight\n", "{0} {1} {2}\n"),
    ],
)
def test_a_header_names_a_graph(top, form, reading):
    content = top + "".join(form.format(*edge) for edge in RING)
    assert bars(reading("a.csv", content)).tolist() == RING_BARS


@pytest.mark.parametrize("form", ["%g", "%.18e"])
def test_triplets_may_be_edges_or_points(form, reading):
    np.savetxt("a.txt", RING, form)
    with pytest.raises(ValueError, match="--as graph, or --as points --columns 1,2,3"):
        reading("a.txt")
    assert bars(reading("a.txt", kind="graph")).tolist() == RING_BARS
    assert (reading("a.txt", kind="points", columns="1,2,3").values == RING).all()


def test_the_vertices_of_a_graph(reading):
    assert reading("a.txt", "0 1 1\n1 4 1\n", kind="graph").values.shape == (5, 5)
    assert reading("a.txt", "1 2 1\n2 3 1\n", kind="graph").values.shape == (3, 3)
    assert reading("a.txt", "source,target\n0,9\n9,5\n").values.data.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("edge", "message"),
    [("1,0,3", "another length"), ("1,1,3", "to itself"), ("1,2,-1", "negative"), (",2,1", "end")],
)
def test_a_faulty_edge_is_named(edge, message, reading):
    with pytest.raises(ValueError, match=f"line 3 .*{message}"):
        reading("a.csv", f"source,target,weight\n0,1,2\n{edge}\n4,5,6\n")


BARS = [[0, 0, np.inf], [0, 0, 0.5], [1, 0.25, 2]]


@pytest.mark.parametrize(
    "content",
    [
        "0 0 inf\n0 0 0.5\n1 0.25 2\n",
        "11  0 0 inf \n11  0 0 0.5 \n11  1 0.25 2 \n",
        '"","dimension","Birth","Death"\n"1",0,0,Inf\n"2",0,0,0.5\n"3",1,0.25,2\n',
        "birth,death,dim\n0,inf,0\n0,0.5,0\n0.25,2,1\n",
        "0,0,1.79769e+308,0,0,0,0,0,0\n0,0,0.5,3,1,0,2,1,0\n1,0.25,2,4,4,0,5,5,0\n",
    ],
    ids=["gudhi", "gudhi with its field", "r", "named", "cubicalripser"],
)
def test_a_diagram_is_no_cloud(content, reading):
    result = reading("a.csv", content)
    assert result.kind == "diagram" and result.values.tolist() == BARS


def test_two_columns_are_a_diagram_only_if_something_says_so(reading):
    assert "--as diagram" in reading("a.txt", "0.5 1\n2 3\n").notes[-1]
    with pytest.raises(ValueError, match=r"line 2 .*--as diagram"):
        reading("a.txt", "0.5 1\n2 inf\n")
    assert reading("a.txt", kind="diagram").values.tolist() == [[0, 0.5, 1], [0, 2, np.inf]]
    with pytest.raises(ValueError, match="negate those of superlevel sets"):
        reading("a.txt", "dimension,Death,Birth\n0,1,2\n")


def test_the_array_of_cubicalripser(reading):
    np.save("a.npy", np.pad(np.nan_to_num(BARS), [(0, 0), (0, 6)]))
    assert reading("a.npy").values.tolist() == BARS


@pytest.mark.parametrize(
    ("content", "counts"),
    [("0 0 inf\n0 0 0.5\n1 0.25 2\n", [2, 1]), ("source,target\n0,1\n1,2\n2,3\n3,0\n", [4, 1])],
)
def test_a_diagram_and_a_graph_are_listed_and_drawn(content, counts, tmp_path, capsys):
    (tmp_path / "a.txt").write_text(content)
    assert main(["inspect", "a.txt", "--json", "--plot", "a.png"]) == 0
    assert json.loads(capsys.readouterr().out)["counts"] == counts
    assert (tmp_path / "a.png").stat().st_size


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_ply_without_faces_is_its_points(encoding, reading):
    cloud = trimesh.PointCloud(POINTS, colors=np.full((7, 4), 255, np.uint8))
    content = cloud.export(file_type="ply", encoding=encoding)
    np.testing.assert_allclose(reading("a.ply", content).values, POINTS, atol=1e-7)
    with pytest.raises(ValueError, match=r"damaged|announces"):
        reading("a.ply", content.replace(b"vertex 7", b"vertex 8"))
    with pytest.raises(ValueError, match="it is a mesh"):
        reading("a.ply", trimesh.creation.box().export(file_type="ply", encoding=encoding))


@pytest.mark.parametrize(
    ("name", "header", "separator", "width"),
    [
        ("a.csv", "#x,y,w", ",", 2),
        ("a.txt", "//X,Y,Z,R,G,B", ",", 3),
        ("a.txt", "//X Y Z R G B", " ", 3),
        ("a.txt", "// X Y Z R G B", " ", 3),
        ("a.txt", "% x y w", " ", 2),
        ("a.xyz", "", " ", 3),
    ],
)
def test_weights_colours_and_normals_are_no_coordinates(name, header, separator, width, reading):
    rows = np.hstack([POINTS, POINTS])[:, : 3 if width == 2 else 6]
    np.savetxt(name, rows, delimiter=separator, header=header, comments="")
    assert (reading(name).values == POINTS[:, :width]).all()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("NRRD0004\ntype: int\nsizes: 3 2\nencoding: ASCII\n\n1 2 3\n4 5 6\n", "NRRD"),
        (bytes(128) + b"DICM\x02\0", "DICOM"),
        ("NDims = 2\nElementDataFile = LOCAL\n1 2 3\n4 5 6\n", "MetaImage"),
        ("ATOM      1  N   MET A   1      27.340  24.430   2.614  1.00  9.67           N\n", "PDB"),
        ("data_1\nloop_\n_atom_site.id\nATOM 1 N 27.340 24.430 2.614\n", "mmCIF"),
        ("persistence intervals in dim 0:\n [0,1)\n [0, )\n", "Ripser"),
        (b"\x1f\x8b\x08\0", "gzip"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, name, reading):
    with pytest.raises(ValueError, match=name):
        reading("a.txt", content)


@pytest.mark.parametrize(
    ("header", "values", "kind"),
    [([1, 6, 2, 3, 2], POINTS[:2], "image"), ([7, 7], DISTANCES, "distances")],
)
def test_the_remedy_for_dipha_works(header, values, kind, reading):
    content = np.array([8067171840, *header], "<i8").tobytes() + values.tobytes()
    with pytest.raises(ValueError, match=f"DIPHA.*--as {kind}") as refusal:
        reading("a.complex", content)
    line = re.search("save (.*) with np.save", str(refusal.value))[1]
    np.save("a.npy", eval(line, {"np": np, "FILE": "a.complex"}))
    assert (reading("a.npy", kind=kind).values == values).all()


@pytest.mark.parametrize("comment", ["", "water", "energy: -76.4 3 2 1"])
@pytest.mark.parametrize("elements", ["OHH", "811"])
def test_the_remedy_for_a_molecule_works(comment, elements, reading):
    atoms = [f"{e} {x} {y} {z}\n" for e, (x, y, z) in zip(elements, POINTS, strict=False)]
    with pytest.raises(ValueError, match=r"chemical XYZ.*--skip 2 --columns 2,3,4"):
        reading("a.xyz", f"3\n{comment}\n" + "".join(atoms))
    assert (reading("a.xyz", skip=2, columns="2,3,4").values == POINTS[:3]).all()


@pytest.mark.parametrize(
    ("name", "kind", "shape"),
    [
        ("files/BallBinary30x30x30.nii.gz", "image", (30, 30, 30)),
        ("files/resampled_anat_moved.nii", "image", (17, 21, 3)),
        ("files/sphere.ply", "points", (2929, 3)),
        ("files/diamond.xyz", "points", (6, 3)),
        ("files/first.pers", "diagram", (4, 3)),
        ("persistence/rips_on_tore3D_1307.pers", "diagram", (2044, 3)),
    ],
)
def test_public_samples(name, kind, shape, data):
    result = read(data / name, Options())
    assert (result.kind, result.values.shape) == (kind, shape)
