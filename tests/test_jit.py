import _thread
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from pllay_ref._core.jit import outer_kernel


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


def run_script(folder, **environment):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-c", "import caller; print(caller.outer())"]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def write_kernels(folder, value):
    head = "from pllay_ref._core.jit import kernel\n"
    (folder / "callee.py").write_text(f"{head}@kernel\ndef inner():\n    return {value}\n")
    if not (folder / "caller.py").exists():
        body = "from callee import inner\n@kernel\ndef outer():\n    return inner()\n"
        (folder / "caller.py").write_text(head + body)


def test_the_cache_notices_an_edit_to_a_callee(tmp_path):
    for value in "12":
        write_kernels(tmp_path, value)
        assert run_script(tmp_path) == value
    assert list(tmp_path.glob("__pycache__/caller*.nbi"))


def test_kernels_run_with_no_writable_cache_folder(tmp_path):
    write_kernels(tmp_path, 7)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops even an administrator
    assert run_script(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "7"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("room", [0, 2000], ids=["no room", "room for the index alone"])
def test_kernels_run_when_the_cache_cannot_be_written(tmp_path, room):
    pytest.importorskip("resource")
    write_kernels(tmp_path, 7)
    with (tmp_path / "caller.py").open("a") as file:
        file.write(f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({room}, -1))\n")
    assert run_script(tmp_path) == "7"
    assert not list(tmp_path.rglob("*.nb[ic]"))
