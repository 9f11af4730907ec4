"""Test vectors for backends in other languages: cases written to a folder, and answers judged."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.checks import integer
from ..._core.limits import LimitError
from ..._nested.padded import pad, padded_vjp, unpad
from ..._nested.tree import leaves
from ..._version import __version__
from ...diagrams import Diagrams
from ..cases.coverage import KINDS, draw_cases, read_stages
from ..flattening import rounded
from ..judge import cotangents
from ..judge.compare import summarise
from ..judge.trial import Trial
from ..precision import read_dtype
from ..record import RECORDS, Case
from ..reports.findings import Report
from ..reports.table import Failure, Result
from . import case_files
from .case_files import ANSWER, CASE, EXPECTED, MANIFEST, file_names, read_array

_SHOWN = 3  # failures of one cell that are spelled out; the rest are named


def write_vectors(
    folder: str | os.PathLike[str],
    stages: Iterable[str] | None = None,
    cases: int = 8,
    seed: int = 0,
    dtype: Any = np.float64,
) -> list[str]:
    """Write test vectors for a backend in any language, and return the names of the cases.

    Parameters
    ----------
    folder
        A new or empty folder.
    stages
        The names of the stages. By default, all.
    cases
        For each stage, the number of cases in general position, and of those with ties. Up to
        three times as many edge cases follow or, from 40 on, all that `check` would draw.
    seed
        The same seed gives the same bytes.
    dtype
        The backend's precision, as for `compare`. Numbers in half precision are stored as float32.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> oracle.write_vectors("vectors", ["Negate"], cases=1)[:2]
    ['Negate-generic-000', 'Negate-ties-000']
    """
    stages, cases, seed = read_stages(stages), integer(cases, "cases"), integer(seed, "seed", 0)
    root, dtype, names = Path(folder), read_dtype(dtype), []
    if root.exists() and any(root.iterdir()):
        raise ValueError(f"{root} is not empty, and may hold answers: name a new folder")
    for stage in stages:
        counts = dict.fromkeys(KINDS, 0)
        for drawn in draw_cases(stage, cases, seed, dtype):
            names.append(f"{stage}-{drawn.kind}-{counts[drawn.kind]:03}")
            rng = np.random.default_rng([seed, counts[drawn.kind]])
            counts[drawn.kind] += 1
            case = Case(drawn.case.stage, rounded(drawn.case.x, dtype))
            _write_case(root / names[-1], case, dtype, rng)
    # It comes last, so an interrupted run leaves no folder that looks whole.
    header = {"format": case_files.FORMAT, "version": case_files.VERSION, "written_by": __version__}
    case_files.write_json(
        root / MANIFEST, {**header, "seed": seed, "dtype": str(dtype), "cases": names}
    )
    return names


def _write_case(folder: Path, case: Case, dtype: np.dtype, rng: np.random.Generator) -> None:
    stage, x = case
    y = stage(x)
    drawn = case_files.draw_cotangents(x, y, dtype, rng)
    case_files.write_case(folder, stage, x, y, drawn, dtype)
    output, pullback = padded_vjp(stage, pad(x))
    is_bars = isinstance(y, Diagrams)
    grads = [pullback(cotangents.on_bars(row, output) if is_bars else row) for row in drawn]
    stacks = zip(*(leaves(grad.input) for grad in grads), strict=True)
    arrays = {"output.npy": output, **dict(zip(file_names("gradient", x), stacks, strict=True))}
    arrays |= {f"gradient.param.{n}.npy": [grad.params[n] for grad in grads] for n in stage.params}
    case_files.write_arrays(folder / EXPECTED, arrays)


def verify(
    folder: str | os.PathLike[str], stages: Iterable[str] | None = None, values_only: bool = False
) -> Result:
    """Judge the answers that a backend wrote into a folder of test vectors.

    Parameters
    ----------
    folder
        A folder from `write_vectors`, with an `answer/` in the cases that were answered.
    stages
        The names of the stages to judge. By default, all that have answers.
    values_only
        Whether to judge the outputs alone. Otherwise a missing gradient is a failure.

    Examples
    --------
    >>> import shutil
    >>> from pllay_ref import oracle
    >>> for name in oracle.write_vectors("answered", ["Negate"], cases=1):
    ...     _ = shutil.copytree(f"answered/{name}/expected", f"answered/{name}/answer")
    >>> oracle.verify("answered").ok
    True
    """
    root = Path(folder)
    dtype, names = _read_manifest(root)
    rows = [name for name in read_stages(stages) if name in names]
    result = Result(f"the answers in {root}, in {dtype}", {row: {} for row in rows})
    for row in rows:
        if not any((root / name / ANSWER).exists() for name in names[row]):
            continue
        named: dict[str, list[str]] = {}
        for name in names[row]:
            report = _judge(root / name, dtype, values_only)
            if not report.offered:
                named.setdefault("not offered", []).append(name)
                continue
            if report.ok and report.deferred:
                if "-generic-" not in name:  # the generic cases stand in for its nearby input
                    named.setdefault("not judged in full, so not counted", []).append(name)
                    continue
                report = replace(report, unjudged=report.notes[:1], notes=())
            if column := result.record(row, name.split("-")[1], report):
                if sum((f.row, f.column) == (row, column) for f in result.failures) < _SHOWN:
                    result.failures.append(
                        Failure(row, column, row, report, f"case: {root / name}")
                    )
                else:
                    why = report.findings[0].check if report.findings else "not judged"
                    named.setdefault(f"also failed ({why})", []).append(name)
        if (result.passed[row] or row in result.declined) and result.cell(row, "values") == "-":
            report = Report(row, (), ("no generic case was answered: answer at least one",))
            result.failures.append(Failure(row, "values", row, report, f"cases: {root / row}-*"))
        result.notes += [f"{why}: {', '.join(cases)}" for why, cases in named.items()]
    return result


def _read_manifest(root: Path) -> tuple[np.dtype, dict[str, list[str]]]:
    """The precision, and the names of each stage's cases."""
    path = root / MANIFEST
    if not path.is_file():
        raise ValueError(f"{path} is missing: name a folder that `pllay vectors` wrote")
    manifest = case_files.read_json(path)
    if not isinstance(manifest, dict) or manifest.get("format") != case_files.FORMAT:
        raise ValueError(f"{path} was not written by `pllay vectors`")
    if manifest.get("version") != case_files.VERSION:
        raise ValueError(
            f"{path} has layout version {manifest.get('version')!r}, and this pllay_ref reads "
            f"version {case_files.VERSION}: verify with the version that wrote it"
        )
    names: dict[str, list[str]] = {}
    listed = manifest.get("cases")
    for name in listed if isinstance(listed, list) and listed else [None]:
        match name.split("-") if isinstance(name, str) else None:
            case [stage, kind, number] if stage in RECORDS and kind in KINDS and number.isdecimal():
                names.setdefault(stage, []).append(str(name))
            case _:
                raise ValueError(f"{path} is damaged: {name!r} is not the name of a case")
    if manifest.get("dtype") not in ("float64", "float32", "float16", "bfloat16"):
        raise ValueError(f"{path} is damaged: its dtype is {manifest.get('dtype')!r}")
    return read_dtype(manifest["dtype"]), names


