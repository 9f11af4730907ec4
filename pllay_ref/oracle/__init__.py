"""Check another implementation of any stage against this one. See docs/oracle.md."""

from .answers import Unsupported
from .backends import chain, load_backend, offer, reference
from .command import Command
from .comparison import compare
from .contract import check_stage
from .draw import Draw
from .record import Case, Record, register
from .records import RECORDS
from .report import Finding, Report
from .results import Failure, Result
from .suite import check
from .vectors import verify, write_vectors

__all__ = [
    "RECORDS",
    "Case",
    "Command",
    "Draw",
    "Failure",
    "Finding",
    "Record",
    "Report",
    "Result",
    "Unsupported",
    "chain",
    "check",
    "check_stage",
    "compare",
    "load_backend",
    "offer",
    "reference",
    "register",
    "verify",
    "write_vectors",
]
