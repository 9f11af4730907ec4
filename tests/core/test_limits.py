import os
import subprocess
import sys

import joblib
import numpy as np
import pytest

from pllay_ref import get_threads, set_threads
from pllay_ref._core.limits import get_memory_limit
from pllay_ref._core.machine import container_quota


def test_the_thread_count(monkeypatch):
    set_threads(3)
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
        (
            "4:memory:/docker/unseen",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/memory.stat": "rss 7\nhierarchical_memory_limit 1000",
            },
            1000,
        ),
        (None, {}, np.inf),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, quota):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert container_quota(tmp_path) == quota


def test_the_workers_of_joblib_share_the_cpus_and_the_memory(monkeypatch):
    for name in "PLLAY_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    cpus, memory = get_threads(), get_memory_limit()
    ask = joblib.delayed(lambda: (get_threads(), get_memory_limit()))
    threads, share = joblib.Parallel(2)([ask()])[0]
    assert threads == max(cpus // 2, 1) and share == pytest.approx(memory * threads / cpus)
