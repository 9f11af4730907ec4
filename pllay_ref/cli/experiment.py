"""`pllay experiment`: train the papers' models, and compare with the published figures."""

import argparse
import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import experiments
from .._core.checks import choice, integer, number
from .._core.extras import require
from ..experiments.settings import vary


def add_parsers(commands: Any) -> None:
    parser = commands.add_parser(
        "experiment",
        help="train the papers' models",
        description="Train each model at each noise and seed, and print the mean test accuracies. "
        "Finished runs are kept, so the same command resumes an interrupted sweep.",
    )
    add = parser.add_argument
    add("name", choices=experiments.NAMES)
    add(
        "--protocol",
        choices=("tuned", "paper"),
        default="tuned",
        help="our settings (the default), or the authors'",
    )
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, such as m0, k_max, g, rate or epochs, wherever a model has it; "
        "may be repeated",
    )
    add("--models", type=_names, metavar="A,B", help='the models to train, or "all"')
    add("--noise", type=_numbers, metavar="P,Q", help="levels of noise, from 0 to 1")
    add("--repeats", type=int, metavar="N", help="runs of each, with the seeds S, S + 1, ...")
    add("--seed", type=int, default=0, metavar="S", help="the first seed (default: 0)")
    add("--data", type=_path, metavar="DIR", help="the folder of the data set's files")
    add("--baseline", metavar="MODEL", help="also print the others' paired gains over this model")
    add("--json", action="store_true", help="print a JSON list of the runs, not a table")
    add("--plot", type=_path, metavar="FILE", help="draw the results, as in the paper's Figure 4")
    kept = parser.add_mutually_exclusive_group().add_argument
    kept(
        "--keep", type=_path, metavar="DIR", help="where runs are kept (default: the user's cache)"
    )
    kept("--fresh", action="store_true", help="neither reuse nor keep any run")
    place = parser.add_mutually_exclusive_group().add_argument
    place("--jobs", type=int, metavar="N", help="processes to train in (default: 1; -1: all cores)")
    place("--dask", metavar="ADDRESS", help="train on the Dask cluster with this scheduler")
    parser.set_defaults(run=run)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a setting such as m0=0.05")
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return name, kind(value)
    return name, {"true": True, "false": False}.get(value.lower(), value)


def _numbers(text: str) -> list[float]:
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0,0.15,0.35") from None


def run(arguments: argparse.Namespace) -> int:
    from ..experiments.store import cache_folder
    from ..experiments.summary import difference_table, figure4, table
    from ..experiments.sweeps import sweep

    experiment = experiments.get(arguments.name, arguments.protocol)
    models = arguments.models or experiment.default_models
    models = experiment.models if models == ["all"] else models
    models = [choice(model, "a model", experiment.models) for model in models]
    try:
        experiment = vary(experiment, dict(arguments.set), models)
    except TypeError as error:
        raise ValueError(f"--set: {error}") from error
    if arguments.baseline is not None:
        choice(arguments.baseline, "--baseline, which is among --models,", models)
    repeats = experiment.default_repeats if arguments.repeats is None else arguments.repeats
    first = integer(arguments.seed, "--seed", least=0)
    number(repeats, "--repeats", "[1, 10000]")
    seeds = range(first, first + repeats)
    with _cluster(arguments.dask):
        runs = sweep(
            experiment,
            models,
            arguments.noise,
            seeds,
            data=arguments.data,
            keep=None if arguments.fresh else arguments.keep or cache_folder() / "runs",
            jobs=arguments.jobs,
            progress=True,
        )
    print(json.dumps(runs, indent=2) if arguments.json else table(runs, experiment.published))
    if arguments.baseline is not None and not arguments.json:
        print("\n" + difference_table(runs, arguments.baseline))
    if experiment.epilogue and not arguments.json:
        print(experiment.epilogue(runs))
    if arguments.plot and experiment.draw:
        experiment.draw(runs, arguments.plot)
    elif arguments.plot:
        figure4(runs, experiment.published, experiment.name).savefig(arguments.plot)
    return 0


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    import joblib

    with contextlib.ExitStack() as stack:
        if address is not None:
            stack.enter_context(require("distributed", "dask").Client(address))
            stack.enter_context(joblib.parallel_config("dask", n_jobs=-1))
        yield
