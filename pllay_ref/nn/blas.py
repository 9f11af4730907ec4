"""Keeping the matrix products of training on one thread."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)  # finding the libraries takes milliseconds
_held = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context, or a decorator, in which BLAS starts no threads.

    A batch's products take microseconds. BLAS's threads spin between them, which gains nothing on
    an idle machine and costs several times the work on a busy one. The setting belongs to the whole
    process, and only the thread that changed it can restore it. So one caller at a time holds the
    limit, and the others run under it.
    """
    with ExitStack() as stack:
        if _held.acquire(blocking=False):
            stack.callback(_held.release)
            stack.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield
