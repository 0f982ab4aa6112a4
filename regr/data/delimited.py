"""CSV and TSV as people save them.

A *record* is the text of one row: one line, or several if a quoted cell has a line break. Python finds the records,
since it can say which line is wrong, and Arrow splits them into cells, since it is many times faster at that.

A `Block` is some rows, as a column of text for each name. A *ragged* row has too few cells or too many.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import pyarrow as pa
import pyarrow.csv

from regr.data.header import SEPARATOR_CHOICES, NumberedLine, find_header
from regr.data.table import Block, Table
from regr.data.writing import unguarded
from regr.errors import InputError

BLOCK_CHARACTERS = 1 << 22
BLOCK_ROWS = 1 << 16
_TOP_LINES = 200  # searched for the header
_TOP_CHARACTERS = 1 << 20
_QUOTED_CELL = r' *"(?:[^"]++|"")*+" *'


def _misquoted_pattern(separator: str) -> re.Pattern[str]:
    """Match a record in which text follows a cell's closing quote. Parsers drop such quotes without a word."""
    bare_cell = rf'(?! *")[^{separator}]*+'
    sound_cells = rf"(?:(?:{_QUOTED_CELL}|{bare_cell}){separator})*+"
    return re.compile(rf"{sound_cells}{_QUOTED_CELL}[^{separator}\s]")


_MISQUOTED = {separator: _misquoted_pattern(separator) for separator in SEPARATOR_CHOICES}


def read_delimited(text: Iterable[str], path: Path) -> Table:
    """Read lines of text, each with its line end."""
    lines: Iterator[NumberedLine] = enumerate(text, 1)
    top = list(_up_to(_TOP_CHARACTERS, islice(lines, _TOP_LINES)))
    header = find_header(top, path)
    from_header = [(number, line) for number, line in top if number >= header.line]
    reader = _DelimitedReader(chain(from_header, lines), header.separator, path)
    notes = []
    if header.has_title:
        notes.append(f"The header of {path} is on line {header.line}. What is above it was read as a title.")
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    decimal_comma = header.separator == ";"
    return Table(path, reader.names, reader.blocks(), notes, decimal_comma=decimal_comma, empty_rows=reader.empty_rows)


