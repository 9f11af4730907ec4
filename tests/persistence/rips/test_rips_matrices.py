"""Distance matrices as people have them: off by rounding, or sparse."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform

from pllay_ref import DTMRips, Landscape, Rips, Sequential, bottleneck, literal, load, save
from pllay_ref._core.description import construct

RIPS = Rips(metric="precomputed")
FORMATS = ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"]


def features():
    """With a repeated row, whose distance may come out negative."""
    return np.random.default_rng(0).normal(size=(150, 16))[[*range(150), 0, 1, 2]]


def assert_near(matrix, exact, tolerance):
    before = np.array(matrix)
    ours, expected = RIPS(matrix), RIPS(exact)
    assert not np.array_equal(before, exact)
    np.testing.assert_array_equal(matrix, before)
    np.testing.assert_array_equal(ours.bars, RIPS(before.T).bars)
    for dim in (0, 1):
        assert bottleneck(ours.intervals(dim), expected.intervals(dim)) <= tolerance


def test_correlations_and_cosines():
    x = features()
    assert_near(1 - np.corrcoef(x), squareform(pdist(x, "correlation")).clip(0), 1e-15)
    assert_near(cdist(x, x, "cosine"), squareform(pdist(x, "cosine")).clip(0), 1e-15)


@pytest.mark.parametrize("offset", [0, 5])
def test_torch_cdist_in_float32(offset):
    torch = pytest.importorskip("torch")
    z = torch.tensor(features() + offset, dtype=torch.float32)
    matrix = torch.cdist(z, z).numpy()
    assert matrix.diagonal().max() > 1e-3
    assert_near(matrix, squareform(pdist(z.double())), 2 * matrix.diagonal().max())


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 64, 2048])
@pytest.mark.parametrize("steps", [0, 1, 1000])
def test_cosines_of_nearly_parallel_vectors(dtype, d, steps):
    rng, step = np.random.default_rng(0), float(np.finfo(dtype).eps)
    x = rng.normal(size=d) + np.sqrt(steps * step) * rng.normal(size=(30, d))
    u = x.astype(dtype)
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    matrix, exact = 1 - u @ u.copy().T, RIPS(squareform(pdist(x, "cosine")).clip(0))
    stored = sparse.coo_array((matrix.ravel().astype(float), np.indices((30, 30)).reshape(2, -1)))
    wider = [] if dtype == np.float16 else [matrix.astype(float), matrix / 2, stored]
    for given in [matrix, *wider]:
        scale = 2 if wider and given is wider[1] else 1
        assert bottleneck(scale * RIPS(given).intervals(0), exact.intervals(0)) <= 16 * step


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_one_step_of_its_type_between_the_triangles(dtype):
    matrix = squareform(pdist(features())).astype(dtype)
    off = np.tril(matrix) + np.triu(np.nextafter(matrix, dtype(np.inf)), 1)
    assert_near(off, matrix, np.spacing(matrix.max()))


@pytest.mark.parametrize("bad", [[[0, 1], [2, 0]], [[1, 3], [3, 1]], [[0, -1], [-1, 0]]])
def test_a_small_unit_is_not_rounding(bad):
    with pytest.raises(ValueError, match="holds"):
        RIPS(np.array(bad, np.float32) * 1e-9)


@pytest.mark.parametrize("rows", [[0, 1], [0, 0, 1], [0, 1, 0, 1, 2]])
def test_the_correlations_of_a_few_rows(rows):
    for x in np.random.default_rng(0).normal(size=(50, 3, 9))[:, rows]:
        assert RIPS(1 - np.corrcoef(x)).bars[-2, 1] > 1e-3


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_condensed_vector_is_pointed_to_squareform(metric):
    with pytest.raises(ValueError, match="squareform"):
        Rips(metric=metric)(pdist(features()))


def test_a_last_printed_digit():
    assert RIPS([[0, 0.31416], [0.31415, 0]]).bars[0, 1] == pytest.approx(0.314155, abs=1e-15)


def test_a_published_matrix(data):
    matrix = np.loadtxt(data / "persistence/fractal_r_dist.txt")
    assert_near(matrix, (matrix + matrix.T) / 2, 1e-16)


def graph():
    """A dense matrix with `inf` for no edge, and which of its entries each storage has."""
    rng = np.random.default_rng(0)
    matrix = squareform(pdist(rng.random((70, 2))))
    matrix[matrix > 0.3] = np.inf
    upper = np.triu(matrix < np.inf, 1)
    some = rng.random(upper.shape) < 0.5
    mixed = (upper & some) | (upper & (~some | some.T)).T | np.eye(70, dtype=bool)
    return matrix, {"upper": upper, "lower": upper.T, "both": upper | upper.T, "mixed": mixed}


@pytest.mark.parametrize("format_", sorted({*FORMATS} - {"dia"}))
@pytest.mark.parametrize("storage", ["upper", "lower", "both", "mixed"])
def test_a_sparse_matrix_equals_the_dense_one_with_inf(format_, storage):
    matrix, storages = graph()
    stored = storages[storage]
    x = sparse.coo_array((matrix[stored], stored.nonzero()), matrix.shape).asformat(format_)
    stage = Rips(2, 0.25, "precomputed", "max")
    (ours, pullback), (expected, dense_pullback) = stage.vjp(x), stage.vjp(matrix)
    np.testing.assert_array_equal(ours.bars, expected.bars)
    np.testing.assert_array_equal(ours.cells, expected.cells)
    weights = np.random.default_rng(0).normal(size=ours.bars.shape)
    gradient, halves = pullback(weights).input, dense_pullback(weights).input
    assert type(gradient) is type(x)
    np.testing.assert_allclose(gradient.toarray(), halves * stored * (2 - stored.T), atol=1e-14)
    assert [a.tolist() for a in stage.loops(x)] == [a.tolist() for a in stage.loops(matrix)]


def test_the_gradient_lines_up_with_unsorted_entries():
    x = sparse.csr_matrix(([3, 1, 2], [2, 1, 2], [0, 2, 3, 3]), (3, 3))
    diagrams, pullback = RIPS.vjp(x)
    x.data[:] = 0
    gradient = pullback(np.where(diagrams.bars < np.inf, diagrams.bars, 0)).input
    assert gradient.indices.tolist() == x.indices.tolist() == [2, 1, 2]
    assert gradient.data.tolist() == [0, 1, 2]


def test_a_stored_zero_is_an_edge_and_repeats_are_summed():
    x = sparse.coo_array(([0, 1, 2], ([0, 1, 1], [1, 2, 2])), (4, 4))
    assert RIPS(x).intervals(0).tolist() == [[0, 3], [0, np.inf], [0, np.inf]]


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_a_stored_zero_is_an_edge_in_every_format(format_, kind):
    x = kind(([1.0, 0, 2], ([0, 1, 2], [1, 2, 3])), (4, 4)).asformat(format_)
    diagrams, pullback = RIPS.vjp(x)
    assert diagrams.bars.tolist() == [[0, 1], [0, 2], [0, np.inf]]
    gradient = pullback(np.ones((3, 2))).input
    assert (type(gradient), gradient.nnz) == (type(x), 3)
    assert gradient.diagonal(1).tolist() == [1, 0, 1]


def test_zeros_in_diagonals_and_blocks():
    path = [[0, 1], [0, 2], [0, np.inf]]
    assert RIPS(sparse.diags([[1.0, 0, 2]], [1], shape=(4, 4))).bars.tolist() == path
    beyond = sparse.dia_array(([[np.nan, 1, 0, 2, 7], [1, 0, 2, -5, 7]], [1, -1]), shape=(4, 4))
    assert RIPS(beyond).bars.tolist() == path
    blocks = sparse.bsr_array(squareform(pdist([[0], [1], [1], [3]])), blocksize=(2, 4))
    diagrams, pullback = RIPS.vjp(blocks)
    assert diagrams.bars.tolist() == path
    assert pullback(np.ones((3, 2))).input.blocksize == (2, 4)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("storage", ["upper", "lower", "both", "mixed"])
def test_zeros_that_only_fill_gaps_are_refused_with_a_remedy_that_works(storage):
    matrix, storages = graph()
    x = sparse.coo_array(np.where(storages[storage], matrix, 0))
    for padded in x.todia(), x.tobsr((2, 2)):
        with pytest.raises(ValueError, match=r"fills its gaps.*eliminate_zeros"):
            RIPS(padded)
        mended = padded.tocsr()
        mended.eliminate_zeros()
        np.testing.assert_array_equal(RIPS(mended).bars, RIPS(matrix).bars)


def test_a_list_of_sparse_matrices_through_a_layer():
    batch = [sparse.csr_array(np.triu(np.ones((n, n)), 1)) for n in (3, 1, 2)]
    y, pullback = Sequential(RIPS, Landscape([0.75], 2, dims=(0,))).vjp(batch)
    assert y[:, 0, 1, 0].tolist() == [0.25, 0, 0.25]
    assert [gradient.sum() for gradient in pullback(np.ones_like(y)).input] == [1, 0, 1]


def test_a_large_sparse_matrix_is_never_made_dense():
    n = 200_000
    ring = sparse.coo_array((np.ones(n), (np.arange(n), np.roll(np.arange(n), 1))))
    assert Rips(2, metric="precomputed")(ring).intervals(1).tolist() == [[1, np.inf]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[0, 1], [2, 0]], r"sample 1 holds 1.0 at \[0, 1\] but 2.0 .* symmetric"),
        ([[0, -1], [0, 0]], "negative"),
        ([[0, np.nan], [0, 0]], "holds nan"),
        ([[1, 2], [2, 1]], "diagonal"),
        ([[0, 1, 2], [1, 0, 3]], "square"),
        ([[0, 1j], [0, 0]], "real numbers"),
    ],
)
def test_bad_sparse_input(bad, message):
    with pytest.raises((ValueError, TypeError), match=message):
        RIPS([sparse.csr_array((2, 2)), sparse.csr_array(np.array(bad))])


def test_sparse_and_dense_do_not_mix():
    with pytest.raises(TypeError, match="all sparse"):
        RIPS([sparse.csr_array((2, 2)), np.zeros((2, 2))])


@pytest.mark.parametrize("stage", [Rips(), DTMRips(0.5)])
def test_a_distance_matrix_is_not_taken_for_points(stage):
    exact = squareform(pdist(features()))
    for matrix in exact[:4, :4], exact, 1 - np.corrcoef(features()), exact + np.eye(153) * 1e-3:
        with pytest.raises(ValueError, match=r'sample 1 .*metric="precomputed".*"euclidean"'):
            stage([features(), matrix])
    for points in exact[:3, :3], np.zeros((5, 5)), np.eye(5), features()[:16], np.triu(exact):
        assert len(stage(points).bars)


def test_rows_are_points_if_the_metric_says_so_or_the_stage_was_stored(tmp_path):
    matrix = squareform(pdist(features()[:6]))
    save(Rips(), tmp_path / "rips.pllay")
    for stage in Rips(metric="euclidean"), load(tmp_path / "rips.pllay"):
        np.testing.assert_allclose(stage(matrix).intervals(0), literal.rips(matrix)[0].intervals)
    before_the_setting = construct(DTMRips, {"m0": 0.5})
    np.testing.assert_allclose(
        before_the_setting(matrix).intervals(0), literal.dtm_rips(matrix, 0.5)[0].intervals
    )
