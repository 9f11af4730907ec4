from itertools import combinations

import numpy as np
import pytest

from pllay_ref import Extended, LowerStar, Simplicial
from pllay_ref.persistence.simplicial.complex import closure

STAGES = [Simplicial, LowerStar, lambda simplices: Extended(simplices, "ordinary")]


@pytest.mark.parametrize("seed", range(5))
def test_closure_lists_every_face_once(seed):
    rng = np.random.default_rng(seed)
    given = [rng.permutation(9)[: rng.integers(1, 6)] * 10**17 for _ in range(15)]
    faces = {f for s in given for k in range(1, 6) for f in combinations(sorted(s.tolist()), k)}
    assert closure(given) == sorted(faces, key=lambda face: (len(face), face))


def test_closure_takes_an_array_and_leaves_it_alone():
    edges = np.array([[1, 0], [0, 1]], dtype=np.uint8)
    assert closure(edges) == [(0,), (1,), (0, 1)]
    assert edges.tolist() == [[1, 0], [0, 1]]


def test_a_stage_on_the_closure_is_the_stage_on_its_list():
    triangles = np.array([[4, 1, 0], [1, 2, 3], [3, 5, 0]])
    quick, plain = Extended.on_closure(triangles, "ordinary"), STAGES[2](closure(triangles))
    assert repr(quick) == repr(plain)
    values = [5, 4, 0, 3, 1, 2]
    assert quick(values).bars.tolist() == plain(values).bars.tolist() == [[1, 4], [2, 3]]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    ("simplices", "message"),
    [
        ([(0,), (1, 0)], r"simplices\[1\], \(0, 1\), lacks its face \(1,\)"),
        ([(0, 1, 2), (0, 1), (1, 2), (0,), (1,), (2,)], r"\(0, 1, 2\), lacks its face \(0, 2\)"),
        ([tuple(range(40))], "lacks its face"),
        ([(0,), (1,), (0, 1), (1, 0)], r"simplices\[3\], \(0, 1\), is listed twice"),
    ],
)
def test_a_list_that_is_no_complex_is_refused(stage, simplices, message):
    with pytest.raises(ValueError, match=message):
        stage(simplices)


@pytest.mark.parametrize("reader", [*STAGES, closure])
@pytest.mark.parametrize(
    ("simplices", "error", "message"),
    [
        ([], ValueError, "simplices is empty"),
        ([(0,), ()], ValueError, r"simplices\[1\], \(\), is no simplex"),
        ([range(10**6)], ValueError, r"simplices\[0\], \(0, 1, .*\.\.\.\), is no simplex"),
        ([(0,), (-1,)], ValueError, r"simplices\[1\], \(-1,\), is no simplex"),
        ([(0,), (1,), (0, 1, 0)], ValueError, r"simplices\[2\], \(0, 0, 1\), repeats a vertex"),
        ([0, 1], TypeError, "list of tuples"),
        ([(0.5,)], TypeError, "whole numbers"),
        (np.array([[0.5]]), TypeError, "whole numbers"),
        (["0"], TypeError, "whole numbers"),
        ([(2**70,)], TypeError, "whole numbers"),
        (None, TypeError, "list of tuples"),
    ],
)
def test_malformed_simplices_are_refused(reader, simplices, error, message):
    with pytest.raises(error, match=message):
        reader(simplices)


@pytest.mark.parametrize(("size", "message"), [(40, "GiB"), (50, "1 to 40"), (2000, "1 to 40")])
def test_a_closure_that_cannot_fit_is_refused(size, message):
    with pytest.raises(ValueError, match=message):
        closure([range(size)])
