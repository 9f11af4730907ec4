"""Every `Switch` of the stages and distances, found by importing the modules that declare one."""

import math
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from random import Random

import pllay_ref
from pllay_ref._core.switches import Switch


def _find():
    root, found = Path(pllay_ref.__file__).parent, {}
    for path in sorted(root.rglob("*.py")):
        # The bridges need their frameworks, so their own tests force their switches.
        if path.parent.name != "frameworks" and "Switch(" in path.read_text(encoding="utf-8"):
            module = ".".join(path.relative_to(root).with_suffix("").parts)
            for name, value in vars(import_module(f"pllay_ref.{module}")).items():
                if isinstance(value, Switch) and repr(value).startswith(f"pllay_ref.{module}."):
                    found[f"{module}.{name}"] = value
    return found


SWITCHES = _find()


def extremes(seed, turn=0):
    """About a third of the switches low, and a third high. Turns 0 to 2 give each switch both.

    A new switch changes no other's value.
    """
    values = {
        name: Random(f"{name} {seed}").sample([None, switch.low, switch.high], 3)[turn]
        for name, switch in SWITCHES.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def in_between(seed):
    """As `extremes`, with each low value moved toward the default, and mostly not far.

    At an extreme a buffer is full at once or never. Some faults need it to fill at another moment.
    """
    values = extremes(seed)
    for name, value in values.items():
        switch = SWITCHES[name]
        if value == switch.low:
            share = Random(f"{name} {seed} between").random()
            value += (switch.value - value) * share**3
            if isinstance(switch.value, int):
                bounds = switch.low, switch.value, switch.high
                doubling = all(n > 0 and n.bit_count() == 1 for n in bounds)
                value = 2 ** round(math.log2(value)) if doubling else round(value)
            values[name] = value
    return values


@contextmanager
def forced(values):
    """Force the switches with these names."""
    with ExitStack() as stack:
        for name, value in values.items():
            stack.enter_context(SWITCHES[name].forced(value))
        yield
