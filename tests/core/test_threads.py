import _thread
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import Cubical, Grid, Landscape, Sequential, WeightDTM, get_threads, set_threads
from pllay_ref._core.jit import in_place
from pllay_ref._core.limits import allowance, get_memory_limit
from pllay_ref._core.threads import abandoned, checkpoint, map_chunks

IMAGES = np.random.default_rng(0).random((70, 28, 28)) ** 8
MODEL = Sequential(
    WeightDTM(Grid([(0, 1)] * 2, (28, 28)), 0.01), Cubical(2), Landscape(np.linspace(0, 0.2, 30), 3)
)


@pytest.fixture(autouse=True)
def three_threads():
    set_threads(3)
    yield
    set_threads(None)


def run(images):
    y, pullback = MODEL.vjp(images)
    return np.hstack([y.reshape(len(y), -1), pullback(y).input.reshape(len(y), -1)])


def test_no_bit_depends_on_threads_or_on_the_split():
    expected = run(IMAGES)
    assert expected.any(axis=1).all()
    set_threads(1)
    assert_array_equal(np.vstack([run(part) for part in np.split(IMAGES, [1, 20])]), expected)


def test_the_callers_own_threads():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(run, [IMAGES] * 4)), [run(IMAGES)] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    expected = run(IMAGES)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(run(IMAGES), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize(("count", "multiple"), [(0, 1), (1, 1), (100, 1), (100, 16), (5, 16)])
@pytest.mark.parametrize("seconds", [0, 0.01, 1000])
def test_chunks_cover_the_batch_in_order(count, multiple, seconds):
    chunks = map_chunks(range, count, seconds, multiple=multiple)
    assert [i for chunk in chunks for i in chunk] == list(range(count))
    assert all(chunk.start % multiple == 0 for chunk in chunks)


def test_hungry_tasks_run_one_at_a_time():
    assert len(set(map_chunks(lambda a, b: threading.get_ident(), 9, 9, memory=1e18))) == 1


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_abandons_the_rest_of_a_batch(ctrl_c):
    started, workers = [], set()

    def task(start, stop):
        started.append(start)
        workers.add(threading.current_thread())
        if start == 20:
            ctrl_c()
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        map_chunks(task, 5000, seconds=5000)
    for worker in [*workers]:
        worker.join()
    assert len(started) < 5000


@pytest.mark.parametrize("count", [1, 3])
def test_ctrl_c_does_not_wait_for_a_sample(ctrl_c, count):
    started, returned, finished = threading.Barrier(count, ctrl_c), threading.Event(), []

    def task(start, stop):
        started.wait(60)
        finished.append(returned.wait(60))

    with pytest.raises(KeyboardInterrupt):
        map_chunks(task, count, seconds=100)
    assert not finished
    returned.set()


@in_place
def spin(turns):
    while not abandoned() and turns[0] < 10**11:
        turns[0] += 1


@pytest.mark.parametrize("count", [1, 3])
def test_ctrl_c_ends_the_kernels_of_that_call_alone(ctrl_c, count):
    started, workers, turns = threading.Barrier(count, ctrl_c), [], np.zeros((count, 1), int)

    def task(start, stop):
        workers.append(threading.current_thread())
        started.wait(60)
        spin(turns[start])
        checkpoint()
        turns[start] = -1

    with pytest.raises(KeyboardInterrupt):
        map_chunks(task, count, seconds=100)
    for worker in workers:
        worker.join()
    assert (turns >= 0).all() and (turns < 10**11).all()
    for seconds in 0, 100:
        turns[0] = 10**11 - 5
        map_chunks(lambda *_: spin(turns[0]), 1, seconds)
        assert turns[0] == 10**11


def test_a_thread_that_cannot_start_is_not_taken_for_ctrl_c(monkeypatch):
    start = threading.Thread.start

    def only_from_the_main_thread(thread):
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", only_from_the_main_thread)
    with pytest.raises((RuntimeError, KeyboardInterrupt)) as caught:
        map_chunks(lambda start, stop: None, 10, seconds=1)
    assert caught.type is RuntimeError


def test_threads_raise_the_error_of_the_first_bad_sample():
    def task(start, stop):
        if start >= 10:
            time.sleep(0.05 * (start == 10))
            raise ValueError(f"sample {start}")

    with pytest.raises(ValueError, match="sample 10"):
        map_chunks(task, 100, seconds=100)


def test_a_job_keeps_its_share_of_the_limits_on_every_thread():
    with allowance(None, 10**6), allowance(2, None):
        seen = map_chunks(lambda *_: (get_threads(), get_memory_limit()), 9, seconds=9)
    assert set(seen) == {(2, 10**6)} and get_threads() == 3
