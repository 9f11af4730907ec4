import _thread
import signal
import threading

import numba
import numpy as np
import pytest
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUTargetOptions

from pllay_ref._core.jit import in_place, outer_kernel
from pllay_ref._core.switches import Switch


@outer_kernel
def spin(stop):
    total = np.ones(1)
    while not stop[0]:
        stop[1] = 1
        total = np.sqrt(total + 1)
    return total, np.ones(2), 3


def test_ctrl_c_in_a_kernel_that_returns_a_tuple():
    flags = np.array([1, 0])
    assert spin(flags)[2] == 3
    flags[0] = 0

    def interrupt():
        while not flags[1]:
            pass
        _thread.interrupt_main()
        flags[0] = 1

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            spin(flags)
    finally:
        signal.signal(signal.SIGINT, previous)


WHOLE, REAL = Switch(3, low=1, high=9), Switch(0.5, low=0.0, high=1.0)


@in_place
def switched():
    return WHOLE.value + REAL.value


def test_a_compiled_kernel_follows_its_switches():
    assert switched() == 3.5
    with WHOLE.forced(WHOLE.high), REAL.forced(0.25):
        assert switched() == 9.25
    assert switched() == 3.5


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_the_private_names_of_numba_that_we_rely_on():
    for owner, name in [
        (CPUTargetOptions, "_nrt"),
        (CPUTargetOptions, "no_cfunc_wrapper"),
        (CompileResult, "_reduce"),
        (CompileResult, "_rebuild"),
        (numba.njit(lambda: 0), "_cache"),
    ]:
        assert hasattr(owner, name), f"Numba no longer has {name}: see pllay_ref/_core/jit.py"
