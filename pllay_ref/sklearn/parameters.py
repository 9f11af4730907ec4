"""A stage's settings as the nested parameters of the estimator that holds it."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from .._core.description import construct, settings
from ..compose import Composite
from ..stage import Stage


class StageEstimator(BaseEstimator):
    """An estimator whose stages' settings go by name and position, as in `stage__0__m0`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep` the settings of the stages among them."""
        own = super().get_params(deep=False)
        return _nested(own) if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A nested name makes a new stage, and leaves the given one as it was."""
        own = self.get_params(deep=False)
        for name in sorted(params, key=lambda name: name.count("__")):
            if name not in (known := _nested(own)):
                raise ValueError(f"Invalid parameter {name!r}: the names are {list(known)}")
            if params[name] is not known[name]:
                first, *path = name.split("__")
                own[first] = _replaced(own[first], path, params[name])
        for name, value in own.items():
            setattr(self, name, value)
        return self


def _parts(stage: Any) -> dict[str, Any]:
    if isinstance(stage, Composite):
        return {str(position): part for position, part in enumerate(stage.stages)}
    return settings(stage) if isinstance(stage, Stage) else {}


def _nested(values: dict[str, Any]) -> dict[str, Any]:
    found = dict(values)
    for name, value in values.items():
        found |= {f"{name}__{key}": part for key, part in _nested(_parts(value)).items()}
    return found


def _replaced(stage: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    parts = _parts(stage)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], value)
    return construct(
        type(stage), {"stages": parts.values()} if isinstance(stage, Composite) else parts
    )
