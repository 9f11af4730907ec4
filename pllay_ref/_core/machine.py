"""The CPUs and the memory that this process may use."""

import contextlib
import functools
import math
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


def available_memory() -> int:
    """The least of the machine's memory, the container's quota, and what `ulimit` leaves."""
    room = _installed_memory()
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
            if not controllers:  # version 2 has one hierarchy
                file = mount / ancestor / "memory.max"
            elif "memory" in controllers.split(","):
                file = mount / controllers / ancestor / "memory.limit_in_bytes"
            else:
                break
            with contextlib.suppress(OSError, ValueError):  # it is hidden, or it says "max"
                quota = min(quota, int(file.read_bytes()))
    return quota
