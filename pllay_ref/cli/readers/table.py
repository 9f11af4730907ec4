"""Tables in text. Every line is a row of numbers, or blank, or accounted for in the notes."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import clevercsv
import webencodings

from ..._core.limits import require_memory
from .array import interpret, is_distances
from .columns import (
    decimal_mark,
    is_axis,
    is_label,
    is_numeric,
    named_columns,
    parse,
    usual_columns,
)
from .formats import MESH, MESHES, read_format
from .reading import Options, Reading, listing

MAX_BYTES = 2**27
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}

_COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
_RULE = re.compile(r"[|:\s]*---[-|:\s]*").fullmatch  # under a header, in Markdown or aligned text
_MISSING = re.compile(r"(?i)[-\u2013\u2014?.*_/]*|missing|unknown|tbd|nil|n\.[ad]\.?").fullmatch
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?").fullmatch

Rows = dict[int, list[str]]  # the cells of each line, by its number from 1


def read_table(path: Path, options: Options) -> Reading:
    options.allow("columns separator decimal skip", "points image distances", "a table")
    lines, kind = _read_lines(path), options.kind or "points"
    if reading := read_format(lines, options):
        return reading
    mark = {"point": ".", "comma": ",", None: ""}[options.decimal]
    name = options.separator or _separator(lines[options.skip :], mark)
    rows = {n: cells for n, line in enumerate(lines, 1) if (cells := _split(line, n, name))}
    comments = {n for n in rows if _COMMENT.match(lines[n - 1])}
    body = _body({n: rows[n] for n in rows if n not in comments}, options.skip)
    numbers, width = list(body), _width(body, name)
    above = [n for n in rows if n < numbers[0]]
    header = _header([rows[n] for n in above[-2:]], width, name, '"' in lines[numbers[0] - 2])
    names = header or [""] * width
    columns = list(
        zip(*(row + [""] * (len(names) - len(row)) for row in body.values()), strict=True)
    )
    if options.columns is None:
        diagonal = len(body) == width > 3 and all(c[j] == "0" for j, c in enumerate(columns))
        chosen = usual_columns(names, columns, kind == "points" and not diagonal)
    else:
        chosen = named_columns(options.columns, names)
    left = [j for j, column in enumerate(columns) if any(column) and j not in chosen]
    if totals := [columns[j][-1] for j in left if _SUMMARY(columns[j][-1])]:
        raise ValueError(f"the last row is a {totals[0]!r}, not a point: remove it")

    def place(i: int) -> str:
        return f"line {numbers[i // len(chosen)]}, column {chosen[i % len(chosen)] + 1},"

    def titles(positions: list[int]) -> str:
        return listing([f"{j + 1} {names[j][:20]!r}".removesuffix(" ''") for j in positions])

    cells = [columns[j][i] for i in range(len(body)) for j in chosen]
    mark = mark or decimal_mark(cells, SEPARATORS[name], place)
    square = not options.kind and len(chosen) == len(body) > 3
    values = parse(cells, mark, bool(options.decimal), kind != "points" or square, place)
    split = f"split at each {name}" if width > 1 else "one number each"
    decimals = f"with decimal {'commas' if mark == ',' else 'points'} (--separator, --decimal)"
    notes = [f"lines {numbers[0]} to {numbers[-1]}, {split}, {decimals}"]
    if texts := [f"line {n}, {lines[n - 1].strip()[:40]!r}" for n in above]:
        notes.append(f"above the data (--skip): {listing(texts, '; ')}")
    if later := [str(n) for n in sorted(comments) if n > numbers[0]]:
        notes.append(f"comments are on lines {listing(later)}")
    rest = f"; left out: {titles(left)}" if left else ""
    notes.append(f"columns read (--columns): {titles(chosen)}{rest}")
    if square and is_distances(values.reshape(len(body), -1), notes):
        kind = "distances"
    elif not options.kind and len(chosen) not in (2, 3):
        notes.append("it could be a signal, an image or a matrix (--as image, --as distances)")
    pairs = all(re.fullmatch(r"[-+]?\d+,\d+", lines[n - 1].strip()) for n in body)
    if pairs and not (header or options.separator or options.decimal):
        if numbers[0] - 1 in above or any(re.match(r"0\d|-0$", cell) for cell in cells):
            remedy = "give --decimal comma for one, or --separator comma for two"
            raise ValueError(f"line {numbers[0]} may be one number or two: {remedy}")
        notes.append("it could be one column with decimal commas (--decimal comma)")
    triangular = math.isqrt(8 * len(values) + 1) ** 2 == 8 * len(values) + 1
    if len(body) == 1 and not options.kind and triangular and len(values) > 3 and min(values) >= 0:
        raise ValueError(
            f"its one line of {len(values)} numbers may be condensed distances: save the matrix "
            "that scipy.spatial.distance.squareform makes of it, or give --as image for a signal"
        )
    is_signal = kind == "image" and len(chosen) == 1
    return interpret(values if is_signal else values.reshape(len(body), -1), kind, notes)


def _read_lines(path: Path) -> list[str]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 20} MiB at most: save it with np.save")
    require_memory(40 * size, "reading this table", "save it with np.save")
    # Numbers are ASCII, so a title in some other encoding does no harm.
    text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    if path.suffix.lower() in MESHES or text.startswith(("ply\n", "ply\r")):
        raise ValueError(MESH)
    if "\0" in text:
        raise ValueError("it is not text, an image or .npy: save a spreadsheet as CSV in UTF-8")
    return re.split(r"\r\n|\r|\n", text.replace("\u2212", "-"))


def _separator(lines: list[str], mark: str) -> str:
    """CleverCSV judges it from the last lines with digits, since titles are at the top."""
    data = [line for line in lines[-1000:] if re.search(r"\d", line) and not _COMMENT.match(line)]
    sample = re.sub(" +", " ", "\n".join(line.strip()[:2000] for line in data[-30:]))
    names = {sign: name for name, sign in SEPARATORS.items() if sign != mark or '"' in sample}
    dialect = clevercsv.Detector().detect(sample, delimiters=list(names))
    return names.get((dialect and dialect.delimiter) or "", "space")


def _split(line: str, number: int, separator: str) -> list[str]:
    """A line is split alone, so that a stray quote cannot swallow the lines after it."""
    comment = _COMMENT.match(line)
    text = "" if _RULE(line) else line[comment.end() :] if comment else line
    text = text.replace("\t", " ").strip() if separator == "space" else text
    try:
        parts = next(
            csv.reader([text + "\n"], delimiter=SEPARATORS[separator], skipinitialspace=True)
        )
    except csv.Error as error:
        raise ValueError(f"line {number} cannot be split ({error}): give --separator") from error
    cells = [part.strip() for part in parts]
    if parts and parts[-1].endswith("\n") and not comment and any(map(is_numeric, cells)):
        raise ValueError(f"line {number} ends inside quotes: keep each row on one line")
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _body(rows: Rows, skip: int | None) -> Rows:
    """The rows of data. They begin with the first that has numbers where the last rows do."""
    numeric = {n: _numeric(cells) for n, cells in rows.items() if n > (skip or 0)}
    if not (numbered := [n for n in numeric if numeric[n]]):
        raise ValueError("it has no row of numbers: give a point a line, without units or brackets")
    if skip is None:
        patterns = Counter(numeric[n] for n in numbered[-200:])
        usual = max(patterns, key=lambda columns: (patterns[columns], len(columns)))
        start = next(n for n in numbered if usual <= numeric[n])
        top, counted = rows[numbered[0]], [str(j) for j in range(len(rows[numbered[0]]))]
        fractions = (re.search(r"\d[.,]\d", " ".join(rows[n])) for n in numbered[1:])
        if numbered[1:] and top == ["", *counted[:-1]] and rows[numbered[1]][0]:
            start = numbered[1]  # pandas numbers nameless columns: ",0,1", or "0,1" with no index
        elif numbered[1:] and top == counted and all(fractions):
            raise ValueError(
                f"line {numbered[0]} may be a point, or may number the columns: give --skip "
                f"{numbered[0] - 1} to keep it, or --skip {numbered[0]} to leave it out"
            )
        else:
            _refuse_data_above({n: rows[n] for n in rows if n < start}, usual, start)
        skip = start - 1
    return {n: cells for n, cells in rows.items() if n > skip}


def _numeric(cells: list[str]) -> frozenset[int]:
    return frozenset(j for j, cell in enumerate(cells) if is_numeric(cell))


def _refuse_data_above(above: Rows, usual: frozenset[int], start: int) -> None:
    """A faulty first row must not pass for a title. Above a header, a number is a mere detail."""
    wide = [n for n, cells in above.items() if len(cells) >= max(usual) + (max(usual) < 2)]
    for n, cells in above.items():
        with_units = len(cells) > 1 and all(re.match(r"[-+.]?\d", cell) for cell in cells)
        gaps = all(_MISSING(cell) for j, cell in enumerate(cells) if j in usual)
        numbers, is_last = len(_numeric(cells)), not wide or n >= wide[-1]
        lacking = gaps and is_last and wide and n > wide[0] - (len(cells) > max(usual))
        if numbers == len(cells) > 1 or (is_last and (numbers or with_units)) or lacking:
            problem = "no numbers" if gaps else "numbers, but not as the later lines do"
            remedy = f"correct it or, if it is no data, give --skip {start - 1}"
            raise ValueError(f"{_quoted(n, cells)} has {problem}: {remedy}")


def _quoted(number: int, cells: list[str]) -> str:
    return f"line {number}, {listing([repr(cell[:40]) for cell in cells])},"


def _width(body: Rows, separator: str) -> int:
    """The number of columns. A row may lack only a remark at its end, and not between spaces."""
    usual = Counter(map(len, body.values())).most_common(1)[0][0]
    other = next(n for n in body if len(body[n]) == usual)
    for n, cells in body.items():
        if not any(map(is_numeric, cells)):
            raise ValueError(
                f"{_quoted(n, cells)} has no numbers: correct it, or put '# ' before it"
            )
        longer = max(cells, body[other], key=len)
        if len(cells) != usual and (separator == "space" or is_numeric(longer[-1])):
            hint = "--decimal comma" if separator == "comma" else "--separator"
            raise ValueError(
                f"line {n} has {len(cells)} cells but line {other} has {usual}, "
                f"split at each {separator}: correct or remove it; if that is wrong, give {hint}"
            )
    return max(map(len, body.values()))


def _header(last: list[list[str]], width: int, separator: str, quoted: bool) -> list[str]:
    """The columns' names, from the `last` two lines: one may hold units, or the names of groups."""
    if last and quoted and len(last[-1]) == width - 1 > 1:
        return ["", *last[-1]]  # R quotes the names, and leaves out that of the row names
    fitting = [
        c for c in last[::-1] if len(c) == width or (len(c) > width and separator != "space")
    ]
    return max(fitting, key=lambda c: sum(bool(is_axis(n) or is_label(n)) for n in c), default=[])
