"""What a sweep needs to know of an experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Report: TypeAlias = Callable[[str], None]  # shows a few words on what is going on
Run: TypeAlias = dict[str, Any]  # "model", "noise", "seed", "accuracy", and any other JSON values


@dataclass(frozen=True)
class Experiment:
    """Three steps, which must pickle, since a sweep may run them on other machines.

    - `load(folder)` reads the data, from `--data` or `None`. It is quick: every sweep calls it, to
      tell whether a kept run was made from the same data.
    - `prepare(data, models, noise, seed, report)` computes what `models` share. What a model gets
      must not depend on which others are asked for.
    - `train(shared, model, seed, report)` returns `{"accuracy": ...}` and any other JSON values.
      It does not write to `shared`.

    `experiments.get`, `from_clouds` and `from_images` make these. Write the steps yourself only for
    models that the package lacks.

    Examples
    --------
    >>> from pllay_ref.experiments import Experiment
    >>> from pllay_ref.experiments.sweeps import sweep
    >>> coin = Experiment(
    ...     "coin",
    ...     load=lambda folder: 0.5,
    ...     prepare=lambda data, models, noise, seed, report: data - noise,
    ...     train=lambda shared, model, seed, report: {"accuracy": shared},
    ...     models=("guess",),
    ...     default_models=("guess",),
    ... )
    >>> sweep(coin, noises=[0.25])[0]["accuracy"]
    0.25
    """

    name: str
    load: Callable[[Path | None], Any]
    prepare: Callable[[Any, Sequence[str], float, int, Report], Any]
    train: Callable[[Any, str, int, Report], Run]
    models: tuple[str, ...]
    default_models: tuple[str, ...]
    default_repeats: int = 1
    default_noise: float | None = 0.0  # None where the experiment has no noise
    redraws: bool = True  # False where `prepare` ignores the seed, so that all seeds share it
    published: Mapping[tuple[str, float], float] = field(default_factory=dict)  # by model, noise
    draw: Callable[[Sequence[Run], Path], None] | None = None  # for --plot, instead of Figure 4
    epilogue: Callable[[Sequence[Run]], str] | None = None  # text to print under the table
