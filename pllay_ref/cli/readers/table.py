"""Tables in text. Every line is a row of numbers, or blank, or accounted for in the notes."""

import codecs
import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ...resources import require_memory
from . import mesh
from .array import interpret
from .cells import is_numeric, parse
from .columns import choose_columns, count_known, listing
from .reading import Options, Reading

MAX_BYTES = 2**27
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}

_COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
_MISSING = re.compile(r"[-\u2013\u2014?.*_/]*|missing|unknown|tbd|nil|n\.[ad]\.?", re.IGNORECASE)
_SAMPLE = 200  # lines from which the layout is judged


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def __str__(self) -> str:
        return f"line {self.line}, {listing([repr(cell[:40]) for cell in self.cells])},"


def read_table(path: Path, options: Options) -> Reading:
    options.allow("columns separator decimal skip", "points image distances", "a table")
    lines = _read_lines(path)
    decimal = {"point": ".", "comma": ",", None: None}[options.decimal]
    name = options.separator or _find_separator(lines[options.skip :], decimal)
    separator = SEPARATORS[name]
    rows, comments = _split(lines, separator)
    start = _first_data_row(rows, options.skip)
    body = rows[start:]
    above = sorted(rows[:start] + [row for row in comments if row.line < body[0].line])
    width = _width(body, name, decimal)
    if options.skip is None:
        _refuse_missing_values(above, rows[:start], body[0], name)
    header = _header(above, lines, width, name)
    if name == "comma" and not (options.separator or decimal or header):
        _refuse_split_decimals(body, above)
    names = header or [""] * width
    columns = [
        [row.cells[j] if j < len(row.cells) else "" for row in body] for j in range(len(names))
    ]
    kind = options.kind or "points"
    chosen, remarks = choose_columns(names, columns, options.columns, kind)

    def place(i: int) -> str:
        return f"line {body[i // len(chosen)].line}, column {chosen[i % len(chosen)] + 1},"

    cells = [columns[j][i] for i in range(len(body)) for j in chosen]
    values, mark = parse(cells, decimal, separator, place, infinite=kind != "points")
    notes = [
        f"lines {body[0].line} to {body[-1].line}, "
        + (f"split at each {name}" if width > 1 else "one number each")
        + f", with decimal {'commas' if mark == ',' else 'points'} (--separator, --decimal)"
    ]
    if above:
        texts = [f"line {row.line}, {lines[row.line - 1].strip()[:40]!r}" for row in above]
        notes.append(f"above the data (--skip): {listing(texts, '; ')}")
    if later := [str(row.line) for row in comments if row.line > body[0].line]:
        notes.append(f"comments are on lines {listing(later)}")
    if not options.kind and len(chosen) not in (2, 3):
        remarks.append("it could be a signal, an image or a matrix (--as image, --as distances)")
    if len(chosen) == 2 and name == "comma" and not header and "." not in "".join(cells):
        remarks.append("it could be one column with decimal commas (--decimal comma)")
    shape = (len(body),) if kind == "image" and len(chosen) == 1 else (len(body), len(chosen))
    return interpret(values.reshape(shape), kind, notes + remarks)


def _read_lines(path: Path) -> list[str]:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 20} MiB at most: save it with np.save")
    require_memory(40 * size, "reading this table", "save it with np.save")
    raw = path.read_bytes()
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Numbers are ASCII, so a title in some other encoding does no harm.
    text = raw.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    lines = re.split(r"\r\n|\r|\n", text.replace("\u2212", "-"))
    if mesh.is_mesh(lines):
        raise ValueError(mesh.REFUSAL)
    if "\0" in text:
        raise ValueError(
            "it is not text, and its extension is not an image's or .npy: save a spreadsheet as "
            "CSV in UTF-8, an image as PNG or TIFF, or one array with np.save"
        )
    return lines


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """What most of the last lines with digits are separated by: titles are at the top."""
    votes: Counter[str] = Counter()
    for line in reversed(lines):
        if votes.total() == _SAMPLE:
            break
        if _COMMENT.match(line) or not re.search(r"\d", line):
            continue
        bare = re.sub(r'"[^"]*"', "q", line).strip(" \t")
        words = bare.split(" ")
        spaced = len(words) > 1 and all(
            re.fullmatch(r"[^,]*|[-+]?\d+,\d+(?i:e.\d+)?", w) for w in words
        )
        if sure := [name for name in ("tab", "semicolon", "bar") if SEPARATORS[name] in bare]:
            votes[sure[0]] += 1
        elif "," in bare and not spaced and (decimal != "," or '"' in line):
            votes["comma"] += 1
        elif spaced:
            votes["space"] += 1
    return max(votes, key=votes.__getitem__, default="space")


