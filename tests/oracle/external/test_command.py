"""Backends in another process, through the two clients that the package ships."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
import pytest

from pllay_ref import Grid, Landscape, Negate, PointDTM, Rips, Sequential, oracle
from pllay_ref.cli import main
from pllay_ref.oracle.external import case_files

PYTHON = f'"{sys.executable}"'
PAGE = (Path(__file__).parents[3] / "docs" / "vectors.md").read_text("utf-8")
LANDSCAPE = re.search(r"```cpp\n(.*?)```", PAGE, re.DOTALL)[1]
NEGATE = """
class Backend:
    def Negate(self, stage):
        def candidate(x):
            {}
            return np.where(x < np.inf, -x, x), lambda dy: np.where(x < np.inf, -dy, 0)
        return candidate
"""


@pytest.fixture(autouse=True)
def clients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["clients"]) == 0


def served(source):
    top = "import os, subprocess, sys, time\nimport numpy as np\nimport pllay_client\n"
    bottom = "\npllay_client.serve(Backend())\n"
    Path("backend.py").write_text(top + textwrap.dedent(source) + bottom)
    return f"{PYTHON} backend.py"


def compiled(source, name="backend.cpp"):
    compiler, standard = ("cc", "c99") if name.endswith(".c") else ("c++", "c++11")
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    Path(name).write_text(source)
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([compiler, *flags, name, "-o", "backend"], check=True)
    return "./backend"


def check(command, stages, cases=2, **options):
    with oracle.Command(command, **options) as backend:
        return oracle.check(backend, stages, cases)


def test_the_landscape_of_the_docs_passes_in_cpp(capsys):
    command = compiled(LANDSCAPE)
    for dtype in ("float64", "float32", "bfloat16"):
        options = ["--stages", "Landscape,Negate", "--cases", "5", "--dtype", dtype]
        assert main(["check", "--command", command, *options]) == 0
        out = capsys.readouterr().out
        assert re.search(r"Landscape +ok \(5\) +ok \(5\) +ok \(5\) +ok", out)
        assert "not offered: Negate" in out
    names = oracle.write_vectors("vectors", ["Landscape"], cases=1)
    subprocess.run(command, input="".join(f"vectors/{n}/\n" for n in names), text=True, check=True)
    assert oracle.verify("vectors").cell("Landscape", "gradients") == "ok (1)"


def test_a_fault_in_cpp_is_shrunk_and_its_script_reproduces_it():
    command = compiled(LANDSCAPE.replace("end % 2 ? 1 : -1", "end % 2 ? 2 : -1"))
    failure = check(command, ["Landscape"]).failures[0]
    assert failure.column == "gradients" and len(failure.case.x.bars) == 1
    script = failure.reproduce.replace("timeout=60", "timeout=60, keep='cases'")
    with pytest.raises(AssertionError, match="the death of the H"):
        exec(script, scope := {})
    scope["backend"].close()
    assert (max(Path("cases").iterdir()) / "answer" / "gradient.npy").is_file()


BARS_IN_C = """
#include "pllay_client.h"
/* Rips of two points on a line. */
int main(void) {
    while (pllay_next()) {
        pllay_array x = pllay_read("input"), c = pllay_read("cotangents");
        if (!pllay_is("essential", "keep") || pllay_number("threshold") < HUGE_VAL) {
            pllay_decline("only the defaults");
            continue;
        }
        pllay_array y = pllay_diagrams(3), dx = pllay_gradient("gradient", x);
        y.data[1] = x.data[1] - x.data[0];
        y.data[5] = HUGE_VAL;
        for (size_t k = 0; k < PLLAY_COTANGENTS; k++) {
            double ends[2];
            pllay_bar_cotangent(c.data + k * c.size / PLLAY_COTANGENTS, 0, y.data[1], ends);
            dx.data[2 * k] = -ends[1];
            dx.data[2 * k + 1] = ends[1];
        }
        printf("an unfinished line");
    }
}
"""


def test_bars_and_declining_in_c():
    with oracle.Command(compiled(BARS_IN_C, "backend.c")) as backend:
        reports = [
            oracle.compare(stage, oracle.offer(backend, stage), [[0.5], [2.0]])
            for stage in (Rips(), Rips(threshold=3), Rips(essential="drop"))
        ]
    assert reports[0].ok and not reports[0].notes and not reports[0].values_only
    assert [report.declined for report in reports[1:]] == ["only the defaults"] * 2


def test_the_header_finds_nested_settings():
    source = """
    #include "pllay_client.h"
    int main(void) {
        while (pllay_next()) {
            pllay_array bounds = pllay_setting("stages.1.at.bounds");
            for (size_t i = 0; i < bounds.size; i++) printf("%g ", bounds.data[i]);
            printf("%g %g %d %d ", pllay_number("stages.1.r"), pllay_number("stages.1.at.shape.1"),
                   pllay_is("stages.0.stage", "Negate"), pllay_is("stages.0.stage", "Neg"));
            pllay_number("stages.1.m");
        }
    }
    """
    stage = Sequential(Negate(), PointDTM(Grid([(-1e-7, 1), (2, 3)], (4, 5)), 0.5, r=1.5))
    case_files.write_json(Path("case.json"), {"stage": case_files.describe(stage), "inputs": []})
    run = subprocess.run(compiled(source, "a.c"), input=".\n", text=True, capture_output=True)
    assert run.stdout == "-1e-07 1 2 3 1.5 5 1 0 "
    assert run.returncode == 1 and "no such setting: stages.1.m" in run.stderr


def test_the_python_client_gives_a_backend_all_that_the_reference_needs():
    """The reference is rebuilt from what the client hands over, and so must agree with itself."""
    command = served(
        f"""
        sys.path.insert(0, {str(Path(oracle.__file__).parents[2])!r})
        from pllay_ref import Grid, oracle
        from pllay_ref._core.description import construct

        def rebuilt(value):
            if isinstance(value, tuple):
                return tuple(map(rebuilt, value))
            if hasattr(value, "nodes"):
                assert (Grid(value.bounds, value.shape).nodes == value.nodes).all()
                return Grid(value.bounds, value.shape)
            if not hasattr(value, "stage"):
                return value
            own = {{k: rebuilt(v) for k, v in vars(value).items() if k not in ("stage", "params")}}
            stage = construct(oracle.RECORDS[value.stage].stage, own)
            stage.params.update(value.params)
            return stage

        class Backend:
            def DTM(self, stage):
                def candidate(x):
                    y, pullback = oracle.reference(rebuilt(stage))(x)
                    return y, lambda dy: pllay_client.Gradients(*pullback(dy))
                return candidate
            Cubical = PLLay = Sequential = DTM
        """
    )
    result = check(command, ["DTM", "Cubical", "PLLay", "Sequential"], cases=1)
    result.require()
    assert len(result.offered) == 4 and not any("parameters" in note for note in result.notes)
    assert all(result.cell(row, "gradients") == "ok (1)" for row in result.offered)


def test_values_alone_and_a_talkative_program():
    chatter = "print('not done', 'x' * 99999, end=''); sys.stderr.write('done\\n' * 20000)"
    source = NEGATE.format(chatter).replace("lambda dy: np.where(x < np.inf, -dy, 0)", "None")
    result = check(served(source), ["Negate"], cases=1)
    assert result.ok and "values only" in str(result)


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("raise KeyError('too high')", "KeyError: 'too high'"),
        ("sys.exit('too high')", "status 1 .*too high"),
        ("print('too high', flush=True); os._exit(0)", "status 0 .*too high"),
    ],
)
def test_a_crash_is_a_finding_in_the_programs_own_words(fault, text):
    with oracle.Command(served(NEGATE.format(f"if x.max() > 5: {fault}"))) as backend:
        candidate = oracle.offer(backend, Negate())
        (finding,) = oracle.compare(Negate(), candidate, np.array([1.0, 9.0])).findings
        assert finding.check == "exception" and re.search(text, finding.message, re.DOTALL)
        assert oracle.compare(Negate(), candidate, np.array([1.0, 2.0])).ok


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signals")
def test_a_crash_is_shrunk():
    crash = 'if (x.size > 2) { fputs("no room", stderr); abort(); }\n size_t k_max'
    result = check(compiled(LANDSCAPE.replace("size_t k_max", crash)), ["Landscape"], cases=1)
    failure = result.failures[0]
    assert re.search(r"signal 6 \(Abort.*no room", str(failure), re.DOTALL)
    assert failure.case.x.padded().size <= 8


def test_a_hang_is_a_finding_and_leaves_no_process():
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    hang = f"if x.max() > 5: print('waiting for', {child}.pid, flush=True); time.sleep(600)"
    with oracle.Command(served(NEGATE.format(hang))) as backend:
        candidate = oracle.offer(backend, Negate())
        assert oracle.compare(Negate(), candidate, np.array([1.0, 2.0])).ok
        backend.timeout = 1
        (finding,) = oracle.compare(Negate(), candidate, np.array([1.0, 9.0])).findings
    assert finding.check == "timeout" and "within 1 s" in finding.message
    pid = int(re.search(r"waiting for (\d+)", finding.message)[1])
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_program_that_cannot_start_is_an_error_and_no_verdict(capsys):
    command = served("open('starts', 'a').write('.')\nimport no_such_library")
    assert main(["check", "--command", command, "--stages", "Negate,Landscape"]) == 2
    out, err = capsys.readouterr()
    assert not out and "No module named 'no_such_library'" in err
    assert Path("starts").read_text() == ".."


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes of files")
@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("program", "#!/bin/sh", "write ./program for one in this folder"),
        ("", "", "is no program"),
        ("./program 'open", "", "cannot be split"),
        ("./program", "no first line", "Exec format error"),
        ("./program", "#!/no/such/interpreter", "installed interpreter"),
        ("./program", "#!/bin/sh\necho usage", "without any case too.*usage"),
    ],
)
def test_other_programs_that_cannot_start(command, text, message):
    Path("program").write_text(text)
    Path("program").chmod(0o755)
    with pytest.raises(ValueError, match=f"(?s){message}"):
        check(command, ["Negate"])


@pytest.mark.skipif(sys.platform == "win32", reason="a backslash escapes nothing there")
@pytest.mark.parametrize("command", [r"./mé\ 程序", "./mé' '程序", '"./mé 程序" "" --x="a b"'])
def test_the_command_is_split_as_by_a_shell(command):
    Path("mé 程序").write_text(f"#!/bin/sh\nexec {served(NEGATE.format('pass'))}")
    Path("mé 程序").chmod(0o755)
    with oracle.Command(command) as backend:
        assert oracle.compare(Negate(), oracle.offer(backend, Negate()), [1.0]).ok


@pytest.mark.parametrize("language", ["c", "python"])
def test_cases_may_lie_in_a_folder_whose_name_is_not_ascii(language, monkeypatch):
    (folder := Path("Müller 数据").absolute()).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("LC_ALL", "C")
    if language == "c":
        command, stage = compiled(BARS_IN_C, "backend.c"), Rips()
    else:
        command, stage = served(NEGATE.format("pass")), Negate()
    with oracle.Command(command) as backend:
        assert oracle.compare(stage, oracle.offer(backend, stage), [[0.5], [2.0]]).ok
    assert not any(folder.iterdir())


def test_the_header_reads_numbers_exactly_where_the_decimal_point_is_a_comma():
    made = shutil.which("localedef") and subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma"], capture_output=True
    )
    if not made or made.returncode:
        pytest.skip("there is no German locale")
    source = """
    #include <locale.h>
    #include "pllay_client.h"
    int main(void) {
        if (!setlocale(LC_NUMERIC, "comma") || *localeconv()->decimal_point != ',') return 1;
        while (pllay_next()) pllay_write("../t", pllay_setting("t"));
    }
    """
    rng = np.random.default_rng(0)
    t = [
        0,
        1,
        -0.5,
        1e22,
        5e-324,
        1.7e308,
        *rng.normal(size=99) * 10.0 ** rng.integers(-30, 30, 99),
    ]
    case_files.write_json(Path("case.json"), {"stage": case_files.describe(Landscape(t, 1))})
    Path("answer").mkdir()
    environment = os.environ | {"LOCPATH": os.getcwd()}
    subprocess.run(compiled(source, "a.c"), input=b".\n", env=environment, check=True)
    assert np.load("t.npy").tolist() == t


@pytest.mark.parametrize(
    ("stage", "name", "shape"),
    [
        (Negate(), "output", (2**27,)),
        (Negate(), "gradient", (3, 2**26)),
        (Rips(), "output", (2, 2**25, 2)),
        (Rips(), "output", (2**40, 0, 2)),
    ],
)
def test_a_huge_answer_is_refused_before_it_is_loaded(stage, name, shape):
    x = np.array([[0.5], [2.0]])
    case_files.write_arrays(Path("answer"), {"output.npy": -x})
    np.lib.format.open_memmap(f"answer/{name}.npy", "w+", np.uint8, shape)  # a sparse file
    y = stage(x)
    tracemalloc.start()
    with pytest.raises(Exception, match=rf"{name}.npy has shape \({shape[0]},"):
        case_files.read_answer(Path(), stage, x, y, np.zeros((3, 2, 1)), False)[1](None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**22


def test_a_changed_client_is_not_overwritten(capsys):
    assert main(["clients"]) == 0
    Path("pllay_client.h").write_text("mine")
    assert main(["clients"]) == 2 and "differs" in capsys.readouterr().err
    assert Path("pllay_client.h").read_text() == "mine"
