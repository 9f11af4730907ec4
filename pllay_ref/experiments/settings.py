"""Changing a setting by its name, wherever an experiment has it.

A setting is a field of a dataclass that holds a number, a truth value or a word. An experiment's
steps carry their dataclasses as the arguments of a `functools.partial`, perhaps inside tuples,
mappings and other dataclasses.
"""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

from .._core.checks import integer, number
from .experiment import Experiment

_STEPS = ("prepare", "train", "draw", "epilogue")


def vary(experiment: Experiment, settings: Mapping[str, Any], models: Any = None) -> Experiment:
    """`experiment` with each of `settings` changed in every part that has it.

    A setting is refused if none of `models` has it, as it would change nothing that is run.
    """
    names: set[str] = set()
    unused = set(experiment.models) - set(models or experiment.models)

    def visit_entry(key: Any, part: Any) -> Any:
        before, changed = set(names), visit(part)
        names.intersection_update(before if key in unused else names)
        return changed

    def visit(part: Any) -> Any:
        if isinstance(part, partial):
            return partial(part.func, *visit(part.args), **visit(part.keywords))
        if type(part) is tuple:
            return tuple(map(visit, part))
        if isinstance(part, Mapping):
            return {key: visit_entry(key, value) for key, value in part.items()}
        if not dataclasses.is_dataclass(part) or isinstance(part, type):
            return part
        fields = {}
        for name in (field.name for field in dataclasses.fields(part) if field.init):
            old = getattr(part, name)
            if isinstance(old, int | float | str):
                names.add(name)
                fields[name] = _like(old, settings[name], name) if name in settings else old
            else:
                fields[name] = visit(old)
        return dataclasses.replace(part, **fields)

    steps = {name: visit(getattr(experiment, name)) for name in _STEPS}
    if unknown := sorted(settings.keys() - names):
        owner = f"{experiment.name} with {', '.join(models)}" if unused else experiment.name
        raise ValueError(
            f"{owner} has no setting {unknown[0]!r}: it has {', '.join(sorted(names))}"
        )
    return dataclasses.replace(experiment, **steps)


def _like(old: Any, new: Any, name: str) -> Any:
    """`new`, checked to be of the kind of `old`. Every whole number among the settings counts."""
    if isinstance(old, bool | str):
        if type(new) is not type(old):
            kind = "true or false" if isinstance(old, bool) else f"a word such as {old!r}"
            raise TypeError(f"{name} must be {kind}, not {new!r}")
        return new
    return integer(new, name) if isinstance(old, int) else number(new, name, "(-inf, inf)")
