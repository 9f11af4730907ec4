"""The CPUs and the memory that this process may use."""

import contextlib
import functools
import math
import multiprocessing
import os
import sys
from pathlib import Path

import psutil

if sys.platform == "linux":
    import resource


def usable_cpus() -> int:
    """The CPUs that the affinity mask and a container's quota allow."""
    mask = frozenset(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return _cpus(mask)


@functools.cache
def _cpus(mask: frozenset[int] | None) -> int:
    """Counting reads several files, which takes as long as a small batch: count once a mask."""
    import joblib  # slow to import

    return int(joblib.cpu_count())


def worker_threads() -> int | None:
    """The threads that joblib gives this process, if it is one of joblib's workers.

    Outside a worker the variable is the user's word on Numba's own pool, which we do not use.
    """
    if multiprocessing.current_process().name.startswith("LokyProcess"):
        return int(os.environ.get("NUMBA_NUM_THREADS", 0)) or None
    return None


def available_memory() -> int:
    """The least of the machine's memory, the container's quota, and what `ulimit` leaves.

    Workers share the first two as they share the CPUs. Each has a `ulimit` of its own.
    """
    room = _installed_memory()
    if threads := worker_threads():
        room = min(room, room * threads // usable_cpus())
    if sys.platform == "linux":
        for kind, used in (resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                room = min(room, limit - getattr(psutil.Process().memory_info(), used))
    return max(room, 2)


@functools.cache
def _installed_memory() -> int:
    return int(min(psutil.virtual_memory().total, container_quota(Path("/"))))


def container_quota(root: Path) -> float:
    """The least memory limit of this process's control groups and their ancestors, or `inf`."""
    listing, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    quota = math.inf
    for line in listing.read_bytes().splitlines() if listing.exists() else ():
        _, controllers, path = os.fsdecode(line).split(":", 2)
        group = Path(path.lstrip("/"))
        for ancestor in group, *group.parents:
            folder = mount / controllers / ancestor
            with contextlib.suppress(OSError, ValueError):  # it is hidden, or it says "max"
                if not controllers:  # version 2 has one hierarchy
                    quota = min(quota, int((folder / "memory.max").read_bytes()))
                elif "memory" in controllers.split(","):
                    quota = min(quota, int((folder / "memory.limit_in_bytes").read_bytes()))
                    # This one includes the ancestors that a container cannot see.
                    words = (folder / "memory.stat").read_bytes().split()
                    quota = min(quota, int(words[words.index(b"hierarchical_memory_limit") + 1]))
    return quota
