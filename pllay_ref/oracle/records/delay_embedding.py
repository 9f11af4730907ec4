"""`DelayEmbedding`."""

from ... import DelayEmbedding, literal
from ..cases.draw import Draw
from ..record import Case, Record, register


def _case(d: Draw) -> Case:
    dimension, delay = d.setting("dimension", 3, 1, 2), d.setting("delay", 2, 1)
    if d.setting("channels", False, True):
        return Case(DelayEmbedding(dimension, delay, True), d.arrays(d.length() + 4, d.count(2, 3)))
    return Case(DelayEmbedding(dimension, delay, False), d.arrays(d.length() + 4))


register(
    Record(
        DelayEmbedding,
        _case,
        lambda s, x: literal.delay_embedding(x, s.dimension, s.delay),
        shrinks=("dimension", "delay"),
    )
)
