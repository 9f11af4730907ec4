"""Check every library, confirm each fault without the oracle, and write docs/libraries.md.

The page is written only if each listed fault is found and confirmed, and nothing else fails.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .examine import examine
from .libraries import LIBRARIES

PAGE = Path(__file__).parents[2] / "docs" / "libraries.md"
INTRODUCTION = """# Public libraries under the oracle

This page shows what [the oracle](oracle.md) finds in other persistence libraries. We owe much to
them, and several are witnesses in our own tests. Most of their results agree with ours on every
case. A **convention** is a deliberate difference, which the library's backend adapts to. A
**fault** is a wrong value or gradient. Each comes with a small input that shows it without the
oracle, and holds for the version named here.

The backends are in `tests/field/`. They are short, and a good start for one of your own. These
commands check them all with the default cases and seed, run each example, and write this page:

```text
pip install ".[field]" torch persim
pip install --no-deps torch-topological giotto-ph
python -m tests.field
```

A number in the table counts the cases that were judged right, and "fault" says that some were
not. Declined cases are inputs that the library does not claim to take.
"""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.field", description=__doc__)
    parser.add_argument("modules", nargs="*", help="only these backends; the text is then printed")
    parser.add_argument("--seed", type=int, default=0, help="with another, the text is printed")
    arguments = parser.parse_args()
    chosen = [x for x in LIBRARIES if x.module in (arguments.modules or [x.module])]
    if len(chosen) < len(set(arguments.modules)):
        parser.error(f"choose among {', '.join(library.module for library in LIBRARIES)}")
    table = [
        "| library | stage | values | gradients | ties | edge cases | declined |",
        "|---" * 7 + "|",
    ]
    sections, problems = [], []
    for library in chosen:
        print(f"checking {library.title}", file=sys.stderr)
        # Each has a process of its own, since the frameworks do not all share one well.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows, section, own = pool.submit(examine, library, arguments.seed).result()
        table, sections, problems = table + rows, [*sections, section], problems + own
    text = "\n\n".join(["\n".join(table), *sections]) + "\n"
    if problems or arguments.modules or arguments.seed:
        print(text, *problems, sep="\n")
    else:
        PAGE.write_text(f"{INTRODUCTION}\n{text}", encoding="utf-8")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