def _read_case(folder: Path, dtype: np.dtype) -> tuple[Trial, np.ndarray]:
    content = case_files.read_json(folder / CASE)
    try:
        stage = case_files.build(content["stage"])
        for name in stage.params:
            stage.params[name] = read_array(folder / f"param.{name}.npy")
        names = file_names("input", None if content["structure"] == "array" else content["inputs"])
        arrays = [read_array(folder / name) for name in names]
        x = {"array": arrays[0], "pair": tuple(arrays), "list": arrays}[content["structure"]]
        x = unpad(stage.takes, x)
        trial, drawn = Trial(stage, rounded(x, dtype), dtype), read_array(folder / "cotangents.npy")
        y = trial.y
        shape = (*y.shape, y.max_dim + 1, 7) if isinstance(y, Diagrams) else y.shape
        if drawn.shape != (len(cotangents.NAMES), *shape):
            raise ValueError(
                f"cotangents.npy has shape {drawn.shape}, which does not fit the output"
            )
    except LimitError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the case {folder} is damaged, so write it anew: {error!r}") from error
    return trial, drawn.astype(np.float64)


def _judge(folder: Path, dtype: np.dtype, values_only: bool) -> Report:
    trial, drawn = _read_case(folder, dtype)
    stage, x, y = trial.stage, trial.x, trial.y
    trial.run(lambda _: case_files.read_answer(folder, stage, x, y, drawn, values_only), [drawn])
    return summarise([trial], alone=True)
