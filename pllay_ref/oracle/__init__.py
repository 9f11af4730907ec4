"""Check another implementation of any stage against this one. See docs/oracle.md.

The way from a backend to a verdict:

1. `suite/` asks the backend for a candidate for each stage.
2. `cases/` draws inputs and settings for that stage, as its record in `records/` directs.
3. `judge/` calls the candidate, and compares its values and gradients with the reference's.
4. Where a gradient differs, `ties/` decides whether it is another right one.
5. `suite/` shrinks the cases that fail, and sets apart the failures that the backend knows of.
6. `reports/` puts the findings into words, a script and a table.

`external/` lets another process, or a folder of its answers, stand in for a backend. All of these
share `record.py` (what a record holds), `flattening.py` (inputs and outputs as flat vectors),
`precision.py` (the four types of number) and `tolerances.py` (every constant that decides a
verdict). `contract.py` checks a stage itself.
"""

from .cases.draw import Draw
from .contract import check_stage
from .external.command import Command
from .external.vectors import verify, write_vectors
from .judge.candidate import Unsupported
from .judge.compare import compare
from .record import Case, Record, register
from .records import RECORDS
from .reports.findings import Finding, Report
from .reports.table import Failure, Result
from .suite.backend import chain, load_backend, offer, reference
from .suite.per_sample import per_sample
from .suite.run import as_test, check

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
    "as_test",
    "chain",
    "check",
    "check_stage",
    "compare",
    "load_backend",
    "offer",
    "per_sample",
    "reference",
    "register",
    "verify",
    "write_vectors",
]