def _split(lines: list[str], separator: str) -> tuple[list[_Row], list[_Row]]:
    """The rows that hold anything, without empty cells at their ends; and the comments."""
    rows: list[_Row] = []
    comments: list[_Row] = []
    for number, line in enumerate(lines, 1):
        comment = _COMMENT.match(line)
        text = line[comment.end() :] if comment else line
        if separator == " ":
            text = text.replace("\t", " ").strip()
        try:  # a line at a time, so that a stray quote cannot swallow the lines after it
            parts = next(csv.reader([text + "\n"], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise ValueError(
                f"line {number} cannot be split ({error}): give --separator"
            ) from error
        cells = [part.strip() for part in parts]
        if parts and parts[-1].endswith("\n") and not comment and any(map(is_numeric, cells)):
            raise ValueError(f"line {number} ends inside quotes: keep each row on one line")
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            (comments if comment else rows).append(_Row(number, cells))
    return rows, comments


def _first_data_row(rows: list[_Row], skip: int | None) -> int:
    """Where the data begins. A row that might be data, though faulty, is never above it."""
    rest = [row for row in rows if row.line > (skip or 0) and any(map(is_numeric, row.cells))]
    if not rest:
        raise ValueError(
            "it has no row of numbers: give one point a line, without units or brackets"
        )
    if skip is not None:
        return sum(row.line <= skip for row in rows)
    patterns = Counter(_numeric_columns(row) for row in rest[: -_SAMPLE - 1 : -1])
    usual = max(patterns, key=lambda columns: (patterns[columns], len(columns)))
    full = next(row for row in rest if usual <= _numeric_columns(row))
    start = rows.index(full)
    if _numbers_the_columns(rest[0], rest[1:_SAMPLE]):
        return rows.index(rest[0]) + 1
    headed = False  # above a header, a number is a detail of the export
    for i in reversed(range(start)):
        cells = rows[i].cells
        numeric = _numeric_columns(rows[i])
        with_units = len(cells) > 1 and all(re.match(r"[-+.]?\d", cell) for cell in cells)
        if len(numeric) == len(cells) > 1 or ((numeric or with_units) and not headed):
            raise ValueError(
                f"{rows[i]} has numbers, but not as the later lines do: "
                f"correct it or, if it is no data, give --skip {full.line - 1}"
            )
        headed |= len(cells) > max(usual) or (len(cells) == max(usual) > 1)
    return start


def _numeric_columns(row: _Row) -> frozenset[int]:
    return frozenset(j for j, cell in enumerate(row.cells) if is_numeric(cell))


def _numbers_the_columns(first: _Row, others: list[_Row]) -> bool:
    """Whether `first` is the header that pandas writes for nameless columns: ",0,1" or "0,1"."""
    counted = [str(j) for j in range(len(first.cells))]
    if others and first.cells == ["", *counted[:-1]] and others[0].cells[0]:
        return True
    fractions = all(re.search(r"\d[.,]\d", " ".join(row.cells)) for row in others)
    if others and first.cells == counted and fractions:
        raise ValueError(
            f"line {first.line} may be a point, or may number the columns: give --skip "
            f"{first.line - 1} to keep it, or --skip {first.line} to leave it out"
        )
    return False


def _width(body: list[_Row], separator: str, decimal: str | None) -> int:
    """The number of columns. Where spaces separate them, a missing cell would shift the rest."""
    widths = Counter(len(row.cells) for row in body)
    usual = widths.most_common(1)[0][0]
    for row in body:
        if not any(map(is_numeric, row.cells)):
            raise ValueError(f"{row} has no numbers: correct it, or put '# ' before it")
        if len(row.cells) != usual and (separator == "space" or is_numeric(row.cells[-1])):
            short = len(row.cells) < usual
            other = next(other for other in body if len(other.cells) == usual)
            if separator != "space" and short and not is_numeric(other.cells[-1]):
                continue  # it lacks only a label
            hint = "--decimal comma" if separator == "comma" and not decimal else "--separator"
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells but line {other.line} has {usual}, "
                f"split at each {separator}: correct or remove it; if that is wrong, give {hint}"
            )
    return max(widths)


def _header(above: list[_Row], lines: list[str], width: int, separator: str) -> list[str]:
    """The columns' names, from the last two lines: one may hold units, or the names of groups."""
    last = [row.cells for row in above[-2:]]
    if last and len(last[-1]) == width - 1 > 1 and lines[above[-1].line - 1].startswith('"'):
        return ["", *last[-1]]  # R quotes the names, and leaves out that of the row names
    fitting = [c for c in last if len(c) == width or (len(c) > width and separator != "space")]
    return max(fitting[::-1], key=count_known, default=[])


def _refuse_missing_values(
    above: list[_Row], rows: list[_Row], first: _Row, separator: str
) -> None:
    """Below a header, a row with nothing where `first` has numbers is faulty data, not units.

    `above` is all that precedes `first`, and `rows` is the same without comments.
    """
    numeric = _numeric_columns(first)

    def lacks_values(row: _Row) -> bool:
        return all(_MISSING.fullmatch(cell) for j, cell in enumerate(row.cells) if j in numeric)

    headers = [row for row in above if len(row.cells) > max(numeric) and not lacks_values(row)]
    header = max(headers[::-1], key=lambda row: count_known(row.cells), default=first)
    # Markdown and aligned text underline their headers.
    rule = {"bar": "[-:]*", "space": "-{3,}", "tab": "-{3,}"}.get(separator)
    for row in rows:
        underline = rule and all(re.fullmatch(rule, cell) for cell in row.cells)
        if row.line > header.line and lacks_values(row) and not underline:
            raise ValueError(
                f"{row} has no numbers: correct it or, if it is no data, "
                f"give --skip {first.line - 1}"
            )


def _refuse_split_decimals(body: list[_Row], above: list[_Row]) -> None:
    """One column with decimal commas looks like two columns of whole numbers."""
    texts = [",".join(row.cells) for row in body]
    if all(re.fullmatch(r"[-+]?\d+,\d+", text) for text in texts):
        padded = any(re.search(r",0\d|^-0,", text) for text in texts)
        if padded or (above and above[-1].line == body[0].line - 1):
            raise ValueError(
                f"line {body[0].line}, {texts[0]!r}, may be one number or two: "
                "give --decimal comma for one, or --separator comma for two"
            )
