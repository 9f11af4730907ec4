import itertools

import numpy as np
import pytest

from pllay_ref import Alpha, Cubical, Height, LimitError, LowerStar, Rips, get_memory_limit
from pllay_ref._core import limits
from pllay_ref._core.limits import allowance, require_memory
from pllay_ref.persistence.sharing import within_limit


def limits_seen(needs, memory=100, kept=200):
    def task(start, stop):
        require_memory(needs[start], f"sample {start}", "pass less")
        return get_memory_limit()

    with allowance(4, 1000):
        return within_limit(task, len(needs), seconds=1, memory=memory, kept=kept)


def test_threads_divide_what_the_results_leave():
    assert limits_seen([1] * 6) == [200] * 6
    assert limits_seen([1] * 6, memory=300) == [400] * 6
    assert limits_seen([1] * 6, memory=500) == [800] * 6


def test_a_sample_that_outgrows_its_share_runs_alone():
    assert limits_seen([1, 1, 700, 1])[2] == 800
    with pytest.raises(LimitError, match="sample 2 needs"):
        limits_seen([1, 700, 801, 802])


def test_a_refusal_quotes_the_limit_of_the_whole_call():
    with pytest.raises(LimitError, match=f"about {1001 / 2**30:.3g} .* of {1000 / 2**30:.3g} GiB"):
        limits_seen([1, 801])


def test_bad_input_is_not_tried_again():
    tried = []

    def task(start, stop):
        tried.append(start)
        raise ValueError("bad input")

    with allowance(2, None), pytest.raises(ValueError, match="bad input"):
        within_limit(task, 2, seconds=1, memory=0, kept=0)
    assert tried.count(0) == 1


@pytest.mark.parametrize("drift", [-(10**6), 10**6])
def test_a_call_keeps_the_limit_that_it_began_with(monkeypatch, drift):
    left, seen = itertools.count(10**9, drift), []  # what `ulimit` leaves moves all the time
    monkeypatch.setattr(limits, "available_memory", lambda: next(left))

    def task(start, stop):
        seen.append(get_memory_limit())
        raise LimitError("ran out of memory")

    with allowance(2, None), pytest.raises(LimitError, match="ran out of memory"):
        within_limit(task, 2, seconds=1, memory=0, kept=0)
    assert set(seen[:-1]) == {10**9 // 4} and seen[-1] == 10**9 // 2


def test_a_growing_triangulation_does_not_depend_on_the_threads():
    along = np.linspace(-1, 1, 60)[:, None]
    skew_lines = np.r_[along * [1, 0, 0], along * [0, 1, 0] + [0, 0, 1]]  # 59² tetrahedra
    with allowance(4, 6 * 10**6):
        together = Alpha(2)([skew_lines] * 4)
    for sample in together:
        np.testing.assert_array_equal(sample.bars, Alpha(2)(skew_lines).bars)


def test_the_loops_of_a_dense_graph_count_against_the_limit():
    stage = LowerStar.on_closure(np.argwhere(np.tri(100, k=-1)))
    values = np.random.default_rng(0).random((40, 100))
    with allowance(1, 10**7), pytest.raises(LimitError, match="fewer samples"):
        stage(values)
    assert stage(values).bars.size * 32 > 10**7


def test_the_loops_of_an_image_are_held_to_the_limit():
    image = np.random.default_rng(0).random((100, 100))
    with allowance(1, 2 * 10**6), pytest.raises(LimitError, match="the loops of an image"):
        Cubical(2).loops(image)


@pytest.mark.parametrize("limit", [2 * 10**6, 5 * 10**6])
def test_whether_small_clouds_are_refused_does_not_depend_on_the_threads(limit):
    clouds, outcomes = np.random.default_rng(0).normal(size=(64, 40, 3)), set()
    for threads in (1, 2, 8):
        try:
            with allowance(threads, limit):
                outcomes.add(Rips()(clouds).bars.tobytes())
        except ValueError:
            outcomes.add("refused")
    assert len(outcomes) == 1 and ("refused" in outcomes) == (limit < 4 * 10**6)


def test_loops_need_no_higher_dimension():
    cloud = np.random.default_rng(0).normal(size=(8000, 2))
    np.testing.assert_array_equal(Rips(max_dim=2).loops(cloud, [0]), Rips().loops(cloud, [0]))


def test_the_heights_of_a_list_count_together():
    with allowance(1, 10**7), pytest.raises(LimitError, match="the heights of points"):
        Height(100)([np.ones((1000, 2))] * 100)
