"""Running a sweep's tasks through joblib, each within its share of the machine."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from joblib import parallel
from joblib.externals import loky

from .._core.checks import integer
from .._core.limits import allowance, get_memory_limit, get_threads
from ..nn.blas import one_blas_thread

_ON_THIS_MACHINE = (
    parallel.LokyBackend,
    parallel.MultiprocessingBackend,
    parallel.SequentialBackend,
    parallel.ThreadingBackend,
)


class Jobs:
    """`count` workers of joblib's active backend. With `None`, its configuration decides."""

    def __init__(self, count: int | None) -> None:
        count = count if count in (None, -1) else integer(count, "jobs")
        self.count: int = joblib.effective_n_jobs(count)
        self._backend = parallel.get_active_backend()[0]

    def renew(self) -> None:
        """End joblib's idle workers, which keep the modules that they imported before an edit."""
        if self.count > 1 and isinstance(self._backend, parallel.LokyBackend):
            loky.get_reusable_executor(reuse=True).shutdown()

    def map(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Each task's place and `function(*task)`, as it ends."""
        limits: tuple[int, int | None] = 1, None  # a cluster gives a task one core, and has its RAM
        if isinstance(self._backend, _ON_THIS_MACHINE):
            at_once = min(self.count, len(tasks))
            limits = max(1, get_threads() // at_once), max(1, get_memory_limit() // at_once)
        # The wrapper lets a notebook's functions reach backends that use plain `pickle`.
        function = joblib.wrap_non_picklable_objects(function, keep_wrapper=False)
        calls = [joblib.delayed(_call)(function, task, i, limits) for i, task in enumerate(tasks)]
        # A batch of several tasks would hold back finished ones until its last had ended.
        options = {"n_jobs": self.count, "batch_size": 1}
        if self._backend.supports_return_generator:
            yield from joblib.Parallel(**options, return_as="generator_unordered")(calls)
        else:
            for first in range(0, len(calls), self.count):
                yield from joblib.Parallel(**options)(calls[first : first + self.count])


def _call(
    function: Callable[..., Any], task: tuple[Any, ...], place: int, limits: tuple[int, int | None]
) -> tuple[int, Any]:
    with allowance(*limits), one_blas_thread():
        return place, function(*task)
