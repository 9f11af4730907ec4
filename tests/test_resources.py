import _thread
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import Cubical, Grid, Landscape, Sequential, WeightDTM, get_threads, set_threads
from pllay_ref._core.machine import container_quota
from pllay_ref.resources import allowance, checkpoint, get_memory_limit, map_chunks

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
    assert set(map_chunks(lambda a, b: threading.get_ident(), 9, 9, memory=1e18)) == {
        threading.get_ident()
    }


def test_ctrl_c_abandons_the_rest_of_a_batch():
    started = []

    def task(start, stop):
        started.append(start)
        if start == 20:
            _thread.interrupt_main()
        time.sleep(0.01)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            map_chunks(task, 5000, seconds=5000)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(started) < 5000


def test_ctrl_c_ends_a_long_sample_on_another_thread():
    started, finished = threading.Barrier(3), []

    def task(start, stop):
        started.wait(60)
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        for _ in range(2000):
            checkpoint()
            time.sleep(0.01)
        finished.append(start)

    caller = threading.current_thread()
    with pytest.raises(KeyboardInterrupt):
        map_chunks(task, 3, seconds=100)
    assert not finished


def test_the_thread_count(monkeypatch):
    monkeypatch.setenv("PLLAY_THREADS", "5")
    assert get_threads() == 3
    set_threads(None)
    assert get_threads() == 5
    monkeypatch.setenv("PLLAY_THREADS", "many")
    with pytest.raises(ValueError, match="PLLAY_THREADS"):
        get_threads()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_the_default_follows_the_cpus_that_may_be_used(monkeypatch):
    monkeypatch.delenv("PLLAY_THREADS", raising=False)
    set_threads(None)
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert get_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_threads_raise_the_error_of_the_first_bad_sample():
    def task(start, stop):
        if start >= 10:
            time.sleep(0.05 * (start == 10))
            raise ValueError(f"sample {start}")

    with pytest.raises(ValueError, match="sample 10"):
        map_chunks(task, 100, seconds=100)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_the_default_limit_follows_ulimit(limit):
    script = f"""
import resource, numpy, psutil, pllay_ref
resource.setrlimit(resource.{limit}, (psutil.Process().memory_info().vms + 2**29, -1))
pllay_ref.Cubical(2)(numpy.broadcast_to(0.0, (7000, 7000)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "over the limit" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/", {"memory.max": "max"}, np.inf),
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "2000"}, 1000),
        ("5:cpu:/x\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "1000"}, 1000),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": "1000"}, 1000),
        (None, {}, np.inf),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, quota):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert container_quota(tmp_path) == quota


def test_a_job_keeps_its_share_of_the_limits_on_every_thread():
    with allowance(None, 10**6), allowance(2, None):
        seen = map_chunks(lambda *_: (get_threads(), get_memory_limit()), 9, seconds=9)
    assert set(seen) == {(2, 10**6)} and get_threads() == 3
