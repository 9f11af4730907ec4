"""What every reader takes and gives."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..._core.limits import require_memory

MAX_VALUES = 2**26  # 8,192 × 8,192 pixels
MAX_DIM = 16  # each dimension gets its lines of text and its panel


@dataclass(frozen=True)
class Options:
    """The options of `pllay inspect` that settle how a file is read. `None` is not given."""

    kind: str | None = None
    frame: int | Literal["all"] | None = None
    channel: str | int | None = None
    background: str | None = None
    columns: str | None = None
    separator: str | None = None
    decimal: str | None = None
    skip: int | None = None

    def allow(self, names: str, kinds: str, what: str) -> None:
        """Refuse an option that means nothing for `what`, so that none is ignored."""
        for name, value in vars(self).items():
            if name != "kind" and value is not None and name not in names.split():
                raise ValueError(f"--{name} does not apply to {what}: leave it out")
        if self.kind not in (None, *kinds.split()):
            raise ValueError(f"{what} cannot be read --as {self.kind}: leave that option out")

    def refuse_numbered_channel(self) -> None:
        if isinstance(self.channel, int):
            raise ValueError("only a TIFF stack numbers its channels: give --channel a colour")

    def frames(self, count: int, notes: list[str], stackable: bool = True) -> range:
        """The frames to read, of `count`; the first by default."""
        if self.frame == "all":
            return range(count)
        if (frame := self.frame or 0) >= count:
            raise ValueError(f"there is no frame {frame}: --frame takes 0 to {count - 1}")
        if count > 1:
            hint = "--frame N, or --frame all: a volume" if stackable else "--frame N"
            notes.append(f"this is frame {frame} of {count} ({hint})")
        return range(frame, frame + 1)


class Reading(NamedTuple):
    """`kind` is "image", "points", "distances" or "diagram". `notes` say how the file was read."""

    kind: str
    values: Any  # an array; for the distances of a graph, a sparse one
    notes: list[str]


def sides(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape))


def listing(items: list[str], joint: str = ", ", most: int = 6) -> str:
    return joint.join(items[:most]) + (
        f" and {len(items) - most} more" if len(items) > most else ""
    )


def require_size(shape: tuple[int, ...]) -> None:
    """Refuse an array of `shape`, from a file's header, before its data is read."""
    if (size := math.prod(shape)) > MAX_VALUES:
        raise ValueError(f"{size:,} values are over the limit of {MAX_VALUES:,}: crop or shrink it")
    require_memory(48 * size, f"reading {size:,} values", "crop or shrink it")
