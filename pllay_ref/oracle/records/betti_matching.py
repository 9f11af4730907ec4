"""`BettiMatching`."""

from collections.abc import Iterator

from ... import BettiMatching, Stage, literal
from ..._nested.tree import map_parts
from ..cases.draw import Draw
from ..record import Case, Record, changed, register
from ..ties.rules import OnProbabilities


def _case(d: Draw) -> Case:
    shape = d.image_shape(2, 3)
    foreground = d.setting("foreground", "high", "low")
    stage = BettiMatching(len(shape), foreground, d.setting("essential", "match", "keep", "drop"))
    prediction, other = (d.batch(lambda: d.values(shape)) for _ in range(2))
    # Unrelated images share few features, so the target is mostly the prediction.
    target = map_parts(lambda p, o: (3 * p + o) / 4, prediction, other)
    if d.has("binary-target"):
        target = map_parts(lambda t: d.scale * (t > d.scale / 2), target)
    if d.fixed is None and d.has("one-target"):
        target = d.values(shape)
    return Case(stage, (prediction, target))


def _hints(stage: BettiMatching) -> Iterator[tuple[str, Stage]]:
    other = "low" if stage.foreground == "high" else "high"
    yield f"BettiMatching takes the foreground as {other}", changed(stage, foreground=other)
    for essential in "match", "keep", "drop":
        if essential != stage.essential:
            text = f'BettiMatching treats the essential bars as essential="{essential}" does'
            yield text, changed(stage, essential=essential)


register(
    Record(
        BettiMatching,
        _case,
        lambda s, x: literal.betti_matching(x[0], x[1], s.foreground, s.essential),
        ties=OnProbabilities,
        hints=_hints,
    )
)
