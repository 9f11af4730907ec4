import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from pllay_ref import Cubical, oracle
from pllay_ref.cli import main
from pllay_ref.oracle.precision import nearest

CASE = "PLLay-generic-000"


def copy_expected(root):
    for expected in root.glob("*/expected"):
        shutil.copytree(expected, expected.parent / "answer")


@pytest.fixture
def answered(tmp_path):
    oracle.write_vectors(tmp_path, ["PLLay", "Cubical"], cases=1)
    copy_expected(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("dtype", "cases"), [("float64", "2"), ("float32", "1")])
def test_the_expected_results_pass_for_every_stage(tmp_path, capsys, dtype, cases):
    assert main(["vectors", str(tmp_path), "--dtype", dtype, "--cases", cases]) == 0
    assert main(["verify", str(tmp_path)]) == 1
    assert "no stage is offered" in capsys.readouterr().out
    copy_expected(tmp_path)
    assert main(["verify", str(tmp_path)]) == 0
    assert f"passed: {len(oracle.RECORDS)} of {len(oracle.RECORDS)}" in capsys.readouterr().out


def test_the_vectors_of_the_first_release_are_judged_as_then(tmp_path):
    """The archive is from `pllay vectors DIR --cases 1` at the commit 1e26cf5."""
    with tarfile.open(Path(__file__).with_name("vectors-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    copy_expected(tmp_path)
    result = oracle.verify(tmp_path)
    result.require()
    assert len(result.offered) == 24
    assert all(result.cell(row, "gradients") == "ok (1)" for row in result.offered)


def test_values_alone_are_judged_only_on_request(answered, capsys):
    for path in answered.glob("*/answer/gradient*"):
        path.unlink()
    assert main(["verify", str(answered)]) == 1
    assert main(["verify", str(answered), "--values-only"]) == 0
    assert oracle.verify(answered, values_only=True).cell("PLLay", "gradients") == "values only"
    path = answered / CASE / "answer" / "output.npy"
    np.save(path, np.load(path) + 1e-6)
    assert oracle.verify(answered, values_only=True).cell("PLLay", "values") == "FAIL"


def test_a_seed_fixes_every_byte(tmp_path):
    def written(name, seed):
        oracle.write_vectors(tmp_path / name, ["DTM"], cases=1, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert written("a", 0) == written("b", 0) != written("c", 1)


def cotangent(c, birth, death):
    """The formula of docs/vectors.md."""
    if not birth < death:
        return 0, 0
    z = max(death - birth - c[0], 0) / c[1]
    w = 1 if death == np.inf else z * z / (1 + z * z)
    return w * (c[3] + c[5] * (birth - c[2])), w * (c[4] + c[6] * (birth - c[2])) * (death < np.inf)


@pytest.mark.parametrize("averaged", [True, False])
def test_a_backend_needs_only_the_documented_files(tmp_path, averaged):
    for name in oracle.write_vectors(tmp_path, ["Cubical"], dtype=np.float32):
        case = tmp_path / name
        settings = json.loads((case / "case.json").read_text())["stage"]
        del settings["stage"]
        x, coefficients = np.load(case / "input.npy"), np.load(case / "cotangents.npy")
        bars = Cubical(**settings)(x).padded()[..., ::-1, :]
        gradient = np.zeros((3, *x.shape), np.float32)
        for k, *sample, dim, row in np.ndindex(3, *bars.shape[:-1]):
            bar = bars[(*sample, dim, row)]
            for end, amount in zip(
                bar, cotangent(coefficients[(k, *sample, dim)], *bar), strict=True
            ):
                tied = x[tuple(sample)] == end
                gradient[(k, *sample)] += amount * tied / (max(tied.sum(), 1) if averaged else 1)
        (case / "answer").mkdir()
        np.save(case / "answer" / "output.npy", bars.astype(">f4"))
        np.save(case / "answer" / "gradient.npy", np.asfortranarray(gradient))
    result = oracle.verify(tmp_path)
    assert result.cell("Cubical", "gradients") == "ok (8)"
    assert result.cell("Cubical", "ties") == ("ok (8)" if averaged else "FAIL")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("an answer was unpickled",)


def huge_header(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
        np.lib.format.write_array_header_1_0(file, header)


@pytest.mark.parametrize("name", ["output.npy", "gradient.npy"])
@pytest.mark.parametrize(
    ("damage", "text"),
    [
        (lambda p: p.unlink(), "is missing"),
        (lambda p: p.write_bytes(b""), "is truncated"),
        (lambda p: p.write_bytes(p.read_bytes()[:40]), "is truncated"),
        (lambda p: p.write_bytes(p.read_bytes()[:-3]), "is truncated"),
        (lambda p: p.write_bytes(p.read_bytes() + bytes(8)), "8 bytes more"),
        (lambda p: p.write_text("1.0, 2.0"), "no .npy file"),
        (huge_header, "is truncated"),
        (lambda p: np.save(p, np.array([Trap()])), "no .npy file of numbers"),
        (lambda p: np.save(p, np.load(p) + 0j), "not real numbers"),
        (lambda p: np.save(p, np.load(p)[None]), "has shape"),
    ],
)
def test_a_damaged_answer_is_named(answered, name, damage, text):
    path = answered / CASE / "answer" / name
    damage(path)
    (failure,) = oracle.verify(answered).failures
    message = failure.report.findings[0].message
    assert str(path) in message and text in message


@pytest.mark.parametrize("name", ["output.npy", "gradient.npy", "gradient.param.mu.npy"])
def test_a_wrong_answer_fails(answered, name):
    path = answered / CASE / "answer" / name
    np.save(path, np.load(path) + 1e-6)
    (failure,) = oracle.verify(answered).failures
    assert failure.column == ("values" if name == "output.npy" else "gradients")
    assert CASE in str(failure)


def test_a_case_or_a_stage_is_left_out_only_on_purpose(answered):
    for answer in answered.glob("Cubical-*/answer"):
        shutil.rmtree(answer)
    assert oracle.verify(answered).offered == ["PLLay"]
    answer = answered / "PLLay-ties-000" / "answer"
    shutil.rmtree(answer)
    assert "is missing" in oracle.verify(answered).failures[0].report.findings[0].message
    answer.mkdir()
    (answer / "not-offered").touch()
    assert oracle.verify(answered).ok
    (answer / "not-offered").write_text("equal bars\n")
    assert oracle.verify(answered).declined == {"PLLay": {"equal bars": 1}}
    for answer in answered.glob("PLLay-*/answer"):
        (answer / "not-offered").write_text("equal bars")
    assert "no generic case was answered" in str(oracle.verify(answered))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", '"version": 1', '"version": 2', "layout version 2"),
        ("manifest.json", "pllay vectors", "other", "not written by"),
        ("manifest.json", CASE, "../elsewhere", "not the name of a case"),
        ("manifest.json", "float64", "object", "its dtype"),
        ("manifest.json", "}", "", "not valid JSON"),
        (f"{CASE}/case.json", '"PLLay"', '"os.system"', "is damaged"),
        (f"{CASE}/case.json", '"units"', '"unit"', "is damaged"),
    ],
)
def test_damaged_vectors_are_an_error(answered, capsys, name, old, new, message):
    path = answered / name
    path.write_text(path.read_text().replace(old, new))
    assert main(["verify", str(answered)]) == 2
    assert message in capsys.readouterr().err


def test_answers_are_never_overwritten(answered, tmp_path_factory):
    with pytest.raises(ValueError, match="not empty"):
        oracle.write_vectors(answered)
    assert oracle.verify(answered).ok
    with pytest.raises(ValueError, match=r"manifest\.json is missing"):
        oracle.verify(tmp_path_factory.mktemp("empty"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_stored_as_float32(tmp_path, dtype):
    oracle.write_vectors(tmp_path, ["Landscape", "Cubical"], cases=2, dtype=dtype)
    for name in ("input", "cotangents"):
        array = np.load(tmp_path / "Landscape-generic-000" / f"{name}.npy")
        assert array.dtype == np.float32 and (nearest(array, dtype) == array).all()
    copy_expected(tmp_path)
    result = oracle.verify(tmp_path)
    assert result.ok and f"in {dtype}" in result.title
