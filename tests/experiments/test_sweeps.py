import json
import os
import sys
from dataclasses import replace

import joblib
import pytest
import threadpoolctl
from scipy.stats import ttest_rel

from pllay_ref import experiments, get_memory_limit, get_threads
from pllay_ref._core import limits
from pllay_ref.cli import main
from pllay_ref.experiments import Experiment, store
from pllay_ref.experiments.summary import difference_table, differences, figure4, means, table
from pllay_ref.experiments.sweeps import sweep


@pytest.fixture
def toy(tmp_path):
    """An experiment that logs its work in a file. Closures travel to workers by value."""
    log = tmp_path / "log"

    def note(text):
        with log.open("a") as file:
            print(text, file=file)

    def load(folder):
        return float((folder / "base").read_text()) if folder else 0.5

    def prepare(base, models, noise, seed, report):
        note(f"prepare {'+'.join(models)} {noise} {seed}")
        return base - noise

    def train(shared, model, seed, report):
        report("training")
        if (tmp_path / f"stop {model} {seed}").exists():
            raise KeyboardInterrupt
        note(f"train {model} {seed}")
        return {"accuracy": shared + seed / 100 + (model == "cnn") / 4, "process": os.getpid()}

    both = ("mlp", "cnn")
    return Experiment("toy", load, prepare, train, both, both, published={("cnn", 0.0): 0.915})


@pytest.fixture
def work(tmp_path):
    """Gives what was logged since it was last called."""

    def since():
        log = tmp_path / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return since


@pytest.fixture
def command(toy, monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "get", lambda name, protocol: toy)
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path / "cache")
    return lambda *options: main(["experiment", "orbit5k", *map(str, options)])


def results(runs):
    return [(run["model"], run["noise"], run["seed"], round(run["accuracy"], 9)) for run in runs]


def test_models_share_their_features(toy, work):
    runs = sweep(toy, ["cnn", "mlp", "cnn"], [0, 0.1], [3])
    expected = [
        ("cnn", 0, 3, 0.78),
        ("cnn", 0.1, 3, 0.68),
        ("mlp", 0, 3, 0.53),
        ("mlp", 0.1, 3, 0.43),
    ]
    assert results(runs) == expected
    assert [line for line in work() if "prepare" in line] == [
        "prepare cnn+mlp 0.0 3",
        "prepare cnn+mlp 0.1 3",
    ]


def test_seeds_share_features_that_are_not_redrawn(toy, work):
    sweep(replace(toy, redraws=False), ["mlp"], seeds=[1, 2])
    assert work() == ["prepare mlp 0.0 0", "train mlp 1", "train mlp 2"]


def test_a_sweep_resumes(toy, work, tmp_path):
    (tmp_path / "stop cnn 1").touch()
    with pytest.raises(KeyboardInterrupt):
        sweep(toy, seeds=[0, 1], keep=tmp_path)
    (tmp_path / "stop cnn 1").unlink()
    work()
    resumed = sweep(toy, seeds=[0, 1], keep=tmp_path)
    assert work() == ["prepare cnn 0.0 1", "train cnn 1"]
    assert sweep(toy, seeds=[0, 1], keep=tmp_path) == resumed
    assert work() == []
    assert results(resumed) == results(sweep(toy, seeds=[0, 1]))


@pytest.mark.parametrize("change", ["data", "code", "noise", "definition", "damage"])
def test_a_run_is_not_reused_after_a_change(toy, work, tmp_path, monkeypatch, change):
    (tmp_path / "base").write_text("0.5")
    options = {"models": ["mlp"], "data": tmp_path, "keep": tmp_path / "runs"}
    sweep(toy, **options)
    work()
    if change == "data":
        (tmp_path / "base").write_text("0.25")
    elif change == "code":
        monkeypatch.setattr(store, "code_digest", lambda: "another")
    elif change == "noise":
        options["noises"] = [1e-12]
    elif change == "definition":
        toy = replace(toy, train=lambda *arguments: {"accuracy": 1})
    else:
        next(tmp_path.glob("runs/*/*.json")).write_text('{"accur')
    sweep(toy, **options)
    assert work()[0].startswith("prepare")


