"""`Center`."""

from ... import Center, literal
from ..record import Case, Record, register

register(Record(Center, lambda d: Case(Center(), d.clouds()), lambda s, x: literal.center(x)))