class _DelimitedReader:
    """Reads the header, which is the first of `lines`, and then the rows as they are asked for.

    Attributes:
        names: the header, without the nameless columns at its end. Those must be empty in every row.
        empty_rows: the lines so far that have separators and no value.
    """

    def __init__(self, lines: Iterator[NumberedLine], separator: str, path: Path) -> None:
        self._lines = lines
        self._separator = separator
        self._path = path
        self.empty_rows: list[int] = []
        # regr writes an apostrophe before a name that a spreadsheet would run as a formula. `unguarded` takes it off.
        self.names = [unguarded(name.strip()) for name in self._split(*next(lines))]
        self.names[0] = self.names[0].removeprefix("# ")  # as numpy.savetxt writes it
        self._width = len(self.names)
        while len(self.names) > 1 and not self.names[-1]:
            self.names.pop()

    def blocks(self) -> Iterator[Block]:
        """Yield the rows, a few megabytes at a time."""
        records = self._records()
        # Arrow has a cost for each column of each block, so a wide table gets larger blocks.
        characters = max(BLOCK_CHARACTERS, 4096 * self._width)
        while batch := list(_up_to(characters, records)):
            numbers, texts = zip(*batch, strict=True)
            yield self._block("".join(texts).encode(), numbers)

    def _records(self) -> Iterator[NumberedLine]:
        """Yield each record that has a value, in a form that Arrow reads as one row of the header's width."""
        separator = self._separator
        # Only spaces, separators and empty quoted cells. Three quotes in a row begin a cell whose text is a quote.
        blank = re.compile(rf'(?:[\s{re.escape(separator)}]|"\s*"(?!"))*+\Z')
        separators = self._width - 1
        ending = separator * (self._width - len(self.names)) + "\n"  # the nameless last columns, all empty
        for number, line in self._lines:
            if blank.match(line):
                if line.strip(" \n"):
                    self.empty_rows.append(number)
                continue
            is_regular = line.count(separator) == separators and line.endswith(ending)
            if is_regular and ('"' not in line or self._has_plain_quotes(line)):
                yield number, line
            else:
                yield number, self._rewritten(number, line)

    def _has_plain_quotes(self, line: str) -> bool:
        """Whether Arrow would read this line's quotes as they are meant."""
        is_left_open = line.count('"') % 2 == 1
        follows_space = ' "' in line
        return not (is_left_open or follows_space or _MISQUOTED[self._separator].match(line))

    def _rewritten(self, number: int, line: str) -> str:
        """Read an irregular record in Python, and return it in standard CSV."""
        if self._separator == "\t" and _MISQUOTED["\t"].match(line):  # much TSV knows no quoting
            cells = line.removesuffix("\n").split("\t")
        else:
            cells = self._split(number, line)
        named = len(self.names)
        if len(cells) < named or any(cell.strip() for cell in cells[named:]):
            raise self._ragged(number, line, len(cells))
        padding = [""] * (self._width - named)
        stream = io.StringIO()
        csv.writer(stream, delimiter=self._separator).writerow(cells[:named] + padding)
        return stream.getvalue()

    def _split(self, number: int, line: str) -> list[str]:
        """Return the cells of the record that starts with this line, taking further lines while a quote is open."""
        taken = [line]

        def record_lines() -> Iterator[str]:
            yield line
            for _, further in self._lines:
                taken.append(further)
                yield further
            raise csv.Error("the file ends inside it")

        where = f"{self._path}, line {number}"
        try:
            cells = next(csv.reader(record_lines(), delimiter=self._separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{where}: a cell does not end ({error}). Close its quotes, or shorten it.") from None
        if self._swallows_rows(taken, len(cells)) or _MISQUOTED[self._separator].match("".join(taken)):
            raise InputError(
                f"{where}: a cell starts with a quote that seems to be part of its text. Put that cell in quotes, and "
                "double each quote inside it."
            )
        return cells

    def _swallows_rows(self, lines: list[str], cells: int) -> bool:
        """Whether each line of a record of TSV would be a whole row by itself, so that its quotes are only text."""
        if self._separator != "\t" or len(lines) == 1 or cells == 1:
            return False
        return all(line.count("\t") == cells - 1 for line in lines)

    def _block(self, records: bytes, numbers: tuple[int, ...]) -> Block:
        """Split records into columns of text. `numbers` are the lines on which they start, for messages."""
        ragged_rows: list[Any] = []

        def set_aside(row: Any) -> str:
            ragged_rows.append(row)
            return "skip"

        columns = [str(column) for column in range(self._width)]
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(records),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(records) + 1),
            pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), check_utf8=False),
        )
        if ragged_rows:
            row = ragged_rows[0]
            raise self._ragged(numbers[row.number - 1], row.text, row.actual_columns)
        if len(cells) != len(numbers):
            raise InputError(f"{self._path} has a stray quote between lines {numbers[0]} and {numbers[-1]}. Double it.")
        named_columns = cells.columns[: len(self.names)]
        return Block([pa.concat_arrays(column.chunks) for column in named_columns], numbers)

    def _ragged(self, number: int, text: str, cells: int) -> InputError:
        named = len(self.names)
        if cells <= named:
            advice = "Leave a missing value empty."
        elif cells <= self._width or self._path.suffix.lower() == ".xlsx":
            advice = "Name each column that has a value."
        else:
            advice = "A cell that holds the separator needs quotes."
        return InputError(
            f"{self._path}, line {number} has {cells} cell(s), but the header names {named}: {brief(text.rstrip())}. "
            f"{advice}"
        )


def _up_to(characters: int, records: Iterator[NumberedLine]) -> Iterator[NumberedLine]:
    """Take records until they pass so many characters, or fill a block."""
    size = 0
    for record in islice(records, BLOCK_ROWS):
        yield record
        size += len(record[1])
        if size > characters:
            return
