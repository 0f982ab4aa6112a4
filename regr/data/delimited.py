"""CSV and TSV as people save them. Python finds the header and the records, and Arrow splits them into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.csv

from regr.data.table import NUMBER, Block, Table
from regr.data.writing import unguarded
from regr.errors import InputError

Line: TypeAlias = tuple[int, str]

BLOCK_CHARACTERS = 1 << 22
BLOCK_ROWS = 1 << 16
_SEPARATORS = "\t;,"
_SAMPLE_LINES = 200
_QUOTED = r' *"(?:[^"]++|"")*+" *'
# A record in which text follows a cell's closing quote. Parsers drop the quotes without a word.
_MISQUOTED = {s: re.compile(rf'(?:(?:{_QUOTED}|(?! *")[^{s}]*+){s})*+{_QUOTED}[^{s}\s]') for s in _SEPARATORS}


def read_delimited(text: Iterable[str], path: Path) -> Table:
    """Read lines of text, each with its line end."""
    lines: Iterator[Line] = enumerate(text, 1)
    sample = list(_some(islice(lines, _SAMPLE_LINES), 1 << 20))
    if sample and (hint := re.fullmatch(r"sep=(.)\n?", sample[0][1], re.ASCII)) and hint[1] in _SEPARATORS:
        separator, sample = hint[1], sample[1:]
    else:
        separator = _separator(sample, "\t" if path.suffix.lower() in (".tsv", ".tab") else ",")
    rows = _rows(sample, separator)
    if not rows:
        raise InputError(f"{path} is empty. A table needs a header that names its columns.")
    start = _header(rows, path)
    lines = chain((line for line in sample if line[0] >= start), lines)
    names = [unguarded(name.strip()) for name in _parsed(next(lines), lines, separator, path)]
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    named = 1 + max(place for place, name in enumerate(names) if name or not place)
    empty_rows: list[int] = []
    records = _records(lines, separator, named, len(names), path, empty_rows)
    blocks = _blocks(records, separator, named, len(names), path)
    skipped = [line for line in rows if line < start]
    notes = [f"The header of {path} is on line {start}. What is above it was read as a title."] if skipped else []
    return Table(path, names[:named], blocks, notes, decimal_comma=separator == ";", empty_rows=empty_rows)


def _rows(sample: list[Line], separator: str) -> dict[int, list[str]]:
    """Return the rows that have a value, by the line that they start on."""
    reader = csv.reader((line for _, line in sample), delimiter=separator, skipinitialspace=True)
    rows, used = {}, 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[sample[used][0]] = cells
            used = reader.line_num
    except csv.Error:
        pass  # This may be the wrong separator. If it is the right one, reading the row says what is wrong.
    return rows


def _separator(sample: list[Line], usual: str) -> str:
    """Return the one that splits the most rows into the same number of cells. One column needs none."""
    best, chosen = (0, 1), usual
    for separator in _SEPARATORS:
        rows = list(_rows(sample, separator).values())
        body = [row for row in rows if not row[0].startswith("#")] or rows
        width, count = max(Counter(map(len, body)).items(), key=lambda entry: entry[::-1], default=(0, 0))
        if width > 1 and (count, width) > best:
            best, chosen = (count, width), separator
    return chosen


def _header(rows: dict[int, list[str]], path: Path) -> int:
    """Return the line of the first row that is about as full as the table. Those above it are titles."""
    used = len({place for row in rows.values() if row[0][:1] != "#" for place, cell in enumerate(row) if cell})
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    used = min(used, max(usual, 2))
    for line, row in rows.items():
        filled = sum(map(bool, row))
        is_comment = row[0].startswith("#") and len(row) != usual
        # pandas gives its index no name.
        if not is_comment and (filled + (not row[0]) >= used or filled > max(2, used / 2)):
            return line
        if not is_comment and filled > 1 and any(re.match(NUMBER, cell) for cell in row):
            break
    raise InputError(f"{path} has no header: no row at its top has a name for each of the {used} columns.")


def _parsed(first: Line, lines: Iterator[Line], separator: str, path: Path) -> list[str]:
    """Read one record, taking further lines while a quote is open."""
    taken: list[str] = []

    def pieces() -> Iterator[str]:
        for _, line in chain([first], lines):
            taken.append(line)
            yield line
        raise csv.Error("the file ends inside it")

    try:
        cells = next(csv.reader(pieces(), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path}, line {first[0]}: a cell does not end ({error}). Close its quotes.") from None
    holds_rows = len(taken) > 1 < len(cells) and all(line.count("\t") == len(cells) - 1 for line in taken)
    if (separator == "\t" and holds_rows) or _MISQUOTED[separator].match("".join(taken)):
        raise InputError(
            f"{path}, line {first[0]}: a cell starts with a quote that seems to be part of its text. Put that cell in "
            "quotes, and double each quote inside it."
        )
    return cells


def _records(
    lines: Iterator[Line], separator: str, named: int, width: int, path: Path, empty_rows: list[int]
) -> Iterator[Line]:
    """Yield each record that has a value, in a form that Arrow reads as one row of `width` cells."""
    blank = re.compile(rf'(?:[\s{re.escape(separator)}]|"\s*"(?!"))*+\Z')
    ending = separator * (width - named) + "\n"
    for number, line in lines:
        if blank.match(line):
            if line.strip(" \n"):
                empty_rows.append(number)
            continue
        is_plain = line.count(separator) == width - 1 and line.endswith(ending)
        is_misquoted = '"' in line and _MISQUOTED[separator].match(line)
        if is_plain and ('"' not in line or not (is_misquoted or line.count('"') % 2 or ' "' in line)):
            yield number, line
            continue
        if is_misquoted and separator == "\t":  # much TSV knows no quoting
            cells = line.removesuffix("\n").split(separator)
        else:
            cells = _parsed((number, line), lines, separator, path)
        if len(cells) < named or any(cell.strip() for cell in cells[named:]):
            raise _ragged(path, number, line, len(cells), named)
        stream = io.StringIO()
        csv.writer(stream, delimiter=separator).writerow(cells[:named] + [""] * (width - named))
        yield number, stream.getvalue()


def _blocks(records: Iterator[Line], separator: str, named: int, width: int, path: Path) -> Iterator[Block]:
    columns = [str(column) for column in range(width)]
    while block := list(_some(records, max(BLOCK_CHARACTERS, width << 12))):
        numbers, texts = zip(*block, strict=True)
        data = "".join(texts).encode()

        ragged: list[Any] = []
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row, found=ragged: found.append(row) or "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), check_utf8=False),
        )
        if ragged:
            raise _ragged(path, numbers[ragged[0].number - 1], ragged[0].text, ragged[0].actual_columns, named)
        if len(cells) != len(numbers):
            raise InputError(f"{path} has a stray quote between lines {numbers[0]} and {numbers[-1]}. Double it.")
        yield Block([pa.concat_arrays(column.chunks) for column in cells.columns[:named]], numbers)


def _some(records: Iterator[Line], characters: int) -> Iterator[Line]:
    size = 0
    for record in islice(records, BLOCK_ROWS):
        yield record
        if (size := size + len(record[1])) > characters:
            return


def _ragged(path: Path, line: int, text: str, found: int, named: int) -> InputError:
    advice = "A cell that holds the separator needs quotes." if found > named else "Leave a missing value empty."
    return InputError(
        f"{path}, line {line} has {found} cell(s), but the header names {named}: {brief(text.rstrip())}. {advice}"
    )
