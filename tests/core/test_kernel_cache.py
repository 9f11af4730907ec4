import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest

import pllay_ref
from pllay_ref._core.jit import kernel, subroutine
from pllay_ref._core.kernel_cache import _facts, fingerprint
from pllay_ref.persistence import bits

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

CALLER = """
from pllay_ref._core.jit import kernel
@kernel
def outer(x):
    return 7 * x
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def fresh(**scope):
    """A kernel as a new process would meet it, with the globals `inner` and `STEP`."""
    scope = {"__name__": __name__, "inner": identity, "STEP": 1} | scope
    exec("def outer(x):\n    return inner(x) + STEP", scope)
    return kernel(scope["outer"])


@subroutine
def identity(x):
    return x


def was_loaded(compiled):
    return bool(compiled.stats.cache_hits)


def test_a_changed_constant_compiles_again(cache):
    for step, loaded in (1, False), (2, False), (1, True):
        compiled = fresh(STEP=step)
        assert compiled(10) == 10 + step and was_loaded(compiled) == loaded


def test_an_argument_whose_fields_have_changed_places_compiles_again(cache):
    for fields, loaded in ("x y", False), ("y x", False), ("x y", True):
        point = namedtuple("Point", fields)(x=1.0, y=2.0)
        plain, nested = kernel(lambda p: p.x), kernel(lambda pair: pair[1].x)
        assert plain(point) == nested((0, point)) == 1
        assert was_loaded(plain) == was_loaded(nested) == loaded


def test_the_fingerprint_covers_callees_instructions_and_tables():
    inners = [identity, fresh(), fresh(STEP=2), bits.lowest_bit]
    tables = [np.arange(5000), np.arange(5000) * (np.arange(5000) != 2500), (1, 2), (1, 2.0)]
    kernels = [fresh(inner=inner) for inner in inners] + [fresh(STEP=table) for table in tables]
    digests = [*map(fingerprint, kernels)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bits.lowest_bit, "instruction", bits.highest_bit.instruction)
        digests.append(fingerprint(kernels[3]))
    assert len(set(digests)) == len(digests)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + bytes(9)])
def test_a_damaged_file_is_compiled_again_and_mended(cache, damage):
    fresh()(1)
    [file] = cache.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    for loaded in False, True:
        compiled = fresh()
        assert compiled(1) == 2 and was_loaded(compiled) == loaded


def test_two_writers_of_different_signatures_do_not_mix_them_up(cache):
    first, second = fresh(), fresh()
    assert (first(1), second(0.5)) == (2, 1.5)
    third = fresh()
    assert (third(1), third(0.5)) == (2, 1.5) and len(third.stats.cache_hits) == 2


def run(script, folder, **environment):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_kernels_run_with_no_writable_cache_folder(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops even an administrator
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert run("import caller; print(caller.outer(1))", tmp_path, **home) == "7"
    assert not list(tmp_path.rglob("*.nbc"))


def test_kernels_run_when_the_disk_is_full(tmp_path):
    pytest.importorskip("resource")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (2000, -1))\n"
    (tmp_path / "caller.py").write_text(CALLER + limit)
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert run("import caller; print(caller.outer(1))", tmp_path, **home) == "7"
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["caller.py"]


EVERY_KERNEL = """
import sys, numba, pllay_ref
from pllay_ref._core.kernel_cache import fingerprint
for name, module in sorted(sys.modules.items()):
    for value in vars(module).values() if name.startswith("pllay_ref") else ():
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            print(fingerprint(value))
from pllay_ref.persistence.order import sort_key
print(sort_key(0.0), ".zip" in pllay_ref.__file__)
"""


def test_no_fingerprint_holds_an_address():
    modules = [module for name, module in sys.modules.items() if name.startswith("pllay_ref")]
    values = [value for module in modules for value in vars(module).values()]
    kernels = [value for value in values if isinstance(value, numba.core.dispatcher.Dispatcher)]
    assert kernels and [k for k in kernels if " at 0x" in repr([*_facts(k, set())])] == []


def test_the_package_runs_from_a_zip_with_the_same_fingerprints(tmp_path):
    package = Path(pllay_ref.__file__).parent
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, tmp_path / "copy" / "pllay_ref", ignore=ignore)
    archive = shutil.make_archive(str(tmp_path / "shipped"), "zip", tmp_path / "copy")
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    *zipped, last = run(EVERY_KERNEL, tmp_path, PYTHONPATH=archive, **home).splitlines()
    assert last == "0 True" and list(tmp_path.rglob("kernels/sort_key*.nbc"))
    assert len(zipped) > 50 and zipped == run(EVERY_KERNEL, tmp_path / "copy").splitlines()[:-1]
