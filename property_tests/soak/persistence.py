"""Cases of the persistence stages. `turn` goes through each one's main options in order."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist

from pllay_ref import Alpha, Cubical, DTMRips, Extended, LowerStar, Rips, Simplicial, literal
from pllay_ref.persistence.bars import ESSENTIAL
from pllay_ref.persistence.simplicial.extended import PARTS
from property_tests.soak import inputs, witnesses
from property_tests.soak.barcodes import barcode_case
from property_tests.soak.case import Size, choose
from tests.persistence.clouds import with_doubles


def _batch(rng, size):
    """One turn for each sample."""
    return range(choose(rng, 1, 1, 1, 3) if size < Size.large else 1)


def _pull_entries(x, cells, weights):
    gradient = np.zeros(x.shape)
    np.add.at(gradient, tuple(cells.T), weights)
    return gradient


def _pull_lengths(x, ends, weights):
    edges = x[ends[:, 0]] - x[ends[:, 1]]
    lengths = np.linalg.norm(edges, axis=1, keepdims=True)
    pulls = weights[:, None] * edges / np.where(lengths > 0, lengths, 1)
    return _pull_entries(x, ends[:, :1], pulls) - _pull_entries(x, ends[:, 1:], pulls)


def cubical(rng, size, turn):
    ndim, construction = 1 + turn % 6, "TV"[turn // 6 % 2]
    settings = choose(rng, ndim - 1, ndim - 1, int(rng.integers(ndim + 1))), construction
    settings += (choose(rng, *ESSENTIAL),)

    def image():
        """Its axes grow in turn, more or less, while its cells are few enough."""
        shape, rim = np.ones(ndim, int), 1 if construction == "T" else -1
        most = size.pick(rng, min(30 * 3**ndim, 3000), 20_000, 250_000, 4_000_000)
        while np.prod(2 * shape + rim) < most:
            axis = np.argmin(shape * rng.uniform(1, 1.5, ndim))
            shape[axis] += 1 + shape[axis] // 8
        return inputs.values(rng, tuple(shape))

    return barcode_case(
        f"Cubical{ndim, *settings}",
        partial(Cubical, ndim, *settings),
        [image() for _ in _batch(rng, size)],
        lambda x: (witnesses.cubical if size else literal.cubical)(x, *settings),
        _pull_entries,
    )


def _points(rng, size, max_dim):
    """As many as a flag complex with no threshold can afford."""
    most = [(14, 100, 600, 2000), (14, 60, 250, 800), (11, 25, 60, 130), (9, 16, 28, 45)]
    return size.pick(rng, *most[max_dim]) + 1


def _threshold(rng, cloud, neighbours):
    """A length within which a point has about so many `neighbours`. Some edge has just that."""
    lengths = np.sort(cdist(cloud[:50], cloud), axis=None)
    return float(lengths[min(neighbours * min(len(cloud), 50), len(lengths) - 1)])


def rips(rng, size, turn):
    """Clouds. With a threshold they may be far larger."""
    d, max_dim = (2, 3, 2, 3, 1, 2, 7, 40)[turn % 8], (1, 1, 0, 2, 1, 3, 1, 0)[turn % 8]
    if turn >= 16:
        max_dim = choose(rng, 0, 1, 1, 2, 3)
    cut, essential = turn // 8 % 2, choose(rng, *ESSENTIAL)
    generic = d < 8 and rng.random() < 0.4  # longer sums have no one order, unless they are exact

    def cloud():
        n = size.pick(rng, 0, 200, 1500, 5000) if cut and size else _points(rng, size, max_dim)
        x = (inputs.generic_cloud if generic else inputs.awkward_cloud)(rng, n, d)
        return x, _threshold(rng, x, int(rng.integers(2, 12))) if cut else np.inf

    # Ties can put all the points within a threshold. Such a cloud would take too long.
    while True:
        x, threshold = cloud()
        degrees = np.bincount(witnesses.edges_within(x, threshold)[0].ravel(), minlength=1)
        if not cut or np.sum(degrees ** (max_dim + 1.0)) < 10.0 ** (5 + size):
            break

    clouds = [rng.permutation(x)[i:] for i in _batch(rng, size) if i < len(x)]
    return _cloud_case(clouds, size, max_dim, threshold, essential)


def _cloud_case(clouds, size, max_dim, threshold, essential):
    def witness(x):
        if not size:
            return literal.rips(x, max_dim, threshold, "euclidean", essential)
        edges = witnesses.edges_within(x, threshold)
        return witnesses.flag(np.zeros(len(x)), *edges, max_dim, threshold, essential)

    return barcode_case(
        f"Rips{max_dim, threshold, essential}",
        partial(Rips, max_dim, threshold, "euclidean", essential),
        clouds,
        witness,
        _pull_lengths,
    )


def rips_in_the_plane(rng, size, turn):
    """Loops in the plane have a route of their own, whose hard case is a hole with many corners."""
    n, essential = size.pick(rng, 12, 70, 480, 900) + 8, choose(rng, *ESSENTIAL)
    x = (inputs.ring, inputs.awkward_cloud)[turn % 2](rng, n, 2)
    if turn % 5 == 1:  # a far outlier
        x[0] = rng.normal(size=2) * 1e8
    elif turn % 5 == 2:  # two points that only rounding tells apart
        x[0] = x[1] + rng.normal(size=2) * 10.0 ** rng.integers(-16, -6)
    elif turn % 5 == 3:
        x = with_doubles(rng, n - 5)
    return _cloud_case([x], size, 1, choose(rng, np.inf, _threshold(rng, x, n // 3)), essential)


def rips_of_matrices(rng, size, turn):
    """Matrices that are no metrics, with missing edges. Every other case is sparse."""
    sparse, max_dim, essential = turn % 2, (1, 2, 0, 3)[turn // 2 % 4], choose(rng, *ESSENTIAL)
    matrices = []
    for _ in _batch(rng, size):
        n = _points(rng, size, max_dim) // (2 if size and max_dim == 1 else 1)
        upper = np.triu(np.abs(inputs.values(rng, (n, n))), 1)
        matrices.append(upper + upper.T)
    threshold = choose(rng, np.inf, float(rng.choice(matrices[0].ravel())))

    def stored(matrix):
        ends = np.nonzero((matrix < np.inf) & ~np.eye(len(matrix), dtype=bool))
        return coo_array((matrix[ends], ends), matrix.shape).asformat(choose(rng, "coo", "csr"))

    if rng.random() < 0.3:  # a sign bit sends a matrix through the mending of rounding errors
        for matrix in matrices:
            np.fill_diagonal(matrix, -0.0)
    samples = [stored(matrix) if sparse else matrix for matrix in matrices]

    def witness(x):
        matrix = next(m for m, sample in zip(matrices, samples, strict=True) if sample is x)
        if not size:
            return literal.rips(matrix, max_dim, threshold, "precomputed", essential)
        ends = np.triu_indices(len(matrix), 1)
        graph = np.zeros(len(matrix)), np.column_stack(ends), matrix[ends]
        return witnesses.flag(*graph, max_dim, threshold, essential, tangled=size == Size.huge)

    def pull(x, ends, weights):
        half = _pull_entries(x, ends, weights * (ends[:, 0] != ends[:, 1]) / 2)
        return half + half.T

    build = partial(Rips, max_dim, threshold, "precomputed", essential)
    return barcode_case(f"Rips{build.args}", build, samples, witness, pull)


def dtm_rips(rng, size, turn):
    generic, max_dim, d = turn % 3 < 2, (1, 2, 0, 1)[turn % 4], choose(rng, 2, 3, 7)
    draw = inputs.generic_cloud if generic else inputs.awkward_cloud
    x = draw(rng, _points(rng, size, max_dim), d)
    clouds = [rng.permutation(x)[i // 2 :] for i in _batch(rng, size) if i < len(x)]
    m0, r, essential = rng.uniform(0.01, 0.5), choose(rng, 2, 2, 1, 3.5), choose(rng, *ESSENTIAL)
    threshold = choose(rng, np.inf, rng.uniform(1, 2) * _threshold(rng, x, len(x) // 2))
    if generic:  # with two neighbours, DTMs would tie
        m0 = max(m0, rng.uniform(2, 3) / max(len(clouds[-1]), 3))

    def witness(x):
        if not size:
            return literal.dtm_rips(x, m0, max_dim, r, threshold, essential)
        f = literal.dtm(x, np.ones(len(x)), x, m0, r)
        ends, lengths = witnesses.edges_within(x, np.inf)
        lengths = np.maximum(2 * f[ends].max(axis=1), lengths + f[ends].sum(axis=1))
        return witnesses.flag(2 * f, ends, lengths, max_dim, threshold, essential)

    def pull(x, ends, weights):
        """The value of the cell `(i, j)` is `d_ij + f_i + f_j`, and `f_i` a mean of lengths."""
        gradient, df = _pull_lengths(x, ends, weights), np.bincount(ends.ravel(), weights.repeat(2))
        shares = np.clip(m0 * len(x) - np.arange(len(x)), 0, 1) / (m0 * len(x))
        for i in np.flatnonzero(df):
            lengths = np.linalg.norm(x - x[i], axis=1)
            nearest = lengths.argsort()
            f = (shares @ lengths[nearest] ** r) ** (1 / r)
            slopes = df[i] * shares * (lengths[nearest] / f) ** (r - 1)
            gradient += _pull_lengths(x, np.column_stack([np.full(len(x), i), nearest]), slopes)
        return gradient

    build = partial(DTMRips, m0, max_dim, r, threshold, essential)
    tied = not generic or len(clouds[-1]) < 4
    text = f"DTMRips{build.args}"
    return barcode_case(text, build, clouds, witness, None if tied else pull, False)


def alpha(rng, size, turn):
    generic, d = turn % 2 == 0, (2, 3, 2, 3, 1)[turn // 2 % 5]
    max_dim = choose(rng, d - 1, d - 1, 0, 2)
    essential = choose(rng, "keep", "drop", "keep" if size else "max")
    draw = inputs.generic_cloud if generic and d > 1 else inputs.awkward_cloud
    most = (6, 80, 1000, 10_000) if generic else (6, 40, 300, 1500)

    def pull(x, cells, weights):
        """The radius of a critical simplex is its circumradius."""
        gradient, sizes = np.zeros(x.shape), (cells >= 0).sum(axis=1)
        for k in set(sizes.tolist()) - {1}:
            corners = cells[sizes == k, :k]
            edges = x[corners[:, 1:]] - x[corners[:, :1]]
            inverse = np.linalg.pinv(edges)
            centre = np.einsum("sde,se->sd", inverse, (edges**2).sum(axis=2) / 2)
            shares = np.einsum("sde,sd->se", inverse, centre)
            shares = np.column_stack([1 - shares.sum(axis=1), shares])
            shares *= (weights[sizes == k] / np.linalg.norm(centre, axis=1))[:, None]
            outward = x[corners] - x[corners[:, :1]] - centre[:, None]
            np.add.at(gradient, corners, shares[..., None] * outward)
        return gradient

    return barcode_case(
        f"Alpha{max_dim, essential}",
        partial(Alpha, max_dim, essential),
        [draw(rng, size.pick(rng, *most), d) for _ in _batch(rng, size)],
        lambda x: (witnesses.alpha if size else literal.alpha)(x, max_dim, essential),
        pull if draw is inputs.generic_cloud else None,
        exact=False,
    )


def _complex(rng, size, most=50_000):
    """On a larger tangle GUDHI takes many minutes, above all for extended persistence."""
    return inputs.complex_(rng, size.pick(rng, 80, 1000, 20_000, most))


def simplicial(rng, size, turn):
    simplices, essential = _complex(rng, size), ESSENTIAL[turn % 3]
    places, sizes = {s: i for i, s in enumerate(simplices)}, np.array([*map(len, simplices)])

    def values():
        own = inputs.values(rng, len(simplices))
        return inputs.monotone(simplices, own + choose(rng, 0, 1) * sizes)

    def pull(x, cells, weights):
        rows = [places[tuple(v for v in cell if v >= 0)] for cell in cells.tolist()]
        return np.bincount(np.array(rows, int), weights, len(x))

    return barcode_case(
        f"Simplicial({essential!r})",
        partial(Simplicial, simplices, essential),
        [values() for _ in _batch(rng, size)],
        lambda x: (witnesses.simplicial if size else literal.simplicial)(simplices, x, essential),
        pull,
    )


def _on_vertices(stage, name, options, rng, size, turn):
    simplices = _complex(rng, size, 20_000) if stage is Extended else _complex(rng, size)
    option = options[turn % len(options)]
    return barcode_case(
        f"{stage.__name__}({len(simplices)} simplices, {option!r})",
        partial(stage, simplices, option),
        [inputs.values(rng, max(map(max, simplices)) + 1) for _ in _batch(rng, size)],
        lambda x: getattr(witnesses if size else literal, name)(simplices, x, option),
        _pull_entries,
    )


CASES = {
    "Cubical": cubical,
    "Rips": rips,
    "Rips.plane": rips_in_the_plane,
    "Rips.matrices": rips_of_matrices,
    "DTMRips": dtm_rips,
    "Alpha": alpha,
    "Simplicial": simplicial,
    "LowerStar": partial(_on_vertices, LowerStar, "lower_star", ESSENTIAL),
    "Extended": partial(_on_vertices, Extended, "extended", PARTS),
}
