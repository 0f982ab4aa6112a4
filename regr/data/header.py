"""Finding the separator and the header of a CSV or TSV file, from its first lines.

People put titles, comments and empty rows above a header, and save with commas, semicolons or tabs whatever the
extension says.
"""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple, TypeAlias

from regr.data.cells import as_number
from regr.errors import InputError
from regr.storage.compression import format_suffix

NumberedLine: TypeAlias = tuple[int, str]
# The cells of each row that has a value, by the line that it starts on.
RowsByLine: TypeAlias = dict[int, list[str]]

SEPARATOR_CHOICES = "\t;,"
_EXCEL_HINT = re.compile(rf"sep=([{SEPARATOR_CHOICES}])\n?")


class HeaderPlace(NamedTuple):
    """Where a header is, and what divides its cells.

    Attributes:
        has_title: whether any text above it is skipped.
    """

    line: int
    separator: str
    has_title: bool


def find_header(top: list[NumberedLine], path: Path) -> HeaderPlace:
    """Find the header among the first lines of a file."""
    hint = _EXCEL_HINT.fullmatch(top[0][1]) if top else None
    suffix = format_suffix(path)
    if suffix in (".parquet", ".xlsx"):  # these come as lines with commas
        separator = ","
    elif hint:
        separator = hint[1]
        top = top[1:]
    else:
        usual = "\t" if suffix in (".tsv", ".tab") else ","
        separator = _best_separator(top, usual)
    rows = _filled_rows(top, separator)
    if not rows:
        raise InputError(f"{path} is empty. A table needs a header that names its columns.")
    line = min(rows) if suffix == ".parquet" else _header_line(rows, path)
    return HeaderPlace(line, separator, has_title=min(rows) < line)


def _filled_rows(top: list[NumberedLine], separator: str) -> RowsByLine:
    """Split the lines by this separator, and return the rows that have any value."""
    reader = csv.reader((text for _, text in top), delimiter=separator, skipinitialspace=True)
    rows = {}
    lines_read = 0  # a row with a line break in a cell takes several
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                line, _ = top[lines_read]
                rows[line] = cells
            lines_read = reader.line_num
    except csv.Error:
        pass  # This may be the wrong separator. If it is the right one, reading the row says what is wrong.
    return rows


def _best_separator(top: list[NumberedLine], usual: str) -> str:
    """Return the one that splits the most rows into the same number of cells. One column needs none."""
    best = usual
    best_merit = (0, 1)
    for separator in SEPARATOR_CHOICES:
        rows = list(_filled_rows(top, separator).values())
        body = [row for row in rows if not row[0].startswith("#")] or rows
        widths = Counter(map(len, body))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        if width > 1 and (count, width) > best_merit:
            best = separator
            best_merit = (count, width)
    return best


def _header_line(rows: RowsByLine, path: Path) -> int:
    """Return the line of the first row that is about as full as the table. Those above it are titles."""
    [(usual_width, _)] = Counter(map(len, rows.values())).most_common(1)
    # One ragged row must not make the table seem wider than it is.
    columns = min(_count_used_columns(rows), max(usual_width, 2))
    for line, row in rows.items():
        is_comment = row[0].startswith("#") and len(row) != usual_width
        if is_comment:
            continue
        filled = sum(1 for cell in row if cell)
        named = filled if row[0] else filled + 1  # pandas gives its index no name
        if named >= columns or filled > max(2, columns / 2):
            return line
        is_data = filled > 1 and any(as_number(cell) is not None for cell in row)
        if is_data:
            break
    raise InputError(f"{path} has no header: no row at its top has a name for each of the {columns} columns.")


def _count_used_columns(rows: RowsByLine) -> int:
    """Count the columns that have a value in some row that is no comment."""
    used: set[int] = set()
    for row in rows.values():
        if not row[0].startswith("#"):
            used.update(column for column, cell in enumerate(row) if cell)
    return len(used)
