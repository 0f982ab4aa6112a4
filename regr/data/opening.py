"""The one way to open a table, whichever kind of file holds it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from regr.data.arff import read_arff
from regr.data.delimited import read_delimited
from regr.data.files import read_lines
from regr.data.formats import JsonLines, Sample
from regr.data.table import Table
from regr.data.writing import JSON_SUFFIXES, as_rows
from regr.errors import InputError


def open_table(path: Path, lines: Iterable[str] | None = None) -> Table:
    """Open ARFF or JSON, by the extension, and anything else as CSV. `lines` stands for the file's text."""
    suffix, lines = path.suffix.lower(), read_lines(path) if lines is None else lines
    if suffix in JSON_SUFFIXES:
        return table_of(JsonLines().parse("".join(lines), path), path)
    return read_arff(lines, path) if suffix == ".arff" else read_delimited(lines, path)


def table_of(records: Sequence[Sample], path: Path) -> Table:
    """Make a column of each key, also of those in nested objects."""
    if not records:
        raise InputError(f"{path} is empty. It needs a JSON object for each row.")
    names, rows = as_rows(map(_row, records))
    return table_at(path, names, [[cell or "" for cell in row] for row in rows], records)


def table_at(path: Path, names: list[str], rows: Sequence[Sequence[str]], sources: Sequence[Sample]) -> Table:
    """Make a table in which each row lies where its source does."""
    places = [source.origin.rsplit(" ", 2) for source in sources]
    table = Table.of_rows(path, names, rows, [int(number) for _, _, number in places])
    table.unit = places[0][1] if places else table.unit
    return table


def _row(record: Sample) -> dict[str, str]:
    row: dict[str, str] = {}
    for key, cell in _cells(record):
        if key in row:
            raise InputError(f"{record.origin} has the key {key!r} at two depths, but it can be only one column.")
        row[key] = cell.encode(errors="backslashreplace").decode()  # JSON can spell half a surrogate pair
    return row


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _cells(value)
        else:
            yield key, value if isinstance(value, str) else "" if value is None else json.dumps(value)
