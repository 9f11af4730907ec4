"""Every model at every noise and seed, through joblib."""

import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from tqdm import tqdm

from .._core.checks import choice, integers, number
from ..nn.blas import one_blas_thread
from .experiment import Experiment, Report, Run
from .jobs import Jobs
from .store import Store

_Key: TypeAlias = tuple[str, float, int]  # model, noise, seed


@one_blas_thread()  # for jobs on threads, which cannot set this themselves
def sweep(
    experiment: Experiment,
    models: Iterable[str] | None = None,
    noises: Iterable[float] | None = None,
    seeds: Iterable[int] | None = None,
    *,
    data: Path | None = None,
    keep: Path | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> list[Run]:
    """Train each model at each noise and seed.

    The models of one noise and seed share their features, which are computed once.

    Parameters
    ----------
    experiment : Experiment
        From `experiments.get`, `from_clouds` or `from_images`.
    models, noises, seeds : lists, optional
        By default, the experiment's own.
    data : Path, optional
        The folder of the data set's files.
    keep : Path, optional
        A folder to which each run is written as it ends. A run that is found there is not made
        again, unless the data, the settings, the package or your own `prepare` and `train` have
        changed, or any function, class or global variable that those use. A file that they read
        is not seen, so read it in `load`.
    jobs : int, optional
        The number of processes, which share the threads and the memory limit; -1 is one for each
        core. By default an enclosing `joblib.parallel_config` decides where the runs go.
    progress : bool
        Write to standard error: a bar on a terminal, and elsewhere a line for each run.

    Returns
    -------
    list of dict
        The runs, ordered by model, noise and seed. Each has those three keys, and "accuracy".

    Examples
    --------
    >>> from pllay_ref import experiments
    >>> from pllay_ref.experiments.sweeps import sweep
    >>> runs = sweep(experiments.get("moons"), ["hinge"], seeds=[0, 1])
    >>> [(run["seed"], run["accuracy"] > 0.9) for run in runs]
    [(0, True), (1, True)]
    """
    keys, workers = _keys(experiment, models, noises, seeds), Jobs(jobs)
    loaded = experiment.load(data)
    store = Store(keep, experiment, loaded)
    runs = {key: run for key in keys if (run := store.get(*key))}
    missing = [key for key in keys if key not in runs]
    if missing and store.uses_own_modules:
        workers.renew()
    name = f"{experiment.name}, {len(runs)} kept from before" if runs else experiment.name
    hidden = None if progress else True  # None hides the bar unless it goes to a terminal
    with tqdm(
        desc=name, total=len(keys), initial=len(runs), unit="run", miniters=0, disable=hidden
    ) as bar:

        def report(text: str) -> None:
            bar.set_postfix_str(text, refresh=False)
            bar.update(0)

        for run in _compute(experiment, loaded, missing, workers, report):
            store.put(run)
            runs[run["model"], run["noise"], run["seed"]] = run
            bar.update()
            if progress and bar.disable:
                line = "{model}, noise {noise:g}, seed {seed}: {accuracy:.4f}".format_map(run)
                print(f"{name}, {len(runs)}/{len(keys)}: {line}", file=sys.stderr, flush=True)
        bar.set_postfix_str("")
    return [runs[key] for key in keys]


def _keys(experiment: Experiment, models: Any, noises: Any, seeds: Any) -> list[_Key]:
    if isinstance(models, str):
        raise TypeError(f"models must be a list of names, such as [{models!r}]")
    models = experiment.default_models if models is None else models
    noises = [experiment.default_noise or 0.0] if noises is None else noises
    models = [choice(model, "a model", experiment.models) for model in models]
    noises = [abs(number(noise, "noise", "[0, 1]")) for noise in noises]  # -0.0 is 0.0
    if experiment.default_noise is None and any(noises):
        raise ValueError(f"{experiment.name} has no noise to set: leave it out")
    seeds = range(experiment.default_repeats) if seeds is None else seeds
    keys = itertools.product(models, noises, integers(seeds, "seeds", least=0))
    return list(dict.fromkeys(keys))


def _compute(
    experiment: Experiment, data: Any, keys: list[_Key], jobs: Jobs, report: Report
) -> Iterator[Run]:
    """The runs as they end. No more sets of features are held than there are workers."""
    groups: dict[tuple[float, int], list[_Key]] = {}
    for key in keys:
        groups.setdefault((key[1], key[2] if experiment.redraws else 0), []).append(key)
    report = report if jobs.count == 1 else _silent  # a progress bar stays in its process
    pending = list(groups.items())
    for first in range(0, len(pending), jobs.count):
        yield from _wave(experiment, data, dict(pending[first : first + jobs.count]), jobs, report)


def _wave(
    experiment: Experiment,
    data: Any,
    groups: dict[tuple[float, int], list[_Key]],
    jobs: Jobs,
    report: Report,
) -> Iterator[Run]:
    preparations = [
        (data, list(dict.fromkeys(model for model, _, _ in keys)), noise, seed, report)
        for (noise, seed), keys in groups.items()
    ]
    features = dict(jobs.map(experiment.prepare, preparations))
    runs = [(features[i], key, report) for i, keys in enumerate(groups.values()) for key in keys]
    for _, run in jobs.map(partial(_run, experiment.train), runs):
        yield run


def _run(train: Callable[..., Run], shared: Any, key: _Key, report: Report) -> Run:
    (model, noise, seed), start = key, time.perf_counter()
    result = train(shared, model, seed, lambda text: report(f"{model}: {text}"))
    seconds = round(time.perf_counter() - start, 1)
    return {"model": model, "noise": noise, "seed": seed, **result, "training_seconds": seconds}


def _silent(text: str) -> None:
    """The report of a worker in another process."""
