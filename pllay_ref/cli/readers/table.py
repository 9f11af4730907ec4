"""Text as a table of cells. Every line is a row of numbers, or blank, or named in the notes."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import clevercsv
import numpy as np
import webencodings

from ..._core.limits import require_memory
from ..._core.types import Array, Mask
from .columns import are_column_numbers, decimal_mark, is_axis, is_label, is_numeric, parse
from .reading import Options, listing

MAX_BYTES = 2**27
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
_MARKS = {"point": ".", "comma": ",", None: ""}

_COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
_RULE = re.compile(r"[|:\s]*---[-|:\s]*").fullmatch  # under a header, in Markdown or aligned text
_MISSING = re.compile(r"(?i)[-\u2013\u2014?.*_/]*|missing|unknown|tbd|nil|n\.[ad]\.?").fullmatch
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?").fullmatch

Rows = dict[int, list[str]]  # the cells of each line, by its number from 1


@dataclass
class Table:
    """The cells of the rows of data, by column. A column without a header has the name ""."""

    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]  # the number of each row's line
    separator: str
    above: dict[int, str]  # the lines before the data, by their numbers
    comments: list[int]  # the numbers of the comments among the data
    whole_pairs: bool  # whether each row is like "1,5", which may be one number
    mark: str = "."  # the decimal mark that `numbers` found

    def numbers(self, chosen: list[int], decimal: str | None, infinite: bool) -> Array:
        """The `chosen` columns as `(rows, columns)`. "inf" is a number only if `infinite`."""
        if totals := [
            self.columns[j][-1] for j in self._left(chosen) if _SUMMARY(self.columns[j][-1])
        ]:
            raise ValueError(f"the last row is a {totals[0]!r}, not a point: remove it")

        def place(i: int) -> str:
            return f"line {self.lines[i // len(chosen)]}, column {chosen[i % len(chosen)] + 1},"

        cells = [self.columns[j][i] for i in range(len(self.lines)) for j in chosen]
        self.mark = _MARKS[decimal] or decimal_mark(cells, SEPARATORS[self.separator], place)
        return parse(cells, self.mark, bool(decimal), infinite, place).reshape(len(self.lines), -1)

    def notes(self, chosen: list[int]) -> list[str]:
        """An account of every line and column."""
        split = f"split at each {self.separator}" if len(self.columns) > 1 else "one number each"
        decimals = f"decimal {'commas' if self.mark == ',' else 'points'} (--separator, --decimal)"
        notes = [f"lines {self.lines[0]} to {self.lines[-1]}, {split}, with {decimals}"]
        if texts := [f"line {n}, {text[:40]!r}" for n, text in self.above.items()]:
            notes.append(f"above the data (--skip): {listing(texts, '; ')}")
        if self.comments:
            notes.append(f"comments are on lines {listing([*map(str, self.comments)])}")
        rest = f"; left out: {self._titles(left)}" if (left := self._left(chosen)) else ""
        return [*notes, f"columns read (--columns): {self._titles(chosen)}{rest}"]

    def refuse(self, bad: Mask, problem: str) -> None:
        """Name the first row, if any, that is `bad`."""
        if bad.any():
            raise ValueError(f"line {self.lines[np.argmax(bad)]} {problem}: correct or remove it")

    def _left(self, chosen: list[int]) -> list[int]:
        return [j for j, column in enumerate(self.columns) if any(column) and j not in chosen]

    def _titles(self, positions: list[int]) -> str:
        return listing([f"{j + 1} {self.names[j][:20]!r}".removesuffix(" ''") for j in positions])


def split_table(lines: list[str], options: Options) -> Table:
    separator = options.separator or _separator(lines[options.skip :], _MARKS[options.decimal])
    rows = {n: cells for n, line in enumerate(lines, 1) if (cells := _split(line, n, separator))}
    comments = {n for n in rows if _COMMENT.match(lines[n - 1])}
    body = _body({n: rows[n] for n in rows if n not in comments}, options.skip)
    first, width = next(iter(body)), _width(body, separator)
    above = {n: lines[n - 1].strip() for n in rows if n < first}
    header = _header([rows[n] for n in above][-2:], width, separator, '"' in lines[first - 2])
    names = header or [""] * width
    columns = zip(*(row + [""] * (len(names) - len(row)) for row in body.values()), strict=True)
    later = [n for n in sorted(comments) if n > first]
    pairs = all(re.fullmatch(r"[-+]?\d+,\d+", lines[n - 1].strip()) for n in body)
    return Table(names, list(columns), list(body), separator, above, later, pairs)


def read_lines(path: Path) -> list[str]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 20} MiB at most: save it with np.save")
    require_memory(40 * size, "reading this table", "save it with np.save")
    # Numbers are ASCII, so a title in some other encoding does no harm.
    text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    if "\0" in text:
        raise ValueError(
            "it is not text, nor in a format that is read: "
            "save an array with np.save, or save a spreadsheet as CSV in UTF-8"
        )
    return re.split(r"\r\n|\r|\n", unicodedata.normalize("NFC", text).replace("\u2212", "-"))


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
        top = rows[numbered[0]]
        fractions = (re.search(r"\d[.,]\d", " ".join(rows[n])) for n in numbered[1:])
        if numbered[1:] and not top[0] and are_column_numbers(top[1:]) and rows[numbered[1]][0]:
            start = numbered[1]  # pandas numbers nameless columns: ",0,1", or "0,1" with no index
        elif numbered[1:] and are_column_numbers(top) and all(fractions):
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
    last = [_unmarked(cells) for cells in last]
    if last and quoted and len(last[-1]) == width - 1 > 1:
        return ["", *last[-1]]  # R quotes the names, and leaves out that of the row names
    fitting = [
        c for c in last[::-1] if len(c) == width or (len(c) > width and separator != "space")
    ]
    return max(fitting, key=lambda c: sum(bool(is_axis(n) or is_label(n)) for n in c), default=[])


def _unmarked(cells: list[str]) -> list[str]:
    """A header without the sign that makes it a comment, as in "#x,y" and "// X Y Z"."""
    if cells[0] in ("//", "%"):
        return cells[1:]
    return [re.sub(r"^(#+|//|%)\s*(?=\S)", "", cells[0]), *cells[1:]]
