"""Rips against other libraries and published diagrams, on input too large for the literal twin."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

from pllay_ref import Rips, bottleneck
from pllay_ref.persistence.rips import route
from tests.persistence.clouds import CLOUDS
from tests.persistence.rips.test_rips_routes import EVERY

ripser = pytest.importorskip("ripser")
gudhi_rips = pytest.importorskip("gudhi.sklearn.rips_persistence")

KINDS = ["uniform", "lattice", "rounded lattice", "repeated", "sphere", "polygon", "all scales"]


def assert_critical_edges(diagrams, lengths, threshold=np.inf):
    """With ranks for lengths, GUDHI's bars name the critical edges under the rule for ties."""
    order = lengths.argsort(kind="stable")
    ends = np.column_stack(np.triu_indices(squareform(lengths).shape[0], 1))[order]
    values, ends = np.r_[0, lengths[order], np.inf], np.r_[[[0, 0]], ends, [[-1, -1]]]
    witness = gudhi_rips.RipsPersistence(
        list(range(diagrams.max_dim + 1)),
        threshold=np.count_nonzero(lengths <= threshold) + 0.5,
        input_type="full distance matrix",
        homology_coeff_field=2,
    )
    for dim, bars in enumerate(witness.fit_transform([squareform(order.argsort() + 1.0)])[0]):
        ranks = np.minimum(bars, len(values) - 1).astype(int)
        ranks = ranks[values[ranks[:, 0]] < values[ranks[:, 1]]]
        births, deaths = diagrams.critical(dim)
        ours = np.c_[diagrams.intervals(dim), births if dim else 0 * births, deaths]
        theirs = np.c_[values[ranks], ends[ranks].reshape(-1, 4)]
        assert sorted(ours.tolist()) == sorted(theirs.tolist())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("points", "d", "max_dim", "share"),
    [
        (150, 2, 0, 1),
        (1900, 2, 0, 0.01),  # a spanning tree, from the k-d tree
        (40, 3, 1, 1),  # a row in one word
        (150, 2, 1, 1),
        (150, 3, 1, 0.2),
        (70, 3, 2, 1),
        (20, 3, 4, 1),
        (800, 2, 1, 0.008),  # a sparse graph, from neighbour lists
        (800, 3, 3, 0.008),
        (520, 2, 1, 0.11),  # too dense for them
    ],
)
def test_critical_edges_agree_with_gudhi(kind, points, d, max_dim, share):
    cloud = CLOUDS[kind](np.random.default_rng(0), points, d)
    lengths = pdist(cloud)
    threshold = np.quantile(lengths, share, method="lower") if share < 1 else np.inf
    assert_critical_edges(Rips(max_dim, threshold)(cloud), lengths, threshold)


@pytest.mark.parametrize(
    "kind", ["a track", "two tracks", "tenths", "a ring of pixels", "a flower"]
)
def test_the_planar_route_and_its_fallbacks_agree_with_gudhi(kind):
    cloud = EVERY[kind](np.random.default_rng(0), 420, 2)
    with route._PLANE_FROM.forced(0):
        assert_critical_edges(Rips()(cloud), pdist(cloud))


def test_rotations_to_h3_agree_with_gudhi():
    # SciPy's own random rotations differ between its versions.
    quaternions = np.random.default_rng(0).normal(size=(450, 4))
    cloud = Rotation.from_quat(quaternions).as_matrix().reshape(-1, 9)
    diagrams = Rips(3, 1.8)(cloud)
    assert len(diagrams.intervals(3))
    assert_critical_edges(diagrams, pdist(cloud), 1.8)


@pytest.mark.parametrize(("points", "max_dim"), [(600, 0), (48, 1), (130, 1), (45, 2), (24, 4)])
@pytest.mark.parametrize("levels", [3, 10**9])
def test_matrices_that_are_no_metrics_agree_with_gudhi(points, max_dim, levels):
    lengths = np.random.default_rng(0).integers(levels, size=points * (points - 1) // 2) * 1.0
    assert_critical_edges(Rips(max_dim, metric="precomputed")(squareform(lengths)), lengths)


@pytest.mark.parametrize("hole", [0.2, 0.3])
def test_a_loop_that_outlives_the_first_edges(hole):
    cloud = np.random.default_rng(0).uniform(-1, 1, (3000, 2)) * [1, 0.5]
    distance = np.linalg.norm(cloud, axis=1)
    cloud = cloud[(hole < distance) & ((distance < hole + 0.03) | (abs(cloud[:, 1]) < 0.03))]
    diagrams = Rips()(cloud)
    assert diagrams.intervals(1)[:, 1].max() > 1.7 * hole
    assert_critical_edges(diagrams, pdist(cloud))


@pytest.mark.parametrize("essential", ["keep", "drop", "max"])
def test_neighbour_lists_equal_the_matrix(essential):
    cloud = np.random.default_rng(0).integers(40, size=(900, 2))
    ours = Rips(2, 2, essential=essential)(cloud)
    expected = Rips(2, 2, "precomputed", essential)(squareform(pdist(cloud)))
    np.testing.assert_array_equal(ours.bars, expected.bars)
    np.testing.assert_array_equal(ours.cells, expected.cells)


@pytest.mark.parametrize("d", [3, 16])
def test_bars_agree_with_ripser(d):
    cloud = np.random.default_rng(0).normal(size=(80, d))
    diagrams = Rips(max_dim=2)(cloud)
    for dim, bars in enumerate(ripser.ripser(cloud, maxdim=2)["dgms"]):
        assert len(bars) > 0
        assert bottleneck(diagrams.intervals(dim), bars) < 1e-6  # ripser works in float32


def test_the_published_torus(data):
    cloud = np.loadtxt(data / "persistence/tore3D_1307.off", skiprows=2)
    published = np.loadtxt(data / "persistence/rips_on_tore3D_1307.pers")
    diagrams = Rips(max_dim=2, threshold=0.2)(cloud)
    for dim in range(3):
        assert bottleneck(diagrams.intervals(dim), published[published[:, 0] == dim, 1:]) < 1e-6


def test_the_projective_plane_has_homology_over_z2(data):
    text = (data / "persistence/projective_plane.lower_distance_matrix").read_text()
    lengths = np.array(text.replace(",", " ").split(), float)
    matrix = np.zeros_like(squareform(lengths))
    matrix[np.tril_indices(len(matrix), -1)] = lengths
    diagrams = Rips(max_dim=3, metric="precomputed")(matrix + matrix.T)
    assert [diagrams.intervals(dim).tolist() for dim in (1, 2, 3)] == [[[1, 2]], [[1, 2]], []]
