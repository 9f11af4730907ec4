"""Every public name explains its arguments, and has an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

import pllay_ref

# A framework's modules are passed over where it is not installed.
MODULES = [
    module.name
    for module in pkgutil.walk_packages(pllay_ref.__path__, "pllay_ref.")
    if not module.name.endswith("__main__")
]
PUBLIC = ["", ".nn", ".oracle", ".strategies", ".plot", ".sklearn", ".literal"]
PUBLIC += [
    name.removeprefix("pllay_ref") for name in MODULES if re.search(r"frameworks\.[a-z]", name)
]


def imported(name):
    if framework := re.search(r"frameworks\._?(torch|jax|tensorflow)", name):
        pytest.importorskip(framework[1])
    return importlib.import_module(name)


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not doctest.testmod(imported(name), globs={}, optionflags=flags).failed


def public(module):
    own = (name for name, value in vars(module).items() if name[0] != "_")
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        home = "pllay_ref" if hasattr(module, "__all__") else module.__name__
        if callable(value) and getattr(value, "__module__", "").startswith(home):
            yield name, value


def arguments(value):
    if inspect.isclass(value) and "__init__" not in vars(value):
        return []
    return list(inspect.signature(value).parameters)


@pytest.mark.parametrize("suffix", PUBLIC)
def test_public_names_are_documented(suffix):
    lacking = {}
    for name, value in public(imported("pllay_ref" + suffix)):
        text = value.__doc__ or ""
        # A dataclass may be made by the package alone, and a twin reads as its formula.
        wanted = (
            [] if suffix == ".literal" or hasattr(value, "__match_args__") else arguments(value)
        )
        if missing := [word for word in [">>>", *wanted] if word not in text]:
            lacking[name] = missing
    assert lacking == {}
