"""Check another implementation of any stage against this one. See docs/oracle.md."""

from .backends import chain, load_backend, offer
from .comparison import compare
from .padded import reference
from .report import Finding, Report
from .results import Failure, Result
from .suite import check
from .vectors import verify, write_vectors

__all__ = [
    "Failure",
    "Finding",
    "Report",
    "Result",
    "chain",
    "check",
    "compare",
    "load_backend",
    "offer",
    "reference",
    "verify",
    "write_vectors",
]
