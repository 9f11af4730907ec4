"""Every model at every noise and seed, through joblib."""

import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import joblib
from tqdm import tqdm

from .._core.checks import choice, integer, integers, number
from .experiment import Experiment, Report, Run
from .store import Store

_Key: TypeAlias = tuple[str, float, int]  # model, noise, seed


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
    """One run for each model, noise and seed, in that order; by default, the experiment's own.

    Each run is written to the folder `keep` as it ends, and is not made again. `jobs` is joblib's
    `n_jobs`, so by default an enclosing `joblib.parallel_config` decides where the runs go.
    """
    keys = _keys(experiment, models, noises, seeds)
    loaded = experiment.load(data)
    store = Store(keep, experiment, loaded)
    runs = {key: run for key in keys if (run := store.get(*key))}
    missing = [key for key in keys if key not in runs]
    name = f"{experiment.name}, {len(runs)} kept from before" if runs else experiment.name
    with tqdm(
        desc=name, total=len(keys), initial=len(runs), unit="run", miniters=0, disable=not progress
    ) as bar:

        def report(text: str) -> None:
            bar.set_postfix_str(text, refresh=False)
            bar.update(0)

        for run in _compute(experiment, loaded, missing, jobs, report):
            store.put(run)
            runs[run["model"], run["noise"], run["seed"]] = run
            bar.update()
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
    experiment: Experiment, data: Any, keys: list[_Key], jobs: int | None, report: Report
) -> Iterator[Run]:
    """The runs as they end. No more sets of features are held than there are workers."""
    groups: dict[tuple[float, int], list[_Key]] = {}
    for key in keys:
        groups.setdefault((key[1], key[2] if experiment.redraws else 0), []).append(key)
    workers = joblib.effective_n_jobs(jobs if jobs in (None, -1) else integer(jobs, "jobs"))
    report = report if workers == 1 else _silent  # a progress bar stays in its process
    pending = list(groups.items())
    for first in range(0, len(pending), workers):
        yield from _wave(experiment, data, dict(pending[first : first + workers]), workers, report)


def _wave(
    experiment: Experiment,
    data: Any,
    groups: dict[tuple[float, int], list[_Key]],
    workers: int,
    report: Report,
) -> Iterator[Run]:
    # A batch of several tasks would hold back finished runs until its last had ended.
    parallel = {"n_jobs": workers, "batch_size": 1}
    features = joblib.Parallel(**parallel)(
        joblib.delayed(experiment.prepare)(
            data, list(dict.fromkeys(model for model, _, _ in keys)), noise, seed, report
        )
        for (noise, seed), keys in groups.items()
    )
    yield from joblib.Parallel(**parallel, return_as="generator_unordered")(
        joblib.delayed(_run)(experiment, shared, key, report)
        for shared, keys in zip(features, groups.values(), strict=True)
        for key in keys
    )


def _run(experiment: Experiment, shared: Any, key: _Key, report: Report) -> Run:
    (model, noise, seed), start = key, time.perf_counter()
    result = experiment.train(shared, model, seed, lambda text: report(f"{model}: {text}"))
    seconds = round(time.perf_counter() - start, 1)
    return {"model": model, "noise": noise, "seed": seed, **result, "training_seconds": seconds}


def _silent(text: str) -> None:
    """The report of a worker in another process."""
