"""Check every library, confirm each fault without the oracle, and write docs/libraries.md.

The page is written only if each listed fault is found and confirmed, and nothing else fails.
"""

import argparse
import multiprocessing
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .examine import examine

LIBRARIES = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text("utf-8"))
PAGE = Path(__file__).parents[2] / "docs" / "libraries.md"
INTRODUCTION = """# Public libraries under the oracle

This page shows what [the oracle](oracle.md) finds in other persistence libraries, in the versions
named. We owe much to them, and several are witnesses in our own tests.

A number in the table counts the cases that were judged right, and "fault" says that some were
wrong. Declined cases are inputs that the library does not claim to take, or that are too large for
it. Each section below begins with the library's conventions: deliberate differences, which we adapt
to. Its faults follow, with examples that do not use the oracle.

The backends are in `tests/field/`, and are a good start for one of your own. These commands check
them all with the default cases and seed, run each example, and write this page:

```text
pip install ".[field]" torch
pip install --no-deps torch-topological topolosses
python -m tests.field
```
"""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.field", description=__doc__)
    parser.add_argument("modules", nargs="*", help="only these backends; the text is then printed")
    parser.add_argument("--seed", type=int, default=0, help="with another, the text is printed")
    arguments = parser.parse_args()
    if not set(arguments.modules) <= set(LIBRARIES):
        parser.error(f"choose among {', '.join(LIBRARIES)}")
    table = [
        "| library | stage | values | gradients | ties | edge cases | declined |",
        "|---" * 7 + "|",
    ]
    sections, problems = [], []
    for module in arguments.modules or LIBRARIES:
        library = LIBRARIES[module]
        print(f"checking {library['title']}", file=sys.stderr)
        # Each has a process of its own, since the frameworks do not all share one well.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows, section, own = pool.submit(examine, module, library, arguments.seed).result()
        table, sections, problems = table + rows, [*sections, section], problems + own
    text = "\n\n".join(["\n".join(table), *sections]) + "\n"
    if problems or arguments.modules or arguments.seed:
        print(text, *problems, sep="\n")
    else:
        PAGE.write_text(f"{INTRODUCTION}\n{text}", encoding="utf-8")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
