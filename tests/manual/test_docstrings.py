"""Every public name explains its arguments, and has an example that runs."""

import doctest
import importlib.util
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


def has_examples(name):
    return ">>>" in importlib.util.find_spec(name).loader.get_source(name)


@pytest.mark.parametrize("name", [*filter(has_examples, MODULES)])
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(imported(name), globs={}, optionflags=flags)
    assert outcome.attempted and not outcome.failed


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


def explained(text):
    """The names that head an entry under "Parameters", or stand as code before the examples."""
    prose = text.split("Examples\n---")[0]
    entries = re.findall(
        r"^([*\w][*\w, ]*?)(?: :.*)?$", prose.partition("Parameters\n---")[2], re.M
    )
    code = [span.split("=")[0] for span in re.findall(r"`([^`]+)`", prose)]
    return set(re.findall(r"\w+", " ".join(entries + code)))


def test_a_word_in_passing_explains_no_argument():
    assert explained("Bandwidth of dims.") == set()
    assert explained("At `t`.\n\nParameters\n---\na, b : int\n    Like dims.") == {"t", "a", "b"}


@pytest.mark.parametrize("suffix", PUBLIC)
def test_public_names_are_documented(suffix):
    lacking = {}
    for name, value in public(imported("pllay_ref" + suffix)):
        text = inspect.cleandoc(value.__doc__ or "")
        # A dataclass may be made by the package alone, and a twin reads as its formula.
        wanted = (
            [] if suffix == ".literal" or hasattr(value, "__match_args__") else arguments(value)
        )
        missing = [word for word in wanted if word not in explained(text)]
        if ">>>" not in text:
            missing.append("an example")
        if missing:
            lacking[name] = missing
    assert lacking == {}