def test_the_digest_sees_every_source_file_and_library(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    digests = set()
    for text in ("rate = 1", "rate = 2"):
        (tmp_path / "deep/module.py").write_text(text)
        digests.add(store.code_digest(tmp_path))
    monkeypatch.setattr(store, "version", lambda name: "0")
    assert len({*digests, store.code_digest(tmp_path)}) == 3


def test_a_folder_that_cannot_be_written_costs_no_result(toy, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="not being kept"):
        assert len(sweep(toy, keep=tmp_path / "file")) == 2


def test_a_dask_cluster_takes_over(toy, command, work, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    expected = results(sweep(toy, seeds=[0, 1, 2]))
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", local_directory=tmp_path, **options) as cluster:
        work()
        assert command("--dask", cluster.scheduler_address, "--repeats", 3, "--json") == 0
        runs = json.loads(capsys.readouterr().out)
        assert sum("prepare" in line for line in work()) == 3
        with distributed.Client(cluster), joblib.parallel_config("dask"):
            runs += sweep(toy, seeds=[0, 1, 2])
    assert results(runs) == 2 * expected
    assert os.getpid() not in {run["process"] for run in runs}
    assert len(list(tmp_path.glob("cache/runs/*/*.json"))) == 6


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_jobs_share_the_threads_and_the_memory(toy, backend, monkeypatch):
    monkeypatch.setattr(limits, "_threads", 7)
    monkeypatch.setattr(limits, "_memory", 2**30)

    def train(*arguments):
        pools = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
        blas = min(pool["num_threads"] for pool in pools)
        return {"accuracy": 1, "limits": (get_threads(), get_memory_limit(), blas)}

    with threadpoolctl.threadpool_limits(2), joblib.parallel_config(backend):
        runs = sweep(replace(toy, train=train), seeds=[0, 1, 2], jobs=2)
    assert [run["limits"] for run in runs] == [(3, 2**29, 1)] * 6
    assert (get_threads(), get_memory_limit()) == (7, 2**30)


def test_paired_differences_are_those_of_student_s_test():
    accuracies = {"a": [0.5, 0.7, 0.6, 0.1], "b": [0.61, 0.73, 0.68]}
    runs = [
        {"model": model, "noise": 0.1, "seed": seed, "accuracy": accuracy}
        for model, row in accuracies.items()
        for seed, accuracy in enumerate(row)
    ]
    low, high = ttest_rel(accuracies["a"][:3], accuracies["b"]).confidence_interval()
    (row,) = differences(reversed(runs), "b")
    assert row == pytest.approx(("a", 0.1, 3, (low + high) / 2, (high - low) / 2))
    assert difference_table([runs[0], runs[4]], "a").split()[-5:] == [
        "b",
        "0.1",
        "1",
        "+0.1100",
        "-",
    ]


def test_the_command_prints_gains_and_a_log_gets_short_lines(command, capsys):
    assert command("--baseline", "mlp", "--repeats", 2) == 0
    printed = capsys.readouterr()
    assert "+0.2500 to +0.2500" in printed.out
    assert printed.err.split("\n")[2:] == [
        "toy, 3/4: mlp, noise 0, seed 1: 0.5100",
        "toy, 4/4: cnn, noise 0, seed 1: 0.7600",
        "",
    ]


def test_a_terminal_gets_a_bar(command, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert command() == 0
    assert "\rtoy: 100%" in capsys.readouterr().err


def test_means_and_standard_errors(toy):
    runs = sweep(toy, seeds=[0, 2])[1:]
    assert means(runs)[1] == ("cnn", 0, 2, pytest.approx(0.76), pytest.approx(0.01))
    assert table(runs, toy.published).splitlines() == [
        "model  noise  runs  accuracy  std. error  published",
        "mlp        0     1    0.5200           -          -",
        "cnn        0     2    0.7600      0.0100      0.915",
    ]


def test_figure_4_shows_the_means(toy):
    figure = figure4(sweep(toy, noises=[0.25, 0], seeds=[0, 2]), toy.published, "toy")
    curves = [axes.lines[0].get_xydata().round(9).tolist() for axes in figure.axes]
    assert curves == [[[0, 0.51], [0.25, 0.26]], [[0, 0.76], [0.25, 0.51]]]
    assert figure.axes[1].lines[-1].get_xydata().tolist() == [[0, 0.915]]


def test_json_is_all_of_standard_output(command, capsys):
    assert command("--models", "cnn", "--noise", "0, 0.1", "--seed", 4, "--json") == 0
    printed = capsys.readouterr()
    assert results(json.loads(printed.out)) == [("cnn", 0, 4, 0.79), ("cnn", 0.1, 4, 0.69)]
    assert "2/2" in printed.err


def test_the_command_keeps_runs_unless_fresh(command, work, capsys, tmp_path):
    counts = []
    for options in (["--fresh"], [], ["--plot", tmp_path / "figure.svg"], ["--fresh"]):
        assert command(*options) == 0
        counts.append(len(work()))
    assert counts == [3, 3, 0, 3]
    assert capsys.readouterr().out.count("0.7500") == 4
    assert "<svg" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options, message",
    [
        (["--models", "mlp,rnn"], "one of 'mlp', 'cnn', not 'rnn'"),
        (["--noise", "0,15"], "noise must lie in [0, 1]"),
        (["--noise", "nan"], "noise must lie in [0, 1]"),
        (["--repeats", 0], "--repeats"),
        (["--repeats", 10**9], "--repeats"),
        (["--seed", -1], "--seed"),
        (["--jobs", 0], "jobs"),
        (["--models", "mlp", "--baseline", "cnn"], "--baseline"),
        (["--plot", "figure.doc"], "ending of --plot"),
        (["--plot", "nowhere/figure.png"], "no folder"),
    ],
)
def test_bad_options_are_refused_before_any_work(command, work, capsys, options, message):
    assert command(*options) == 2
    assert message in capsys.readouterr().err
    assert work() == []


def test_one_name_is_no_list_of_models():
    with pytest.raises(TypeError, match="a list of names"):
        sweep(experiments.get("moons"), "hinge")
