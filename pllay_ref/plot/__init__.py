"""Pictures of one sample. Each function draws on `ax`, or on a new figure, and returns the axes.

An image is drawn with its rows running down. With a `grid`, axis 0 runs along x and axis 1 up y.
Points in more than two dimensions are projected on their two principal axes. This module needs the
`plot` extra.
"""

from .bars import barcode, diagram, landscapes
from .data import cloud, critical_cells, critical_simplices, field, loops
from .learning import gradient, omega, point_gradient

__all__ = [
    "barcode",
    "cloud",
    "critical_cells",
    "critical_simplices",
    "diagram",
    "field",
    "gradient",
    "landscapes",
    "loops",
    "omega",
    "point_gradient",
]
