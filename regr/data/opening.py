"""The one way to open a table, whichever kind of file holds it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from regr.data.arff import read_arff
from regr.data.delimited import read_delimited
from regr.data.files import read_lines
from regr.data.formats import Sample, json_records
from regr.data.table import Block, Table
from regr.data.writing import JSON_SUFFIXES
from regr.errors import InputError

BLOCK_RECORDS = 1 << 12
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\Z')


def open_table(path: Path, lines: Iterable[str] | None = None) -> Table:
    """Open ARFF, JSON or JSON Lines, and anything else as CSV. `lines` stands for the file's text."""
    suffix, rest = path.suffix.lower(), read_lines(path) if lines is None else iter(lines)
    lines = chain([first := next(rest, "")], rest)
    if suffix in JSON_SUFFIXES or _JSON.match(first):
        return _json_table(json_records(lines, path), path)
    return read_arff(lines, path) if suffix == ".arff" else read_delimited(lines, path)


def table_at(path: Path, names: list[str], rows: Sequence[Sequence[str]], sources: Sequence[Sample]) -> Table:
    """Make a table in which each row lies where its source does."""
    blocks = [Block.of_rows(rows, list(map(_number, sources)))] if rows else []
    return Table(path, names, iter(blocks), unit=_unit(sources[0]) if sources else "line")


def _json_table(records: Iterator[Sample], path: Path) -> Table:
    """Make a column of each key of the first records, also of those in nested objects."""
    rows = map(_flattened, records)
    if not (first := list(islice(rows, BLOCK_RECORDS))):
        raise InputError(f"{path} is empty. It needs a JSON object for each row.")
    if not (names := {name: None for row in first for name in row}):
        raise InputError(f"{first[0].origin} is an empty object. It needs a key for each column.")

    def blocks(some: list[Sample]) -> Iterator[Block]:
        while some:
            if late := next((row for row in some if not row.keys() <= names.keys()), None):
                raise InputError(
                    f"{late.origin} has the key {min(late.keys() - names)!r}, which none of the first "
                    f"{BLOCK_RECORDS} records has. Give it to the first one too, if only as null."
                )
            yield Block.of_rows([[row.get(name, "") for name in names] for row in some], list(map(_number, some)))
            some = list(islice(rows, BLOCK_RECORDS))

    return Table(path, list(names), blocks(first), unit=_unit(first[0]))


def _flattened(record: Sample) -> Sample:
    cells = list(_cells(record))
    if len(row := Sample(dict(cells), record.origin)) < len(cells):
        keys = [key for key, _ in cells]
        twice = next(key for key in keys if keys.count(key) > 1)
        raise InputError(f"{record.origin} has the key {twice!r} at two depths, but it can be only one column.")
    return row


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if type(value) in (float, int, str):
            yield key, str(value)
        elif isinstance(value, dict):
            yield from _cells(value)
        else:
            yield key, "" if value is None else json.dumps(value)


def _unit(source: Sample) -> str:
    return source.origin.rsplit(" ", 2)[1]


def _number(source: Sample) -> int:
    return int(source.origin.rpartition(" ")[2])
