"""Cutting a model where learning begins, in each of its branches."""

from typing import Any

from ..compose import Composite, Parallel, Sequential
from ..stage import Gradients, Pullback, Stage


def split(model: Stage) -> tuple[Stage, Stage]:
    """`(fixed, learnable)`, which in sequence are `model`. `fixed` has no parameters.

    `learnable` shares the model's arrays, so training it trains the model. Where the cut runs
    through a `Parallel`, what passes between the two is a tuple with an entry for each branch.

    Parameters
    ----------
    model : Stage
        The cut goes through `Sequential`, `Parallel`, and any stage that overrides `Stage.split`.

    Examples
    --------
    >>> from pllay_ref import Landscape, PLLay, nn
    >>> fixed, learnable = nn.split(PLLay(Landscape([1, 2], 3), units=4))
    >>> type(fixed).__name__, type(learnable).__name__
    ('Landscape', 'StructureElements')
    """
    if not model.params:
        return model, Sequential()
    # A subclass may compute anything, so only these two types themselves are looked into.
    if type(model) is Sequential:
        first = next(i for i, stage in enumerate(model.stages) if stage.params)
        fixed, learnable = split(model.stages[first])
        before, after = model.stages[:first], model.stages[first + 1 :]
        return Sequential(*before, fixed), Sequential(learnable, *after)
    if type(model) is Parallel:
        prefixes, rests = zip(*map(split, model.stages), strict=True)
        branches = (Sequential(Pick(i), rest) for i, rest in enumerate(rests))
        return Fork(*prefixes), Parallel(*branches)
    prefix, rest = model.split()
    return Sequential() if prefix is None else prefix, model if rest is None else rest


class Fork(Composite):
    """One input to every stage, and the tuple of their outputs. It only runs forward."""

    def __call__(self, x: Any) -> tuple[Any, ...]:
        return tuple(stage(x) for stage in self.stages)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        raise TypeError("the fixed half of a split Parallel has no pullback: use the whole model")


class Pick(Stage):
    """One entry of a tuple of fixed features, which need no gradient."""

    def __init__(self, position: int) -> None:
        self.position = position

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        return x[self.position], lambda dy: Gradients((), {})
